// Package ledger keeps events in one SQLite file, as append-only records under
// a signed Merkle tree, with an index that shows each event's latest version.
//
// One process holds the [Writer]; any number hold a [Reader] and ask it with a
// [Query]. docs/ledger.md specifies the format.
package ledger

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"zombiezen.com/go/sqlite"
	"zombiezen.com/go/sqlite/sqlitex"
)

// FormatVersion is the version of the records, blocks and tree that this build writes.
const FormatVersion = 1

// The ledger's files, in the home directory.
const (
	FileName      = "ledger.db"
	KeyName       = "ledger.key"
	PublicKeyName = "ledger.pub"
	lockName      = "ledger.lock"
	limitsName    = "ledger.limits" // a copy of the limits, for a ledger that takes this one's place
	noticeName    = "ledger.notice" // the event that says why it did, until that is on record
	stagedName    = "restoring"     // a backup that is about to
)

const applicationID = 0x434c5754 // "CLWT"

const busyTimeout = 10 * time.Second

const schema = `
CREATE TABLE meta   (key TEXT PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;
CREATE TABLE blocks (first INTEGER PRIMARY KEY, count INTEGER NOT NULL, form INTEGER NOT NULL, data BLOB NOT NULL);
CREATE TABLE hashes (n INTEGER PRIMARY KEY, hash BLOB NOT NULL);
CREATE TABLE marks  (n INTEGER PRIMARY KEY, marks BLOB NOT NULL);
CREATE TABLE state  (key TEXT NOT NULL UNIQUE, value BLOB NOT NULL);
`

// recordTables are those of schema. All others belong to the index.
var recordTables = []string{"meta", "blocks", "hashes", "marks", "state"}

// ErrNoLedger is returned by Open when nothing has been recorded in a directory.
var ErrNoLedger = errors.New("no ledger")

// conn is a connection with shorthands. Statements are prepared once and kept.
type conn struct{ *sqlite.Conn }

func openConn(path string, flags sqlite.OpenFlags) (conn, error) {
	c, err := sqlite.OpenConn(path, flags)
	if err != nil {
		return conn{}, err
	}
	c.SetBusyTimeout(busyTimeout)
	return conn{c}, nil
}

func (c conn) exec(query string, args ...any) error { return c.each(query, nil, args...) }

func (c conn) each(query string, row func(*sqlite.Stmt) error, args ...any) error {
	return sqlitex.Execute(c.Conn, query, &sqlitex.ExecOptions{Args: args, ResultFunc: row})
}

// eachOnce is each for a statement that is not worth keeping.
func (c conn) eachOnce(query string, row func(*sqlite.Stmt) error, args ...any) error {
	return sqlitex.ExecuteTransient(c.Conn, query, &sqlitex.ExecOptions{Args: args, ResultFunc: row})
}

// int returns the first column of query's last row, or zero if it has none.
func (c conn) int(query string, args ...any) (n int64, err error) {
	err = c.each(query, func(s *sqlite.Stmt) error { n = s.ColumnInt64(0); return nil }, args...)
	return n, err
}

// bytes returns the first column of query's last row, or nil if it has none.
func (c conn) bytes(query string, args ...any) (b []byte, err error) {
	err = c.each(query, func(s *sqlite.Stmt) error { b = columnBytes(s, 0); return nil }, args...)
	return b, err
}

// execInts runs a statement whose parameters are all integers, without boxing them.
func (c conn) execInts(query string, args []int64) error {
	s, err := c.Prepare(query)
	if err != nil {
		return err
	}
	for i, n := range args {
		s.BindInt64(i+1, n)
	}
	if _, err := s.Step(); err != nil {
		return err
	}
	return s.Reset()
}

// snapshot runs work in one transaction, or in the one that is open. The
// savepoints of sqlitex will not do, since they panic on a damaged or full database.
func (c conn) snapshot(work func() error) error {
	if !c.AutocommitEnabled() {
		return work()
	}
	return c.transaction(`BEGIN`, work)
}

func (c conn) transaction(begin string, work func() error) error {
	err := c.exec(begin)
	if err != nil {
		return err
	}
	if err = work(); err == nil {
		err = c.exec(`COMMIT`)
	}
	if err != nil && !c.AutocommitEnabled() {
		err = errors.Join(err, c.exec(`ROLLBACK`))
	}
	return err
}

// script runs statements, which end at each semicolon.
func (c conn) script(statements string) error {
	for statement := range strings.SplitSeq(strings.TrimRight(statements, ";\n"), ";") {
		if err := c.eachOnce(strings.TrimSpace(statement), nil); err != nil {
			return err
		}
	}
	return nil
}

func (c conn) meta(key string) ([]byte, error) {
	return c.bytes(`SELECT value FROM meta WHERE key = ?`, key)
}

func (c conn) setMeta(key string, value []byte) error {
	return c.exec(`INSERT OR REPLACE INTO meta VALUES (?, ?)`, key, value)
}

// checkFormat returns ErrNoLedger for a database that is still empty.
func (c conn) checkFormat() error {
	id, err := c.int(`PRAGMA application_id`)
	if err != nil {
		return err
	}
	version, err := c.int(`PRAGMA user_version`)
	if err != nil {
		return err
	}
	tables, err := c.int(`SELECT count(*) FROM sqlite_schema`)
	switch {
	case err != nil:
		return err
	case tables == 0:
		return ErrNoLedger
	case id != applicationID:
		return damaged(nowhere, "this database is not a clawtrail ledger")
	case version != FormatVersion:
		return fmt.Errorf("the ledger has format %d and this build reads format %d: upgrade clawtrail", version, FormatVersion)
	}
	return nil
}

func columnBytes(s *sqlite.Stmt, column int) []byte {
	b := make([]byte, s.ColumnLen(column))
	s.ColumnBytes(column, b)
	return b
}
