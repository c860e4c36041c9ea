package main

import (
	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/ledger"
)

func (a *app) checkpointCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "checkpoint",
		Short: "Print a signed summary of the ledger, to keep elsewhere",
		Long: "Print the ledger's size and root hash, signed. Kept where this machine cannot change it,\n" +
			"a checkpoint lets verify prove that nothing up to now was removed or rewritten.",
		Example: "  clawtrail checkpoint | ssh vault 'cat > gateway.checkpoint'",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.readRecords(func(reader *ledger.Reader) error {
				checkpoint, err := reader.Checkpoint()
				if err == nil {
					_, err = cmd.OutOrStdout().Write([]byte(safeLines(string(checkpoint))))
				}
				return err
			})
		},
	}
}
