// Command sdk exports synthetic spans, as OpenClaw 2026.9.6 documents them,
// through the official Go SDK. The OTEL_* variables say where to.
package main

import (
	"context"
	"errors"
	"log"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

func main() {
	ctx := context.Background()
	exporter, err := otlptracehttp.New(ctx, otlptracehttp.WithRetry(otlptracehttp.RetryConfig{
		Enabled: true, InitialInterval: 50 * time.Millisecond, MaxInterval: time.Second, MaxElapsedTime: 2 * time.Minute,
	}))
	if err != nil {
		log.Fatal(err)
	}
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter, sdk.WithBatchTimeout(time.Hour), sdk.WithExportTimeout(2*time.Minute)))
	turn(ctx, provider.Tracer("test"))
	if err := errors.Join(provider.ForceFlush(ctx), provider.Shutdown(ctx)); err != nil {
		log.Fatal(err)
	}
}

func turn(ctx context.Context, tracer trace.Tracer) {
	text, number := attribute.String, attribute.Int
	model := trace.WithAttributes(text("openclaw.channel", "telegram"), text("openclaw.provider", "rig"), text("openclaw.model", "alpha"))
	ctx, run := tracer.Start(ctx, "openclaw.run", model, trace.WithAttributes(text("openclaw.outcome", "completed")))
	defer run.End()
	span := func(name string, status codes.Code, attributes ...attribute.KeyValue) {
		_, s := tracer.Start(ctx, name, model, trace.WithAttributes(attributes...))
		s.SetStatus(status, "")
		s.End()
	}
	tool := func(name string, status codes.Code, attributes ...attribute.KeyValue) {
		span("openclaw.tool.execution", status, append(attributes, text("openclaw.toolName", name), text("gen_ai.tool.name", name))...)
	}
	tokens := []attribute.KeyValue{number("gen_ai.usage.input_tokens", 160), number("gen_ai.usage.output_tokens", 40)}

	span("openclaw.model.call", codes.Unset, tokens...)
	span("chat alpha", codes.Unset, tokens...)
	span("openclaw.model.usage", codes.Unset, append(tokens, number("openclaw.tokens.input", 120), number("openclaw.tokens.output", 40),
		number("openclaw.tokens.cache_read", 30), number("openclaw.tokens.cache_write", 10), number("openclaw.tokens.total", 200))...)
	tool("exec", codes.Unset, text("gen_ai.tool.call.id", "call_1"), text("openclaw.content.tool_input", `{"command":"echo --password=made-up-4711"}`))
	span("openclaw.exec", codes.Unset, number("openclaw.exec.exit_code", 0))
	tool("read", codes.Error, text("openclaw.errorCategory", "Error"))
	tool("write", codes.Unset, text("openclaw.outcome", "blocked"), text("openclaw.deniedReason", "sandbox"))
	for _, name := range []string{"gateway.rpc.handler", "harness.run", "webhook.processed", "webhook.error", "message.processed",
		"message.delivery", "session.stuck", "context.assembled", "tool.loop", "memory.pressure"} {
		span("openclaw."+name, codes.Unset)
	}
}
