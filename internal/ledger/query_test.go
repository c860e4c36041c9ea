package ledger_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// The events here are synthetic. Every query is checked against a plain loop over them.

const (
	queryEpoch   = event.Time(1_800_000_000_000)
	queryQuarter = 15 * event.Minute
)

func oneOf[T any](rng *rand.Rand, values ...T) T { return values[rng.IntN(len(values))] }

func someOf[T any](rng *rand.Rand, values ...T) (some []T) {
	if rng.IntN(7) == 0 {
		for range 1 + rng.IntN(3) {
			some = append(some, oneOf(rng, values...))
		}
	}
	return some
}

// queryTime gives many equal times, and many on or beside the edge of a quarter.
func queryTime(rng *rand.Rand) event.Time {
	return queryEpoch + event.Time(rng.IntN(12))*queryQuarter + oneOf(rng, 0, 0, 1, -1, event.Time(rng.IntN(900))*event.Second)
}

var queryTexts = []string{"Hello World", `say "hi" \ there`, "line\nbreak", "ÉCOLE Straße", "日本語", "100%_done", "a<b>&c", "plain"}

func queryEvent(rng *rand.Rand, n int) *event.Event {
	e := &event.Event{Time: queryTime(rng), Severity: oneOf(rng, event.Severities...)}
	e.Info = event.Info{ID: event.NewID(e.Time, fmt.Sprint(n)), Action: oneOf(rng, event.PromptSubmitted, event.CommandExecuted,
		event.FileRead, event.FileModified, event.ToolFailed, event.TokenUsage, event.TokenUsage, event.SessionCompacted)}
	e.Evidence.Sources = oneOf(rng, event.Plugin, event.Poll, event.OTLP)
	session := oneOf(rng, "a", "b", "c")
	e.Session = event.Session{ID: "session-" + session, Directory: "/work"}
	e.GenAI.Conversation.ID, e.GenAI.Agent.ID = "key:"+session, oneOf(rng, "main", "Ops")
	e.Sender = oneOf(rng, event.Sender{}, event.Sender{Basis: event.BasisAmbiguous},
		event.Sender{ID: "1001", Channel: "telegram", Basis: event.BasisRun}, event.Sender{ID: "1001", Channel: "discord", Basis: event.BasisRun},
		event.Sender{ID: "U7", Channel: "slack", Name: "telegram:1001", Basis: event.BasisRun})
	e.Chat.ID = oneOf(rng, "", "-100")
	e.Turn = oneOf(rng, event.Turn{}, event.Turn{Trigger: event.TriggerUser}, event.Turn{Trigger: event.TriggerCron, Job: "nightly"})
	e.Turn.ID = oneOf(rng, "", "run-1", "run-2", "run-22")
	switch e.Info.Action {
	case event.PromptSubmitted:
		e.Prompt.Text = oneOf(rng, queryTexts...)
	case event.FileRead, event.FileModified:
		e.Tool.Name = oneOf(rng, "read", "Edit")
		e.File.Path = oneOf(rng, "src/app.go", "/etc/passwd", "src/etc/hosts", "docs/myapp.go", "pages/[id].js")
		e.File.PreviousPath = oneOf(rng, "", "", "old/app.go")
	case event.TokenUsage:
		e.GenAI.Provider.Name, e.Model = oneOf(rng, "rig", "spare"), oneOf(rng, "alpha", "org/Beta")
		if rng.IntN(5) > 0 {
			e.GenAI.Usage = &event.Usage{Input: 1 + rng.Int64N(999), Output: rng.Int64N(99), EstimatedCost: oneOf(rng, 0, 0.25),
				CacheRead: event.InputTokens{Tokens: rng.Int64N(50)}, CacheCreation: event.InputTokens{Tokens: rng.Int64N(9)}}
			e.Evidence.Recovery = oneOf(rng, "", "", "", event.RecoveryRemainder)
		}
	default:
		e.Tool.Name, e.Command.Output = "exec", strings.Repeat(".", rng.IntN(400))+oneOf(rng, queryTexts...)
	}
	return e
}

func randomQuery(rng *rand.Rand, events []*event.Event) ledger.Query {
	q := ledger.Query{
		Senders: someOf(rng, "telegram:1001", "1001", "SLACK:u7", "u7", ledger.Ambiguous, "100"), Channels: someOf(rng, "Telegram", "slack", "irc"),
		Chats: someOf(rng, "-100", "telegram:-100", "100"), Agents: someOf(rng, "MAIN", "ops"), Sessions: someOf(rng, "session-a", "key:b", "session"),
		Triggers: someOf(rng, "user", "cron"), Jobs: someOf(rng, "nightly"), Models: someOf(rng, "alpha", "rig/alpha", "org/beta", "spare/org/Beta"),
		Runs: someOf(rng, "run-1", "run-2"), Actions: someOf(rng, "file", "token.usage", "*.executed", "PROMPT", "fil"),
		Tools: someOf(rng, "exec", "edit", "e*"), Paths: someOf(rng, "app.go", "src", "/etc", "etc/", "*.go", "/work/old", "pages/[id].js", "./src/app.go", "/"),
		Severity: oneOf(rng, "", "", "", event.SeverityMedium), Sources: oneOf(rng, 0, 0, 0, event.Poll, event.Plugin|event.OTLP),
		Newest: rng.IntN(2) == 0, Limit: oneOf(rng, 0, 0, 1, 7, 128, 300),
	}
	if rng.IntN(2) == 0 { // few filters leave many matches, and so many pages
		q = ledger.Query{Newest: q.Newest, Limit: q.Limit, Senders: q.Senders, Paths: q.Paths, Actions: q.Actions}
	}
	q.Since, q.Until = oneOf(rng, 0, queryTime(rng)), oneOf(rng, 0, 0, queryTime(rng))
	if rng.IntN(4) == 0 {
		q.Search = oneOf(rng, "hello w", `"HI" \`, "e\nb", `\n`, "école", "本", "%_", "<b>&", "output", "myapp", "absent",
			"HELLO world", "hollo world", `AY "hi" \ t`)
	}
	for range oneOf(rng, 0, 0, 0, 0, 0, 0, 1, 200) {
		q.IDs = append(q.IDs, oneOf(rng, events...).Info.ID)
	}
	return q
}

func queryMatches(q *ledger.Query, e *event.Event) bool {
	passes := func(wanted []string, match func(string, string) bool, values ...string) bool {
		return len(wanted) == 0 || slices.ContainsFunc(wanted, func(w string) bool {
			return slices.ContainsFunc(values, func(v string) bool { return v != "" && match(w, v) })
		})
	}
	exact := func(a, b string) bool { return a == b }
	glob := func(pattern, name string) bool {
		ok, _ := path.Match(strings.ToLower(pattern), strings.ToLower(name))
		return ok
	}
	under := func(wanted, name string) bool {
		if !path.IsAbs(name) {
			name = "/work/" + name
		}
		if wanted = path.Clean(wanted); path.IsAbs(wanted) {
			return strings.HasPrefix(name+"/", strings.TrimSuffix(wanted, "/")+"/")
		}
		return strings.Contains(name+"/", "/"+wanted+"/") || glob(wanted, path.Base(name))
	}
	holds := func(text, value string) bool { return strings.Contains(strings.ToLower(value), strings.ToLower(text)) }
	sender, kind := e.Sender.Key(), string(e.Info.Action)
	if e.Sender.Basis == event.BasisAmbiguous {
		sender = ledger.Ambiguous
	}
	return e.Time >= q.Since && (q.Until == 0 || e.Time < q.Until) &&
		passes(q.Senders, strings.EqualFold, sender, e.Sender.ID) && passes(q.Channels, strings.EqualFold, e.Sender.Channel) &&
		passes(q.Chats, exact, e.Chat.ID, e.Sender.Channel+":"+e.Chat.ID) && passes(q.Agents, strings.EqualFold, e.GenAI.Agent.ID) &&
		passes(q.Sessions, exact, e.Session.ID, e.GenAI.Conversation.ID) && passes(q.Triggers, exact, string(e.Turn.Trigger)) &&
		passes(q.Jobs, exact, e.Turn.Job) && passes(q.Models, strings.EqualFold, e.Model, e.GenAI.Provider.Name+"/"+e.Model) &&
		passes(q.Runs, exact, e.Turn.ID) && passes(q.Actions, glob, kind, strings.Split(kind, ".")[0]) && passes(q.Tools, glob, e.Tool.Name) &&
		passes(q.Paths, under, e.File.Path, e.File.PreviousPath) &&
		(len(q.IDs) == 0 || slices.Contains(q.IDs, e.Info.ID)) && e.Severity.Rank() >= q.Severity.Rank() &&
		(q.Sources == 0 || q.Sources&e.Evidence.Sources != 0) &&
		(q.Search == "" || passes([]string{q.Search}, holds, e.Prompt.Text, e.Command.Output, e.File.Path))
}

// A queryCell is what totals are compared by.
type queryCell struct {
	session, agent, model string
	start                 event.Time
}

func plainTotals(events []*event.Event) map[queryCell]ledger.Totals {
	cells := map[queryCell]ledger.Totals{}
	for _, e := range events {
		at := queryCell{e.Session.ID, e.GenAI.Agent.ID, e.Model, e.Time / queryQuarter * queryQuarter}
		t, action, u := cells[at], e.Info.Action, e.GenAI.Usage
		remainder := e.Evidence.Recovery == event.RecoveryRemainder
		acts := e.Evidence.Sources&(event.Plugin|event.Poll) != 0 &&
			(action.IsResult() || action == event.PromptSubmitted || action == event.TokenUsage && !remainder)
		for counter, counts := range map[*int64]bool{
			&t.Events: true, &t.Prompts: action == event.PromptSubmitted, &t.Commands: action == event.CommandExecuted,
			&t.Failures: action == event.ToolFailed, &t.Compactions: action == event.SessionCompacted,
			&t.Calls: action == event.TokenUsage && !remainder, &t.Remainders: remainder,
			&t.Troubles: action.Category() == "health", &t.Actions: acts, &t.Findings: action == event.FindingRaised,
			&t.Live: acts && e.Evidence.Sources&event.Plugin != 0, &t.Stored: acts && e.Evidence.Sources&event.Poll != 0,
			&t.Unmetered: action == event.TokenUsage && u == nil, &t.Unpriced: u != nil && u.EstimatedCost == 0,
		} {
			if counts {
				*counter++
			}
		}
		if u != nil {
			t.Add(&ledger.Totals{Input: u.Input, Output: u.Output, CacheRead: u.CacheRead.Tokens, CacheWrite: u.CacheCreation.Tokens,
				CostNanoUSD: int64(u.EstimatedCost * 1e9)})
		}
		cells[at] = t
	}
	return cells
}

func commitEvents(tb testing.TB, w *ledger.Writer, events []*event.Event) {
	tb.Helper()
	var batch ledger.Batch
	for _, e := range events {
		entry, err := ledger.NewEntry(new(*e))
		if err != nil {
			tb.Fatal(err)
		}
		batch.Entries = append(batch.Entries, entry)
	}
	if err := w.Commit(&batch); err != nil {
		tb.Fatal(err)
	}
}

// queryLedger records events, some of them in two sightings, and returns a reader.
func queryLedger(t *testing.T, rng *rand.Rand, events []*event.Event) *ledger.Reader {
	t.Helper()
	dir := t.TempDir()
	w, err := ledger.OpenWriter(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	var first, second []*event.Event
	for _, e := range events {
		sighting := *e
		if again := *e; rng.IntN(5) == 0 {
			if rng.IntN(2) == 0 {
				sighting.Sender = event.Sender{} // the second amends it, rather than confirms it
			}
			again.Evidence.Sources = event.Poll
			e.Evidence.Sources |= event.Poll
			second = append(second, &again)
		}
		first = append(first, &sighting)
	}
	commitEvents(t, w, first)
	commitEvents(t, w, second)
	r, err := ledger.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close() })
	return r
}

func checkQuery(t *testing.T, r *ledger.Reader, events []*event.Event, q ledger.Query) (matches int) {
	t.Helper()
	want := slices.DeleteFunc(slices.Clone(events), func(e *event.Event) bool { return !queryMatches(&q, e) })
	slices.SortStableFunc(want, func(a, b *event.Event) int { return cmp.Compare(a.Time, b.Time) })
	if q.Newest {
		slices.Reverse(want)
	}

	cells, wantCells := map[queryCell]ledger.Totals{}, plainTotals(want)
	err := r.Totals(q, func(s *ledger.Slice) {
		at := queryCell{s.Scope.Session, s.Scope.Agent, s.Scope.Model, s.Start}
		sum := cells[at]
		sum.Add(&s.Totals)
		cells[at] = sum
	})
	if err != nil || fmt.Sprint(cells) != fmt.Sprint(wantCells) {
		t.Fatalf("Totals(%+v): %v\n got %v\nwant %v", q, err, cells, wantCells)
	}

	wantKinds := map[ledger.Kind]int64{}
	for _, e := range want {
		wantKinds[ledger.Kind{Action: e.Info.Action, Tool: e.Tool.Name, Severity: cmp.Or(e.Severity, event.SeverityInfo), Sources: e.Evidence.Sources}]++
	}
	if kinds, err := r.Kinds(q); err != nil || fmt.Sprint(kinds) != fmt.Sprint(wantKinds) {
		t.Fatalf("Kinds(%+v): %v\n got %v\nwant %v", q, err, kinds, wantKinds)
	}

	// Each page resumes behind the last.
	for page, rest := 0, want; page < 3; page++ {
		n := min(cmp.Or(q.Limit, len(rest)), len(rest))
		got := 0
		for found, err := range r.Events(q) {
			if err != nil || got == n || found.Info.ID != rest[got].Info.ID || found.Evidence.Sources != rest[got].Evidence.Sources ||
				found.Sender.Key() != rest[got].Sender.Key() || found.Command.Output != rest[got].Command.Output {
				t.Fatalf("Events(%+v): event %d of %d is %+v, %v", q, got, n, found.Event, err)
			}
			got, q.After = got+1, found.Cursor
		}
		if got != n {
			t.Fatalf("Events(%+v) gave %d events, want %d", q, got, n)
		}
		rest = rest[n:]
	}
	return len(want)
}

func queryEvents(rng *rand.Rand, n int) (events []*event.Event) {
	for i := range n {
		events = append(events, queryEvent(rng, i))
	}
	return events
}

func TestQueriesAgreeWithAPlainLoop(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(2, 3))
	events := queryEvents(rng, 700)
	r := queryLedger(t, rng, events)
	const queries = 300
	answered := 0
	for range queries {
		answered += min(1, checkQuery(t, r, events, randomQuery(rng, events)))
	}
	if answered < queries/3 {
		t.Errorf("only %d of %d queries matched anything", answered, queries)
	}
}

func TestTotalsOfASourceThatSawMostEvents(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(8, 9))
	events := queryEvents(rng, 500)
	for _, e := range events[:400] {
		e.Evidence.Sources = event.Plugin
	}
	r := queryLedger(t, rng, events)
	for range 10 {
		checkQuery(t, r, events, ledger.Query{Sources: event.Plugin | oneOf(rng, 0, event.OTLP), Agents: someOf(rng, "main"),
			Since: oneOf(rng, 0, queryTime(rng)), Until: oneOf(rng, 0, queryTime(rng))})
	}
}

func TestSearchWithMoreHitsThanAPage(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(5, 7))
	events := queryEvents(rng, 8000)
	for _, e := range events {
		e.Command.Output = "needle"
	}
	r := queryLedger(t, rng, events)
	checkQuery(t, r, events, ledger.Query{Search: "NEEDLE", Newest: true})
}

func TestFolderWithTooManyEventsToLookUp(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(5, 8))
	events := queryEvents(rng, 21_000)
	for _, e := range events[500:] {
		e.File.Path = "/busy/notes.md"
	}
	events[0].File.Path, events[0].File.PreviousPath = "/quiet/old.md", "/busy/old.md"
	checkQuery(t, queryLedger(t, rng, events), events, ledger.Query{Paths: []string{"busy"}, Limit: 100})
}

func TestResolve(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(1, 1))
	events := queryEvents(rng, 100)
	r := queryLedger(t, rng, events)
	id := events[40].Info.ID
	for ref, want := range map[string]ledger.Matches{
		id.String(): {Events: []event.ID{id}},
		id.Short():  {Events: []event.ID{id}},
		"run-2":     {Runs: []string{"run-2", "run-22"}},
		"session-b": {Sessions: []string{"session-b"}},
		"key:a":     {Key: true},
		"key:":      {},
		"%":         {},
	} {
		if got, err := r.Resolve(ref); err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("Resolve(%q) = %v, %v; want %v", ref, got, err, want)
		}
	}
}
