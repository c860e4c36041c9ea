package forward

import (
	"cmp"
	"context"
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	tracesvc "go.opentelemetry.io/proto/slim/otlp/collector/trace/v1"
	common "go.opentelemetry.io/proto/slim/otlp/common/v1"
	trace "go.opentelemetry.io/proto/slim/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

const maxOpenRuns = 4096

// A traceSink makes a span of each item, and a trace of each run. A run's
// turn.completed is its root and the parent of all the rest: no other parent
// has an id that is known in advance and that no amendment can change.
type traceSink struct {
	*otlpService
	reader *ledger.Reader
	starts map[string]event.Time // saves asking the ledger when a run began
}

func openTraces(c *Config, o *Origin) (Sink, error) {
	s, err := newOTLP(c, o, "traces")
	if err != nil {
		return nil, err
	}
	reader, err := ledger.Open(o.Dir)
	return &traceSink{s, reader, map[string]event.Time{}}, err
}

func (s *traceSink) Close() error { return cmp.Or(s.otlpService.Close(), s.reader.Close()) }

// runIDs returns the ids of a run's trace and root. A client can choose a run's id, so it is unique only with its gateway.
func runIDs(gateway, run string) (traceID, root []byte) {
	sum := sha256.Sum256([]byte(gateway + "\n" + run))
	return sum[:16], sum[16:24]
}

// spanIDs places line in its run's trace or, if it has no run, in one of its own.
func spanIDs(line *Line) (traceID, span, parent []byte) {
	id := line.Info.ID
	if line.Turn.ID == "" {
		traceID, _ = runIDs(line.Gateway.ID, "\n"+id.String())
		return traceID, id[8:], nil
	}
	traceID, root := runIDs(line.Gateway.ID, line.Turn.ID)
	if line.Info.Action == event.TurnCompleted {
		return traceID, root, nil
	}
	return traceID, id[8:], root
}

func (s *traceSink) Encode(b []byte, item *Item) ([]byte, error) {
	line := item.Line()
	span := &trace.Span{Name: string(line.Info.Action), Kind: trace.Span_SPAN_KIND_INTERNAL}
	span.TraceId, span.SpanId, span.ParentSpanId = spanIDs(&line)
	e, start := *line.Event, line.Time
	var operation, subject string
	switch action := e.Info.Action; {
	case action == event.TurnStarted:
		if len(s.starts) == maxOpenRuns {
			clear(s.starts)
		}
		s.starts[e.Turn.ID] = e.Time
	case action == event.TurnCompleted && e.Turn.ID != "":
		operation, subject = "invoke_agent", e.GenAI.Agent.ID
		var err error
		if start, err = s.runStart(&e); err != nil {
			return nil, err
		}
		if e.Turn.ParentID != "" {
			spawner := &trace.Span_Link{}
			spawner.TraceId, spawner.SpanId = runIDs(item.Gateway, e.Turn.ParentID)
			span.Links = append(span.Links, spawner)
		}
	case action.IsResult():
		operation, subject = "execute_tool", e.Tool.Name
		if ms := cmp.Or(e.Raw.DurationMS, e.Command.DurationMS); ms != nil {
			start -= event.Time(max(*ms, 0))
		}
	case action == event.TokenUsage || action == event.SessionError:
		operation, subject, span.Kind = "chat", e.Model, trace.Span_SPAN_KIND_CLIENT
	}
	if operation != "" {
		span.Name, span.Attributes = strings.TrimSpace(operation+" "+subject), texts("gen_ai.operation.name", operation)
		if e.Info.Outcome == event.Failed || e.Info.Outcome == event.TimedOut || e.Info.Action == event.SessionError {
			span.Status, e.Error.Type = &trace.Status{Code: trace.Status_STATUS_CODE_ERROR}, cmp.Or(e.Error.Type, "_OTHER")
		}
	}
	span.StartTimeUnixNano, span.EndTimeUnixNano = nanos(start), nanos(e.Time)

	if usage := e.GenAI.Usage; usage != nil {
		// OpenTelemetry counts cached tokens as input too.
		e.GenAI.Usage = new(*usage)
		e.GenAI.Usage.Input += usage.CacheRead.Tokens + usage.CacheCreation.Tokens
	}
	// These repeat the span, its resource or another field.
	e.Time, e.Vendor, e.Product, e.Endpoint, e.Raw = 0, "", "", event.Endpoint{}, event.Raw{}
	line.Event = &e
	fields, err := appendJSON(b, &line)
	if err != nil {
		return nil, err
	}
	span.Attributes = flatten(slices.Grow(span.Attributes, 40), "", gjson.Parse(string(fields[len(b):])))
	return proto.MarshalOptions{}.MarshalAppend(b, &trace.ScopeSpans{Spans: []*trace.Span{span}})
}

// runStart returns when the run that ends with end was started, else the time of its first event.
func (s *traceSink) runStart(end *event.Event) (event.Time, error) {
	start, known := s.starts[end.Turn.ID]
	if delete(s.starts, end.Turn.ID); known && start <= end.Time {
		return start, nil
	}
	for _, actions := range [][]string{{string(event.TurnStarted)}, nil} {
		found, err := s.reader.Collect(ledger.Query{Runs: []string{end.Turn.ID}, Actions: actions, Until: end.Time + 1, Newest: actions != nil, Limit: 1})
		if err != nil {
			return 0, err
		} else if len(found) > 0 {
			return found[0].Time, nil
		}
	}
	return end.Time, nil
}

// flatten appends the fields of an event's JSON under their dotted names.
// A call's arguments stay one text, so that a model never chooses a name.
func flatten(attributes []*common.KeyValue, prefix string, object gjson.Result) []*common.KeyValue {
	object.ForEach(func(name, field gjson.Result) bool {
		key, value := prefix+name.Str, new(common.AnyValue)
		switch {
		case key == "gen_ai.tool.call.arguments" || field.IsArray():
			value = text(field.Raw)
		case field.IsObject():
			attributes = flatten(attributes, key+".", field)
			return true
		case field.IsBool():
			value.Value = &common.AnyValue_BoolValue{BoolValue: field.Bool()}
		case field.Type == gjson.String:
			value = text(field.Str)
		case strings.HasSuffix(key, "_usd"):
			value.Value = &common.AnyValue_DoubleValue{DoubleValue: field.Num}
		default:
			value.Value = &common.AnyValue_IntValue{IntValue: field.Int()}
		}
		attributes = append(attributes, &common.KeyValue{Key: key, Value: value})
		return true
	})
	return attributes
}

func (s *traceSink) Send(ctx context.Context, batch []Message) ([]Rejection, error) {
	return s.export(ctx, &tracesvc.ExportTraceServiceRequest{ResourceSpans: []*trace.ResourceSpans{{
		Resource: s.resource(batch), ScopeSpans: []*trace.ScopeSpans{scope(&trace.ScopeSpans{Scope: ownScope()}, batch)},
	}}}, batch)
}
