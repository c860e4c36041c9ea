package web

import (
	"fmt"
	"slices"
	"strings"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/fleet"
)

// metrics writes Prometheus's text format. Its only label that is not ours is a sink's name, from the settings.
func (s *Server) metrics(r *request) error {
	if s.Fleet != nil {
		return s.fleetMetrics(r)
	}
	now, err := s.standing(r.Context(), Metadata)
	if err != nil {
		return err
	}
	one := map[bool]int{true: 1}
	count := func(match func(Check) bool) int {
		return len(now.Checks) - len(slices.DeleteFunc(slices.Clone(now.Checks), match))
	}
	r.gauge("ledger_records", "Records in the ledger.")("", now.Records)
	r.gauge("gateway_connected", "Whether a gateway's plugin is connected.")("", count(func(c Check) bool { return c.Section == "recorder" && c.State == "recording" }))
	checks := r.gauge("checks", "Checks of clawtrail status, by result.")
	for _, result := range []Result{OK, Info, Warning, Failed} {
		checks(fmt.Sprintf("{result=%q}", result), count(func(c Check) bool { return c.Result == result }))
	}
	sinks := slices.DeleteFunc(slices.Clone(now.Checks), func(c Check) bool { return c.Backlog == nil })
	label := func(c Check) string {
		return `{sink="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(c.Name) + `"}`
	}
	backlog := r.gauge("sink_backlog_records", "Records that a sink has yet to be given.")
	for _, sink := range sinks {
		backlog(label(sink), *sink.Backlog)
	}
	failing := r.gauge("sink_failing", "Whether a sink's deliveries fail.")
	for _, sink := range sinks {
		failing(label(sink), one[sink.Result == Failed])
	}
	if v := s.verifier.latest(); v.At != 0 {
		r.gauge("ledger_verified", "Whether the dashboard's last verification passed.")("", one[v.err == nil])
		r.gauge("ledger_verification_timestamp_seconds", "When that verification began.")("", v.At.Std().Unix())
	}
	return nil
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
