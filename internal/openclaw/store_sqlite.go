package openclaw

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"zombiezen.com/go/sqlite"
	"zombiezen.com/go/sqlite/sqlitex"
)

// A file's time moves in steps of up to this, so a stamp any younger may miss a write.
const clockStep = 2 * time.Second

var errPageFull = errors.New("enough rows for now")

// A database is one of OpenClaw's, opened so that none of its files is written or created.
type database struct {
	conn  *sqlite.Conn
	files databaseFiles
	// unlocked says that no gateway had it open, so it is read without locks and must not change meanwhile.
	unlocked bool
}

type databaseFiles struct {
	path                    string
	main, wal, shm, journal os.FileInfo
}

// statDatabase returns fs.ErrNotExist for a database that is absent or still empty.
func statDatabase(path string) (databaseFiles, error) {
	files := databaseFiles{path: path}
	target, err := filepath.EvalSymlinks(path)
	if err == nil {
		files.main, err = os.Stat(target)
	}
	if err != nil {
		return files, err
	} else if files.main.Size() == 0 {
		return files, fs.ErrNotExist
	}
	files.path = target
	files.wal, _ = os.Stat(target + "-wal")
	files.shm, _ = os.Stat(target + "-shm")
	files.journal, _ = os.Stat(target + "-journal")
	return files, nil
}

func (f databaseFiles) stamp() string { return stampOf(f.main, f.wal, f.journal) }

// settledStamp returns the stamp if any later write must change it.
func (p *pass) settledStamp(f databaseFiles) string {
	if p.olderThan(f.main, clockStep) && p.olderThan(f.wal, clockStep) {
		return f.stamp()
	}
	return ""
}

func openDatabase(files databaseFiles) (*database, error) {
	db := &database{files: files}
	options, exclusive := "mode=ro&readonly_shm=1", false
	switch {
	case files.wal != nil && files.shm != nil, files.journal != nil:
	case files.wal != nil && hasCommit(files.path+"-wal"):
		// SQLite keeps the log's index in memory only under an exclusive lock, which has to be a pretended one.
		options, exclusive, db.unlocked = "mode=ro&vfs=unix-none", true, true
		if runtime.GOOS == "windows" {
			options = "mode=ro&vfs=win32-none"
		}
	default:
		options, db.unlocked = "immutable=1", true
	}
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(files.path), "/"), RawQuery: options}
	var err error
	if db.conn, err = sqlite.OpenConn(uri.String(), sqlite.OpenReadOnly|sqlite.OpenURI); err != nil {
		return nil, err
	}
	db.conn.SetBusyTimeout(2 * time.Second)
	if exclusive {
		err = db.each(`PRAGMA locking_mode = EXCLUSIVE`, nil)
	}
	if err == nil {
		err = db.each(`PRAGMA cache_size = -256`, nil) // rows are read once
	}
	if err != nil {
		db.conn.Close()
		return nil, err
	}
	return db, nil
}

// hasCommit reports whether a write-ahead log holds a whole transaction, by the format in
// sqlite.org/fileformat.html#walformat. SQLite deletes a log that holds none when it closes.
func hasCommit(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return true // for SQLite to report
	}
	defer file.Close()
	in, header := bufio.NewReader(file), make([]byte, 32)
	if _, err := io.ReadFull(in, header); err != nil {
		return false
	}
	word := binary.BigEndian.Uint32
	summed := []binary.ByteOrder{binary.LittleEndian, binary.BigEndian}[header[3]&1]
	var s0, s1 uint32
	add := func(data []byte) {
		for ; len(data) >= 8; data = data[8:] {
			s0 += summed.Uint32(data) + s1
			s1 += summed.Uint32(data[4:]) + s0
		}
	}
	if add(header[:24]); word(header)&^1 != 0x377f0682 || s0 != word(header[24:]) || s1 != word(header[28:]) {
		return false
	}
	for frame := make([]byte, 24+min(word(header[8:]), 1<<16)); ; {
		if _, err := io.ReadFull(in, frame); err != nil {
			return false
		}
		add(frame[:8])
		if add(frame[24:]); string(frame[8:16]) != string(header[16:24]) || s0 != word(frame[16:]) || s1 != word(frame[20:]) {
			return false
		} else if word(frame[4:]) != 0 {
			return true
		}
	}
}

// each runs one query as a transaction of its own, so row must not wait for anything. It may return errPageFull.
func (db *database) each(query string, row func(*sqlite.Stmt) error, args ...any) error {
	err := sqlitex.Execute(db.conn, query, &sqlitex.ExecOptions{Args: args, ResultFunc: row})
	if db.unlocked {
		if now, gone := statDatabase(db.files.path); gone != nil || now.stamp() != db.files.stamp() {
			return errMoved
		}
	}
	switch code := sqlite.ErrCode(err); {
	case errors.Is(err, errPageFull):
		return nil
	case code.ToPrimary() == sqlite.ResultBusy, code == sqlite.ResultReadOnlyRecovery:
		return errMoved
	}
	return err
}

func (db *database) text(query string, args ...any) (value string, err error) {
	err = db.each(query, func(s *sqlite.Stmt) error { value = s.ColumnText(0); return nil }, args...)
	return value, err
}

// columns returns a list for SELECT, or nothing if there is no such table.
// A name that ends in "?" is optional, and reads as NULL in a table that lacks it.
func (db *database) columns(table, names string) (string, error) {
	has := map[string]bool{}
	err := db.each(`SELECT name FROM pragma_table_info(?)`, func(s *sqlite.Stmt) error { has[s.ColumnText(0)] = true; return nil }, table)
	if err != nil || len(has) == 0 {
		return "", err
	}
	list := strings.Fields(names)
	for i := range list {
		name, optional := strings.CutSuffix(list[i], "?")
		if list[i] = name; !has[name] && optional {
			list[i] = "NULL"
		} else if !has[name] {
			return "", fmt.Errorf("%w: the table %s has no column %s", errUnknownLayout, table, name)
		}
	}
	return strings.Join(list, ", "), nil
}

// mayLack refuses a database that lacks table, unless its layout is no later than the last without one.
func (db *database) mayLack(table string, lastWithout int) error {
	layout, err := db.text(`PRAGMA user_version`)
	if n, _ := strconv.Atoi(layout); err == nil && n > lastWithout {
		err = fmt.Errorf("%w: it has schema version %d and no table %s", errUnknownLayout, n, table)
	}
	return err
}

// selectFrom runs row on the named columns of a table, if that exists.
func (db *database) selectFrom(table, names, rest string, row func(*sqlite.Stmt) error, args ...any) error {
	list, err := db.columns(table, names)
	if list == "" {
		return err
	}
	return db.each(`SELECT `+list+` FROM `+table+` `+rest, row, args...)
}

// version returns that of the OpenClaw which last opened db, if it says.
func (db *database) version() (version string, err error) {
	err = db.selectFrom("schema_meta", "app_version? meta_key", `WHERE meta_key = 'primary'`,
		func(s *sqlite.Stmt) error { version = s.ColumnText(0); return nil })
	return version, err
}

func appendColumn(b []byte, s *sqlite.Stmt, column int) []byte {
	size := s.ColumnLen(column)
	b = slices.Grow(b, size)
	return b[:len(b)+s.ColumnBytes(column, b[len(b):len(b)+size])]
}
