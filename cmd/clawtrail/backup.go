package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/report"
)

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup FOLDER",
		Short: "Copy the ledger and its keys, while recording goes on",
		Long: "Copy the ledger as it stands into a new folder, and verify the copy. The folder holds the\n" +
			"signing key: guard it as you do the home. Any reading command reads it with --home FOLDER.",
		Example: "  clawtrail backup /mnt/vault/gateway-2027-01-31",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.readRecords(func(reader *ledger.Reader) error {
				copied, err := reader.Backup(args[0])
				if err != nil {
					return fmt.Errorf("no backup was made: %w", err)
				}
				fmt.Fprintf(cmd.OutOrStdout(), "Copied %s to %s, with the signing key, and verified the copy.\n", report.Count(copied.Records, "record"), safe(args[0]))
				return nil
			})
		},
	}
}
