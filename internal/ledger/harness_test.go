package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	"zombiezen.com/go/sqlite"
	"zombiezen.com/go/sqlite/sqlitex"

	"github.com/clawtrail/clawtrail/internal/event"
)

// All events in these tests are synthetic. The nth is n seconds behind longAgo.
const longAgo = event.Time(1_700_000_000_000)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func timeOf(n int) event.Time { return longAgo + event.Time(n)*event.Second }

func idOf(n int) event.ID { return event.NewID(timeOf(n), strconv.Itoa(n)) }

// sample returns the nth event, as a source saw it. Runs have 5 events and sessions 50, and 3 people take turns.
func sample(n int, source event.Source) *event.Event {
	rng := rand.New(rand.NewPCG(1, uint64(n)))
	e := &event.Event{Time: timeOf(n), Info: event.Info{ID: idOf(n), Action: event.CommandExecuted}, Evidence: event.Evidence{Sources: source}}
	e.Sender = event.Sender{ID: fmt.Sprint("id", n/5%3), Name: fmt.Sprint("Name", n/5%3), Channel: "chat", Basis: event.BasisRun}
	e.Session.ID, e.GenAI.Conversation.ID, e.Turn.ID = fmt.Sprint("session", n/50, "."), fmt.Sprint("key", n/50, "."), fmt.Sprint("run", n/5, ".")
	switch n % 5 {
	case 3:
		e.Info.Action, e.File.Path, e.Tool.Name = event.FileRead, fmt.Sprint("/file", n, "."), "read"
	case 4:
		e.Info.Action, e.Model, e.GenAI.Usage = event.TokenUsage, "model", &event.Usage{Input: 100, Output: int64(n)}
	default:
		e.Command.Command, e.Tool.Name = fmt.Sprint("echo text", n, "."), "exec"
		for range 20 {
			e.Command.Output += strconv.FormatUint(rng.Uint64(), 36)
		}
	}
	return e
}

func samples(from, to int, source event.Source) (events []*event.Event) {
	for n := from; n < to; n++ {
		events = append(events, sample(n, source))
	}
	return events
}

// exited returns a patch that gives the nth event an exit code.
func exited(n, code int) *event.Event {
	return &event.Event{Info: event.Info{ID: idOf(n)}, Command: event.Command{ExitCode: &code}, Evidence: event.Evidence{Sources: event.Plugin}}
}

// A book is a ledger under test.
type book struct {
	t   testing.TB
	dir string
	w   *Writer
}

func newBook(t testing.TB) *book { return &book{t: t, dir: t.TempDir()} }

func (b *book) writer() *Writer {
	b.t.Helper()
	if b.w == nil {
		var err error
		b.w, err = OpenWriter(b.dir)
		must(b.t, err)
		b.t.Cleanup(b.close)
	}
	return b.w
}

func (b *book) close() {
	if b.w != nil {
		must(b.t, b.w.Close())
		b.w = nil
	}
}

// copyFor returns a copy of b, which must be closed.
func (b *book) copyFor(t testing.TB) *book {
	c := newBook(t)
	must(t, os.CopyFS(c.dir, os.DirFS(b.dir)))
	return c
}

func (b *book) path(name string) string { return filepath.Join(b.dir, name) }

func batchOf(t testing.TB, events ...*event.Event) *Batch {
	batch := new(Batch)
	for _, e := range events {
		entry, err := NewEntry(e)
		must(t, err)
		batch.Entries = append(batch.Entries, entry)
	}
	return batch
}

func (b *book) commit(events ...*event.Event) *book {
	b.t.Helper()
	must(b.t, b.writer().Commit(batchOf(b.t, events...)))
	return b
}

func (b *book) reader() *Reader {
	b.t.Helper()
	r, err := Open(b.dir)
	must(b.t, err)
	return r
}

func (b *book) verify(checkpoint []byte) (Verified, error) {
	r, err := OpenRecords(b.dir)
	must(b.t, err)
	defer r.Close()
	return r.Verify(nil, checkpoint)
}

func (b *book) verified() Verified {
	b.t.Helper()
	v, err := b.verify(nil)
	must(b.t, err)
	return v
}

func (b *book) checkpoint() []byte {
	r := b.reader()
	defer r.Close()
	checkpoint, err := r.Checkpoint()
	must(b.t, err)
	return checkpoint
}

func (b *book) events(q Query) []*event.Event {
	b.t.Helper()
	r := b.reader()
	defer r.Close()
	events, err := r.Collect(q)
	must(b.t, err)
	return events
}

func (b *book) event(n int) *event.Event {
	b.t.Helper()
	events := b.events(Query{IDs: []event.ID{idOf(n)}})
	if len(events) != 1 {
		b.t.Fatalf("event %d is there %d times", n, len(events))
	}
	return events[0]
}

var sampled = Query{Sources: event.Plugin | event.Poll}

func (b *book) totals(q Query) (sum Totals) {
	r := b.reader()
	defer r.Close()
	must(b.t, r.Totals(q, func(s *Slice) { sum.Add(&s.Totals) }))
	return sum
}

// keep runs work with a keeper.
func (b *book) keep(work func(context.Context, Keeper) error) error {
	w := b.writer()
	r := b.reader()
	defer r.Close()
	return work(b.t.Context(), Keeper{r, func(task func(*Writer) error) error { return task(w) }})
}

func (b *book) prune(p Pruning) (done Pruned) {
	b.t.Helper()
	must(b.t, b.keep(func(ctx context.Context, k Keeper) (err error) { done, err = k.Prune(ctx, p); return err }))
	return done
}

func (b *book) erase(what Erasure) (done Erased) {
	b.t.Helper()
	must(b.t, b.keep(func(ctx context.Context, k Keeper) (err error) { done, err = k.Erase(ctx, what); return err }))
	return done
}

func (b *book) reindex() {
	b.t.Helper()
	_, err := b.writer().Reindex()
	must(b.t, err)
}

// tamper changes the database as somebody with write access to the file would.
func (b *book) tamper(change func(conn)) {
	c, err := openConn(b.path(FileName), sqlite.OpenReadWrite)
	must(b.t, err)
	change(c)
	must(b.t, c.Close())
}

func (b *book) sql(script string) {
	b.t.Helper()
	b.tamper(func(c conn) { must(b.t, sqlitex.ExecuteScript(c.Conn, script, nil)) })
}

// rewrite changes the records of the block that holds record n, which is the ith there.
func (b *book) rewrite(n int64, change func(records []record, i int) []record) {
	b.tamper(func(c conn) {
		old, err := (&recordCache{conn: c}).blockAt(n - 1)
		must(b.t, err)
		changed := sealedBlock(old.first, change(old.records, int(n-1-old.first)))
		if changed.form = old.form; old.form == fresh {
			changed.data, err = decompressor().DecodeAll(changed.data, nil)
		}
		must(b.t, errors.Join(err, c.putBlock(changed)))
	})
}

// forge changes the command of record n.
func (b *book) forge(n int64) {
	b.rewrite(n, func(records []record, i int) []record {
		records[i].body.data = bytes.Replace(records[i].body.data, []byte("echo"), []byte("true"), 1)
		return records
	})
}

// holds reports whether text is anywhere in the ledger's files, or in a block once that is decompressed.
func (b *book) holds(text string) (found bool) {
	names, err := filepath.Glob(b.path("ledger.*"))
	must(b.t, err)
	for _, name := range names {
		data := contentOf(b.t, name)
		found = found || bytes.Contains(data, []byte(text))
	}
	r := b.reader()
	defer r.Close()
	must(b.t, r.conn.each(selectBlocks+`WHERE form = 1`, func(s *sqlite.Stmt) error {
		data, err := decompressor().DecodeAll(scanBlock(s).data, nil)
		found = found || bytes.Contains(data, []byte(text))
		return err
	}))
	return found
}

func (b *book) mustNotHold(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		if b.holds(text) {
			b.t.Errorf("the ledger's files still hold %q", text)
		}
	}
}

func contentOf(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

// wantDamage requires err to name record n, or none for zero, and to say something.
func wantDamage(t testing.TB, err error, n int64, says string) {
	t.Helper()
	damage, ok := errors.AsType[*DamageError](err)
	if !ok || damage.Sequence != n || !bytes.Contains([]byte(damage.Reason), []byte(says)) {
		t.Errorf("got %v, want record %d and %q", err, n, says)
	}
}
