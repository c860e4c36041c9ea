// Package relay runs a command as if this process were not in between.
package relay

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
)

// Exit is how a command ended.
type Exit struct {
	Status int            // as a shell gives it: 128 plus a signal, 126 for cannot run, 127 for not found
	Signal syscall.Signal // that killed it, or 0
}

// Run runs a command on this process's own input and output, and passes signals on to it.
// From then on they no longer end this process. An error means that the command did not start.
func Run(args []string) (Exit, error) {
	cmd := exec.Command(args[0], args[1:]...)
	if errors.Is(cmd.Err, exec.ErrDot) {
		cmd.Err = nil // $PATH asks for it, and a shell would obey
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = os.Stdin, os.Stdout, os.Stderr, dieWithParent()
	signals := make(chan os.Signal, 16)
	for _, sig := range relayed {
		if !signal.Ignored(sig) { // as under nohup, which the command must inherit
			signal.Notify(signals, sig)
		}
	}
	runtime.LockOSThread() // the parent that it dies with is this thread
	defer runtime.UnlockOSThread()
	if err := cmd.Start(); errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return Exit{Status: 127}, err
	} else if err != nil {
		return Exit{Status: 126}, err
	}
	go func() {
		for sig := range signals {
			if !fromTerminal(sig) {
				_ = cmd.Process.Signal(sig) // it may have ended
			}
		}
	}()
	_ = cmd.Wait() // the state says the same
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return Exit{128 + int(status.Signal()), status.Signal()}, nil
	}
	return Exit{Status: cmd.ProcessState.ExitCode()}, nil
}
