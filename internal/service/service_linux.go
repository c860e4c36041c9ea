package service

import (
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// Where the deb and the rpm put the program and the unit.
const (
	packagedProgram = "/usr/bin/clawtrail"
	packagedUnit    = "/usr/lib/systemd/system/clawtrail@.service"
)

//go:embed clawtrail@.service
var unitTemplate string

func dataRoot() string { return "/var/lib/clawtrail" }

// Unit is the name by which systemd knows s.
func (s Service) Unit() string { return "clawtrail@" + s.Name }

// Account is the name of the recorder's account.
func (s Service) Account() string { return "clawtrail-" + s.Name }

func checkManager() error {
	if !exists("/run/systemd/system") {
		return errors.New("systemd is not running here: have this system's own service manager run 'clawtrail serve --socket PATH --gateway-uid UID' under another account")
	}
	return nil
}

func (s Service) accountCommands() [][]string {
	return [][]string{{"useradd", "--system", "--user-group", "--no-create-home", "--home-dir", string(s.Home()), "--shell", "/usr/sbin/nologin", s.Account()}}
}

// environment is there for as long as s is registered.
func (s Service) environment() string { return filepath.Join(s.dir(), "service.env") }

func (s Service) ownUnit() string { return "/etc/systemd/system/" + s.Unit() + ".service" }

// register enables an instance of the package's unit or, for any other program, a copy of it that runs that one.
func (s Service) register(program, gatewayUID string) error {
	if !exists(packagedUnit) || program != packagedProgram {
		if err := replace(s.ownUnit(), []byte(strings.ReplaceAll(unitTemplate, packagedProgram, program)), 0o644); err != nil {
			return err
		}
	}
	if err := replace(s.environment(), []byte("GATEWAY_UID="+gatewayUID+"\n"), 0o644); err != nil {
		return err
	}
	return run([]string{"systemctl", "daemon-reload"}, []string{"systemctl", "enable", s.Unit()})
}

func (s Service) start() error { return run([]string{"systemctl", "start", s.Unit()}) }

func (s Service) unregister() error {
	if !exists(s.environment()) {
		return nil
	}
	// Removing the package takes its unit away, and stops and disables the instances.
	if exists(s.ownUnit()) || exists(packagedUnit) {
		if err := run([]string{"systemctl", "disable", "--now", s.Unit()}); err != nil {
			return err
		}
	}
	return errors.Join(os.RemoveAll(s.ownUnit()), os.Remove(s.environment()), run([]string{"systemctl", "daemon-reload"}))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
