//go:build linux

package main

import (
	"io"
	"strings"
	"time"

	"github.com/clawtrail/clawtrail/bench/site"
	"github.com/clawtrail/clawtrail/internal/forward"
)

// idleTime is how long an idle recorder is watched.
const idleTime = 30 * time.Second

// serving times a running recorder: its start, its rest, and its routes.
func (s *sweep) serving() {
	at := s.imported()
	r := at.Serve()
	defer r.Stop()
	s.commandRow("serve", r.Since(r.Started))
	time.Sleep(2 * time.Second) // for its first pass over the stores
	idle := r.During(func() { time.Sleep(min(idleTime, time.Duration(s.events)*time.Millisecond)) })
	share := 100 * idle.CPU.Seconds() / idle.Wall.Seconds()
	s.note("Idle recorder", "%.2f%% of a core, %s, of which %s are the binary's pages", share, mebibytes(idle.Peak), mebibytes(r.Memory("RssFile")))
	s.goal("Idle in 50 MiB and 0.5% of a core", idle.Peak < 50<<20 && share < 0.5, "%s, %.2f%%", mebibytes(idle.Peak), share)

	s.command(at, "open --print")
	for _, line := range []string{"status", "otlp status", "otlp validate"} {
		// With no gateway, a check fails.
		s.commandRow(line, s.median(func() site.Cost { return site.Run(at.Command(site.Fields(line)...), 1) }))
	}

	var page, hit, miss, bulk slowest
	post := func(goal *slowest, request, body string, value ...string) {
		route, _, _ := strings.Cut(request, "?")
		method, path, _ := strings.Cut(request, " ")
		s.timed["route "+route] = true
		goal.add(request, s.row("`"+request+"`", s.median(func() site.Cost {
			return r.During(func() { site.Check(r.Ask(method+" "+fill(path, value), body, io.Discard)) })
		})))
	}
	get := func(goal *slowest, path string, value ...string) { post(goal, "GET "+path, "", value...) }
	for _, path := range []string{
		"/", "/healthz", "/metrics", "/api/events", "/api/events?person=telegram:1004", "/api/events?action=finding.raised", "/api/sessions", "/api/coverage", "/api/choices",
		"/api/tally?by=person,channel,chat,agent,trigger,job,model", "/api/tally?by=model&measure=cost&stack=true&grain=day",
		"/api/tally?by=person&action=command", "/api/tally?by=person&action=file&path=a.go",
	} {
		get(&page, path)
	}
	prompt := latestPrompt(at)
	get(&page, "/api/event?id=EVENT", prompt.Info.ID.String())
	get(&page, "/api/timeline?id=SESSION", prompt.Session.ID)
	get(&page, "/api/timeline?id=KEY&offset=10000", prompt.GenAI.Conversation.ID)
	post(&page, "POST /api/chart", `{"width":900,"height":200,"labels":["a","b","c"],"series":[[1,2,3],[3,2,1]]}`)
	get(&hit, "/api/events?search=error")
	get(&miss, "/api/events?search=no-such-text")
	get(&bulk, "/api/export?format=jsonl")
	get(&page, "/api/health") // last, since it has the ledger verified in the background
	s.within("A page's request", queryGoal, page)
	s.within("A page's search", hitGoal, hit)
	s.within("A page's search without a match", missGoal, miss)
}

// forwarding has each type of sink catch up on the whole ledger.
func (s *sweep) forwarding() {
	at, drains := s.copied(), site.NewDrains()
	defer drains.Close()
	for _, kind := range forward.Types() {
		if leftOut["sink "+kind] != "" {
			continue
		}
		at.Configure(drains.Sink(at, kind, kind))
		r := at.Serve()
		records := at.AwaitSink(kind)
		c := r.Since(r.Started)
		r.Stop()
		s.row("Sink `"+kind+"`", c, rate(records, c.Wall))
		s.timed["sink "+kind] = true
	}
}
