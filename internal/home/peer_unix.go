//go:build linux || darwin

package home

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
)

// ListenFor listens at address for the account uid alone, which must be able to enter its folder.
// The caller must hold the ledger's lock.
func ListenFor(ctx context.Context, address, uid string) (net.Listener, error) {
	number, err := strconv.ParseUint(uid, 10, 32)
	if err != nil {
		return nil, fmt.Errorf("%q is not a user id", uid)
	}
	if err := os.MkdirAll(filepath.Dir(address), 0o755); err != nil {
		return nil, err
	}
	listener, err := Listen(ctx, address)
	if err != nil {
		return nil, err
	}
	// The folder says who can reach the socket, and the kernel who has.
	if err := os.Chmod(address, 0o666); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return accountListener{listener, uint32(number)}, nil
}

type accountListener struct {
	net.Listener
	uid uint32
}

func (l accountListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil || l.admits(conn) {
			return conn, err
		}
		fmt.Fprintf(conn, "{\"error\":\"only user %d may submit\"}\n", l.uid) // a new socket has room for it
		conn.Close()
	}
}

func (l accountListener) admits(conn net.Conn) (admitted bool) {
	raw, err := conn.(*net.UnixConn).SyscallConn()
	return err == nil && raw.Control(func(fd uintptr) { admitted = peerIs(int(fd), l.uid) }) == nil && admitted
}
