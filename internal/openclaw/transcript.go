package openclaw

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/goccy/go-json/jsontext"
	"github.com/goccy/go-json/v2"
	"github.com/tidwall/gjson"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
)

const nestedToolRow = "openclaw.nested-tool.v1"

// missingResult starts the result that OpenClaw makes up for a call that had none.
const missingResult = "[openclaw] missing tool result"

var errUnknownEntry = errors.New("its type is not known")

// entry is one line or row of a stored transcript.
type entry struct {
	Type    string   `json:"type"`
	ID      text     `json:"id"`
	Time    instant  `json:"timestamp"`
	Message *message `json:"message"`

	Version       text    `json:"version"`
	Cwd           text    `json:"cwd"`
	ParentSession text    `json:"parentSession"`
	Reason        text    `json:"reason"`
	Summary       text    `json:"summary"`
	TokensAfter   float64 `json:"tokensAfter"`
}

func parseEntry(line []byte) (*entry, error) {
	var e entry
	err := json.Unmarshal(line, &e, event.Lenient)
	if err == nil {
		return &e, nil
	}
	// An entry that records nothing may have any shape.
	if kind := gjson.GetBytes(line, "type").Str; kind != "" && !isRecorded(kind) && jsontext.Value(line).IsValid(event.Lenient) {
		return &entry{Type: kind}, nil
	}
	return nil, decodeFault(err)
}

func isRecorded(kind string) bool {
	return kind == "message" || kind == "session" || kind == "reset" || kind == "compaction"
}

// transcriptVersions holds, by the version in a transcript's header, the tried OpenClaw that writes it.
var transcriptVersions = map[text]string{"3": event.OpenClawJuly, "4": event.OpenClawSeptember}

// bookkeeping lists the types of entry that describe no action.
var bookkeeping = []string{"model_change", "thinking_level_change", "custom", "custom_message", "label", "session_info", "branch_summary", "leaf"}

// transcript passes the entries of one stored transcript to the correlator, in order.
type transcript struct {
	place      string // names this copy of it in the saved state
	key, agent text   // where the store knows them
	header     transcriptHeader
	copiedFrom text               // the session whose entries it starts with, should the header not say
	own        *correlate.Session // for the chunk at hand
	afterGap   bool               // a line since the last reply could not be read

	// runsUpTo lists the audited runs of a session that had started by a time.
	runsUpTo func(session string, at event.Time) []Span
	// chats holds the chat behind each of the store's conversation references.
	chats map[string]event.Chat
	// awaitsRows reports whether the shared database may have rows about a run.
	awaitsRows func(run string, at event.Time) bool

	// calls holds the arguments of the calls that await a result. They are raw text, and
	// never saved: a reader that resumes must recall the entry that declared them.
	calls []toolCall
}

// transcriptHeader is what must be saved of a transcript's first entry.
type transcriptHeader struct {
	Session text
	Started event.Time `json:",omitzero"`
	Parent  text       `json:",omitzero"` // the session that it was forked from
}

// parentOf returns the session that a header names: by its id, its file, or as "sqlite:<agent>:<id>:<store>".
func parentOf(parent text) text {
	if parts := strings.SplitN(string(parent), ":", 4); len(parts) == 4 && parts[0] == "sqlite" {
		return text(parts[2])
	}
	return text(sessionOfFile(string(parent)))
}

func (t *transcript) isCopied(at event.Time) bool {
	return t.header.Parent != "" && at < t.header.Started
}

func (t *transcript) session(c *correlate.Correlator, at event.Time) *correlate.Session {
	if t.isCopied(at) {
		return c.Copied(t.place, correlate.Ref{ID: string(t.header.Parent)})
	}
	if t.own == nil {
		t.own = c.Stored(t.place, sessionRef(t.header.Session, t.key, t.agent))
		t.own.AwaitsRows = t.awaitsRows
	}
	t.own.AfterGap = t.afterGap
	return t.own
}

// apply records one entry. An error says what of it could not be recorded.
func (t *transcript) apply(c *correlate.Correlator, e *entry) error {
	at := event.Time(e.Time)
	if e.Message != nil {
		at = e.Time.or(event.Time(e.Message.Timestamp))
	}
	switch {
	case slices.Contains(bookkeeping, e.Type):
		return nil
	case !isRecorded(e.Type):
		return errUnknownEntry
	case at == 0 || e.ID == "":
		return errors.New("it has no id or no possible time")
	}
	if e.Type == "session" {
		t.header, t.own = transcriptHeader{e.ID, at, cmp.Or(parentOf(e.ParentSession), t.copiedFrom)}, nil
	}
	s, anchor := t.session(c, at), correlate.Anchor{Entry: string(e.ID), Time: at}
	switch e.Type {
	case "session":
		s.WorksIn(string(e.Cwd), "")
		started := event.New(event.SessionStarted, at)
		started.Harness.Profile = event.ProfileDigest(event.Poll, transcriptVersions[e.Version])
		s.Start(started)
	case "reset":
		if t.isCopied(at) {
			break // it may be from any ancestor, and must not end a generation of the parent
		}
		ended, started := event.New(event.SessionEnded, at), event.New(event.SessionStarted, at)
		ended.Raw.EndReason, ended.Raw.NextSession = string(e.Reason), string(t.header.Session)
		started.Raw.ResumedFrom = string(t.header.Session)
		started.Harness.Profile = event.ProfileDigest(event.Poll, event.OpenClawSeptember) // the first to store a reset
		s.StoredReset(anchor, ended, started)
	case "compaction":
		done := event.New(event.SessionCompacted, at)
		if done.GenAI.Context.Used = int64(e.TokensAfter); e.Summary != "" {
			done.GenAI.Output = event.Said("text", string(e.Summary))
		}
		s.Compaction(anchor, done)
	default:
		return t.message(s, e, at)
	}
	return nil
}

func (t *transcript) message(s *correlate.Session, e *entry, at event.Time) error {
	m, id := e.Message, string(e.ID)
	switch {
	case m == nil:
		return errors.New("it has no message")
	case m.Role == "user":
		p := m.prompt(id, at)
		if chat, known := t.chats[string(m.Meta.Transport.Conversation)]; known && p.Event.Chat.Channel != "" {
			p.Event.Chat.ID, p.Event.Chat.Type = chat.ID, chat.Type
		}
		p.System = p.System || m.mayBeHeartbeat()
		s.Prompt(p)
	case m.isModelCall():
		t.recall(e)
		t.afterGap = false
		reply, err := m.reply(id, at, t.run(s, m.Meta.RunID, at))
		s.Reply(reply)
		return err
	case m.Role == "toolResult":
		call := t.takeCall(string(m.ToolCallID), string(m.ToolName))
		if len(m.Content) > 0 && strings.HasPrefix(string(m.Content[0].Text), missingResult) {
			return nil
		}
		result := call.classify(&toolResult{at: at, content: m.Content, details: m.Details.members(), failed: m.IsError})
		result.Anchor, result.Run = m.anchor(id), t.run(s, m.Meta.RunID, at)
		s.CallEnded(result)
	case m.CustomType == nestedToolRow:
		return t.nestedResult(s, e, at)
	case m.Role != "assistant" && m.Role != "custom":
		return errUnknownEntry
	}
	return nil
}

func (t *transcript) nestedResult(s *correlate.Session, e *entry, at event.Time) error {
	var row struct {
		RunID      text           `json:"runId"`
		ToolCallID text           `json:"toolCallId"`
		ToolName   text           `json:"toolName"`
		Result     hookResult     `json:"result"`
		Parent     text           `json:"parentToolCallId"`
		Input      jsontext.Value `json:"input"`
		IsError    bool           `json:"isError"`
	}
	if err := e.Message.Details.decode(&row); err != nil {
		return decodeFault(err)
	}
	call := newToolCall(string(row.ToolCallID), string(row.ToolName), row.Input)
	call.outer = cmp.Or(string(row.Parent), call.outer)
	result := call.classify(&toolResult{at: at, content: row.Result.Content,
		details: row.Result.details(), failed: row.IsError})
	result.Anchor, result.Run = e.Message.anchor(string(e.ID)), t.run(s, row.RunID, at)
	s.CallEnded(result)
	return nil
}

func (t *transcript) run(s *correlate.Session, id text, at event.Time) correlate.Run {
	id = unlessMasked(id)
	var spans []Span
	if t.runsUpTo != nil {
		spans = t.runsUpTo(s.ID(), at)
	}
	if len(spans) == 0 {
		return runOf(id, t.key)
	}
	span := spans[len(spans)-1]
	if id != text(span.Run) && (id != "" || at > cmp.Or(span.Ended, span.Started+longestRun)) {
		return runOf(id, t.key)
	}
	run := runOf(text(span.Run), t.key)
	run.Unfinished = id == "" && span.Ended == 0
	for _, earlier := range slices.Backward(spans) {
		if earlier.Run != span.Run {
			run.Follows = max(earlier.Started, earlier.Ended)
			break
		}
		run.Began = earlier.Started // each attempt may have a row
	}
	return run
}

// recall notes the arguments of the calls that e declares, in place of any earlier ones.
func (t *transcript) recall(e *entry) {
	if e.Message == nil || !e.Message.isModelCall() {
		return
	}
	t.calls = t.calls[:0]
	for i := range e.Message.Content {
		if p := &e.Message.Content[i]; p.Type == "toolCall" {
			t.calls = append(t.calls, newToolCall(string(p.ID), string(p.Name), p.Arguments))
		}
	}
}

func (t *transcript) takeCall(id, name string) toolCall {
	for i, call := range t.calls {
		if call.id == id {
			t.calls = slices.Delete(t.calls, i, i+1)
			return call
		}
	}
	return newToolCall(id, name, nil)
}
