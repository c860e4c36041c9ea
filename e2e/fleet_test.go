//go:build e2e && linux

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clawtrail/clawtrail/bench/history"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/fleet"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// A testFleet is a set of indices of its own, which gateways reach as its settings say.
type testFleet struct {
	*cluster
	t        testing.TB
	name     string
	settings string
}

// A member is a host that forwards to a fleet.
type member struct {
	*host
	fleet *testFleet
	name  string
}

func (c *cluster) fleet(t testing.TB, settings string) *testFleet {
	own := *c
	own.t = t
	name := fmt.Sprint("test", time.Now().UnixNano())
	t.Cleanup(func() { own.try(http.MethodDelete, name+".*", "") })
	return &testFleet{&own, t, name, fmt.Sprintf("index = %q\n%s", name, settings)}
}

func (f *testFleet) join(name string, content event.Retention) member {
	m := member{newHost(f.t), f, name}
	settings := fmt.Sprintf("[[sink]]\ntype = 'opensearch'\ninterval = '100ms'\ngateway = %q\n%s", name, f.settings)
	if content == event.Redacted { // the other is the default
		settings += "content = 'redacted'\n"
	}
	m.configure(settings)
	return m
}

// reader returns a host that has no ledger, and reads the fleet.
func (f *testFleet) reader() *host {
	h := newHost(f.t)
	h.configure("[fleet]\n" + f.settings)
	return h
}

// caughtUp waits until the fleet shows all that m's running recorder has.
func (m member) caughtUp() {
	m.t.Helper()
	m.awaitSinks("caught up", func(r sinkRow) bool { return r.Backlog == 0 && r.State != "not started" && r.State != "failing" }, "opensearch")
	m.fleet.do(http.MethodPost, m.fleet.name+".*/_refresh", "")
}

// mirrored requires the fleet to have the events of m's ledger, and no others of m's.
func (m member) mirrored() {
	m.t.Helper()
	m.caughtUp()
	m.sameAnswer("events", "--json")
}

func (h *host) load(o history.Options) *history.Truth {
	dir := h.path(fmt.Sprint("history", o.Seed))
	o.Format, o.MaxOutput = history.SQLite, 1000
	truth, err := history.Generate(dir, o)
	must(h.t, err)
	h.run("sync", "--from", dir)
	must(h.t, os.RemoveAll(dir))
	return truth
}

// record writes synthetic events straight into the ledger, while no recorder runs.
func (h *host) record(events ...*event.Event) {
	writer, err := ledger.OpenWriter(h.home())
	must(h.t, err)
	defer writer.Close()
	var batch ledger.Batch
	for _, e := range events {
		entry, err := ledger.NewEntry(e)
		must(h.t, err)
		batch.Entries = append(batch.Entries, entry)
	}
	must(h.t, writer.Commit(&batch))
}

// deliver records events, and runs a recorder until the fleet mirrors the ledger.
func (m member) deliver(events ...*event.Event) {
	m.t.Helper()
	m.record(events...)
	recorder := m.serve()
	m.mirrored()
	recorder.stop()
}

// A month begins here, and with it an index.
var newMonth = event.At(time.Date(2026, 9, 1, 0, 0, 0, 0, time.UTC))

func prompt(id event.ID, at event.Time, sender, text string) *event.Event {
	return &event.Event{
		Time: at, Info: event.Info{ID: id, Action: event.PromptSubmitted}, Prompt: event.Prompt{Text: text}, Session: event.Session{ID: "of-" + sender},
		Sender:   event.Sender{ID: sender, Channel: "telegram", Basis: event.BasisNative},
		Evidence: event.Evidence{Sources: event.Plugin}, Content: event.Content{Retention: event.Redacted},
	}
}

// refuses requires a command to print nothing, and to end with that status and those words.
func (h *host) refuses(status int, words string, args ...string) {
	h.t.Helper()
	if stdout, stderr, got := h.try(args...); got != status || stdout != "" || !strings.Contains(stderr, words) || strings.Contains(stderr, sinkToken) {
		h.t.Errorf("%v: status %d, not %d with %q\n%.500s%s", args, got, status, words, stdout, stderr)
	}
}

// TestFleet runs against one real node, behind a proxy that wants TLS and a password.
func TestFleet(t *testing.T) {
	c := startCluster(t, 1, smallNode)
	address, ca := c.guard()
	settings := fmt.Sprintf("url = %q\nca_file = %q\nuser = 'gateway'\ntoken_file = %q\n", address, ca, newHost(t).write("password", sinkToken+"\n"))
	for _, part := range []struct {
		name string
		test func(*testing.T, *testFleet)
	}{
		{"SameAnswers", testSameAnswers}, {"PastTheWindows", testPastTheWindows}, {"Amendments", testAmendments}, {"Removals", testRemovals},
		{"Restore", testRestore}, {"Refusals", testRefusals}, {"PartialAnswers", testPartialAnswers}, {"Dashboard", testFleetDashboard},
	} {
		t.Run(part.name, func(t *testing.T) { part.test(t, c.fleet(t, settings)) })
	}
}

func testAmendments(t *testing.T, f *testFleet) {
	m := f.join("north", event.Redacted)
	before, after := newMonth-event.Second, newMonth+event.Second
	dated, undated, provisional, final := event.NewID(before, "a"), event.NewID(0, "b"), event.NewID(before, "c"), event.NewID(after, "c")
	m.deliver(prompt(dated, before, "1", "moved"), prompt(undated, before, "1", "moved too"), prompt(provisional, before, "1", "renamed"))
	renamed := prompt(final, after, "1", "renamed")
	renamed.Info.Replaces = provisional
	m.deliver(prompt(dated, after, "1", "moved"), prompt(undated, after, "1", "moved too"), renamed)
	confirmed := prompt(dated, after, "1", "moved")
	confirmed.Evidence.Sources = event.Poll
	m.deliver(confirmed)

	check := func() {
		t.Helper()
		var got []string
		for _, e := range m.events("--fleet", "--action", "prompt") {
			got = append(got, fmt.Sprint(e.Info.ID, e.Time, e.Evidence.Sources.Names()))
		}
		if want := []string{fmt.Sprint(dated, after, []string{"plugin", "poll"}), fmt.Sprint(undated, after, []string{"plugin"}), fmt.Sprint(final, after, []string{"plugin"})}; !slices.Equal(got, want) {
			t.Errorf("the fleet has %q, not %q", got, want)
		}
	}
	check()
	m.sameAnswer("show", provisional.Short(), "--json")

	// A sink with a new name sends everything again, and this one takes the text back.
	m.configure("[[sink]]\ntype = 'opensearch'\nname = 'again'\ngateway = 'north'\n" + f.settings)
	m.serve()
	m.awaitSinks("up to date", upToDate, "again")
	if f.holds(f.name, "moved") {
		t.Error("the text is still there")
	}
	check()
}

func testRemovals(t *testing.T, f *testFleet) {
	m, other := f.join("north", event.Redacted), f.join("south", event.Redacted)
	at := func(days event.Time) event.Time { return newMonth + days*event.Day }
	story := func() []*event.Event {
		return []*event.Event{
			prompt(event.NewID(at(-40), "a"), at(-40), "1001", "oldest"), prompt(event.NewID(0, "b"), at(-2), "1001", "old and undated"),
			prompt(event.NewID(at(1), "c"), at(1), "1001", "kept"),
		}
	}
	other.deliver(story()...)
	provisional := event.NewID(at(2), "provisional")
	m.deliver(append(story(), prompt(event.NewID(at(2), "d"), at(2), "7007", "forget me"), prompt(provisional, at(2), "7007", "forget this too"),
		prompt(event.NewID(at(3), "e"), at(3), "1001", "the word is zebra-crossing"))...)

	// The record that names the provisional id is erased before its turn.
	renamed := prompt(event.NewID(at(2), "final"), at(2), "7007", "forget this too")
	renamed.Info.Replaces = provisional
	m.record(renamed)
	gone := []string{"forget", "telegram:7007", "zebra-crossing"}
	for _, text := range gone {
		if !f.holds(f.name, text) {
			t.Fatalf("%q was never sent", text)
		}
	}
	m.run("erase", "--sender", "telegram:7007")
	m.serve()
	m.run("erase", "--secret-file", m.write("secret", "zebra-crossing"))
	m.mirrored()
	for _, text := range gone {
		if f.holds(f.name, text) {
			t.Errorf("the fleet still holds %q", text)
		}
	}
	m.run("prune", "--older-than", "2026-09-01")
	m.mirrored()
	for gateway, want := range map[string]int{"north": 4, "south": 3} {
		if got := len(m.events("--fleet", "--gateway", gateway, "--action", "prompt")); got != want {
			t.Errorf("%s has %d prompts, not %d", gateway, got, want)
		}
	}
	m.run("verify", "--fleet")
}

func testRestore(t *testing.T, f *testFleet) {
	m := f.join("north", event.Redacted)
	say := func(n event.Time, sender, text string) *event.Event {
		return prompt(event.NewID(newMonth+n*event.Day, "say"), newMonth+n*event.Day, sender, text)
	}
	said := func(want ...string) {
		t.Helper()
		m.caughtUp()
		var got []string
		for _, e := range m.events("--fleet", "--action", "prompt") {
			got = append(got, e.Prompt.Text)
		}
		if !slices.Equal(got, want) {
			t.Errorf("the fleet has %q, not %q", got, want)
		}
	}
	m.record(say(0, "1", "old"), say(5, "1", "in the backup"))
	m.refuses(1, "no gateway has sent anything", "verify", "--fleet")
	m.deliver()
	m.run("backup", m.path("backup"))
	m.deliver(say(1, "1", "lost and old"), say(6, "7007", "lost and private"), say(7, "1", "lost"))
	m.deliver(say(8, "1", "first word"))
	if out := m.run("verify", "--fleet"); !strings.Contains(out, "checkpoints that it sent") {
		t.Error(out)
	}

	// A ledger that is put back behind the recorder's back verifies by itself, and against all that it sends from then on.
	forged := f.join("north", event.Redacted)
	must(t, os.CopyFS(forged.home(), os.DirFS(m.path("backup"))))
	forged.run("verify")
	forged.refuses(1, "cut short or rolled back", "verify", "--fleet")
	for n := range event.Time(30) {
		forged.record(say(100+n, "1", "forged"))
	}
	forged.refuses(1, "was rebuilt", "verify", "--fleet")

	m.run("restore", m.path("backup"))
	m.record(say(8, "1", "second word"), say(9, "1", "new"))
	m.serve()
	said("old", "lost and old", "in the backup", "lost and private", "lost", "second word", "new")
	m.run("erase", "--sender", "telegram:7007")
	m.run("prune", "--older-than", "2026-09-04")
	said("in the backup", "", "lost", "second word", "new")
	if f.holds(f.name, "telegram:7007") {
		t.Error("the fleet still names the person")
	}
	_, advice, status := m.try("verify", "--fleet")
	if _, since, advised := strings.Cut(strings.TrimSpace(advice), "--since "); status != 1 || !advised {
		t.Errorf("status %d: %s", status, advice)
	} else {
		m.run("verify", "--fleet", "--since", since)
	}
}

func testRefusals(t *testing.T, f *testFleet) {
	m := f.join("north", event.Redacted)
	m.deliver(prompt(event.NewID(newMonth, "a"), newMonth, "1", "first"))
	m.refuses(2, "use --fleet", "events", "--gateway", "north")
	m.refuses(2, "use --fleet", "usage", "--by", "gateway")
	for words, wrong := range map[string][2]string{
		"HTTP 401":          {"'gateway'", "'another'"},
		"unknown authority": {"ca_file", "#"},
		"HTTP 404":          {"/search/", "/"},
	} {
		h := newHost(t)
		h.configure("[fleet]\n" + strings.Replace(f.settings, wrong[0], wrong[1], 1))
		h.refuses(1, words, "events", "--fleet")
	}

	// A full disk makes the cluster answer each item with 429.
	block := func(on bool) {
		f.do(http.MethodPut, f.name+".events-2026.09/_settings", fmt.Sprintf(`{"index.blocks.read_only_allow_delete": %t}`, on))
	}
	block(true)
	unfit := prompt(event.NewID(newMonth, "c"), newMonth, "1", "unfit")
	unfit.Turn.ID = strings.Repeat("x", 40_000) // longer than any term of OpenSearch's
	m.record(prompt(event.NewID(newMonth, "b"), newMonth, "1", "second"), unfit, prompt(event.NewID(newMonth, "d"), newMonth, "1", "third"))
	m.serve()
	m.awaitSinks("held up", func(r sinkRow) bool {
		return r.State == "failing" && r.Backlog > 0 && strings.Contains(r.Detail, "429")
	}, "opensearch")
	block(false)
	m.awaitSinks("short of one", func(r sinkRow) bool { return r.Backlog == 0 && strings.Contains(r.Detail, "1 rejected") }, "opensearch")
	m.caughtUp()
	if prompts, gaps := m.events("--fleet", "--action", "prompt"), m.events("--fleet", "--action", "health.gap"); len(prompts) != 3 || len(gaps) != 1 {
		t.Errorf("the fleet has %d prompts and %d gaps", len(prompts), len(gaps))
	}
}

func testPartialAnswers(_ *testing.T, f *testFleet) {
	m := f.join("north", event.Redacted)
	m.deliver(prompt(event.NewID(newMonth, "a"), newMonth, "1", "first"))
	all := func(words string) {
		for _, question := range []string{"events --fleet", "sessions --fleet", "usage --fleet", "show --fleet of-1", "gateways"} {
			m.refuses(1, words, strings.Fields(question)...)
		}
	}
	index := f.name + ".events-2026.09"
	f.do(http.MethodPost, index+"/_close", "")
	all("closed")
	f.do(http.MethodPost, index+"/_open", "")
	m.run("events", "--fleet")
	f.do(http.MethodPut, f.name+".events-2026.07?wait_for_active_shards=0", `{"settings": {"index.routing.allocation.require._name": "no such node"}}`)
	all("shard")
}

// backdate has the fleet believe that it last heard m that long ago.
func (m member) backdate(by event.Time) {
	key, err := ledger.ReadPublicKey(filepath.Join(m.home(), ledger.PublicKeyName))
	must(m.t, err)
	m.fleet.do(http.MethodPost, fmt.Sprintf("%s.gateways/_update/%s?refresh=true", m.fleet.name, filepath.Base(key.Name())),
		fmt.Sprintf(`{"doc": {"timestamp": %q}}`, event.Now()-by))
}

func testFleetDashboard(t *testing.T, f *testFleet) {
	north, south, hostile := f.join("north", event.Redacted), f.join("south", event.Metadata), f.join(markup, event.Redacted)
	hostile.recordMarkup()
	var prompts int
	for seed, m := range []member{north, south, hostile} {
		prompts += m.load(history.Options{Seed: uint64(seed), Bytes: 300_000, Sessions: 12, Days: 20, End: time.Now()}).Turns
		recorder := m.serve()
		m.caughtUp()
		recorder.stop()
	}
	h := f.reader()
	if out := h.run("gateways", "--quiet", "--json"); out != "" {
		t.Errorf("these are quiet: %s", out)
	}
	south.backdate(3 * event.Hour)
	out, _, status := h.try("gateways", "--quiet", "--json")
	if quiet := jsonLines[fleet.Gateway](t, out); status != 1 || len(quiet) != 1 || quiet[0].Name != "south" || quiet[0].Content || quiet[0].LastAction == 0 {
		t.Errorf("status %d: %s", status, out)
	}
	if out := h.run("gateways"); strings.Contains(out, "\u202e") || !strings.Contains(strings.Split(out, "\n")[1], "3 hours ago") {
		t.Error(out)
	}
	t.Log(browse(t, map[string]string{"FLEET": h.openFleet(), "PROMPTS": fmt.Sprint(prompts + 1)}, "--test", "--test-timeout=120000", "--test-reporter=spec", "fleet.test.mjs"))
}
