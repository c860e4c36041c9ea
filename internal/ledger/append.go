package ledger

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"

	"github.com/goccy/go-json/v2"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/clawtrail/clawtrail/internal/event"
)

// putAll records entries, many at a time until one turns out to be known.
func (w *Writer) putAll(all []Entry) (err error) {
	allNew := true
	for entries := range slices.Chunk(all, rowsAtOnce) {
		indexed := false
		if allNew && len(entries) == rowsAtOnce && !slices.ContainsFunc(entries, w.needsCare) {
			indexed, err = w.index.addAll((*[rowsAtOnce]Entry)(entries), w.tree.size)
			allNew = indexed
		}
		for i := 0; i < len(entries) && err == nil; i++ {
			if indexed {
				err = w.appendUnder(w.plainHeader, &entries[i])
			} else {
				err = w.put(&entries[i])
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// needsCare reports whether entry cannot be recorded as it is, even if its id is new.
func (w *Writer) needsCare(entry Entry) bool {
	return entry.event.IsPatch() || !entry.event.Info.Replaces.IsZero() || w.limits.mayConcern(&entry)
}

// put records a new event, or what entry adds to a known one.
func (w *Writer) put(entry *Entry) error {
	e := entry.event
	if !w.needsCare(*entry) {
		added, err := w.index.add(e, w.tree.size, w.tree.size)
		if err != nil {
			return err
		}
		if added {
			return w.appendUnder(w.plainHeader, entry)
		}
	}
	rows, known, err := w.versions(e.Info.Replaces, e.Info.ID)
	if damage, ok := errors.AsType[*DamageError](err); ok {
		w.refused = append(w.refused, damage) // one bad record must not stop the recording
		return nil
	} else if err != nil {
		return err
	}
	if e, err = entry.whole(); err != nil {
		return err
	}
	return w.amend(e, rows, known)
}

// amend merges e with the versions that the ledger has of it, if any.
func (w *Writer) amend(e *event.Event, rows []*row, known *event.Event) error {
	merged := e
	switch {
	case known == nil && (e.IsPatch() || w.limits.refuses(e)), known != nil && known.Content.Retention == event.Erased:
		return nil
	case known != nil:
		merged = event.Merge(known, e)
	}
	merged, err := w.limits.scrub(merged, latest)
	if err != nil {
		return err
	}
	if merged.Content.Retention == event.Erased {
		return w.supersede(rows, merged, true)
	}
	if len(rows) == 1 {
		if same, err := saysTheSame(known, merged); err != nil {
			return err
		} else if same {
			return w.confirm(rows[0], merged.Evidence.Sources&^known.Evidence.Sources)
		}
	}
	return w.supersede(rows, merged, false)
}

// supersede records e in place of the versions in rows. With erase, they and all before them go.
func (w *Writer) supersede(rows []*row, e *event.Event, erase bool) error {
	var h Header
	for _, r := range rows {
		h.Amends = append(h.Amends, r[colPos]+1)
	}
	entry, err := NewEntry(e)
	if err == nil && erase {
		h.Amends, h.Erases, err = w.doom(h.Amends)
	}
	if err == nil {
		err = w.index.replace(rows, e, w.tree.size)
	}
	if err != nil {
		return err
	}
	return w.appendEvent(&entry, h)
}

// versions returns the rows under these ids, and their events as one.
func (w *Writer) versions(ids ...event.ID) (rows []*row, known *event.Event, err error) {
	if rows, err = w.index.find(ids...); err != nil {
		return nil, nil, err
	}
	for _, r := range rows {
		version, err := w.eventOf(r, record.decode)
		if err != nil {
			return nil, nil, err
		}
		if known == nil || version.Content.Retention == event.Erased {
			known = version
		} else if known.Content.Retention != event.Erased {
			known = event.Merge(known, version)
		}
	}
	return rows, known, nil
}

// eventOf returns the event that r lists, trusting neither the row nor the record.
func (w *Writer) eventOf(r *row, decode func(record) (Header, error)) (*event.Event, error) {
	rec, err := w.at(r[colPos])
	if err != nil {
		return nil, err
	}
	h, err := decode(rec)
	e := h.Event
	if err != nil || e == nil || rec.body.erased || e.Info.ID != joinID(r[colIDHigh], r[colIDLow]) || int64(e.Time) != r[colTime] ||
		r[colSources] != int64(e.Evidence.Sources) && r[colSources] != w.vouch(r[colPos], event.Source(r[colSources])) {
		return nil, damaged(r[colPos], "the index disagrees with it")
	}
	e.Evidence.Sources = event.Source(r[colSources])
	return e, nil
}

// vouch returns the sources column for a record that has been confirmed. No
// one record holds these sources, so a keyed tag above them shows that they are the writer's.
func (w *Writer) vouch(pos int64, sources event.Source) int64 {
	var text [sha256.Size + 9]byte
	binary.BigEndian.PutUint64(text[copy(text[:], w.keys.ownKey):], uint64(pos))
	text[len(text)-1] = byte(sources)
	tag := sha256.Sum256(text[:])
	return int64(binary.BigEndian.Uint32(tag[:])>>1&^0xff) | int64(sources)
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
	return w.index.setSources(r, w.vouch(r[colPos], event.Source(r[colSources])|source))
}

func (w *Writer) appendConfirmations() error {
	const most = 10_000 // to a record, which keeps it well within a block
	for _, source := range slices.Sorted(maps.Keys(w.confirmed)) {
		for records := range slices.Chunk(w.confirmed[source], most) {
			header, err := w.encodeHeader(Header{Confirms: &Confirmation{source, records}})
			if err != nil {
				return err
			}
			if err := w.appendRecord(record{header: part{data: append(appendSalt(nil), header...)}}, part{}.digest()); err != nil {
				return err
			}
		}
	}
	clear(w.confirmed)
	return nil
}

// appendRefusals records the sightings that were not merged into damaged records.
func (w *Writer) appendRefusals() error {
	if len(w.refused) == 0 {
		return nil
	}
	e := ownEvent(event.Gap, event.Health{Reason: "record_damaged", Count: new(int64(len(w.refused)))},
		fmt.Sprintf("later sightings of %d events were not recorded, since the ledger is damaged (%v): run 'clawtrail verify'", len(w.refused), w.refused[0]))
	w.refused = nil
	return w.appendOwn(e, Header{})
}

// ownEvent returns an event about the ledger.
func ownEvent(action event.Action, health event.Health, message string) *event.Event {
	now := event.Now()
	hostname, _ := os.Hostname() // absent if unknown
	health.Component = "ledger"
	e := &event.Event{
		Time: now, Info: event.Info{Action: action, ID: event.NewID(now, string(appendSalt(nil)))}, Message: message, Health: &health,
		Evidence: event.Evidence{Sources: event.Recorder}, Endpoint: event.Endpoint{Hostname: hostname, OS: runtime.GOOS},
	}
	if action == event.Gap || action == event.LedgerRestored {
		e.Severity = event.SeverityHigh
	}
	return e
}

// appendOwn records an event about the ledger under h, unless it is on record already.
func (w *Writer) appendOwn(e *event.Event, h Header) error {
	pos := w.tree.size
	entry, err := NewEntry(e)
	if err != nil {
		return err
	}
	if added, err := w.index.add(e, pos, pos); err != nil || !added {
		return err
	}
	if w.landmarks.note(pos, &h) {
		w.limits.add(pos, h.Limits)
		if err := w.conn.setMeta(landmarksKey, w.landmarks.encode()); err != nil {
			return err
		}
	}
	return w.appendEvent(&entry, h)
}

func (w *Writer) encodeHeader(h Header) ([]byte, error) {
	h.Recorded = w.now
	return json.Marshal(&h)
}

// appendEvent records entry under h.
func (w *Writer) appendEvent(entry *Entry, h Header) error {
	header, err := w.encodeHeader(h)
	if err != nil {
		return err
	}
	return w.appendUnder(header, entry)
}

// appendUnder makes the event, which is encoded already, the header's last member.
func (w *Writer) appendUnder(header []byte, entry *Entry) error {
	header = append(append(appendSalt(w.scratch[:0]), header[:len(header)-1]...), `,"event":`...)
	w.scratch = append(append(header, entry.bare...), '}')
	return w.appendRecord(record{part{data: w.scratch}, entry.body}, entry.bodyDigest)
}

func (w *Writer) appendRecord(r record, bodyDigest [sha256.Size]byte) error {
	leaf := leafOf(r.header.digest(), bodyDigest)
	w.tail.add(r)
	w.open = append(w.open, leaf)
	err := w.tree.add(0, leaf, func(level int, n int64, hash tlog.Hash) error {
		if level == storedLevel {
			if err := w.conn.putMarks(n, w.open); err != nil {
				return err
			}
			w.open = w.open[:0]
		}
		return w.conn.exec(`INSERT INTO hashes VALUES (?, ?)`, tlog.StoredHashIndex(level, n), hash[:])
	})
	if err != nil || len(w.tail.data) < blockSize {
		return err
	}
	return w.tail.seal(w.conn)
}
