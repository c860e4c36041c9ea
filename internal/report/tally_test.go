package report

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// Each bar must hold what the events themselves give, also where the clocks change or a zone is off the hour.
func TestTallyAgreesWithItsEvents(t *testing.T) {
	l, rng := newTestLedger(t), rand.New(rand.NewPCG(7, 7))
	change := event.At(time.Date(2027, 3, 28, 1, 0, 0, 0, time.UTC))
	var events []*event.Event
	for n := range 400 {
		e := numbered(n, event.TokenUsage, fmt.Sprint(rng.IntN(10)), "")
		e.Time = change + event.Time(rng.NormFloat64()*float64(event.Hour<<rng.IntN(12)))
		if e.GenAI.Usage = (&event.Usage{Input: 1 + rng.Int64N(1000)}); n%9 == 0 {
			e.Info.Action, e.GenAI.Usage = event.FindingRaised, nil
		}
		events = append(events, e)
		l.record(new(*e))
	}
	for round := range 120 {
		zone, err := ParseZone([]string{"Europe/Berlin", "Asia/Kathmandu", "America/Havana"}[round%3])
		l.must(err)
		l.Now = change.Std().In(zone)
		reach := event.Hour << rng.IntN(15)
		q := ledger.Query{Since: change - 1 - event.Time(rng.Int64N(int64(reach))), Until: change + event.Time(rng.Int64N(int64(reach)))}
		tally, err := l.Tally(q, TallyOptions{By: []string{"sender"}, Measure: "events", Top: 10, Stack: true, Grain: Grains[0]})
		l.must(err)
		edges := tally.Edges
		if len(edges) > maxBuckets+1 || edges[0] > q.Since || edges[1] <= q.Since || edges[len(edges)-1] < q.Until {
			t.Fatalf("%v to %v in %v has the edges %v", q.Since, q.Until, zone, edges)
		}
		for bar, start := range edges[1 : len(edges)-1] {
			if slices.Index(Grains, tally.Grain) >= slices.Index(Grains, "day") && l.Local(start).Day() == l.Local(start-1).Day() {
				t.Fatalf("bar %d of %v starts within a day: %v", bar+1, tally.Grain, l.Local(start))
			}
		}
		got, want := map[string][2]int64{}, map[string][2]int64{}
		named := map[string]bool{}
		for _, s := range tally.Series {
			named[s.Label] = true
			for bar, n := range s.Events {
				if n > 0 {
					got[fmt.Sprint(s.Label, " ", bar)] = [2]int64{s.Tokens[bar], s.Findings[bar]}
				}
			}
		}
		for _, e := range events {
			if e.Time < q.Since || e.Time >= q.Until {
				continue
			}
			label := e.Sender.Key()
			if !named[label] {
				label = ""
			}
			key := fmt.Sprint(label, " ", slices.IndexFunc(edges, func(edge event.Time) bool { return edge > e.Time })-1)
			if sum := want[key]; e.GenAI.Usage != nil {
				want[key] = [2]int64{sum[0] + e.GenAI.Usage.Input, sum[1]}
			} else {
				want[key] = [2]int64{sum[0], sum[1] + 1}
			}
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("%v to %v in %v:\n got %v\nwant %v", q.Since, q.Until, zone, got, want)
		}
		// A share's filter selects just what it counts.
		for _, share := range tally.By["sender"].Shares[:min(1, tally.By["sender"].Count)] {
			q.Senders = []string{share.Filter["sender"]}
			if selected, err := l.reader.Collect(q); err != nil || int64(len(selected)) != share.Events {
				t.Fatalf("%v selects %d events, not %d (%v)", share.Filter, len(selected), share.Events, err)
			}
		}
	}
}
