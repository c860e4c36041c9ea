package alert

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/goccy/go-json/v2"
	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/forward"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

const secretPath = "/hooks/T0/s3cr3t"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(text string) (*Settings, error) {
	var s Settings
	if err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(&s); err != nil {
		return nil, err
	}
	return &s, s.Validate()
}

// A site is a ledger of synthetic events, and a webhook.
type site struct {
	t        *testing.T
	settings *Settings
	origin   *forward.Origin
	writer   *ledger.Writer
	ahead    time.Duration // of the watcher's clock

	mu     sync.Mutex
	status int
	posts  []Alert
}

func newSite(t *testing.T, more string) *site {
	s := &site{t: t, status: http.StatusOK}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		var a Alert
		if err := json.UnmarshalRead(r.Body, &a); err != nil || r.URL.Path != secretPath {
			t.Errorf("%s: %v", r.URL, err)
		} else if s.status == http.StatusOK {
			s.posts = append(s.posts, a)
		}
		w.WriteHeader(s.status)
		_, _ = io.WriteString(w, "about "+r.URL.String())
	}))
	t.Cleanup(server.Close)
	dir := t.TempDir()
	var err error
	s.writer, err = ledger.OpenWriter(dir)
	must(t, err)
	t.Cleanup(func() { s.writer.Close() })
	must(t, os.WriteFile(filepath.Join(dir, "hook"), []byte("\ufeff"+server.URL+secretPath+"?key=s3cr3t2\r\n"), 0o600))
	s.settings, err = parse("[[webhook]]\nformat = 'json'\nurl_file = 'hook'\n" + more)
	must(t, err)
	s.origin = &forward.Origin{Dir: dir, HashKey: s.writer.HashKey(), Log: slog.New(slog.DiscardHandler),
		Save: func(key string, state forward.State, events ...*event.Event) error {
			saved, err := json.Marshal(state)
			s.commit(map[string][]byte{key: saved}, events)
			return err
		}}
	return s
}

func (s *site) commit(state map[string][]byte, events []*event.Event) {
	batch := &ledger.Batch{State: state}
	for _, e := range events {
		entry, err := ledger.NewEntry(e)
		must(s.t, err)
		batch.Entries = append(batch.Entries, entry)
	}
	must(s.t, s.writer.Commit(batch))
}

func (s *site) add(events ...*event.Event) { s.commit(nil, events) }

func (s *site) answer(status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status = status
}

func (s *site) run(ctx context.Context) {
	hook := &s.settings.Webhooks[0]
	forward.Watch(hook.Cursor(), s.origin, func(reader *ledger.Reader, state forward.State) (forward.Watcher, error) {
		w := &watcher{config: hook, budgets: s.settings.Budgets, origin: s.origin, reader: reader, now: func() time.Time { return time.Now().Add(s.ahead) }}
		return w, w.open(state)
	}).Run(ctx)
}

// expect starts a watcher for one round, as a recorder that is started and stopped does.
func (s *site) expect(titles ...string) []Alert {
	s.t.Helper()
	ctx, stop := context.WithCancel(s.t.Context())
	stop()
	s.run(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	posts := s.posts
	s.posts = nil
	if !slices.EqualFunc(posts, titles, func(a Alert, title string) bool { return a.Title == title }) {
		s.t.Fatalf("got %+v\nwant %q", posts, titles)
	}
	return posts
}

func (s *site) state() forward.State {
	reader, err := ledger.Open(s.origin.Dir)
	must(s.t, err)
	defer reader.Close()
	state, _, err := forward.ReadState(reader, "alerts:json")
	must(s.t, err)
	return state
}

func finding(title string, severity event.Severity, source event.Source, age event.Time) *event.Event {
	return &event.Event{Time: event.Now() - age, Info: event.Info{Action: event.FindingRaised, ID: event.NewID(0, title)}, Severity: severity,
		Policy: &event.Policy{ID: "rule", Name: title}, Evidence: event.Evidence{Sources: source}}
}

func high(title string) *event.Event { return finding(title, event.SeverityHigh, event.Plugin, 0) }

func TestOnlyNewsIsTold(t *testing.T) {
	s := newSite(t, "")
	s.add(high("before the webhook"))
	s.expect()
	s.add(finding("imported", event.SeverityHigh, event.Poll, event.Minute), finding("polled first", event.SeverityHigh, event.Poll, 0),
		finding("slight", event.SeverityLow, event.Plugin, 0), high("live"),
		&event.Event{Time: event.Now(), Info: event.Info{Action: event.Gap, ID: event.NewID(1)}, Severity: event.SeverityHigh,
			Health: &event.Health{Component: "plugin", Count: new(int64(3))}},
		&event.Event{Time: event.Now(), Info: event.Info{Action: event.CapabilityDrift, ID: event.NewID(2)}, Severity: event.SeverityHigh,
			Health: &event.Health{Component: "plugin"}})
	s.expect("polled first", "live", "A gap in the record (plugin): 3 lost", "A signal has stopped arriving (plugin)")
	amended := high("polled first")
	amended.Sender = event.Sender{ID: "1", Basis: event.BasisRun}
	s.add(amended)
	s.expect()

	state := s.state()
	state.Began -= 30 * event.Day
	must(t, s.origin.Save(forward.StatePrefix+"alerts:json", state))
	s.add(finding("imported late", event.SeverityHigh, event.Poll, 2*event.Day), finding("queued long", event.SeverityHigh, event.Plugin, 2*event.Day))
	s.expect("queued long")
}

// Until the ledger has merged them, two sources' findings on one call can have two ids.
func TestTwoSourcesFindingsOnOneCallAreOneAlert(t *testing.T) {
	s := newSite(t, "")
	s.expect()
	on := func(title, call string, source event.Source, age event.Time) *event.Event {
		e := finding(title, event.SeverityHigh, source, age)
		e.Session.ID, e.GenAI.Tool.Call.ID = "talk", call
		return e
	}
	s.add(on("live", "a", event.Plugin, 0), on("stored first", "b", event.Poll, 0), on("live, its id used again", "a", event.Plugin, 0))
	s.expect("live", "stored first", "live, its id used again")
	otherRule, otherSession := on("another rule", "a", event.Poll, 0), on("another session", "a", event.Poll, 0)
	otherRule.Policy.ID, otherSession.Session.ID = "other", "other"
	s.add(otherRule, otherSession, on("claimed", "a", event.Intake, 0), on("much later", "b", event.Plugin, -event.Hour),
		on("twin 1", "a", event.Poll, 0), on("twin 2", "a", event.Poll, 0), on("twin 3", "b", event.Plugin, 0), on("a third time", "a", event.Poll, 0))
	s.expect("another rule", "another session", "claimed", "much later", "a third time")
}

func TestContentGoesOnlyWhenAsked(t *testing.T) {
	for settings, want := range map[string]int{"": 0, "content = 'redacted'": 3} {
		s := newSite(t, settings)
		s.expect()
		e := high("x")
		e.Info.Action, e.Command.Command, e.Error.Message, e.Tool.Name = event.PolicyDenied, "echo PLANTED", "it says PLANTED", "a PLANTED sentence"
		s.add(e)
		if got := fmt.Sprint(s.expect("Blocked: x")); strings.Count(got, "PLANTED") != want {
			t.Errorf("%q: %s", settings, got)
		}
	}
}

func TestRateLimitCountsAcrossRestarts(t *testing.T) {
	s := newSite(t, "limit = 2")
	s.expect()
	s.add(high("1"), high("2"), high("3"))
	s.expect("1", "2")
	s.add(high("4"), finding("grave", event.SeverityCritical, event.Plugin, 0))
	s.expect("grave")
	s.ahead = 11 * time.Minute
	s.add(high("5"))
	s.expect("2 alerts held back: 2 high", "5")
	s.add(high("stale"))
	s.ahead = 25 * time.Hour
	s.expect()
	s.ahead += time.Hour
	s.expect("1 alert held back: 1 high")
	s.expect()
}

func TestFailuresAreRetriedAndHideTheURL(t *testing.T) {
	s := newSite(t, "")
	s.expect()
	s.add(high("1"), high("2"))
	s.answer(http.StatusServiceUnavailable)
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { s.run(ctx) })
	for s.state().FailingSince == 0 {
		time.Sleep(10 * time.Millisecond)
	}
	if said := s.state().Error; !strings.Contains(said, "503") || strings.Contains(said, "s3cr3t") {
		t.Errorf("the error: %s", said)
	}
	s.answer(http.StatusOK)
	for s.state().FailingSince != 0 {
		time.Sleep(10 * time.Millisecond)
	}
	stop()
	running.Wait()
	s.expect("1", "2")

	s.add(high("refused"))
	s.answer(http.StatusBadRequest)
	s.expect()
	s.answer(http.StatusOK)
	s.add(high("3"))
	if s.expect("3"); s.state().Rejected != 1 {
		t.Errorf("%+v", s.state())
	}
}

func TestBudgetsFireOnceADayEach(t *testing.T) {
	if left := time.Until(midnight(time.Now().AddDate(0, 0, 1))); left < time.Minute {
		time.Sleep(left)
	}
	s := newSite(t, "limit = 2\n[[budget]]\nby = 'sender'\ntokens = 100\n[[budget]]\nby = 'job'\nid = 'Nightly'\nusd = 1.5")
	use := func(sender, job string, tokens int64, usd float64) {
		e := &event.Event{Time: event.At(time.Now().Add(s.ahead)), Info: event.Info{Action: event.TokenUsage, ID: event.NewID(0, fmt.Sprint(rand.Uint64()))}}
		e.Sender, e.Turn.Job, e.GenAI.Usage = event.Sender{ID: sender, Channel: "telegram"}, job, &event.Usage{Input: tokens, EstimatedCost: usd}
		s.add(e)
	}
	spent := func(who string) string { return "The daily budget of " + who + " is spent" }
	use("earlier", "", 500, 0)
	use("ann", "", 60, 0)
	time.Sleep(2 * time.Millisecond)
	s.expect()
	use("ann", "", 40, 0)
	use("bob", "", 99, 0)
	use("", "nightly", 500, 2)
	use("", "hourly", 500, 2)
	if a := s.expect(spent("sender telegram:ann"), spent("job nightly")); a[0].Reason[:11] != "100 tokens " || a[1].Budget.CostLimit != 1.5 {
		t.Errorf("%+v", a)
	}
	use("ann", "", 1000, 0)
	use("bob", "", 1, 0)
	s.expect()
	if strings.Contains(s.state().Memory, "ann") {
		t.Errorf("the state names a sender: %s", s.state().Memory)
	}
	s.ahead = time.Until(midnight(time.Now().AddDate(0, 0, 1)).Add(time.Hour))
	use("ann", "", 100, 0)
	s.expect(spent("sender telegram:bob"), spent("sender telegram:ann"))
	s.expect()
}

func TestHeartbeatCarriesTheSignedCheckpoint(t *testing.T) {
	s := newSite(t, "heartbeat = '5m'\nonly = ['heartbeat']")
	s.expect("The recorder is running")
	s.add(high("1"), high("2"))
	s.expect()
	s.ahead = 5 * time.Minute
	key, err := s.origin.PublicKey()
	must(t, err)
	if tree, err := ledger.OpenCheckpoint([]byte(s.expect("The recorder is running")[0].Checkpoint), key); err != nil || tree.N != 2 {
		t.Errorf("%v: %v", tree, err)
	}
}

func TestRecordedTextStaysTextInChats(t *testing.T) {
	pieces := []string{"@everyone", "@here", "<@123>", "<@&1>", "<!channel>", "<#1>", "<https://x.example|y>", "[y](https://x.example)", "://",
		"```", "`", "\n", "\r", "\u202e", "\x1b[2J", "\xff", "&", "😀", " ", "\nSender:  telegram:1", strings.Repeat("&", 900)}
	random, live := rand.New(rand.NewPCG(1, 2)), regexp.MustCompile("@[^]]|://|`|[\r\x1b\u202e]")
	hostile := func() (text string) {
		for range 1 + random.IntN(30) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text + "."
	}
	for range 300 {
		a := &Alert{Kind: kindFinding, Severity: event.SeverityHigh, Action: event.FindingRaised, Title: hostile(), Reason: hostile(), ClaimedBy: hostile(),
			Sender: event.Sender{ID: "1", Name: hostile()}, Chat: event.Chat{ID: hostile()}, Agent: hostile(), Tool: hostile(), Content: hostile(), Host: hostile()}
		for format, want := range map[string]struct {
			text, guards, set string
			limit             int
		}{
			"slack":   {"blocks.0.text.text", "[text,blocks.0.text.verbatim,unfurl_links]", `["clawtrail: finding (high)",true,false]`, 3000},
			"discord": {"content", "[allowed_mentions,flags]", `[{"parse":[]},4]`, 2000},
		} {
			body, err := encode(format, a)
			must(t, err)
			text := gjson.GetBytes(body, want.text).Str
			parts := strings.Split(text, "```")
			if len(parts) != 3 || parts[2] != "" || live.MatchString(strings.ReplaceAll(parts[1], "[@…", "")) || strings.Count(parts[1], "\n") != 11 ||
				format == "slack" && strings.ContainsAny(text, "<>") || len(utf16.Encode([]rune(text))) > want.limit || gjson.GetBytes(body, want.guards).Raw != want.set {
				t.Fatalf("%s: %s", format, body)
			}
		}
	}
}

func TestBadSettings(t *testing.T) {
	const hook = "[[webhook]]\nformat = ' Slack'\nurl = 'https://hooks.example/s3cr3t'\n"
	for text, want := range map[string]string{
		hook: "<nil>",
		"[[webhook]]\nurl = 'https://x.example/s3cr3t'":                 "format must be",
		"[[webhook]]\nformat = 'json'":                                  "give one of url",
		"[[webhook]]\nformat = 'json'\nurl = 'x.example/s3cr3t'":        "must start with",
		"[[webhook]]\nformat = 'json'\nurl = 'http://x.example/s3cr3t'": "unencrypted",

		hook + hook:                                     "give this one a name",
		hook + "only = ['findings']":                    "each of only",
		hook + "only = ['heartbeat']":                   "its interval",
		hook + "[[budget]]\nby = 'agent'":               "give tokens or usd",
		hook + "[[budget]]\nby = 'agent'\nusd = nan":    "give tokens or usd",
		hook + "[[budget]]\nby='sender'\nid='1'\nusd=1": "with its chat app",
		"[[budget]]\nby = 'agent'\nusd = 1":             "needs an alerts.webhook",
	} {
		if _, err := parse(text); !strings.Contains(fmt.Sprint(err), want) || strings.Contains(fmt.Sprint(err), "s3cr3t") {
			t.Errorf("%s\n%v", text, err)
		}
	}
}
