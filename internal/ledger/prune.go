package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"zombiezen.com/go/sqlite"

	"github.com/clawtrail/clawtrail/internal/event"
)

const pruneSlice = 1024 // events, to one turn

// Pruning says what to prune. Either field may be zero.
type Pruning struct {
	Before  event.Time `json:"before,omitzero"`
	MaxSize int64      `json:"max_size,omitzero"` // of the file, in bytes
	DryRun  bool       `json:"dry_run,omitzero"`
}

// Pruned says what was pruned. For a dry run by size it is an estimate.
type Pruned struct {
	Events     int64      `json:"events"`
	Before     event.Time `json:"before,omitzero"` // they were older than this
	SizeBefore int64      `json:"size_before"`
	SizeAfter  int64      `json:"size_after"`
}

// Bytes returns the size of the ledger's file, less its free pages.
func (r *Reader) Bytes() (int64, error) {
	return r.conn.int(`SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size`)
}

// Prune removes the events before a time, and then the oldest until the file is small enough.
func (k Keeper) Prune(ctx context.Context, p Pruning) (done Pruned, err error) {
	start := event.Now()
	p.Before = min(p.Before, start)
	if done.SizeBefore, err = k.Reader.Bytes(); err != nil {
		return done, err
	}
	if p.DryRun {
		err = k.Reader.conn.snapshot(func() error { return k.Reader.foresee(p, &done) })
		return done, err
	}
	for n := 1; n > 0 && p.Before > 0; {
		if n, err = k.pruneOldest(ctx, "age", p.Before, pruneSlice, &done); err != nil {
			return done, err
		}
	}
	if p.MaxSize > 0 {
		if err := k.shrink(ctx, p.MaxSize, start, &done); err != nil {
			return done, err
		}
	}
	if err := k.sweep(ctx); err != nil {
		return done, err
	}
	done.SizeAfter, err = k.Reader.Bytes()
	return done, err
}

// excess estimates how many events must go for the file to fit, taking all to be of one size.
func (r *Reader) excess(maxSize int64) (int64, error) {
	size, err := r.Bytes()
	if err != nil || size <= maxSize {
		return 0, err
	}
	events, err := r.conn.int(`SELECT sum(events) FROM totals`)
	return 1 + int64(float64(events)*float64(size-maxSize)/float64(size)), err
}

func (r *Reader) foresee(p Pruning, done *Pruned) (err error) {
	var excess int64
	if p.MaxSize > 0 {
		if excess, err = r.excess(p.MaxSize); err != nil {
			return err
		}
	}
	marks, err := r.conn.landmarks()
	if err != nil {
		return err
	}
	err = r.conn.each(`SELECT time, pos FROM events ORDER BY time, first`, func(s *sqlite.Stmt) error {
		at := event.Time(s.ColumnInt64(0))
		if at >= p.Before && done.Events >= excess {
			return errStopped
		}
		if !slices.Contains(marks.Lasting, s.ColumnInt64(1)) {
			done.Events, done.Before = done.Events+1, max(at+1, p.Before)
		}
		return nil
	})
	if err != nil && !errors.Is(err, errStopped) {
		return err
	}
	events, err := r.conn.int(`SELECT sum(events) FROM totals`)
	done.SizeAfter = done.SizeBefore - int64(float64(done.SizeBefore)*float64(done.Events)/float64(max(events, 1)))
	return err
}

// shrink takes half of the estimated excess at a time, since folding frees more than can be foreseen.
func (k Keeper) shrink(ctx context.Context, maxSize int64, before event.Time, done *Pruned) error {
	for todo, exhausted := int64(0), false; ; {
		excess, err := k.Reader.excess(maxSize)
		if err == nil && excess > 0 && todo <= 0 {
			if err = k.foldAll(ctx); err == nil {
				excess, err = k.Reader.excess(maxSize)
			}
			todo = max(excess/2, 64)
		}
		if err != nil || excess == 0 || exhausted {
			return err
		}
		n, err := k.pruneOldest(ctx, "size", before, int(min(todo, pruneSlice)), done)
		if err != nil {
			return err
		}
		if todo -= int64(n); n == 0 {
			todo, exhausted = 0, true
		}
	}
}

// pruneOldest removes up to limit events that are older than before.
func (k Keeper) pruneOldest(ctx context.Context, reason string, before event.Time, limit int, done *Pruned) (n int, err error) {
	err = k.transact(ctx, func(w *Writer) error {
		var rows []row
		err := w.conn.each(`SELECT `+rowColumns+` FROM events WHERE time < ? ORDER BY time, first LIMIT ?`, func(s *sqlite.Stmt) error {
			if r := scanRow(s); len(rows) < limit && !slices.Contains(w.landmarks.Lasting, r[colPos]) {
				rows = append(rows, r)
			}
			return nil
		}, int64(before), limit+len(w.landmarks.Lasting))
		if n = len(rows); err != nil || n == 0 {
			return err
		}
		if n == limit || reason == "size" {
			before = event.Time(rows[n-1][colTime] + 1)
		}
		erases, err := w.removeEvents(rows)
		if err != nil {
			return err
		}
		e := ownEvent(event.LedgerPruned, event.Health{Reason: reason, Count: new(int64(n)), Until: before},
			fmt.Sprintf("%d events from before %s were pruned", n, before))
		return w.appendOwn(e, Header{Erases: erases, Limits: Limits{Before: max(before, w.limits.Before)}})
	})
	if err == nil && n > 0 {
		done.Events, done.Before = done.Events+int64(n), before
	}
	return n, err
}

func (w *Writer) removeEvents(rows []row) (erases []Range, err error) {
	slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(a[colPos], b[colPos]) })
	var bans bool
	for i := range rows {
		r := &rows[i]
		if _, err := w.eventOf(r, func(rec record) (Header, error) {
			h, err := rec.decodeHeader()
			bans = h.Replaces || len(h.Limits.Bans) > 0
			return h, err
		}); err != nil {
			return nil, err
		} else if bans {
			return nil, damaged(r[colPos], "the list of erasures leaves it out")
		}
		_, more, err := w.doom([]int64{r[colPos] + 1})
		if err == nil {
			err = w.index.remove(r)
		}
		if err != nil {
			return nil, err
		}
		erases = append(erases, more...)
	}
	return JoinRanges(erases), nil
}

// foldAll folds each group of which nothing is left but digests, and confirmations of those.
func (k Keeper) foldAll(ctx context.Context) error {
	var idle []int64
	err := k.Reader.conn.each(`SELECT n FROM marks WHERE length(marks) = ? AND n NOT IN (SELECT pos / ? FROM events) ORDER BY n`,
		func(s *sqlite.Stmt) error { idle = append(idle, s.ColumnInt64(0)); return nil }, groupSize*markSize, groupSize)
	for groups := range slices.Chunk(idle, 64) {
		if err == nil {
			err = k.transact(ctx, func(w *Writer) error { return w.foldGroups(groups) })
		}
	}
	return err
}

func (w *Writer) foldGroups(groups []int64) error {
	var runs []Range // of groups
	var confirmations []int64
	for _, n := range groups {
		if spent, idle, err := w.spentConfirmations(n); err != nil {
			return err
		} else if idle {
			runs, confirmations = appendRange(runs, Range{n, n}), append(confirmations, spent...)
		}
	}
	if len(runs) == 0 {
		return nil
	}
	_, erases, err := w.doom(confirmations)
	if err == nil && len(erases) > 0 {
		err = w.appendOwn(ownEvent(event.LedgerPruned, event.Health{Reason: "size", Count: new(int64)},
			"confirmations of pruned events were pruned"), Header{Erases: erases})
	}
	if err == nil {
		err = w.eraseDoomed()
	}
	if err == nil {
		err = w.tail.seal(w.conn)
	}
	for _, run := range runs {
		if err == nil {
			err = w.fold(run[0]*groupSize, (run[1]+1)*groupSize)
		}
	}
	if err != nil {
		return err
	}
	return w.owe(owesSweep)
}

// spentConfirmations reports whether the nth group holds only erased records
// and confirmations of erased records, and returns the latter.
func (w *Writer) spentConfirmations(n int64) (spent []int64, idle bool, err error) {
	if n < 0 || n >= w.tree.size/groupSize {
		return nil, false, nil
	}
	for pos := n * groupSize; pos < (n+1)*groupSize; pos++ {
		h, err := w.header(pos)
		if err != nil || h.Event != nil {
			return nil, false, err
		} else if h.Confirms == nil {
			continue
		}
		for _, confirmed := range h.Confirms.Records {
			if r, err := w.at(confirmed - 1); err != nil || !r.header.erased {
				return nil, false, err
			}
		}
		spent = append(spent, pos+1)
	}
	_, err = w.group(n) // folding would hide a changed digest
	return spent, err == nil, err
}
