package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/recorder"
	"github.com/clawtrail/clawtrail/internal/report"
)

func (a *app) reindexCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "reindex",
		Short: "Rebuild the index and the totals from the records",
		Long: "Rebuild the index and the totals from the records, as when verify says that they disagree.\n" +
			"It refuses if the records themselves do not verify. Live events wait until it is done.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			events, err := change(a, cmd, recorder.Reindex{})
			if err != nil {
				return fmt.Errorf("the index was not rebuilt: %w", err)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "Rebuilt the index of %s.\n", report.Count(events, "event"))
			return nil
		},
	}
}
