package ledger

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/goccy/go-json/jsontext"
	"github.com/goccy/go-json/v2"
	"zombiezen.com/go/sqlite"

	"github.com/clawtrail/clawtrail/internal/event"
)

// Keeper prunes and erases a ledger in short turns, between which others may write.
type Keeper struct {
	Reader *Reader                         // for the keeper alone
	Turn   func(func(*Writer) error) error // runs a task with the writer to itself
}

func (k Keeper) turn(ctx context.Context, task func(*Writer) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return k.Turn(task)
}

func (k Keeper) transact(ctx context.Context, write func(*Writer) error) error {
	return k.turn(ctx, func(w *Writer) error { return w.transact(func() error { return write(w) }) })
}

// Finish does what an interrupted erasure or pruning left undone, if anything.
func (k Keeper) Finish(ctx context.Context) error {
	if err := k.enforce(ctx); err != nil {
		return err
	}
	return k.sweep(ctx)
}

// StateFilter returns what may be saved of value, or nil for nothing. Gone says
// whether such an event was pruned or erased (without a time: erased), and
// listed whether any event of a session, given by id or key, is left.
type StateFilter func(key string, value []byte, gone func(*event.Event) bool, listed func(session string) bool) []byte

func (w *Writer) filterState(key string, value []byte) (_ []byte, err error) {
	l := w.limits
	if value == nil || l.Before == 0 && len(l.Bans) == 0 {
		return value, nil
	}
	if w.FilterState != nil {
		value = w.FilterState(key, value, func(e *event.Event) bool { return e.Time != 0 && e.Time < l.Before || l.owns(e, latest) },
			func(session string) bool {
				n, failed := w.conn.int(`SELECT 1 FROM scopes WHERE session = ?1 OR session_key = ?1 LIMIT 1`, session)
				err = errors.Join(err, failed)
				return n == 1
			})
	}
	if err == nil && len(l.secrets) > 0 && jsontext.Value(value).IsValid(event.Lenient) {
		return l.maskJSON(value, true)
	}
	return value, err
}

// sweep clears removed data from all the places where it lingers, and shrinks the file.
func (k Keeper) sweep(ctx context.Context) error {
	due, err := k.Reader.conn.meta(owesSweep)
	if err != nil || due == nil {
		return err
	}
	for after, more := int64(0), true; more && err == nil; {
		err = k.transact(ctx, func(w *Writer) (err error) { after, more, err = w.sweepState(after); return err })
	}
	if err == nil {
		err = k.transact(ctx, (*Writer).sweepNames)
	}
	for free := int64(1); free > 0 && err == nil; {
		err = k.transact(ctx, func(w *Writer) (err error) {
			if free, err = w.conn.int(`SELECT freelist_count * (auto_vacuum = 2) FROM pragma_freelist_count, pragma_auto_vacuum`); err != nil {
				return err
			}
			free -= 1024
			return w.conn.eachOnce(`PRAGMA incremental_vacuum(1024)`, nil)
		})
	}
	for _, table := range []string{"blocks", "state", "names", "scopes"} {
		if err == nil {
			err = k.transact(ctx, func(w *Writer) error { return w.conn.wipeGaps(table) })
		}
	}
	if err == nil {
		err = k.emptyLog(ctx)
	}
	if err != nil {
		return err
	}
	return k.turn(ctx, func(w *Writer) error {
		data, err := json.Marshal(savedLimits{w.keys.signer.Name(), w.limits.Limits})
		if err == nil {
			err = writeFile(w.dir, limitsName, data)
		}
		if err != nil {
			return err
		}
		return w.settle(owesSweep, due)
	})
}

// sweepState filters some of the saved state behind a row.
func (w *Writer) sweepState(after int64) (last int64, more bool, err error) {
	changed := map[string][]byte{}
	err = w.conn.each(`SELECT rowid, key, value FROM state WHERE rowid > ? ORDER BY rowid LIMIT 1000`, func(s *sqlite.Stmt) error {
		last, more = s.ColumnInt64(0), true
		key, value := s.ColumnText(1), columnBytes(s, 2)
		kept, err := w.filterState(key, value)
		if !bytes.Equal(kept, value) {
			changed[key] = kept
		}
		return err
	}, after)
	if err == nil {
		err = w.saveState(changed)
	}
	return last, more, err
}

// sweepNames drops the unused names of tools, which no index finds.
func (w *Writer) sweepNames() error {
	return w.index.dropNames(` WHERE kind = ? AND id NOT IN (SELECT tool FROM events)`, colTool)
}

// wipeGaps zeroes the unused middle of each page of a table and its indexes.
// SQLite zeroes a row that is deleted, but can leave a copy there when it moves one.
func (c conn) wipeGaps(table string) error {
	var pages []int64
	err := c.each(`SELECT rootpage FROM sqlite_schema WHERE tbl_name = ? AND rootpage`,
		func(s *sqlite.Stmt) error { pages = append(pages, s.ColumnInt64(0)); return nil }, table)
	seen := map[int64]bool{}
	for ; err == nil && len(pages) > 0; pages = pages[1:] {
		var page []byte
		if page, err = c.bytes(`SELECT data FROM sqlite_dbpage WHERE pgno = ?`, pages[0]); err != nil {
			break
		}
		gap, children, ok := parsePage(page)
		if !ok || seen[pages[0]] {
			return damaged(nowhere, "page %d of the database is malformed", pages[0])
		}
		seen[pages[0]], pages = true, append(pages, children...)
		if slices.ContainsFunc(gap, func(b byte) bool { return b != 0 }) {
			clear(gap)
			err = c.exec(`UPDATE sqlite_dbpage SET data = ? WHERE pgno = ?`, page, pages[0])
		}
	}
	return err
}

// parsePage reads a b-tree page, as in section 1.6 of SQLite's file format.
func parsePage(page []byte) (gap []byte, children []int64, ok bool) {
	if len(page) < 512 || !slices.Contains([]byte{2, 5, 10, 13}, page[0]) {
		return nil, nil, false
	}
	short := func(at int) int { return int(binary.BigEndian.Uint16(page[at:])) }
	pointers, interior := 8, page[0] < 10
	if interior {
		pointers, children = 12, []int64{int64(binary.BigEndian.Uint32(page[8:]))}
	}
	start, end := pointers+2*short(3), short(5)
	if start > end || end > len(page) {
		return nil, nil, false
	}
	for at := pointers; interior && at < start; at += 2 {
		if short(at)+4 > len(page) {
			return nil, nil, false
		}
		children = append(children, int64(binary.BigEndian.Uint32(page[short(at):])))
	}
	return page[start:end], children, true
}

// emptyLog moves the write-ahead log into the file and cuts it to nothing, once no reader needs it.
func (k Keeper) emptyLog(ctx context.Context) error {
	for patience := time.Now().Add(time.Minute); time.Now().Before(patience); time.Sleep(100 * time.Millisecond) {
		var busy int64
		err := k.turn(ctx, func(w *Writer) (err error) {
			w.conn.SetBusyTimeout(20 * time.Millisecond)
			defer w.conn.SetBusyTimeout(busyTimeout)
			busy, err = w.conn.int(`PRAGMA wal_checkpoint(TRUNCATE)`)
			return err
		})
		if err != nil || busy == 0 {
			return err
		}
	}
	return errors.New("the removed data is still in the ledger's files, since another process has been reading them for a minute: stop it and run this again")
}
