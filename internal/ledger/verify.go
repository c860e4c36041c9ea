package ledger

import (
	"fmt"
	"hash/maphash"
	"path/filepath"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
	"zombiezen.com/go/sqlite"

	"github.com/clawtrail/clawtrail/internal/event"
)

// Verified describes a ledger that passed Verify.
type Verified struct {
	Ledger  string `json:"ledger"`
	Records int64  `json:"records"`
	Events  int64  `json:"events"`
	Root    string `json:"root"`
	// Witnessed is the number of records that the checkpoint kept elsewhere covers.
	Witnessed *int64 `json:"witnessed,omitzero"`
}

// Verify checks every record against the signed tree, and the index and totals
// against the records. With a checkpoint that was kept elsewhere, it also
// checks that the ledger still starts with what that covered. A nil key means
// the one beside the ledger. What it finds wrong is a *DamageError.
func (r *Reader) Verify(key note.Verifier, checkpoint []byte) (result Verified, err error) {
	if key == nil {
		if key, err = ReadPublicKey(filepath.Join(r.dir, PublicKeyName)); err != nil {
			return result, err
		}
	}
	v := verifier{conn: r.conn, seed: maphash.MakeSeed()}
	if checkpoint != nil {
		if v.witness, err = OpenCheckpoint(checkpoint, key); err != nil {
			return result, fmt.Errorf("the checkpoint cannot be used: %w", err)
		}
		result.Witnessed = &v.witness.N
	}
	err = r.conn.snapshot(func() error {
		head, err := r.conn.head(key)
		if err != nil {
			return err
		}
		if err := v.checkRecords(head); err != nil {
			return err
		}
		result.Ledger, result.Records, result.Root = key.Name(), head.N, head.Hash.String()
		result.Events, err = v.checkIndex()
		return err
	})
	return result, err
}

type verifier struct {
	conn    conn
	seed    maphash.Seed
	witness tlog.Tree
	tree    frontier

	// By position, what the index should say of each record.
	prints  []uint64 // zero if it should not list it
	firsts  []int64
	sources []event.Source
}

func (v *verifier) checkRecords(head tlog.Tree) error {
	if err := v.conn.replay(v.visit); err != nil {
		return err
	}
	switch size := v.tree.size; {
	case size != head.N:
		return damaged(min(size, head.N), "the ledger holds %d records and its checkpoint covers %d", size, head.N)
	case v.tree.tree() != head:
		return damaged(size>>storedLevel<<storedLevel, "it, or one of the records behind it, does not match the signed checkpoint")
	case size < v.witness.N:
		return damaged(size, "it is missing: the given checkpoint covers %d records, so the ledger was cut short or rolled back", v.witness.N)
	}
	return nil
}

func (v *verifier) visit(d *digested) error {
	err := v.tree.add(d.leaf, func(index int64, hash tlog.Hash) error {
		level, n := tlog.SplitStoredHashIndex(index)
		if stored, err := (storedTree{&recordCache{conn: v.conn}}).hash(level, n); err != nil || stored == hash {
			return err
		}
		return damaged(n<<level, "it, or one of the %d records behind it, does not match the tree", 1<<level-1)
	})
	if err != nil {
		return err
	}
	if v.tree.size == v.witness.N && v.tree.tree() != v.witness {
		return damaged(nowhere, "the first %d records are not those that the given checkpoint covers: the ledger was rebuilt", v.witness.N)
	}

	v.prints, v.firsts, v.sources = append(v.prints, 0), append(v.firsts, d.pos), append(v.sources, 0)
	if d.Confirms != nil {
		return d.eachEarlier(d.Confirms.Records, func(pos int64) { v.sources[pos] |= d.Confirms.Source })
	}
	if d.Event == nil {
		return damaged(d.pos, "it was erased, and no record says so")
	}
	l := listingOf(d.Event)
	l.row[colScope] = v.hash(l.scope)
	for i, text := range l.names {
		if text != "" {
			l.row[colAction+i] = v.hashName(name{min(colAction+i, colPath), text})
		}
	}
	v.prints[d.pos], v.sources[d.pos] = v.print(l.row), d.Event.Evidence.Sources
	return d.eachEarlier(d.Amends, func(pos int64) {
		v.prints[pos], v.firsts[d.pos] = 0, min(v.firsts[d.pos], v.firsts[pos])
	})
}

func (v *verifier) hash(scope Scope) int64 { return int64(maphash.Comparable(v.seed, scope)) }

func (v *verifier) hashName(n name) int64 { return int64(maphash.Comparable(v.seed, n)) }

// print fingerprints a row whose scope and names are given by their hashes, less the columns that change later.
func (v *verifier) print(r row) uint64 {
	r[colFirst], r[colPos], r[colSources] = 0, 0, 0
	return maphash.Comparable(v.seed, r) | 1
}

// checkIndex returns the number of events.
func (v *verifier) checkIndex() (events int64, err error) {
	scopes, names := map[int64]int64{}, map[int64]int64{}
	if err := v.conn.each(`SELECT id, `+scopeColumns+` FROM scopes`, func(s *sqlite.Stmt) error {
		scopes[s.ColumnInt64(0)] = v.hash(*scanScope(s))
		return nil
	}); err != nil {
		return 0, err
	}
	if err := v.conn.each(`SELECT id, kind, name FROM names`, func(s *sqlite.Stmt) error {
		names[s.ColumnInt64(0)] = v.hashName(name{s.ColumnInt(1), s.ColumnText(2)})
		return nil
	}); err != nil {
		return 0, err
	}

	cells := map[cell]*Totals{}
	if err := v.conn.each(`SELECT `+rowColumns+` FROM events`, func(s *sqlite.Stmt) error {
		r := scanRow(s)
		tally(cells, &r, 1)
		r[colScope] = scopes[r[colScope]]
		for column := colAction; column <= colMovedFrom; column++ {
			r[column] = names[r[column]]
		}
		pos := r[colPos]
		if pos < 0 || pos >= v.tree.size {
			return damaged(nowhere, "the index lists an event that no record holds")
		}
		if v.prints[pos] != v.print(r) || v.firsts[pos] != r[colFirst] || int64(v.sources[pos]) != r[colSources] {
			return damaged(pos, "the index disagrees with it")
		}
		v.prints[pos] = 0
		events++
		return nil
	}); err != nil {
		return 0, err
	}
	for pos, unlisted := range v.prints {
		if unlisted != 0 {
			return 0, damaged(int64(pos), "the index leaves it out")
		}
	}
	return events, v.checkTotals(cells)
}

func (v *verifier) checkTotals(cells map[cell]*Totals) error {
	wrong := func(at cell) error {
		return damaged(nowhere, "the totals for the quarter hour from %s disagree with the records", event.Time(at.quarter*quarter))
	}
	err := v.conn.each(selectTotals, func(s *sqlite.Stmt) error {
		at, stored := scanTotals(s)
		if want := cells[at]; want == nil && stored != (Totals{}) || want != nil && stored != *want {
			return wrong(at)
		}
		delete(cells, at)
		return nil
	})
	for at := range cells {
		if err == nil {
			err = wrong(at)
		}
	}
	return err
}
