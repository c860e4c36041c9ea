package event

import (
	"cmp"
	"path"
	"strings"
)

// SchemaVersion is that of an event as JSON.
const SchemaVersion = "1.0"

// Complete fills in the fields that are constant or repeat another field.
// The ledger stores events without them and completes each one that it reads.
func (e *Event) Complete() {
	e.Vendor, e.Product, e.SchemaVersion = "clawtrail", "clawtrail", SchemaVersion
	e.Info.Kind, e.Info.Category = "agent_runtime", e.Info.Action.Category()
	e.Severity = cmp.Or(e.Severity, SeverityInfo)
	e.Harness.Name, e.Harness.Method = "openclaw_gateway", e.Evidence.Sources.String()

	e.Evidence.Attestation = cmp.Or(e.Evidence.Attestation, Native)
	e.Evidence.Confidence = cmp.Or(e.Evidence.Confidence, ConfidenceExact)
	e.Info.Fidelity = "observed"
	if e.Evidence.Attestation != Native {
		e.Info.Fidelity = "inferred"
	}

	e.GenAI.Tool.Name, e.Tool.Command, e.Tool.Path = e.Tool.Name, e.Command.Command, e.File.Path
	e.File.Language = strings.TrimPrefix(path.Ext(e.File.Path), ".")
	e.Content.Included, e.Content.Truncated = e.Content.Retention == Redacted, e.Truncated

	e.Raw.RunID, e.Raw.SessionKey = e.Turn.ID, e.GenAI.Conversation.ID
	e.Raw.AgentID, e.Raw.Channel = e.GenAI.Agent.ID, e.Channel()
	if e.Subagent != nil {
		e.Raw.ChildSessionKey = e.Subagent.Key
	}
	switch e.Info.Action {
	case PromptSubmitted:
		e.Raw.Sender = e.Sender.ID
	case TurnCompleted:
		e.Turn.Status = e.Info.Outcome
	default:
	}
}

// Channel returns the chat app that e came through.
func (e *Event) Channel() string { return cmp.Or(e.Chat.Channel, e.Sender.Channel) }
