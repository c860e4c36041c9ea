package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// maxDepth bounds the nesting of subagents in a timeline.
const maxDepth = 16

// Subject is what a timeline is about.
type Subject struct {
	Kind string `json:"kind"` // event, run or session
	ID   string `json:"id"`   // in full; for a session, its id or its key
}

// Find returns the one event, run or session that ref names, in full or abbreviated.
func (v *View) Find(ref string) (Subject, error) {
	if ref = strings.TrimSpace(ref); ref == "" {
		return Subject{}, badInput("the id is empty")
	}
	matches, err := v.Resolve(ref)
	if err != nil {
		return Subject{}, err
	}
	var found []Subject
	if matches.Key {
		found = append(found, Subject{"session", ref})
	}
	for _, id := range matches.Events {
		found = append(found, Subject{"event", id.String()})
	}
	for _, id := range matches.Sessions {
		found = append(found, Subject{"session", id})
	}
	for _, id := range matches.Runs {
		if !slices.Contains(matches.Sessions, id) { // a cron run can share its session's id
			found = append(found, Subject{"run", id})
		}
	}
	switch exact := slices.IndexFunc(found, func(s Subject) bool { return s.ID == ref }); {
	case exact >= 0:
		return found[exact], nil
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		choices := ""
		for _, s := range found {
			choices += "\n  " + s.Kind + " " + s.ID
		}
		return Subject{}, badInput("%q could be more than one thing:%s", ref, choices)
	case ref != strings.ToLower(ref):
		return v.Find(strings.ToLower(ref))
	default:
		return Subject{}, &NotFoundError{fmt.Sprintf("no event, run or session is called %q", ref)}
	}
}

// narrow confines q to s.
func (s Subject) narrow(q ledger.Query) (ledger.Query, error) {
	switch s.Kind {
	case "event":
		q.IDs = make([]event.ID, 1)
		return q, q.IDs[0].UnmarshalText([]byte(s.ID))
	case "run":
		q.Runs = []string{s.ID}
	default:
		q.Sessions = []string{s.ID}
	}
	return q, nil
}

// gatewayOf keeps a query to the gateway of e, if that is in a fleet.
func gatewayOf(e *event.Event) []string { return distinct([]string{e.Gateway.ID}) }

// Step is an event in a timeline.
type Step struct {
	*event.Event
	Depth int // how many subagents deep
}

// Timeline hands use the events of s that match q, oldest first, with the work
// of each subagent right behind its start. It returns the sum of them all.
func (v *View) Timeline(s Subject, q ledger.Query, d Detail, use func(Step) error) (*Sum, error) {
	total := new(Sum)
	visited := map[Subject]bool{s: true}
	var walk func(Subject, ledger.Query, int) error
	visit := func(e *event.Event, depth int) error {
		if err := use(Step{e, depth}); err != nil || e.Info.Action != event.SubagentStarted || e.Subagent == nil {
			return err
		}
		// The child's session holds all of its work, also where nothing names its run.
		child := Subject{"session", e.Subagent.Key}
		if child.ID == "" {
			child = Subject{"run", e.Subagent.Run}
		}
		if child.ID == "" || visited[child] || child.ID == e.GenAI.Conversation.ID || s.Kind == "event" || depth == maxDepth {
			return nil
		}
		visited[child] = true
		rest := q
		rest.Sessions, rest.Runs, rest.Gateways = nil, nil, gatewayOf(e)
		return walk(child, rest, depth+1)
	}
	walk = func(s Subject, q ledger.Query, depth int) error {
		q, err := s.narrow(q)
		if err != nil {
			return err
		}
		err = v.Batches(q, func(batch []ledger.Found) error {
			for _, found := range d.Sift(batch) {
				if err := visit(found.Event, depth); err != nil {
					return err
				}
			}
			return nil
		})
		q.Needs = &ledger.Needs{}
		return cmp.Or(err, v.Totals(q, func(slice *ledger.Slice) { total.add(slice, v.Prices) }))
	}
	return total, walk(s, q, 0)
}
