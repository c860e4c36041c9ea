package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/report"
	"github.com/clawtrail/clawtrail/internal/rules"
)

func (a *app) rulesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rules", Short: "List and test the rules that detect dangerous activity", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return usageErrorf("say what to do: list or test") },
	}
	cmd.AddCommand(a.rulesListCommand(), rulesTestCommand())
	return cmd
}

// loadRules returns the rules in folders or, given none, those in force.
func (a *app) loadRules(folders []string) (*rules.Pack, *rules.Settings, error) {
	settings, dir, err := a.settings()
	if err != nil {
		return nil, nil, err
	}
	if len(folders) == 0 {
		return rules.Load(&settings.Rules, string(dir)), &settings.Rules, nil
	}
	pack := new(rules.Pack)
	for _, folder := range folders {
		pack.Add(folder)
	}
	return pack, &settings.Rules, nil
}

// noteProblems prints each problem, and fails if there is one.
func noteProblems(out *screen, problems []*rules.Problem) error {
	for _, problem := range problems {
		out.note("%v", problem)
	}
	if len(problems) > 0 {
		return errCheckFailed
	}
	return nil
}

func (a *app) rulesListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list [DIR...]",
		Short:   "List the rules in force, or those in a folder",
		Example: "  clawtrail rules list\n  clawtrail rules list ./our-rules --json",
	}
	asJSON := cmd.Flags().Bool("json", false, "print each rule as one JSON object a line")
	cmd.RunE = func(cmd *cobra.Command, folders []string) error {
		pack, settings, err := a.loadRules(folders)
		if err != nil {
			return err
		}
		out := newScreen(cmd)
		slices.SortFunc(pack.Rules, func(a, b *rules.Rule) int { return strings.Compare(a.ID, b.ID) })
		if *asJSON {
			err = printEach(out, pack.Rules)
		} else {
			err = ruleTable(out, pack.Rules, settings.Mutes)
		}
		if err = cmp.Or(err, out.Flush()); err != nil && !closedPipe(err) {
			return err
		}
		if len(folders) == 0 && !settings.On() {
			out.note("The recorder runs no rules: rules.enabled is false.")
		}
		for _, m := range settings.Mutes {
			if len(folders) == 0 && m.Rule != "" && !slices.ContainsFunc(pack.Rules, m.Names) {
				out.note("A mute names %q, and no rule has that id.", m.Rule)
			}
		}
		return noteProblems(out, pack.Problems)
	}
	return cmd
}

func ruleTable(out *screen, list []*rules.Rule, mutes []rules.Mute) error {
	t := out.table(column{title: "RULE"}, column{title: "SEVERITY"}, column{title: "STATUS", spare: 2},
		column{title: "POSTURE", spare: 1}, column{title: "TITLE", least: 24})
	for _, r := range list {
		var tail string
		for _, m := range mutes {
			if whom := strings.TrimSpace(m.Sender + " " + m.Agent); m.Names(r) && whom == "" {
				tail += " [muted]"
			} else if m.Names(r) {
				tail += " [muted for " + whom + "]"
			}
		}
		t.addRow(row{[]cell{{text: r.ID}, {string(r.Severity), lookOf(&event.Event{Severity: r.Severity})},
			{r.Status, faint}, {r.Posture, faint}, {text: r.Title}}, tail})
	}
	return t.flush()
}

func rulesTestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test [DIR]",
		Short: "Check a folder of rules, and run their tests",
		Long: "Check every *.rule.yaml file under DIR, or one such file, and run its tests. Without DIR, test the\n" +
			"built-in rules. The exit status is 1 if a rule is refused or a test fails.",
		Example: "  clawtrail rules test ./our-rules",
		Args:    cobra.MaximumNArgs(1),
	}
	asJSON := cmd.Flags().Bool("json", false, "print the counts as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var pack *rules.Pack
		if len(args) == 0 {
			pack = rules.Builtin()
		} else {
			pack = rules.Read(args[0])
		}
		counts := struct {
			Rules   int64 `json:"rules"`
			Refused int   `json:"refused"`
			Tests   int64 `json:"tests"`
			Failed  int64 `json:"failed"`
		}{Rules: int64(len(pack.Rules)), Refused: len(pack.Problems)}
		for _, r := range pack.Rules {
			failures := r.RunTests()
			counts.Tests, counts.Failed = counts.Tests+int64(len(r.Tests)), counts.Failed+int64(len(failures))
			pack.Problems = append(pack.Problems, failures...)
		}
		out := newScreen(cmd)
		failed := noteProblems(out, pack.Problems)
		if *asJSON {
			err = printJSON(out, counts)
		} else {
			fmt.Fprintf(out, "%s loaded, %d refused. %s passed, %d failed.\n",
				report.Count(counts.Rules, "rule"), counts.Refused, report.Count(counts.Tests-counts.Failed, "test"), counts.Failed)
		}
		return cmp.Or(err, out.Flush(), failed)
	}
	return cmd
}
