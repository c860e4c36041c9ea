package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// Sum counts a set of events.
type Sum struct {
	Events   int64   `json:"events"`
	Prompts  int64   `json:"prompts"`
	Commands int64   `json:"commands"`
	Failures int64   `json:"failures"`
	Findings int64   `json:"findings"`
	Cost     Dollars `json:"cost_usd"` // repriced, if the reader has prices
	Short    bool    `json:"short"`    // the cost is known to be too low
	Usage    Usage   `json:"usage"`
}

func (s *Sum) add(slice *ledger.Slice, prices Prices) {
	s.Events, s.Prompts, s.Commands = s.Events+slice.Events, s.Prompts+slice.Prompts, s.Commands+slice.Commands
	s.Failures, s.Findings = s.Failures+slice.Failures, s.Findings+slice.Findings
	s.Usage.add(slice, prices)
	if s.Cost, s.Short = s.Usage.Estimate, s.Usage.Lacks.Short(); len(prices) > 0 {
		s.Cost = s.Usage.Repriced
	}
}

func (v *View) cost(slice *ledger.Slice) Dollars {
	if len(v.Prices) == 0 {
		return Dollars(slice.CostNanoUSD)
	}
	var sum Sum
	sum.add(slice, v.Prices)
	return sum.Cost
}

// Share is the part of a tally that has one value in a dimension.
type Share struct {
	Value  string            `json:"value"`
	Label  string            `json:"label"`
	Filter map[string]string `json:"filter,omitempty"` // what selects it, if any filter can
	Last   event.Time        `json:"last,omitzero"`    // the quarter of an hour of its latest event
	Sum
}

// Ranking lists the largest shares of a dimension, and how many there are in all.
type Ranking struct {
	Shares []*Share `json:"shares"`
	Count  int      `json:"count"`
}

// Tally sums events in all, by dimension and over time.
type Tally struct {
	Total Sum                 `json:"total"`
	Lacks []string            `json:"lacks"`
	By    map[string]*Ranking `json:"by"`
	Histogram
}

// TallyOptions says how to break a tally down.
type TallyOptions struct {
	By      []string // dimensions, but for periods
	Measure string   // one of Measures, which ranks the shares
	Top     int      // the most shares in a ranking
	Stack   bool     // split the histogram by the first dimension
	Grain   string   // the finest of Grains that the histogram may have
}

// Measures lists what shares can be ranked by.
var Measures = []string{"events", "cost", "tokens"}

func (s *Sum) measure(name string) int64 {
	switch name {
	case "cost":
		return int64(s.Cost)
	case "tokens":
		return s.Usage.Tokens
	default:
		return s.Events
	}
}

// A scopeTally sums the slices of one scope. Its start is that of the latest.
type scopeTally struct {
	ledger.Slice
	points []point
}

// A contender is a share before it is ranked.
type contender struct {
	Share
	latest *ledger.Slice // the last to name its sender
	listed bool
}

// Tally sums what matches q, in one pass over the totals.
func (v *View) Tally(q ledger.Query, o TallyOptions) (*Tally, error) {
	if i := slices.IndexFunc(o.By, isPeriod); i >= 0 {
		return nil, badInput("%s is a grain of the histogram, not a dimension to rank", o.By[i])
	} else if !slices.Contains(Measures, o.Measure) {
		return nil, badInput("unknown measure %q: choose from %s", o.Measure, strings.Join(Measures, ", "))
	} else if !slices.Contains(Grains, o.Grain) {
		return nil, badInput("unknown grain %q: choose from %s", o.Grain, strings.Join(Grains, ", "))
	}
	if slices.Contains(o.By, "gateway") && !v.Fleet {
		return nil, errNoFleet
	}
	var scopes []*scopeTally
	byScope := map[*ledger.Scope]*scopeTally{}
	first, last := event.At(v.Now), event.At(v.Now)
	frame := func(first, last event.Time) Histogram {
		if first, last = min(first, event.At(v.Now)), max(last, event.At(v.Now)); q.Until != 0 {
			first, last = min(first, q.Until-1), q.Until-1
		}
		return v.histogram(cmp.Or(q.Since, first), last, o.Grain)
	}
	q.Needs = &ledger.Needs{Sessions: slices.Contains(o.By, "session"), Edges: func(first, last event.Time) []event.Time { return frame(first, last).Edges }}
	err := v.Totals(q, func(s *ledger.Slice) {
		sum := byScope[s.Scope]
		if sum == nil {
			sum = &scopeTally{Slice: ledger.Slice{Scope: s.Scope}}
			scopes, byScope[s.Scope] = append(scopes, sum), sum
		}
		sum.Add(&s.Totals)
		sum.Start, first, last = max(sum.Start, s.Start), min(first, s.Start), max(last, s.Start)
		sum.points = append(sum.points, point{s.Start, s.Events, s.Findings, s.Input + s.Output + s.CacheRead + s.CacheWrite, v.cost(s)})
	})
	if err != nil {
		return nil, err
	}
	t := &Tally{By: map[string]*Ranking{}}
	for _, sum := range scopes {
		t.Total.add(&sum.Slice, v.Prices)
	}
	t.Lacks = t.Total.Usage.Lacks.Notes()
	for _, dimension := range o.By {
		t.By[dimension] = v.rank(scopes, dimension, o)
	}

	t.Histogram = frame(first, last)
	var stacked []*Share
	if o.Stack && len(o.By) > 0 {
		ranking := t.By[o.By[0]]
		stacked = ranking.Shares[:min(len(ranking.Shares), maxStack)]
		for _, share := range stacked {
			t.addSeries(share.Label)
		}
	}
	for _, sum := range scopes {
		i := slices.IndexFunc(stacked, func(share *Share) bool { return share.Value == v.valueOf(&sum.Slice, o.By[0]) })
		if i < 0 && o.Stack && !counts(&sum.Slice, o.Measure) {
			continue
		} else if i < 0 {
			if i = len(stacked); i == len(t.Series) {
				t.addSeries("")
			}
		}
		t.plot(t.Series[i], sum.points)
	}
	return t, nil
}

// counts reports whether s has a place in a ranking by that measure.
func counts(s *ledger.Slice, measure string) bool {
	return measure == "events" || s.Calls+s.Remainders+s.Compactions > 0
}

func (v *View) rank(scopes []*scopeTally, dimension string, o TallyOptions) *Ranking {
	shares := map[string]*contender{}
	for _, sum := range scopes {
		scope, value := sum.Scope, v.valueOf(&sum.Slice, dimension)
		share := shares[value]
		if share == nil {
			share = &contender{Share: Share{Value: value}}
			shares[value] = share
		}
		share.add(&sum.Slice, v.Prices)
		share.Last, share.listed = max(share.Last, sum.Start), share.listed || counts(&sum.Slice, o.Measure)
		if known := share.latest; known == nil || known.Scope.SenderName == "" ||
			scope.SenderName != "" && cmp.Or(cmp.Compare(sum.Start, known.Start), cmp.Compare(scope.SenderName, known.Scope.SenderName)) > 0 {
			share.latest = &sum.Slice
		}
	}
	maps.DeleteFunc(shares, func(_ string, share *contender) bool { return !share.listed })
	ranked := slices.SortedFunc(maps.Values(shares), func(a, b *contender) int {
		return cmp.Or(cmp.Compare(b.measure(o.Measure), a.measure(o.Measure)), cmp.Compare(b.Usage.Tokens, a.Usage.Tokens), cmp.Compare(a.Value, b.Value))
	})
	ranking := &Ranking{Count: len(shares)}
	for _, share := range ranked[:min(len(ranked), o.Top)] {
		v.label(&share.Share, dimension, share.latest.Scope)
		ranking.Shares = append(ranking.Shares, &share.Share)
	}
	return ranking
}

// label names a share, and finds the filter that selects it.
func (v *View) label(share *Share, dimension string, scope *ledger.Scope) {
	filter, value := dimension, share.Value
	share.Label = cmp.Or(value, "(none)")
	switch person := dimension == "person" || dimension == "sender"; {
	case person && scope.Sender == ledger.Ambiguous:
		filter, value = "sender", ledger.Ambiguous
	case person && scope.Sender == "":
		if filter, value = "trigger", ""; event.Trigger(scope.Trigger).Unattended() {
			value = scope.Trigger
		}
	case dimension == "person":
		share.Label = v.Name(scope.Sender, scope.SenderName)
	case dimension == "gateway":
		share.Label = cmp.Or(scope.Gateway.Name, value)
	case dimension == "session":
		share.Label = cmp.Or(ShortID(value), share.Label)
	}
	if value != "" && slices.ContainsFunc(Filters, func(f Filter) bool { return f.Name == filter }) {
		share.Filter = map[string]string{filter: value}
	}
}
