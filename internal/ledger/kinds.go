package ledger

import (
	"zombiezen.com/go/sqlite"

	"github.com/clawtrail/clawtrail/internal/event"
)

// Kind holds what a query can ask of an event and the totals cannot tell.
type Kind struct {
	Action   event.Action
	Tool     string
	Severity event.Severity
	Sources  event.Source
}

// Kinds counts the events that match q, whatever its order and limit. Unlike Totals, it visits each of them.
func (r *Reader) Kinds(q Query) (map[Kind]int64, error) {
	q.Limit, q.After = 0, Cursor{}
	kinds := map[Kind]int64{}
	return kinds, r.conn.snapshot(func() error {
		counts := map[[4]int64]int64{}
		if err := r.eachKind(q, func(r *row) { counts[[4]int64{r[colAction], r[colTool], r[colSeverity], r[colSources]}]++ }); err != nil {
			return err
		}
		names := map[int64]string{}
		err := r.conn.each(`SELECT id, name FROM names WHERE kind IN (?, ?)`,
			func(s *sqlite.Stmt) error { names[s.ColumnInt64(0)] = s.ColumnText(1); return nil }, colAction, colTool)
		for ids, n := range counts {
			rank := min(max(int(ids[2]), 0), len(event.Severities)-1)
			kinds[Kind{event.Action(names[ids[0]]), names[ids[1]], event.Severities[rank], event.Source(ids[3])}] += n
		}
		return err
	})
}

func (r *Reader) eachKind(q Query, use func(*row)) error {
	if q.Search != "" {
		return r.eachPage(q, true, func(rows []row) error {
			for i := range rows {
				use(&rows[i])
			}
			return nil
		}, nil)
	}
	where, err := r.rowFilter(&q)
	if err != nil {
		return err
	}
	var next row
	return r.conn.eachOnce(`SELECT action, tool, severity, sources FROM events `+where.sql(), func(s *sqlite.Stmt) error {
		next.scanKind(s, 0)
		next[colSources] = s.ColumnInt64(3)
		use(&next)
		return nil
	}, where.args...)
}

// scanKind reads the action, tool and severity, starting at a column.
func (r *row) scanKind(s *sqlite.Stmt, at int) {
	r[colAction], r[colTool], r[colSeverity] = s.ColumnInt64(at), s.ColumnInt64(at+1), s.ColumnInt64(at+2)
}

// StopAt makes all that r does fail once done is closed.
func (r *Reader) StopAt(done <-chan struct{}) { r.conn.SetInterrupt(done) }
