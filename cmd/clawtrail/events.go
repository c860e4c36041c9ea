package main

import (
	"bufio"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/report"
)

func (a *app) eventsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "events", Short: "List who made the agent do what", Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "print every match as one JSON object a line, oldest first")
	filters := a.addFilters(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return filters.read(func(view *report.View, q ledger.Query) error {
			out := bufio.NewWriter(cmd.OutOrStdout())
			for e, err := range view.Events(q) {
				if err == nil && *asJSON {
					err = printJSON(out, e.Event)
				} else if err == nil {
					_, err = fmt.Fprintln(out, e.Time, e.Info.ID.Short(), safe(e.Sender.Key()), e.Info.Action, safe(e.Command.Command+e.File.Path))
				}
				if err != nil {
					return err
				}
			}
			return out.Flush()
		})
	}
	return cmd
}
