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

	"github.com/go-json-experiment/json"
	"github.com/natefinch/atomic"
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

// moveFiles moves those of the files that exist, in order.
func moveFiles(from, to string, names ...string) error {
	for _, name := range names {
		if err := os.Rename(filepath.Join(from, name), filepath.Join(to, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	syncDir(to)
	syncDir(from)
	return nil
}

// Begun reports whether dir has ever held a ledger.
func Begun(dir string) bool { return exists(dir, PublicKeyName) }

// noticeLoss leaves a notice for a new ledger if dir has had one before.
func noticeLoss(dir string) error {
	if !Begun(dir) || exists(dir, noticeName) {
		return nil
	}
	return writeNotice(dir, ownEvent(event.Gap, event.Health{Reason: "ledger_missing", Until: event.Now()},
		"the ledger was missing or empty, so this one was begun"))
}

func writeNotice(dir string, e *event.Event) error {
	data, err := json.Marshal(e, event.Lenient)
	if err != nil {
		return err
	}
	return writeFile(dir, noticeName, data)
}

func readNotice(dir string) (*event.Event, error) {
	data, err := os.ReadFile(filepath.Join(dir, noticeName))
	if err != nil {
		return nil, err
	}
	var said event.Event
	if err := json.Unmarshal(data, &said); err != nil || said.Health == nil || said.Info.Action != event.Gap && said.Info.Action != event.LedgerRestored {
		return nil, fmt.Errorf("%s is not clawtrail's: remove it", filepath.Join(dir, noticeName))
	}
	e := ownEvent(said.Info.Action, *said.Health, said.Message)
	e.Info.ID = said.Info.ID
	return e, nil
}

type savedLimits struct {
	Ledger string `json:"ledger"` // whose key made the hashes
	Limits Limits `json:"limits"`
}

// recordNotice records that this ledger has taken the place of another, and takes over that one's erasures.
func (w *Writer) recordNotice() error {
	e, err := readNotice(w.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	h := Header{Replaces: true}
	var saved savedLimits
	if data, err := os.ReadFile(filepath.Join(w.dir, limitsName)); err == nil {
		if json.Unmarshal(data, &saved) != nil || saved.Ledger != w.keys.signer.Name() && len(saved.Limits.Bans) > 0 {
			e.Message += "; earlier erasures could not be carried over, and must be made again"
		} else {
			h.Limits.Bans = slices.DeleteFunc(saved.Limits.Bans, w.limits.has)
		}
		if e.Info.Action == event.Gap {
			h.Limits.Before = saved.Limits.Before
		}
	}
	if err := w.transact(func() error { return w.appendBans(e, h) }); err != nil {
		return err
	}
	return os.Remove(filepath.Join(w.dir, noticeName))
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return !errors.Is(err, fs.ErrNotExist)
}

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// writeFile puts data in a private file, whole or not at all. Unlike
// atomic.WriteFile, it returns errors by which a full disk can be told.
func writeFile(dir, name string, data []byte) error {
	file, err := os.CreateTemp(dir, name+".*.tmp")
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	defer syncDir(dir)
	return atomic.ReplaceFile(file.Name(), filepath.Join(dir, name))
}

// syncDir makes the names in dir last, on the systems that can.
func syncDir(dir string) {
	if f, err := os.Open(dir); err == nil {
		_ = f.Sync()
		f.Close()
	}
}
