package ledger

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"zombiezen.com/go/sqlite"
	"zombiezen.com/go/sqlite/sqlitex"

	"github.com/clawtrail/clawtrail/internal/event"
)

// ErrLocked is returned by OpenWriter while another process writes the ledger.
var ErrLocked = errors.New("another process is writing this ledger")

// Batch is a set of events, with the state that their producer needs in order to go on after them.
type Batch struct {
	Entries []Entry
	State   map[string][]byte // nil deletes a key
}

// Writer is the one writer of a ledger. It serves one goroutine at a time.
type Writer struct {
	lock *flock.Flock
	conn conn
	keys keys

	// These mirror the database, and are read again after a failed transaction.
	loaded  bool
	tree    frontier
	tail    tail
	records recordCache
	index   *indexer

	// These last for one transaction.
	now       event.Time
	confirmed map[event.Source][]int64
}

// OpenWriter takes the lock on the ledger in dir, creating the ledger if there is none.
func OpenWriter(dir string) (*Writer, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	w := &Writer{lock: flock.New(filepath.Join(dir, lockName)), confirmed: map[event.Source][]int64{}}
	if locked, err := w.lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("%s: %w", dir, ErrLocked)
	}
	if err := w.open(dir); err != nil {
		w.Close()
		return nil, fmt.Errorf("%s: %w", filepath.Join(dir, FileName), err)
	}
	return w, nil
}

func (w *Writer) open(dir string) error {
	// SQLite gives its side files the mode of the main one.
	path := filepath.Join(dir, FileName)
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err == nil {
		file.Close()
	}
	var err error
	if w.conn, err = openConn(path, sqlite.OpenReadWrite); err != nil {
		return err
	}
	err = w.conn.checkFormat()
	empty := errors.Is(err, ErrNoLedger)
	if empty {
		err = createKeys(dir)
	}
	if err != nil {
		return err
	}
	if w.keys, err = loadKeys(dir); err != nil {
		return err
	}
	for _, pragma := range []string{"journal_mode = WAL", "synchronous = FULL", "fullfsync = ON", "temp_store = MEMORY",
		"cache_size = -16000", "wal_autocheckpoint = 4000", "journal_size_limit = 33554432"} {
		if err := w.conn.eachOnce("PRAGMA "+pragma, nil); err != nil {
			return err
		}
	}
	if empty {
		if err := w.create(); err != nil {
			return err
		}
	}
	if version, err := w.conn.meta("index"); err != nil {
		return err
	} else if string(version) != indexVersion {
		return w.Reindex()
	}
	return w.load()
}

func (w *Writer) create() error {
	return w.conn.snapshot(func() error {
		identity := fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d;", applicationID, FormatVersion)
		if err := sqlitex.ExecuteScript(w.conn.Conn, identity+schema+indexSchema, nil); err != nil {
			return err
		}
		return errors.Join(w.conn.setMeta("index", []byte(indexVersion)), w.sign())
	})
}

// load reads the tree's edge and checks it against the last checkpoint, so
// that the writer never signs what somebody else put there.
func (w *Writer) load() error {
	w.records, w.index = recordCache{conn: w.conn}, newIndexer(w.conn)
	clear(w.confirmed)
	head, err := w.conn.head(w.keys.verifier)
	if err != nil {
		return err
	}
	if size, err := w.conn.size(); err != nil {
		return err
	} else if size != head.N {
		return damaged(min(size, head.N), "the ledger holds %d records and its checkpoint covers %d", size, head.N)
	}
	if w.tree, err = (storedTree{&w.records}).frontier(head.N); err != nil {
		return err
	}
	if w.tree.tree() != head {
		return damaged(nowhere, "the latest records do not match the signed checkpoint")
	}
	if err := w.tail.load(w.conn, head.N); err != nil {
		return err
	}
	w.loaded = true
	return nil
}

// Close releases the ledger and its lock.
func (w *Writer) Close() (err error) {
	if w.conn.Conn != nil {
		err = w.conn.Close()
	}
	return errors.Join(err, w.lock.Close())
}

// HashKey returns the secret for keyed hashes of content.
func (w *Writer) HashKey() []byte { return w.keys.hashKey }

// Commit writes batches in one transaction, signs the new tree, and returns once that is on disk.
func (w *Writer) Commit(batches ...*Batch) error {
	return w.transact(func() error {
		for _, b := range batches {
			for i := range b.Entries {
				if err := w.put(&b.Entries[i]); err != nil {
					return err
				}
			}
			if err := w.saveState(b.State); err != nil {
				return err
			}
		}
		return w.appendConfirmations()
	})
}

func (w *Writer) transact(write func() error) error {
	if !w.loaded {
		if err := w.load(); err != nil {
			return err
		}
	}
	if err := w.conn.exec(`BEGIN IMMEDIATE`); err != nil {
		return err
	}
	w.loaded, w.now = false, event.Now()
	size := w.tree.size
	err := write()
	if err == nil {
		err = w.index.flush()
	}
	if err == nil && w.tree.size > size {
		err = errors.Join(w.tail.save(w.conn), w.sign())
	}
	if err == nil {
		err = w.conn.exec(`COMMIT`)
	}
	if err != nil && !w.conn.AutocommitEnabled() {
		err = errors.Join(err, w.conn.exec(`ROLLBACK`))
	}
	w.loaded = err == nil
	return err
}

func (w *Writer) sign() error {
	checkpoint, err := w.keys.sign(w.tree.tree())
	if err != nil {
		return err
	}
	return w.conn.setMeta("checkpoint", checkpoint)
}

func (w *Writer) saveState(state map[string][]byte) (err error) {
	for key, value := range state {
		if value == nil {
			err = w.conn.exec(`DELETE FROM state WHERE key = ?`, key)
		} else {
			err = w.conn.exec(`INSERT INTO state VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value`, key, value)
		}
		if err != nil {
			break
		}
	}
	return err
}
