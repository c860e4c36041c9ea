package main

import (
	"cmp"
	"errors"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/clawtrail/clawtrail/internal/fleet"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/report"
)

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
	settings, _, err := a.settings()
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
