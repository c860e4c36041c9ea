package main

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/report"
)

func (a *app) usageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:        "usage",
		SuggestFor: []string{"cost", "costs", "spend", "tokens", "jobs"},
		Short:      "Sum tokens and estimated cost, by person, model, day and more",
		Long: "Sum the tokens of model calls in four classes that do not overlap, with OpenClaw's estimate of\n" +
			"their cost. Each total says what it lacks. config.toml can add your own prices and people.",
		Example: `  clawtrail usage --by person --since 30d
  clawtrail usage --by day,model --tz Europe/Berlin
  clawtrail usage --by job --trigger cron
  clawtrail usage --by month,person --csv > usage.csv`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	typed := cmd.Flags().StringArray("by", nil, "group by these `dimensions`: "+strings.Join(report.Dimensions, ", "))
	asJSON := cmd.Flags().Bool("json", false, "print each group as one JSON object a line")
	asCSV := cmd.Flags().Bool("csv", false, "print each group as a row of CSV")
	cmd.MarkFlagsMutuallyExclusive("json", "csv")
	completeFlag(cmd, "by", func(_ *cobra.Command, _ []string, start string) (choices []string, _ cobra.ShellCompDirective) {
		for _, dimension := range report.Dimensions {
			if choice := start[:strings.LastIndex(start, ",")+1] + dimension; strings.HasPrefix(choice, start) {
				choices = append(choices, choice)
			}
		}
		return choices, cobra.ShellCompDirectiveNoFileComp
	})
	filters := a.addFleetFilters(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		by, err := report.ParseDimensions(*typed)
		if err != nil {
			return usageErrorf("%w", err)
		}
		return filters.read(func(r *reading) error {
			groups, total, err := r.UsageBy(r.query, by)
			if err != nil {
				return err
			}
			gaps, err := r.GapNotes(r.query)
			if err != nil {
				return err
			}
			if len(groups) == 0 {
				r.nothing("model calls")
			}
			switch {
			case *asJSON:
				err = printEach(r.out, groups)
			case *asCSV:
				err = r.usageCSV(by, groups)
			case len(groups) > 0:
				return r.usageTable(by, groups, total, gaps)
			}
			for _, note := range gaps {
				r.out.note("%s", note)
			}
			return err
		})
	}
	return cmd
}

// cost writes an amount for people. One that is known to be too low ends in a plus.
func cost(d report.Dollars, short bool) string {
	text := "$" + humanize.FormatFloat("#,###.##", float64(d)/1e9)
	switch {
	case d == 0:
		return "-"
	case d < 5e6:
		text = "<$0.01"
	}
	if short {
		return text + "+"
	}
	return text
}

func (r *reading) usageTable(by []string, groups []*report.Group, total *report.Usage, gaps []string) error {
	var columns []column
	for _, dimension := range by {
		columns = append(columns, column{title: strings.ToUpper(dimension), least: 20, most: 64})
	}
	named := slices.ContainsFunc(groups, func(g *report.Group) bool { return g.Name != "" })
	if named {
		columns = append(columns, column{title: "NAME", least: 12, most: 32, spare: 1})
	}
	labels := len(columns)
	columns = append(columns, column{title: "CALLS", right: true, spare: 2}, column{title: "INPUT", right: true}, column{title: "OUTPUT", right: true},
		column{title: "CACHE READ", right: true}, column{title: "CACHE WRITE", right: true}, column{title: "TOKENS", right: true, spare: 3},
		column{title: "EST. COST", right: true})
	if len(r.Prices) > 0 {
		columns = append(columns, column{title: "REPRICED", right: true})
	}
	t := r.out.table(columns...)
	add := func(cells []cell, u *report.Usage) {
		cells = append(cells, number(u.Calls), number(u.Input), number(u.Output), number(u.CacheRead), number(u.CacheWrite),
			number(u.Tokens), cell{text: cost(u.Estimate, u.Lacks.Short())}, cell{text: cost(u.Repriced, u.Lacks.Short())})
		t.add(cells[:len(columns)]...)
	}
	for _, g := range groups {
		var cells []cell
		for i, value := range g.Values {
			if by[i] == "session" {
				value = report.ShortID(value)
			}
			cells = append(cells, cell{cmp.Or(value, "(none)"), cyan})
		}
		add(append(cells, cell{text: g.Name})[:labels], &g.Usage)
	}
	if len(groups) > 1 {
		add(append([]cell{{"Total", bold}}, make([]cell, labels-1)...), total)
	}
	if err := t.flush(); err != nil {
		return err
	}
	fmt.Fprintln(r.out, "\nEST. COST is OpenClaw's estimate, not a bill.")
	if len(r.Prices) > 0 {
		fmt.Fprintln(r.out, "REPRICED uses the prices in config.toml, and that estimate for other models.")
	}
	r.printLacks(total, gaps...)
	if len(by) == 0 {
		r.out.note("Break it down with --by person, --by job, --by model or --by day.")
	}
	return nil
}

func (r *reading) printLacks(total *report.Usage, more ...string) {
	notes := append(total.Lacks.Notes(), more...)
	if total.Lacks.Short() {
		fmt.Fprintln(r.out, "A + marks a cost that is too low. What the total lacks:")
	} else if len(notes) > 0 {
		fmt.Fprintln(r.out, "What the total lacks:")
	}
	for _, note := range notes {
		fmt.Fprintln(r.out, " ", r.out.paint(safe(note), yellow))
	}
}

func (r *reading) usageCSV(by []string, groups []*report.Group) error {
	rows := [][]string{slices.Concat(by, []string{"name", "calls", "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "total_tokens",
		"estimated_cost_usd", "repriced_cost_usd", "calls_without_usage", "unpriced_calls", "unpriced_tokens",
		"compactions", "remainders", "calls_with_unknown_sender", "calls_with_ambiguous_sender", "unpriced_models"})}
	for _, g := range groups {
		var row []string
		counts := func(numbers ...int64) {
			for _, n := range numbers {
				row = append(row, strconv.FormatInt(n, 10))
			}
		}
		for _, value := range append(g.Values, g.Name) {
			row = append(row, report.SpreadsheetText(value))
		}
		counts(g.Calls, g.Input, g.Output, g.CacheRead, g.CacheWrite, g.Tokens)
		row = append(row, g.Estimate.String(), g.Repriced.String())
		lacks := &g.Lacks
		counts(lacks.Usage, lacks.Price, lacks.Rate, lacks.Compactions, lacks.Remainders, lacks.UnknownSender, lacks.AmbiguousSender)
		rows = append(rows, append(row, report.SpreadsheetText(strings.Join(lacks.Models, " "))))
	}
	return csv.NewWriter(r.out).WriteAll(rows)
}
