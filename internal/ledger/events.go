package ledger

import (
	"cmp"
	"errors"
	"iter"
	"slices"

	"zombiezen.com/go/sqlite"

	"github.com/clawtrail/clawtrail/internal/event"
)

// Pages of rows start small, for a quick first answer, and grow to a bound on memory.
const (
	firstPage    = 128
	maxPage      = 2048
	maxSearchRun = 32768  // a search drops most rows before it reads their events
	fewEvents    = 20_000 // below this, the events of a scope or a path are looked up rather than scanned for
)

var errStopped = errors.New("stopped")

// Found is an event that a query matched.
type Found struct {
	*event.Event
	Cursor Cursor
}

// Events yields the latest version of each event that matches q, complete and
// in order of time. It holds no lock while the caller works.
func (r *Reader) Events(q Query) iter.Seq2[Found, error] {
	return func(yield func(Found, error) bool) {
		var page []Found
		err := r.eachPage(q, false, func(rows []row) (err error) {
			clear(page) // so that two are never held
			page, err = r.load(rows)
			return err
		}, func() bool {
			return !slices.ContainsFunc(page, func(f Found) bool { return !yield(f, nil) })
		})
		if err != nil {
			yield(Found{}, err)
		}
	}
}

// Collect returns the events that match q.
func (r *Reader) Collect(q Query) (events []*event.Event, err error) {
	for found, err := range r.Events(q) {
		if err != nil {
			return nil, err
		}
		events = append(events, found.Event)
	}
	return events, nil
}

// eachPage calls read with each page of the rows that match q, in the snapshot
// that they came from, and then, outside it, more, which may say to stop.
// A row holds what it takes to load its event, and on request to tally it.
func (r *Reader) eachPage(q Query, toTally bool, read func([]row) error, more func() bool) error {
	where, err := r.rowFilter(&q)
	if err != nil {
		return err
	}
	search := newSearch(q.Search)
	left := cmp.Or(q.Limit, -1)
	var rows []row
	for size, last := firstPage, false; !last && left != 0; {
		err := r.conn.snapshot(func() (err error) {
			want := size
			if search == nil && left > 0 {
				want = min(want, left)
			}
			if rows, err = r.nextRows(rows[:0], &q, where, toTally, want); err != nil {
				return err
			}
			last = len(rows) < want
			if size = min(size*4, maxPage); search != nil {
				size = min(want*4, maxSearchRun)
				if rows, err = search.keep(r.conn, rows); err != nil {
					return err
				}
			}
			limit := maxPage
			if left > 0 {
				limit = min(limit, left)
			}
			if len(rows) > limit {
				rows, last, size = rows[:limit], false, maxPage
				q.After = cursorOf(&rows[limit-1])
			}
			if left > 0 {
				left -= len(rows)
			}
			return read(rows)
		})
		if err != nil || more != nil && !more() {
			return err
		}
	}
	return nil
}

func cursorOf(r *row) Cursor { return Cursor{event.Time(r[colTime]), r[colFirst] + 1} }

// nextRows appends up to limit rows behind q.After, and moves that on.
func (r *Reader) nextRows(rows []row, q *Query, where filter, toTally bool, limit int) ([]row, error) {
	beyond, order := `>`, ` ORDER BY time, first LIMIT ?`
	if q.Newest {
		beyond, order = `<`, ` ORDER BY time DESC, first DESC LIMIT ?`
	}
	if q.After != (Cursor{}) {
		where = where.ledBy(`(time, first) `+beyond+` (?, ?)`, int64(q.After.Time), q.After.First-1)
	}
	columns := `time, first, pos, sources`
	if toTally {
		columns = tallyColumns + `, action, tool, severity, first, pos, sources`
	}
	err := r.conn.eachOnce(`SELECT `+columns+` FROM events `+where.sql()+order, func(s *sqlite.Stmt) error {
		rows = append(rows, row{})
		next := &rows[len(rows)-1]
		last := s.ColumnCount() - 1
		if next[colTime] = s.ColumnInt64(0); toTally {
			next.scanTally(s)
			next.scanKind(s, last-5)
		}
		next[colFirst], next[colPos], next[colSources] = s.ColumnInt64(last-2), s.ColumnInt64(last-1), s.ColumnInt64(last)
		return nil
	}, append(slices.Clip(where.args), limit)...)
	if len(rows) > 0 {
		q.After = cursorOf(&rows[len(rows)-1])
	}
	return rows, err
}

func (r *Reader) rowFilter(q *Query) (filter, error) {
	onPaths, pathsErr := r.fewOnPaths(q)
	inScope, scopeErr := r.fewInScope(q)
	return q.rowFilter(onPaths, inScope), cmp.Or(pathsErr, scopeErr)
}

func (r *Reader) fewOnPaths(q *Query) (few bool, err error) {
	var where filter
	if where.addPaths(`path`, q.Paths); len(where.terms) == 0 || len(q.IDs)+len(q.Runs) > 0 {
		return false, nil
	}
	err = r.conn.eachOnce(`SELECT count(*) FROM (SELECT 1 FROM events `+where.sql()+` LIMIT ?)`,
		func(s *sqlite.Stmt) error { few = s.ColumnInt64(0) < fewEvents; return nil }, append(where.args, fewEvents)...)
	return few, err
}

func (r *Reader) fewInScope(q *Query) (bool, error) {
	var where filter
	if where.addScopes(`scope`, q.scopeFilter()); len(where.terms) == 0 || len(q.IDs)+len(q.Runs) > 0 {
		return false, nil
	}
	var n int64
	err := r.conn.eachOnce(`SELECT events FROM totals `+where.sql(), func(s *sqlite.Stmt) error {
		if n += s.ColumnInt64(0); n >= fewEvents {
			return errStopped
		}
		return nil
	}, where.args...)
	if errors.Is(err, errStopped) {
		return false, nil
	}
	return true, err
}

// load reads the events of rows, unpacking each block once.
func (r *Reader) load(rows []row) ([]Found, error) {
	order := make([]int, len(rows))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(rows[a][colPos], rows[b][colPos]) })

	page := make([]Found, len(rows))
	pool := newBlockPool()
	for len(order) > 0 {
		b, err := r.conn.blockAt(rows[order[0]][colPos])
		if err != nil {
			return nil, errors.Join(err, pool.Wait())
		}
		n := 1
		for n < len(order) && b.holds(rows[order[n]][colPos]) {
			n++
		}
		inBlock := order[:n]
		order = order[n:]
		pool.unpack(b, func(_ []byte, records []record) error {
			for _, i := range inBlock {
				e, err := rows[i].event(records[rows[i][colPos]-b.first])
				if err != nil {
					return err
				}
				e.Sequence = rows[i][colPos] + 1
				e.Complete()
				page[i] = Found{e, cursorOf(&rows[i])}
			}
			return nil
		})
	}
	return page, pool.Wait()
}

// event decodes the record that r points to, with the sources that have confirmed it since.
func (r *row) event(rec record) (*event.Event, error) {
	h, err := decodeAt(rec, r[colPos])
	if err != nil {
		return nil, err
	}
	if h.Event == nil {
		return nil, damaged(r[colPos], "the index lists it, but it holds no event")
	}
	h.Event.Evidence.Sources = event.Source(r[colSources])
	return h.Event, nil
}
