package main

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/report"
	"github.com/clawtrail/clawtrail/internal/rules"
)

func (a *app) scanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scan",
		Short: "Run rules over the recorded history",
		Long: "Run the rules in force, or those given, over recorded events, and print the findings, oldest first.\n" +
			"Nothing is recorded. The filters choose the events, except --severity, which chooses the rules.\n\n" +
			"A scan reads only the text that was kept. What the recorder found in the whole text is listed by\n" +
			"'clawtrail events --action finding'.",
		Example: `  clawtrail scan --since 7d
  clawtrail scan --rules ./our-rules --json
  clawtrail scan --since yesterday --fail-on high`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	folders := cmd.Flags().StringArray("rules", nil, "run the rules in this `directory` instead of those in force")
	failOn := cmd.Flags().String("fail-on", "", "exit with status 1 on a finding of at least this `level`: info, low, medium, high or critical")
	asJSON := cmd.Flags().Bool("json", false, "print each finding as one JSON event a line")
	filters := a.addFilters(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		threshold := event.Severity(strings.ToLower(strings.TrimSpace(*failOn)))
		if cmd.Flags().Changed("fail-on") && !slices.Contains(event.Severities, threshold) {
			return usageErrorf("unknown level %q for --fail-on: choose from info, low, medium, high, critical", *failOn)
		}
		return filters.read(func(r *reading) error {
			pack, settings, err := a.loadRules(*folders)
			if err != nil {
				return err
			}
			refused := noteProblems(r.out, pack.Problems)
			if len(pack.Rules) == 0 {
				return errors.New("there are no rules to run")
			}
			pack.Rules = slices.DeleteFunc(pack.Rules, func(rule *rules.Rule) bool { return rule.Severity.Rank() < r.query.Severity.Rank() })
			r.query.Severity = ""
			s := &scan{reading: r, asJSON: *asJSON, found: map[event.Severity]int64{}}
			if err := s.run(pack.Rules, settings.Mutes); err != nil {
				return err
			}
			s.sumUp(len(pack.Rules))
			for severity := range s.found {
				if threshold != "" && severity.Rank() >= threshold.Rank() {
					return errCheckFailed
				}
			}
			return refused
		})
	}
	return cmd
}

// A scan is one run of rules over the ledger.
type scan struct {
	*reading
	asJSON bool

	events, cut, bare int64
	found             map[event.Severity]int64
}

func (s *scan) run(list []*rules.Rule, mutes []rules.Mute) error {
	const rowsAtOnce = 1024
	debug.SetGCPercent(150) // the rules stay live beside the events
	scanner, err := rules.NewScanner(list, mutes)
	if err != nil {
		return err
	}
	t := s.out.table(column{title: "TIME"}, column{title: "EVENT"}, column{title: "SEVERITY"}, column{title: "RULE"},
		column{title: "WHO ASKED", least: 14, most: 32}, column{title: "WHAT", least: 24, most: max(s.out.width, excerptWidth)})
	for e, err := range s.Events(s.query) {
		if err != nil {
			return err
		}
		s.count(e.Event)
		for _, f := range scanner.Scan(e.Event) {
			if s.found[f.Severity]++; s.asJSON {
				f.Endpoint, f.Harness = e.Endpoint, e.Harness
				f.Complete()
				err = printJSON(s.out, f)
			} else {
				t.add(cell{s.Local(f.Time).Format("2006-01-02 15:04:05"), faint}, cell{e.Info.ID.Short(), faint},
					cell{string(f.Severity), lookOf(f)}, cell{text: f.Policy.ID}, cell{s.Who(f), cyan},
					cell{text: cmp.Or(report.Summarize(e.Event).Object, f.Policy.Name)})
				if len(t.rows) == rowsAtOnce {
					err = t.flush()
				}
			}
			if err != nil {
				return err
			}
		}
	}
	return t.flush()
}

func (s *scan) count(e *event.Event) {
	if e.Info.Action == event.FindingRaised {
		return
	}
	if s.events++; e.Truncated {
		s.cut++
	}
	if e.Content.Retention == event.Metadata {
		s.bare++
	}
}

func (s *scan) sumUp(ruleCount int) {
	var total int64
	var levels []string
	for _, severity := range slices.Backward(event.Severities) {
		if n := s.found[severity]; n > 0 {
			total, levels = total+n, append(levels, fmt.Sprint(n, " ", severity))
		}
	}
	findings := report.Count(total, "finding")
	if total > 0 {
		findings += " (" + strings.Join(levels, ", ") + ")"
	}
	s.out.note("Scanned %s with %s: %s.", report.Count(s.events, "event"), report.Count(int64(ruleCount), "rule"), findings)
	s.out.note("%s had been cut short, and %s had no content.", report.Count(s.cut, "event"), report.Count(s.bare, "event"))
}
