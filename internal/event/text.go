package event

import "github.com/goccy/go-json/jsontext"

// Text is the free text of an event: what people, models and tools wrote.
// The ledger keeps it apart from the rest, so that it can be erased alone.
type Text struct {
	Prompt    string         `json:"prompt,omitzero"`
	Messages  []Message      `json:"messages,omitzero"`
	Command   string         `json:"command,omitzero"`
	Output    string         `json:"output,omitzero"`
	Diff      string         `json:"diff,omitzero"`
	Arguments jsontext.Value `json:"arguments,omitzero"`
	Result    string         `json:"result,omitzero"`
	Error     string         `json:"error,omitzero"`
	Raw       jsontext.Value `json:"raw,omitzero"`
}

// Text returns e's text.
func (e *Event) Text() Text {
	call := &e.GenAI.Tool.Call
	return Text{
		Prompt: e.Prompt.Text, Messages: e.GenAI.Output.Messages,
		Command: e.Command.Command, Output: e.Command.Output, Diff: e.File.Diff,
		Arguments: call.Arguments, Result: call.Result, Error: e.Error.Message, Raw: e.Raw.OpenClaw,
	}
}

// SetText replaces e's text.
func (e *Event) SetText(t Text) {
	call := &e.GenAI.Tool.Call
	e.Prompt.Text, e.GenAI.Output.Messages = t.Prompt, t.Messages
	e.Command.Command, e.Command.Output, e.File.Diff = t.Command, t.Output, t.Diff
	call.Arguments, call.Result, e.Error.Message, e.Raw.OpenClaw = t.Arguments, t.Result, t.Error, t.Raw
}

// Len returns the size of t in bytes.
func (t *Text) Len() int {
	n := len(t.Prompt) + len(t.Command) + len(t.Output) + len(t.Diff) +
		len(t.Arguments) + len(t.Result) + len(t.Error) + len(t.Raw)
	for _, m := range t.Messages {
		for _, p := range m.Parts {
			n += len(p.Content)
		}
	}
	return n
}

// DropContent removes all that the metadata mode does not keep: the text,
// every path, and labels that a model chose.
func (e *Event) DropContent() {
	e.SetText(Text{})
	e.File.Path, e.File.PreviousPath, e.File.Language = "", "", ""
	e.Tool.Command, e.Tool.Path, e.Command.Cwd = "", "", ""
	e.Session.Directory, e.Repository = "", ""
	if e.Subagent != nil {
		child := *e.Subagent
		child.Label = ""
		e.Subagent = &child
	}
}
