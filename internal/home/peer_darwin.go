package home

import "golang.org/x/sys/unix"

func peerIs(socket int, uid uint32) bool {
	peer, err := unix.GetsockoptXucred(socket, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	return err == nil && peer.Uid == uid
}
