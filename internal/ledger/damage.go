package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"zombiezen.com/go/sqlite"

	"github.com/clawtrail/clawtrail/internal/event"
)

// A brokenError says that nothing more can be written to a ledger.
type brokenError struct{ error }

func (e brokenError) Unwrap() error { return e.error }

// Broken reports whether err means that recording can go on only in a new ledger.
func Broken(err error) bool {
	_, broken := errors.AsType[brokenError](err)
	return broken || isCorrupt(err)
}

func isCorrupt(err error) bool { return hasCode(err, sqlite.ResultCorrupt, sqlite.ResultNotADB) }

// Unwritable reports whether err comes of a full or failing disk, and so may pass.
func Unwritable(err error) bool {
	return hasCode(err, sqlite.ResultFull, sqlite.ResultIOErr) || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EFBIG)
}

func hasCode(err error, codes ...sqlite.ResultCode) bool {
	return err != nil && slices.Contains(codes, sqlite.ErrCode(err).ToPrimary())
}

// noteDamage stops all writing if err shows that the file is damaged. Damage to
// a single record counts only while loading, when the next must build on it.
func (w *Writer) noteDamage(err error, loading bool) error {
	_, damage := errors.AsType[*DamageError](err)
	if w.broken == nil && (isCorrupt(err) || loading && (damage || errors.Is(err, errKeyLost))) {
		w.broken = brokenError{err}
	}
	if w.broken != nil {
		return w.broken
	}
	return err
}

// SetAside moves the broken ledger in dir into a new folder there, and returns
// that. The next writer starts a ledger whose first record says so.
func SetAside(dir string, cause error) (folder string, err error) {
	lock, err := lockDir(dir)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	name, reason := folderName("damaged"), "ledger_damaged"
	_, err = loadKeys(dir)
	keyLost := errors.Is(err, errKeyLost)
	if keyLost {
		reason = "key_lost"
	}
	if broken, ok := errors.AsType[brokenError](cause); ok {
		cause = broken.error
	}
	e := ownEvent(event.Gap, event.Health{Reason: reason, Place: name, Until: event.Now()},
		fmt.Sprintf("the ledger could not be continued (%v), so it was moved to %s and this one begun", cause, name))
	if err = writeNotice(dir, e); err == nil {
		err = moveAside(dir, name)
	}
	if err == nil && keyLost {
		err = removeIfThere(filepath.Join(dir, KeyName))
	}
	return filepath.Join(dir, name), err
}

func folderName(kind string) string { return kind + time.Now().UTC().Format("-20060102T150405.000Z") }

// KeptAside lists the folders in dir that hold a ledger which was set aside or replaced.
func KeptAside(dir string) (folders []string) {
	entries, _ := os.ReadDir(dir) // what cannot be read cannot be listed
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); entry.IsDir() && exists(path, FileName) {
			folders = append(folders, path)
		}
	}
	return folders
}

// moveAside moves the ledger in dir, with a copy of its keys, into a folder there. It can be run again after a crash.
func moveAside(dir, name string) error {
	folder := filepath.Join(dir, name)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	if err := copyKeys(dir, folder); err != nil {
		return err
	}
	// The log goes last: without it, the file alone would pass for a whole ledger.
	return moveFiles(dir, folder, FileName, FileName+"-shm", FileName+"-wal")
}

func copyKeys(from, to string) error {
	for _, name := range []string{KeyName, PublicKeyName} {
		data, err := os.ReadFile(filepath.Join(from, name))
		if err == nil {
			err = writeFile(to, name, data)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
