//go:build unix

package install

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// gatewayAccount is the owner of the state folder. A folder of root's says nothing, since
// containers mount volumes so.
func gatewayAccount(stateDir string) int {
	if info, err := os.Stat(stateDir); err == nil && owner(info) != 0 {
		return owner(info)
	}
	return os.Geteuid()
}

// checkAccount refuses to install for somebody else, who could not write the home that we make.
func checkAccount(stateDir string) error {
	if uid := gatewayAccount(stateDir); uid != os.Geteuid() {
		return fmt.Errorf("%s belongs to user %d: run this as that user, as with sudo -H -u '#%d'", stateDir, uid, uid)
	}
	return nil
}

// distrust says why OpenClaw would refuse to load a plugin's file or folder, if it would.
func distrust(info fs.FileInfo, stateDir string) string {
	stat, _ := info.Sys().(*syscall.Stat_t)
	switch uid := gatewayAccount(stateDir); {
	case owner(info) != uid && owner(info) != 0:
		return fmt.Sprintf("belongs to user %d, and the gateway to user %d", owner(info), uid)
	case info.Mode()&0o002 != 0:
		return "can be written by everybody"
	case !info.IsDir() && stat.Nlink > 1:
		return "is a hard link"
	}
	return ""
}

// reclaim makes the plugin's folder ours alone.
func reclaim(dir string) error {
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if owner(info) != os.Geteuid() {
		if err := os.Lchown(dir, os.Geteuid(), os.Getegid()); err != nil {
			return fmt.Errorf("%w: as root, give the folder to user %d with chown -R", err, os.Geteuid())
		}
	}
	return os.Chmod(dir, info.Mode().Perm()&^0o022|0o700)
}

func owner(info fs.FileInfo) int {
	stat, _ := info.Sys().(*syscall.Stat_t)
	return int(stat.Uid)
}
