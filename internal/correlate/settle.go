package correlate

import (
	"cmp"
	"slices"

	"github.com/clawtrail/clawtrail/internal/event"
)

const (
	maxChores = 4096 // for one session
	// A live sighting has no stored twin if its transcript has been read this far past it.
	chorePatience = event.Hour
	// OpenClaw keeps approvals for 30 days, so an answer this much older than the latest has none left to match.
	answerPatience = 31 * event.Day
	// A tool's hook and its stored result lie within this of each other.
	hookLag   = event.Second
	noSession = ""
)

// History looks up recorded events, newest first.
type History interface {
	Find(Filter) ([]*event.Event, error)
}

// Filter selects the events that pass every field that is set.
type Filter struct {
	ID           event.ID
	Session, Run string
	Action       event.Action
	Since, Until event.Time
	Limit        int
	Oldest       bool // oldest first instead
}

type choreKind string

const (
	findEntry    choreKind = "entry"
	findStart    choreKind = "start"
	findCall     choreKind = "call"
	findTokens   choreKind = "tokens"
	findOrphans  choreKind = "orphans"
	findApproval choreKind = "approval"
	findAudited  choreKind = "audited"
	findOpen     choreKind = "open"
	findDeclared choreKind = "declared"
)

// A chore is a question that can be answered only once the stores have been read past its time.
type chore struct {
	Kind choreKind
	At   event.Time
	ID   event.ID

	Context  context       `json:",omitzero"`
	Source   event.Source  `json:",omitzero"`
	Action   event.Action  `json:",omitzero"`
	Call     string        `json:",omitzero"`
	Run      string        `json:",omitzero"`
	Approval string        `json:",omitzero"`
	Decision string        `json:",omitzero"`
	Total    event.Usage   `json:",omitzero"`
	Model    [2]string     `json:",omitzero"`
	Blind    bool          `json:",omitzero"`
	Since    event.Time    `json:",omitzero"`
	Progress string        `json:",omitzero"`
	Audited  []AuditedCall `json:",omitempty"`
}

// due holds, for each session whose chores may have an answer, from when.
type due map[string]event.Time

func choresKey(session string) string { return "chores/" + session }

func (c *Correlator) postpone(session string, ch chore) {
	chores := Edit[[]chore](c, choresKey(session))
	*chores = slices.DeleteFunc(*chores, func(old chore) bool { return old.ID == ch.ID })
	*chores = keepLast(append(*chores, ch), maxChores)
	c.wakeAt(session, ch.At)
}

// wake has the session's chores, if it has any, tried at the next Settle.
func (c *Correlator) wake(session string) {
	if len(*Peek[[]chore](c, choresKey(session))) > 0 {
		c.wakeAt(session, 0)
	}
}

func (c *Correlator) wakeAt(session string, at event.Time) {
	if earlier, waiting := (*Peek[due](c, "due"))[session]; waiting && earlier <= at {
		return
	}
	sessions := Edit[due](c, "due")
	if *sessions == nil {
		*sessions = due{}
	}
	(*sessions)[session] = at
}

// Unsettled lists the sessions to call Settle for.
func (c *Correlator) Unsettled(through event.Time) (sessions []string) {
	for session, at := range *Peek[due](c, "due") {
		if at <= through {
			sessions = append(sessions, session)
		}
	}
	slices.Sort(sessions)
	return sessions
}

// Settle does what had to wait for the stores: it gives provisional events
// their final ids, attributes subagents that were seen before their parents,
// names approvers, and records the tokens and calls that no entry accounts for.
// The stores must have been read as they stood at the time through, and
// history must hold all output so far.
func (c *Correlator) Settle(session string, history History, through event.Time) {
	s := settling{c: c, history: history, id: session, chores: *Peek[[]chore](c, choresKey(session)), taken: map[event.ID]bool{}}
	c.Delete(choresKey(session))
	delete(*Edit[due](c, "due"), session)

	var left []chore
	for _, ch := range s.chores {
		if ch.At > through {
			left = append(left, ch)
			c.wakeAt(session, ch.At)
		} else if !s.try(&ch, through) && !s.hopeless(&ch) {
			left = append(left, ch)
		}
	}
	if len(left) > 0 {
		chores := Edit[[]chore](c, choresKey(session))
		*chores = append(left, *chores...)
	}
}

type settling struct {
	c       *Correlator
	history History
	id      string
	chores  []chore
	taken   map[event.ID]bool // stored events that have found their twin in this round
}

// hopeless reports whether no store can still answer ch.
func (s *settling) hopeless(ch *chore) bool {
	if ch.Kind == findApproval {
		return s.chores[len(s.chores)-1].At-ch.At > answerPatience
	}
	return ch.Source != event.Poll && s.readTo()-ch.At > chorePatience
}

func (s *settling) readTo() event.Time { return Peek[life](s.c, lifeKey(s.id)).ReadTo }

func (s *settling) try(ch *chore, through event.Time) (done bool) {
	switch ch.Kind {
	case findEntry:
		return s.findEntry(ch)
	case findStart:
		return s.findStart(ch)
	case findCall:
		return s.findCall(ch)
	case findTokens:
		return s.findTokens(ch)
	case findOrphans:
		return s.findOrphans(ch)
	case findApproval:
		return s.findApproval(ch) && through-ch.At > chorePatience
	case findAudited:
		return s.findAudited(ch)
	case findOpen:
		return s.findOpen(ch)
	case findDeclared:
		return s.findDeclared(ch)
	}
	return true
}

func (s *settling) find(f Filter) []*event.Event {
	events, err := s.history.Find(f)
	s.c.err = cmp.Or(s.c.err, err)
	return events
}

func (s *settling) get(id event.ID) *event.Event {
	if found := s.find(Filter{ID: id}); len(found) > 0 {
		return found[0]
	}
	return nil
}

// findEntry merges a live reset or compaction into the nearest stored one that has no live twin yet.
func (s *settling) findEntry(ch *chore) (done bool) {
	near := s.find(Filter{Session: s.id, Action: ch.Action, Since: ch.At - sameMoment, Until: ch.At + sameMoment})
	near = slices.DeleteFunc(near, func(e *event.Event) bool {
		return e.Evidence.Sources != event.Poll || e.Info.ID.Anchor() == 0 || s.taken[e.Info.ID]
	})
	if len(near) == 0 {
		return false
	}
	distance := func(e *event.Event) event.Time { return max(e.Time-ch.At, ch.At-e.Time) }
	twin := slices.MinFunc(near, func(a, b *event.Event) int { return cmp.Compare(distance(a), distance(b)) })
	s.taken[twin.Info.ID] = true
	s.c.Emit(&event.Event{Info: event.Info{ID: twin.Info.ID, Replaces: ch.ID}, Session: event.Session{ID: s.id}})
	return true
}

// findCall merges a call whose declaration went unseen into the stored call
// that it must be: the last with that id to be declared before it, or else one
// stored, undeclared, just after it.
func (s *settling) findCall(ch *chore) (done bool) {
	loose := s.get(ch.ID)
	if loose == nil || loose.Evidence.Recovery == event.RecoveryAudit && s.findLive(loose, ch) {
		return true
	}
	var twin *event.Event
	for _, e := range s.find(Filter{Session: s.id, Action: event.ToolInvoked, Until: ch.At + sameMoment, Limit: 4 * maxCalls}) {
		undeclared := e.Evidence.Recovery == event.RecoveryRequest
		id := e.GenAI.Tool.Call.ID
		named := id != "" && (sameCall(id, loose.GenAI.Tool.Call.ID) || HashCall(id) == ch.Call)
		if !named || e.Info.ID == ch.ID || e.Evidence.Sources&event.Poll == 0 || e.Time > ch.At && !undeclared {
			continue
		}
		if s.couldBe(e, ch) && (twin == nil || twin.Time > ch.At && (e.Tool.Name == loose.Tool.Name || twin.Tool.Name != loose.Tool.Name)) {
			twin = e
		}
		if e.Time <= ch.At {
			break
		}
	}
	if twin == nil {
		return false
	}
	s.mergeCall(ch, twin.Info.ID)
	return true
}

// findDeclared merges a call whose declaration was on a damaged line into the one with the same
// result, which the plugin saw or the mended line gives.
func (s *settling) findDeclared(ch *chore) (done bool) {
	if s.get(ch.ID) == nil {
		return true
	}
	for _, e := range s.find(Filter{Session: s.id, Action: event.ToolInvoked, Until: ch.At, Limit: 4 * maxCalls}) {
		provisional := slices.ContainsFunc(s.chores, func(other chore) bool { return other.ID == e.Info.ID })
		if provisional || !sameCall(e.GenAI.Tool.Call.ID, ch.Call) {
			continue
		}
		result := s.get(resultID(e.Info.ID, 0))
		if result == nil || result.Evidence.Attestation == event.Derived {
			return false
		}
		if done = result.Time == ch.At || result.Evidence.Sources == event.Plugin && max(result.Time-ch.At, ch.At-result.Time) <= hookLag; done {
			s.mergeCall(ch, e.Info.ID)
		}
		break
	}
	return done
}

// mergeCall gives the call of ch its final id.
func (s *settling) mergeCall(ch *chore, final event.ID) {
	parts := 0
	for s.get(resultID(ch.ID, parts)) != nil {
		parts++
	}
	s.c.rename(s.id, ch.Source, ch.ID, final, parts)
	s.c.repoint(s.id, ch.ID, final)
}

// couldBe reports whether the stored request e was still unanswered at the time of ch.
func (s *settling) couldBe(e *event.Event, ch *chore) bool {
	result := s.get(resultID(e.Info.ID, 0))
	if result == nil || result.Evidence.Attestation == event.Derived {
		return true
	}
	if own := s.get(resultID(ch.ID, 0)); own != nil && ch.Source == event.Plugin && result.Evidence.Sources&event.Plugin != 0 {
		return false
	}
	return result.Time >= ch.At-hookLag
}

// repoint makes the live source use a call's final id from here on.
func (c *Correlator) repoint(session string, from, to event.ID) {
	if live := Peek[progress](c, liveKey(session)); len(live.Calls)+len(live.Processes) == 0 {
		return
	}
	live := Edit[progress](c, liveKey(session))
	for _, open := range live.Calls {
		if open.Request == from {
			open.Request, open.Loose = to, false
		}
	}
	for i := range live.Processes {
		if p := &live.Processes[i]; p.Command == resultID(from, 0) {
			p.Command = resultID(to, 0)
		}
	}
}
