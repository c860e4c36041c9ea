package correlate

import (
	"cmp"

	"github.com/clawtrail/clawtrail/internal/event"
)

const (
	maxModelCalls = 512 // of one attempt, whose runtime is still to be confirmed
	maxRuntimes   = 16
	// A backend that stores its transcript after the run does so within this.
	storeDelay = 5 * event.Second
)

// Runtime is how a model is run, which OpenClaw reports only at the end of an attempt.
type Runtime struct {
	Backend string `json:",omitzero"`
	Budget  int64  `json:",omitzero"` // of context, in tokens
}

// metering compares a turn's model calls with the totals that its attempts report.
type metering struct {
	Counted, Total event.Usage `json:",omitzero"`
	Model          [2]string   `json:",omitzero"`  // provider and model of the last attempt with a total
	Unconfirmed    []event.ID  `json:",omitempty"` // usage events of this attempt
}

func (r Runtime) stamp(e *event.Event) {
	e.Turn.Backend, e.GenAI.Context.Limit = cmp.Or(e.Turn.Backend, r.Backend), r.Budget
}

// modelEvent records one of the events of a model call.
func (s *Session) modelEvent(t *turn, anchor Anchor, e *event.Event) {
	id := anchor.id(string(e.Info.Action))
	e.GenAI.Request.Model = t.Requested
	switch {
	case e.Info.Action == event.SessionError:
		// A failed call is not always stored, so it cannot rest on an entry.
		id = event.NewID(anchor.Time, s.id, e.GenAI.Provider.Name, e.Model, "failed")
	case e.Info.Action == event.TokenUsage && s.source == event.Plugin:
		s.Runtimes[e.Model].stamp(e)
		t.Unconfirmed = keepLast(append(t.Unconfirmed, id), maxModelCalls)
		if e.GenAI.Usage != nil {
			t.Counted.Add(e.GenAI.Usage, 1)
		}
	}
	s.emit(e, id, &t.context)
}

// AttemptEnd is the report on one attempt of a run.
type AttemptEnd struct {
	Run             Run
	At              event.Time
	Provider, Model string
	Runtime         Runtime
	Total           *event.Usage // over all its model calls
	Failure         *event.Event // session.error, if its last call failed
}

// AttemptEnded records the end of an attempt.
func (s *Session) AttemptEnded(a AttemptEnd) {
	t := s.liveTurn(a.Run, a.At)
	if s.Runtimes[a.Model] != a.Runtime {
		if s.Runtimes == nil || len(s.Runtimes) >= maxRuntimes {
			s.Runtimes = map[string]Runtime{}
		}
		s.Runtimes[a.Model] = a.Runtime
		for _, id := range t.Unconfirmed {
			patch := &event.Event{Info: event.Info{ID: id}, Evidence: event.Evidence{Sources: s.source}}
			a.Runtime.stamp(patch)
			s.c.Emit(patch)
		}
	}
	t.Unconfirmed = nil
	if a.Failure != nil {
		s.modelEvent(t, Anchor{Time: a.Failure.Time}, a.Failure)
	}
	if a.Total != nil {
		t.Total.Add(a.Total, 1)
		t.Model = [2]string{a.Provider, a.Model}
	}
	t.Turn.Backend = a.Runtime.Backend
	if t.Ended {
		s.checkTotal(t, a.At)
	}
}

// checkTotal looks into a turn whose attempts report more tokens than its entries do.
func (s *Session) checkTotal(t *turn, at event.Time) {
	if excess(t.Total, &t.Counted) != nil {
		s.c.postpone(s.id, chore{Kind: findTokens, At: at + storeDelay, ID: event.NewID(t.At, t.Turn.ID, "remainder"),
			Context: t.context, Total: t.Total, Model: t.Model, Blind: t.Blind})
	}
}

// excess returns by how much total exceeds counted, or nil if it does not or the two do not compare.
func excess(total event.Usage, counted *event.Usage) *event.Usage {
	total.Add(counted, -1)
	if total.Total() <= 0 || min(total.Input, total.Output, total.CacheRead.Tokens, total.CacheCreation.Tokens) < 0 {
		return nil
	}
	total.Reasoning.Tokens = min(max(0, total.Reasoning.Tokens), total.Output)
	if total.EstimatedCost < 1e-9 {
		total.EstimatedCost = 0
	}
	return &total
}

// findTokens records, as one derived event, the tokens of a run that no entry accounts for.
func (s *settling) findTokens(ch *chore) (done bool) {
	since := ch.Context.At
	if ch.Blind {
		if s.readTo() < since {
			return false // the lost signals may explain it, and only the transcript can tell
		}
		since -= event.Day
	}
	var counted event.Usage
	for _, e := range s.find(Filter{Session: s.id, Action: event.TokenUsage, Since: since, Until: ch.At}) {
		if e.GenAI.Usage != nil && (e.Turn.ID == ch.Context.Turn.ID || e.Turn.ID == "") {
			counted.Add(e.GenAI.Usage, 1)
		}
	}
	if rest := excess(ch.Total, &counted); rest != nil {
		e := &event.Event{Time: ch.At - storeDelay, Info: event.Info{Action: event.TokenUsage}, Model: ch.Model[1]}
		e.GenAI.Provider.Name, e.GenAI.Usage = ch.Model[0], rest
		e.Derive(event.RecoveryRemainder, event.ConfidenceHigh)
		s.c.about(event.Plugin, Ref{ID: s.id}).emit(e, ch.ID, &ch.Context)
	}
	return true
}
