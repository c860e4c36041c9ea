package service

import (
	"errors"

	manager "github.com/kardianos/service"
)

func dataRoot() string { return "/var/lib/clawtrail" }

// Account is the name of the recorder's account.
func (s Service) Account() string { return s.Unit() }

func checkManager() error {
	if manager.Platform() != "linux-systemd" {
		return errors.New("systemd is not running here: have this system's own service manager run 'clawtrail serve --socket PATH --gateway-uid UID' under another account")
	}
	return nil
}

func (s Service) accountCommands() [][]string {
	return [][]string{{"useradd", "--system", "--user-group", "--no-create-home", "--home-dir", string(s.Home()), "--shell", "/usr/sbin/nologin", s.Account()}}
}

func (s Service) options() manager.KeyValue {
	return manager.KeyValue{"SystemdScript": `[Unit]
Description={{Description}}
After=network.target
StartLimitIntervalSec=0

[Service]
Type=exec
ExecStart={{Path}}{{range Arguments}} {{.}}{{end}}
User={{UserName}}
Restart=always
RestartSec=2
UMask=0077

ProtectSystem=strict
ReadWritePaths=` + string(s.Home()) + " " + s.socketDir() + `
ProtectHome=yes
PrivateTmp=yes
PrivateDevices=yes
ProtectProc=invisible
ProtectClock=yes
ProtectControlGroups=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
NoNewPrivileges=yes
CapabilityBoundingSet=
LockPersonality=yes
MemoryDenyWriteExecute=yes
RemoveIPC=yes
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
SystemCallArchitectures=native
SystemCallFilter=@system-service
SystemCallErrorNumber=EPERM

[Install]
WantedBy=multi-user.target
`}
}
