package correlate

import (
	"cmp"
	"slices"

	"github.com/clawtrail/clawtrail/internal/event"
)

// Ref names a session, with whatever else a signal reliably says of it.
type Ref struct {
	ID      string
	Key     string     `json:",omitzero"`
	Agent   string     `json:",omitzero"`
	Chat    event.Chat `json:"-"` // what the key alone tells
	Private bool       `json:"-"` // incognito: no content may be kept
}

// Stream is an unbroken run of live signals.
type Stream struct {
	Boot   string
	Breaks int        // how often this boot has lost signals
	Since  event.Time // when it last did
}

// Session correlates one source's view of one session. It is valid until the next Drain.
type Session struct {
	c      *Correlator
	id     string
	source event.Source
	stream Stream
	chat   event.Chat
	life   *life
	*progress

	key    string // of its progress in the saved state
	copied bool   // these are entries that a fork copied from this session
	// AfterGap says that an entry since the last reply could not be read.
	AfterGap bool
	// AwaitsRows chooses the stored runs that are remembered for Audited and StoredApproval.
	AwaitsRows func(run string, at event.Time) bool
}

// progress is what one source must remember of a session between signals.
type progress struct {
	Session   string             `json:",omitzero"` // by which an erasure finds it
	Stream    Stream             `json:",omitzero"`
	Entries   []string           `json:",omitempty"`
	Turns     []*turn            `json:",omitempty"` // the latest few
	Pending   []prompt           `json:",omitempty"` // not yet part of a turn
	Calls     []*call            `json:",omitempty"`
	Processes []process          `json:",omitempty"`
	Runtimes  map[string]Runtime `json:",omitempty"` // by model, as last reported
	SpentRun  string             `json:",omitzero"`  // the last run known to have given its final reply
}

// context is what all the events of a turn have in common.
type context struct {
	At     event.Time   `json:",omitzero"` // decides the generation
	Turn   event.Turn   `json:",omitzero"`
	Sender event.Sender `json:",omitzero"`
	Chat   event.Chat   `json:",omitzero"`
}

func liveKey(session string) string { return "live/" + session }

// Live returns the plugin's view of a session.
func (c *Correlator) Live(stream Stream, ref Ref) *Session {
	s := c.session(event.Plugin, ref, Edit[progress](c, liveKey(ref.ID)))
	s.stream = stream
	if ref.Key != "" && ref.ID != "" && c.SessionOfKey(ref.Key) != ref.ID {
		*Edit[string](c, "key/"+ref.Key) = ref.ID
	}
	if s.Stream != stream {
		s.interrupt(s.Stream.Boot != stream.Boot)
		s.Stream = stream
	}
	return s
}

// Stored returns the view of a session from one of its transcripts, which place names.
func (c *Correlator) Stored(place string, ref Ref) *Session {
	c.wake(ref.ID)
	key := "stored/" + place
	s := c.session(event.Poll, ref, Edit[progress](c, key))
	s.key = key
	return s
}

// Copied returns the view of a session from the entries that a fork, at place,
// copied from it. They yield to the session's own transcript.
func (c *Correlator) Copied(place string, ref Ref) *Session {
	s := c.Stored(place+"/copied", ref)
	s.copied = true
	return s
}

// Rewind forgets what was read at place, before it is read again from its start.
func (c *Correlator) Rewind(place string) {
	for _, key := range []string{"stored/" + place, "stored/" + place + "/copied"} {
		if p := Peek[progress](c, key); len(p.Turns)+len(p.Pending) > 0 {
			c.Delete(key)
		}
	}
}

func (c *Correlator) session(source event.Source, ref Ref, p *progress) *Session {
	var l *life
	if ref.ID != "" {
		l = Edit[life](c, lifeKey(ref.ID))
	} else {
		l = &life{Started: true} // a signal without a session says nothing about any other
	}
	if source == event.Plugin {
		l.Key, l.Agent = cmp.Or(ref.Key, l.Key), cmp.Or(ref.Agent, l.Agent)
	} else {
		l.Key, l.Agent = cmp.Or(l.Key, ref.Key), cmp.Or(l.Agent, ref.Agent)
	}
	l.Private, p.Session = l.Private || ref.Private, ref.ID
	if ref.Chat != (event.Chat{}) {
		l.Chat = ref.Chat
	}
	return &Session{c: c, id: ref.ID, source: source, chat: l.Chat, life: l, progress: p}
}

// ID returns the session's id.
func (s *Session) ID() string { return s.id }

// Repeats reports whether an entry is among the last few seen, as OpenClaw announces some twice.
func (s *Session) Repeats(entry string) bool {
	if slices.Contains(s.Entries, entry) {
		return true
	}
	s.Entries = keepLast(append(s.Entries, entry), 4)
	return false
}

// SessionOfKey returns the session that was last seen under key, unless it has been retired.
func (c *Correlator) SessionOfKey(key string) string { return *Peek[string](c, "key/"+key) }

// Command records a slash command, which belongs to no turn, in the session that ref's key stands for.
func (c *Correlator) Command(ref Ref, e *event.Event) {
	ref.ID = c.SessionOfKey(ref.Key)
	c.about(event.Plugin, ref).emit(e, e.Info.ID, &context{At: e.Time, Sender: e.Sender, Chat: e.Chat})
}

// about returns a view of a session that can stamp events, but follows no source.
func (c *Correlator) about(source event.Source, ref Ref) *Session {
	return c.session(source, ref, new(progress))
}

// interrupt handles lost signals. Anything may have happened meanwhile, so
// nothing that is open can be trusted to pair with what comes next.
func (s *Session) interrupt(rebooted bool) {
	if rebooted {
		s.closeCalls(event.RecoveryBeforeNextTurn, event.ConfidenceLow)
		s.Processes = nil
	}
	if s.life.ReadTo < s.stream.Since {
		s.life.Known = false // it may have been reset
	}
	answered := s.Calls[:0]
	for _, call := range s.Calls {
		if call.Dispatch && call.Parts > 0 && !rebooted {
			answered = append(answered, call)
		}
	}
	s.Calls, s.Pending = answered, nil
	for _, t := range s.Turns {
		t.Blind, t.Lost, t.Sender = true, true, event.Sender{}
		t.Ended = t.Ended || rebooted
	}
}

// emit stamps e with its session and the context of its turn, and sends it out.
func (s *Session) emit(e *event.Event, id event.ID, ctx *context) {
	e.Info.ID, e.Evidence.Sources = id, s.source
	e.Session.ID, e.Session.ParentID = s.id, s.life.Parent
	if e.Session.Generation == 0 && !s.copied && (s.life.Known || s.source == event.Poll) {
		e.Session.Generation = s.life.generation(ctx.At)
	}
	e.GenAI.Agent.ID, e.GenAI.Conversation.ID = s.life.Agent, s.life.Key
	if e.File.Path != "" || e.Info.Action == event.TurnStarted || e.Info.Action == event.SessionStarted {
		e.Session.Directory, e.Repository = s.life.Directory, s.life.Repository
	}
	backend := e.Turn.Backend
	e.Turn, e.Sender, e.Chat = ctx.Turn, ctx.Sender, ctx.Chat
	e.Turn.Backend = cmp.Or(backend, e.Turn.Backend)
	if !e.Turn.Trigger.Unattended() {
		e.Chat = fillChat(e.Chat, s.chat)
	}
	switch {
	case e.Sender.ID != "":
		e.Sender.Channel = cmp.Or(e.Sender.Channel, e.Chat.Channel)
	case e.Sender.Basis != "":
	case e.Turn.Trigger.Unattended():
		e.Evidence.Missing.Sender = event.NotApplicable
	case e.Turn != event.Turn{} || e.Info.Action == event.PromptSubmitted:
		e.Evidence.Missing.Sender = event.Unknown
	}
	if s.life.Private {
		e.Content.Retention = event.Metadata
	}
	if s.copied && e.Evidence.Attestation == "" {
		e.Derive(event.RecoveryForkCopy, event.ConfidenceHigh)
	}
	if !s.copied || !e.IsPatch() || s.c.holdsCopy(id) {
		s.c.Emit(e)
	}
}

// holdsCopy reports whether the output in hand has the event id, and from a copy alone.
func (c *Correlator) holdsCopy(id event.ID) bool {
	i, held := c.byID[id]
	return held && c.events[i].Evidence.Recovery == event.RecoveryForkCopy
}

// commonChat returns what is true of both places where people asked.
func commonChat(a, b event.Chat) event.Chat {
	same := func(x, y string) string {
		if x != y {
			return ""
		}
		return x
	}
	return event.Chat{Channel: same(a.Channel, b.Channel), ID: same(a.ID, b.ID), Type: same(a.Type, b.Type), Thread: same(a.Thread, b.Thread)}
}

// fillChat completes chat from other, unless they are different chats.
func fillChat(chat, other event.Chat) event.Chat {
	if chat.ID != "" && other.ID != "" && chat.ID != other.ID {
		return chat
	}
	return event.Chat{
		Channel: cmp.Or(chat.Channel, other.Channel), ID: cmp.Or(chat.ID, other.ID), Type: cmp.Or(chat.Type, other.Type),
		Thread: cmp.Or(chat.Thread, other.Thread), MessageID: cmp.Or(chat.MessageID, other.MessageID),
	}
}
