package main

import (
	"cmp"
	"errors"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/clawtrail/clawtrail/internal/fleet"
	"github.com/clawtrail/clawtrail/internal/ledger"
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

// A reading is one run of a reading command.
type reading struct {
	*report.View
	reader  *ledger.Reader      // nil for a fleet
	filters map[string][]string // as typed
	query   ledger.Query
	out     *screen
}

// read runs use with the ledger open and the filters understood.
func (f *filters) read(use func(*reading) error) error {
	debug.SetGCPercent(400) // little stays live while events stream by
	r := &reading{filters: f.typed(), out: newScreen(f.cmd)}
	zone, err := report.ParseZone(f.zone)
	if err == nil {
		r.View = &report.View{Now: time.Now().In(zone), Fleet: onFleet(f.cmd), WholeNames: f.exact}
		err = r.Check(r.filters)
	}
	from := func(source report.Source) (err error) {
		r.Source = source
		if r.People, r.Prices, err = f.app.names(r.out.note); err == nil {
			r.query, err = r.Query(r.filters)
		}
		if err == nil {
			err = use(r)
		}
		return cmp.Or(err, r.out.Flush())
	}
	if err == nil && r.Fleet {
		err = f.app.readFleet(f.cmd.Context(), func(reader *fleet.Reader) error { return from(reader) })
	} else if err == nil {
		err = f.app.read(func(reader *ledger.Reader) error { r.reader = reader; return from(reader) })
	}
	if _, wrong := errors.AsType[*report.InputError](err); wrong {
		return &exitError{exitUsage, err}
	} else if closedPipe(err) {
		return nil
	}
	return err
}

// names returns the prices and people from the settings, and the people that OpenClaw links.
func (a *app) names(note func(format string, args ...any)) (report.People, report.Prices, error) {
	dir, err := a.home()
	if err != nil {
		return nil, nil, err
	}
	settings, err := dir.Settings()
	if err != nil {
		return nil, nil, err
	}
	people := report.People{}
	// The record stays readable whatever has become of the gateway.
	if gateway, err := a.gateway(); err == nil {
		if config, err := gateway.ReadConfig(); err == nil {
			people.Link(config.Session.IdentityLinks)
		} else {
			note("clawtrail: OpenClaw's identityLinks are not applied: %v", err)
		}
	}
	people.Link(settings.People)
	return people, settings.Prices, nil
}

// nothing says that there is no such thing to show.
func (r *reading) nothing(things string) {
	flags := strings.Join(slices.Sorted(maps.Keys(r.filters)), " and --")
	if r.out.cmd.Flags().Changed("on") {
		flags = strings.Replace(strings.Replace(flags, "since", "on", 1), " and --until", "", 1)
	}
	if flags == "" {
		r.out.note("No %s have been recorded yet.", things)
		return
	}
	r.out.note("No %s match --%s.", things, flags)
	// A mistyped name must not read as a person who did nothing.
	if strangers, known, err := r.Strangers(r.query.Senders); err == nil && len(strangers) > 0 && len(strangers) == len(r.query.Senders) {
		const listed = 12
		if len(known) > listed {
			known = append(known[:listed], "and more in 'clawtrail usage --by sender'")
		}
		r.out.note("Nobody on record is called %s. Senders: %s.", strings.Join(strangers, " or "), cmp.Or(strings.Join(known, ", "), "none"))
	}
}

// clock returns a layout for times from oldest until now. On a screen it leaves out what they have in common.
func (r *reading) clock(oldest time.Time, seconds string) string {
	switch {
	case r.out.width == 0 || oldest.Year() != r.Now.Year():
		return "2006-01-02 15:04" + seconds
	case oldest.YearDay() != r.Now.YearDay():
		return "Jan 02 15:04" + seconds
	default:
		return "15:04" + seconds
	}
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
