//go:build e2e && linux

package e2e

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/goccy/go-json/jsontext"
	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/clawtrail/clawtrail/bench/history"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/report"
)

// ofTheFleet finds what only a fleet's answers have.
var ofTheFleet = regexp.MustCompile(`,"gateway":("[^"]*"|\{"id":"clawtrail/[^}]*\})|,"gateways":\[[^\]]*\]|\{"name":"Gateway","value":"[^"]*"\},`)

func (m member) compare(question any, local, remote string) {
	m.t.Helper()
	if remote = ofTheFleet.ReplaceAllString(remote, ""); local == remote {
		return
	}
	a, b := strings.Split(local, "\n"), strings.Split(remote, "\n")
	i := 0
	for i < min(len(a), len(b))-1 && a[i] == b[i] {
		i++
	}
	m.t.Errorf("%q: the ledger gives %d lines and the fleet %d, and line %d differs:\n%.3000s", question, len(a)-1, len(b)-1, i+1, cmp.Diff(a[i], b[i]))
}

// sameAnswer requires m's ledger, and the fleet when asked about m, to print the same. It returns that.
func (m member) sameAnswer(args ...string) string {
	m.t.Helper()
	local := m.run(args...)
	m.compare(args, local, m.run(slices.Concat(args, []string{"--fleet", "--gateway", m.name})...))
	return local
}

// openFleet serves the fleet's dashboard until the test ends, and returns its link.
func (h *host) openFleet() string {
	cmd := h.command("open", "--fleet")
	out, err := cmd.StdoutPipe()
	must(h.t, err)
	must(h.t, cmd.Start())
	h.t.Cleanup(func() {
		must(h.t, cmd.Process.Signal(syscall.SIGINT))
		must(h.t, cmd.Wait())
	})
	link, err := bufio.NewReader(out).ReadString('\n')
	must(h.t, err)
	return link
}

// awkward returns synthetic events with what OpenSearch or its query language would take for more than text.
func awkward() (events []*event.Event) {
	for n, path := range []string{`/srv/a+b (1)/x.{js}`, `C:\Users\Zoë\notes[1].txt`, "~/.ssh/config", `docs/"q"|<b>&#@~.md`, "a\nb/c"} {
		at := newMonth + event.Time(n)
		e := prompt(event.NewID(at, path), at, "Unal:Ab", "")
		e.Info.Action, e.Tool.Name, e.File.Path, e.Session.Directory = event.FileRead, "Odd[1].Tool", path, "/srv/work"
		e.GenAI.Tool.Call.Arguments = jsontext.Value(`{"k":1,"k":"twice","":{"a.b":[1,"x",{}]},"_id":1e999}`)
		e.GenAI.Tool.Call.Result = "ΣΊΣΥΦΟΣ Straße 日本語 🙂🙃 50% a*b\\c\nnext line ¶"
		events = append(events, e)
	}
	events[0].Sender = event.Sender{Basis: event.BasisAmbiguous, Candidates: []string{"telegram:1001", "telegram:1002"}}
	return events
}

// Each of these matches something, which the test checks.
var matchingFilters = []string{
	"", "--since|2026-09-20", "--until|2026-09-10 13:07", "--since|2026-08-25 10:01|--until|2026-09-03 17:59|--tz|Asia/Kathmandu",
	"--sender|telegram:1001", "--sender|1002", "--sender|ambiguous", "--sender|Unal:aB", "--person|Alice", "--channel|TELEGRAM", "--chat|1001", "--chat|telegram:1001",
	"--agent|Main", "--session|agent:main:main", "--trigger|cron", "--trigger|subagent,heartbeat", "--action|file", "--action|*.executed|--action|approval",
	"--tool|EXEC", "--tool|sessions_*", "--tool|Odd[1].Tool", "--tool|[q-s]e?[^x]", "--severity|medium", "--source|plugin", "--source|poll|--action|prompt",
	"--path|src", "--path|src/app.txt", "--path|*.txt", "--path|/srv", "--path|/", "--path|a+b (1)/", "--path|x.{js}", `--path|Zoë\notes[1].txt`, "--path|~/.ssh",
	`--path|"q"*<b>&#@~.m[]d]`, "--path|a?b/c", "--path|work/docs",
	"--search|OBSOLETE", "--search|σίσυφος", "--search|本", "--search|¶", "--search|🙂🙃", "--search|50% a*b\\c\nnext", "--search|twice", "--search|exec|--sender|1001",
}

var emptyFilters = []string{
	"--sender|nobody", "--path|rv", "--path|/work", "--path|SRC", "--path|[a", "--tool|.*", "--search|input_tokens", "--search|a?b", "--search|STRASSE", "--search|openclaw_gateway",
	"--session|AGENT:MAIN:MAIN", "--until|1999-01-01",
}

// testSameAnswers asks a ledger and the fleet the same, on a real gateway's capture, generated history and awkward text.
func testSameAnswers(t *testing.T, f *testFleet) {
	m := f.join("north", event.Redacted)
	m.record(awkward()...)
	m.serve()
	m.replayCapture(modernOpenClaw)
	truths := []*history.Truth{m.load(history.Options{Seed: 1, Bytes: 400_000, Sessions: 14})}
	m.mirrored()

	all := m.events()
	rng := rand.New(rand.NewPCG(8, 0))
	pick := func(field func(*event.Event) string) string {
		for {
			if value := field(all[rng.IntN(len(all))]); value != "" {
				return value
			}
		}
	}
	session, run := func(e *event.Event) string { return e.Session.ID }, func(e *event.Event) string { return e.Turn.ID }
	filters := slices.Concat(matchingFilters, []string{
		"--session|" + report.ShortID(pick(session)), "--run|" + pick(run), "--job|" + pick(func(e *event.Event) string { return e.Turn.Job }),
		"--model|" + strings.ToUpper(pick(func(e *event.Event) string { return e.Model })),
	})
	for range 10 { // a piece of what was said
		text := []rune(pick(func(e *event.Event) string { return e.Command.Output + e.Prompt.Text }))
		from := rng.IntN(len(text))
		filters = append(filters, "--search="+strings.ReplaceAll(string(text[from:min(len(text), from+2+rng.IntN(30))]), "|", "e"))
	}
	for i, filter := range slices.Concat(filters, emptyFilters) {
		flags := strings.FieldsFunc(filter, func(r rune) bool { return r == '|' })
		if matched := m.sameAnswer(append([]string{"events", "--json"}, flags...)...) != ""; matched != (i < len(filters)) {
			t.Errorf("%q: matched is %t", filter, matched)
		}
		m.sameAnswer(append([]string{"sessions", "--json"}, flags...)...)
		if i%3 == 0 {
			m.sameAnswer(append([]string{"usage", "--json", "--by", "day,person,model"}, flags...)...)
		}
	}
	for _, dimension := range report.Dimensions {
		if dimension != "gateway" {
			m.sameAnswer("usage", "--by", dimension, "--tz", "Pacific/Chatham")
		}
	}
	m.sameAnswer("events", "--json", "--limit", "7")
	m.sameAnswer("sessions", "--json", "--limit", "3")
	id := pick(func(e *event.Event) string { return e.Info.ID.String() })
	for _, ref := range []string{id, strings.ToUpper(id[22:]), pick(run), report.ShortID(pick(session)), "agent:main:main"} {
		m.sameAnswer("show", "--json", ref)
	}
	local, remote := m.run("open"), f.reader().openFleet()
	next := gjson.GetBytes(askDashboard(t, remote, "events?limit=9"), "next").Str
	m.compare("the second page", gjson.GetBytes(askDashboard(t, local, "events?limit=9&before="+gjson.GetBytes(askDashboard(t, local, "events?limit=9"), "next").Str), "items").Raw,
		gjson.GetBytes(askDashboard(t, remote, "events?limit=9&before="+next), "items").Raw)
	for _, path := range []string{
		"event?id=" + id, "timeline?id=" + pick(session), "sessions", "choices", "choices?search=exec", "export?format=csv&tool=exec",
		"tally?by=person&stack=true&until=2026-10-01&tz=Asia/Kathmandu", "tally?by=agent&stack=true&since=2026-09-01T00:07:00Z&until=2026-09-16",
		"tally?by=person,channel,chat,agent,trigger,job,model,session&until=2030-01-01", "tally?by=model&measure=cost&stack=true&grain=day&since=2026-09-01&until=2026-09-30",
	} {
		ask := func(link string) string {
			answer := jsontext.Value(ofTheFleet.ReplaceAll(askDashboard(t, link, path), nil))
			if !strings.HasPrefix(path, "export") {
				must(t, answer.Format(jsontext.ReorderRawObjects(true), event.Lenient))
			}
			return string(answer)
		}
		m.compare(path, ask(local), ask(remote))
	}

	// A second gateway sends only metadata, and has some of the same ids.
	south := f.join("south", event.Metadata)
	south.record(awkward()...)
	truths = append(truths, south.load(history.Options{Seed: 2, Bytes: 300_000}))
	south.serve()
	south.caughtUp()
	m.mirrored()
	south.sameAnswer("usage", "--json", "--by", "week,sender")
	h := f.reader()
	if got, want := len(h.events("--fleet")), len(all)+len(south.events()); got != want {
		t.Errorf("the fleet has %d events, and its ledgers %d", got, want)
	}
	for _, e := range h.events("--fleet", "--gateway", "SOUTH") {
		if text := e.Text(); text.Len() > 0 || e.File.Path != "" || e.Gateway.Name != "south" {
			t.Fatalf("south has sent %+v", e)
		}
	}
	h.refuses(2, "gateway south", "events", "--fleet", "--search", "obsolete")
	h.refuses(2, "gateway south", "usage", "--fleet", "--path", "src")
	groups := gjson.Parse("[" + strings.ReplaceAll(strings.TrimSpace(h.run("usage", "--fleet", "--json", "--by", "gateway", "--until", "2026-10-02")), "\n", ",") + "]")
	for i, name := range []string{"north", "south"} {
		group := groups.Get(fmt.Sprintf("#(name==%q)", name))
		byID := gjson.Get(h.run("usage", "--fleet", "--json", "--gateway", group.Get("gateway").Str, "--until", "2026-10-02"), "output_tokens").Int()
		if want := truths[i].Tokens.Output; group.Get("output_tokens").Int() != want || byID != want {
			t.Errorf("%s wrote %d tokens; the fleet says %d and %s", name, want, byID, group.Raw)
		}
	}
}

// testPastTheWindows has more hits than OpenSearch pages through, more groups than it gives at once, and thousands of events in a millisecond.
func testPastTheWindows(t *testing.T, f *testFleet) {
	const each, sessions = 28_000, 11_000
	members := []member{f.join("north", event.Metadata), f.join("south", event.Metadata)}
	for _, m := range members {
		var events []*event.Event
		for n := range int64(each) {
			at := newMonth + event.Time(n%5-2)*event.Day
			events = append(events, &event.Event{
				Time: at, Info: event.Info{ID: event.NewID(at, fmt.Sprint(n)), Action: event.TokenUsage}, Session: event.Session{ID: fmt.Sprint(m.name, n%sessions)},
				GenAI: event.GenAI{Usage: &event.Usage{Input: n, Output: 1, EstimatedCost: 0.1}}, Evidence: event.Evidence{Sources: event.Plugin},
			})
		}
		m.record(events...)
		m.serve()
	}
	for _, m := range members {
		m.caughtUp()
	}
	h := f.reader()
	seen, last := map[string]bool{}, event.Time(0)
	for line := range strings.Lines(h.run("events", "--fleet", "--json", "--action", "token")) {
		var at event.Time
		must(t, at.UnmarshalText([]byte(gjson.Get(line, "timestamp").Str)))
		key := gjson.Get(line, "[gateway.id,event.id]").Raw
		if seen[key] || at < last {
			t.Fatalf("this is repeated or out of order: %s", line)
		}
		seen[key], last = true, at
	}
	total := jsonLines[struct {
		Calls int64   `json:"calls"`
		Input int64   `json:"input_tokens"`
		Cost  float64 `json:"estimated_cost_usd"`
	}](t, h.run("usage", "--fleet", "--json"))[0]
	if len(seen) != 2*each || total.Calls != 2*each || total.Input != each*(each-1) || total.Cost != 2*each/10 {
		t.Errorf("the fleet lists %d events, and sums them to %+v", len(seen), total)
	}
	if got := strings.Count(members[0].sameAnswer("sessions", "--json"), "\n"); got != sessions {
		t.Errorf("north has %d sessions", got)
	}
	members[0].sameAnswer("events", "--json", "--limit", "10500")
}
