package relay

import "syscall"

// dieWithParent passes on the one signal that cannot be caught.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
