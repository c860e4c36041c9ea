package ledger

import (
	"strings"

	"zombiezen.com/go/sqlite"

	"github.com/clawtrail/clawtrail/internal/event"
)

// The index holds nothing that the records do not, and is rebuilt from them when indexVersion changes.
const indexVersion = "3"

const indexSchema = `
DROP TABLE IF EXISTS names; DROP TABLE IF EXISTS scopes; DROP TABLE IF EXISTS events; DROP TABLE IF EXISTS totals;
CREATE TABLE names  (id INTEGER PRIMARY KEY, kind, name, UNIQUE (kind, name));
CREATE TABLE scopes (id INTEGER PRIMARY KEY, ` + scopeColumns + `, UNIQUE (` + scopeColumns + `));
CREATE INDEX scopes_by_key ON scopes (session_key);
CREATE TABLE events (` + rowColumns + `, PRIMARY KEY (time, first)) WITHOUT ROWID;
CREATE UNIQUE INDEX events_by_id ON events (id_high, id_low);
CREATE INDEX events_by_scope ON events (scope);
CREATE INDEX events_by_run ON events (run);
CREATE INDEX events_by_path ON events (path) WHERE path != 0;
CREATE INDEX events_by_move ON events (moved_from) WHERE moved_from != 0;
CREATE TABLE totals (scope, quarter, ` + totalColumns + `, PRIMARY KEY (scope, quarter)) WITHOUT ROWID;
`

const maxRemembered = 20_000 // names, and scopes, whose ids are kept in memory

// rowsAtOnce go into one statement, which opens each b-tree once for them all.
const rowsAtOnce = 32

var (
	insertRow  = `INSERT OR IGNORE INTO events VALUES (` + placeholders(rowWidth) + `)`
	insertRows = insertRow + strings.Repeat(`,(`+placeholders(rowWidth)+`)`, rowsAtOnce-1)
)

func placeholders(n int) string { return strings.TrimSuffix(strings.Repeat("?,", n), ",") }

type name struct {
	kind int // the column that uses it
	text string
}

// A reference is the id of a scope or a name, with the column that holds it.
type reference struct {
	column int
	id     int64
}

// An indexer maintains the index inside the writer's transaction.
type indexer struct {
	conn   conn
	names  map[name]int64
	scopes map[Scope]int64
	deltas map[cell]*Totals   // not yet added to the totals table
	loose  map[reference]bool // no longer used by a row that used them
}

func newIndexer(c conn) *indexer {
	return &indexer{c, map[name]int64{}, map[Scope]int64{}, map[cell]*Totals{}, map[reference]bool{}}
}

// add indexes the version of e at pos. It reports false, and does nothing, if e's id is taken.
func (x *indexer) add(e *event.Event, first, pos int64) (added bool, err error) {
	var r row
	if taken, err := x.fill(&r, e, first, pos); err != nil || taken {
		return false, err
	}
	if err := x.conn.execInts(insertRow, r[:]); err != nil || x.conn.Changes() == 0 {
		return false, err
	}
	tally(x.deltas, &r, 1)
	return true, nil
}

// addAll indexes new events from pos on. It reports false, and indexes none, if any id is taken.
func (x *indexer) addAll(entries *[rowsAtOnce]Entry, pos int64) (added bool, err error) {
	var values [rowsAtOnce * rowWidth]int64
	rowAt := func(i int) *row { return (*row)(values[i*rowWidth:]) }
	for i := range entries {
		if taken, err := x.fill(rowAt(i), entries[i].event, pos+int64(i), pos+int64(i)); err != nil || taken {
			for i := range i {
				x.loosen(rowAt(i))
			}
			return false, err
		}
	}
	err = x.conn.execInts(insertRows, values[:])
	added = x.conn.Changes() == rowsAtOnce
	for i := 0; i < rowsAtOnce && err == nil; i++ {
		if tally(x.deltas, rowAt(i), 1); !added {
			err = x.remove(rowAt(i))
		}
	}
	return added, err
}

// fill makes r the row of e, unless that takes a new name and e's id is taken.
func (x *indexer) fill(r *row, e *event.Event, first, pos int64) (taken bool, err error) {
	l := listingOf(e)
	if !x.recall(&l) {
		// The index must not keep the names of a sighting that it turns away.
		if rows, err := x.conn.int(`SELECT 1 FROM events WHERE id_high = ? AND id_low = ?`, l.row[colIDHigh], l.row[colIDLow]); err != nil || rows == 1 {
			return true, err
		}
		err = x.assign(&l)
	}
	*r = l.row
	r[colFirst], r[colPos] = first, pos
	return false, err
}

// recall fills in l's row from memory, and reports whether that had its scope and all its names.
func (x *indexer) recall(l *listing) bool {
	for i, text := range l.names {
		if text != "" {
			if l.row[colAction+i] = x.names[name{min(colAction+i, colPath), text}]; l.row[colAction+i] == 0 {
				return false
			}
		}
	}
	l.row[colScope] = x.scopes[l.scope]
	return l.row[colScope] != 0
}

// assign fills in l's row, adding its scope and names to the index if need be.
func (x *indexer) assign(l *listing) (err error) {
	l.row[colScope], err = x.scopeID(&l.scope)
	for i := 0; i < len(l.names) && err == nil; i++ {
		l.row[colAction+i], err = x.nameID(name{min(colAction+i, colPath), l.names[i]})
	}
	return err
}

// find returns the rows under these ids.
func (x *indexer) find(ids ...event.ID) (rows []*row, err error) {
	for _, id := range ids {
		if high, low := splitID(id); err == nil && !id.IsZero() {
			err = x.conn.each(`SELECT `+rowColumns+` FROM events WHERE id_high = ? AND id_low = ?`,
				func(s *sqlite.Stmt) error { rows = append(rows, new(scanRow(s))); return nil }, high, low)
		}
	}
	return rows, err
}

// replace indexes the version of e at pos in place of the rows of its earlier versions.
func (x *indexer) replace(earlier []*row, e *event.Event, pos int64) error {
	first := pos
	for _, r := range earlier {
		first = min(first, r[colFirst])
		if err := x.remove(r); err != nil {
			return err
		}
	}
	_, err := x.add(e, first, pos)
	return err
}

func (x *indexer) remove(r *row) error {
	tally(x.deltas, r, -1)
	x.loosen(r)
	return x.conn.execInts(`DELETE FROM events WHERE time = ? AND first = ?`, r[:colPos])
}

func (x *indexer) loosen(r *row) {
	for _, column := range [...]int{colScope, colRun, colPath, colMovedFrom} {
		if r[column] != 0 {
			x.loose[reference{min(column, colPath), r[column]}] = true
		}
	}
}

func (x *indexer) setSources(r *row, sources int64) error {
	confirmed := *r
	confirmed[colSources] = sources
	tally(x.deltas, r, -1)
	tally(x.deltas, &confirmed, 1)
	return x.conn.execInts(`UPDATE events SET sources = ? WHERE time = ? AND first = ?`, []int64{sources, r[colTime], r[colFirst]})
}

// dropUnused removes the scope or name that ref stands for, unless a row uses it.
func (x *indexer) dropUnused(ref reference) error {
	const unused = ` WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM events WHERE `
	switch ref.column {
	case colScope:
		return x.conn.each(`DELETE FROM scopes`+unused+`scope = ?1) RETURNING id, `+scopeColumns,
			func(s *sqlite.Stmt) error { delete(x.scopes, *scanScope(s)); return nil }, ref.id)
	case colRun:
		return x.dropNames(unused+`run = ?1)`, ref.id)
	default:
		return x.dropNames(unused+`path != 0 AND path = ?1) AND NOT EXISTS (SELECT 1 FROM events WHERE moved_from != 0 AND moved_from = ?1)`, ref.id)
	}
}

func (x *indexer) dropNames(where string, args ...any) error {
	return x.conn.each(`DELETE FROM names`+where+` RETURNING kind, name`,
		func(s *sqlite.Stmt) error { delete(x.names, name{s.ColumnInt(0), s.ColumnText(1)}); return nil }, args...)
}

func (x *indexer) nameID(n name) (int64, error) {
	if id, known := x.names[n]; known || n.text == "" {
		return id, nil
	}
	id, err := x.intern(`names`, `kind, name`, n.kind, n.text)
	x.names[n] = id
	return id, err
}

func (x *indexer) scopeID(scope *Scope) (int64, error) {
	if id, known := x.scopes[*scope]; known {
		return id, nil
	}
	own := *scope
	var values []any
	for _, field := range own.fields() {
		values = append(values, *field)
	}
	id, err := x.intern(`scopes`, scopeColumns, values...)
	x.scopes[own] = id
	return id, err
}

// intern returns the id of the row of table that holds values, adding one if need be.
func (x *indexer) intern(table, columns string, values ...any) (int64, error) {
	list := `(` + placeholders(len(values)) + `)`
	err := x.conn.exec(`INSERT OR IGNORE INTO `+table+` (`+columns+`) VALUES `+list, values...)
	if err != nil || x.conn.Changes() == 1 {
		return x.conn.LastInsertRowID(), err
	}
	return x.conn.int(`SELECT id FROM `+table+` WHERE (`+columns+`) = `+list, values...)
}

// flush must end each transaction.
func (x *indexer) flush() error {
	for at, delta := range x.deltas {
		args := []int64{at.scope, at.quarter}
		for _, n := range delta.fields() {
			args = append(args, *n)
		}
		if err := x.conn.execInts(addToTotals, args); err != nil {
			return err
		}
		if delta.Events <= 0 {
			if err := x.conn.execInts(`DELETE FROM totals WHERE scope = ? AND quarter = ? AND events = 0`, args[:2]); err != nil {
				return err
			}
		}
	}
	for ref := range x.loose {
		if err := x.dropUnused(ref); err != nil {
			return err
		}
	}
	clear(x.deltas)
	clear(x.loose)
	if len(x.names) > maxRemembered || len(x.scopes) > maxRemembered {
		clear(x.names)
		clear(x.scopes)
	}
	return nil
}
