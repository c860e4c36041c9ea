package main

import (
	"context"
	"errors"

	"github.com/clawtrail/clawtrail/internal/recorder"
)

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
	return &recorder.Remote{Socket: socket, Options: recorder.Options{Gateway: gateway, Log: newLog()}}, nil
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
