package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/recorder"
	"github.com/clawtrail/clawtrail/internal/report"
)

func (a *app) restoreCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "restore FOLDER",
		Short: "Put a backup in the ledger's place",
		Long: "Verify a backup and put it in the ledger's place, also while recording. The ledger that it replaces\n" +
			"is kept, the restore is on record, and what was erased since the backup is erased again.",
		Example: "  clawtrail restore /mnt/vault/gateway-2027-01-31",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options, err := a.recorder()
			if err == nil {
				_, err = options.Home.Settings() // or the restore would stop half way
			}
			if err != nil {
				return err
			}
			staged, err := ledger.Stage(string(options.Home), args[0])
			if err != nil {
				return fmt.Errorf("nothing was restored: %w", err)
			}
			if err := recorder.Run(untilSignal(cmd), options, recorder.FinishRestore{}, func(struct{}) {}); err != nil {
				return fmt.Errorf("the restore is not finished, and the next recorder to start will finish it: %w", err)
			}
			out := cmd.OutOrStdout()
			fmt.Fprintf(out, "Restored %s of %s.\n", report.Count(staged.Records, "record"), safe(staged.Ledger))
			if staged.Replaced != "" {
				fmt.Fprintf(out, "The ledger that it replaced is in %s.\n", safe(staged.Replaced))
			}
			fmt.Fprintln(out, "Run 'clawtrail sync' to import what OpenClaw has stored since, and keep a new checkpoint.")
			return nil
		},
	}
}
