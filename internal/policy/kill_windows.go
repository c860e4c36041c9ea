package policy

import (
	"os/exec"
	"strconv"
	"syscall"
)

// killWithChildren has cmd's tree of processes end when it is cancelled.
func killWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{HideWindow: true}
	cmd.Cancel = func() error {
		if cmd.ProcessState != nil {
			return nil // its id may be another's by now
		}
		return exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(cmd.Process.Pid)).Run()
	}
}
