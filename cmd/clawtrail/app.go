package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/install"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/openclaw"
	"github.com/clawtrail/clawtrail/internal/recorder"
)

// app holds the global flags.
type app struct {
	homeFlag, profile, stateDir string
	started                     bool // the command line was understood
}

func (a *app) gateway() (openclaw.Gateway, error) {
	return openclaw.Locate(a.profile, a.stateDir, os.Getenv)
}

// anyHome is home, also for a gateway that records elsewhere.
func (a *app) anyHome() (home.Dir, error) {
	return home.Find(a.homeFlag, os.Getenv, func() (string, error) {
		gateway, err := a.gateway()
		return gateway.StateDir, err
	})
}

// namesHome reports whether the user has said which ledger is meant.
func (a *app) namesHome() bool { return cmp.Or(a.homeFlag, os.Getenv("CLAWTRAIL_HOME")) != "" }

// home returns the home for a command that needs the ledger. It refuses the default one once the gateway records elsewhere.
func (a *app) home() (home.Dir, error) {
	if gateway, err := a.gateway(); err == nil && !a.namesHome() {
		if socket := install.UserSite(gateway).OutsideSocket(); socket != "" {
			return "", fmt.Errorf("this gateway is recorded under another account, through %s: run this as that account, with its --home", socket)
		}
	}
	return a.anyHome()
}

func (a *app) settings() (*home.Settings, home.Dir, error) {
	dir, err := a.home()
	if err != nil {
		return nil, dir, err
	}
	settings, err := dir.Settings()
	return settings, dir, err
}

// recorder returns the options for a command that writes.
func (a *app) recorder() (o recorder.Options, err error) {
	if o.Gateway, err = a.gateway(); err == nil {
		o.Home, err = a.home()
	}
	o.Log = newLog()
	return o, err
}

// read runs use with the ledger open.
func (a *app) read(use func(*ledger.Reader) error) error { return a.readBy(ledger.Open, use) }

// readRecords is read for a command that asks the index nothing.
func (a *app) readRecords(use func(*ledger.Reader) error) error {
	return a.readBy(ledger.OpenRecords, use)
}

func (a *app) readBy(open func(string) (*ledger.Reader, error), use func(*ledger.Reader) error) error {
	dir, err := a.home()
	if err != nil {
		return err
	}
	reader, err := open(string(dir))
	switch {
	case errors.Is(err, ledger.ErrNoLedger) && ledger.Begun(string(dir)):
		return fmt.Errorf("the ledger in %s is missing or empty, though %s shows that there was one\n%s", dir, ledger.PublicKeyName, brokenAdvice)
	case errors.Is(err, ledger.ErrNoLedger):
		return fmt.Errorf("nothing has been recorded in %s yet: run 'clawtrail install' to record a gateway, or 'clawtrail sync' to import its history", dir)
	case ledger.Broken(err):
		return fmt.Errorf("the ledger is damaged: %w\n%s", err, brokenAdvice)
	case err != nil:
		return err
	}
	defer reader.Close()
	return use(reader)
}

const brokenAdvice = "Run 'clawtrail restore' with a backup, or 'clawtrail serve' to set this ledger aside and begin another."

// change has a job done on a ledger that exists, and returns its last report.
func change[R any](a *app, cmd *cobra.Command, job recorder.Job[R]) (last R, err error) {
	options, err := a.recorder()
	if err == nil {
		err = a.readRecords(func(*ledger.Reader) error { return nil })
	}
	if err != nil {
		return last, err
	}
	switch err = recorder.Run(untilSignal(cmd), options, job, func(r R) { last = r }); {
	case errors.Is(err, context.Canceled):
		err = errors.New("interrupted: run it again to finish")
	case ledger.Broken(err):
		err = fmt.Errorf("%w\n%s", err, brokenAdvice)
	}
	return last, err
}

// untilSignal returns a context that ends at the first interrupt. A second one kills the process.
func untilSignal(cmd *cobra.Command) context.Context {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx
}

// untilStopped is untilSignal, and with parentPipe also ends when standard input closes.
func untilStopped(cmd *cobra.Command, parentPipe bool) context.Context {
	if !parentPipe {
		return untilSignal(cmd)
	}
	ctx, stop := context.WithCancelCause(untilSignal(cmd))
	signal.Ignore(syscall.SIGPIPE) // the log's reader dies with the parent
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // an error is the pipe's end too
		stop(recorder.ErrParentGone)
	}()
	return ctx
}

// outsideSocket returns the socket that the gateway's plugin sends to, unless that is the one of dir.
// configured says that the gateway's config names it, and so that the plugin starts nothing.
func outsideSocket(gateway openclaw.Gateway, dir home.Dir) (socket string, configured bool) {
	socket = install.Loaded(install.Survey(gateway)).OutsideSocket()
	if config, err := gateway.ReadConfig(); err == nil {
		named, _ := config.Plugins.Entries[install.PluginID].Config.Socket.(string)
		socket, configured = cmp.Or(named, socket), named != ""
	}
	if socket == dir.Ingest() {
		return "", configured
	}
	return socket, configured
}
