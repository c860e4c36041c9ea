package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/install"
	"github.com/clawtrail/clawtrail/internal/openclaw"
	"github.com/clawtrail/clawtrail/internal/recorder"
)

// namesHome reports whether the user has said which ledger is meant.
func (a *app) namesHome() bool { return cmp.Or(a.homeFlag, os.Getenv("CLAWTRAIL_HOME")) != "" }

// home returns the home for a command that needs the ledger. It refuses the default one once the gateway records elsewhere.
func (a *app) home() (home.Dir, error) {
	if gateway, err := a.gateway(); err == nil && !a.namesHome() {
		if socket := install.UserSite(gateway).OutsideSocket(); socket != "" {
			return "", fmt.Errorf("this gateway is recorded under another account, through %s: run this as that account, with its --home", socket)
		}
	}
	return a.anyHome()
}

// outsideSocket returns the socket that the gateway's plugin sends to, unless that is the one of dir.
// configured says that the gateway's config names it, and so that the plugin starts nothing.
func outsideSocket(gateway openclaw.Gateway, dir home.Dir) (socket string, configured bool) {
	socket = install.Loaded(install.Survey(gateway)).OutsideSocket()
	if config, err := gateway.ReadConfig(); err == nil {
		named, _ := config.Plugins.Entries[install.PluginID].Config.Socket.(string)
		socket, configured = cmp.Or(named, socket), named != ""
	}
	if socket == dir.Ingest() {
		return "", configured
	}
	return socket, configured
}

// remote returns the recorder at socket or else, unless a home is named, the one elsewhere that the plugin sends to. There may be none.
func (a *app) remote(socket string) (*recorder.Remote, error) {
	gateway, err := a.gateway()
	if err != nil {
		return nil, err
	}
	if socket == "" && !a.namesHome() {
		dir, err := a.anyHome()
		if err != nil {
			return nil, err
		}
		socket, _ = outsideSocket(gateway, dir)
	}
	if socket == "" {
		return nil, nil
	}
	return &recorder.Remote{Socket: socket, Options: recorder.Options{Gateway: gateway, Log: slog.New(slog.NewTextHandler(os.Stderr, nil))}}, nil
}

// follow sends the stores to remote until ctx ends.
func follow(ctx context.Context, remote *recorder.Remote) error {
	if remote == nil {
		return errors.New("--follow is for a recorder under another account: name its --socket. One under this account follows the stores by itself")
	}
	err := remote.Follow(ctx)
	if errors.Is(err, recorder.ErrReadsItself) {
		return &exitError{exitLocked, err}
	}
	return err
}
