package home

import "golang.org/x/sys/unix"

func peerIs(socket int, uid uint32) bool {
	peer, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	return err == nil && peer.Uid == uid
}
