package fleet

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/goccy/go-json/v2"
	"golang.org/x/sync/errgroup"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// Each page of groups passes over all that its query matches. So a large sum is cut into
// slabs of time, of about slabEvents or else about maxSlabs, of which a few are summed at once.
const (
	slabEvents  = 50_000
	maxSlabs    = 64
	slabsAtOnce = 4
)

const quarter = 15 * event.Minute

var byQuarter = object{"Start": object{"date_histogram": object{"field": "timestamp", "fixed_interval": "15m"}}}

// A cell holds the sums for one scope in one quarter of an hour, or in one slab.
type cell struct {
	group[scopeKey]
	Last    metric            // the time of its latest event
	Metrics map[string]metric `json:",embed"`
}

// A scopeKey is a scope as the cluster groups by it, so that sessions can be left out.
type scopeKey struct{ Scope, Session, SessionKey string }

// Totals sums the events that match q, whatever its order and limit, and hands the sums to add in no particular order.
func (r *Reader) Totals(q ledger.Query, add func(*ledger.Slice)) error {
	query, err := r.query(q)
	if err != nil {
		return err
	}
	needs := q.Needs
	g := grouping{by: []object{byField("Scope", "index.scope")}, metrics: object{"Last": object{"max": object{"field": "timestamp"}}}}
	for _, sum := range sums {
		g.metrics[sum.Name] = object{"sum": object{"field": "index.totals." + sum.Name}}
	}
	if needs == nil {
		g.by = append(g.by, byQuarter)
	} else if needs.OnlyUsage {
		query = allOf(query, among("event.action", []event.Action{event.TokenUsage, event.SessionCompacted}))
	}
	if needs == nil || needs.Sessions {
		g.by = append(g.by, byField("Session", "session.id"), byField("SessionKey", "gen_ai.conversation.id"))
	}
	use := slicer(add)
	// Between two requests, an amendment could move an event from one cell to another.
	return r.explain(r.cluster.snapshot(r.ctx, func(id string) error {
		g.path, g.snapshot, g.query = "_search?request_cache=false", id, query
		slabs, err := r.cluster.slabs(r.ctx, g, needs)
		if err != nil {
			return err
		}
		summing, ctx := errgroup.WithContext(r.ctx)
		summing.SetLimit(slabsAtOnce)
		for _, times := range slabs {
			slab := g
			slab.query = allOf(query, period(times[0], times[1]))
			summing.Go(func() error { return eachGroup(ctx, r.cluster, slab, use) })
		}
		return summing.Wait()
	}))
}

// slabs returns the start and the end of each slab of g's events. None lies across an edge that is needed.
func (c *Cluster) slabs(ctx context.Context, g grouping, needs *ledger.Needs) (slabs [][2]event.Time, err error) {
	type count = group[struct{ Start int64 }]
	var quarters []count
	var events int64
	g.by, g.metrics = []object{byQuarter}, nil
	if err := eachGroup(ctx, c, g, func(page []count) error { quarters = append(quarters, page...); return nil }); err != nil || len(quarters) == 0 {
		return nil, err
	}
	for _, q := range quarters {
		events += q.Count
	}
	var edges []event.Time
	if first, last := event.Time(quarters[0].Key.Start), event.Time(quarters[len(quarters)-1].Key.Start); needs != nil && needs.Edges != nil {
		edges = append(slices.Clone(needs.Edges(first, last)), first+quarter)
		slices.Sort(edges)
	}
	var inSlab int64
	for _, q := range quarters {
		start := event.Time(q.Key.Start)
		passed, _ := slices.BinarySearch(edges, start+1)
		if inSlab += q.Count; len(slabs) == 0 || passed > 0 || inSlab > max(slabEvents, events/maxSlabs) {
			slabs, inSlab = append(slabs, [2]event.Time{start}), q.Count
		}
		edges, slabs[len(slabs)-1][1] = edges[passed:], start+quarter
	}
	return slabs, nil
}

// slicer returns what hands cells to add, one at a time, with one pointer for each scope.
func slicer(add func(*ledger.Slice)) func([]cell) error {
	var mu sync.Mutex
	scopes := map[scopeKey]*ledger.Scope{}
	return func(page []cell) error {
		mu.Lock()
		defer mu.Unlock()
		for _, c := range page {
			key := c.Key
			slice := ledger.Slice{Scope: scopes[key], Start: event.Time(c.Last.Value) / quarter * quarter}
			if slice.Scope == nil {
				slice.Scope = &ledger.Scope{Session: key.Session, SessionKey: key.SessionKey}
				if json.Unmarshal([]byte(key.Scope), slice.Scope) != nil {
					return fmt.Errorf("%d documents have no scope that clawtrail wrote", c.Count)
				}
				scopes[key] = slice.Scope
			}
			totals := reflect.ValueOf(&slice.Totals).Elem()
			for i, sum := range sums {
				totals.Field(i).SetInt(int64(c.Metrics[sum.Name].Value))
			}
			add(&slice)
		}
		return nil
	}
}
