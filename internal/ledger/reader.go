package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"zombiezen.com/go/sqlite"

	"github.com/clawtrail/clawtrail/internal/event"
)

// Reader reads a ledger, with or without a running writer. It serves one goroutine at a time.
type Reader struct {
	dir  string
	conn conn
	done <-chan struct{} // of StopAt
}

// Open opens the ledger in dir for reading. It returns ErrNoLedger if there is none yet.
func Open(dir string) (*Reader, error) {
	r, err := OpenRecords(dir)
	if err != nil {
		return nil, err
	}
	if current, err := r.conn.indexIsCurrent(); err != nil || !current {
		r.Close()
		return nil, fmt.Errorf("%s: %w", filepath.Join(dir, FileName), cmp.Or(err, errOtherIndex))
	}
	return r, nil
}

// OpenRecords is Open for those who ask the index nothing, which may then be another release's.
func OpenRecords(dir string) (*Reader, error) {
	path := filepath.Join(dir, FileName)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w in %s", ErrNoLedger, dir)
	} else if err != nil {
		return nil, err
	}
	c, err := openConn(path, sqlite.OpenReadOnly)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if err := c.checkFormat(); err != nil {
		c.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &Reader{dir: dir, conn: c}, nil
}

// Close releases the ledger.
func (r *Reader) Close() error { return r.conn.Close() }

// StopAt makes all that r does fail once done is closed.
func (r *Reader) StopAt(done <-chan struct{}) {
	r.done = done
	r.conn.SetInterrupt(done)
}

// Checkpoint returns the signed checkpoint of the last commit.
func (r *Reader) Checkpoint() ([]byte, error) { return r.conn.meta("checkpoint") }

// Size returns the number of records, which is the sequence number of the last.
func (r *Reader) Size() (int64, error) { return r.conn.size() }

func (c conn) size() (int64, error) {
	return c.int(`SELECT first + count FROM blocks ORDER BY first DESC LIMIT 1`)
}

// AtOnce runs work, whose many small reads then share one snapshot and cost less.
func (r *Reader) AtOnce(work func()) error {
	return r.conn.snapshot(func() error { work(); return nil })
}

// State returns the value that a Batch saved under key, or nil.
func (r *Reader) State(key string) ([]byte, error) {
	return r.conn.bytes(`SELECT value FROM state WHERE key = ?`, key)
}

// States returns the saved values whose keys start with prefix, by the rest of their keys.
func (r *Reader) States(prefix string) (map[string][]byte, error) {
	values := map[string][]byte{}
	return values, r.conn.each(`SELECT key, value FROM state WHERE key >= ?1 AND key < ?1 || char(0x10ffff)`,
		func(s *sqlite.Stmt) error {
			values[s.ColumnText(0)[len(prefix):]] = columnBytes(s, 1)
			return nil
		}, prefix)
}

// Record is one entry of the ledger. Its event, if it has one, is complete and
// has its text. An erased record has only its sequence number.
type Record struct {
	Sequence int64
	Header
}

// Records yields the records behind sequence number after, in the order in
// which they were appended, up to the end as it stood at the call.
func (r *Reader) Records(after int64) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		size, err := r.Size()
		cache := recordCache{conn: r.conn}
		for pos := after; err == nil && pos < size; pos++ {
			var record Record
			if record, err = cache.complete(pos); err == nil && !yield(record, nil) {
				return
			}
		}
		if err != nil {
			yield(Record{}, err)
		}
	}
}

func (c *recordCache) complete(pos int64) (Record, error) {
	h, err := c.decode(pos)
	if err == nil && h.Event != nil {
		h.Event.Sequence = pos + 1
		h.Event.Complete()
	}
	return Record{pos + 1, h}, err
}

func (c *recordCache) decode(pos int64) (Header, error) {
	r, err := c.at(pos)
	if err != nil {
		return Header{}, err
	}
	return decodeAt(r, pos)
}

func decodeAt(r record, pos int64) (Header, error) {
	h, err := r.decode()
	if err != nil {
		return h, damaged(pos, "it cannot be decoded: %v", err)
	}
	return h, nil
}

// Spans returns the times of the first and last events of each session.
func (r *Reader) Spans(sessions []string) (map[string][2]event.Time, error) {
	spans := map[string][2]event.Time{}
	for _, session := range sessions {
		err := r.conn.each(`SELECT min((SELECT min(time) FROM events WHERE scope = +scopes.id)),
			max((SELECT max(time) FROM events WHERE scope = +scopes.id)) FROM scopes WHERE session = ?`,
			func(s *sqlite.Stmt) error {
				spans[session] = [2]event.Time{event.Time(s.ColumnInt64(0)), event.Time(s.ColumnInt64(1))}
				return nil
			}, session)
		if err != nil {
			return nil, err
		}
	}
	return spans, nil
}

// Matches lists what a reference that a person typed may stand for.
type Matches struct {
	Events   []event.ID
	Runs     []string
	Sessions []string // ids
	Key      bool     // it is a session key
}

// Resolve finds up to ten each of the events whose id or short id is or was ref, the
// runs whose id starts with it, and the sessions whose id starts with it.
func (r *Reader) Resolve(ref string) (m Matches, err error) {
	texts := func(into *[]string) func(*sqlite.Stmt) error {
		return func(s *sqlite.Stmt) error { *into = append(*into, s.ColumnText(0)); return nil }
	}
	addEvent := func(s *sqlite.Stmt) error {
		m.Events = append(m.Events, joinID(s.ColumnInt64(0), s.ColumnInt64(1)))
		return nil
	}
	var id event.ID
	namesEvent := true
	if id.UnmarshalText([]byte(ref)) == nil {
		high, low := splitID(id)
		err = r.conn.each(`SELECT id_high, id_low FROM events WHERE id_high = ? AND id_low = ?`, addEvent, high, low)
	} else if short, notHex := strconv.ParseUint(ref, 16, 63); notHex == nil && len(ref) == len(id.Short()) {
		err = r.conn.each(`SELECT id_high, id_low FROM events INDEXED BY events_by_id WHERE id_low & ? = ? LIMIT 10`,
			addEvent, int64(1)<<(4*len(ref))-1, int64(short))
	} else {
		namesEvent = false
	}
	err = errors.Join(err,
		r.conn.each(`SELECT name FROM names WHERE kind = ?2 AND name >= ?1 AND name < ?1 || char(0x10ffff) LIMIT 10`,
			texts(&m.Runs), ref, colRun),
		r.conn.each(`SELECT DISTINCT session FROM scopes WHERE session >= ?1 AND session < ?1 || char(0x10ffff) LIMIT 10`,
			texts(&m.Sessions), ref),
		r.conn.each(`SELECT 1 FROM scopes WHERE session_key = ? LIMIT 1`, func(*sqlite.Stmt) error { m.Key = true; return nil }, ref))
	if err == nil && namesEvent && len(m.Events)+len(m.Runs)+len(m.Sessions) == 0 {
		m.Events, err = r.successors(ref)
	}
	return m, err
}

// successors finds the events that once had a provisional id ending in ref. No index holds those, so it searches.
func (r *Reader) successors(ref string) (ids []event.ID, err error) {
	for found, err := range r.Events(Query{Search: ref, Newest: true}) {
		if err != nil {
			return nil, err
		}
		if was := found.Info.Replaces; !was.IsZero() && strings.HasSuffix(was.String(), ref) {
			return []event.ID{found.Info.ID}, nil
		}
	}
	return nil, nil
}

// Senders returns the key of each sender, with the display names that they have used.
func (r *Reader) Senders() (map[string][]string, error) {
	senders := map[string][]string{}
	return senders, r.conn.each(`SELECT DISTINCT sender, sender_name FROM scopes WHERE sender != ''`, func(s *sqlite.Stmt) error {
		senders[s.ColumnText(0)] = append(senders[s.ColumnText(0)], s.ColumnText(1))
		return nil
	})
}

// Tools returns the names of the tools that have been called, in order.
func (r *Reader) Tools() (tools []string, err error) {
	err = r.conn.each(`SELECT name FROM names WHERE kind = ? ORDER BY name`,
		func(s *sqlite.Stmt) error { tools = append(tools, s.ColumnText(0)); return nil }, colTool)
	return tools, err
}
