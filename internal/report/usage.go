package report

import (
	"bytes"
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// Dollars is an amount of US dollars in billionths, so that sums are exact in any order. Zero means unpriced.
type Dollars int64

// String writes d as a plain decimal number of dollars, or nothing for zero.
func (d Dollars) String() string {
	if d == 0 {
		return ""
	}
	return strconv.FormatFloat(float64(d)/1e9, 'f', -1, 64)
}

// MarshalJSON writes d as a number.
func (d Dollars) MarshalJSON() ([]byte, error) { return []byte(cmp.Or(d.String(), "0")), nil }

// Usage sums model calls.
type Usage struct {
	Calls      int64 `json:"calls"`
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_tokens"`
	CacheWrite int64 `json:"cache_write_tokens"`
	Tokens     int64 `json:"total_tokens"`
	// Estimate is OpenClaw's, from its own price table.
	Estimate Dollars `json:"estimated_cost_usd,omitzero"`
	// Repriced uses the reader's prices for the models that they list, and Estimate for the rest.
	Repriced Dollars `json:"repriced_cost_usd,omitzero"`
	Lacks    Lacks   `json:"lacks"`
}

// Lacks counts what a sum leaves out, or cannot place.
type Lacks struct {
	Usage           int64    `json:"calls_without_usage"`
	Price           int64    `json:"unpriced_calls"`
	Rate            int64    `json:"unpriced_tokens"` // of a class that the reader's prices leave out
	Models          []string `json:"unpriced_models"` // behind either, in order
	Compactions     int64    `json:"compactions"`
	Remainders      int64    `json:"remainders"`
	UnknownSender   int64    `json:"calls_with_unknown_sender"`
	AmbiguousSender int64    `json:"calls_with_ambiguous_sender"`
}

func (u *Usage) add(s *ledger.Slice, prices Prices) {
	lacks := &u.Lacks
	lacks.Compactions += s.Compactions
	if s.Calls+s.Remainders == 0 {
		return
	}
	u.Calls, u.Estimate = u.Calls+s.Calls, u.Estimate+Dollars(s.CostNanoUSD)
	u.Input, u.Output, u.CacheRead, u.CacheWrite = u.Input+s.Input, u.Output+s.Output, u.CacheRead+s.CacheRead, u.CacheWrite+s.CacheWrite
	u.Tokens = u.Input + u.Output + u.CacheRead + u.CacheWrite
	lacks.Usage, lacks.Remainders = lacks.Usage+s.Unmetered, lacks.Remainders+s.Remainders
	if s.Scope.Sender == ledger.Ambiguous {
		lacks.AmbiguousSender += s.Calls
	} else if s.Scope.Sender == "" && !event.Trigger(s.Scope.Trigger).Unattended() {
		lacks.UnknownSender += s.Calls
	}

	before := lacks.Price + lacks.Rate
	switch price, listed := prices.of(s.Scope); {
	case !listed:
		lacks.Price += s.Unpriced
		if len(prices) > 0 {
			u.Repriced += Dollars(s.CostNanoUSD)
		}
	case price == Price{}:
		lacks.Price += s.Calls + s.Remainders - s.Unmetered
	default:
		for class, tokens := range [...]int64{s.Input, s.Output, s.CacheRead, s.CacheWrite} {
			rate := price.rates()[class]
			if u.Repriced += Dollars(math.Round(float64(tokens) * rate * 1e3)); rate == 0 {
				lacks.Rate += tokens
			}
		}
	}
	if lacks.Price+lacks.Rate > before {
		lacks.Models = insert(lacks.Models, cmp.Or(join("/", s.Scope.Provider, s.Scope.Model), "(unknown)"))
	}
}

// Short reports whether tokens or cost are missing from the sum, rather than only unattributed.
func (l *Lacks) Short() bool { return l.Usage+l.Price+l.Rate+l.Compactions > 0 }

// Notes says l in words.
func (l *Lacks) Notes() (notes []string) {
	note := func(n int64, thing, text string) {
		if n > 0 {
			notes = append(notes, Count(n, thing)+text)
		}
	}
	note(l.Usage, "call", " reported no usage")
	note(l.Compactions, "compaction", " made model calls that OpenClaw does not report")
	note(l.Price, "call", " had no price")
	note(l.Rate, "token", " had no price for their class")
	if len(l.Models) > 0 {
		notes[len(notes)-1] += " (" + strings.Join(l.Models, ", ") + ")"
	}
	note(l.Remainders, "run", " had tokens that only the run's total shows: they count, but not as calls")
	note(l.UnknownSender, "call", " had no known sender")
	note(l.AmbiguousSender, "call", " served more than one person")
	return notes
}

// Group is the usage that has one value in each dimension.
type Group struct {
	Values []string
	Name   string // the latest name of its sender, else of its gateway, else of its job, as far as it is grouped by those
	Usage

	by    []string
	named event.Time
}

// MarshalJSON writes g as one object, with a member for each dimension in which it has a value.
func (g *Group) MarshalJSON() ([]byte, error) {
	labels := map[string]string{"name": g.Name}
	for i, value := range g.Values {
		labels[g.by[i]] = value
	}
	maps.DeleteFunc(labels, func(_, value string) bool { return value == "" })
	sums, err := json.Marshal(&g.Usage, event.Lenient)
	if err != nil || len(labels) == 0 {
		return sums, err
	}
	head, err := json.Marshal(labels, json.Deterministic(true), event.Lenient)
	return slices.Concat(bytes.TrimSuffix(head, []byte("}")), []byte(","), sums[1:]), err
}

// namer returns what finds the display name that goes with these dimensions.
func namer(by []string) func(*ledger.Scope) string {
	people, gateways := slices.Contains(by, "person") || slices.Contains(by, "sender"), slices.Contains(by, "gateway")
	return func(scope *ledger.Scope) string {
		if people && isSomebody(scope.Sender) {
			return scope.SenderName
		} else if gateways && !people {
			return scope.Gateway.Name
		}
		return ""
	}
}

// UsageBy sums what matches q, in groups and in all. Periods are in order of
// time; within them, and without any, the highest cost comes first.
func (v *View) UsageBy(q ledger.Query, by []string) (groups []*Group, total *Usage, err error) {
	if slices.Contains(by, "gateway") && !v.Fleet {
		return nil, nil, errNoFleet
	}
	total = new(Usage)
	byKey := map[string]*Group{}
	values := make([]string, len(by))
	nameOf := namer(by)
	if q.Needs = (&ledger.Needs{Sessions: slices.Contains(by, "session"), OnlyUsage: true}); slices.ContainsFunc(by, isPeriod) {
		q.Needs.Edges = v.midnights
	}
	err = v.Totals(q, func(s *ledger.Slice) {
		if s.Calls+s.Remainders+s.Compactions == 0 {
			return
		}
		for i, dimension := range by {
			values[i] = v.valueOf(s, dimension)
		}
		key := strings.Join(values, "\x00")
		g := byKey[key]
		if g == nil {
			g = &Group{Values: slices.Clone(values), by: by}
			byKey[key] = g
		}
		if name := nameOf(s.Scope); name != "" && cmp.Or(cmp.Compare(s.Start, g.named), cmp.Compare(name, g.Name)) > 0 {
			g.Name, g.named = name, s.Start
		}
		g.add(s, v.Prices)
		total.add(s, v.Prices)
	})
	groups = slices.SortedFunc(maps.Values(byKey), func(a, b *Group) int {
		for i, dimension := range by {
			if isPeriod(dimension) && a.Values[i] != b.Values[i] {
				return cmp.Compare(a.Values[i], b.Values[i])
			}
		}
		return cmp.Or(cmp.Compare(b.Repriced, a.Repriced), cmp.Compare(b.Estimate, a.Estimate), cmp.Compare(b.Tokens, a.Tokens), slices.Compare(a.Values, b.Values))
	})
	if err == nil {
		err = v.nameJobs(groups, by)
	}
	return groups, total, err
}
