package report

import (
	"cmp"
	"maps"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// State sums up how far a part of the record can be relied on.
type State string

// The states, worst first. The first that applies is the one shown.
const (
	Incomplete State = "incomplete"  // something is known to be missing, or may have gone in a gap
	Untried    State = "untried"     // nobody knows what its backend or OpenClaw version leaves out
	Limited    State = "limited"     // its backend hides actions or tokens from every source
	StoredOnly State = "stored_only" // the plugin was not there
	Recovered  State = "recovered"   // the stores supplied what the plugin missed
	LiveOnly   State = "live_only"   // no store has confirmed it
	Unverified State = "unverified"  // its backend or OpenClaw version is not known
	Complete   State = "complete"
)

// Coverage says who saw the actions of a day, a run or a whole answer. An action is a prompt, a model call or a tool's result.
type Coverage struct {
	Day     string     `json:"day,omitzero"`
	Run     string     `json:"run,omitzero"`
	Session string     `json:"session,omitzero"` // of a run
	First   event.Time `json:"first,omitzero"`   // of a run
	State   State      `json:"state"`

	Actions   int64 `json:"actions"`
	Plugin    int64 `json:"plugin"`
	Stores    int64 `json:"stores"`
	Recovered int64 `json:"recovered"` // from the stores alone
	// Nobody supplied these.
	NoResult int64 `json:"calls_without_result"`
	NoUsage  int64 `json:"calls_without_usage"`

	Backends    []string       `json:"backends"`
	Versions    []string       `json:"openclaw_versions"`
	Untried     []string       `json:"untried"`     // of those backends and versions
	Unsupported []event.Signal `json:"unsupported"` // what no source can supply on them
	Gaps        []*Gap         `json:"gaps"`

	from, to event.Time // exclusive
	unnamed  bool       // the backend of a model call, or the version behind a live action, is not known
}

func (c *Coverage) add(s *ledger.Slice) {
	c.Actions, c.Plugin, c.Stores = c.Actions+s.Actions, c.Plugin+s.Live, c.Stores+s.Stored
	c.Recovered, c.NoResult, c.NoUsage = c.Recovered+recovered(s), c.NoResult+s.Unanswered, c.NoUsage+s.Unmetered
	c.Backends, c.Versions = insert(c.Backends, s.Scope.Backend), insert(c.Versions, s.Scope.Version)
	c.unnamed = c.unnamed || s.Calls > 0 && s.Scope.Backend == "" || s.Live > 0 && s.Scope.Version == ""
}

func recovered(s *ledger.Slice) int64 { return s.Actions - s.Unanswered - s.Live }

// insert adds a value that is not empty to a sorted set.
func insert[T ~string](set []T, value T) []T {
	if i, has := slices.BinarySearch(set, value); !has && value != "" {
		return slices.Insert(set, i, value)
	}
	return set
}

// judge gives c its gaps, its limits and its state.
func (c *Coverage) judge(gaps []*Gap, unsupplied map[[2]string][]event.Signal) {
	unfilled, limited := false, false
	for _, g := range gaps {
		if g.from() < c.to && g.to() >= c.from && (c.Run == "" || g.Session == "" || g.Session == c.Session) {
			c.Gaps, unfilled = append(c.Gaps, g), unfilled || !g.filled()
		}
	}
	for _, version := range c.Versions {
		if !event.TriedVersion(version) {
			c.Untried = append(c.Untried, "OpenClaw "+version)
		}
	}
	tried := event.TriedBackends()
	for _, backend := range c.Backends {
		if !slices.Contains(tried, backend) {
			c.Untried = append(c.Untried, "backend "+backend)
		}
	}
	for _, backend := range orDefault(c.Backends, event.BackendEmbedded) {
		for _, version := range orDefault(c.Versions, "") {
			on := [2]string{backend, version}
			if _, known := unsupplied[on]; !known {
				unsupplied[on] = event.Unsupplied(backend, version)
			}
			for _, signal := range unsupplied[on] {
				c.Unsupported, limited = insert(c.Unsupported, signal), limited || signal == event.SignalUsage
			}
		}
	}
	switch {
	case c.NoResult+c.NoUsage > 0 || unfilled:
		c.State = Incomplete
	case len(c.Untried) > 0:
		c.State = Untried
	case limited:
		c.State = Limited
	case c.Plugin == 0 && len(c.Gaps) == 0:
		c.State = StoredOnly
	case c.Recovered > 0 || len(c.Gaps) > 0:
		c.State = Recovered
	case c.Stores == 0:
		c.State = LiveOnly
	case c.unnamed || len(c.Backends) == 0:
		c.State = Unverified
	default:
		c.State = Complete
	}
}

func orDefault(values []string, value string) []string {
	if len(values) == 0 {
		return []string{value}
	}
	return values
}

// Notes says in words what nobody can supply of c.
func (c *Coverage) Notes() (notes []string) {
	if c.NoResult > 0 {
		notes = append(notes, Count(c.NoResult, "tool call")+" had no result in any source")
	}
	if c.NoUsage > 0 {
		notes = append(notes, Count(c.NoUsage, "model call")+" reported no usage")
	}
	for _, signal := range c.Unsupported {
		notes = append(notes, cmp.Or(unsupportedNotes[signal], words(signal)))
	}
	for _, untried := range c.Untried {
		notes = append(notes, "whatever "+untried+" leaves out: it has not been tried")
	}
	return notes
}

var unsupportedNotes = map[event.Signal]string{
	event.SignalUsage:           "the tokens of all but the last model call of a turn, on a CLI backend",
	event.SignalCompactionUsage: "the tokens that a compaction uses",
	event.SignalAllowed:         "approvals that were allowed, on OpenClaw 2026.7",
	event.SignalDenied:          "approvals that were denied, on a CLI backend of OpenClaw 2026.7",
	event.SignalApprover:        "who answered an approval, on a CLI backend of OpenClaw 2026.7",
}

// CoverageByDay covers what matches q for each day that has actions or gaps, oldest first, and in all.
func (v *View) CoverageByDay(q ledger.Query) (days []*Coverage, total *Coverage, err error) {
	total, byDay := new(Coverage), map[int]*Coverage{}
	dayOf := func(t event.Time) *Coverage {
		local := v.Local(t)
		day := local.Year()*1000 + local.YearDay()
		if byDay[day] == nil {
			next := time.Date(local.Year(), local.Month(), local.Day()+1, 0, 0, 0, 0, time.UTC)
			byDay[day] = &Coverage{Day: local.Format(time.DateOnly), from: event.At(midnight(local, local.Location())), to: event.At(midnight(next, local.Location()))}
		}
		return byDay[day]
	}
	var troubled []event.Time
	err = v.Totals(q, func(s *ledger.Slice) {
		if s.Troubles > 0 {
			troubled = append(troubled, s.Start)
		}
		if s.Actions > 0 {
			dayOf(s.Start).add(s)
			total.add(s)
		}
	})
	if err != nil {
		return nil, nil, err
	}
	// A gap belongs to nobody, and may be recorded after the time that it covers.
	if !reflect.DeepEqual(q, ledger.Query{Since: q.Since}) {
		if troubled, err = v.troubledSince(q.Since); err != nil {
			return nil, nil, err
		}
	}
	gaps, err := v.gaps(troubled, q.Since, q.Until)
	if reflect.DeepEqual(q, ledger.Query{Since: q.Since, Until: q.Until}) {
		for _, g := range gaps {
			dayOf(max(g.from(), q.Since))
		}
	}
	days = slices.SortedFunc(maps.Values(byDay), func(a, b *Coverage) int { return cmp.Compare(a.from, b.from) })
	judgeAll(days, total, gaps)
	return days, total, err
}

// judgeAll judges each part, and then their total by the gaps that touch them.
func judgeAll(parts []*Coverage, total *Coverage, gaps []*Gap) {
	unsupplied, touched := map[[2]string][]event.Signal{}, map[*Gap]bool{}
	for _, c := range parts {
		c.judge(gaps, unsupplied)
		for _, g := range c.Gaps {
			touched[g] = true
		}
	}
	total.to = math.MaxInt64
	total.judge(slices.DeleteFunc(gaps, func(g *Gap) bool { return !touched[g] }), unsupplied)
}

// CoverageByRun covers the last n runs to have actions that match q, or all for zero, oldest first,
// and those in all. Actions whose run is not known count as one run. It also reports whether there are earlier runs.
func (v *View) CoverageByRun(q ledger.Query, n int) (runs []*Coverage, total *Coverage, more bool, err error) {
	total, byRun := new(Coverage), map[string]*Coverage{}
	q.Newest = true
	gather := func() error {
		for found, err := range v.Events(q) {
			if err != nil {
				return err
			}
			s, id := ledger.SliceOf(found.Event), found.Turn.ID
			if s.Actions > 0 {
				if byRun[id] == nil && n > 0 && len(byRun) == n {
					more = true
					return nil
				} else if byRun[id] == nil {
					byRun[id] = &Coverage{Run: id, to: found.Time + 1}
				}
				c := byRun[id]
				if c.First, c.from = found.Time, found.Time; id != "" {
					c.Session = found.Session.ID
				}
				c.add(&s)
				total.add(&s)
			}
			q.After = found.Cursor
		}
		return nil
	}
	// Runs overlap, so those that were chosen may have begun before the one that was not.
	if err = gather(); err == nil && more {
		if q.Runs = distinct(slices.Collect(maps.Keys(byRun))); len(q.Runs) > 0 {
			err = gather()
		}
	}
	if err != nil || len(byRun) == 0 {
		return nil, total, false, err
	}
	runs = slices.SortedFunc(maps.Values(byRun), func(a, b *Coverage) int { return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(a.Run, b.Run)) })
	troubled, err := v.troubledSince(runs[0].First)
	if err != nil {
		return nil, nil, false, err
	}
	gaps, err := v.gaps(troubled, runs[0].First, q.Until)
	judgeAll(runs, total, gaps)
	return runs, total, more, err
}
