package ledger

import (
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/clawtrail/clawtrail/internal/event"
)

const landmarksKey = "landmarks"

// landmarks are the positions of the records that bear on all behind them. They are part of the index.
type landmarks struct {
	Lasting []int64 `json:"lasting,omitzero"` // with bans, or that replace a ledger; never pruned
	Horizon []int64 `json:"horizon,omitzero"` // the latest to say before when events were pruned
}

// note reports whether the record at pos is a landmark.
func (l *landmarks) note(pos int64, h *Header) bool {
	switch {
	case h.Replaces || len(h.Limits.Bans) > 0:
		l.Lasting = append(l.Lasting, pos)
	case h.Limits.Before != 0:
		l.Horizon = []int64{pos}
	default:
		return false
	}
	return true
}

func (l *landmarks) all() []int64 { return slices.Concat(l.Lasting, l.Horizon) }

func (l *landmarks) encode() []byte {
	data, _ := json.Marshal(l) // numbers cannot fail
	return data
}

func (c conn) landmarks() (l landmarks, err error) {
	data, err := c.meta(landmarksKey)
	if data != nil && json.Unmarshal(data, &l) != nil {
		err = damaged(nowhere, "the list of erasures cannot be read")
	}
	return l, err
}

// Epoch returns when this ledger last took the place of another, by a restore
// or after damage, or zero if it never has. A sequence number from an earlier
// epoch may stand for another record now. State that was saved with the
// records, such as a cursor, is of the same history as they are.
func (r *Reader) Epoch() (epoch event.Time, err error) {
	err = r.conn.snapshot(func() error {
		l, err := r.conn.landmarks()
		cache := recordCache{conn: r.conn}
		for i := len(l.Lasting) - 1; i >= 0 && err == nil && epoch == 0; i-- {
			var h Header
			if h, err = cache.decode(l.Lasting[i]); h.Replaces {
				epoch = h.Recorded
			}
		}
		return err
	})
	return epoch, err
}
