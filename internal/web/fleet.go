package web

import (
	"context"
	"slices"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/fleet"
	"github.com/clawtrail/clawtrail/internal/report"
)

// ServeFleet serves the dashboard of a fleet, which needs no recorder, until ctx ends.
func (s *Server) ServeFleet(ctx context.Context) error {
	if err := s.listenAndServe(ctx); ctx.Err() == nil {
		return err
	}
	return nil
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
