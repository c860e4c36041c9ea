package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/recorder"
	"github.com/clawtrail/clawtrail/internal/report"
)

// shownGaps is how many gaps a table names: the latest.
const shownGaps = 20

var coverageLooks = map[report.State]style{report.Complete: green, report.Recovered: green, report.Incomplete: red}

func (a *app) coverageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:        "coverage",
		SuggestFor: []string{"gaps", "missed", "missing"},
		Short:      "Say how complete the record is, by day or by run",
		Long: "Count the prompts, model calls and tool results that the plugin saw, that OpenClaw's stores held,\n" +
			"and that were recovered from the stores alone. Name each gap, what filled it, and what nobody can supply.",
		Example: `  clawtrail coverage --since 7d
  clawtrail coverage --by run --person alice
  clawtrail coverage --json`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	typed := cmd.Flags().String("by", "day", "one row for each `unit`: day or run")
	asJSON := cmd.Flags().Bool("json", false, "print each row as one JSON object a line, with its gaps")
	completeFlag(cmd, "by", cobra.FixedCompletions([]string{"day", "run"}, cobra.ShellCompDirectiveNoFileComp))
	limit := limitFlag(cmd, "rows")
	filters := a.addFilters(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		by := strings.ToLower(strings.TrimSpace(*typed))
		if by != "day" && by != "run" {
			return usageErrorf("coverage is by day or by run, not by %q", *typed)
		}
		return filters.read(func(r *reading) (err error) {
			var rows []*report.Coverage
			var total *report.Coverage
			n, more := limit(r.out, *asJSON), false
			if by == "run" {
				rows, total, more, err = r.CoverageByRun(r.query, n)
			} else if rows, total, err = r.CoverageByDay(r.query); n > 0 && len(rows) > n {
				rows, more = rows[len(rows)-n:], true
			}
			traced, tracedErr := a.otlpCoverage(r, *asJSON)
			switch {
			case err != nil || tracedErr != nil:
				return cmp.Or(err, tracedErr)
			case len(rows) == 0 && traced != "":
				_, err = fmt.Fprint(r.out, strings.TrimLeft(traced, "\n"))
				return err
			case len(rows) == 0:
				r.nothing("actions")
				return nil
			case *asJSON:
				err = printEach(r.out, rows)
				fmt.Fprint(r.out, traced)
				return err
			}
			err = r.coverageTable(by, rows, total, more)
			if fmt.Fprint(r.out, traced); more {
				r.out.note("The latest %s. For earlier ones use --limit, --until or a filter.", report.Count(int64(len(rows)), by))
			}
			return err
		})
	}
	return cmd
}

func (r *reading) coverageTable(by string, rows []*report.Coverage, total *report.Coverage, more bool) error {
	columns := []column{{title: strings.ToUpper(by), least: 12, most: 40}, {title: "STARTED", spare: 2}}
	if by == "day" {
		columns = columns[:1]
	}
	labels := len(columns)
	t := r.out.table(append(columns, column{title: "ACTIONS", right: true}, column{title: "PLUGIN", right: true}, column{title: "STORES", right: true},
		column{title: "RECOVERED", right: true}, column{title: "MISSING", right: true}, column{title: "GAPS", right: true, spare: 1},
		column{title: "BACKEND", most: 32, spare: 3}, column{title: "STATE"})...)
	add := func(c *report.Coverage, label ...cell) {
		t.add(append(label[:labels], number(c.Actions), number(c.Plugin), number(c.Stores), number(c.Recovered), number(c.NoResult+c.NoUsage),
			number(int64(len(c.Gaps))), cell{text: cmp.Or(strings.Join(c.Backends, ", "), "-")},
			cell{strings.ReplaceAll(string(c.State), "_", " "), cmp.Or(coverageLooks[c.State], yellow)})...)
	}
	layout := r.clock(r.Local(rows[0].First), "")
	for _, c := range rows {
		add(c, cell{cmp.Or(c.Day, report.ShortID(c.Run), "(none)"), cyan}, cell{r.Local(c.First).Format(layout), faint})
	}
	if more && by == "day" {
		add(total, cell{"All days", bold})
	} else if len(rows) > 1 {
		add(total, cell{"Total", bold}, cell{})
	}
	if err := t.flush(); err != nil {
		return err
	}

	if n := len(total.Gaps); n > shownGaps {
		fmt.Fprintf(r.out, "\nThe latest %d of %s (--json has all):\n", shownGaps, report.Count(int64(n), "gap"))
	} else if n > 0 {
		fmt.Fprintln(r.out, "\nGaps:")
	}
	for _, g := range total.Gaps[max(0, len(total.Gaps)-shownGaps):] {
		period := r.Local(cmp.Or(g.Since, g.Time)).Format("2006-01-02 15:04:05")
		if g.Since != 0 && g.Until > g.Since {
			period += " for " + g.Until.Std().Sub(g.Since.Std()).Round(time.Second).String()
		}
		fmt.Fprintf(r.out, "  %s  %s  %s\n    %s\n", g.Event.Short(), period, r.out.paint(safe(g.Summary), yellow), g.Filling)
	}
	if notes := total.Notes(); len(notes) > 0 {
		fmt.Fprintln(r.out, "\nWhat nobody can supply:")
		for _, note := range notes {
			fmt.Fprintln(r.out, " ", safe(note))
		}
	}
	return nil
}

// otlpCoverage returns the lines that end coverage's answer, if OpenTelemetry reported any of its events.
func (a *app) otlpCoverage(r *reading, asJSON bool) (string, error) {
	dir, err := a.home()
	if err != nil {
		return "", err
	}
	if arrivals, err := recorder.ReadArrivals(dir); len(arrivals) == 0 {
		return "", err // which spares every other ledger a pass over its events
	}
	counts, err := r.OTLPCoverage(r.query)
	notes := counts.Notes()
	switch {
	case err != nil || len(notes) == 0:
		return "", err
	case asJSON:
		var line strings.Builder
		err = printJSON(&line, map[string]any{"otlp": counts})
		return line.String(), err
	}
	return "\nOpenTelemetry:\n  " + strings.Join(notes, "\n  ") + "\n", nil
}
