//go:build !windows

package recorder

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// The envelopes here are synthetic.

const twoProducers = "[[intake]]\nproducer = 'a'\n[[intake]]\nproducer = 'b'\n"

var fromIntake = ledger.Query{Sources: event.Intake}

func commandClaim(id, command string) string {
	return fmt.Sprintf(`{"version":1,"id":%q,"action":"command.executed","command":%q}`, id, command)
}

// drop puts a file in a folder of the home, as in "a/1.envelope", and returns its path.
func (s *site) drop(name, text string) string {
	path := s.Home.Path(filepath.Join(intakeDir, name))
	must(s.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(s.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// drainOnce starts a recorder, has it read each folder once, and stops it.
func (s *site) drainOnce() {
	r, err := Open(s.Options)
	must(s.t, err)
	defer r.Close()
	for _, p := range r.settings.Intake {
		must(s.t, (&drain{r: r, producer: p}).glance(context.Background()))
	}
	must(s.t, r.reportUnconfigured())
}

func (s *site) intakeFiles(producer string) (names []string) {
	entries, err := os.ReadDir(s.Home.Path(filepath.Join(intakeDir, producer)))
	must(s.t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func (s *site) gapCounts() map[string]int64 {
	counts := map[string]int64{}
	for _, e := range s.events(ledger.Query{Actions: []string{string(event.Gap)}}) {
		counts[e.Health.Reason] += *e.Health.Count
	}
	return counts
}

func TestAClaimIsMaskedAgainAndCountsAsNoCommand(t *testing.T) {
	s := newSite(t, twoProducers)
	s.drop("a/1.envelope", "\ufeff"+`{"version":1,"id":"1","action":"command.executed","command":"mysql -phunter22","redacted":true}`+"\r\n")
	s.drainOnce()
	got := s.events(fromIntake)
	want := event.Evidence{Sources: event.Intake, Producer: "a", Attestation: event.Claimed, Confidence: event.ConfidenceLow,
		Missing: event.Missing{Sender: event.Unsupported}}
	if len(got) != 1 || got[0].Evidence != want || got[0].Command.Command != "mysql -p[REDACTED]" || got[0].Info.Fidelity == "observed" {
		t.Fatalf("got %+v", got)
	}
	reader, err := ledger.Open(string(s.Home))
	must(t, err)
	defer reader.Close()
	var sum ledger.Totals
	must(t, reader.Totals(fromIntake, func(slice *ledger.Slice) { sum.Add(&slice.Totals) }))
	if sum != (ledger.Totals{Events: 1}) {
		t.Errorf("the totals are %+v", sum)
	}
}

func TestAnIdIsRecordedOnceAndBelongsToItsProducer(t *testing.T) {
	s := newSite(t, twoProducers)
	s.drop("a/1.envelope", commandClaim("x", "first"))
	s.drop("a/2.envelope", commandClaim("x", "first"))
	s.drop("a/3.envelope", commandClaim("x", "rewritten"))
	s.drop("b/1.envelope", commandClaim("x", "other"))
	s.drainOnce()
	s.drop("a/4.envelope", commandClaim("x", "first"))
	s.drop("a/5.envelope", commandClaim("x", "rewritten later"))
	s.drainOnce()
	var got []string
	for _, e := range s.events(fromIntake) {
		got = append(got, e.Evidence.Producer+" "+e.Command.Command)
	}
	if !slices.Equal(got, []string{"a first", "b other"}) || !maps.Equal(s.gapCounts(), map[string]int64{"id_reused": 2}) {
		t.Errorf("got %v and %v", got, s.gapCounts())
	}
}

func TestWhatIsNoEnvelopeIsSetAsideWithItsReason(t *testing.T) {
	for _, mode := range []string{"redacted", "metadata"} {
		s := newSite(t, "content = '"+mode+"'\n"+twoProducers)
		dir := filepath.Dir(s.drop("a/notes.json", "not ours"))
		target := s.drop("b/target", commandClaim("linked", "FOLLOWED"))
		must(t, os.Symlink(target, filepath.Join(dir, "outside.envelope")))
		must(t, os.Symlink("notes.json", filepath.Join(dir, "inside.envelope")))
		must(t, os.Symlink(target, filepath.Join(dir, "clawtrail.json")))
		must(t, syscall.Mkfifo(filepath.Join(dir, "fifo.envelope"), 0o600))
		s.drop("a/folder.envelope/kept", "")
		must(t, os.Truncate(s.drop("a/huge.envelope", ""), 1<<36))
		s.drop("a/PLANTED.envelope", `{"PLANTED": "password=hunter22"`)
		s.drop("a/deep.envelope", `{"command":`+strings.Repeat("[", 200_000))
		for i, field := range []string{`"sender":{"id":"1001"}`, `"evidence":{"sources":["plugin"]}`, `"content":{"hash":"PLANTED"}`,
			`"action":"approval.allowed"`, `"action":"token.usage"`, `"version":2`, `"time":"2190-01-01T00:00:00Z"`, `"run":"PLANTED words"`} {
			s.drop(fmt.Sprintf("a/%d.envelope", i), strings.Replace(commandClaim("1", "PLANTED"), "}", ","+field+"}", 1))
		}
		s.drop("a/writing.envelope.tmp", "{")
		must(t, os.Chtimes(s.drop("a/old.envelope.tmp", "{"), time.Time{}, time.Now().Add(-2*time.Hour)))
		s.drop("a/z.envelope", commandClaim("good", "true"))
		s.drainOnce()
		s.drainOnce()

		if want := map[string]int64{"symlink": 2, "special_file": 2, "too_large": 1, "malformed": 10, "unfinished": 1}; !maps.Equal(s.gapCounts(), want) {
			t.Errorf("%s: got %v, want %v", mode, s.gapCounts(), want)
		}
		if left, want := s.intakeFiles("a"), []string{"clawtrail.json", "folder.envelope", "notes.json", "writing.envelope.tmp"}; !slices.Equal(left, want) {
			t.Errorf("%s: left %v, want %v", mode, left, want)
		}
		if kept, _ := os.ReadFile(target); string(kept) != commandClaim("linked", "FOLLOWED") || len(s.events(fromIntake)) != 1 {
			t.Errorf("%s: a link was followed", mode)
		}
		for text, want := range map[string]bool{"FOLLOWED": false, "not ours": false, "hunter22": false, "PLANTED": mode == "redacted"} {
			if found := len(s.events(ledger.Query{Search: text})) > 0; found != want {
				t.Errorf("%s: %q is on record: %v", mode, text, found)
			}
		}
	}
}

// A crash between the commit and the removal leaves the same files for the next recorder.
func TestPastTheLimitFilesAreCountedOnceEvenAfterACrash(t *testing.T) {
	s := newSite(t, twoProducers)
	for range 2 {
		for i := range 250 {
			must(t, os.Chtimes(s.drop(fmt.Sprintf("a/%d.envelope", i), "junk"), time.Time{}, time.Unix(1.7e9, 0)))
		}
		s.drainOnce()
	}
	if gaps := s.gapReasons(); len(gaps) != 101 || s.gapCounts()["malformed"] != 250 || len(s.intakeFiles("a")) != 1 {
		t.Errorf("got %d gaps that count %v", len(gaps), s.gapCounts())
	}
}

func TestAnUnconfiguredFolderIsReportedAndKept(t *testing.T) {
	s := newSite(t, "")
	s.drop("a/1.envelope", commandClaim("1", "true"))
	s.drop("a/clawtrail.json", `{"version":1,"content":"redacted"}`)
	s.drainOnce()
	s.drainOnce()
	if !maps.Equal(s.gapCounts(), map[string]int64{"unconfigured_producer": 1}) || !slices.Equal(s.intakeFiles("a"), []string{"1.envelope"}) {
		t.Fatalf("got %v, and left %v", s.gapCounts(), s.intakeFiles("a"))
	}
	must(t, os.WriteFile(s.Home.Path("config.toml"), []byte(twoProducers), 0o600))
	if s.drainOnce(); len(s.events(fromIntake)) != 1 {
		t.Error("it was not recorded once it was configured")
	}
}

func TestTheFolderItselfMayNotBeALinkOrAPipe(t *testing.T) {
	s := newSite(t, twoProducers)
	elsewhere := filepath.Dir(s.drop("elsewhere/1.envelope", commandClaim("1", "true")))
	must(t, os.Symlink(elsewhere, s.Home.Path("intake/a")))
	must(t, syscall.Mkfifo(s.Home.Path("intake/b"), 0o600))
	r, err := Open(s.Options)
	must(t, err)
	defer r.Close()
	for _, p := range r.settings.Intake {
		if (&drain{r: r, producer: p}).glance(context.Background()) == nil {
			t.Errorf("%s was read", p.Name)
		}
	}
	if left := s.intakeFiles("elsewhere"); !slices.Equal(left, []string{"1.envelope"}) {
		t.Errorf("the link's target now holds %v", left)
	}
}

func TestTheModeOfAProducerIsTheStrictestThatMayApply(t *testing.T) {
	s := newSite(t, "[[content_override]]\nagent = 'private'\ncontent = 'metadata'\n"+twoProducers+"agent = 'open'\n")
	s.drop("a/1.envelope", commandClaim("1", "from a"))
	s.drop("b/1.envelope", commandClaim("1", "from b"))
	s.recordLines(runStartLine("agent:open:dashboard:incognito-1"))
	s.drop("b/2.envelope", strings.Replace(commandClaim("2", "incognito"), "}", `,"session":"s1"}`, 1))
	s.drop("b/3.envelope", strings.Replace(commandClaim("3", "incognito"), "}", `,"run":"r1"}`, 1))
	s.drainOnce()
	for producer, want := range map[string]string{"a": "metadata", "b": "redacted"} {
		if told, _ := os.ReadFile(s.Home.Path("intake/" + producer + "/clawtrail.json")); !strings.Contains(string(told), want) {
			t.Errorf("%s is told %s", producer, told)
		}
	}
	var commands []string
	for _, e := range s.events(fromIntake) {
		commands = append(commands, e.Command.Command)
	}
	if slices.Sort(commands); !slices.Equal(commands, []string{"", "", "", "from b"}) {
		t.Errorf("got %q", commands)
	}
}

func TestABacklogStarvesNoOtherProducer(t *testing.T) {
	const backlog = 12 * 256
	s := newSite(t, twoProducers)
	for i := range backlog {
		s.drop(fmt.Sprintf("a/%d.envelope", i), commandClaim(fmt.Sprint(i), "true"))
	}
	s.drop("b/1.envelope", commandClaim("1", "patient"))
	stop := s.serve()
	for end := time.Now().Add(time.Minute); len(s.intakeFiles("a"))+len(s.intakeFiles("b")) > 2 && time.Now().Before(end); {
		time.Sleep(50 * time.Millisecond)
	}
	stop(nil)
	if got := s.events(ledger.Query{Search: "patient"}); len(s.events(fromIntake)) != backlog+1 || got[0].Sequence > backlog {
		t.Errorf("got %d events, and the other producer's as %+v", len(s.events(fromIntake)), got)
	}
}

func BenchmarkIntake(b *testing.B) {
	const files = 5000
	s, n := newSite(b, twoProducers), 0
	for b.Loop() {
		b.StopTimer()
		for range files {
			n++
			s.drop(fmt.Sprintf("a/%d.envelope", n), commandClaim(fmt.Sprint("id", n*7919), strings.Repeat("make test ", 20)))
		}
		b.StartTimer()
		s.drainOnce()
	}
	b.ReportMetric(float64(n)/b.Elapsed().Seconds(), "envelopes/s")
}

func TestAnErasedClaimThatIsSentAgainStaysErased(t *testing.T) {
	const claim = `{"version":1,"id":"x","action":"command.executed","session":"s","command":"call the clinic"}`
	s := newSite(t, twoProducers)
	s.drop("a/1.envelope", claim)
	s.drainOnce()
	must(t, Run(context.Background(), s.Options, Erase{ledger.Erasure{Sessions: []string{"s"}}}, func(ledger.Erased) {}))
	s.drop("a/2.envelope", claim)
	s.drainOnce()
	s.mustNotName("clinic")
	same(t, "files", s.intakeFiles("a"), []string{"clawtrail.json"})
}
