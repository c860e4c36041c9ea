// Command clawtrail is the flight recorder for an OpenClaw gateway.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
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
