package forward

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

func TestAmendmentsCountNothingTwice(t *testing.T) {
	t.Parallel()
	s := newSite(t, "type = 'jsonl'")
	named, seenAgain, renamed := usage(1), command(2), command(3)
	named.Sender = event.Sender{ID: "1001", Basis: event.BasisRun}
	seenAgain.Evidence.Sources = event.Plugin
	renamed.Info.ID, renamed.Info.Replaces = event.NewID(epoch, "final"), renamed.Info.ID
	s.record(usage(1), command(2), command(3))
	s.record(named, seenAgain, renamed)
	must(t, s.step())

	lines := s.file()
	if got := actions(lines); got != "token.usage command.executed command.executed event.amended event.amended ledger.checkpoint" {
		t.Fatal(got)
	}
	first, second := lines[3], lines[4]
	if *first.Amends != (Amendment{ID: usage(1).Info.ID, Action: event.TokenUsage}) || first.Sender.ID != "1001" || first.GenAI.Usage != nil ||
		first.Info.ID == first.Amends.ID || lines[0].GenAI.Usage.Input != 100 {
		t.Errorf("%+v amends %+v", first.Event, first.Amends)
	}
	if *second.Amends != (Amendment{ID: event.NewID(epoch, "final"), Action: event.CommandExecuted, Replaces: command(3).Info.ID}) {
		t.Errorf("%+v", second.Amends)
	}
	if state := s.saved(); state.Position != 6 || lines[5].Checkpoint.Size != 6 {
		t.Errorf("%+v and %+v should cover the confirmation too", state, lines[5].Checkpoint)
	}

	s.config.Name = "another"
	s.restart()
	must(t, s.step())
	for i, again := range s.file()[len(lines):] {
		if again.Info.ID != lines[i].Info.ID {
			t.Errorf("%s has a new id", again.Info.Action)
		}
	}
}

func TestIdleSinkWritesNothing(t *testing.T) {
	t.Parallel()
	s, m := newHEC(t, "", never)
	s.record(command(1))
	for range 3 {
		must(t, s.step())
		s.restart()
	}
	if s.saves != 1 || m.requests != 1 {
		t.Errorf("%d saves and %d requests", s.saves, m.requests)
	}
}

func TestCheckpointFollowsWithinAMinute(t *testing.T) {
	t.Parallel()
	s := newSite(t, "type = 'jsonl'")
	for n := range 2 {
		s.record(command(n))
		must(t, s.step())
	}
	s.checkpointed -= event.Minute
	must(t, s.step())
	if got := actions(s.file()); got != "command.executed ledger.checkpoint command.executed ledger.checkpoint" || s.saved().Witnessed != 2 {
		t.Error(got, s.saved())
	}
}

func TestRunDeliversTheLastRecords(t *testing.T) {
	t.Parallel()
	s := newSite(t, "type = 'jsonl'\ninterval = '1h'\nskip_history = true")
	s.record(command(1))
	must(t, s.open())
	s.restart()
	s.record(usage(2))
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	s.Run(ended)
	if got := actions(s.file()); got != "token.usage ledger.checkpoint" {
		t.Error(got)
	}
}

func TestRemoteSinksGetTextOnlyOnRequest(t *testing.T) {
	t.Parallel()
	for settings, wantText := range map[string]bool{"": false, "content = ' Redacted'": true} {
		s, m := newHEC(t, settings, never)
		e := command(1)
		e.Tool.Name, e.File.Path = "a private sentence", "private.txt"
		s.record(e)
		must(t, s.step())
		text, err := json.Marshal(m.taken[0])
		must(t, err)
		if got := m.taken[0]; bytes.Contains(text, []byte("private")) != wantText || got.Content.Included != wantText || got.Content.Bytes != 18 {
			t.Errorf("with %q: %s", settings, text)
		}
	}
}

func TestErasure(t *testing.T) {
	t.Parallel()
	s := newSite(t, "type = 'jsonl'")
	s.record(usage(1))
	must(t, s.step())
	s.record(usage(2), command(3))
	s.erase(ledger.Erasure{Sessions: []string{"session1", "session2"}})
	must(t, s.step())

	// The sink had the first event, and never gets the second's session. It has each one's tokens once.
	lines := s.file()[2:]
	if got := actions(lines); got != "command.executed ledger.erased event.amended token.usage" {
		t.Fatal(got)
	}
	if told, late := lines[2], lines[3]; !told.Amends.Erases || told.GenAI.Usage != nil || told.Session.ID != "" ||
		late.Info.ID != usage(2).Info.ID || late.GenAI.Usage.Input != 100 || late.Session.ID != "" {
		t.Errorf("%+v, then %+v", told.Event, late.Event)
	}
	s.erase(ledger.Erasure{Sessions: []string{"session3"}})
	must(t, s.step())
	if got := actions(s.file()[6:]); got != "ledger.erased event.amended" {
		t.Error(got)
	}
}

func TestRejectedEventBlocksNothingAndIsOnRecordOnce(t *testing.T) {
	t.Parallel()
	s, m := newHEC(t, "", func(w http.ResponseWriter, body []byte) bool {
		// It refuses the report of the rejection too.
		bad := bytes.Contains(body, []byte(`"session7"`)) || bytes.Contains(body, []byte(`"session30"`)) || bytes.Contains(body, []byte(event.Gap))
		if bad {
			http.Error(w, `{"text":"Invalid data format in session7","code":6}`, http.StatusBadRequest)
		}
		return bad
	})
	s.record(commands(1, 41)...)
	for range 4 {
		must(t, s.step())
	}
	if got := m.sequences(); !slices.Equal(got, upTo(40, 7, 30)) {
		t.Error(got)
	}
	gaps, state := s.gaps(), s.saved()
	if len(gaps) != 1 || *gaps[0].Health.Count != 2 || gaps[0].Health.Place != "hec" || !strings.Contains(gaps[0].Message, "record 7 (HTTP 400 Bad Request, code 6)") {
		t.Fatalf("%+v", gaps)
	}
	if state.Position != 41 || state.Rejected != 3 || state.FailingSince != 0 || strings.Contains(fmt.Sprint(state, gaps[0]), "session7") {
		t.Errorf("%+v", state)
	}
}

func TestServiceThatRefusesEverythingLosesNothing(t *testing.T) {
	t.Parallel()
	for _, reply := range []struct {
		status     int
		body, want string
	}{
		{400, "Client sent an HTTP request to an HTTPS server.", "HTTP 400 Bad Request"},
		{400, `{"text":"Incorrect index","code":7}`, "code 7: Incorrect index"},
		{403, `{"text":"Invalid token","code":4}`, "Invalid token"},
		{413, "", "HTTP 413"},
		{503, `{"text":"Server is busy","code":9}`, "Server is busy"},
		{200, "<html>Sign in</html>", "check the url"},
	} {
		broken := true
		s, m := newHEC(t, "", func(w http.ResponseWriter, _ []byte) bool {
			if broken {
				http.Error(w, reply.body, reply.status)
			}
			return broken
		})
		s.record(commands(1, 21)...)
		_ = s.step()
		if state := s.saved(); state.Position != 0 || state.Rejected != 0 || state.FailingSince == 0 || !strings.Contains(state.Error, reply.want) {
			t.Errorf("%v: %+v", reply, state)
		}
		broken = false
		must(t, s.step())
		if state := s.saved(); !slices.Equal(m.sequences(), upTo(20)) || state.FailingSince != 0 {
			t.Errorf("%v: %v, %+v", reply, m.sequences(), state)
		}
	}
}

func TestSizeLimits(t *testing.T) {
	t.Parallel()
	refused := 0
	s, m := newHEC(t, "content = 'redacted'\nmax_event = '3 kB'", func(w http.ResponseWriter, body []byte) bool {
		if len(body) > 100_000 {
			refused++
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		}
		return len(body) > 100_000
	})
	events := commands(1, 501)
	events[1].Command.Output = strings.Repeat("x ", 2000)
	events[2].Sender.Candidates = slices.Repeat([]string{"telegram:1001"}, 300)
	s.record(events...)
	must(t, s.step())
	learning := refused
	s.record(commands(501, 1000)...)
	must(t, s.step())

	if !slices.Equal(m.sequences(), upTo(1000, 3)) || learning == 0 || refused != learning {
		t.Errorf("%d arrived, with %d and then %d refusals", len(m.sequences()), learning, refused-learning)
	}
	if whole, cut := m.taken[0], m.taken[1]; whole.Command.Command == "" || cut.Command.Output != "" || !cut.Truncated {
		t.Errorf("%+v, then %+v", whole.Event, cut.Event)
	}
	if state := s.saved(); state.LastRejection != "record 3 (larger than max_event)" || len(s.gaps()) != 1 {
		t.Errorf("%+v", state)
	}
}

func TestRetryAfterOutlastsARestart(t *testing.T) {
	t.Parallel()
	for _, wait := range []string{"600", time.Now().Add(10 * time.Minute).UTC().Format(http.TimeFormat)} {
		s, m := newHEC(t, "", func(w http.ResponseWriter, _ []byte) bool {
			w.Header().Set("Retry-After", wait)
			w.WriteHeader(http.StatusTooManyRequests)
			return true
		})
		s.record(command(1))
		must(t, s.open())
		if pause := s.fail(s.round(context.Background(), false)); pause < 8*time.Minute || pause > 10*time.Minute {
			t.Errorf("Retry-After: %s makes a pause of %v", wait, pause)
		}
		s.restart()
		ctx, cancel := context.WithTimeout(context.Background(), 20*time.Millisecond)
		s.Run(ctx)
		if cancel(); m.requests != 1 {
			t.Errorf("%d requests", m.requests)
		}
	}
}

// A service that fails at random, before or after it takes a batch, ends up with every record.
func TestAtLeastOnceInOrder(t *testing.T) {
	t.Parallel()
	for seed := range uint64(5) {
		service, test := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 2))
		s, m := newHEC(t, "max_batch = 4000", func(w http.ResponseWriter, _ []byte) bool {
			fault := service.IntN(8)
			if fault < 2 {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			return fault == 0
		})
		for n := 0; n < 100; n += 20 {
			s.record(commands(n, n+20)...)
			if _ = s.step(); test.IntN(2) == 0 {
				s.restart()
			}
		}
		for tries := 0; s.step() != nil; tries++ {
			if tries == 50 {
				t.Fatalf("seed %d: stuck at %+v", seed, s.saved())
			}
		}
		var next int64 = 1
		for _, n := range m.sequences() {
			if n > next {
				t.Fatalf("seed %d: record %d came before %d", seed, n, next)
			}
			next = max(next, n+1)
		}
		if next != 101 {
			t.Errorf("seed %d: record %d is missing", seed, next)
		}
	}
}
