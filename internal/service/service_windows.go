package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"

	manager "github.com/kardianos/service"
	"golang.org/x/sys/windows"

	"github.com/clawtrail/clawtrail/internal/home"
)

const programName = "clawtrail.exe"

// Well-known accounts and groups, as icacls takes them in any language.
const (
	administrators = "*S-1-5-32-544"
	system         = "*S-1-5-18"
	users          = "*S-1-5-32-545"
)

// Any user can make a folder in ProgramData before we do, and none in Program Files.
func dataRoot() string { return filepath.Join(os.Getenv("ProgramFiles"), "clawtrail-data") }

func programRoot() string { return filepath.Join(os.Getenv("ProgramFiles"), "clawtrail") }

// Account is the name of the recorder's account, a virtual one that Windows gives each service.
func (s Service) Account() string { return `NT SERVICE\` + s.Unit() }

// Socket is where the gateway's account submits.
func (s Service) Socket() string { return s.Home().Ingest() }

// CommandLine is how an administrator runs a clawtrail command on the ledger of s.
func (s Service) CommandLine(program, command string) string {
	return fmt.Sprintf(`& "%s" %s --home "%s"`, program, command, s.Home())
}

// AsAccount fails with errors.ErrUnsupported.
func AsAccount(*user.User, string, ...string) (*exec.Cmd, error) {
	return nil, fmt.Errorf("%w: Windows would need its password", errors.ErrUnsupported)
}

func checkSystem() error {
	if !windows.GetCurrentProcessToken().IsElevated() {
		return errors.New("only an administrator can change a system service: run this in an elevated shell")
	}
	return nil
}

func (s Service) options() manager.KeyValue {
	return manager.KeyValue{manager.OnFailure: manager.OnFailureRestart}
}

// makeProtected makes each folder in turn, for all to read and administrators alone to change.
func makeProtected(dirs ...string) error {
	for _, dir := range dirs {
		if err := makeFolder(dir, users+":(OI)(CI)RX"); err != nil {
			return err
		}
	}
	return nil
}

// checkProtected has nothing to check, since a program is always copied into a protected folder.
func checkProtected(string) error { return nil }

func (s Service) makeHome(_ *user.User, settings []byte) error {
	if err := makeFolder(string(s.Home()), s.Account()+":(OI)(CI)F"); err != nil || settings == nil {
		return err
	}
	return replace(s.Home().Path(home.SettingsName), settings, 0o600)
}

// makeFolder makes one that administrators and the system control, and that grant alone opens further.
func makeFolder(path, grant string) error {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	return run([]string{"icacls", path, "/inheritance:r", "/grant:r", administrators + ":(OI)(CI)F", system + ":(OI)(CI)F", grant})
}

// Run runs work until it ends. If the service manager started this process, work's context ends when that stops it.
func Run(ctx context.Context, work func(context.Context) error) error {
	if manager.Interactive() {
		return work(ctx)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	p := &program{stop: stop, ended: make(chan struct{})}
	unit, err := manager.New(p, &manager.Config{Name: "clawtrail"}) // the name means nothing to a process with one service
	if err != nil {
		return err
	}
	managed := make(chan error, 1)
	go func() {
		defer stop()
		managed <- unit.Run()
	}()
	if err = work(ctx); ctx.Err() == nil {
		return err // an exit that nobody asked for, after which the manager starts it again
	}
	close(p.ended)
	return errors.Join(err, <-managed)
}

type program struct {
	stop  func()
	ended chan struct{}
}

func (*program) Start(manager.Service) error { return nil }

func (p *program) Stop(manager.Service) error {
	p.stop()
	<-p.ended
	return nil
}
