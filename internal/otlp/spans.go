package otlp

import (
	"cmp"
	"encoding/hex"
	"errors"
	"math"
	"slices"

	trace "go.opentelemetry.io/proto/slim/otlp/trace/v1"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/openclaw"
)

// maxTokens is far above any run's, and keeps sums from overflowing.
const maxTokens = 1e12

var (
	errNoID   = errors.New("it has no valid trace id or span id")
	errNoTime = errors.New("it has no time in the years 2000 to 2199")
	errTokens = errors.New("its token counts are not whole numbers from zero up")
)

// actionSpans holds the one kind of span for each kind of action. Others report
// the same things again: openclaw.exec a call, and openclaw.model.call its tokens.
var actionSpans = map[string]func(*span) (*event.Event, error){
	"openclaw.tool.execution": (*span).toolCall,
	"openclaw.model.usage":    (*span).usage,
	"openclaw.run":            (*span).run,
}

type span struct {
	attributes
	status *trace.Status
	end    event.Time
}

func timeOf(nanoseconds uint64) event.Time { return event.Time(nanoseconds / 1e6) }

func validID(id []byte, size int) bool {
	return len(id) == size && slices.Max(id) > 0
}

// spanEvent returns nil for a span that only repeats another.
func spanEvent(item []byte) (*event.Event, error) {
	var in trace.Span
	if err := unmarshal(item, &in); err != nil {
		return nil, err
	}
	s := span{in.GetAttributes(), in.GetStatus(), timeOf(in.GetEndTimeUnixNano())}
	if !validID(in.GetTraceId(), 16) || !validID(in.GetSpanId(), 8) {
		return nil, errNoID
	} else if !s.end.Valid() {
		return nil, errNoTime
	}
	describe := actionSpans[in.GetName()]
	if describe == nil {
		describe = (*span).infrastructure
	}
	e, err := describe(&s)
	if e == nil {
		return nil, err
	}
	e.Time, e.Info.ID = s.end, event.NewID(s.end, "otlp", string(in.GetTraceId()), string(in.GetSpanId()))
	if start := timeOf(in.GetStartTimeUnixNano()); start.Valid() && start <= s.end {
		e.Raw.DurationMS = new(int64(s.end - start))
	}
	e.GenAI.Agent.ID, e.Chat.Channel = s.text("openclaw.agent"), s.text("openclaw.channel")
	e.Evidence.Missing.Sender = event.Unsupported
	raw := make(object, 0, 128).text("name", in.GetName()).text("trace_id", hex.EncodeToString(in.GetTraceId()))
	if e.Info.Action == event.TelemetrySpan {
		raw = raw.text("span_id", hex.EncodeToString(in.GetSpanId())).text("parent_span_id", hex.EncodeToString(in.GetParentSpanId()))
		raw = appendAttributes(raw.text("status", s.status.GetMessage()).member("attributes"), s.attributes)
	} else {
		e.Derive(cmp.Or(e.Evidence.Recovery, event.RecoverySpan), event.ConfidenceMedium)
	}
	e.Raw.OpenClaw = raw.end()
	return e, nil
}

func (s *span) failed() bool { return s.status.GetCode() == trace.Status_STATUS_CODE_ERROR }

func (s *span) infrastructure() (*event.Event, error) {
	e := &event.Event{Info: event.Info{Action: event.TelemetrySpan}}
	if s.failed() {
		e.Info.Outcome = event.Failed
	}
	return e, nil
}

func (s *span) toolCall() (*event.Event, error) {
	blocked := s.text("openclaw.outcome") == "blocked"
	e := openclaw.TracedCall(s.text("openclaw.toolName", "gen_ai.tool.name"),
		s.text("openclaw.content.tool_input", "gen_ai.tool.call.arguments"),
		s.text("openclaw.content.tool_output", "gen_ai.tool.call.result"), s.failed() || blocked)
	if e == nil {
		return nil, nil
	}
	e.GenAI.Tool.Call.ID = s.text("gen_ai.tool.call.id")
	e.Error.Type = cmp.Or(s.text("openclaw.deniedReason", "openclaw.errorCategory"), e.Error.Type)
	e.Error.Message = cmp.Or(e.Error.Message, s.status.GetMessage())
	if blocked {
		e.Info.Outcome = event.Denied
	}
	return e, nil
}

// ofModel returns an event that names the span's model.
func (s *span) ofModel(action event.Action) *event.Event {
	e := &event.Event{Info: event.Info{Action: action}, Model: s.text("openclaw.model", "gen_ai.request.model")}
	e.GenAI.Provider.Name = s.text("openclaw.provider", "gen_ai.provider.name", "gen_ai.system")
	return e
}

// usage describes the total of a run.
func (s *span) usage() (*event.Event, error) {
	read := s.number("openclaw.tokens.cache_read", "gen_ai.usage.cache_read.input_tokens")
	written := s.number("openclaw.tokens.cache_write", "gen_ai.usage.cache_creation.input_tokens")
	output := s.number("openclaw.tokens.output", "gen_ai.usage.output_tokens")
	input := s.number("openclaw.tokens.input")
	if s.get("openclaw.tokens.input") == nil && s.get("gen_ai.usage.input_tokens") != nil {
		input = s.number("gen_ai.usage.input_tokens") - read - written // this one includes the cache
	}
	for _, n := range [...]float64{input, output, read, written} {
		if n < 0 || n > maxTokens || n != math.Trunc(n) {
			return nil, errTokens
		}
	}
	e := s.ofModel(event.TokenUsage)
	e.Evidence.Recovery = event.RecoveryRemainder // no call accounts for any of it
	if input+output+read+written == 0 {
		e.Evidence.Missing.Usage = event.Unknown
		return e, nil
	}
	e.GenAI.Usage = &event.Usage{
		Input: int64(input), Output: int64(output),
		CacheRead: event.InputTokens{Tokens: int64(read)}, CacheCreation: event.InputTokens{Tokens: int64(written)},
	}
	return e, nil
}

var runOutcomes = map[string]event.Outcome{"completed": event.Succeeded, "aborted": event.Cancelled, "blocked": event.Denied, "error": event.Failed}

func (s *span) run() (*event.Event, error) {
	e := s.ofModel(event.TurnCompleted)
	e.Info.Outcome, e.Error.Type = cmp.Or(runOutcomes[s.text("openclaw.outcome")], event.OutcomeUnknown), s.text("openclaw.errorCategory")
	if trigger := event.Trigger(s.text("openclaw.trigger")); trigger == event.TriggerUser || trigger.Unattended() {
		e.Turn.Trigger = trigger
	}
	return e, nil
}
