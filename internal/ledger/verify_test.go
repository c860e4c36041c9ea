package ledger

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/clawtrail/clawtrail/internal/event"
)

// witnessed returns a closed ledger in which record n holds event n-1, up to 1000. Record
// 1001 amends event 10, record 1002 confirms event 20, and 1003 to 1010 are fresh.
func witnessed(t testing.TB) *book {
	b := newBook(t).commit(samples(0, 1000, event.Plugin)...).commit(exited(10, 0), sample(20, event.Poll)).commit(samples(1000, 1008, event.Plugin)...)
	b.close()
	return b
}

// unindexed runs a statement that one of SQLite's indexes does not hear of.
func unindexed(index, statement string) func(*book) {
	return func(b *book) {
		b.sql(`CREATE TABLE kept AS SELECT * FROM sqlite_schema WHERE name = '` + index + `';
			PRAGMA writable_schema = ON; DELETE FROM sqlite_schema WHERE name = '` + index + `'`)
		b.sql(statement + `; PRAGMA writable_schema = ON; INSERT INTO sqlite_schema SELECT * FROM kept; DROP TABLE kept`)
	}
}

// rehash rewrites the marks to fit the records, and with tree the stored hashes too.
func rehash(b *book, tree bool) {
	b.tamper(func(c conn) {
		var f frontier
		var leaves []tlog.Hash
		must(b.t, c.replay(nil, func(d *digested) error {
			leaves = append(leaves[:d.pos%groupSize], d.leaf)
			return errors.Join(c.putMarks(d.pos/groupSize, leaves), f.add(0, d.leaf, func(level int, n int64, hash tlog.Hash) error {
				return c.exec(`UPDATE hashes SET hash = ? WHERE n = ? AND ?`, hash[:], tlog.StoredHashIndex(level, n), tree)
			}))
		}))
	})
}

func TestVerifyNamesTheFirstThingTamperedWith(t *testing.T) {
	t.Parallel()
	sql := func(script string) func(*book) { return func(b *book) { b.sql(script) } }
	records := func(n int64, change func([]record, int) []record) func(*book) {
		return func(b *book) { b.rewrite(n, change) }
	}
	const changed, disagrees, schema = "not what was written", "the index disagrees", "added, changed or removed"
	original := witnessed(t)
	for _, c := range []struct {
		name    string
		tamper  func(*book)
		record  int64
		says    string
		reindex bool // puts it right
	}{
		{"a changed command", func(b *book) { b.forge(301) }, 301, changed, false},
		{"two changed commands", func(b *book) { b.forge(701); b.forge(303) }, 303, changed, false},
		{"a changed fresh record", func(b *book) { b.forge(1004) }, 1004, changed, false},
		{"a changed earlier version", func(b *book) { b.forge(11) }, 11, changed, false},
		{"a changed sender", records(77, func(r []record, i int) []record {
			r[i].header.data = bytes.Replace(r[i].header.data, []byte(`"id0"`), []byte(`"id1"`), 1)
			return r
		}), 77, changed, false},
		{"a header that is not JSON", records(78, func(r []record, i int) []record { r[i].header.data[saltSize] = '?'; return r }), 78, changed, false},
		{"a removed record", records(120, func(r []record, i int) []record { return slices.Delete(r, i, i+1) }), 120, changed, false},
		{"an inserted record", records(130, func(r []record, i int) []record { return slices.Insert(r, i, r[0]) }), 130, changed, false},
		{"swapped records", records(140, func(r []record, i int) []record { r[i], r[i+5] = r[i+5], r[i]; return r }), 140, changed, false},
		{"an appended record", records(1010, func(r []record, _ int) []record { return append(r, r[0]) }), 1011, changed, false},
		{"a removed last record", records(1010, func(r []record, i int) []record { return r[:i] }), 1010, "its checkpoint covers 1010", false},
		{"an erased record", records(151, func(r []record, i int) []record { r[i] = r[i].erased(); return r }), 151, "no record says so", false},
		{"an erased record and its row", func(b *book) {
			b.rewrite(151, func(r []record, i int) []record { r[i] = r[i].erased(); return r })
			b.sql(`DELETE FROM events WHERE pos = 150`)
		}, 151, "no record says so", false},
		{"erased text", records(161, func(r []record, i int) []record { r[i].body = r[i].erased().body; return r }), 161, "a part of it", false},
		{"a folded group", func(b *book) { must(b.t, b.writer().transact(func() error { return b.w.fold(256, 512) })) }, 257, "no record says so", false},
		{"a removed first block", sql(`DELETE FROM blocks WHERE first = 0`), 1, "missing", false},
		{"a removed last block", sql(`DELETE FROM blocks WHERE first = 1002`), 1003, "its checkpoint covers", false},
		{"a garbled block", sql(`UPDATE blocks SET data = substr(data, 1, 999) WHERE first = 0`), 1, "cannot be decompressed", false},
		{"a sealed block called fresh", sql(`UPDATE blocks SET form = 0 WHERE first = 0`), 1, "", false},
		{"a fresh block called sealed", sql(`UPDATE blocks SET form = 1 WHERE first = 1002`), 1003, "", false},
		{"a block of no known form", sql(`UPDATE blocks SET form = 7 WHERE first = 1002`), 1003, "impossible form", false},
		{"a record and its mark", func(b *book) { b.forge(301); rehash(b, false) }, 257, "one of the 255", false},
		{"a record and all hashes", func(b *book) { b.forge(301); rehash(b, true) }, 0, "rewritten to hide which", false},
		{"a mark", sql(`UPDATE marks SET marks = zeroblob(1024) WHERE n = 1`), 257, "it is intact", false},
		{"a stored hash", sql(`UPDATE hashes SET hash = zeroblob(32) WHERE n = (SELECT min(n) FROM hashes)`), 1, "it is intact", false},
		{"the checkpoint", sql(`UPDATE meta SET value = replace(value, char(10) || '1010', char(10) || '1002') WHERE key = 'checkpoint'`), 0, "checkpoint is not valid", false},

		{"a removed row", sql(`DELETE FROM events WHERE pos IN (400, 600)`), 401, "leaves it out", true},
		{"a row's sender", sql(`UPDATE events SET scope = 1 WHERE pos = 410`), 411, disagrees, true},
		{"a row's tokens", sql(`UPDATE events SET output = 0 WHERE pos = 414`), 415, disagrees, true},
		{"a row's sources", sql(`UPDATE events SET sources = 12 WHERE pos = 415`), 416, disagrees, true},
		{"a row's place in the order", sql(`UPDATE events SET first = 0 WHERE pos = 416`), 417, disagrees, true},
		{"a row that shows an earlier version", sql(`UPDATE events SET pos = 10 WHERE pos = 1000`), 11, disagrees, true},
		{"a number as text", sql(`UPDATE events SET run = CAST(run AS TEXT) WHERE pos = 420`), 421, disagrees, true},
		{"a row of no record", sql(`UPDATE events SET pos = 5000 WHERE pos = 420`), 0, "no record holds", true},
		{"a renamed sender", sql(`UPDATE scopes SET sender = 'chat:other' WHERE session = 'session4.'`), 201, disagrees, true},
		{"a renamed path", sql(`UPDATE names SET name = '/other' WHERE name = '/file503.'`), 504, disagrees, true},
		{"a name as a blob", sql(`UPDATE names SET name = CAST(name AS BLOB) WHERE name = 'run7.'`), 0, "wrong type", true},
		{"an added name", sql(`INSERT INTO names VALUES (NULL, 8, 'never')`), 0, "no event has", true},
		{"a repeated name", func(b *book) {
			b.sql(`PRAGMA writable_schema = ON; UPDATE sqlite_schema SET sql = replace(sql, 'UNIQUE (kind, name)', 'UNIQUE (kind,name,id)') WHERE name = 'names'`)
			b.sql(`INSERT INTO names VALUES (9999, 8, 'run7.'); UPDATE events SET run = 9999 WHERE pos = 36; PRAGMA writable_schema = ON;
				UPDATE sqlite_schema SET sql = replace(sql, 'UNIQUE (kind,name,id)', 'UNIQUE (kind, name)') WHERE name = 'names'`)
		}, 0, `"names" is damaged`, true},
		{"a total", sql(`UPDATE totals SET input = input + 1 WHERE scope = 3`), 0, "the totals", true},
		{"a removed total", sql(`DELETE FROM totals WHERE scope = 3`), 0, "the totals", true},
		{"an added total", sql(`INSERT INTO totals SELECT scope, 5, ` + totalColumns + ` FROM totals WHERE scope = 3 LIMIT 1`), 0, "the totals", true},
		{"a row missing from an index", func(b *book) {
			b.sql(`UPDATE events SET run = -run WHERE pos = 430`)
			unindexed("events_by_run", `UPDATE events SET run = -run WHERE pos = 430`)(b)
		}, 0, `"events_by_run" disagrees`, true},
		{"a path missing from an index", func(b *book) {
			b.sql(`UPDATE events SET cost = path, path = 0 WHERE pos = 433`)
			unindexed("events_by_path", `UPDATE events SET path = cost, cost = 0 WHERE pos = 433`)(b)
		}, 0, `"events_by_path" disagrees`, true},
		{"the list of erasures", sql(`INSERT INTO meta VALUES ('landmarks', '{"lasting":[5]}')`), 0, "list of erasures", true},
		{"a trigger", sql(`CREATE TRIGGER hide AFTER INSERT ON events BEGIN DELETE FROM events WHERE pos = new.pos; END`), 0, schema, true},
		{"a view", sql(`CREATE VIEW other AS SELECT * FROM events`), 0, schema, true},
		{"a view for a table", sql(`ALTER TABLE events RENAME TO real; CREATE VIEW events AS SELECT * FROM real`), 0, schema, true},
		{"a dropped index", sql(`DROP INDEX events_by_id`), 0, schema, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			b := original.copyFor(t)
			c.tamper(b)
			b.close()
			_, err := b.verify(nil)
			wantDamage(t, err, c.record, c.says)

			// The writer puts the index right, and nothing else.
			w, err := OpenWriter(b.dir)
			if err == nil {
				_, err = w.Reindex()
				must(t, w.Close())
			}
			if _, after := b.verify(nil); c.reindex != (err == nil) || c.reindex != (after == nil) {
				t.Errorf("reindex said %v, and then verify said %v", err, after)
			}
		})
	}
}

func TestACheckpointKeptElsewhere(t *testing.T) {
	t.Parallel()
	b := newBook(t).commit(samples(0, 300, event.Plugin)...)
	early := b.checkpoint()
	b.close()
	rolledBack, rebuilt := b.copyFor(t), b.copyFor(t)
	late := b.commit(samples(300, 320, event.Plugin)...).checkpoint()
	mailed := "\ufeff\r\n  " + strings.ReplaceAll(string(early), "\n", " \r\n  ")
	for _, checkpoint := range [][]byte{early, late, []byte(mailed)} {
		_, err := b.verify(checkpoint)
		must(t, err)
	}

	rolledBack.verified()
	_, err := rolledBack.verify(late)
	wantDamage(t, err, 301, "rolled back")

	rebuilt.commit(samples(301, 340, event.Plugin)...).verified()
	_, err = rebuilt.verify(late)
	wantDamage(t, err, 0, "rebuilt")

	if _, err := newBook(t).commit().verify(late); err == nil || !strings.Contains(err.Error(), "not signed by the key") {
		t.Errorf("a checkpoint of another ledger: %v", err)
	}
}

func TestTheWriterBuildsOnNothingThatWasTamperedWith(t *testing.T) {
	t.Parallel()
	original := witnessed(t)
	for name, tamper := range map[string]func(*book){
		"the record":            func(b *book) { b.forge(301) },
		"the record and hashes": func(b *book) { b.forge(301); rehash(b, false) },
		"the row's sources":     func(b *book) { b.sql(`UPDATE events SET sources = sources | 4 WHERE pos = 300`) },
		"the row's record":      func(b *book) { b.sql(`UPDATE events SET pos = 305 WHERE pos = 300`) },
		"the row's time":        func(b *book) { b.sql(`UPDATE events SET time = 1 WHERE pos = 300`) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := original.copyFor(t)
			tamper(b)
			_, before := b.verify(nil)

			b.commit(exited(300, 1), sample(2000, event.Plugin))
			gaps := b.events(Query{Actions: []string{"health.gap"}})
			if b.event(2000); len(gaps) != 1 || gaps[0].Health.Reason != "record_damaged" || b.w.tree.size != 1012 {
				t.Errorf("after a refused amendment: %d records, gaps %v", b.w.tree.size, gaps)
			}
			pruning := b.keep(func(ctx context.Context, k Keeper) error {
				_, err := k.Prune(ctx, Pruning{Before: timeOf(400)})
				return err
			})
			erasing := b.keep(func(ctx context.Context, k Keeper) error {
				_, err := k.Erase(ctx, Erasure{Sessions: []string{"session6."}})
				return err
			})
			_, after := b.verify(nil)
			if before == nil || after == nil || after.Error() != before.Error() || pruning == nil || erasing == nil || Broken(pruning) {
				t.Errorf("verify said %v and then %v; prune %v; erase %v", before, after, pruning, erasing)
			}
		})
	}
}

func TestTheWriterSealsNothingThatWasTamperedWith(t *testing.T) {
	t.Parallel()
	b := newBook(t).commit(samples(0, 300, event.Plugin)...) // all fresh, and the first in a whole group
	b.close()
	b.forge(1)
	before := contentOf(t, b.path(FileName))
	if _, err := OpenWriter(b.dir); !Broken(err) || !bytes.Equal(contentOf(t, b.path(FileName)), before) {
		t.Errorf("opening it gave %v, or changed it", err)
	}
}

func FuzzBlock(f *testing.F) {
	entry, _ := NewEntry(sample(0, event.Plugin))
	r := record{part{data: append(appendSalt(nil), `{"recorded":"2027-01-01T00:00:00.000Z","amends":[1],"erases":[[1,1]],"event":`+string(entry.bare)+`}`...)}, entry.body}
	f.Add(r.appendTo(r.erased().appendTo(nil)), int64(2))
	f.Fuzz(func(t *testing.T, data []byte, count int64) {
		records, err := splitRecords(data)
		var again []byte
		for _, r := range records {
			if again = r.appendTo(again); r.erased().leaf() != r.leaf() {
				t.Error("erasing changed a leaf")
			}
		}
		if reread, _ := splitRecords(again); len(reread) != len(records) || err == nil && len(again) > len(data) {
			t.Error("records did not survive being written again")
		}
		v := newVerifier(conn{})
		all, _ := digestBlock(block{0, count, fresh, data}, func(record) bool { return true })
		for i := range all {
			_ = v.interpret(&all[i])
		}
		_ = v.checkErasures()
	})
}

// BenchmarkVerify reads the ledger in $CLAWTRAIL_HOME, or makes one of 20,000 events.
func BenchmarkVerify(b *testing.B) {
	ledger := &book{t: b, dir: os.Getenv("CLAWTRAIL_HOME")}
	if ledger.dir == "" {
		ledger = newBook(b).commit(samples(0, 20_000, event.Plugin)...)
	}
	var events int64
	for b.Loop() {
		events += ledger.verified().Events
	}
	b.ReportMetric(float64(events)/b.Elapsed().Seconds(), "events/s")
}
