package fleet

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/report"
)

// Reader is a [report.Source] for a whole fleet. It gives a whole answer or an error.
type Reader struct {
	ctx     context.Context
	cluster *Cluster
}

// Reader returns a reader whose work ends with ctx.
func (c *Cluster) Reader(ctx context.Context) *Reader { return &Reader{ctx, c} }

func (r *Reader) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("asking the fleet: %w", r.cluster.explain(err))
}

func (r *Reader) events() string { return r.cluster.all(eventsIndex, "_search") }

// query translates q, unless it asks for text that some of its events were sent without.
func (r *Reader) query(q ledger.Query) (object, error) {
	query := translate(&q)
	if q.Search == "" && len(q.Paths) == 0 {
		return query, nil
	}
	q.Search, q.Paths = "", nil
	bare, err := r.cluster.search(r.ctx, r.events(), object{"size": 1, "query": allOf(translate(&q), is("index.content", false))})
	if err != nil || len(bare.Hits.Hits) == 0 {
		return query, r.explain(err)
	}
	gateway := bare.Hits.Hits[0].Source.Gateway
	return nil, &report.InputError{Reason: fmt.Sprintf("a search or a path needs content, and gateway %s (%s) sent metadata only: "+
		`leave its events out with the gateway or since filter, or give its sink content = "redacted"`, gateway.Name, gateway.ID)}
}

// Events yields the latest version of each event that matches q, in order of time.
func (r *Reader) Events(q ledger.Query) iter.Seq2[ledger.Found, error] {
	return func(yield func(ledger.Found, error) bool) {
		query, err := r.query(q)
		if err != nil {
			yield(ledger.Found{}, err)
			return
		}
		for page, err := range r.cluster.pages(r.ctx, query, q) {
			if err != nil {
				yield(ledger.Found{}, r.explain(err))
				return
			}
			for i := range page {
				if !yield(page[i].found(), nil) {
					return
				}
			}
		}
	}
}

// Resolve is as for a [ledger.Reader].
func (r *Reader) Resolve(ref string) (m ledger.Matches, err error) {
	const most = 10
	type values struct {
		Count  int64 `json:"doc_count"`
		Values struct {
			Buckets []group[string] `json:"buckets"`
		} `json:"values"`
	}
	starting := func(field string) object {
		return object{"filter": startsWith(field, ref), "aggs": object{"values": object{
			"terms": object{"field": field, "size": most, "order": object{"_key": "asc"}, "execution_hint": "map"},
		}}}
	}
	id, key := strings.ToLower(ref), is("gen_ai.conversation.id", ref)
	named := either(is("event.id", id), is("event.replaces", id), is("index.short", id))
	a, err := ask[hit, map[string]values](r.ctx, r.cluster, r.events(), object{
		"query": either(named, key, startsWith("turn.id", ref), startsWith("session.id", ref)), "post_filter": named, "size": most,
		"aggs": object{"runs": starting("turn.id"), "sessions": starting("session.id"), "key": object{"filter": key}},
	})
	for _, h := range a.Hits.Hits {
		if e := h.Source.Event; e != nil && !slices.Contains(m.Events, e.Info.ID) {
			m.Events = append(m.Events, e.Info.ID)
		}
	}
	for _, run := range a.Aggregations["runs"].Values.Buckets {
		m.Runs = append(m.Runs, run.Key)
	}
	for _, session := range a.Aggregations["sessions"].Values.Buckets {
		m.Sessions = append(m.Sessions, session.Key)
	}
	m.Key = a.Aggregations["key"].Count > 0
	return m, r.explain(err)
}

// Spans returns the times of the first and last events of each session.
func (r *Reader) Spans(sessions []string) (map[string][2]event.Time, error) {
	type times struct {
		group[struct{ Session string }]
		First, Last metric
	}
	spans := map[string][2]event.Time{}
	for some := range slices.Chunk(sessions, groupsPage-1) {
		err := eachGroup(r.ctx, r.cluster, grouping{
			path: r.events(), query: among("session.id", some), by: []object{byField("Session", "session.id")},
			metrics: object{"First": object{"min": object{"field": "timestamp"}}, "Last": object{"max": object{"field": "timestamp"}}},
		}, func(page []times) error {
			for _, t := range page {
				spans[t.Key.Session] = [2]event.Time{event.Time(t.First.Value), event.Time(t.Last.Value)}
			}
			return nil
		})
		if err != nil {
			return nil, r.explain(err)
		}
	}
	return spans, nil
}

// eachKey calls use with each combination of values among the events that match query, and its count.
func eachKey[K any](r *Reader, query object, by []object, use func(K, int64)) error {
	return r.explain(eachGroup(r.ctx, r.cluster, grouping{path: r.events(), query: query, by: by}, func(page []group[K]) error {
		for _, g := range page {
			use(g.Key, g.Count)
		}
		return nil
	}))
}

func has(field string) object { return object{"exists": object{"field": field}} }

// Senders returns the key of each sender, with the display names that they have used.
func (r *Reader) Senders() (map[string][]string, error) {
	senders := map[string][]string{}
	return senders, eachKey(r, has("index.asker"), []object{byField("Key", "index.asker"), byField("Name", "sender.name")},
		func(sender struct{ Key, Name string }, _ int64) {
			senders[sender.Key] = append(senders[sender.Key], sender.Name)
		})
}

// Tools returns the names of the tools that have been called, in order.
func (r *Reader) Tools() (tools []string, err error) {
	err = eachKey(r, has("tool.name"), []object{byField("Name", "tool.name")}, func(tool struct{ Name string }, _ int64) { tools = append(tools, tool.Name) })
	return tools, err
}

// Kinds counts the events that match q, whatever its order and limit.
func (r *Reader) Kinds(q ledger.Query) (map[ledger.Kind]int64, error) {
	query, err := r.query(q)
	if err != nil {
		return nil, err
	}
	type key struct {
		Action   event.Action
		Tool     string
		Severity event.Severity
		Sources  uint8
	}
	kinds := map[ledger.Kind]int64{}
	by := []object{byField("Action", "event.action"), byField("Tool", "tool.name"), byField("Severity", "severity"), byField("Sources", "index.sources")}
	return kinds, eachKey(r, query, by, func(k key, n int64) {
		kinds[ledger.Kind{Action: k.Action, Tool: k.Tool, Severity: event.Severities[k.Severity.Rank()], Sources: event.Source(k.Sources)}] += n
	})
}
