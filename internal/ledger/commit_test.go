package ledger

import (
	"errors"
	"iter"
	"testing"

	"github.com/clawtrail/clawtrail/internal/event"
)

// amending yields the samples [from, to) through one encoder, and then last, if that is an error.
// A block holds some 300, so each batch amends the tail, and every tenth a block that was just sealed.
func amending(t *testing.T, from, to int, last error) iter.Seq2[*Batch, error] {
	return func(yield func(*Batch, error) bool) {
		var encoder Encoder
		for n := from; n < to; n += 100 {
			events := append(samples(n, n+100, event.Plugin), exited(n+95, 1))
			if n%1000 == 900 {
				events = append(events, exited(n-400, 2), sample(n-799, event.Poll))
			}
			batch := &Batch{State: map[string][]byte{"cursor": {1}}}
			encoder.Reset(0)
			for _, e := range events {
				entry, err := encoder.NewEntry(e)
				must(t, err)
				batch.Entries = append(batch.Entries, entry)
			}
			if !yield(batch, nil) {
				return
			}
		}
		if last != nil {
			yield(nil, last)
		}
	}
}

func TestALongTransactionAmendsItsOwnBlocksOrLeavesNothing(t *testing.T) {
	t.Parallel()
	b, failure := newBook(t).commit(samples(0, 100, event.Plugin)...), errors.New("no more batches")
	if err := b.w.CommitAll(amending(t, 100, 1900, failure)); !errors.Is(err, failure) {
		t.Fatalf("committing batches that end in an error: %v", err)
	}
	same(t, "records after the error", b.verified().Records, 100)
	state, err := b.w.conn.int(`SELECT count(*) FROM state`)
	same(t, "saved state", state, 0)

	must(t, errors.Join(err, b.w.CommitAll(amending(t, 100, 3000, nil))))
	same(t, "events", b.verified().Events, 3000)
	for n, e := range b.events(Query{}) {
		want := sample(n, event.Plugin)
		switch {
		case n%100 == 95 && n > 100:
			want.Command.ExitCode = new(1)
		case n%1000 == 500:
			want.Command.ExitCode = new(2)
		case n%1000 == 101:
			want.Evidence.Sources |= event.Poll
		}
		same(t, "a command", e.Command, want.Command)
		same(t, "its sources", e.Evidence.Sources, want.Evidence.Sources)
	}
}
