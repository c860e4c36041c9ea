package report

import (
	"slices"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// batchSize bounds the events that a listing holds at once.
const batchSize = 1024

// Detail says how much of the record a listing shows.
type Detail int

// The levels of detail.
const (
	Everything Detail = iota
	Calls             // a request is left out when its result follows, since that repeats it
	Story             // so is the bookkeeping: turns, reasoning and token counts
)

// DetailFor returns the least detail that hides nothing which q asks for by name.
func DetailFor(q *ledger.Query) Detail {
	switch {
	case len(q.Actions) > 0:
		return Everything
	case q.Search != "" || len(q.Models) > 0:
		return Calls
	default:
		return Story
	}
}

// sieve returns a test for whether an event is shown. It must meet the events newest first.
func (d Detail) sieve() func(*event.Event) bool {
	answered := map[event.ID]bool{}
	return func(e *event.Event) bool {
		switch action := e.Info.Action; {
		case d == Everything:
			return true
		case action.IsResult():
			answered[e.GenAI.Tool.Call.Request] = true
			return true
		case action == event.ToolInvoked:
			return !answered[e.Info.ID]
		case action == event.TurnCompleted && e.Info.Outcome == event.Succeeded,
			action == event.TurnStarted, action == event.TokenUsage, action == event.AgentReasoning, action == event.SessionCompacting, action.IsEcho():
			return d != Story
		default:
			return true
		}
	}
}

// Sift returns those of events, oldest first, that d shows.
func (d Detail) Sift(events []ledger.Found) []ledger.Found {
	shown := d.sieve()
	kept := make([]ledger.Found, 0, len(events))
	for _, found := range slices.Backward(events) {
		if shown(found.Event) {
			kept = append(kept, found)
		}
	}
	slices.Reverse(kept)
	return kept
}

// Latest returns the end of what matches q, oldest first: as much as leaves n
// events once d has sifted it. It also reports whether earlier ones would show.
func (v *View) Latest(q ledger.Query, d Detail, n int) (events []ledger.Found, more bool, err error) {
	q.Newest = true
	shown := d.sieve()
	for found, err := range v.Events(q) {
		if err != nil {
			return nil, false, err
		}
		if shown(found.Event) {
			if n--; n < 0 {
				break
			}
		}
		events = append(events, found)
	}
	slices.Reverse(events)
	return events, n < 0, nil
}

// Batches hands use all that matches q, a bounded batch at a time.
func (v *View) Batches(q ledger.Query, use func([]ledger.Found) error) error {
	var batch []ledger.Found
	for found, err := range v.Events(q) {
		if err != nil {
			return err
		}
		// A batch goes on while calls do, so that a request stays with its result.
		if len(batch) >= batchSize && (found.Tool.Name == "" || len(batch) >= 2*batchSize) {
			if err := use(batch); err != nil {
				return err
			}
			batch = nil
		}
		batch = append(batch, found)
	}
	if len(batch) == 0 {
		return nil
	}
	return use(batch)
}
