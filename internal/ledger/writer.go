package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
	"zombiezen.com/go/sqlite"

	"github.com/clawtrail/clawtrail/internal/event"
)

// ErrLocked is returned by OpenWriter while another process writes the ledger.
var ErrLocked = errors.New("another process is writing this ledger")

// Writer is the one writer of a ledger. It serves one goroutine at a time.
type Writer struct {
	// FilterState, if set, keeps what was pruned or erased out of the saved state.
	FilterState StateFilter

	dir    string
	lock   *flock.Flock
	conn   conn
	file   os.FileInfo
	keys   keys
	signed int64 // records, by the last commit
	broken error // once set, nothing more is written

	// These mirror the database, and are read again after a failed transaction.
	loaded bool
	signedRecords
	index     *indexer
	landmarks landmarks
	limits    *limiter

	scratch []byte
	busy    bool // the last commit was a large one

	// These last for one transaction.
	now         event.Time
	plainHeader []byte // of a new event
	confirmed   map[event.Source][]int64
	refused     []*DamageError
	doomed      []int64 // positions to erase
}

// OpenWriter takes the lock on the ledger in dir, creating the ledger if there
// is none. An error for which [Broken] holds leaves the ledger as it was.
func OpenWriter(dir string) (*Writer, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := lockDir(dir)
	if err != nil {
		return nil, err
	}
	w := &Writer{dir: dir, lock: lock, confirmed: map[event.Source][]int64{}}
	if err := w.start(); err != nil {
		err = w.noteDamage(err, true)
		w.Close()
		return nil, fmt.Errorf("%s: %w", w.path(), err)
	}
	return w, nil
}

func lockDir(dir string) (*flock.Flock, error) {
	lock := flock.New(filepath.Join(dir, lockName))
	if locked, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("%s: %w", dir, ErrLocked)
	}
	return lock, nil
}

func (w *Writer) path() string { return filepath.Join(w.dir, FileName) }

func (w *Writer) start() error {
	if err := swapInStaged(w.dir); err != nil {
		return err
	}
	if err := w.connect(); err != nil {
		return err
	}
	err := w.conn.checkFormat()
	empty := errors.Is(err, ErrNoLedger)
	if empty {
		err = errors.Join(noticeLoss(w.dir), createKey(w.dir))
	}
	if err != nil {
		return err
	}
	if w.keys, err = loadKeys(w.dir); err != nil {
		return err
	}
	if err := w.configure(empty); err != nil {
		return err
	}
	if err := w.load(); err != nil {
		return err
	}
	// The public key is written last, and so tells a ledger that was lost from one that was never finished.
	if empty || !exists(w.dir, PublicKeyName) {
		if err := writeFile(w.dir, PublicKeyName, []byte(w.keys.public+"\n")); err != nil {
			return err
		}
	}
	if current, err := w.conn.indexIsCurrent(); err != nil {
		return err
	} else if !current {
		if _, err := w.Reindex(); err != nil {
			return err
		}
	}
	return w.recordNotice()
}

func (w *Writer) connect() (err error) {
	if log, err := os.Stat(w.path() + "-wal"); err == nil && log.Size() > 0 {
		if main, err := os.Stat(w.path()); err != nil || main.Size() == 0 {
			return damaged(nowhere, "only its write-ahead log is left") // which SQLite would delete
		}
	}
	// SQLite gives its side files the mode of the main one.
	if file, err := os.OpenFile(w.path(), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err == nil {
		file.Close()
	}
	if w.file, err = os.Stat(w.path()); err == nil {
		w.conn, err = openConn(w.path(), sqlite.OpenReadWrite)
	}
	return err
}

func (w *Writer) configure(create bool) error {
	pragmas := `PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
		PRAGMA temp_store = MEMORY; PRAGMA cache_size = -4000`
	if create { // these are saved in the file
		pragmas = `PRAGMA page_size = 8192; PRAGMA auto_vacuum = INCREMENTAL;` + pragmas
	}
	if err := cmp.Or(w.conn.script(pragmas), w.conn.limitLog(usualLog)); err != nil || !create {
		return err
	}
	return w.conn.snapshot(func() error {
		identity := fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d;", applicationID, FormatVersion)
		if err := w.conn.script(identity + schema + indexSchema); err != nil {
			return err
		}
		return errors.Join(w.conn.setMeta("index", []byte(indexVersion)), w.sign())
	})
}

// load checks what it reads against the last checkpoint, so that the writer
// never signs what somebody else put there.
func (w *Writer) load() error {
	w.index, w.limits, w.refused, w.doomed = newIndexer(w.conn), newLimiter(w.keys.ownKey), nil, nil
	clear(w.confirmed)
	return w.conn.snapshot(func() error {
		objects, err := w.conn.objects()
		for _, table := range recordTables {
			if !slices.ContainsFunc(objects, func(o object) bool { return o.kind == "table" && o.name == table }) {
				return cmp.Or(err, damaged(nowhere, "its table %q is missing", table))
			}
		}
		head, err := w.conn.head(w.keys.verifier)
		if err != nil {
			return err
		}
		if head.N < w.signed {
			return damaged(head.N, "it is missing: the ledger was rolled back while the recorder ran")
		}
		if err := w.signedRecords.load(w.conn, head); err != nil {
			return err
		}
		if w.landmarks, err = w.conn.landmarks(); err != nil {
			return err
		}
		for _, pos := range w.landmarks.all() {
			h, err := w.header(pos)
			if err != nil {
				return err
			}
			w.limits.add(pos, h.Limits)
		}
		w.signed, w.loaded = head.N, true
		return nil
	})
}

// Close releases the ledger and its lock.
func (w *Writer) Close() (err error) {
	defer func() { err = errors.Join(err, w.lock.Close()) }()
	if w.conn.Conn == nil {
		return nil
	}
	if w.broken != nil {
		// The last connection to close moves the log into the file, unless it can only read.
		if last, err := openConn(w.path(), sqlite.OpenReadOnly); err == nil {
			defer last.Close()
			_ = last.checkFormat() // any read takes the lock that counts
		}
	}
	return w.conn.Close()
}

// HashKey returns the secret for keyed hashes of content.
func (w *Writer) HashKey() []byte { return w.keys.hashKey }
