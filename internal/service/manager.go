//go:build darwin || windows

package service

import (
	"errors"
	"fmt"

	manager "github.com/kardianos/service"
)

// Unit is the name by which the system's service manager knows s.
func (s Service) Unit() string { return "clawtrail-" + s.Name }

func (s Service) register(program, gatewayUID string) error {
	unit, err := manager.New(nil, &manager.Config{
		Name: s.Unit(), DisplayName: s.Unit(), Description: "clawtrail, the recorder of the OpenClaw gateway " + s.Name,
		UserName: s.Account(), Executable: program, Option: s.options(),
		Arguments: []string{"serve", "--home", string(s.Home()), "--socket", s.Socket(), "--gateway-uid", gatewayUID},
	})
	if err != nil {
		return err
	}
	return unit.Install()
}

func (s Service) start() error {
	unit, err := manager.New(nil, &manager.Config{Name: s.Unit(), Option: s.options()})
	if err != nil {
		return err
	}
	return unit.Start()
}

func (s Service) unregister() error {
	unit, err := manager.New(nil, &manager.Config{Name: s.Unit()})
	if err != nil {
		return err
	}
	status, err := unit.Status()
	if errors.Is(err, manager.ErrNotInstalled) {
		return nil
	}
	if status == manager.StatusRunning {
		if err := unit.Stop(); err != nil {
			return fmt.Errorf("stopping %s: %w", s.Unit(), err)
		}
	}
	return unit.Uninstall()
}
