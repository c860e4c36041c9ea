package recorder

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/e2e/truth"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/forward"
	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// mustNotName fails if any of texts is in the ledger's files or in any record.
func (s *site) mustNotName(texts ...string) {
	s.t.Helper()
	paths, err := filepath.Glob(s.Home.Path("ledger.*"))
	must(s.t, err)
	var all []byte
	for _, path := range paths {
		all = append(all, contentOf(s.t, path)...)
	}
	reader, err := ledger.Open(string(s.Home))
	must(s.t, err)
	defer reader.Close()
	for record, err := range reader.Records(0) {
		must(s.t, err)
		line, err := json.Marshal(record.Header, event.Lenient)
		must(s.t, err)
		all = append(all, line...)
	}
	for _, text := range texts {
		if i := strings.Index(string(all), text); i >= 0 {
			s.t.Errorf("%q is still there: %q", text, all[max(0, i-400):min(len(all), i+200)])
		}
	}
}

// syncFreshCopy imports a copy of a capture's state, of which no cursor knows.
func (s *site) syncFreshCopy(c *capture) {
	dir := filepath.Join(s.t.TempDir(), "copy")
	must(s.t, os.CopyFS(dir, os.DirFS(filepath.Join(c.dir, "state"))))
	s.syncFrom(dir)
}

// What the plugin saw is erased before the stores, which name fewer people and use some other ids, are read.
func TestAnErasedPersonStaysErased(t *testing.T) {
	eachCapture(t, func(t *testing.T, c *capture) {
		s, bob := newSite(t, ""), ledger.Query{Senders: []string{"telegram:1002"}, Actions: []string{"command.executed"}}
		s.record(c.hello, c.envelopes)
		commands, tokens := len(s.events(bob)), s.outputTokens()
		must(t, Run(context.Background(), s.Options, Erase{ledger.Erasure{Senders: []string{"telegram:1001"}}}, func(ledger.Erased) {}))
		alice := []string{"Alice Archer", "alice_a", "Hello Alice", "Say hello", `"1001"`, "m:1001", "t:1001", "agent:main:subagent"}
		s.mustNotName(alice...)
		same(t, "tokens", s.outputTokens(), tokens)

		s.syncFreshCopy(c)
		must(t, Run(context.Background(), s.Options, Reindex{}, func(int64) {}))
		s.syncFreshCopy(c)
		s.mustNotName(alice...)
		if same(t, "another person's commands", len(s.events(bob)), commands); commands == 0 {
			t.Error("nobody else ran a command")
		}
	})
}

func TestAnErasureClearsOurOwnFiles(t *testing.T) {
	const settings = "capture = true\n[[sink]]\ntype = 'jsonl'\nrotate_at = '60 kB'\nmax_batch = '30 kB'\ninterval = '10ms'"
	eachCapture(t, func(t *testing.T, c *capture) {
		for _, serving := range []bool{false, true} {
			s := newSite(t, settings)
			s.record(c.hello, c.envelopes)
			files := func(pattern string) (all string, sizes []int) {
				paths, err := filepath.Glob(s.Home.Path(pattern))
				must(t, err)
				for _, path := range paths {
					data := contentOf(t, path)
					all, sizes = all+string(data), append(sizes, len(data))
				}
				return all, sizes
			}
			commandOf := func(sender string) *event.Event {
				return s.events(ledger.Query{Senders: []string{sender}, Actions: []string{"command.executed"}})[0]
			}
			alices, bobs := commandOf("telegram:1001"), commandOf("telegram:1002")
			erased := []string{"Alice Archer", "Hello Alice", `"1001"`, alices.Turn.ID, "notes.t"}
			before, sizes := files("*.jsonl")
			for _, text := range erased {
				if !strings.Contains(before, text) || len(sizes) < 4 {
					t.Fatalf("%d files lack %q to begin with", len(sizes), text)
				}
			}

			stop := func(error) {}
			if serving {
				stop = s.serve()
			}
			for _, what := range []ledger.Erasure{{Senders: []string{"telegram:1001"}}, {Secret: []byte("notes.t")}} {
				must(t, Run(context.Background(), s.Options, Erase{what}, func(ledger.Erased) {}))
			}
			after, _ := files("*.jsonl")
			stop(nil)
			for _, text := range erased {
				if i := strings.Index(after, text); i >= 0 {
					t.Errorf("%q is still there: %s", text, after[max(0, i-600):i+20])
				}
			}
			shapes, _ := files(CaptureName)
			same(t, "another person's run is in the capture", strings.Contains(shapes, bobs.Turn.ID), true)

			lines, _ := files("events*.jsonl")
			var tokens int64
			for text := range strings.Lines(lines) {
				var line forward.Line
				if must(t, json.Unmarshal([]byte(text), &line)); line.GenAI.Usage != nil {
					tokens += line.GenAI.Usage.Output
				}
			}
			same(t, "tokens", tokens, s.outputTokens())
			if _, now := files("*.jsonl"); !serving {
				same(t, "the sizes of the sink's files", now[1:], sizes[1:])
			}
		}
	})
}

func TestServePrunesAsTheSettingsSay(t *testing.T) {
	eachCapture(t, func(t *testing.T, c *capture) {
		s := newSite(t, "").restore(c.dir)
		s.record(c.hello, c.envelopes)
		s.sync()
		must(t, os.WriteFile(s.Home.Path(home.SettingsName), []byte("[prune]\nolder_than = '1s'"), 0o600))
		stop := s.serve()
		for end := time.Now().Add(time.Minute); len(s.events(fromSources)) > 0 && time.Now().Before(end); {
			time.Sleep(20 * time.Millisecond)
		}
		must(t, Run(context.Background(), s.Options, Prune{}, func(ledger.Pruned) {})) // waits for the clearing
		s.syncFreshCopy(c)
		stop(nil)
		same(t, "events", len(s.events(fromSources)), 0)
		s.mustNotName("Alice", "Bob", "agent:main", "/home/op", "-1002000000001")
	})
}

func TestChangesOfSettingsAreEvents(t *testing.T) {
	s := newSite(t, "")
	for _, settings := range []string{
		"",
		"content = 'metadata'\n[people]\ncarol = ['irc:hunter2']\n[rules]\nenabled = false",
		"# the same\nrules.enabled = false\ncontent = 'Metadata'\npeople.carol = ['irc:hunter2']",
		"[people]\ncarol = ['irc:hunter3']\n[prune]\nmax_size = '1 GB'",
	} {
		must(t, os.WriteFile(s.Home.Path(home.SettingsName), []byte(settings), 0o600))
		r, err := Open(s.Options)
		must(t, err)
		must(t, r.Close())
	}
	var said []string
	for _, e := range s.events(ledger.Query{}) {
		said = append(said, strings.TrimPrefix(e.Message, "the settings have changed: "))
	}
	same(t, "events", said, []string{
		"content = metadata, people is set, rules.enabled = false",
		"content is unset, people is changed, prune.max_size = 1 GB, rules.enabled is unset",
	})
	s.mustNotName("carol", "hunter")
}

// Limits filter the saved state at each commit, and must leave alone what they do not concern.
func TestWhatFollowsAPruningOrAnErasureIsRecordedInFull(t *testing.T) {
	eachCapture(t, func(t *testing.T, c *capture) {
		plain, s := newSite(t, ""), newSite(t, "")
		r, err := Open(s.Options)
		must(t, err)
		must(t, r.report(ownEvent(event.Gap, 1e12)))
		must(t, r.Close())
		must(t, Run(context.Background(), s.Options, Prune{ledger.Pruning{Before: 1e12 + 1}}, func(ledger.Pruned) {}))
		must(t, Run(context.Background(), s.Options, Erase{ledger.Erasure{Senders: []string{"irc:stranger"}}}, func(ledger.Erased) {}))
		for _, site := range []*site{plain, s} {
			for i, envelope := range c.envelopes {
				if bytes.Contains(envelope, []byte(`"content":"/approve`)) { // its sender must outlast a restart
					site.record(c.hello, c.envelopes[:i+1])
				}
			}
			site.record(c.hello, c.envelopes)
			site.importCopy(c)
		}
		c.truth.Check(t, s.events(fromSources), truth.Want{Senders: true, Live: true, Approvals: true, Approvers: true, Remainder: true})
		same(t, "facts", s.facts(), plain.facts())
	})
}
