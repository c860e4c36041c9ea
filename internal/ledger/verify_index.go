package ledger

import (
	"bytes"
	"cmp"
	"fmt"
	"hash/maphash"
	"maps"
	"math"
	"slices"
	"strings"

	"zombiezen.com/go/sqlite"

	"github.com/clawtrail/clawtrail/internal/event"
)

// An object is a table, index, view or trigger.
type object struct{ kind, name, table, sql string }

func (c conn) objects() (all []object, err error) {
	err = c.each(`SELECT type, name, tbl_name, sql FROM sqlite_schema`, func(s *sqlite.Stmt) error {
		all = append(all, object{s.ColumnText(0), s.ColumnText(1), s.ColumnText(2), s.ColumnText(3)})
		return nil
	})
	return all, err
}

// ownObjects returns what a new ledger's schema holds.
func ownObjects() ([]object, error) {
	c, err := openConn(":memory:", sqlite.OpenReadWrite)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	if err := c.script(schema + indexSchema); err != nil {
		return nil, err
	}
	return c.objects()
}

// checkSchema requires the schema of a new ledger, since a view, trigger or collation can change any answer.
func (c conn) checkSchema(withIndex bool) error {
	want, err := ownObjects()
	if err != nil {
		return err
	}
	have, err := c.objects()
	if err != nil {
		return err
	}
	for _, o := range slices.Concat(have, want) {
		if (withIndex || slices.Contains(recordTables, o.table)) && (!slices.Contains(want, o) || !slices.Contains(have, o)) {
			return damaged(nowhere, "the database's %s %q was added, changed or removed", o.kind, o.name)
		}
	}
	return nil
}

// printOf fingerprints the row that e should have.
func (v *verifier) printOf(e *event.Event) uint64 {
	l := listingOf(e)
	l.row[colScope] = int64(maphash.Comparable(v.seed, l.scope))
	for i, text := range l.names {
		if text != "" {
			l.row[colAction+i] = int64(maphash.Comparable(v.seed, name{min(colAction+i, colPath), text}))
		}
	}
	return v.print(l.row)
}

// print fingerprints a row whose scope and names are given by their hashes, less the columns that change later.
func (v *verifier) print(r row) uint64 {
	r[colFirst], r[colPos], r[colSources] = 0, 0, 0
	return maphash.Comparable(v.seed, r) | 1
}

// checkIndex uses up the slots.
func (v *verifier) checkIndex() error {
	if stored, err := v.conn.landmarks(); err != nil {
		return err
	} else if !bytes.Equal(stored.encode(), v.landmarks.encode()) {
		return damaged(nowhere, "the list of erasures disagrees with the records")
	}
	if err := v.conn.checkTables(); err != nil {
		return err
	}
	scopes, names, err := v.readNames()
	if err != nil {
		return err
	}
	lookups, err := v.conn.lookups()
	if err != nil {
		return err
	}
	totals := newTotalsCheck(v.seed)
	wrong := int64(math.MaxInt64) // the first position whose row is
	last, first := row{}, true
	err = v.conn.each(`SELECT `+rowColumns+` FROM events ORDER BY time, first`, func(s *sqlite.Stmt) error {
		var r row
		sound := scanIntegers(s, r[:]) && (first || slices.Compare(last[:colPos], r[:colPos]) < 0)
		last, first = r, false
		totals.add(&r)
		for i := range lookups {
			lookups[i].expect(v.seed, &r)
		}
		r[colScope] = scopes.use(r[colScope])
		for column := colAction; column <= colMovedFrom; column++ {
			r[column] = names.use(r[column])
		}
		pos := r[colPos]
		if pos < 0 || pos >= v.tree.size {
			return damaged(nowhere, "the index lists an event that no record holds")
		}
		want := v.slots.at(pos)
		if !sound || want.print != v.print(r) || pos-want.back != r[colFirst] || want.sources != event.Source(r[colSources]) {
			wrong = min(wrong, pos)
		}
		want.print = 0
		return nil
	})
	if err != nil {
		return err
	}
	if left := v.slots.firstListed(); left < wrong {
		return damaged(left, "the index leaves it out")
	} else if wrong != math.MaxInt64 {
		return damaged(wrong, "the index disagrees with it")
	}
	if scopes.unused()+names.unused() > 0 {
		return damaged(nowhere, "the index holds a sender, session, run or path that no event has")
	}
	for i := range lookups {
		if err := lookups[i].check(v.conn, v.seed); err != nil {
			return err
		}
	}
	return totals.check(v.conn)
}

func (s slots) listed() (n int64) {
	for _, page := range s {
		for i := range page {
			n += int64(page[i].print & 1)
		}
	}
	return n
}

func (s slots) firstListed() int64 {
	for _, n := range slices.Sorted(maps.Keys(s)) {
		if i := slices.IndexFunc(s[n][:], func(s slot) bool { return s.print != 0 }); i >= 0 {
			return n*int64(len(s[n])) + int64(i)
		}
	}
	return math.MaxInt64
}

// scanIntegers reports whether every column held one. SQL would compare any other value differently.
func scanIntegers(s *sqlite.Stmt, into []int64) bool {
	for i := range into {
		if s.ColumnType(i) != sqlite.TypeInteger {
			return false
		}
		into[i] = s.ColumnInt64(i)
	}
	return true
}

// checkTables has SQLite check the b-trees of all tables but the largest, which checkIndex does faster.
func (c conn) checkTables() error {
	for _, table := range slices.Concat(recordTables, []string{"names", "scopes", "totals"}) {
		if verdict, err := c.bytes(`SELECT * FROM pragma_integrity_check(?) LIMIT 1`, table); err != nil {
			return err
		} else if string(verdict) != "ok" {
			return damaged(nowhere, "the database's table %q is damaged: %s", table, verdict)
		}
	}
	return nil
}

// interned holds the hash of each scope or name by its id.
type interned map[int64]internedHash

type internedHash struct {
	hash int64
	used bool
}

func (in interned) use(id int64) int64 {
	entry, known := in[id]
	if !known {
		return id // zero is no name, and any other id matches nothing
	} else if !entry.used {
		in[id] = internedHash{entry.hash, true}
	}
	return entry.hash
}

func (in interned) unused() (n int) {
	for _, entry := range in {
		if !entry.used {
			n++
		}
	}
	return n
}

func (v *verifier) readNames() (scopes, names interned, err error) {
	scopes, names = interned{}, interned{}
	read := func(query string, texts int, row func(*sqlite.Stmt)) error {
		return v.conn.each(query, func(s *sqlite.Stmt) error {
			for i := range s.ColumnCount() {
				if kind := s.ColumnType(i); i < texts && kind != sqlite.TypeInteger || i >= texts && kind != sqlite.TypeText {
					return damaged(nowhere, "the index holds a name of the wrong type")
				}
			}
			row(s)
			return nil
		})
	}
	err = read(`SELECT id, `+scopeColumns+` FROM scopes`, 1, func(s *sqlite.Stmt) {
		scopes[s.ColumnInt64(0)] = internedHash{hash: int64(maphash.Comparable(v.seed, *scanScope(s)))}
	})
	if err == nil {
		err = read(`SELECT id, kind, name FROM names`, 2, func(s *sqlite.Stmt) {
			n := name{s.ColumnInt(1), s.ColumnText(2)}
			// An action or a tool may outlast its events, and then changes no answer.
			names[s.ColumnInt64(0)] = internedHash{int64(maphash.Comparable(v.seed, n)), n.kind == colAction || n.kind == colTool}
		})
	}
	return scopes, names, err
}

// A lookup is one of SQLite's indexes of the events table. It is right if it
// is in order, and its entries' hashes add up to those of the table's rows.
type lookup struct {
	name     string
	columns  []int // of a row: the key, then the rest of the primary key
	names    []string
	distinct int  // how many columns tell any two entries apart
	partial  bool // it leaves out the rows whose first column is zero
	sum      uint64
}

func (c conn) lookups() (all []lookup, err error) {
	err = c.each(`SELECT list.name, list."unique", list.partial, info.cid, info.name, info.key
		FROM pragma_index_list('events') AS list, pragma_index_xinfo(list.name) AS info WHERE origin != 'pk' ORDER BY list.seq, info.seqno`,
		func(s *sqlite.Stmt) error {
			if len(all) == 0 || all[len(all)-1].name != s.ColumnText(0) {
				all = append(all, lookup{name: s.ColumnText(0), partial: s.ColumnBool(2)})
			}
			l := &all[len(all)-1]
			l.columns, l.names = append(l.columns, s.ColumnInt(3)), append(l.names, s.ColumnText(4))
			if !s.ColumnBool(1) || s.ColumnBool(5) {
				l.distinct++
			}
			return nil
		})
	return all, err
}

func (l *lookup) expect(seed maphash.Seed, r *row) {
	var entry row
	for i, column := range l.columns {
		entry[i] = r[column]
	}
	if !l.partial || entry[0] != 0 {
		l.sum += maphash.Comparable(seed, entry)
	}
}

func (l *lookup) check(c conn, seed maphash.Seed) error {
	where := ""
	if l.partial {
		where = ` WHERE ` + l.names[0] + ` != 0`
	}
	sound, first := true, true
	var last, entry row
	err := c.eachOnce(fmt.Sprintf(`SELECT %s FROM events INDEXED BY %s%s ORDER BY %s`, strings.Join(l.names, ","), l.name, where,
		strings.Join(l.names[:l.distinct], ",")), func(s *sqlite.Stmt) error {
		sound = scanIntegers(s, entry[:len(l.columns)]) && sound && (first || slices.Compare(last[:l.distinct], entry[:l.distinct]) < 0)
		last, first = entry, false
		l.sum -= maphash.Comparable(seed, entry)
		return nil
	})
	if err == nil && (!sound || l.sum != 0) {
		err = damaged(nowhere, "the database's index %q disagrees with the records", l.name)
	}
	return err
}

// A totalsCheck sums rows, which come in order of time, and keeps one hash for each quarter of an hour.
type totalsCheck struct {
	*quarterly
	seed maphash.Seed
	sums map[int64]uint64
}

func (t *totalsCheck) hash(at cell, totals Totals) uint64 {
	return maphash.Comparable(t.seed, struct {
		cell
		Totals
	}{at, totals})
}

func newTotalsCheck(seed maphash.Seed) *totalsCheck {
	t := &totalsCheck{seed: seed, sums: map[int64]uint64{}}
	t.quarterly = newQuarterly(func(cells map[cell]*Totals) {
		for at, totals := range cells {
			t.sums[at.quarter] += t.hash(at, *totals)
		}
	})
	return t
}

func (t *totalsCheck) check(c conn) error {
	t.flush()
	err := c.each(`SELECT scope, quarter, `+totalColumns+` FROM totals`, func(s *sqlite.Stmt) error {
		var values [2 + totalWidth]int64
		var stored Totals
		if !scanIntegers(s, values[:]) {
			return damaged(nowhere, "the totals hold a value that is not a whole number")
		}
		for i, n := range stored.fields() {
			*n = values[2+i]
		}
		t.sums[values[1]] -= t.hash(cell{values[0], values[1]}, stored)
		return nil
	})
	for _, n := range slices.Sorted(maps.Keys(t.sums)) {
		if t.sums[n] != 0 {
			return cmp.Or(err, damaged(nowhere, "the totals for the quarter hour from %s disagree with the records", event.Time(n*quarter)))
		}
	}
	return err
}
