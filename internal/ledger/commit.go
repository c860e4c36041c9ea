package ledger

import (
	"cmp"
	"errors"
	"iter"
	"os"

	"github.com/clawtrail/clawtrail/internal/event"
)

const sealsAhead = 6 // blocks that other cores may compress while a commit goes on

// Batch is a set of events, with the state that their producer needs in order to go on after them.
type Batch struct {
	Entries []Entry
	State   map[string][]byte // nil deletes a key
}

// Commit writes batches in one transaction, signs the new tree, and returns once that is on disk.
func (w *Writer) Commit(batches ...*Batch) error {
	return w.CommitAll(func(yield func(*Batch, error) bool) {
		for _, b := range batches {
			if !yield(b, nil) {
				return
			}
		}
	})
}

// CommitAll is Commit for batches that are still being made. An error among them undoes it.
func (w *Writer) CommitAll(batches iter.Seq2[*Batch, error]) error {
	return w.transact(func() error {
		w.tail.ahead = sealsAhead
		if w.busy {
			defer copyLog(w.path())()
		}
		for b, err := range batches {
			if err == nil {
				err = w.putBatch(b)
			}
			if err != nil {
				return err
			}
		}
		w.tail.ahead = 0
		if err := w.tail.catchUp(w.conn, 0); err != nil {
			return err
		}
		if err := w.appendConfirmations(); err != nil {
			return err
		}
		return cmp.Or(w.appendRefusals(), w.setBusy(w.tree.size-w.signed >= busyCommit))
	})
}

func (w *Writer) putBatch(b *Batch) error {
	if err := w.putAll(b.Entries); err != nil {
		return err
	}
	return w.saveState(b.State)
}

func (w *Writer) transact(write func() error) error {
	if err := w.ready(); err != nil {
		return w.noteDamage(err, true)
	}
	w.now = event.Now()
	w.plainHeader, _ = w.encodeHeader(Header{}) // a time alone cannot fail
	err := w.conn.transaction(`BEGIN IMMEDIATE`, func() error {
		if err := write(); err != nil {
			return err
		}
		return w.finishTransaction()
	})
	if w.loaded = err == nil; w.loaded {
		w.signed = w.tree.size
	}
	return w.noteDamage(err, false)
}

// ready checks that the ledger is still the one that was opened, and as the last commit left it.
func (w *Writer) ready() error {
	if w.broken != nil {
		return w.broken
	}
	if file, err := os.Stat(w.path()); errors.Is(err, os.ErrNotExist) || err == nil && !os.SameFile(file, w.file) {
		return damaged(nowhere, "the file was removed or replaced while the recorder ran")
	}
	if w.loaded {
		return nil
	}
	return w.load()
}

func (w *Writer) finishTransaction() error {
	if err := w.eraseDoomed(); err != nil {
		return err
	}
	if err := w.index.flush(); err != nil {
		return err
	}
	if w.tree.size == w.signed {
		return nil
	}
	if len(w.open) > 0 {
		if err := w.conn.putMarks(w.tree.size/groupSize, w.open); err != nil {
			return err
		}
	}
	if err := w.tail.save(w.conn); err != nil {
		return err
	}
	return w.sign()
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
		if value, err = w.filterState(key, value); err != nil {
			return err
		}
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
