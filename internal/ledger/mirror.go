package ledger

import (
	"iter"
	"slices"

	"zombiezen.com/go/sqlite"

	"github.com/clawtrail/clawtrail/internal/event"
)

// This file has what it takes to keep a copy of the index elsewhere.

// Epoch is the part of a ledger since it took the place of another, by a restore or after damage.
// From First on, its sequence numbers may have stood for other records before. State that was
// saved with the records, such as a cursor, is of the same history as they are.
type Epoch struct {
	First int64 // the sequence number of its first record
	Began event.Time
}

// Epochs lists them in order. A ledger that has never taken another's place has none.
func (r *Reader) Epochs() (epochs []Epoch, err error) {
	err = r.conn.snapshot(func() error {
		l, err := r.conn.landmarks()
		cache := recordCache{conn: r.conn}
		for i := 0; i < len(l.Lasting) && err == nil; i++ {
			var h Header
			if h, err = cache.decode(l.Lasting[i]); h.Replaces {
				epochs = append(epochs, Epoch{l.Lasting[i] + 1, h.Recorded})
			}
		}
		return err
	})
	return epochs, err
}

// Standing is what the index knows of an event and its latest record does not. It is zero for an event that is gone.
type Standing struct {
	First, Latest int64        // the sequence numbers of its versions
	Sources       event.Source // with those that confirmed it
}

// Standing returns that of the event with this id.
func (r *Reader) Standing(id event.ID) (s Standing, err error) {
	high, low := splitID(id)
	err = r.conn.each(`SELECT first, pos, sources FROM events WHERE id_high = ? AND id_low = ?`, func(row *sqlite.Stmt) error {
		s = Standing{row.ColumnInt64(0) + 1, row.ColumnInt64(1) + 1, event.Source(row.ColumnInt64(2))}
		return nil
	}, high, low)
	return s, err
}

// Confirmed yields the records that c names, as Records does.
func (r *Reader) Confirmed(c *Confirmation) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		cache := recordCache{conn: r.conn}
		for _, sequence := range slices.Sorted(slices.Values(c.Records)) {
			record, err := cache.complete(sequence - 1)
			if !yield(record, err) || err != nil {
				return
			}
		}
	}
}

// Scrubber returns what an erasure with these limits, by the ledger in dir, leaves of an event: the event itself, if that is all of it.
func Scrubber(dir string, limits Limits) (func(*event.Event) (*event.Event, error), error) {
	keys, err := loadKeys(dir)
	if err != nil {
		return nil, err
	}
	l := newLimiter(keys.ownKey)
	l.add(latest, limits)
	return func(e *event.Event) (*event.Event, error) { return l.scrub(e, latest) }, nil
}

// PathsOf returns the paths by which a query finds e.
func PathsOf(e *event.Event) []string {
	dir := e.Session.Directory
	return slices.DeleteFunc([]string{fullPath(dir, e.File.Path), fullPath(dir, e.File.PreviousPath)}, func(p string) bool { return p == "" })
}

// CleanPaths returns q's paths as they are matched.
func (q *Query) CleanPaths() []string { return cleanPaths(q.Paths) }
