//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/clawtrail/clawtrail/bench/site"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

const (
	// A source adds as many events as the ledger holds, up to these.
	mostLive, mostIntake = 100_000, 10_000
	burst                = 10_000
	intakeSettings       = "[[intake]]\nproducer = 'bench'\n"
)

// receiving times the sources other than the stores, as they add to a ledger of the current size.
func (s *sweep) receiving() {
	at := s.copied()
	s.otlp(at)
	s.live(at)
	s.intake(at)
}

func (s *sweep) live(at *site.Site) {
	s.timed["source plugin"] = true
	r, seed := at.Serve(), s.history.Seed
	defer r.Stop()
	send := func(label string, args ...string) (events, lost int64, c site.Cost) {
		q := ledger.Query{Since: event.Now(), Sources: event.Plugin}
		before := at.Totals(q) // the turns' clock runs ahead
		var sent site.Sent
		seed++
		c = r.During(func() { sent = site.Decode[site.Sent](at.Send(seed, args...)) })
		c.Wall = time.Duration(sent.Seconds * float64(time.Second))
		after := at.Totals(q)
		events = after.Events - before.Events
		return events, sent.Commands - (after.Commands - before.Commands), s.row(label, c, rate(events, c.Wall))
	}
	events, lost, c := send("Plugin, steady", "--envelopes", fmt.Sprint(min(s.events, mostLive)))
	s.goal("15,000 live events/s, durable", lost == 0 && perSecond(events, c.Wall) >= 15_000, "%s, %d commands lost", rate(events, c.Wall), lost)
	_, lost, _ = send("Plugin, 10,000 envelopes in one tick", "--burst", "--envelopes", fmt.Sprint(burst))
	s.goal("None lost in a burst of 10,000", lost == 0, "%d commands lost", lost)
}

// intakeFolder returns the producer's folder, once a recorder has made it.
func intakeFolder(at *site.Site) string {
	folder := at.Path("intake/bench")
	site.Await(folder, time.Millisecond, func() bool { _, err := os.Stat(filepath.Join(folder, "clawtrail.json")); return err == nil })
	return folder
}

func (s *sweep) intake(at *site.Site) {
	s.timed["source intake"] = true
	at.Configure(intakeSettings)
	r := at.Serve()
	folder, count := intakeFolder(at), min(s.events, mostIntake)
	r.Stop()
	q := ledger.Query{Since: event.Now(), Sources: event.Intake}
	submit := at.Command("submit", "--folder", folder)
	submit.Stdin = strings.NewReader(strings.Repeat(`{"action":"command.executed","command":"make test","output":"ok"}`+"\n", int(count)))
	c := site.Run(submit)
	s.timed["command submit"] = true
	s.row("`submit`", c, rate(count, c.Wall))

	r = at.Serve()
	defer r.Stop()
	site.Await("the intake", 20*time.Millisecond, func() bool { return at.Totals(q).Events == count })
	c = r.Since(r.Started)
	s.row("Intake", c, rate(count, c.Wall))
}

func (s *sweep) gatewayThread() {
	µs := site.Decode[struct{ Plugin, Floor float64 }](site.Node("thread.mjs", "--seed", fmt.Sprint(s.history.Seed), filepath.Join(s.scratch, "sink.sock")))
	s.note("Gateway thread, an envelope", "%.1f µs", µs.Plugin)
	s.note("Floor: stringify and write", "%.1f µs", µs.Floor)
	s.goal("Gateway thread within 2 times the floor", µs.Plugin <= 2*µs.Floor, "%.2f times", µs.Plugin/µs.Floor)
}

func (s *sweep) policy() {
	type spread struct{ Median, P99 float64 }
	ms := site.Decode[struct {
		Rules           int
		Decision, Floor spread
	}](site.Node("policy.mjs", "--seed", fmt.Sprint(s.history.Seed), "--calls", "2000", s.binary))
	s.note("Policy decision", "median %.2f ms, p99 %.2f ms", ms.Decision.Median, ms.Decision.P99)
	s.note("Floor: a line through `cat`", "median %.2f ms, p99 %.2f ms", ms.Floor.Median, ms.Floor.P99)
	s.goal("A policy decision in 1ms at p99", ms.Decision.P99 <= 1, "%.2f ms, by %d rules", ms.Decision.P99, ms.Rules)
}
