// Command clawtrail is the flight recorder for an OpenClaw gateway.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/openclaw"
	"github.com/clawtrail/clawtrail/internal/recorder"
)

func main() {
	var a app
	cmd, err := a.rootCommand().ExecuteContextC(context.Background())
	if err == nil {
		return
	}
	exit, ok := errors.AsType[*exitError](err)
	if !ok {
		// Cobra's own errors come before a command has run, and are about its usage.
		exit = &exitError{exitFailed, err}
		if !a.started {
			exit.status = exitUsage
		}
	}
	if exit.cause != nil {
		fmt.Fprintf(os.Stderr, "clawtrail: %s\n", safeLines(strings.ReplaceAll(exit.Error(), "\n\t", "\n  ")))
	}
	if exit.status == exitUsage {
		fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
	}
	os.Exit(exit.status)
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "clawtrail",
		Short: "The flight recorder for an OpenClaw gateway",
		Long: "clawtrail records who asked, what the agent did, who approved it and what it cost,\n" +
			"in a ledger that can be shown to be unaltered.",
		Example: `  clawtrail install                             start recording a gateway
  clawtrail events --path notes.txt             who changed or deleted this file
  clawtrail events --person bob --on yesterday  what this person did yesterday
  clawtrail usage --by job                      which job costs most
  clawtrail events --action approval            who approved what
  clawtrail coverage                            whether anything was missed
  clawtrail verify                              that nothing was altered`,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
			a.started = err == nil
			return err
		},
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.homeFlag, "home", "", "the `directory` of the ledger (default $CLAWTRAIL_HOME, or clawtrail/ in OpenClaw's state directory)")
	flags.StringVar(&a.profile, "profile", "", "the `name` of the OpenClaw profile, as for openclaw --profile")
	flags.StringVar(&a.stateDir, "state-dir", "", "OpenClaw's state `directory` (default $OPENCLAW_STATE_DIR, or ~/.openclaw)")

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Record",
		a.installCommand(),
		a.uninstallCommand(),
		a.statusCommand(),
		a.serveCommand(),
		a.serviceCommand(),
		a.demoCommand(),
		a.syncCommand(),
		a.otlpCommand(),
		runCommand(),
		submitCommand(),
		captureCommand(),
	)
	group("Read",
		a.openCommand(),
		a.eventsCommand(),
		a.showCommand(),
		a.sessionsCommand(),
		a.usageCommand(),
		a.coverageCommand(),
		a.gatewaysCommand(),
		a.tokenCommand(),
	)
	group("Detect",
		a.scanCommand(),
		a.rulesCommand(),
	)
	group("Prove",
		a.checkpointCommand(),
		a.verifyCommand(),
		a.exportCommand(),
	)
	group("Keep",
		a.pruneCommand(),
		a.eraseCommand(),
		a.backupCommand(),
		a.restoreCommand(),
		a.reindexCommand(),
	)
	root.AddCommand(versionCommand())
	return root
}

// app holds the global flags.
type app struct {
	homeFlag, profile, stateDir string
	started                     bool // the command line was understood
}

func (a *app) gateway() (openclaw.Gateway, error) {
	return openclaw.Locate(a.profile, a.stateDir, os.Getenv)
}

func (a *app) anyHome() (home.Dir, error) {
	return home.Find(a.homeFlag, os.Getenv, func() (string, error) {
		gateway, err := a.gateway()
		return gateway.StateDir, err
	})
}

// recorder returns the options for a command that writes.
func (a *app) recorder() (o recorder.Options, err error) {
	if o.Gateway, err = a.gateway(); err == nil {
		o.Home, err = a.home()
	}
	o.Log = slog.New(slog.NewTextHandler(os.Stderr, nil))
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

// untilSignal returns a context that ends at the first interrupt. A second one kills the process.
func untilSignal(cmd *cobra.Command) context.Context {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx
}
