package openclaw

import (
	"github.com/goccy/go-json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/clawtrail/clawtrail/internal/event"
)

// TracedCall describes a call that a span reports. Its arguments and result are
// there only if content is captured, and are JSON unless they were cut short.
// It returns nil for the dispatcher, whose inner call has a span of its own.
func TracedCall(name, arguments, result string, failed bool) *event.Event {
	if name == dispatcher {
		return nil
	}
	params := jsontext.Value(arguments)
	if arguments != "" && !params.IsValid(event.Lenient) {
		params, _ = jsontext.AppendQuote(nil, arguments) // broken UTF-8 is replaced
	}
	call, r := newToolCall("", name, params), &toolResult{failed: failed}
	if result != "" {
		var whole gjson.Result
		if jsontext.Value(result).IsValid(event.Lenient) {
			whole = gjson.Parse(result)
		}
		if said := whole.Get("content.0.text"); said.Exists() && !whole.Get("content.1").Exists() {
			result = said.Str
		}
		r.details, r.content = membersOf(whole.Get("details")), content{{Type: "text", Text: text(result)}}
	}
	events := call.classify(r).Events
	e := events[0]
	switch {
	case len(events) > 1: // one span is one event
		e = call.describe(event.ToolCompleted, 0)
		e.Info.Outcome = event.Succeeded
		call.keepAll(e, r)
	case e.Info.Action == event.ToolCompleted && call.kind() == execTool && e.Command.Command == "":
		e.Info.Action, e.Info.Outcome, e.Evidence.Missing.Outcome = event.CommandExecuted, event.OutcomeUnknown, event.Unsupported
	}
	return e
}
