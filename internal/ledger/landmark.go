package ledger

import (
	"slices"

	"github.com/goccy/go-json/v2"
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
