package ledger

import (
	"sync"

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
		counts, err := r.countKinds(q)
		if err != nil {
			return err
		}
		names := map[int64]string{}
		err = r.conn.each(`SELECT id, name FROM names WHERE kind IN (?, ?)`,
			func(s *sqlite.Stmt) error { names[s.ColumnInt64(0)] = s.ColumnText(1); return nil }, colAction, colTool)
		for ids, n := range counts {
			rank := min(max(int(ids[2]), 0), len(event.Severities)-1)
			kinds[Kind{event.Action(names[ids[0]]), names[ids[1]], event.Severities[rank], event.Source(ids[3])}] += n
		}
		return err
	})
}

// kindCounts is keyed by a row's action, tool, severity and sources.
type kindCounts map[[4]int64]int64

func (k kindCounts) add(r *row) {
	k[[4]int64{r[colAction], r[colTool], r[colSeverity], int64(event.Source(r[colSources]))}]++
}

func (r *Reader) countKinds(q Query) (kindCounts, error) {
	all := kindCounts{}
	if q.Search != "" {
		return all, r.eachFound(q, all.add)
	}
	var merging sync.Mutex
	return all, r.inParts(q, func(c conn, where filter) error {
		var next row
		counts := kindCounts{}
		err := c.eachOnce(`SELECT action, tool, severity, sources FROM events `+where.sql(), func(s *sqlite.Stmt) error {
			next.scanKind(s, 0)
			next[colSources] = s.ColumnInt64(3)
			counts.add(&next)
			return nil
		}, where.args...)
		merging.Lock()
		defer merging.Unlock()
		for kind, n := range counts {
			all[kind] += n
		}
		return err
	})
}

// scanKind reads the action, tool and severity, starting at a column.
func (r *row) scanKind(s *sqlite.Stmt, at int) {
	r[colAction], r[colTool], r[colSeverity] = s.ColumnInt64(at), s.ColumnInt64(at+1), s.ColumnInt64(at+2)
}
