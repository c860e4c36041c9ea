package fleet

import (
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// epochs turns a ledger's sequence numbers, which go back after a restore, into positions, which only rise.
type epochs []ledger.Epoch

// A span is the first and the last of a run of positions.
type span = ledger.Range

// start allows a million records for each millisecond before the epoch began, which no ledger can have written.
func start(e ledger.Epoch) int64 { return int64(e.Began) << 20 }

// position is the sequence number itself, until the ledger first takes another's place.
func (list epochs) position(sequence int64) int64 {
	var base int64
	for _, e := range list {
		if e.First <= sequence {
			base = start(e)
		}
	}
	return base + sequence
}

// spans returns the positions of the records in r, and no others.
func (list epochs) spans(r ledger.Range) (spans []span) {
	for _, e := range list {
		if r[0] < e.First && e.First <= r[1] {
			spans, r[0] = append(spans, span{list.position(r[0]), list.position(e.First - 1)}), e.First
		}
	}
	return append(spans, span{list.position(r[0]), list.position(r[1])})
}

// lost returns the positions of all that the ledger may have sent once, and has lost since.
func (list epochs) lost() (spans []span) {
	for _, e := range list {
		spans = append(spans, span{list.position(e.First-1) + 1, list.position(e.First) - 1})
	}
	return spans
}

func inSpan(s span) object { return between("index.position", object{"gte": s[0], "lte": s[1]}) }
