package main

import (
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/recorder"
	"github.com/clawtrail/clawtrail/internal/report"
)

func (a *app) pruneCommand() *cobra.Command {
	var typed home.Prune
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Remove old events, by age or to bound the ledger's size",
		Long: "Remove old events for good, with their share of the totals. The ledger records that it did and\n" +
			"still verifies, and sync does not import them again. Without a flag, [prune] in config.toml applies.",
		Example: "  clawtrail prune --older-than 90d --dry-run\n  clawtrail prune --max-size 2GB",
		Args:    cobra.NoArgs,
	}
	cmd.Flags().StringVar(&typed.OlderThan, "older-than", "", "remove the events before this `time`: 90d, 52w, 2027-01-31")
	cmd.Flags().StringVar(&typed.MaxSize, "max-size", "", "remove the oldest events until the ledger fits in this `size`: 500MB, 2GB")
	dryRun := cmd.Flags().Bool("dry-run", false, "say what would be removed, and change nothing")
	asJSON := cmd.Flags().Bool("json", false, "print the result as JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !cmd.Flags().Changed("older-than") && !cmd.Flags().Changed("max-size") {
			settings, _, err := a.settings()
			if err != nil {
				return err
			}
			typed = settings.Prune
		}
		pruning, err := typed.At(time.Now())
		if err != nil {
			return &exitError{exitUsage, err}
		} else if pruning == (ledger.Pruning{}) {
			return usageErrorf("give --older-than or --max-size")
		}
		pruning.DryRun = *dryRun
		done, err := change(a, cmd, recorder.Prune{Pruning: pruning})
		if err != nil {
			return err
		}
		if *asJSON {
			err = printJSON(cmd.OutOrStdout(), done)
		} else {
			printPruned(cmd.OutOrStdout(), done, pruning)
		}
		if !*dryRun && pruning.MaxSize > 0 && done.SizeAfter > pruning.MaxSize {
			return fmt.Errorf("the ledger cannot be made smaller than %s, which its record of erasures and of what was read takes", inBytes(done.SizeAfter))
		}
		return err
	}
	return cmd
}

func printPruned(out io.Writer, done ledger.Pruned, p ledger.Pruning) {
	events := report.Count(done.Events, "event")
	switch {
	case done.Events == 0:
		fmt.Fprintf(out, "No events need pruning. The ledger takes %s.\n", inBytes(done.SizeAfter))
	case !p.DryRun:
		fmt.Fprintf(out, "Pruned %s from before %s. The ledger went from %s to %s.\n", events, done.Before, inBytes(done.SizeBefore), inBytes(done.SizeAfter))
	case p.MaxSize > 0:
		events = "about " + events
		fallthrough
	default:
		fmt.Fprintf(out, "Would prune %s from before %s, and go from %s to about %s. Nothing was changed.\n",
			events, done.Before, inBytes(done.SizeBefore), inBytes(done.SizeAfter))
	}
}

func inBytes(n int64) string { return humanize.Bytes(uint64(max(n, 0))) }
