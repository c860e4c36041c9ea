package install

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// lastingBinary returns a path at which the program at executable will still be found later.
// A program in a temporary place, as under go run, is copied into home for that.
func lastingBinary(executable, home string) (path string, copied bool, err error) {
	if !temporary(executable) {
		// A package manager's link on PATH outlives the versioned file behind it.
		if link, err := exec.LookPath("clawtrail"); err == nil && sameFile(link, executable) && !temporary(link) {
			return link, false, nil
		}
		return executable, false, nil
	}
	program, err := os.ReadFile(executable)
	if err != nil {
		return "", false, err
	}
	path = binaryCopy(home)
	if present, err := os.ReadFile(path); err == nil && bytes.Equal(present, program) {
		return path, false, os.Chmod(path, 0o700)
	}
	// Renaming leaves a recorder that runs from the old copy undisturbed.
	if err := writeSynced(path+".new", program, 0o700); err != nil {
		return "", false, errors.Join(err, os.Remove(path+".new"))
	}
	return path, true, os.Rename(path+".new", path)
}

func binaryCopy(home string) string {
	if runtime.GOOS == "windows" {
		return filepath.Join(home, "clawtrail-copy.exe")
	}
	return filepath.Join(home, "clawtrail-copy")
}

// removeBinaryCopy removes r's binary if it is the copy that lastingBinary made.
func removeBinaryCopy(r Recorder) error {
	if r.Binary != binaryCopy(r.Home) {
		return nil
	}
	if err := os.Remove(r.Binary); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func temporary(path string) bool {
	// Go builds in go-build folders, and keeps what it runs in its cache under a hash and "-d".
	if parent := filepath.Base(filepath.Dir(path)); strings.Contains(path, "go-build") || len(parent) == 66 && strings.HasSuffix(parent, "-d") {
		return true
	}
	cache, _ := os.UserCacheDir()
	for _, dir := range []string{os.TempDir(), "/tmp", "/var/tmp", "/dev/shm", cache} {
		resolved, _ := filepath.EvalSymlinks(dir)
		if resolved != "" && (inside(dir, path) || inside(resolved, path)) {
			return true
		}
	}
	return false
}
