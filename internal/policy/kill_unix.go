//go:build !windows

package policy

import (
	"os/exec"
	"syscall"
)

// killWithChildren gives cmd a process group, all of which ends when it is cancelled.
func killWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
