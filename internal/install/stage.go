package install

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

const stageName = ".clawtrail-staging"

// stage is where the plugin's folder is changed. It lies beside the extensions folder, so
// OpenClaw does not scan it and a rename reaches it. The whole folder is moved there, edited and
// moved back: a gateway finds it complete or not at all, and other people's files travel with it.
type stage struct {
	target string // the plugin's folder
	dir    string
	fresh  string // new files, before they join the folder
	stale  string // an empty file for each one to remove from the folder
	held   string // the folder, while it is away
	lock   *flock.Flock
}

func openStage(target string) (*stage, error) {
	extensions, err := filepath.EvalSymlinks(filepath.Dir(target))
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(filepath.Dir(extensions), stageName)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	s := &stage{
		target: target, dir: dir, lock: flock.New(filepath.Join(dir, "lock")),
		fresh: filepath.Join(dir, "fresh"), stale: filepath.Join(dir, "stale"), held: filepath.Join(dir, "held"),
	}
	// An agent can write in its workspace, and must not steer a resumed swap out of it.
	for _, path := range []string{s.dir, s.fresh, s.stale, s.held, s.lock.Path()} {
		if _, err := os.Readlink(path); err == nil {
			return nil, fmt.Errorf("%s is a link, which clawtrail did not make: remove it", path)
		}
	}
	if locked, err := s.lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("another install or uninstall is at work on %s", target)
	}
	if err := s.resume(); err != nil {
		return nil, errors.Join(fmt.Errorf("finishing an interrupted install: %w", err), s.lock.Unlock())
	}
	return s, nil
}

// resume finishes a swap that was cut short while the folder was away, and forgets any other.
func (s *stage) resume() error {
	if s.holding() {
		if err := s.finish(); err != nil {
			return err
		}
	}
	return s.discardPlan()
}

// swap adds files to the folder, and removes those named in old that they do not replace.
func (s *stage) swap(old []string, files map[string][]byte) error {
	// The whole plan is on disk before the folder moves, so a full disk changes nothing.
	if err := errors.Join(os.Mkdir(s.fresh, 0o700), os.Mkdir(s.stale, 0o700)); err != nil {
		return err
	}
	for name, data := range files {
		if err := writeSynced(filepath.Join(s.fresh, name), data, 0o644); err != nil {
			return err
		}
	}
	for _, name := range old {
		if _, replaced := files[name]; !replaced {
			if err := writeSynced(filepath.Join(s.stale, name), nil, 0o600); err != nil {
				return err
			}
		}
	}

	err := reclaim(s.target)
	if errors.Is(err, fs.ErrNotExist) {
		err = os.Mkdir(s.held, 0o755)
	} else if err == nil {
		err = os.Rename(s.target, s.held)
	}
	if err != nil {
		return err
	}
	return s.finish()
}

// finish carries out the plan on the held folder and puts it back, unless it is empty.
// It can be repeated from any point.
func (s *stage) finish() error {
	stale, staleErr := os.ReadDir(s.stale)
	fresh, freshErr := os.ReadDir(s.fresh)
	err := errors.Join(staleErr, freshErr)
	for _, file := range stale {
		if e := os.Remove(filepath.Join(s.held, file.Name())); !errors.Is(e, fs.ErrNotExist) {
			err = errors.Join(err, e)
		}
	}
	for _, file := range fresh {
		err = errors.Join(err, os.Rename(filepath.Join(s.fresh, file.Name()), filepath.Join(s.held, file.Name())))
	}
	if err != nil || os.Remove(s.held) == nil {
		return err
	}
	return os.Rename(s.held, s.target)
}

func (s *stage) holding() bool {
	_, err := os.Lstat(s.held)
	return !errors.Is(err, fs.ErrNotExist)
}

func (s *stage) discardPlan() error { return errors.Join(os.RemoveAll(s.fresh), os.RemoveAll(s.stale)) }

// close removes the stage, unless it still holds the folder for the next run to resume.
func (s *stage) close() error {
	if s.holding() {
		return s.lock.Unlock()
	}
	err := errors.Join(s.discardPlan(), s.lock.Unlock())
	_, _ = os.Remove(s.lock.Path()), os.Remove(s.dir) // another run may be using them by now
	return err
}

func writeSynced(path string, data []byte, mode fs.FileMode) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Sync(), f.Close())
}
