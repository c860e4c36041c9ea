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

// LastingBinary returns a path at which the program at executable will still be found later.
// A program in a temporary place, as under go run, is copied into home for that.
func LastingBinary(executable, home string) (string, error) {
	if !temporary(executable) {
		// A package manager's link on PATH outlives the versioned file behind it.
		if link, err := exec.LookPath("clawtrail"); err == nil && filepath.IsAbs(link) && sameFile(link, executable) && !temporary(link) {
			return link, nil
		}
		return executable, nil
	}
	program, err := os.ReadFile(executable)
	if err != nil {
		return "", err
	}
	path := BinaryCopy(home)
	if present, err := os.ReadFile(path); err == nil && bytes.Equal(present, program) {
		return path, os.Chmod(path, 0o700)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	// Renaming leaves a recorder that runs from the old copy undisturbed.
	if err := writeSynced(path+".new", program, 0o700); err != nil {
		return "", errors.Join(err, os.Remove(path+".new"))
	}
	return path, os.Rename(path+".new", path)
}

// BinaryCopy is where LastingBinary keeps its copy.
func BinaryCopy(home string) string {
	if runtime.GOOS == "windows" {
		return filepath.Join(home, "bin", "clawtrail.exe")
	}
	return filepath.Join(home, "bin", "clawtrail")
}

// RemoveBinaryCopy removes LastingBinary's copy, if there is one.
func RemoveBinaryCopy(home string) error {
	if err := os.Remove(BinaryCopy(home)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	_ = os.Remove(filepath.Dir(BinaryCopy(home))) // stays if it holds anything else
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
