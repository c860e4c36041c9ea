package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"strings"

	"github.com/goccy/go-json/jsontext"
	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// Pages start small, for a quick first answer, and grow to a bound on memory.
const (
	firstPage  = 128
	maxPage    = 2048
	groupsPage = 10_000
)

var errNoIndex = errors.New("no gateway has sent anything to")

// An answer is that to a search, whose hits are of type H and whose aggregations are A.
type answer[H, A any] struct {
	TimedOut bool    `json:"timed_out"`
	Shards   *shards `json:"_shards"`
	Hits     struct {
		Hits []H `json:"hits"`
	} `json:"hits"`
	Aggregations A `json:"aggregations"`
}

// ask makes a search, which fails unless every shard answers in full.
func ask[H, A any](ctx context.Context, c *Cluster, path string, request object) (a answer[H, A], err error) {
	request["track_total_hits"] = false
	text, err := c.call(ctx, http.MethodPost, path+"&allow_partial_search_results=false", request)
	if err != nil {
		return a, err
	}
	switch err := json.Unmarshal(text, &a, event.Lenient); {
	case err != nil:
		return a, fmt.Errorf("the answer holds what clawtrail did not write: %w", err)
	case a.Shards == nil:
		return a, errNotOpenSearch
	case a.TimedOut:
		return a, errors.New("the cluster gave up before it had the whole answer")
	case a.Shards.Total == 0:
		indices := path[:max(0, strings.Index(path, "/"))]
		return a, fmt.Errorf("%w %s", errNoIndex, cmp.Or(indices, c.index("*")))
	}
	return a, a.Shards.check()
}

func (c *Cluster) search(ctx context.Context, path string, request object) (answer[hit, struct{}], error) {
	a, err := ask[hit, struct{}](ctx, c, path, request)
	for _, h := range a.Hits.Hits {
		if h.Source.Event == nil {
			return a, errors.New("the answer holds a document that is not an event")
		}
	}
	return a, err
}

// pages yields the documents that match query, in q's order, behind its cursor and up to its limit.
func (c *Cluster) pages(ctx context.Context, query object, q ledger.Query) iter.Seq2[[]hit, error] {
	return func(yield func([]hit, error) bool) {
		order := "asc"
		if q.Newest {
			order = "desc"
		}
		for size, read := firstPage, 0; q.Limit == 0 || read < q.Limit; size = min(4*size, maxPage) {
			if q.Limit > 0 {
				size = min(size, q.Limit-read)
			}
			request := object{"query": query, "size": size, "version": true, "sort": []object{{"timestamp": order}, {"index.order": order}}}
			if q.After != (ledger.Cursor{}) {
				rest := period(q.After.Time, 0)
				if q.Newest {
					rest = period(0, q.After.Time+1)
				}
				request["query"], request["search_after"] = allOf(query, rest), []int64{int64(q.After.Time), q.After.First}
			}
			a, err := c.search(ctx, c.all(eventsIndex, "_search"), request)
			hits := a.Hits.Hits
			if err != nil {
				yield(nil, err)
				return
			} else if len(hits) > 0 {
				q.After, read = hits[len(hits)-1].found().Cursor, read+len(hits)
			}
			if !yield(hits, nil) || len(hits) < size {
				return
			}
		}
	}
}

// A grouping splits the documents that match a query by the values of some fields.
type grouping struct {
	path     string
	snapshot string // the id of a point in time, for a path that names no index
	query    object
	by       []object
	metrics  object
}

// byField groups under the key name. Documents without the field make a group too.
func byField(name, field string) object {
	return object{name: object{"terms": object{"field": field, "missing_bucket": true}}}
}

// eachGroup hands use every group of g, however many there are, a page at a time.
func eachGroup[G any](ctx context.Context, c *Cluster, g grouping, use func([]G) error) error {
	type page struct {
		Groups struct {
			After   jsontext.Value `json:"after_key"`
			Buckets []G            `json:"buckets"`
		} `json:"groups"`
	}
	composite := object{"size": groupsPage, "sources": g.by}
	request := object{"size": 0, "query": g.query, "aggs": object{"groups": object{"composite": composite, "aggs": g.metrics}}}
	if g.snapshot != "" {
		request["pit"] = object{"id": g.snapshot, "keep_alive": snapshotLife}
	}
	for {
		a, err := ask[struct{}, page](ctx, c, g.path, request)
		if err == nil {
			err = use(a.Aggregations.Groups.Buckets)
		}
		if err != nil || len(a.Aggregations.Groups.Buckets) < groupsPage {
			return err
		}
		composite["after"] = a.Aggregations.Groups.After
	}
}

// A group has its key, and the number of its documents.
type group[K any] struct {
	Key   K     `json:"key"`
	Count int64 `json:"doc_count"`
}

// A metric is a number that the cluster has worked out. It is exact up to 2^53.
type metric struct {
	Value float64 `json:"value"`
}

// snapshotLife is how long a point in time outlasts its last use, should nobody end it.
const snapshotLife = "2m"

// snapshot runs use with the id of a point in time, which shows the events as they stand now.
func (c *Cluster) snapshot(ctx context.Context, use func(id string) error) error {
	text, err := c.call(ctx, http.MethodPost, c.all(eventsIndex, "_search/point_in_time")+"&allow_partial_pit_creation=false&keep_alive="+snapshotLife, nil)
	if err != nil {
		return err
	}
	var made struct {
		ID     string `json:"pit_id"`
		Shards shards `json:"_shards"`
	}
	if json.Unmarshal(text, &made) != nil || made.ID == "" {
		return errNotOpenSearch
	}
	defer c.call(context.WithoutCancel(ctx), http.MethodDelete, "_search/point_in_time", object{"pit_id": []string{made.ID}}) //nolint:errcheck // it expires
	if err := made.Shards.check(); err != nil {
		return err
	}
	return use(made.ID)
}
