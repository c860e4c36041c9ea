//go:build linux || darwin

package service

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/clawtrail/clawtrail/internal/home"
)

const programName = "clawtrail"

func programRoot() string { return "/opt/clawtrail" }

// Socket is where the gateway's account submits.
func (s Service) Socket() string { return filepath.Join(s.socketDir(), "ingest.sock") }

// CommandLine is how an administrator runs a clawtrail command on the ledger of s.
func (s Service) CommandLine(program, command string) string {
	return fmt.Sprintf("sudo -u %s %s %s --home %s", s.Account(), program, command, s.Home())
}

// Run runs work until it ends. A service manager stops it with a signal, which the caller has ctx end at.
func Run(ctx context.Context, work func(context.Context) error) error { return work(ctx) }

// AsAccount prepares program to run as account, with none of the caller's groups, variables or terminal.
func AsAccount(account *user.User, program string, args ...string) (*exec.Cmd, error) {
	uid, gid, err := ids(account)
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = "/", []string{"HOME=" + account.HomeDir}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if self := os.Geteuid(); self == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	} else if self != uid {
		return nil, errors.New("only root can act for another account")
	}
	return cmd, err
}

func ids(account *user.User) (uid, gid int, err error) {
	uid, uidErr := strconv.Atoi(account.Uid)
	gid, gidErr := strconv.Atoi(account.Gid)
	return uid, gid, errors.Join(uidErr, gidErr)
}

func checkSystem() error {
	if os.Geteuid() != 0 {
		return errors.New("only root can change a system service: run this with sudo")
	}
	return checkManager()
}

// makeProtected makes each folder in turn, for all to read and root alone to change.
func makeProtected(dirs ...string) error {
	for _, dir := range dirs {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		if err := checkOwned(dir); err != nil {
			return err
		}
		if err := os.Chmod(dir, 0o755); err != nil { // whatever the umask
			return err
		}
	}
	return nil
}

// checkOwned fails if anybody but root could change path, or what it stands for.
func checkOwned(path string) error {
	for ; ; path = filepath.Dir(path) {
		info, err := os.Lstat(path)
		if err != nil {
			return err
		}
		if info.Sys().(*syscall.Stat_t).Uid != 0 || info.Mode()&(fs.ModeSymlink|0o022) != 0 {
			return fmt.Errorf("%s is a link, or can be changed by others than root, so the recorder would not be safe in it", path)
		}
		if path == "/" {
			return nil
		}
	}
}

// checkProtected fails unless root alone can change the program at path, and all can run it.
func checkProtected(path string) error {
	for part := path; part != "/"; part = filepath.Dir(part) {
		if info, err := os.Stat(part); err == nil && info.Mode()&0o001 == 0 {
			return fmt.Errorf("%s is closed to the recorder's account", part)
		}
	}
	return checkOwned(path)
}

// makeHome makes the recorder's account, its home, and the socket's folder, which the gateway's group can enter.
func (s Service) makeHome(gateway *user.User, settings []byte) error {
	account, err := s.makeAccount()
	if err != nil {
		return err
	}
	uid, gid, err := ids(account)
	gatewayUID, gatewayGID, gatewayErr := ids(gateway)
	if err = errors.Join(err, gatewayErr); err != nil {
		return err
	}
	if account.HomeDir != string(s.Home()) || uid == 0 || uid == gatewayUID {
		return fmt.Errorf("there is an account %s that clawtrail did not make: give the service another --name", account.Username)
	}
	if err := errors.Join(makeFolder(string(s.Home()), uid, gid, 0o700), makeFolder(s.socketDir(), uid, gatewayGID, 0o750)); err != nil || settings == nil {
		return err
	}
	// It is made where only root can write, so that no link in the home is followed.
	staged := filepath.Join(s.dir(), home.SettingsName)
	if err := replace(staged, settings, 0o600); err != nil {
		return err
	}
	return errors.Join(os.Chown(staged, uid, gid), os.Rename(staged, s.Home().Path(home.SettingsName)))
}

func (s Service) makeAccount() (*user.User, error) {
	account, err := user.Lookup(s.Account())
	if _, unknown := errors.AsType[user.UnknownUserError](err); !unknown {
		return account, err
	}
	if err := run(s.accountCommands()...); err != nil {
		return nil, err
	}
	return user.Lookup(s.Account())
}

func makeFolder(path string, uid, gid int, mode fs.FileMode) error {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	return errors.Join(os.Chown(path, uid, gid), os.Chmod(path, mode))
}
