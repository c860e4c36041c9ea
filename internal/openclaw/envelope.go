package openclaw

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/goccy/go-json/jsontext"
	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
)

// The envelopes that are about the plugin's own queue.
const (
	Dropped = "@dropped"
	Goodbye = "@goodbye"
)

// Envelope is one line from the plugin. docs/protocol.md describes it.
type Envelope struct {
	Seq   int64       `json:"seq"`
	Time  instant     `json:"time"`
	Hook  string      `json:"hook"`
	Event hookEvent   `json:"event"`
	Ctx   hookContext `json:"ctx"`
}

type hookIDs struct {
	RunID      text `json:"runId"`
	SessionID  text `json:"sessionId"`
	SessionKey text `json:"sessionKey"`
	AgentID    text `json:"agentId"`
}

type hookContext struct {
	hookIDs
	WorkspaceDir   text   `json:"workspaceDir"`
	Projects       []text `json:"activeProjectKeys"`
	Trigger        text   `json:"trigger"`
	JobID          text   `json:"jobId"`
	Channel        text   `json:"channel"`
	ChannelID      text   `json:"channelId"`
	AccountID      text   `json:"accountId"`
	ChatID         text   `json:"chatId"`
	ConversationID text   `json:"conversationId"`
	SenderID       text   `json:"senderId"`
	Provenance     struct {
		Kind text `json:"kind"`
	} `json:"inputProvenance"`
	Requester struct {
		Channel   text  `json:"channel"`
		AccountID text  `json:"accountId"`
		SenderID  text  `json:"senderId"`
		IsOwner   *bool `json:"senderIsOwner"`
	} `json:"requester"`
}

// hookEvent has the fields of every hook's event.
type hookEvent struct {
	hookIDs
	Reason     text     `json:"reason"`
	Error      text     `json:"error"`
	DurationMS *float64 `json:"durationMs"`

	// Sessions and compaction.
	ResumedFrom       text    `json:"resumedFrom"`
	NextSessionID     text    `json:"nextSessionId"`
	PreviousSessionID text    `json:"previousSessionId"`
	SessionFile       text    `json:"sessionFile"`
	MessageCount      int     `json:"messageCount"`
	CompactedCount    int     `json:"compactedCount"`
	TokenCount        float64 `json:"tokenCount"`

	// Inbound messages and transcript updates.
	From       text     `json:"from"`
	Content    text     `json:"content"`
	Timestamp  instant  `json:"timestamp"`
	MessageID  text     `json:"messageId"`
	MessageSeq int      `json:"messageSeq"`
	ThreadID   text     `json:"threadId"`
	SenderID   text     `json:"senderId"`
	Message    *message `json:"message"`
	Metadata   struct {
		SenderName text `json:"senderName"`
	} `json:"metadata"`

	// Model calls.
	Provider      text     `json:"provider"`
	Model         text     `json:"model"`
	HarnessID     text     `json:"harnessId"`
	Budget        float64  `json:"contextTokenBudget"`
	Usage         *usage   `json:"usage"`
	LastAssistant *message `json:"lastAssistant"`

	// Tools.
	ToolName   text           `json:"toolName"`
	ToolCallID text           `json:"toolCallId"`
	Params     jsontext.Value `json:"params"`
	Result     hookResult     `json:"result"`

	// The policy.
	Asked   bool           `json:"asked"`
	Verdict *event.Verdict `json:"verdict"`

	// Subagents.
	ChildSessionKey  text    `json:"childSessionKey"`
	TargetSessionKey text    `json:"targetSessionKey"`
	Label            text    `json:"label"`
	Mode             text    `json:"mode"`
	ResolvedModel    text    `json:"resolvedModel"`
	Outcome          text    `json:"outcome"`
	EndedAt          instant `json:"endedAt"`

	// Agent events.
	Stream text    `json:"stream"`
	TS     instant `json:"ts"`
	Data   rawJSON `json:"data"`

	// Drops.
	Count int64   `json:"count"`
	Since instant `json:"since"`
	Until instant `json:"until"`

	Rest jsontext.Value `json:",embed"`
}

// hookResult is a tool's result. Other backends may give any JSON, which then counts as its text.
type hookResult struct {
	Content content        `json:"content"`
	Details rawJSON        `json:"details"`
	IsError bool           `json:"isError"`
	Rest    jsontext.Value `json:",embed"`
}

func (r *hookResult) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() == '{' {
		return errors.ErrUnsupported // which has it read as any struct
	}
	return json.UnmarshalDecode(dec, &r.Content)
}

func (r *hookResult) details() members { return cmp.Or(r.Details, rawJSON(r.Rest)).members() }

// ParseEnvelope decodes a line. With an error, which quotes none of it, the envelope has its Seq if that could be read.
func ParseEnvelope(line []byte) (*Envelope, error) {
	var env Envelope
	if err := json.Unmarshal(line, &env, event.Lenient); err != nil {
		return &Envelope{Seq: env.Seq}, decodeFault(err)
	}
	if env.Seq <= 0 || env.Time == 0 || env.Hook == "" {
		return &Envelope{Seq: env.Seq}, errors.New("it lacks its seq, time or hook")
	}
	ids, other := &env.Ctx.hookIDs, env.Event.hookIDs
	*ids = hookIDs{cmp.Or(ids.RunID, other.RunID), cmp.Or(ids.SessionID, other.SessionID),
		cmp.Or(ids.SessionKey, other.SessionKey), cmp.Or(ids.AgentID, other.AgentID)}
	return &env, nil
}

// decodeFault says where JSON is wrong without quoting it.
func decodeFault(err error) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("it is not valid JSON at byte %d", syntax.ByteOffset)
	}
	if shape, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("it has a value of the wrong type at byte %d", shape.ByteOffset)
	}
	return errors.New("it is not valid JSON")
}

// At returns when the plugin saw it.
func (env *Envelope) At() event.Time { return event.Time(env.Time) }

// Loss describes a Dropped envelope.
func (env *Envelope) Loss() event.Health {
	e := &env.Event
	return event.Health{Reason: string(e.Reason), Count: &e.Count, Since: event.Time(e.Since), Until: event.Time(e.Until)}
}
