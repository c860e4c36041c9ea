package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"reflect"
	"slices"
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

// A batch's events are indexed many at a time, which must give what one at a time does.
func TestKnownEventsAmongNewOnesChangeNothingElse(t *testing.T) {
	t.Parallel()
	for seed := range uint64(6) {
		stream := func() (events []*event.Event) {
			random := rand.New(rand.NewPCG(seed, 0))
			for n := range 400 {
				if events = append(events, sample(n, event.Plugin)); random.IntN(5+15*int(seed)) == 0 {
					again := sample(n-random.IntN(min(n+1, 1<<random.IntN(8))), event.Poll)
					if random.IntN(2) == 0 {
						again.Turn.ID, again.Session.ID = fmt.Sprint("turned away", n), fmt.Sprint("turned away", n)
					}
					events = append(events, again)
				}
			}
			return events
		}
		together, apart := newBook(t), newBook(t)
		for events := range slices.Chunk(stream(), 3*rowsAtOnce) {
			together.commit(events...)
		}
		var batches []*Batch
		for _, e := range stream() {
			batches = append(batches, batchOf(t, e))
		}
		must(t, apart.writer().Commit(batches...))
		same(t, "events", together.verified().Events, 400)
		got, want := together.events(Query{}), apart.events(Query{})
		for i := range want {
			got[i].Sequence, want[i].Sequence = 0, 0
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("seed %d: the events differ", seed)
		}
		together.close()
		together.mustNotHold("turned away")
	}
}

func TestASightingThatIsTurnedAwayLeavesNoName(t *testing.T) {
	b, events := newBook(t).commit(sample(0, event.Plugin)), samples(1, 1+rowsAtOnce, event.Plugin)
	// The first repeats its neighbour, which only the second, of a recorded event, brings to light.
	events[1], events[2] = sample(1, event.Poll), sample(0, event.Poll)
	events[1].Turn.ID, events[2].Turn.ID = "turned away", "turned away too"
	same(t, "events", b.commit(events...).verified().Events, rowsAtOnce-1)
	b.close()
	b.mustNotHold("turned away")
}

func TestLargeCommitsAreCopiedBesideTheNext(t *testing.T) {
	t.Parallel()
	b := newBook(t).commit(samples(0, busyCommit, event.Plugin)...)
	inFile := func(n int) bool { return bytes.Contains(contentOf(t, b.path(FileName)), []byte(sample(n, 0).Turn.ID)) }
	same(t, "the first commit is in the file", inFile(0), false)
	b.commit(sample(busyCommit, event.Plugin))
	same(t, "the first commit is in the file after the second", inFile(0), true)
	b.commit(sample(busyCommit+5, event.Plugin))
	same(t, "a small commit is in the file after the next", inFile(busyCommit), false)
	limit, err := b.w.conn.int(`PRAGMA journal_size_limit`)
	must(t, err)
	same(t, "the log's limit is back", limit < busyLog, true)
	same(t, "events", b.verified().Events, busyCommit+2)
}
