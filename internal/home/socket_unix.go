//go:build !windows

package home

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
)

// A socket's path must fit in 104 bytes on macOS.
const maxSocketDir = 88

func (d Dir) address(name string) string {
	if len(d) > maxSocketDir {
		d = Dir("/tmp/" + d.tag())
	}
	return d.Path(name + ".sock")
}

// Listen listens at address, for its owner alone. The caller must hold the ledger's lock.
func Listen(ctx context.Context, address string) (net.Listener, error) {
	dir := filepath.Dir(address)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	info, err := os.Stat(dir)
	if err != nil {
		return nil, err
	}
	if owner := int(info.Sys().(*syscall.Stat_t).Uid); owner != os.Getuid() {
		return nil, fmt.Errorf("%s belongs to user %d: run clawtrail as that user", dir, owner)
	}
	if err := os.Remove(address); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", address)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(address, 0o600); err != nil {
		listener.Close()
		return nil, err
	}
	return listener, nil
}

// Dial connects to address.
func Dial(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "unix", address)
}
