package ledger

import (
	"runtime"
	"sync/atomic"
	"testing"

	"zombiezen.com/go/sqlite"

	"github.com/clawtrail/clawtrail/internal/event"
)

// The tests' ledgers are small, and are still to be read in parts.
func init() { leastPart = 50 }

func TestPartsHoldEachRowOfOneSnapshotOnce(t *testing.T) {
	t.Parallel()
	const hours = 2 * 3600
	b := newBook(t)
	var events []*event.Event
	for n := 0; n < hours; n += 12 {
		events = append(events, sample(n, event.Plugin))
	}
	r := b.commit(events...).reader()
	count := func() (rows, parts int64) {
		var seen, scans atomic.Int64
		must(t, r.inParts(Query{}, func(c conn, where filter) error {
			scans.Add(1)
			return c.eachOnce(`SELECT 1 FROM events `+where.sql(), func(*sqlite.Stmt) error { seen.Add(1); return nil }, where.args...)
		}))
		return seen.Load(), scans.Load()
	}
	must(t, r.conn.snapshot(func() error {
		rows, parts := count()
		same(t, "rows and parts", [2]int64{rows, parts}, [2]int64{hours / 12, int64(min(runtime.GOMAXPROCS(0), maxParts))})
		b.commit(sample(1, event.Plugin), sample(hours-1, event.Plugin))
		rows, parts = count()
		same(t, "rows and parts, once the ledger has moved on", [2]int64{rows, parts}, [2]int64{hours / 12, 1})
		return nil
	}))
}
