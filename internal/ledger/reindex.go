package ledger

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clawtrail/clawtrail/internal/event"
)

var errOtherIndex = errors.New("its index was made by another release of clawtrail: run 'clawtrail reindex'")

func (c conn) indexIsCurrent() (bool, error) {
	version, err := c.meta("index")
	return string(version) == indexVersion, err
}

// Reindex rebuilds the index and the totals from the records, if those verify,
// and records that it did. It returns the number of events.
func (w *Writer) Reindex() (events int64, err error) {
	// SQLite keeps a copy of each page of a table while it drops it.
	if err := w.conn.eachOnce(`PRAGMA temp_store = FILE`, nil); err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, w.conn.eachOnce(`PRAGMA temp_store = MEMORY`, nil)) }()
	err = w.transact(func() error {
		v := newVerifier(w.conn)
		if err := v.checkRecords(w.tree.tree()); err != nil {
			return err
		}
		if err := w.resetSchema(); err != nil {
			return err
		}
		w.index, w.limits, w.landmarks = newIndexer(w.conn), newLimiter(w.keys.ownKey), v.landmarks
		if err := w.conn.replay(nil, func(d *digested) error {
			if d.Event == nil {
				return nil
			}
			if d.Limits.Before != 0 || len(d.Limits.Bans) > 0 {
				w.limits.add(d.pos, d.Limits)
			}
			if s := v.slots.at(d.pos); s.print != 0 {
				events++
				return w.reindexEvent(d, s)
			}
			return nil
		}); err != nil {
			return err
		}
		for key, value := range map[string][]byte{"index": []byte(indexVersion), landmarksKey: w.landmarks.encode()} {
			if err := w.conn.setMeta(key, value); err != nil {
				return err
			}
		}
		return w.appendOwn(ownEvent(event.LedgerReindexed, event.Health{Count: &events}, fmt.Sprintf("the index of %d events was rebuilt", events)), Header{})
	})
	return events, err
}

// resetSchema drops what somebody added to the database, and empties the index.
func (w *Writer) resetSchema() error {
	own, err := ownObjects()
	if err != nil {
		return err
	}
	have, err := w.conn.objects()
	for _, o := range have {
		// The tables of the records stay, even if they were changed.
		ours := slices.ContainsFunc(own, func(mine object) bool { return mine.kind == o.kind && mine.name == o.name })
		if err == nil && !ours && o.sql != "" {
			err = w.conn.eachOnce(fmt.Sprintf(`DROP %s IF EXISTS "%s"`, o.kind, strings.ReplaceAll(o.name, `"`, `""`)), nil)
		}
	}
	if err != nil {
		return err
	}
	return w.conn.script(indexSchema)
}

func (w *Writer) reindexEvent(d *digested, s *slot) error {
	first := d.pos - s.back
	added, err := w.index.add(d.Event, first, d.pos)
	if err == nil && !added {
		err = damaged(d.pos, "an earlier record holds the same event, and it does not amend that")
	}
	if err == nil && s.sources != d.Event.Evidence.Sources {
		var rows []*row
		if rows, err = w.index.find(d.Event.Info.ID); err == nil {
			err = w.index.setSources(rows[0], w.vouch(d.pos, s.sources))
		}
	}
	if err != nil || len(w.index.deltas) < maxRemembered {
		return err
	}
	return w.index.flush()
}
