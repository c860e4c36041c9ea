package fleet

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

const (
	spansAtOnce   = 400    // OpenSearch takes 1024 clauses
	deletesAtOnce = 50_000 // which keeps a request well within its time
)

// A removal is what the records that have been sent say must go.
type removal struct {
	spans  []span     // of the records that were pruned or erased
	before event.Time // the cutoff of a pruning
	limits ledger.Limits
}

// Heed notes what a record that has been sent removes. Flush carries that out.
func (w *Writer) Heed(h *ledger.Header) {
	for _, r := range h.Erases {
		w.owed.spans = append(w.owed.spans, w.epochs.spans(r)...)
	}
	if h.Event.Info.Action == event.LedgerPruned {
		w.owed.before = max(w.owed.before, h.Limits.Before)
	}
	w.owed.limits.Bans = append(w.owed.limits.Bans, h.Limits.Bans...)
}

// Flush deletes the documents that still hold a record which is gone from the ledger in dir.
// Those of records that the ledger lost in a restore stay, until a pruning or an erasure covers them.
func (w *Writer) Flush(ctx context.Context, dir string) error {
	owed, lost := w.owed, w.epochs.lost()
	w.owed = removal{}
	var doomed []object
	for spans := range slices.Chunk(ledger.JoinRanges(owed.spans), spansAtOnce) {
		doomed = append(doomed, anyOf(spans, inSpan))
	}
	if len(lost) > 0 && owed.before != 0 {
		doomed = append(doomed, allOf(anyOf(lost, inSpan), period(0, owed.before)))
	}
	scrub := len(lost) > 0 && len(owed.limits.Bans) > 0
	if len(doomed) == 0 && !scrub {
		return nil
	}
	// A query sees only what has been refreshed.
	answer, err := w.cluster.call(ctx, http.MethodPost, w.cluster.all(eventsIndex, "_refresh"), nil)
	if failed := gjson.GetBytes(answer, "_shards.failed").Int(); failed > 0 {
		err = fmt.Errorf("%d shards could not be refreshed", failed)
	}
	for _, query := range doomed {
		if err == nil {
			err = w.delete(ctx, query)
		}
	}
	if err == nil && scrub {
		err = w.scrub(ctx, dir, owed.limits, anyOf(lost, inSpan))
	}
	if err != nil {
		return w.cluster.explain(fmt.Errorf("removing what was pruned or erased: %w", err))
	}
	return nil
}

func (w *Writer) own(query object) object { return allOf(is("gateway.id", w.gateway.ID), query) }

// delete asks afterwards what is left, since deleting by a query passes over a shard that is down.
func (w *Writer) delete(ctx context.Context, query object) error {
	path := w.cluster.all(eventsIndex, "_delete_by_query") + "&refresh=true&conflicts=proceed&routing=" + w.key()
	for stalled := false; ; {
		left, err := w.cluster.search(ctx, w.cluster.all(eventsIndex, "_search")+"&routing="+w.key(), object{"query": w.own(query), "size": 1})
		if err != nil || len(left.Hits.Hits) == 0 {
			return err
		} else if stalled {
			return fmt.Errorf("the cluster did not delete event %s", left.Hits.Hits[0].Source.Info.ID)
		}
		answer, err := w.cluster.call(ctx, http.MethodPost, path, object{"query": w.own(query), "max_docs": deletesAtOnce})
		if err != nil {
			return err
		}
		stalled = gjson.GetBytes(answer, "deleted").Int() == 0
	}
}

// scrub rewrites the documents that match query as an erasure with these limits would have rewritten their records.
func (w *Writer) scrub(ctx context.Context, dir string, limits ledger.Limits, query object) error {
	scrub, err := ledger.Scrubber(dir, limits)
	if err != nil {
		return err
	}
	for page, err := range w.cluster.pages(ctx, w.own(query), ledger.Query{}) {
		if err != nil {
			return err
		}
		var encodings [][]byte
		for _, h := range page {
			e := h.found().Event
			kept, err := scrub(e)
			if err != nil {
				return err
			} else if kept == e {
				continue
			}
			kept.Sequence, kept.Gateway = e.Sequence, e.Gateway
			kept.Complete()
			encoding, err := w.appendDocument(nil, kept, h.Source.Index, h.Version)
			if err != nil {
				return err
			}
			encodings = append(encodings, encoding)
		}
		if len(encodings) == 0 {
			continue
		}
		refused, err := w.bulk(ctx, Pack(encodings))
		for _, fault := range refused {
			return fmt.Errorf("the cluster did not take an erased event: %s", fault.Type)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
