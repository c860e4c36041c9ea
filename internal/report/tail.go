package report

import (
	"iter"
	"math/big"
	"slices"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// Journal lists records in the order in which they were appended, as a [ledger.Reader] does.
type Journal interface {
	Size() (int64, error)
	Records(after int64) iter.Seq2[ledger.Record, error]
}

// Tail follows a ledger, and gives each event once: when it first matches,
// which may be when an amendment names its sender.
type Tail struct {
	// Floor is where the listing began. What was already recorded before it stays out, however it is amended.
	Floor event.Time

	view        *View
	journal     Journal
	start, read int64   // sequence numbers
	given       big.Int // a bit for each event, at the sequence number of its first version
}

// Tail starts to follow journal from its present end.
func (v *View) Tail(journal Journal) (*Tail, error) {
	size, err := journal.Size()
	return &Tail{view: v, journal: journal, start: size, read: size}, err
}

// Fresh returns those of events that have not been given, and counts them as given.
func (t *Tail) Fresh(events []ledger.Found) []ledger.Found {
	return slices.DeleteFunc(events, func(found ledger.Found) bool {
		first := found.Cursor.First
		if t.given.Bit(int(first)) == 1 || first <= t.start && found.Time < t.Floor {
			return true
		}
		t.given.SetBit(&t.given, int(first), 1)
		return false
	})
}

// Poll hands use the fresh events that have come to match filters since the last call.
func (t *Tail) Poll(filters map[string][]string, use func([]ledger.Found) error) error {
	for {
		var ids []event.ID
		for record, err := range t.journal.Records(t.read) {
			if err != nil {
				return err
			}
			if record.Event != nil {
				ids = append(ids, record.Event.Info.ID)
			} else if record.Confirms != nil && len(filters["source"]) > 0 {
				if ids, err = t.appendIDs(ids, record.Confirms.Records); err != nil {
					return err
				}
			}
			if t.read = record.Sequence; len(ids) >= batchSize {
				break
			}
		}
		if len(ids) == 0 {
			return nil
		}
		// A name or a short id may stand for something that has only now appeared.
		q, err := t.view.Query(filters)
		if err != nil {
			return err
		}
		for q.IDs = range slices.Chunk(ids, batchSize) {
			if err := t.view.Batches(q, func(batch []ledger.Found) error { return use(t.Fresh(batch)) }); err != nil {
				return err
			}
		}
	}
}

func (t *Tail) appendIDs(ids []event.ID, sequences []int64) ([]event.ID, error) {
	for _, sequence := range sequences {
		for record, err := range t.journal.Records(sequence - 1) {
			if err != nil {
				return nil, err
			}
			if record.Event != nil {
				ids = append(ids, record.Event.Info.ID)
			}
			break
		}
	}
	return ids, nil
}
