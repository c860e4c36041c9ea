package fleet

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/clawtrail/clawtrail/internal/event"
)

// A running recorder sends a checkpoint once in each Heartbeat at least. One that has missed three is quiet.
const (
	Heartbeat  = 5 * event.Minute
	QuietAfter = 3 * Heartbeat
)

// A word is a gateway's checkpoint, as the cluster holds it.
type word struct {
	Time       event.Time    `json:"timestamp"`
	Gateway    event.Gateway `json:"gateway"`
	Content    bool          `json:"content"`
	Checkpoint checkpoint    `json:"checkpoint"`
}

type checkpoint struct {
	ID   string `json:"id"`
	Size int64  `json:"size"`
	Note string `json:"note"`
}

// eachWord calls use with every document of an index of words that matches query.
func (r *Reader) eachWord(kind string, query object, use func(*word)) error {
	type found struct {
		Source word `json:"_source"`
	}
	request := object{"query": query, "size": maxPage, "sort": []string{"gateway.id", "checkpoint.id", "timestamp"}}
	for {
		a, err := ask[found, struct{}](r.ctx, r.cluster, r.cluster.all(kind, "_search"), request)
		if err != nil {
			return err
		}
		for _, h := range a.Hits.Hits {
			use(&h.Source)
			request["search_after"] = []any{h.Source.Gateway.ID, h.Source.Checkpoint.ID, int64(h.Source.Time)}
		}
		if len(a.Hits.Hits) < maxPage {
			return nil
		}
	}
}

// Checkpoints returns each checkpoint that the ledger of this name has sent since a time.
func (r *Reader) Checkpoints(ledger string, since event.Time) (notes [][]byte, err error) {
	last := ""
	err = r.eachWord(checkpointsIndex, allOf(is("gateway.id", ledger), period(since, 0)), func(w *word) {
		if note := w.Checkpoint.Note; note != last {
			notes, last = append(notes, []byte(note)), note
		}
	})
	return notes, r.explain(err)
}

// Gateway is what a fleet knows of one member.
type Gateway struct {
	event.Gateway

	Quiet      bool       `json:"quiet"`
	Heard      event.Time `json:"last_heard,omitzero"`  // by its own clock; absent until its sink has first caught up
	LastAction event.Time `json:"last_action,omitzero"` // a prompt, a model call or a tool's result
	Events     int64      `json:"events"`
	Records    int64      `json:"records,omitzero"` // in its ledger, when it was last heard
	Content    bool       `json:"content"`          // its sink sends text
}

// Gateways lists the members, with those that have not been heard since a time first, the latest to go quiet at the top.
func (r *Reader) Gateways(quietSince event.Time) ([]*Gateway, error) {
	type activity struct {
		group[struct{ ID, Name string }]
		Actions struct {
			Last metric
		}
		Content struct {
			Count int64 `json:"doc_count"`
		}
	}
	members := map[string]*Gateway{}
	member := func(id string) *Gateway {
		members[id] = cmp.Or(members[id], &Gateway{Gateway: event.Gateway{ID: id}})
		return members[id]
	}
	err := eachGroup(r.ctx, r.cluster, grouping{
		path: r.events(), query: period(0, 0), by: []object{byField("ID", "gateway.id"), byField("Name", "gateway.name")},
		metrics: object{
			"Actions": object{"filter": has("index.totals.Actions"), "aggs": object{"Last": object{"max": object{"field": "timestamp"}}}},
			"Content": object{"filter": is("index.content", true)},
		},
	}, func(page []activity) error {
		for _, a := range page {
			g := member(a.Key.ID)
			g.Name, g.Content, g.Events = a.Key.Name, g.Content || a.Content.Count > 0, g.Events+a.Count
			g.LastAction = max(g.LastAction, event.Time(a.Actions.Last.Value))
		}
		return nil
	})
	if err == nil {
		err = r.eachWord(gatewaysIndex, period(0, 0), func(w *word) {
			g := member(w.Gateway.ID)
			g.Name, g.Heard, g.Records, g.Content = w.Gateway.Name, w.Time, w.Checkpoint.Size, w.Content
		})
	}
	if err != nil && (len(members) == 0 || !errors.Is(err, errNoIndex)) { // the first gateway may still be catching up
		return nil, r.explain(err)
	}
	for _, g := range members {
		g.Quiet = g.Heard < quietSince
	}
	return slices.SortedFunc(maps.Values(members), func(a, b *Gateway) int {
		if a.Quiet != b.Quiet {
			return cmp.Compare(a.Heard, b.Heard)
		} else if a.Quiet && a.Heard != b.Heard {
			return cmp.Compare(b.Heard, a.Heard)
		}
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	}), nil
}
