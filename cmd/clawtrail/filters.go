package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/report"
)

// filters holds the flags that every reading command shares.
type filters struct {
	app    *app
	values map[string]*[]string
	zone   string
}

// addFilters gives cmd the shared filters and --tz.
func (a *app) addFilters(cmd *cobra.Command) *filters {
	f := &filters{app: a, values: map[string]*[]string{}}
	for _, filter := range report.Filters {
		f.values[filter.Name] = cmd.Flags().StringArray(filter.Name, nil, filter.Help)
	}
	cmd.Flags().StringVar(&f.zone, "tz", "", "read and print times in this time `zone`, such as Europe/Berlin (default local)")
	return f
}

// read runs use with the ledger open and the filters as a query.
func (f *filters) read(use func(*report.View, ledger.Query) error) error {
	err := f.app.read(func(reader *ledger.Reader) error {
		zone, err := report.ParseZone(f.zone)
		if err != nil {
			return err
		}
		view := &report.View{Source: reader, Now: time.Now().In(zone)}
		typed := map[string][]string{}
		for name, values := range f.values {
			typed[name] = *values
		}
		q, err := view.Query(typed)
		if err != nil {
			return err
		}
		return use(view, q)
	})
	if _, wrong := errors.AsType[*report.InputError](err); wrong {
		return &exitError{exitUsage, err}
	}
	return err
}
