package ledger

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawtrail/clawtrail/internal/event"
)

func TestABrokenLedgerIsKeptAndAnotherBegun(t *testing.T) {
	t.Parallel()
	original := witnessed(t)
	original.erase(Erasure{Senders: []string{"chat:id1"}})
	original.close()
	overwrite := func(name string, change func([]byte) []byte) func(*book) {
		return func(b *book) { must(b.t, os.WriteFile(b.path(name), change(contentOf(b.t, b.path(name))), 0o600)) }
	}
	for name, c := range map[string]struct {
		harm   func(*book)
		reason string
	}{
		"not a database": {overwrite(FileName, func(data []byte) []byte { return bytes.Repeat([]byte("x"), len(data)) }), "ledger_damaged"},
		"cut short":      {overwrite(FileName, func(data []byte) []byte { return data[:len(data)/2] }), "ledger_damaged"},
		"zeroed":         {overwrite(FileName, func(data []byte) []byte { clear(data[4096:]); return data }), "ledger_damaged"},
		"a table gone":   {func(b *book) { b.sql(`DROP TABLE blocks`) }, "ledger_damaged"},
		"a lost key":     {func(b *book) { must(b.t, os.Remove(b.path(KeyName))) }, "key_lost"},
		"a garbled key":  {overwrite(KeyName, func(data []byte) []byte { return data[:40] }), "key_lost"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := original.copyFor(t)
			c.harm(b)
			before := contentOf(t, b.path(FileName))
			_, err := OpenWriter(b.dir)
			if !Broken(err) {
				t.Fatalf("opening it: %v", err)
			}
			folder, err := SetAside(b.dir, err)
			must(t, err)
			b.commit(samples(0, 10, event.Poll)...)
			if !bytes.Equal(contentOf(t, filepath.Join(folder, FileName)), before) {
				t.Error("the broken file was changed")
			}
			same(t, "kept aside", KeptAside(b.dir), []string{folder})
			gap := b.events(Query{Actions: []string{"health.gap"}})[0]
			same(t, "the gap", []any{gap.Sequence, gap.Health.Reason, gap.Health.Place}, []any{int64(1), c.reason, filepath.Base(folder)})
			same(t, "replacements", len(b.verified().Replacements), 1)
			// The bans go with the key.
			lost := c.reason == "key_lost"
			same(t, "the erased person is back, and the gap says so", []bool{b.holds("Name1"), strings.Contains(gap.Message, "must be made again")}, []bool{lost, lost})
		})
	}
}

func TestAMissingLedgerIsOnRecord(t *testing.T) {
	b := newBook(t).commit(sample(0, event.Plugin))
	public := contentOf(t, b.path(PublicKeyName))
	b.close()
	must(t, os.Remove(b.path(PublicKeyName)))
	same(t, "replacements after losing the public key", len(b.commit().verified().Replacements), 0)
	same(t, "the public key", contentOf(t, b.path(PublicKeyName)), public)

	b.close()
	must(t, os.Remove(b.path(FileName)))
	same(t, "the reason", b.commit().events(Query{})[0].Health.Reason, "ledger_missing")
}

func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	b, backup := newBook(t).commit(samples(0, 100, event.Plugin)...), filepath.Join(t.TempDir(), "backup")
	must(t, b.w.Commit(&Batch{State: map[string][]byte{"sink/a": []byte("90")}}))
	r := b.reader()
	_, err := r.Backup(backup)
	must(t, err)
	if _, err := r.Backup(backup); err == nil {
		t.Error("a backup was overwritten")
	}
	must(t, r.Close())
	must(t, b.commit(samples(100, 200, event.Plugin)...).w.Commit(&Batch{State: map[string][]byte{"sink/a": []byte("200")}}))
	b.erase(Erasure{Senders: []string{"chat:id1"}})
	late := b.checkpoint()

	staged, err := Stage(b.dir, backup)
	must(t, err)
	b.close()
	must(t, b.keep(func(ctx context.Context, k Keeper) error { return k.Finish(ctx) }))
	same(t, "events", len(b.events(sampled)), 100)
	same(t, "the restore's record", b.events(Query{Actions: []string{"ledger.restored"}})[0].Sequence, 101)
	b.mustNotHold("Name1")
	if _, err := b.verify(late); err == nil || len(b.verified().Replacements) != 1 {
		t.Error("the restore does not show")
	}
	_, err = (&book{t: t, dir: staged.Replaced}).verify(late)
	must(t, err)

	b.prune(Pruning{Before: event.Now() + 1})
	b.reindex()
	r = b.reader()
	defer r.Close()
	cursor, _ := r.State("sink/a")
	if epochs, err := r.Epochs(); err != nil || len(epochs) != 1 || epochs[0].Began < event.Now()-event.Minute || string(cursor) != "90" {
		t.Errorf("epoch %v, %v; cursor %s", epochs, err, cursor)
	}

	(&book{t: t, dir: backup}).forge(1)
	_, err = Stage(b.dir, backup)
	if wantDamage(t, err, 1, "not what was written"); HasStaged(b.dir) {
		t.Error("a forged backup is staged")
	}
}
