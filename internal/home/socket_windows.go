package home

import (
	"context"
	"net"

	"github.com/Microsoft/go-winio"
)

func (d Dir) address(name string) string { return `\\.\pipe\` + d.tag() + "-" + name }

// Listen listens at address, for its owner and administrators. The caller must hold the ledger's lock.
func Listen(_ context.Context, address string) (net.Listener, error) {
	return winio.ListenPipe(address, &winio.PipeConfig{SecurityDescriptor: "D:P(A;;GA;;;OW)(A;;GA;;;BA)"})
}

// ListenFor listens at address for the account with that SID.
func ListenFor(_ context.Context, address, sid string) (net.Listener, error) {
	return winio.ListenPipe(address, &winio.PipeConfig{SecurityDescriptor: "D:P(A;;GA;;;OW)(A;;GRGW;;;" + sid + ")"})
}

// Dial connects to address.
func Dial(ctx context.Context, address string) (net.Conn, error) {
	return winio.DialPipeContext(ctx, address)
}
