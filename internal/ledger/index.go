package ledger

import (
	"strings"

	"zombiezen.com/go/sqlite"

	"github.com/clawtrail/clawtrail/internal/event"
)

// The index holds nothing that the records do not, and is rebuilt from them when indexVersion changes.
const indexVersion = "1"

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

var insertRow = `INSERT OR IGNORE INTO events VALUES (` + placeholders(rowWidth) + `)`

func placeholders(n int) string { return strings.TrimSuffix(strings.Repeat("?,", n), ",") }

type name struct {
	kind int // the column that uses it
	text string
}

// An indexer maintains the index inside the writer's transaction.
type indexer struct {
	conn   conn
	names  map[name]int64
	scopes map[Scope]int64
	deltas map[cell]*Totals // not yet added to the totals table
}

func newIndexer(c conn) *indexer {
	return &indexer{c, map[name]int64{}, map[Scope]int64{}, map[cell]*Totals{}}
}

// add indexes the version of e at pos. It reports false, and does nothing, if e's id is taken.
func (x *indexer) add(e *event.Event, first, pos int64) (added bool, err error) {
	l := listingOf(e)
	r := &l.row
	r[colFirst], r[colPos] = first, pos
	if r[colScope], err = x.scopeID(&l.scope); err != nil {
		return false, err
	}
	for i, text := range l.names {
		if r[colAction+i], err = x.nameID(name{min(colAction+i, colPath), text}); err != nil {
			return false, err
		}
	}
	if err := x.conn.execInts(insertRow, r[:]); err != nil || x.conn.Changes() == 0 {
		return false, err
	}
	tally(x.deltas, r, 1)
	return true, nil
}

// findEarlier returns the rows under e's id and under the id that it replaces.
func (x *indexer) findEarlier(e *event.Event) (rows []*row, err error) {
	for _, id := range []event.ID{e.Info.Replaces, e.Info.ID} {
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
		tally(x.deltas, r, -1)
		if err := x.conn.execInts(`DELETE FROM events WHERE time = ? AND first = ?`, r[:colPos]); err != nil {
			return err
		}
	}
	_, err := x.add(e, first, pos)
	return err
}

func (x *indexer) confirm(r *row, source event.Source) error {
	return x.conn.execInts(`UPDATE events SET sources = sources | ? WHERE time = ? AND first = ?`,
		[]int64{int64(source), r[colTime], r[colFirst]})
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
	}
	clear(x.deltas)
	if len(x.names) > maxRemembered || len(x.scopes) > maxRemembered {
		clear(x.names)
		clear(x.scopes)
	}
	return nil
}
