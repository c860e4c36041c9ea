package correlate

import (
	"cmp"

	"github.com/clawtrail/clawtrail/internal/event"
)

// origin is the turn that spawned a subagent.
type origin struct {
	Session string
	context
	Child string `json:",omitzero"` // the run that it spawned
}

// childTrigger returns the trigger of the child's turns. What a job or a heartbeat delegates is still its own.
func (o *origin) childTrigger() event.Trigger {
	if o.Turn.Trigger.Unattended() && o.Sender.Basis == "" {
		return o.Turn.Trigger
	}
	return event.TriggerSubagent
}

func originKey(runOrSessionKey string) string { return "origin/" + runOrSessionKey }

func subagentID(e *event.Event) event.ID {
	return event.NewID(0, e.Subagent.Run, string(e.Info.Action))
}

// spawn records the subagent.started event e, which a call made in ctx reported.
func (s *Session) spawn(e *event.Event, ctx *context) {
	s.emit(e, subagentID(e), ctx)
	s.c.adopt(e.Subagent, origin{Session: s.id, context: context{ctx.At, ctx.Turn, ctx.Sender, e.Chat}}) // emit has completed the chat
}

func (c *Correlator) adopt(child *event.Subagent, parent origin) {
	parent.Child = child.Run
	for _, key := range []string{child.Run, child.Key} {
		if known := Edit[origin](c, originKey(key)); known.Sender.Basis == "" || parent.Sender.Basis != "" {
			chat := fillChat(parent.Chat, known.Chat)
			*known = parent
			known.Chat = chat
		}
	}
	c.postpone(parent.Session, chore{Kind: findOrphans, At: parent.At, ID: event.NewID(0, child.Run), Run: child.Run})
}

// Spawned reports whether the turn that spawned a child, given by its run or its session key, is on record.
func (c *Correlator) Spawned(child string) bool {
	return Peek[origin](c, originKey(child)).Session != ""
}

// Subagent records an event about a child run that does not say which turn spawned it.
func (c *Correlator) Subagent(source event.Source, e *event.Event, private bool) {
	// A child that is woken again, as by its own subagent's report, ends under the id of its last run.
	if !c.Spawned(e.Subagent.Run) && e.Info.Action == event.SubagentStopped {
		e.Subagent.Run = cmp.Or(Peek[origin](c, originKey(e.Subagent.Key)).Child, e.Subagent.Run)
	}
	if parent := Peek[origin](c, originKey(e.Subagent.Run)); parent.Session != "" {
		c.about(source, Ref{ID: parent.Session}).emit(e, subagentID(e), &parent.context)
		return
	}
	if private {
		e.Content.Retention = event.Metadata
	}
	e.Info.ID, e.Evidence.Sources = subagentID(e), source
	c.Emit(e)
}

// inherit gives a subagent's run, or the run that reports on it, the sender of the turn that spawned it.
func (s *Session) inherit(t *turn) {
	key := cmp.Or(t.ReportsOn, t.Turn.ID)
	if key == "" && s.life.Parent == "" && t.Prompts+t.Replies == 0 {
		key = s.life.Key
	}
	if key == "" || t.Inherited {
		return
	}
	parent := Peek[origin](s.c, originKey(key))
	if parent.Session == "" {
		return
	}
	if parent.Session != s.id {
		s.life.Parent = parent.Session
	}
	t.Inherited = true
	t.Turn.Trigger, t.Turn.ParentID, t.Turn.Job = parent.childTrigger(), parent.Turn.ID, parent.Turn.Job
	t.Chat = fillChat(parent.Chat, t.Chat)
	if t.Sender.Basis == "" && !t.Blind {
		t.Sender = inherited(parent.Sender)
	}
	t.Opener = t.Sender
}

func inherited(sender event.Sender) event.Sender {
	if sender.ID != "" {
		sender.Basis = event.BasisParentRun
	}
	return sender
}

// findOrphans attributes the events of a child run that were recorded before its spawn was.
func (s *settling) findOrphans(ch *chore) (done bool) {
	parent := Peek[origin](s.c, originKey(ch.Run))
	orphaned := func(e *event.Event) bool {
		return e.Session.ParentID == "" || e.Turn.Trigger != parent.childTrigger() && parent.childTrigger().Unattended() || e.Sender.Basis == "" && parent.Sender.Basis != ""
	}
	first := s.find(Filter{Run: ch.Run, Limit: 1, Oldest: true})
	if len(first) == 0 || !orphaned(first[0]) {
		return true
	}
	if child := first[0].Session.ID; child != "" {
		for _, e := range s.find(Filter{Session: child, Action: "session"}) { // its start and end are in no run
			s.c.Emit(&event.Event{Info: event.Info{ID: e.Info.ID}, Session: event.Session{ParentID: parent.Session}, Evidence: event.Evidence{Sources: e.Evidence.Sources}})
		}
	}
	for _, e := range s.find(Filter{Run: ch.Run}) {
		s.c.about(event.Poll, Ref{ID: e.Session.ID}).life.Parent = parent.Session
		patch := &event.Event{Info: event.Info{ID: e.Info.ID}, Chat: fillChat(parent.Chat, e.Chat), Sender: e.Sender}
		patch.Evidence.Sources, patch.Session.ParentID = e.Evidence.Sources, parent.Session
		patch.Turn = event.Turn{ID: ch.Run, ParentID: parent.Turn.ID, Trigger: parent.childTrigger(), Job: parent.Turn.Job}
		if e.Sender.Basis == "" {
			patch.Sender = inherited(parent.Sender)
		}
		s.c.Emit(patch)
		if e.Info.Action == event.SubagentStarted && e.Subagent != nil {
			s.c.adopt(e.Subagent, origin{Session: e.Session.ID, context: context{e.Time, patch.Turn, patch.Sender, patch.Chat}})
		}
	}
	return true
}
