// Package service sets a recorder up as a system service under an account of its own, and takes it away again.
//
// The gateway's account can change none of what it makes: the program, the service's definition,
// the ledger's home, or the folder of the socket through which it submits.
package service

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/goccy/go-json/v2"
	"github.com/natefinch/atomic"

	"github.com/clawtrail/clawtrail/internal/home"
)

// With its prefix, a name is also that of an account, which may have 32 characters.
var validName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,20}$`)

// Service is the recorder of one gateway.
type Service struct {
	Name string `json:"-"`

	Gateway  string `json:"account"` // the name of the gateway's account
	StateDir string `json:"stateDir"`
}

// ErrNotInstalled is returned by Find for a name that no service has had.
var ErrNotInstalled = errors.New("there is no such service")

// Find returns the service that was set up under name. It is found for as long as its ledger is kept.
func Find(name string) (Service, error) {
	s := Service{Name: name}
	if !validName.MatchString(name) {
		return s, fmt.Errorf(`a service cannot be called %q: give --name up to 21 small letters, digits, "_" and "-"`, name)
	}
	text, err := os.ReadFile(s.record())
	if errors.Is(err, fs.ErrNotExist) {
		return s, fmt.Errorf("%w as %q in %s", ErrNotInstalled, name, dataRoot())
	} else if err == nil {
		err = json.Unmarshal(text, &s)
	}
	return s, err
}

// Home holds the ledger, its key and the settings.
func (s Service) Home() home.Dir { return home.Dir(filepath.Join(s.dir(), "home")) }

func (s Service) dir() string { return filepath.Join(dataRoot(), s.Name) }

func (s Service) record() string { return filepath.Join(s.dir(), "service.json") }

func (s Service) programCopy() string { return filepath.Join(programRoot(), s.Name, programName) }

// Program returns the copy of the program that s runs or, if it has none, executable.
func (s Service) Program(executable string) string {
	if _, err := os.Stat(s.programCopy()); err == nil {
		return s.programCopy()
	}
	return executable
}

// Check returns why s cannot be set up, if it cannot. It changes nothing.
func (s Service) Check() error {
	known, err := Find(s.Name)
	switch {
	case err == nil && known != s:
		return fmt.Errorf("the service %s is for the gateway of %s in %s: give this one another --name", s.Name, known.Gateway, known.StateDir)
	case err != nil && !errors.Is(err, ErrNotInstalled):
		return err
	}
	return checkSystem()
}

// Install sets s up, or repairs or upgrades it, and starts it. Settings that are not nil replace its
// config.toml. It returns the path of the program that s runs, which is executable or a copy of that.
func (s Service) Install(executable string, settings []byte) (program string, err error) {
	gateway, err := user.Lookup(s.Gateway)
	if err != nil {
		return "", err
	}
	record, err := json.Marshal(s)
	if err != nil {
		return "", err
	}
	if err := makeProtected(dataRoot(), s.dir()); err != nil {
		return "", err
	}
	if err := replace(s.record(), record, 0o644); err != nil {
		return "", err
	}
	if err := s.unregister(); err != nil {
		return "", err
	}
	if program, err = s.placeProgram(executable); err != nil {
		return "", err
	}
	// On Windows the account comes into being with the service.
	if err := s.register(program, gateway.Uid); err != nil {
		return "", fmt.Errorf("registering %s: %w", s.Unit(), err)
	}
	if err := s.makeHome(gateway, settings); err != nil {
		return "", errors.Join(err, s.unregister())
	}
	if err := s.start(); err != nil {
		return "", fmt.Errorf("starting %s: %w", s.Unit(), err)
	}
	return program, nil
}

// Uninstall stops and removes s. Its home stays, and so does the account that owns it.
func (s Service) Uninstall() error {
	if err := checkSystem(); err != nil {
		return err
	}
	if err := s.unregister(); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(filepath.Dir(s.programCopy())), os.RemoveAll(s.socketDir()))
}

func (s Service) socketDir() string { return filepath.Join(s.dir(), "socket") }

// placeProgram leaves a program where a package manager put it, so that upgrades reach the service. It copies any other.
func (s Service) placeProgram(executable string) (string, error) {
	if strings.HasPrefix(executable, "/usr/") && !strings.ContainsAny(executable, ` "'\%$`) && checkProtected(executable) == nil {
		return executable, os.RemoveAll(filepath.Dir(s.programCopy()))
	}
	program, err := os.ReadFile(executable)
	if err != nil {
		return "", err
	}
	path := s.programCopy()
	if err := makeProtected(programRoot(), filepath.Dir(path)); err != nil {
		return "", err
	}
	if err := replace(path, program, 0o755); err != nil {
		return "", err
	}
	return path, checkProtected(path)
}

func replace(path string, data []byte, mode fs.FileMode) error {
	if err := atomic.WriteFile(path, bytes.NewReader(data)); err != nil {
		return err
	}
	return os.Chmod(path, mode)
}

// run runs each command in turn, until one fails.
func run(commands ...[]string) error {
	for _, command := range commands {
		if out, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", command[0], err, bytes.TrimSpace(out))
		}
	}
	return nil
}
