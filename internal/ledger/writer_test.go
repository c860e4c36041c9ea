package ledger

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"golang.org/x/mod/sumdb/tlog"
	"zombiezen.com/go/sqlite"

	"github.com/clawtrail/clawtrail/internal/event"
)

func TestTreeAndProofsAreThoseOfTlog(t *testing.T) {
	t.Parallel()
	b := newBook(t)
	var stored []tlog.Hash
	reference := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, err error) {
		for _, i := range indexes {
			hashes = append(hashes, stored[i])
		}
		return hashes, nil
	})
	size := 0
	for _, next := range []int{1, 2, 3, 255, 256, 257, 511, 512, 700, 1024, 1300} {
		b.commit(samples(size, next, event.Plugin)...).close()
		w := b.writer()
		for ; size < next; size++ {
			r, err := w.at(int64(size))
			must(t, err)
			header, body := r.header.digest(), r.body.digest()
			more, err := tlog.StoredHashes(int64(size), append(header[:], body[:]...), reference)
			must(t, err)
			stored = append(stored, more...)
		}
		root, err := tlog.TreeHash(int64(size), reference)
		must(t, err)
		head, err := OpenCheckpoint(b.checkpoint(), w.keys.verifier)
		must(t, err)
		same(t, "the signed tree", head, tlog.Tree{N: int64(size), Hash: root})
		for pos := int64(0); pos < head.N; pos += 1 + head.N/40 {
			got, err := tlog.ProveRecord(head.N, pos, &w.signedRecords)
			want, wantErr := tlog.ProveRecord(head.N, pos, reference)
			must(t, errors.Join(err, wantErr))
			same(t, "a proof", got, want)
		}
	}
}

func TestASightingAmendsConfirmsOrChangesNothing(t *testing.T) {
	b := newBook(t).commit(sample(0, event.Plugin))
	b.commit(sample(0, event.Plugin), exited(7, 1))
	same(t, "records after a repeat and a patch of nothing", b.verified().Records, 1)

	b.commit(sample(0, event.Poll)).commit(sample(0, event.Poll))
	same(t, "records after two confirmations", b.verified().Records, 2)
	same(t, "sequence", b.event(0).Sequence, 1)
	same(t, "sources", b.event(0).Evidence.Sources, event.Plugin|event.Poll)

	weaker := sample(0, event.OTLP)
	weaker.Command.Command, weaker.Command.Host = "other", "sandbox"
	b.commit(exited(0, 3), weaker)
	e := b.event(0)
	same(t, "the merged event", fmt.Sprint(e.Sequence, *e.Command.ExitCode, e.Command.Command, e.Command.Host), "4 3echo text0.sandbox")
	same(t, "sources", e.Evidence.Sources, event.Plugin|event.Poll|event.OTLP)
	same(t, "events", b.verified().Events, 1)
}

func TestReplacesJoinsAProvisionalEventToItsTwin(t *testing.T) {
	loose, twin := sample(0, event.Plugin), sample(1, event.Poll)
	loose.Turn.ID, twin.Command.Host = "", "gateway"
	b := newBook(t).commit(loose, twin)
	b.commit(&event.Event{Info: event.Info{ID: idOf(1), Replaces: idOf(0)}, Evidence: event.Evidence{Sources: event.Plugin}})
	e := b.event(1)
	same(t, "the joined event", []string{e.Command.Command, e.Command.Host, e.Turn.ID}, []string{"echo text0.", "gateway", "run0."})
	same(t, "events", b.verified().Events, 1)
	same(t, "commands in the totals", b.totals(Query{}).Commands, 1)
}

func TestTheIndexKeepsNoNameThatNoEventHas(t *testing.T) {
	weaker, stronger := sample(3, event.OTLP), sample(3, event.Plugin)
	weaker.Sender.ID, weaker.File.Path, stronger.Sender.ID, stronger.Turn.ID = "guessed", "/guessed", "known", "another"
	b := newBook(t).commit(sample(3, event.Poll)).commit(weaker).commit(stronger)
	b.verified()
	r := b.reader()
	defer r.Close()
	senders, err := r.Senders()
	must(t, err)
	same(t, "senders", senders, map[string][]string{"chat:known": {"Name0"}})
}

func TestRecordsAreSealedAndSurviveReopening(t *testing.T) {
	t.Parallel()
	b := newBook(t)
	for n := 0; n < 1200; n += 40 {
		if b.commit(samples(n, n+40, event.Plugin)...); n%120 == 0 {
			b.close()
		}
	}
	forms := map[int64]int{}
	must(t, b.writer().conn.each(selectBlocks, func(s *sqlite.Stmt) error { forms[scanBlock(s).form]++; return nil }))
	if forms[sealed] < 2 || forms[fresh] == 0 {
		t.Errorf("blocks by form: %v", forms)
	}
	same(t, "records", b.verified().Records, 1200)
	for n, e := range b.events(Query{}) {
		same(t, "output", e.Command.Output, sample(n, 0).Command.Output)
	}
}

func TestAFailedCommitLeavesNothing(t *testing.T) {
	t.Parallel()
	b := newBook(t).commit(samples(0, 200, event.Plugin)...)
	pages, err := b.w.conn.int(`PRAGMA page_count`)
	must(t, errors.Join(err, b.w.conn.eachOnce(fmt.Sprint(`PRAGMA max_page_count = `, pages+30), nil)))
	big := func() *Batch {
		batch := batchOf(t, slices.Concat([]*event.Event{exited(1, 1), sample(2, event.Poll)}, samples(200, 1500, event.Plugin))...)
		batch.State = map[string][]byte{"cursor": []byte("1500")}
		return batch
	}
	if err := b.w.Commit(big()); !Unwritable(err) || Broken(err) {
		t.Fatalf("committing to a full database: %v", err)
	}
	same(t, "records after the failure", b.verified().Records, 200)
	state, err := b.w.conn.int(`SELECT count(*) FROM state`)
	same(t, "saved state", state, 0)

	must(t, errors.Join(err, b.w.conn.eachOnce(`PRAGMA max_page_count = 1000000`, nil), b.w.Commit(big())))
	v := b.verified()
	same(t, "records and events", []int64{v.Records, v.Events}, []int64{1502, 1500})
}

func TestOneWriter(t *testing.T) {
	b := newBook(t).commit()
	if _, err := OpenWriter(b.dir); !errors.Is(err, ErrLocked) {
		t.Errorf("a second writer got %v", err)
	}
}

// Whatever happens, the ledger verifies, and a rebuilt index answers as the one that grew.
func TestRandomHistories(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		rng, b, size := rand.New(rand.NewPCG(seed, 7)), newBook(t), 60
		b.commit(samples(0, size, event.Plugin)...)
		for range 40 {
			switch n := rng.IntN(size); rng.IntN(12) {
			case 0:
				b.close()
			case 1:
				b.prune(Pruning{Before: timeOf(n / 2)})
			case 2:
				b.erase(Erasure{Sessions: []string{sample(n, 0).Session.ID}})
			case 3:
				b.erase(Erasure{Secret: []byte(fmt.Sprint("text", n, "."))})
			case 4:
				b.commit(&event.Event{Info: event.Info{ID: idOf(n), Replaces: idOf(rng.IntN(size))}, Evidence: event.Evidence{Sources: event.Poll}})
			case 5, 6:
				moved := sample(n, event.Plugin)
				moved.Time, moved.Turn.ID = moved.Time+event.Hour, "moved"
				b.commit(moved, exited(rng.IntN(size), 1), sample(n, event.OTLP))
			case 7, 8:
				b.commit(samples(n, min(n+30, size), event.Poll)...)
			default:
				b.commit(samples(size, size+70, event.Plugin)...)
				size += 70
			}
		}
		b.verified()
		events, totals := b.events(sampled), b.totals(Query{Until: timeOf(1e6)})
		b.reindex()
		b.verified()
		same(t, "events", b.events(sampled), events)
		same(t, "totals", b.totals(Query{Until: timeOf(1e6)}), totals)
	}
}
