package redact

import (
	"slices"

	"github.com/clawtrail/clawtrail/internal/event"
)

// role says who chooses a string, and so how it is treated.
type role uint8

const (
	prose     role = iota // free text
	script                // a command line
	objectKey             // a key in JSON
	note                  // a path, a label, or a sentence of clawtrail's
	given                 // set by clawtrail, the gateway or a chat app
	person                // a display name
	reference             // an id that a model, a provider or a user can choose
	term                  // a name that a model or a user can choose
)

// limit returns the most bytes that a string in this role keeps.
func (r role) limit() int {
	return [...]int{
		prose: stringLimit, script: stringLimit, objectKey: stringLimit,
		note: 2048, given: 512, person: 128, reference: 512, term: 256,
	}[r]
}

// isPlain reports whether the metadata mode may keep s: whether it is no free text.
func (r role) isPlain(s string) bool {
	switch r {
	case reference:
		return len(s) <= 256 && all(s, idChars)
	case term:
		return len(s) <= 96 && all(s, termChars)
	default:
		return true
	}
}

// hasPath reports whether [event.Event.DropContent] would take a path from e.
func hasPath(e *event.Event) bool {
	return e.File.Path != "" || e.File.PreviousPath != "" || e.Tool.Path != "" ||
		e.Command.Cwd != "" || e.Session.Directory != "" || e.Repository != ""
}

// unshare gives e its own copy of all that [eachString] reaches by a pointer or a slice.
func unshare(e *event.Event) {
	e.Approval, e.Subagent, e.Health = clone(e.Approval), clone(e.Subagent), clone(e.Health)
	e.Policy = clone(e.Policy)
	e.Sender.Candidates = slices.Clone(e.Sender.Candidates)
	if e.Approval != nil {
		e.Approval.By.Candidates = slices.Clone(e.Approval.By.Candidates)
	}
	messages := slices.Clone(e.GenAI.Output.Messages)
	for i := range messages {
		messages[i].Parts = slices.Clone(messages[i].Parts)
	}
	e.GenAI.Output.Messages = messages
}

func clone[T any](p *T) *T {
	if p == nil {
		return nil
	}
	return new(*p)
}

// eachString visits every string of e that is not empty.
func eachString(e *event.Event, visit func(role, *string)) {
	each := func(r role, fields ...*string) {
		for _, field := range fields {
			if *field != "" {
				visit(r, field)
			}
		}
	}
	sender := func(s *event.Sender) {
		each(given, &s.ID, &s.Channel, &s.Account, (*string)(&s.Basis))
		each(person, &s.Name)
		for i := range s.Candidates {
			each(given, &s.Candidates[i])
		}
	}
	ai, raw, evidence := &e.GenAI, &e.Raw, &e.Evidence

	each(script, &e.Command.Command, &e.Tool.Command)
	each(prose, &e.Prompt.Text, &e.Command.Output, &e.File.Diff, &ai.Tool.Call.Result, &e.Error.Message)
	each(note, &e.Message, &e.File.Path, &e.File.PreviousPath, &e.File.Language, &e.Tool.Path,
		&e.Command.Cwd, &e.Session.Directory, &e.Repository)
	each(term, &e.Tool.Name, &ai.Tool.Name, &e.MCP.Server, &e.MCP.Tool, &e.Error.Type, &e.Command.Host,
		&e.File.Operation, &e.Model, &ai.Request.Model, &ai.Response.Model, &ai.Provider.Name, &e.Turn.Backend,
		&raw.EndReason, &raw.SubagentMode, &raw.SubagentOutcome, &raw.SubagentReason)
	each(reference, &ai.Tool.Call.ID, &ai.Response.ID, &ai.Conversation.ID, &ai.Agent.ID,
		&e.Session.ID, &e.Session.ParentID, &e.Turn.ID, &e.Turn.ParentID, &e.Turn.Job, &e.Chat.Thread, &e.Chat.MessageID,
		&raw.RunID, &raw.SessionKey, &raw.AgentID, &raw.ResumedFrom, &raw.NextSession, &raw.PreviousSession, &raw.ChildSessionKey)
	each(given, &e.Vendor, &e.Product, &e.SchemaVersion, (*string)(&e.Severity),
		&e.Info.Kind, (*string)(&e.Info.Action), &e.Info.Category, &e.Info.Fidelity, (*string)(&e.Info.Outcome),
		&e.Chat.Channel, &e.Chat.ID, &e.Chat.Type, (*string)(&e.Turn.Trigger), (*string)(&e.Turn.Status),
		&e.Harness.Name, &e.Harness.Version, &e.Harness.Profile, &e.Harness.Method, &e.Endpoint.Hostname, &e.Endpoint.OS,
		(*string)(&evidence.Attestation), (*string)(&evidence.Confidence), &evidence.Recovery, &evidence.Producer,
		(*string)(&evidence.Missing.Sender), (*string)(&evidence.Missing.Outcome), (*string)(&evidence.Missing.Usage),
		(*string)(&e.Content.Retention), &e.Content.Hash, &raw.Channel, &raw.Sender, &e.Gateway.ID, &e.Gateway.Name)
	sender(&e.Sender)
	for i := range ai.Output.Messages {
		m := &ai.Output.Messages[i]
		each(term, &m.Role)
		for j := range m.Parts {
			each(term, &m.Parts[j].Type)
			each(prose, &m.Parts[j].Content)
		}
	}
	if a := e.Approval; a != nil {
		each(reference, &a.ID)
		each(term, &a.Decision, &a.Reason, &a.Via)
		sender(&a.By)
	}
	if s := e.Subagent; s != nil {
		each(reference, &s.Key, &s.Run)
		each(term, &s.Model)
		each(note, &s.Label)
	}
	if p := e.Policy; p != nil {
		each(given, &p.ID, &p.Decision, &p.Enforcement)
		each(note, &p.Name, &p.Reason)
	}
	if h := e.Health; h != nil {
		each(given, &h.Component)
		each(note, &h.Reason, &h.Place)
	}
}
