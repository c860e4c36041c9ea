package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/demo"
	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/recorder"
)

// tour holds questions, each with the command that answers it.
var tour = [][2]string{
	{"What just happened?", "events --since 1h"},
	{"Who had that file deleted?", "events --path src/legacy-export.ts"},
	{"Who approved what?", "events --action approval.allowed,approval.denied"},
	{"Did anything look dangerous?", "events --action finding"},
	{"Who spends what?", "usage --by person"},
	{"What does each cron job cost?", "usage --by job"},
	{"Is the record complete?", "coverage"},
	{"Has it been altered?", "verify"},
}

func (a *app) demoCommand() *cobra.Command {
	var loadOnly bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Try clawtrail on sample history, without OpenClaw",
		Long: "Record four weeks of synthetic history in a new temporary home, print a short tour of it, and\n" +
			"serve its dashboard until interrupted. Your own ledger and gateway are neither read nor changed.",
		Example: "  clawtrail demo",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if a.homeFlag != "" {
				return usageErrorf("demo makes a temporary home of its own, so that sample history never enters a real ledger: leave out --home")
			}
			dir, err := os.MkdirTemp("", "clawtrail-demo-")
			if err != nil {
				return err
			}
			ctx := untilSignal(cmd)
			options, err := demo.Load(ctx, home.Dir(dir), time.Now())
			if err != nil {
				return errors.Join(fmt.Errorf("loading the sample history: %w", err), os.RemoveAll(dir))
			}
			if printTour(cmd.OutOrStdout(), dir); loadOnly {
				return nil
			}
			say(cmd.OutOrStdout(), "\nServing its dashboard until Ctrl-C. To open it:\n  clawtrail --home %s open", shellWord(dir))
			sample := &app{homeFlag: dir, stateDir: options.Gateway.StateDir}
			defer sample.startDashboard(ctx, options, demo.Label, func(*survey) []section {
				return []section{(*survey).sourceChecks, (*survey).sinkChecks} // it has no plugin to check
			})()
			return recorder.Serve(ctx, options)
		},
	}
	cmd.Flags().BoolVar(&loadOnly, "no-dashboard", false, "stop after the tour")
	return cmd
}

func printTour(out io.Writer, dir string) {
	say(out, "Four weeks of a small team's gateway are recorded in %s\n%s", dir, demo.Label)
	for _, stop := range tour {
		say(out, "\n%s\n  clawtrail --home %s %s", stop[0], shellWord(dir), stop[1])
	}
	remove := "rm -r"
	if runtime.GOOS == "windows" {
		remove = "Remove-Item -Recurse"
	}
	say(out, "\nFor the whole story of any event, give its ID to 'show' in the same way.")
	say(out, "The home stays until you remove it:\n  %s %s", remove, shellWord(dir))
	say(out, "To record a gateway of your own:\n  clawtrail install")
}
