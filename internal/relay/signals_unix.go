//go:build !windows

package relay

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

var relayed = []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM,
	syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGABRT, syscall.SIGWINCH}

// fromTerminal reports whether sig is one that a terminal sends to its whole
// foreground group, and this process is in that. The command then has it already.
func fromTerminal(sig os.Signal) bool {
	if sig != syscall.SIGINT && sig != syscall.SIGQUIT && sig != syscall.SIGWINCH {
		return false
	}
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	foreground, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground == syscall.Getpgrp()
}

// Repeat ends this process by the signal that ended the command, since a shell
// tells that from an exit. It returns if there is none that Go can die of quietly.
func (e Exit) Repeat() {
	quiet := e.Signal == syscall.SIGHUP || e.Signal == syscall.SIGINT || e.Signal == syscall.SIGTERM || e.Signal == syscall.SIGKILL
	if quiet && os.Getpid() != 1 { // no signal of its own kills a namespace's first process
		signal.Reset(e.Signal)
		if syscall.Kill(os.Getpid(), e.Signal) == nil {
			time.Sleep(time.Second)
		}
	}
}
