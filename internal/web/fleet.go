package web

import (
	"context"
	"fmt"
	"slices"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/fleet"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/report"
)

// ServeFleet serves the dashboard of a fleet, which needs no recorder, until ctx ends.
func (s *Server) ServeFleet(ctx context.Context) error {
	if err := s.listenAndServe(ctx); ctx.Err() == nil {
		return err
	}
	return nil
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

func (r *reading) gateways() (any, error) {
	limit, err := r.number("limit", 200, 1, 100_000)
	if err != nil {
		return nil, err
	} else if r.fleet == nil {
		return nil, &report.NotFoundError{Reason: "this is the dashboard of one gateway: 'clawtrail open --fleet' shows a fleet"}
	}
	all, err := r.fleet.Gateways(event.At(r.Now) - fleet.QuietAfter)
	return map[string]any{
		"gateways": all[:min(limit, len(all))], "count": len(all), "quiet": countQuiet(all), "quiet_after_minutes": int(fleet.QuietAfter / event.Minute),
	}, err
}

func countQuiet(gateways []*fleet.Gateway) int {
	return len(slices.DeleteFunc(slices.Clone(gateways), func(g *fleet.Gateway) bool { return !g.Quiet }))
}

func (s *Server) fleetMetrics(r *request) error {
	return s.read(r.Context(), s.queries, r, nil, func(r *reading) error {
		all, err := r.fleet.Gateways(event.At(r.Now) - fleet.QuietAfter)
		if err == nil {
			gauge, quiet := r.gauge("fleet_gateways", "Gateways in the fleet, by whether they are heard."), countQuiet(all)
			gauge(`{state="reporting"}`, len(all)-quiet)
			gauge(`{state="quiet"}`, quiet)
		}
		return err
	})
}

// gauge starts a family of metrics in Prometheus's text format, and returns what writes each.
func (r *request) gauge(name, help string) func(labels string, value any) {
	r.w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	fmt.Fprintf(r.w, "# HELP clawtrail_%s %s\n# TYPE clawtrail_%[1]s gauge\n", name, help)
	return func(labels string, value any) { fmt.Fprintf(r.w, "clawtrail_%s%s %v\n", name, labels, value) }
}
