package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/tidwall/gjson"

	"github.com/clawtrail/clawtrail/internal/event"
)

// Summary says in a line what an event was.
type Summary struct {
	Verb   string `json:"verb"`            // ours
	Object string `json:"object,omitzero"` // may be recorded text, of any length
	Result string `json:"result,omitzero"` // ours; empty for a plain success
}

var fileVerbs = map[string]string{"read": "read", "create": "created", "modify": "changed", "delete": "deleted", "move": "moved", "write": "wrote"}

// Summarize describes e.
func Summarize(e *event.Event) Summary {
	verb, object := describe(e)
	switch retention := e.Content.Retention; {
	case retention == event.Erased:
		object = "(erased)"
	case object == "" && retention == event.Metadata && e.Content.Bytes > 0:
		object = "(" + humanize.Bytes(uint64(e.Content.Bytes)) + ", not kept)"
	case object == "" && retention == withheld:
		object = "(withheld)"
	}
	if e.Evidence.Attestation == event.Claimed {
		verb, object = "claim", join(" ", "by "+e.Evidence.Producer+":", verb, object)
	}
	return Summary{verb, object, result(e)}
}

func describe(e *event.Event) (verb, object string) {
	approval, child, health := cmp.Or(e.Approval, &event.Approval{}), cmp.Or(e.Subagent, &event.Subagent{}), cmp.Or(e.Health, &event.Health{})
	switch e.Info.Action {
	case event.PromptSubmitted:
		if e.Turn.Trigger != "" && e.Turn.Trigger != event.TriggerUser && e.Sender.Basis != event.BasisNative {
			return "task:", e.Prompt.Text // no person wrote it
		}
		return "asked", e.Prompt.Text
	case event.AgentMessage:
		return "reply:", e.GenAI.Output.Text()
	case event.AgentReasoning:
		return "reasoning:", e.GenAI.Output.Text()
	case event.CommandExecuted:
		return "ran", e.Command.Command
	case event.FileRead, event.FileCreated, event.FileModified:
		return cmp.Or(fileVerbs[e.File.Operation], strings.TrimPrefix(string(e.Info.Action), "file.")), join(" → ", e.File.PreviousPath, e.File.Path)
	case event.ToolInvoked:
		return "began", call(e)
	case event.ToolCompleted, event.MCPToolInvoked:
		return "called", call(e)
	case event.ToolFailed:
		return "tried", call(e)
	case event.ApprovalRequested:
		return "approval", join(" ", "wanted for", call(e))
	case event.ApprovalAllowed, event.ApprovalDenied, event.ApprovalExpired:
		return "decision", join(": ", decider(approval), call(e))
	case event.SubagentStarted:
		return "spawned", cmp.Or(child.Label, child.Key)
	case event.SubagentStopped:
		return "subagent", join(" ", "ended:", cmp.Or(child.Label, ShortID(child.Run), child.Key))
	case event.TurnEnriched:
		return "context", gjson.GetBytes(e.Raw.OpenClaw, "event.context").Raw
	case event.TelemetryLog, event.TelemetryMetric, event.TelemetrySpan:
		return strings.TrimPrefix(string(e.Info.Action), "telemetry."),
			join(" ", gjson.GetBytes(e.Raw.OpenClaw, "name").Str, gjson.GetBytes(e.Raw.OpenClaw, "body").String())
	case event.TokenUsage:
		return "used", tokens(e)
	case event.SessionError:
		return "model", join(": ", model(e), cmp.Or(e.Error.Message, e.Error.Type))
	case event.ModelFallback:
		return "failover", join(" → ", e.GenAI.Request.Model, model(e))
	case event.SessionStarted, event.SessionEnded, event.SessionCompacted:
		return "session", join(" ", ShortID(e.Session.ID), strings.TrimPrefix(string(e.Info.Action), "session."), bracket(e.Raw.EndReason))
	case event.FindingRaised:
		return "finding", join(": ", join(" ", string(e.Severity), cmp.Or(e.Policy, &event.Policy{}).ID), call(e))
	case event.PolicyDenied:
		return "blocked", join(": ", cmp.Or(e.Policy, &event.Policy{}).ID, call(e))
	case event.PolicyWouldDeny:
		return "dry run", join(": ", join(" ", cmp.Or(e.Policy, &event.Policy{}).ID, "would block"), call(e))
	case event.PolicyFailed:
		return "policy", join(": ", "failed open "+bracket(words(e.Error.Type)), call(e))
	case event.Gap:
		return "gap", trouble(health, cmp.Or(counted(health.Count, " lost"), "size unknown"))
	case event.CapabilityDrift:
		return "drift", trouble(health, counted(health.Count, fmt.Sprintf(" of %d seen", health.Expected)))
	default:
		noun, what, _ := strings.Cut(string(e.Info.Action), ".")
		return noun, join(": ", words(what), e.Message)
	}
}

// call names a tool, with what it was to work on.
func call(e *event.Event) string {
	name := e.Tool.Name
	if e.MCP.Server != "" {
		name = "MCP " + e.MCP.Server + "/" + e.MCP.Tool
	}
	return join(" ", name, cmp.Or(e.Command.Command, e.File.Path, string(e.GenAI.Tool.Call.Arguments)))
}

func model(e *event.Event) string { return join("/", e.GenAI.Provider.Name, e.Model) }

// decider says who or what answered an approval.
func decider(a *event.Approval) string {
	switch {
	case a.By.ID != "":
		return join(" ", "by", a.By.Key(), bracket(a.By.Name))
	case a.Reason == "user":
		return "by an operator"
	default:
		return bracket(words(a.Reason))
	}
}

func bracket(text string) string {
	if text == "" {
		return ""
	}
	return "(" + text + ")"
}

func counted(n *int64, what string) string {
	if n == nil {
		return ""
	}
	return humanize.Comma(*n) + what
}

func trouble(h *event.Health, size string) string {
	return join(", ", join(": ", h.Component, words(h.Reason)), size, h.Place)
}

func tokens(e *event.Event) string {
	u := e.GenAI.Usage
	if u == nil {
		return join(": ", model(e), "no usage reported")
	}
	text := fmt.Sprintf("%s in, %s out", humanize.Comma(u.Input), humanize.Comma(u.Output))
	if n := u.CacheRead.Tokens; n > 0 {
		text += ", " + counted(&n, " cache read")
	}
	if n := u.CacheCreation.Tokens; n > 0 {
		text += ", " + counted(&n, " cache write")
	}
	return join(": ", model(e), text)
}

func result(e *event.Event) string {
	switch outcome := e.Info.Outcome; {
	case e.Command.ExitCode != nil && (outcome == event.Succeeded || outcome == event.Failed || outcome == ""):
		return fmt.Sprint("exit ", *e.Command.ExitCode)
	case e.Evidence.Missing.Outcome == event.StillRunning:
		return "running"
	case e.Approval != nil && e.Info.Action.Category() == "approval" && e.Info.Action != event.ApprovalRequested:
		return strings.TrimPrefix(string(e.Info.Action), "approval.")
	case outcome == event.Succeeded:
		return ""
	case outcome == "" && e.Evidence.Missing.Outcome != "":
		return "unknown"
	default:
		return words(outcome)
	}
}

// Where names the chat that e was asked for in.
func Where(e *event.Event) string {
	if e.Chat.Type == "direct" {
		return join(" ", e.Channel(), "DM")
	}
	return join(" ", e.Channel(), cmp.Or(e.Chat.ID, e.Chat.Type))
}

// Duration returns how long the call in e took, or "".
func Duration(e *event.Event) string {
	ms := cmp.Or(e.Command.DurationMS, e.Raw.DurationMS)
	if ms == nil || e.Command.Background && e.Command.DurationMS == nil { // the call returned before the command ended
		return ""
	}
	return (time.Duration(*ms) * time.Millisecond).String()
}

// Mark is one way in which an event is less than a plain and whole observation.
type Mark struct {
	Kind string `json:"kind"` // derived, claimed, ambiguous, redacted or missing
	Text string `json:"text"`
}

// Marks lists those of e.
func Marks(e *event.Event) (marks []Mark) {
	mark := func(kind string, applies bool, text string) {
		if applies {
			marks = append(marks, Mark{kind, text})
		}
	}
	evidence := &e.Evidence
	mark("derived", evidence.Attestation == event.Derived, join(", ", join(": ", "derived", words(evidence.Recovery)), string(evidence.Confidence)+" confidence"))
	mark("claimed", evidence.Attestation == event.Claimed, "only the word of "+evidence.Producer)
	mark("ambiguous", e.Sender.Basis == event.BasisAmbiguous, join(": ", "sender ambiguous", strings.Join(e.Sender.Candidates, " or ")))
	mark("derived", e.Sender.Basis == event.BasisMessage, "sender derived from the one message that fits")
	mark("derived", e.Approval != nil && e.Approval.By.ID != "", "approver derived from their /approve message")
	mark("missing", evidence.Missing.Outcome != "", "no outcome: "+words(evidence.Missing.Outcome))
	mark("missing", evidence.Missing.Usage != "", "no usage: "+words(evidence.Missing.Usage))
	mark("redacted", e.Content.Retention == event.Erased, "erased, but for its share of the totals")
	mark("redacted", e.Content.Redacted, "secrets masked")
	mark("redacted", e.Truncated, "cut short from "+humanize.Bytes(uint64(e.Content.Bytes)))
	mark("redacted", e.Content.Retention == event.Metadata && e.Content.Bytes > 0, "text not kept")
	return marks
}

// Caveats says each of e's marks.
func Caveats(e *event.Event) (notes []string) {
	for _, mark := range Marks(e) {
		notes = append(notes, mark.Text)
	}
	return notes
}

// Passage is a piece of an event's text.
type Passage struct {
	Kind string `json:"kind"` // prompt, message, command, arguments, output, diff, result or error
	Text string `json:"text"`
}

// Passages returns the text of e, in reading order.
func Passages(e *event.Event) (passages []Passage) {
	text := e.Text()
	if text.Command != "" && e.Info.Action != event.ToolInvoked {
		text.Arguments = nil
	}
	if e.Info.Action == event.FileRead && text.Result == "" {
		for _, part := range gjson.GetBytes(text.Raw, "event.result.content.#.text").Array() {
			text.Result += part.Str
		}
	}
	for _, p := range []Passage{{"prompt", text.Prompt}, {"message", e.GenAI.Output.Text()}, {"command", text.Command},
		{"arguments", string(text.Arguments)}, {"output", text.Output}, {"diff", text.Diff}, {"result", text.Result}, {"error", text.Error}} {
		if p.Text != "" {
			passages = append(passages, p)
		}
	}
	return passages
}
