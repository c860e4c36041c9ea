package ledger

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/clawtrail/clawtrail/internal/event"
)

// Backup copies the ledger as it stands, with its keys, into a new folder, and verifies the copy.
func (r *Reader) Backup(folder string) (Verified, error) {
	if entries, _ := os.ReadDir(folder); len(entries) > 0 {
		return Verified{}, fmt.Errorf("%s is not empty: a backup needs a folder of its own", folder)
	}
	return r.publish(folder, func(string, Verified) error { return nil })
}

// publish makes a verified copy of the ledger, has finish add to it, and only then gives it the name folder.
func (r *Reader) publish(folder string, finish func(draft string, v Verified) error) (v Verified, err error) {
	parent := filepath.Dir(filepath.Clean(folder))
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return v, err
	}
	draft, err := os.MkdirTemp(parent, ".clawtrail-unfinished-")
	if err != nil {
		return v, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(draft)) }()
	if err := errors.Join(copyKeys(r.dir, draft), r.copyTo(filepath.Join(draft, FileName))); err != nil {
		return v, err
	}
	if v, err = verifyDir(draft); err != nil {
		return v, fmt.Errorf("the ledger in %s does not verify: %w", r.dir, err)
	}
	if err := errors.Join(finish(draft, v), removeIfThere(folder)); err != nil {
		return v, err
	}
	defer syncDir(parent)
	return v, os.Rename(draft, folder)
}

// copyTo writes the rows alone, so that the copy holds nothing that was erased.
func (r *Reader) copyTo(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := r.conn.eachOnce(`VACUUM INTO ?`, nil, path); err != nil {
		return err
	}
	return file.Sync()
}

func verifyDir(dir string) (Verified, error) {
	keys, err := loadKeys(dir)
	if err != nil {
		return Verified{}, err
	}
	r, err := OpenRecords(dir)
	if err != nil {
		return Verified{}, err
	}
	defer r.Close()
	return r.Verify(keys.verifier, nil)
}

// Staged describes a backup that the next writer to open the ledger puts in its place.
type Staged struct {
	Verified
	Replaced string `json:"replaced,omitzero"` // the folder that then holds the present ledger
}

// Stage verifies the backup in a folder, and has it take the place of the ledger in dir.
func Stage(dir, backup string) (s Staged, err error) {
	if HasStaged(dir) {
		return s, fmt.Errorf("an earlier restore is waiting in %s: run 'clawtrail serve' to finish it, or remove that folder", filepath.Join(dir, stagedName))
	}
	r, err := OpenRecords(backup)
	if err != nil {
		return s, err
	}
	defer r.Close()
	if _, err := loadKeys(backup); err != nil {
		return s, err
	}
	s.Verified, err = r.publish(filepath.Join(dir, stagedName), func(draft string, v Verified) error {
		health := event.Health{Count: &v.Records, Place: folderName("replaced")}
		message := fmt.Sprintf("the ledger was restored from a backup of %d records", v.Records)
		if exists(dir, FileName) {
			s.Replaced, message = filepath.Join(dir, health.Place), message+", and the one it replaced was moved to "+health.Place
		}
		return writeNotice(draft, ownEvent(event.LedgerRestored, health, message))
	})
	return s, err
}

// HasStaged reports whether a backup waits to take the place of the ledger in dir.
func HasStaged(dir string) bool { return exists(dir, stagedName) }

// swapInStaged needs the lock. It can be run again after a crash at any point.
func swapInStaged(dir string) error {
	staged := filepath.Join(dir, stagedName)
	if !HasStaged(dir) {
		return nil
	}
	if exists(staged, FileName) && (exists(dir, FileName) || exists(dir, FileName+"-wal")) {
		notice, err := readNotice(staged)
		if err == nil {
			err = moveAside(dir, filepath.Base(notice.Health.Place))
		}
		if err != nil {
			return err
		}
	}
	if err := moveFiles(staged, dir, KeyName, PublicKeyName, FileName, noticeName); err != nil {
		return err
	}
	return os.RemoveAll(staged)
}
