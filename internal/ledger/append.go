package ledger

import (
	"crypto/sha256"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/clawtrail/clawtrail/internal/event"
)

// put records a new event, or what entry adds to a known one.
func (w *Writer) put(entry *Entry) error {
	e := entry.event
	if !e.IsPatch() && e.Info.Replaces.IsZero() {
		added, err := w.index.add(e, w.tree.size, w.tree.size)
		if err != nil {
			return err
		}
		if added {
			return w.appendEvent(entry, nil)
		}
	}
	return w.amend(e)
}

// amend merges e with the versions that the ledger has under its id and under the id that it replaces.
func (w *Writer) amend(e *event.Event) error {
	rows, known, err := w.versions(e)
	if err != nil || known == nil && e.IsPatch() {
		return err
	}
	merged := e
	if known != nil {
		merged = event.Merge(known, e)
	}
	if len(rows) == 1 {
		if same, err := saysTheSame(known, merged); err != nil {
			return err
		} else if same {
			return w.confirm(rows[0], merged.Evidence.Sources&^known.Evidence.Sources)
		}
	}
	entry, err := NewEntry(merged)
	if err != nil {
		return err
	}
	var amends []int64
	for _, r := range rows {
		amends = append(amends, r[colPos]+1)
	}
	if err := w.index.replace(rows, merged, w.tree.size); err != nil {
		return err
	}
	return w.appendEvent(&entry, amends)
}

// versions returns the rows that e would supersede, and their events as one.
func (w *Writer) versions(e *event.Event) (rows []*row, known *event.Event, err error) {
	if rows, err = w.index.findEarlier(e); err != nil {
		return nil, nil, err
	}
	for _, r := range rows {
		var rec record
		if pos := r[colPos]; pos >= w.tail.first && pos < w.tree.size {
			rec, err = w.tail.at(pos)
		} else {
			rec, err = w.records.at(pos)
		}
		if err != nil {
			return nil, nil, err
		}
		version, err := r.event(rec)
		if err != nil {
			return nil, nil, err
		}
		if known != nil {
			version = event.Merge(known, version)
		}
		known = version
	}
	return rows, known, nil
}

// saysTheSame reports whether merged adds nothing to known but a source.
func saysTheSame(known, merged *event.Event) (bool, error) {
	if merged.Evidence.Sources&known.Evidence.Sources != known.Evidence.Sources {
		return false, nil
	}
	plain := *merged
	plain.Evidence.Sources = known.Evidence.Sources
	before, err := NewEntry(known)
	if err != nil {
		return false, err
	}
	after, err := NewEntry(&plain)
	return before.sameAs(&after), err
}

func (w *Writer) confirm(r *row, source event.Source) error {
	if source == 0 {
		return nil
	}
	w.confirmed[source] = append(w.confirmed[source], r[colPos]+1)
	return w.index.confirm(r, source)
}

func (w *Writer) appendConfirmations() error {
	const most = 10_000 // to a record, which keeps it well within a block
	for _, source := range slices.Sorted(maps.Keys(w.confirmed)) {
		for records := range slices.Chunk(w.confirmed[source], most) {
			header, err := w.newHeader(Header{Confirms: &Confirmation{source, records}}, 0)
			if err != nil {
				return err
			}
			if err := w.appendRecord(record{header: part{data: header}}, part{}.digest()); err != nil {
				return err
			}
		}
	}
	clear(w.confirmed)
	return nil
}

// newHeader encodes h behind a salt, with room for more bytes.
func (w *Writer) newHeader(h Header, room int) ([]byte, error) {
	h.Recorded = w.now
	header := appender(newPart(64 + room))
	err := json.MarshalWrite(&header, &h)
	return header, err
}

func (w *Writer) appendEvent(entry *Entry, amends []int64) error {
	header, err := w.newHeader(Header{Amends: amends}, len(entry.bare))
	if err != nil {
		return err
	}
	// The event is encoded already, and becomes the header's last member.
	header = append(header[:len(header)-1], `,"event":`...)
	header = append(append(header, entry.bare...), '}')
	return w.appendRecord(record{part{data: header}, entry.body}, entry.bodyDigest)
}

func (w *Writer) appendRecord(r record, bodyDigest [sha256.Size]byte) error {
	w.tail.add(r)
	err := w.tree.add(leafOf(r.header.digest(), bodyDigest), func(index int64, hash tlog.Hash) error {
		return w.conn.exec(`INSERT INTO hashes VALUES (?, ?)`, index, hash[:])
	})
	if err != nil || len(w.tail.data) < blockSize {
		return err
	}
	return w.tail.seal(w.conn)
}
