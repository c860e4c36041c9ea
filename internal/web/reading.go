package web

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/clawtrail/clawtrail/internal/fleet"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/report"
)

// maxValues bounds the values of one parameter.
const maxValues = 50

// A reading is a request with its source open and its filters understood.
type reading struct {
	*request
	*report.View
	query ledger.Query
	fleet *fleet.Reader // nil for a ledger
}

// An answer is one path of the API, with the parameters that it takes besides the filters and tz.
type answer struct {
	params []string
	give   func(*reading) (any, error)
}

// answer replies once it has let go of the ledger and of its turn, so that a slow client holds neither.
func (s *Server) answer(r *request, a answer) error {
	ctx, cancel := context.WithTimeout(r.Context(), queryTime)
	defer cancel()
	var value any
	err := s.read(ctx, s.queries, r, a.params, func(r *reading) (err error) {
		value, err = a.give(r)
		return err
	})
	if err != nil {
		return err
	}
	return r.reply(value)
}

// read runs use in one of slots, and interrupts it when ctx ends.
func (s *Server) read(ctx context.Context, slots chan struct{}, r *request, params []string, use func(*reading) error) error {
	for name, values := range r.params {
		if name != "tz" && !slices.Contains(params, name) && !slices.ContainsFunc(report.Filters, func(f report.Filter) bool { return f.Name == name }) {
			return badInput("unknown parameter %q", name)
		} else if len(values) > maxValues {
			return badInput("%s takes at most %d values", name, maxValues)
		}
	}
	zone, err := report.ParseZone(r.params.Get("tz"))
	if err != nil {
		return err
	}
	release, err := acquire(ctx, slots)
	if err != nil {
		return err
	}
	defer release()
	reading := &reading{request: r, View: &report.View{Now: time.Now().In(zone)}}
	err = s.open(ctx, reading, func(source report.Source) (err error) {
		if reading.Source = source; r.access != Content {
			reading.Source = report.MetadataOnly(source)
		}
		if reading.People, reading.Prices, err = s.Names(); err == nil {
			reading.query, err = reading.Query(r.params)
		}
		if err != nil {
			return err
		}
		return use(reading)
	})
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return nil
}

func badInput(format string, args ...any) error {
	return &report.InputError{Reason: fmt.Sprintf(format, args...)}
}

// number reads a parameter that lies between least and most.
func (r *request) number(name string, fallback, least, most int) (int, error) {
	if !r.params.Has(name) {
		return fallback, nil
	}
	n, err := strconv.Atoi(r.params.Get(name))
	if err != nil || n < least || n > most {
		return 0, badInput("%s must be a whole number from %d to %d", name, least, most)
	}
	return n, nil
}

// flag reads a parameter that is true or false.
func (r *request) flag(name string) (bool, error) {
	on, err := strconv.ParseBool(cmp.Or(r.params.Get(name), "false"))
	if err != nil {
		return false, badInput("%s must be true or false", name)
	}
	return on, nil
}

// open runs use with the ledger, or else the fleet, until ctx ends.
func (s *Server) open(ctx context.Context, r *reading, use func(report.Source) error) error {
	if r.Fleet = s.Fleet != nil; r.Fleet {
		return s.Fleet(ctx, func(reader *fleet.Reader) error { r.fleet = reader; return use(reader) })
	}
	reader, err := ledger.Open(string(s.Home))
	if err != nil {
		return err
	}
	defer reader.Close()
	reader.StopAt(ctx.Done())
	return use(reader)
}
