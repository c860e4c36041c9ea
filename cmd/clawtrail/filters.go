package main

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/clawtrail/clawtrail/internal/report"
)

// filters holds the flags that every reading command shares.
type filters struct {
	app    *app
	cmd    *cobra.Command
	values map[string]*[]string
	zone   string
	day    string // stands for since and until
	exact  bool   // a person must be named in full
}

// flagAliases holds what people try first.
var flagAliases = map[string]string{"file": "path", "user": "person", "grep": "search"}

// addFilters gives cmd the shared filters and --tz, behind the flags that it has.
func (a *app) addFilters(cmd *cobra.Command) *filters {
	f := &filters{app: a, cmd: cmd, values: map[string]*[]string{}}
	cmd.Flags().SortFlags = false
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(cmp.Or(flagAliases[name], name))
	})
	for _, filter := range report.Filters {
		if filter.Fleet && cmd.Flags().Lookup("fleet") == nil {
			continue
		}
		f.values[filter.Name] = cmd.Flags().StringArray(filter.Name, nil, filter.Help)
		completeFlag(cmd, filter.Name, f.completion(func(view *report.View) ([]string, error) { return view.Values(filter.Name) }, filter.Choices...))
		if filter.Name == "until" {
			cmd.Flags().StringVar(&f.day, "on", "", "on this `day` or in this month: yesterday, 2027-01-31, 2027-01")
			completeFlag(cmd, "on", cobra.FixedCompletions([]string{"today", "yesterday"}, cobra.ShellCompDirectiveNoFileComp))
			cmd.MarkFlagsMutuallyExclusive("on", "since")
			cmd.MarkFlagsMutuallyExclusive("on", "until")
		}
	}
	cmd.Flags().StringVar(&f.zone, "tz", "", "read and print times in this time `zone`, such as Europe/Berlin (default local)")
	completeFlag(cmd, "tz", cobra.NoFileCompletions)
	return f
}

func (f *filters) typed() map[string][]string {
	typed := map[string][]string{}
	for name, values := range f.values {
		if len(*values) > 0 {
			typed[name] = *values
		}
	}
	if f.cmd.Flags().Changed("on") {
		typed["since"], typed["until"] = []string{f.day}, []string{f.day}
	}
	return typed
}

// completion offers the fixed choices, or else those that recorded finds in the ledger.
func (f *filters) completion(recorded func(*report.View) ([]string, error), fixed ...string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, start string) ([]string, cobra.ShellCompDirective) {
		choices := slices.Clone(fixed)
		if len(fixed) == 0 {
			// Without a ledger there is nothing to offer, and nowhere to say so.
			_ = (&filters{app: f.app, cmd: f.cmd}).read(func(r *reading) (err error) {
				choices, err = recorded(r.View)
				return err
			})
		}
		// The shell's script may evaluate what it is offered.
		return slices.DeleteFunc(choices, func(choice string) bool {
			return !strings.HasPrefix(choice, start) || !plainWord(choice)
		}), cobra.ShellCompDirectiveNoFileComp
	}
}

// plainWord reports whether a shell takes text as one word, and does nothing with it.
func plainWord(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.:/@+", r)
	})
}

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, complete))
}

// limitFlag adds --limit. The function that it returns gives the limit in force, zero for none.
func limitFlag(cmd *cobra.Command, things string) func(out *screen, asJSON bool) int {
	limit := cmd.Flags().UintP("limit", "n", 0, "show only the latest `count` "+things+", or all for 0 (default a screenful; with --json, all)")
	completeFlag(cmd, "limit", cobra.NoFileCompletions)
	return func(out *screen, asJSON bool) int {
		if asJSON || cmd.Flags().Changed("limit") {
			return int(min(*limit, 1<<31-1))
		}
		return out.screenful()
	}
}
