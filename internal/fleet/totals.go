package fleet

import (
	"fmt"
	"reflect"
	"sync"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// Each page of groups passes over all that its query matches. So a large sum is cut
// into slabs of time, of about this many events, of which a few are summed at once.
const (
	slabEvents  = 50_000
	slabsAtOnce = 4
)

func byTime(name, interval string) object {
	return object{name: object{"date_histogram": object{"field": "timestamp", "fixed_interval": interval}}}
}

// A cell holds the sums for one scope in one quarter of an hour.
type cell struct {
	Key struct {
		Start int64
		Scope string
	} `json:"key"`
	Count int64             `json:"doc_count"`
	Sums  map[string]metric `json:",embed"`
}

// Totals sums the events that match q, whatever its order and limit, and hands the sums to add in no particular order.
func (r *Reader) Totals(q ledger.Query, add func(*ledger.Slice)) error {
	query, err := r.query(q)
	if err != nil {
		return err
	}
	var events, inSlab int64
	edges := []event.Time{0}
	err = eachKey(r, query, []object{byTime("Start", "1h")}, func(hour struct{ Start int64 }, n int64) {
		if events, inSlab = events+n, inSlab+n; inSlab > slabEvents && inSlab > n {
			edges, inSlab = append(edges, event.Time(hour.Start)), n
		}
	})
	if err != nil || events == 0 {
		return err
	}
	g := grouping{path: r.events(), query: query, by: []object{byTime("Start", "15m"), byField("Scope", "index.scope")}, metrics: object{}}
	for _, sum := range sums {
		g.metrics[sum.Name] = object{"sum": object{"field": "index.totals." + sum.Name}}
	}
	use := slicer(add)
	if events < groupsPage {
		return r.explain(eachGroup(r.ctx, r.cluster, g, use))
	}
	// Between two requests, an amendment could move an event from one cell to another.
	return r.explain(r.cluster.snapshot(r.ctx, func(id string) error {
		summing, ctx := errgroup.WithContext(r.ctx)
		summing.SetLimit(slabsAtOnce)
		for i, until := range append(edges[1:], 0) {
			slab := g
			slab.path, slab.snapshot, slab.query = "_search?request_cache=false", id, allOf(query, period(edges[i], until))
			summing.Go(func() error { return eachGroup(ctx, r.cluster, slab, use) })
		}
		return summing.Wait()
	}))
}

// slicer returns what hands cells to add, one at a time, with one pointer for each scope.
func slicer(add func(*ledger.Slice)) func([]cell) error {
	var mu sync.Mutex
	scopes := map[string]*ledger.Scope{}
	return func(page []cell) error {
		mu.Lock()
		defer mu.Unlock()
		for _, c := range page {
			slice := ledger.Slice{Scope: scopes[c.Key.Scope], Start: event.Time(c.Key.Start)}
			if slice.Scope == nil {
				if err := json.Unmarshal([]byte(c.Key.Scope), &slice.Scope); err != nil || slice.Scope == nil {
					return fmt.Errorf("%d documents have no scope that clawtrail wrote", c.Count)
				}
				scopes[c.Key.Scope] = slice.Scope
			}
			totals := reflect.ValueOf(&slice.Totals).Elem()
			for i, sum := range sums {
				totals.Field(i).SetInt(int64(c.Sums[sum.Name].Value))
			}
			add(&slice)
		}
		return nil
	}
}
