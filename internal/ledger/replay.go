package ledger

import (
	"runtime"

	"golang.org/x/mod/sumdb/tlog"
	"zombiezen.com/go/sqlite"
	"zombiezen.com/go/sqlite/sqlitex"

	"github.com/clawtrail/clawtrail/internal/event"
)

// A digested record is all that checking or indexing needs of it.
type digested struct {
	pos  int64
	leaf tlog.Hash
	Header
}

// replay calls visit with every record in order, decoding blocks ahead on all
// cores. Since visit runs on the caller's goroutine, it may use c.
func (c conn) replay(visit func(*digested) error) error {
	type result struct {
		records []digested
		err     error
	}
	var queue []chan result
	next := func() error {
		r := <-queue[0]
		queue = queue[1:]
		for i := range r.records {
			if err := visit(&r.records[i]); err != nil {
				return err
			}
		}
		return r.err
	}
	var pos int64
	var gap error
	err := c.each(selectBlocks+`ORDER BY first`, func(s *sqlite.Stmt) error {
		b := scanBlock(s)
		if gap == nil && b.first != pos {
			gap = damaged(min(pos, b.first), "it is missing or repeated: a block starts at record %d", b.first+1)
		}
		if gap != nil {
			return nil
		}
		pos += b.count
		done := make(chan result, 1)
		go func() {
			records, err := digestBlock(b)
			done <- result{records, err}
		}()
		if queue = append(queue, done); len(queue) > 2*runtime.GOMAXPROCS(0) {
			return next()
		}
		return nil
	})
	for err == nil && len(queue) > 0 {
		err = next()
	}
	if err != nil {
		return err
	}
	return gap
}

func digestBlock(b block) ([]digested, error) {
	buffer := blockBuffers.Get().(*[]byte)
	defer blockBuffers.Put(buffer)
	_, records, err := b.unpack(buffer)
	all := make([]digested, 0, len(records))
	for i, r := range records {
		d := digested{pos: b.first + int64(i), leaf: r.leaf()}
		if d.Header, err = r.decodeHeader(); err != nil {
			return all, damaged(d.pos, "it cannot be decoded: %v", err)
		}
		all = append(all, d)
	}
	return all, err
}

// Reindex rebuilds the index and the totals from the records.
func (w *Writer) Reindex() error {
	return w.transact(func() error {
		if err := sqlitex.ExecuteScript(w.conn.Conn, indexSchema, nil); err != nil {
			return err
		}
		w.index = newIndexer(w.conn)
		var confirmations []event.Source // by position
		err := w.conn.replay(func(d *digested) error {
			confirmations = append(confirmations, 0)
			if d.Confirms != nil {
				return d.eachEarlier(d.Confirms.Records, func(pos int64) { confirmations[pos] |= d.Confirms.Source })
			}
			if d.Event == nil {
				return nil
			}
			return w.reindexEvent(d)
		})
		if err != nil {
			return err
		}
		if err := w.reindexConfirmations(confirmations); err != nil {
			return err
		}
		return w.conn.setMeta("index", []byte(indexVersion))
	})
}

func (w *Writer) reindexEvent(d *digested) (err error) {
	var earlier []*row
	if len(d.Amends) > 0 {
		if earlier, err = w.index.findEarlier(d.Event); err != nil {
			return err
		}
	}
	if err := w.index.replace(earlier, d.Event, d.pos); err != nil || len(w.index.deltas) < maxRemembered {
		return err
	}
	return w.index.flush()
}

func (w *Writer) reindexConfirmations(byPosition []event.Source) error {
	return w.conn.each(`SELECT time, first, pos FROM events`, func(s *sqlite.Stmt) error {
		r := row{colTime: s.ColumnInt64(colTime), colFirst: s.ColumnInt64(colFirst)}
		if source := byPosition[s.ColumnInt64(colPos)]; source != 0 {
			return w.index.confirm(&r, source)
		}
		return nil
	})
}

// eachEarlier calls use with the position of each of the records that d names.
func (d *digested) eachEarlier(sequences []int64, use func(pos int64)) error {
	for _, n := range sequences {
		if n < 1 || n > d.pos {
			return damaged(d.pos, "it names record %d, which is not before it", n)
		}
		use(n - 1)
	}
	return nil
}
