// Package openclaw holds all that clawtrail knows about OpenClaw: where a
// gateway keeps its config and stores, what its hooks and transcripts say, and
// what each of its tools does. [Live] and [Importer] feed the two sources to
// the correlator through one classifier.
package openclaw

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/goccy/go-json/jsontext"
	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
)

// No model call uses this many tokens of a class, or costs this many dollars.
const (
	maxTokens = 1e9
	maxCost   = 1e6
)

// failedReply is the text that OpenClaw stores for a model call that gave none.
const failedReply = "[assistant turn failed before producing content]"

// message is a transcript message of any role.
type message struct {
	Role      string  `json:"role"`
	Content   content `json:"content"`
	Timestamp instant `json:"timestamp"`
	Meta      struct {
		RunID      text  `json:"runId"`
		SenderID   text  `json:"senderId"`
		SenderName text  `json:"senderName"`
		IsOwner    *bool `json:"senderIsOwner"`
		// MirrorOrigin names the harness from whose own history this was copied.
		MirrorOrigin text `json:"mirrorOrigin"`
		Identity     struct {
			AccountID text `json:"accountId"`
		} `json:"senderIdentity"`
		Transport struct {
			Channel      text `json:"channel"`
			Conversation text `json:"conversationRef"`
			MessageID    text `json:"messageId"`
			ThreadID     text `json:"threadId"`
		} `json:"transport"`
	} `json:"__openclaw"`

	// user
	IdempotencyKey text `json:"idempotencyKey"`
	Provenance     struct {
		Kind       text `json:"kind"`
		SourceTool text `json:"sourceTool"`
		JobID      text `json:"jobId"`
	} `json:"provenance"`

	// assistant
	API           text   `json:"api"`
	Provider      text   `json:"provider"`
	Model         text   `json:"model"`
	ResponseModel text   `json:"responseModel"`
	ResponseID    text   `json:"responseId"`
	Usage         *usage `json:"usage"`
	StopReason    text   `json:"stopReason"`
	ErrorMessage  text   `json:"errorMessage"`
	ErrorType     text   `json:"errorType"`

	// toolResult and custom
	ToolCallID text    `json:"toolCallId"`
	ToolName   text    `json:"toolName"`
	IsError    bool    `json:"isError"`
	Details    rawJSON `json:"details"`
	CustomType text    `json:"customType"`
}

// rawOf encodes what is left of a payload for raw.openclaw.
func rawOf[T any](payload T) jsontext.Value {
	raw, _ := json.MarshalOf(struct { // the payloads are plain data, decoded from JSON
		Event T `json:"event"`
	}{payload}, event.Lenient)
	return raw
}

type usage struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cacheRead"`
	CacheWrite float64 `json:"cacheWrite"`
	Reasoning  float64 `json:"reasoningTokens"`
	Cost       struct {
		Total float64 `json:"total"`
	} `json:"cost"`
}

// tokens returns nil for no usage, which OpenClaw writes as zeros.
func (u *usage) tokens() (*event.Usage, error) {
	if u == nil {
		return nil, nil
	}
	for _, n := range [...]float64{u.Input, u.Output, u.CacheRead, u.CacheWrite, u.Reasoning} {
		if n < 0 || n > maxTokens || n != float64(int64(n)) {
			return nil, fmt.Errorf("a token count of %g is not possible", n)
		}
	}
	tokens := &event.Usage{Input: int64(u.Input), Output: int64(u.Output)}
	tokens.CacheRead.Tokens, tokens.CacheCreation.Tokens, tokens.Reasoning.Tokens = int64(u.CacheRead), int64(u.CacheWrite), int64(u.Reasoning)
	if u.Cost.Total > 0 && u.Cost.Total < maxCost {
		tokens.EstimatedCost = u.Cost.Total
	}
	if tokens.Total() == 0 {
		return nil, nil
	}
	return tokens, nil
}

func (m *message) anchor(entry string) correlate.Anchor {
	return correlate.Anchor{Entry: entry, Time: event.Time(m.Timestamp)}
}

// prompt describes a user message that reached the transcript at the given time.
func (m *message) prompt(entry string, entered event.Time) correlate.Prompt {
	e := event.New(event.PromptSubmitted, entered)
	e.Prompt.Text = m.Content.text()
	if media := m.Content.kept(false); media != nil {
		e.Raw.OpenClaw = rawOf(map[string]any{"media": media})
	}
	p := correlate.Prompt{Anchor: m.anchor(entry), Entered: entered, Event: e, Job: string(m.Provenance.JobID)}
	switch {
	case m.Provenance.Kind == "internal_system":
		p.System = true
		if trigger := event.Trigger(m.Provenance.SourceTool); trigger.Unattended() {
			p.Trigger = trigger
		}
	case m.Provenance.SourceTool == "subagent_announce" && strings.HasSuffix(string(m.IdempotencyKey), wakeSuffix+":user"):
		p.System = true
	case m.Provenance.Kind != "inter_session":
		via := &m.Meta.Transport
		e.Sender = person(via.Channel, m.Meta.Identity.AccountID, m.Meta.SenderID, event.BasisNative)
		e.Chat = event.Chat{Channel: string(via.Channel), Thread: string(via.ThreadID), MessageID: string(via.MessageID)}
		if key, fromClient := strings.CutSuffix(string(m.IdempotencyKey), ":user"); fromClient {
			p.ClientKey = key
		}
		if p.Owner = m.Meta.IsOwner; e.Sender.ID != "" {
			e.Sender.Name, e.Sender.Owner = string(m.Meta.SenderName), m.Meta.IsOwner
		}
	}
	return p
}

// mayBeHeartbeat reports whether m is how 2026.7 stores a heartbeat. A person's direct message can look the same.
func (m *message) mayBeHeartbeat() bool {
	return m.Meta.SenderID == "" && m.IdempotencyKey == "" && m.Content.text() == "[OpenClaw heartbeat poll]"
}

// isModelCall tells an assistant's message from one that OpenClaw wrote, such as its copy of a delivery.
func (m *message) isModelCall() bool { return m.Role == "assistant" && m.Provider != "openclaw" }

// reply describes an assistant message. An error says that its usage had to be left out.
func (m *message) reply(entry string, entered event.Time, run correlate.Run) (correlate.Reply, error) {
	// A CLI backend's run has only a "cli" entry. Another run gets one too if its stored reply
	// differs from the real one, as it does when OpenClaw has masked a secret in it.
	r := correlate.Reply{Anchor: m.anchor(entry), Entered: entered, Run: run, Summary: m.API == "cli"}
	if thinking := m.Content.join(func(p *contentPart) text { return p.Thinking }); thinking != "" {
		e := m.modelEvent(event.AgentReasoning, entered)
		e.GenAI.Output = event.Said("reasoning", thinking)
		r.Events = append(r.Events, e)
	}
	if said := m.Content.text(); said != "" && said != failedReply {
		e := m.modelEvent(event.AgentMessage, entered)
		e.GenAI.Output = event.Said("text", said)
		r.Events = append(r.Events, e)
	}
	failure := m.failure(entered)
	if failure != nil {
		r.Events = append(r.Events, failure)
	}
	tokens, err := m.Usage.tokens()
	// Codex's mirror has an entry for each tool call, which is not a model call of its own.
	if tokens != nil || failure == nil && (m.Meta.MirrorOrigin != codexMirror || m.StopReason != "toolUse") {
		e := m.modelEvent(event.TokenUsage, m.Timestamp.or(entered))
		switch e.GenAI.Usage = tokens; {
		case tokens != nil:
			e.GenAI.Context.Used = tokens.Total() - tokens.Output
		case m.StopReason == "aborted": // before the provider could report, or was even called
			e.Evidence.Missing.Usage = event.Unknown
		default:
			e.Evidence.Missing.Usage = event.ExpectedButMissing
		}
		r.Events = append(r.Events, e)
	}
	for i := range m.Content {
		if p := &m.Content[i]; p.Type == "toolCall" {
			call := newToolCall(string(p.ID), string(p.Name), p.Arguments)
			r.Calls = append(r.Calls, call.request(entered))
		}
	}
	return r, err
}

func (m *message) modelEvent(action event.Action, at event.Time) *event.Event {
	e := event.New(action, at)
	e.Model, e.GenAI.Provider.Name, e.Turn.Backend = string(m.Model), string(m.Provider), m.backend()
	if action != event.SessionError {
		e.GenAI.Response = event.Response{ID: string(m.ResponseID), Model: string(cmp.Or(m.ResponseModel, m.Model))}
	}
	return e
}

// failure returns the event for a model call that failed, or nil.
func (m *message) failure(entered event.Time) *event.Event {
	if m.StopReason != "error" {
		return nil
	}
	e := m.modelEvent(event.SessionError, m.Timestamp.or(entered))
	e.Severity, e.Info.Outcome = event.SeverityMedium, event.Failed
	e.Error = event.Error{Type: string(m.ErrorType), Message: string(m.ErrorMessage)}
	return e
}
