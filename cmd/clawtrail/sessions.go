package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/report"
)

func (a *app) sessionsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sessions",
		Short: "List sessions, with who took part and what they used",
		Long: "List the sessions that have matching events, the latest last. The counts cover the matching\n" +
			"events. 'clawtrail show SESSION' prints a session's timeline.",
		Example: `  clawtrail sessions --since today
  clawtrail sessions --person alice --channel telegram
  clawtrail sessions --search invoice --json`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	asJSON := cmd.Flags().Bool("json", false, "print every match as one JSON object a line")
	limit := limitFlag(cmd, "sessions")
	filters := a.addFleetFilters(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		return filters.read(func(r *reading) error {
			sessions, total, err := r.Sessions(r.query, limit(r.out, *asJSON))
			switch {
			case err != nil:
				return err
			case total == 0:
				r.nothing("sessions")
				return nil
			case *asJSON:
				return printEach(r.out, sessions)
			}
			if err = r.sessionTable(sessions); len(sessions) < total {
				r.out.note("The latest %d of %s. For earlier ones use --limit, --until or a filter.", len(sessions), report.Count(int64(total), "session"))
			}
			return err
		})
	}
	return cmd
}

func (r *reading) sessionTable(sessions []*report.Session) error {
	t := r.out.table(column{title: "SESSION"}, r.gatewayColumn(), column{title: "STARTED", spare: 6}, column{title: "LAST"},
		column{title: "KEY", least: 24, most: 64}, column{title: "WHO", least: 18, most: 48},
		column{title: "PROMPTS", right: true, spare: 1}, column{title: "COMMANDS", right: true, spare: 4}, column{title: "FAILURES", right: true, spare: 5},
		column{title: "TOKENS", right: true, spare: 2}, column{title: "EST. COST", right: true, spare: 3})
	oldest := sessions[0].First
	for _, s := range sessions {
		oldest = min(oldest, s.First)
	}
	layout := r.clock(r.Local(oldest), "")
	for _, s := range sessions {
		t.add(cell{text: report.ShortID(s.ID)}, gatewayCell(s.Gateways...), cell{r.Local(s.First).Format(layout), faint}, cell{r.Local(s.Last).Format(layout), faint},
			cell{text: s.Key}, cell{strings.Join(s.Who, ", "), cyan}, number(s.Prompts), number(s.Commands), number(s.Failures),
			number(s.Usage.Tokens), cell{text: cost(s.Usage.Estimate, s.Usage.Lacks.Short())})
	}
	return t.flush()
}
