// Package intake lets a process that must not write the ledger, such as one in
// a sandbox, report what it did. The process publishes envelopes to a folder of
// its own with an [Outbox], and the recorder takes them with an [Inbox].
// docs/sandboxes.md describes the files.
package intake

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
)

// FormatVersion is that of an envelope.
const FormatVersion = 1

const (
	maxEnvelope = 256 << 10
	// idAnchor is a time that no other source's id holds.
	idAnchor = 1
)

// Envelope is all that a producer can say. It has no place for a sender, a chat, usage or an approval.
type Envelope struct {
	Version int           `json:"version"`
	ID      string        `json:"id"`
	Time    event.Time    `json:"time,omitzero"`
	Action  event.Action  `json:"action"`
	Outcome event.Outcome `json:"outcome,omitzero"`
	Request string        `json:"request,omitzero"` // the ID of the tool.invoked envelope that this one answers
	Session string        `json:"session,omitzero"`
	Run     string        `json:"run,omitzero"`
	Tool    string        `json:"tool,omitzero"`

	Command    string `json:"command,omitzero"`
	Cwd        string `json:"cwd,omitzero"`
	ExitCode   *int   `json:"exit_code,omitzero"`
	DurationMS *int64 `json:"duration_ms,omitzero"`
	Output     string `json:"output,omitzero"`
	Path       string `json:"path,omitzero"`
	Error      string `json:"error,omitzero"`

	// What the producer has already done to the text.
	Dropped   bool `json:"dropped,omitzero"`
	Redacted  bool `json:"redacted,omitzero"`
	Truncated bool `json:"truncated,omitzero"`
}

var (
	actions = []event.Action{event.ToolInvoked, event.ToolCompleted, event.ToolFailed, event.CommandExecuted,
		event.FileRead, event.FileCreated, event.FileModified}
	outcomes   = []event.Outcome{event.Succeeded, event.Failed, event.Cancelled, event.TimedOut, event.OutcomeUnknown}
	identifier = regexp.MustCompile(`^[\w.:-]*$`)
)

// Decode reads one envelope, without checking its values. An error may quote data.
func Decode(data []byte) (*Envelope, error) {
	var env Envelope
	err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &env, event.Lenient, json.RejectUnknownMembers(true))
	if err == nil {
		return &env, nil
	}
	switch fault, ok := errors.AsType[*json.SemanticError](err); {
	case !ok:
		return nil, fmt.Errorf("it is not valid JSON: %w", err)
	case errors.Is(err, json.ErrUnknownName):
		return nil, fmt.Errorf("an envelope has no field %.64q", fault.JSONPointer.LastToken())
	case fault.JSONPointer == "":
		return nil, errors.New("it is not a JSON object")
	case fault.JSONPointer == "/time":
		return nil, errors.New(`"time" must be RFC 3339, as in "2027-01-02T08:30:00Z"`)
	default:
		return nil, fmt.Errorf("%q has a value of the wrong type", fault.JSONPointer.LastToken())
	}
}

func (env *Envelope) check() error {
	switch {
	case env.Version != FormatVersion:
		return fmt.Errorf(`"version" must be %d`, FormatVersion)
	case env.ID == "":
		return errors.New(`it has no "id"`)
	case !slices.Contains(actions, env.Action):
		return fmt.Errorf(`"action" must be one of %v`, actions)
	case env.Outcome != "" && !slices.Contains(outcomes, env.Outcome):
		return fmt.Errorf(`"outcome" must be one of %v`, outcomes)
	case env.Time != 0 && (!env.Time.Valid() || env.Time > event.Now()+event.Day):
		return errors.New(`"time" is before 2000 or more than a day ahead`)
	case env.DurationMS != nil && *env.DurationMS < 0:
		return errors.New(`"duration_ms" is negative`)
	}
	for _, field := range [][2]string{{"id", env.ID}, {"request", env.Request}, {"session", env.Session}, {"run", env.Run}, {"tool", env.Tool}} {
		if len(field[1]) > 256 || !identifier.MatchString(field[1]) {
			return fmt.Errorf("%q must be at most 256 letters, digits or any of _.:-", field[0])
		}
	}
	return nil
}

// event returns env as p's claim. It has no content hash or size, so the redactor works those out.
func (env *Envelope) event(p Producer) *event.Event {
	e := &event.Event{
		Time: env.Time, Info: event.Info{ID: p.id("envelope", env.ID), Action: env.Action, Outcome: env.Outcome},
		Session: event.Session{ID: env.Session}, Turn: event.Turn{ID: env.Run}, Tool: event.Tool{Name: env.Tool},
		Command: event.Command{Command: env.Command, Cwd: env.Cwd, ExitCode: env.ExitCode, DurationMS: env.DurationMS, Output: env.Output},
		File:    event.File{Path: env.Path}, Error: event.Error{Message: env.Error},
		Content: event.Content{Redacted: env.Redacted}, Truncated: env.Truncated,
	}
	e.Claim(event.Intake, p.Name)
	e.GenAI.Agent.ID, e.Evidence.Missing.Sender = p.Agent, event.Unsupported
	if env.Request != "" {
		e.GenAI.Tool.Call.Request = p.id("envelope", env.Request)
	}
	if env.Dropped {
		e.Content.Retention = event.Metadata
	}
	if env.ExitCode != nil && *env.ExitCode != 0 {
		e.Severity, e.Info.Outcome = event.SeverityMedium, cmp.Or(env.Outcome, event.Failed)
	}
	return e
}

// keep takes over the text that is left in e.
func (env *Envelope) keep(e *event.Event) {
	env.Session, env.Run, env.Tool = e.Session.ID, e.Turn.ID, e.Tool.Name
	env.Command, env.Cwd, env.Output = e.Command.Command, e.Command.Cwd, e.Command.Output
	env.Path, env.Error = e.File.Path, e.Error.Message
	env.Dropped, env.Redacted, env.Truncated = e.Content.Retention == event.Metadata, e.Content.Redacted, e.Truncated
}
