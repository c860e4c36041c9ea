package correlate

import (
	"cmp"
	"slices"

	"github.com/clawtrail/clawtrail/internal/event"
)

const (
	maxTurns = 3 // a run's last signals can arrive after the next has begun
	// Some runs report each failed attempt as their end. One that starts again within this has not ended.
	retryWindow = event.Minute
)

// Run is what a signal says of the run that it belongs to.
type Run struct {
	ID       string
	Trigger  event.Trigger
	Job      string
	Sender   event.Sender
	Chat     event.Chat
	Model    string // the one selected
	Internal bool   // housekeeping of OpenClaw's, which answers nobody
	// ReportsOn is the subagent run whose result this run passes on. Such a run has no prompt.
	ReportsOn string
	// Unfinished marks an ID taken from a record of runs that may lag behind the transcript.
	Unfinished bool
	// Unstored marks a run on a backend whose calls never reach the transcript.
	Unstored bool
	// Nameless marks a run whose context would name the person who started it, and names nobody.
	Nameless bool
	// Began and Follows, where a store has them, are its start and the last sign of the session's run before it.
	Began, Follows event.Time
}

type turn struct {
	context
	Opener    event.Sender `json:",omitzero"` // the sender before anybody else joined
	Started   event.Time   `json:",omitzero"`
	Began     event.Time   `json:",omitzero"` // the earliest that it is known to have been running
	Follows   event.Time   `json:",omitzero"` // a prompt up to this time had an earlier run
	Requested string       `json:",omitzero"`
	ReportsOn string       `json:",omitzero"`
	Failure   event.ID     `json:",omitzero"` // its turn.completed event, if that says it failed

	Prompts, Replies, CallCount int `json:",omitzero"`

	Inherited bool `json:",omitzero"` // it has taken its sender from the turn that spawned it
	Unstored  bool `json:",omitzero"`
	Internal  bool `json:",omitzero"`
	Nameless  bool `json:",omitzero"`
	Blind     bool `json:",omitzero"` // part of it went unseen, so its sender cannot be vouched for
	Lost      bool `json:",omitzero"` // it may have ended unseen
	Final     bool `json:",omitzero"` // its last reply asked for no tool
	Itemised  bool `json:",omitzero"` // its model calls have entries of their own
	Ended     bool `json:",omitzero"`
	metering
}

// current returns the turn in progress, or nil.
func (s *Session) current() *turn {
	if n := len(s.Turns); n > 0 && !s.Turns[n-1].Ended && !s.Turns[n-1].Lost {
		return s.Turns[n-1]
	}
	return nil
}

func (s *Session) findTurn(run string) *turn {
	for _, t := range slices.Backward(s.Turns) {
		if t.Turn.ID == run && run != "" {
			t.Lost = false
			return t
		}
	}
	return nil
}

func (s *Session) newTurn(run Run, at event.Time) *turn {
	s.closeCalls(event.RecoveryBeforeNextTurn, event.ConfidenceLow)
	t := &turn{context: context{At: at, Turn: event.Turn{ID: run.ID}}, ReportsOn: run.ReportsOn}
	if run.ReportsOn != "" {
		t.Prompts = 1
	}
	s.indexRun(run.ID)
	s.Turns = keepLast(append(s.Turns, t), maxTurns)
	s.learn(t, run)
	return t
}

// learn adds what run says to t.
func (s *Session) learn(t *turn, run Run) {
	t.Turn.Trigger, t.Turn.Job = cmp.Or(t.Turn.Trigger, run.Trigger), cmp.Or(t.Turn.Job, run.Job)
	t.Requested, t.Internal = cmp.Or(t.Requested, run.Model), t.Internal || run.Internal
	t.Unstored, t.Nameless = t.Unstored || run.Unstored, t.Nameless || run.Nameless
	s.inherit(t)
	if t.Turn.Trigger.Unattended() {
		return
	}
	if t.Sender.Basis != event.BasisAmbiguous {
		t.Chat = fillChat(t.Chat, run.Chat)
	}
	switch {
	case t.Blind || run.Sender.ID == "":
	case t.Sender.Basis == "":
		t.Sender = run.Sender
	case t.Sender.Is(&run.Sender):
		t.Sender = fillSender(run.Sender, t.Sender)
	default:
		t.Sender = ambiguous(t.Sender, run.Sender)
	}
}

// liveTurn returns the turn that a live signal from the middle of run belongs to.
func (s *Session) liveTurn(run Run, at event.Time) *turn {
	t := s.findTurn(run.ID)
	if now := s.current(); t == nil && now != nil && (run.ID == "" || now.Turn.ID == "" && now.Blind) {
		t, now.Turn.ID = now, cmp.Or(now.Turn.ID, run.ID)
	}
	if t == nil {
		t = s.newTurn(Run{ID: run.ID}, at)
		t.Blind, t.Sender = true, event.Sender{}
	}
	s.learn(t, run)
	return t
}

// storedTurn returns the turn that a stored reply belongs to.
func (s *Session) storedTurn(run Run, at event.Time) *turn {
	t := s.current()
	if run.Unfinished && run.ID == s.SpentRun {
		run = Run{}
	}
	switch {
	case t == nil:
	case run.ID != "" && t.Turn.ID != "":
		if run.ID == t.Turn.ID {
			return t
		}
	case !t.Final && (len(s.Pending) == 0 || !slices.ContainsFunc(s.Calls, (*call).isOpen)):
		t.Turn.ID = cmp.Or(t.Turn.ID, run.ID)
		return t
	}
	began, follows := cmp.Or(run.Began, at), run.Follows
	if s.life.Unanswered < began {
		follows = max(follows, s.life.Unanswered)
	}
	if n := len(s.Pending); n > 0 && at-s.Pending[n-1].At <= promptPatience {
		at = s.Pending[n-1].At
	}
	s.begin(at)
	t = s.newTurn(run, at)
	t.Began, t.Follows = began, follows
	s.Turns = keepLast(s.Turns, 1)
	return t
}

// Attempt notes that run is about to call a model, for the first time or again.
func (s *Session) Attempt(run Run, at event.Time) { s.attempt(run, at) }

func (s *Session) attempt(run Run, at event.Time) *turn {
	t := s.findTurn(run.ID)
	if t == nil || t.Ended && at-t.Failure.Anchor() > retryWindow {
		s.begin(at)
		return s.newTurn(run, at)
	}
	t.Ended, t.Turn.Backend = false, ""
	s.learn(t, run)
	return t
}

// RunStarted records the start of run. Its later attempts are no new starts.
func (s *Session) RunStarted(run Run, at event.Time) {
	t := s.attempt(run, at)
	if t.Started == 0 && !t.Blind {
		t.Started = at
		if t.Prompts == 0 {
			s.admit(t)
		}
		s.announceTurn(t)
		if at-s.stream.Since < chorePatience && s.followsGap(t) {
			s.c.postpone(s.id, chore{Kind: findStart, At: at, ID: turnID(t.Turn.ID, at, event.TurnStarted), Run: t.Turn.ID})
		}
	}
}

// followsGap reports whether t is the first run to be seen after signals were lost.
func (s *Session) followsGap(t *turn) bool {
	i := slices.Index(s.Turns, t)
	return i <= 0 || s.Turns[i-1].At <= s.stream.Since
}

// findStart merges a start into the audited one of its run, if it was only a later attempt's.
func (s *settling) findStart(ch *chore) (done bool) {
	for _, e := range s.find(Filter{Run: ch.Run, Action: "turn", Until: ch.At}) {
		switch {
		case e.Info.Action == event.TurnCompleted:
			return true
		case e.Info.ID != ch.ID && e.Session.ID == s.id:
			s.c.Emit(&event.Event{Time: e.Time, Info: event.Info{ID: e.Info.ID, Replaces: ch.ID}, Evidence: event.Evidence{Sources: event.Plugin}})
			return true
		}
	}
	return false
}

// RunSays adds what a signal from the middle of run tells of it.
func (s *Session) RunSays(run Run) {
	if t := s.findTurn(run.ID); t != nil {
		s.learn(t, run)
	}
}

// announceTurn records t's start, again if more has been learnt of it since.
func (s *Session) announceTurn(t *turn) {
	t.Opener = t.Sender
	if t.Started != 0 {
		e := &event.Event{Time: t.Started, Info: event.Info{Action: event.TurnStarted}}
		e.GenAI.Request.Model = t.Requested
		s.emit(e, turnID(t.Turn.ID, e.Time, e.Info.Action), &t.context)
	}
}

// turnID identifies the start or end of a run. A client may reuse a run's id, but not at the same instant.
func turnID(run string, at event.Time, action event.Action) event.ID {
	return event.NewID(at, run, string(action))
}

// RunEnded records the turn.completed event e.
func (s *Session) RunEnded(run Run, e *event.Event) {
	t := s.liveTurn(run, e.Time)
	if t.Ended && !t.Blind && t.Failure.IsZero() {
		return
	}
	if t == s.Turns[len(s.Turns)-1] {
		s.closeCalls(event.RecoveryBeforeTurnEnd, event.ConfidenceMedium)
	}
	id := turnID(run.ID, e.Time, e.Info.Action)
	if t.Failure != id {
		e.Info.Replaces = t.Failure
	}
	if t.Ended, t.Failure = true, (event.ID{}); e.Info.Outcome == event.Failed {
		t.Failure = id
	}
	e.GenAI.Request.Model = t.Requested
	s.emit(e, id, &t.context)
	s.checkTotal(t, e.Time)
	s.c.wake(s.id) // the stores may have been read before this run came in
}

// InRun records e, an event of run that only the live source has.
func (s *Session) InRun(run Run, e *event.Event) {
	t := s.liveTurn(run, e.Time)
	e.GenAI.Request.Model = t.Requested
	s.emit(e, event.NewID(e.Time, run.ID, string(e.Info.Action), e.Model), &t.context)
}

// Reply is an assistant entry of a transcript: one model call.
type Reply struct {
	Anchor
	Entered event.Time // when it reached the transcript
	Run     Run
	// Events holds its reasoning and message, and its usage or its failure.
	Events []*event.Event
	Calls  []Call
	// Summary marks an entry written after its run, with the last message and the usage of the whole run.
	Summary bool
}

func isUsage(e *event.Event) bool { return e.Info.Action == event.TokenUsage }

// Reply records an assistant entry.
func (s *Session) Reply(r Reply) {
	t := s.current()
	if r.Summary && t != nil && t.Itemised && len(s.Pending) == 0 && (r.Run.ID == "" || t.Turn.ID == "" || r.Run.ID == t.Turn.ID) {
		if t.Final {
			return
		}
		r.Events = slices.DeleteFunc(r.Events, isUsage)
	}
	if s.source == event.Plugin {
		t = s.liveTurn(r.Run, r.Entered)
		s.begin(t.At)
	} else {
		r.Run.Began = cmp.Or(r.Run.Began, min(r.Time, r.Entered)) // when the model was called
		t = s.storedTurn(r.Run, r.Entered)
	}
	s.inherit(t)
	s.admit(t)
	t.Replies++
	t.Final = len(r.Calls) == 0
	t.Itemised = t.Itemised || !r.Summary && slices.ContainsFunc(r.Events, isUsage)
	for _, e := range r.Events {
		s.modelEvent(t, r.Anchor, e)
	}
	s.declare(t, r.Anchor, r.Calls)
	if s.source == event.Poll {
		s.life.ReadTo = max(s.life.ReadTo, r.Entered)
		s.rememberRun(t)
		if t.Final {
			s.SpentRun = cmp.Or(t.Turn.ID, s.SpentRun)
			s.closeWhere(event.RecoveryBeforeTurnEnd, event.ConfidenceMedium, func(*call) bool { return true })
		}
	}
}
