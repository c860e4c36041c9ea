//go:build unix

package install

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestDistrustedFilesAreRepaired(t *testing.T) {
	for want, spoil := range map[string]func(dir string) error{
		"the folder can be written": func(dir string) error { return os.Chmod(dir, 0o777) },
		"index.js can be written":   func(dir string) error { return os.Chmod(filepath.Join(dir, entryFile), 0o666) },
		"index.js is a hard link":   func(dir string) error { return os.Link(filepath.Join(dir, entryFile), dir+".link") },
	} {
		site, r := installed(t)
		must(t, spoil(site.Dir))
		got, err := site.Install(r)
		if err != nil || got.Before.State != WrongOwner || !strings.Contains(got.Before.Detail, want) || site.Inspect().State != Installed {
			t.Errorf("%s: found %s (%s), %v; then %s", want, got.Before.State, got.Before.Detail, err, site.Inspect().State)
		}
	}
}

// ownedBy stands in for chown, which only root may use.
type ownedBy struct {
	fs.FileInfo
	uid int
}

func (o ownedBy) Sys() any { return &syscall.Stat_t{Uid: uint32(o.uid), Nlink: 1} }

func TestOwnerMustBeTheGatewayOrRoot(t *testing.T) {
	dir := t.TempDir()
	info, err := os.Stat(dir)
	must(t, err)
	for uid, trusted := range map[int]bool{0: true, os.Geteuid() + 1: false} {
		if reason := distrust(ownedBy{info, uid}, dir); (reason == "") != trusted {
			t.Errorf("user %d: got %q", uid, reason)
		}
	}
}
