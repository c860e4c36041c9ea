package correlate

import (
	"cmp"
	"slices"

	"github.com/clawtrail/clawtrail/internal/event"
)

// A hook and the stored entry for one reset or compaction lie within this of each other.
const sameMoment = 30 * event.Second

// life is what all sources know of one session id.
type life struct {
	Key, Agent, Parent    string     `json:",omitzero"`
	Directory, Repository string     `json:",omitzero"`
	Chat                  event.Chat `json:",omitzero"`
	Private               bool       `json:",omitzero"`
	Known                 bool       `json:",omitzero"` // all its ends are, so generations can be numbered
	Started               bool       `json:",omitzero"` // the first generation's start is on record
	ReadTo                event.Time `json:",omitzero"` // the time of the latest stored reply
	Unanswered            event.Time `json:",omitzero"` // the end of the latest audited run that stored no reply
	Ends                  []end      `json:",omitempty"`
}

func lifeKey(session string) string { return "life/" + session }

// An end closes one generation.
type end struct {
	At      event.Time
	Sources event.Source
	Reset   bool `json:",omitzero"` // the stored transcript marks it, and the next generation starts at once
	Resumed bool `json:",omitzero"` // the next generation's start is on record
}

func (l *life) generation(at event.Time) int {
	ended, _ := slices.BinarySearchFunc(l.Ends, at+1, func(e end, t event.Time) int { return cmp.Compare(e.At, t) })
	return ended + 1
}

// addEnd returns the number of the generation that it closes. The other source may have reported it already.
func (l *life) addEnd(next end) int {
	for i := range l.Ends {
		e := &l.Ends[i]
		twin := e.Reset == next.Reset && e.Sources&next.Sources == 0 && max(e.At-next.At, next.At-e.At) < sameMoment
		if twin || e.At == next.At {
			e.Sources |= next.Sources
			if next.Sources == event.Poll {
				e.At = next.At
			}
			return i + 1
		}
	}
	n := l.generation(next.At)
	l.Ends = slices.Insert(l.Ends, n-1, next)
	return n
}

// WorksIn notes the session's working directory and repository, where known.
func (s *Session) WorksIn(directory, repository string) {
	if s.c.KeepPaths && !s.life.Private {
		s.life.Directory, s.life.Repository = cmp.Or(directory, s.life.Directory), cmp.Or(repository, s.life.Repository)
	}
}

// Whole notes that the session has been seen from its start up to now.
func (s *Session) Whole() { s.life.Known = true }

// Start records the session.started event e, from a hook or a transcript's header.
func (s *Session) Start(e *event.Event) {
	l := s.life
	if s.id == "" {
		return
	}
	if e.Raw.ResumedFrom == s.id {
		if n := l.generation(e.Time); n == 1 || !l.Ends[n-2].Reset || e.Time-l.Ends[n-2].At > sameMoment {
			l.addEnd(end{At: e.Time, Sources: s.source, Reset: true})
		}
	} else if s.source == event.Plugin && !l.Started {
		l.Known = true
	}
	s.announce(e)
}

// begin makes sure that the generation alive at that time has a start on record.
func (s *Session) begin(at event.Time) {
	n := s.life.generation(at)
	if s.copied || n == 1 && s.life.Started || n > 1 && s.life.Ends[n-2].Resumed {
		return
	}
	e := &event.Event{Time: at, Info: event.Info{Action: event.SessionStarted}}
	if n > 1 && s.life.Ends[n-2].Reset {
		e.Time = s.life.Ends[n-2].At
	}
	e.Derive(event.RecoveryMidFlight, event.ConfidenceMedium)
	s.announce(e)
}

func (s *Session) announce(e *event.Event) {
	ctx := &context{At: e.Time}
	n := s.life.generation(e.Time)
	if n == 1 {
		s.life.Started, e.Session.Generation = true, 1
		s.life.Parent = cmp.Or(s.life.Parent, Peek[origin](s.c, originKey(s.life.Key)).Session)
		s.emit(e, event.NewID(0, s.id, "start"), ctx)
		return
	}
	last := &s.life.Ends[n-2]
	if last.Resumed = true; last.Reset {
		s.emitLoose(e, ctx)
	} else {
		s.emit(e, event.NewID(last.At, s.id, "start"), ctx)
	}
}

// Ending says what follows the end of a generation.
type Ending int

// The endings.
const (
	Paused  Ending = iota // the gateway stops, and the id may be used again
	Reset                 // a new generation takes the same id
	Retired               // the id is deleted or replaced
)

// End records the session.ended event e.
func (s *Session) End(e *event.Event, how Ending) {
	ctx := s.end(e, how)
	switch how {
	case Paused:
		s.emit(e, event.NewID(e.Time, s.id, "end"), ctx)
	case Reset:
		s.emitLoose(e, ctx)
	case Retired:
		s.emit(e, event.NewID(0, s.id, "end"), ctx)
		if s.source != event.Plugin {
			return // the plugin may still have a backlog from before the end
		}
		s.c.Delete(liveKey(s.id))
		if s.c.SessionOfKey(s.life.Key) == s.id {
			s.c.Delete("key/" + s.life.Key)
		}
	}
}

// StoredReset records the end and the start that a transcript's reset entry stands for.
func (s *Session) StoredReset(anchor Anchor, ended, started *event.Event) {
	s.emit(ended, anchor.id("end"), s.end(ended, Reset))
	if n := s.life.generation(started.Time); n > 1 {
		s.life.Ends[n-2].Resumed = true
	}
	s.emit(started, anchor.id("start"), &context{At: started.Time})
}

// end returns the context of the generation that e closes.
func (s *Session) end(e *event.Event, how Ending) *context {
	s.closeCalls(event.RecoveryBeforeTurnEnd, event.ConfidenceMedium)
	s.Pending = nil
	if t := s.current(); t != nil && s.source == event.Poll {
		t.Final = true
	}
	n := s.life.addEnd(end{At: e.Time, Sources: s.source, Reset: how == Reset})
	return &context{At: s.life.Ends[n-1].At - 1}
}

// Compaction records a compaction event. Only a stored one has an anchor.
func (s *Session) Compaction(anchor Anchor, e *event.Event) {
	s.begin(e.Time)
	ctx := &context{At: e.Time}
	if t := s.current(); t != nil && !t.Final {
		ctx = &t.context
	}
	switch {
	case anchor.Entry != "":
		s.emit(e, anchor.id("compaction"), ctx)
	case e.Info.Action == event.SessionCompacted:
		s.emitLoose(e, ctx)
	default:
		s.emit(e, event.NewID(e.Time, s.id, string(e.Info.Action)), ctx)
	}
}

// emitLoose records an event of the session whose anchor only the stored transcript has.
func (s *Session) emitLoose(e *event.Event, ctx *context) {
	id := event.NewID(e.Time, s.id, string(e.Info.Action), "loose")
	s.emit(e, id, ctx)
	s.c.postpone(s.id, chore{Kind: findEntry, At: e.Time, ID: id, Action: e.Info.Action})
}
