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
	return &cobra.Command{
		Use:   "demo",
		Short: "Try clawtrail on sample history, without OpenClaw",
		Long: "Record four weeks of synthetic history in a new temporary home, and print a short tour of it.\n" +
			"Your own ledger and gateway are neither read nor changed.",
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
			if _, err := demo.Load(untilSignal(cmd), home.Dir(dir), time.Now()); err != nil {
				return errors.Join(fmt.Errorf("loading the sample history: %w", err), os.RemoveAll(dir))
			}
			printTour(cmd.OutOrStdout(), dir)
			return nil
		},
	}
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
