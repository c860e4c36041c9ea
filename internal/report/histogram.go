package report

import (
	"slices"
	"time"

	"github.com/clawtrail/clawtrail/internal/event"
)

const (
	maxBuckets = 100
	maxStack   = 7 // series, besides the one for all else

	earliest, latest = event.ValidFrom, event.ValidUntil
)

// Grains lists the widths of a histogram's buckets, finest first.
var Grains = []string{"quarter-hour", "hour", "six-hours", "day", "week", "month", "year"}

// Histogram holds sums over time, in the reader's time zone.
type Histogram struct {
	Grain  string       `json:"grain"`
	Edges  []event.Time `json:"edges"` // the start of each bucket, then the end of the last
	Series []*Series    `json:"series"`
}

// Series has a number of each kind for each bucket. The one without a label holds all that no other does.
type Series struct {
	Label    string    `json:"label,omitzero"`
	Events   []int64   `json:"events"`
	Findings []int64   `json:"findings"`
	Tokens   []int64   `json:"tokens"`
	Cost     []Dollars `json:"cost"`
}

// A point is what a slice adds to a series.
type point struct {
	start                    event.Time
	events, findings, tokens int64
	cost                     Dollars
}

// histogram returns the finest empty histogram, from that grain on, that covers first to last in few enough buckets.
func (v *View) histogram(first, last event.Time, finest string) (h Histogram) {
	first = min(max(first, earliest), latest)
	last = min(max(last, first), latest)
	for _, grain := range Grains[slices.Index(Grains, finest):] {
		h = Histogram{Grain: grain}
		for n := 0; n <= maxBuckets || grain == "year"; n++ {
			// Where the clocks go forward, two edges may fall together.
			if edge := event.At(bucket(v.Local(first), grain, n)); n == 0 || edge > h.Edges[len(h.Edges)-1] {
				if h.Edges = append(h.Edges, edge); n > 0 && edge > last {
					return h
				}
			}
		}
	}
	return h
}

// midnights returns the start of each day behind that of first, up to last.
func (v *View) midnights(first, last event.Time) (edges []event.Time) {
	for edge := max(first, earliest); edge <= min(last, latest); edges = append(edges, edge) {
		edge = event.At(bucket(v.Local(max(first, earliest)), "day", len(edges)+1))
	}
	return edges
}

// bucket returns the start of the nth bucket behind the one that holds t.
func bucket(t time.Time, grain string, n int) time.Time {
	year, month, day := t.Date()
	switch grain {
	case "quarter-hour":
		return t.Truncate(15 * time.Minute).Add(time.Duration(n) * 15 * time.Minute)
	case "hour":
		return t.Truncate(time.Minute).Add(time.Duration(60*n-t.Minute()) * time.Minute)
	case "six-hours":
		return time.Date(year, month, day, (t.Hour()/6+n)*6, 0, 0, 0, t.Location())
	case "day":
		day += n
	case "week":
		day += 7*n - (int(t.Weekday())+6)%7
	case "month":
		month, day = month+time.Month(n), 1
	default:
		year, month, day = year+n, time.January, 1
	}
	return midnight(time.Date(year, month, day, 0, 0, 0, 0, time.UTC), t.Location())
}

func (h *Histogram) addSeries(label string) {
	n := len(h.Edges) - 1
	h.Series = append(h.Series, &Series{label, make([]int64, n), make([]int64, n), make([]int64, n), make([]Dollars, n)})
}

func (h *Histogram) plot(s *Series, points []point) {
	for _, p := range points {
		behind, _ := slices.BinarySearch(h.Edges, p.start+1)
		i := min(max(behind-1, 0), len(s.Events)-1)
		s.Events[i], s.Findings[i], s.Tokens[i], s.Cost[i] = s.Events[i]+p.events, s.Findings[i]+p.findings, s.Tokens[i]+p.tokens, s.Cost[i]+p.cost
	}
}
