package report

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// The events here are synthetic.

func TestParseTime(t *testing.T) {
	zone, err := ParseZone("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	now := time.Date(2027, 3, 29, 10, 0, 0, 0, zone) // the clocks went forward yesterday
	for want, spellings := range map[string][]string{
		"03-29 06:30/03-29 06:30": {"90m", "1h30m", "1.5 Hours ago", "8:30", "today 08:30", "2027-03-29 08:30", "2027-03-29t08:30:00", " 2027-03-29T06:30:00.000Z\r\n", "2027-03-29 07:30 +0100", "2027-03-29 06:30 UTC"},
		"03-22 08:00/03-22 08:00": {"7d", "1w", "7 days"},
		"03-27 23:00/03-28 22:00": {"yesterday", "2027-03-28", "2027/3/28", "28 March 2027", "Mar 28, 2027"},
		"01-31 23:00/02-28 23:00": {"2027-02"},
		"refused":                 {"01/02/2027", "1.2.27", "", "7", "5ms", "3mo", "2027-02-30", "soon", "25:00"},
	} {
		for _, typed := range spellings {
			start, end, err := ParseTime(typed, now)
			got := start.UTC().Format("01-02 15:04/") + end.UTC().Format("01-02 15:04")
			if _, refused := errors.AsType[*InputError](err); refused {
				got = "refused"
			}
			if got != want {
				t.Errorf("ParseTime(%q) = %s, want %s", typed, got, want)
			}
		}
	}
}

func FuzzParseTime(f *testing.F) {
	for _, seed := range []string{"999999w999999w", "today 1:02", "2027-01-02T03:04:05+06:00", "2018-11-04"} {
		f.Add(seed)
	}
	zone, _ := ParseZone("America/Sao_Paulo") // whose clocks have skipped midnight
	now := time.Date(2027, 1, 2, 3, 4, 5, 0, zone)
	f.Fuzz(func(t *testing.T, typed string) {
		start, end, err := ParseTime(typed, now)
		if err == nil && (end.Before(start) || end.After(start) && start.Hour() > 1) {
			t.Errorf("%q lasts from %v to %v", typed, start, end)
		}
	})
}

type testLedger struct {
	*View
	t      *testing.T
	writer *ledger.Writer
	reader *ledger.Reader
}

func newTestLedger(t *testing.T) *testLedger {
	dir := t.TempDir()
	writer, err := ledger.OpenWriter(dir)
	if err != nil {
		t.Fatal(err)
	}
	reader, err := ledger.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { reader.Close(); writer.Close() })
	return &testLedger{&View{Source: reader, People: People{}, Now: time.Now().UTC()}, t, writer, reader}
}

func (l *testLedger) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l *testLedger) record(events ...*event.Event) {
	var batch ledger.Batch
	for _, e := range events {
		entry, err := ledger.NewEntry(e)
		l.must(err)
		batch.Entries = append(batch.Entries, entry)
	}
	l.must(l.writer.Commit(&batch))
}

// numbered returns the nth event. Their times are out of order.
func numbered(n int, action event.Action, sender, name string) *event.Event {
	e := &event.Event{Time: 1_800_000_000_000 + event.Time(n*37%101), Info: event.Info{Action: action, ID: event.NewID(0, fmt.Sprint(n))}}
	if e.Evidence.Sources = event.Plugin; sender != "" {
		e.Sender = event.Sender{ID: sender, Name: name, Channel: "telegram", Basis: event.BasisRun}
	}
	return e
}

func TestTailGivesEachMatchOnce(t *testing.T) {
	l, rng := newTestLedger(t), rand.New(rand.NewPCG(1, 2))
	tail, err := l.Tail(l.reader)
	l.must(err)
	given, seen := map[event.ID]int{}, map[event.ID][2]bool{} // with a sender; by poll
	for range 30 {
		var events []*event.Event
		for range rng.IntN(20) {
			e := numbered(rng.IntN(200), event.CommandExecuted, []string{"", "1"}[rng.IntN(2)], "Alice")
			e.Evidence.Sources = []event.Source{event.Plugin, event.Poll}[rng.IntN(2)]
			was := seen[e.Info.ID]
			seen[e.Info.ID] = [2]bool{was[0] || e.Sender.ID != "", was[1] || e.Evidence.Sources == event.Poll}
			events = append(events, e)
		}
		l.record(events...)
		l.must(tail.Poll(map[string][]string{"sender": {"alice"}, "source": {"poll"}}, func(batch []ledger.Found) error {
			for _, found := range batch {
				given[found.Info.ID]++
			}
			return nil
		}))
	}
	for id, was := range seen {
		if want := was[0] && was[1]; given[id] > 1 || (given[id] == 1) != want {
			t.Errorf("event %s, seen as %v, was given %d times", id, was, given[id])
		}
	}
}

func TestADisplayNameCannotImpersonate(t *testing.T) {
	l := newTestLedger(t)
	l.People.Link(map[string][]string{"carol": {"telegram:3"}})
	displayNames := []string{"Alice", " alice", "Bob", "Cee", "Carol", "(cron)", "telegram:2"}
	for n, name := range displayNames {
		l.record(numbered(n, event.PromptSubmitted, fmt.Sprint(n), name))
	}
	for n, want := range []string{"telegram:0", "telegram:1", "Bob", "carol", "telegram:4", "telegram:5", "telegram:6"} {
		if got := l.Who(numbered(n, event.PromptSubmitted, fmt.Sprint(n), displayNames[n])); got != want {
			t.Errorf("the sender named %q is shown as %q, want %q", displayNames[n], got, want)
		}
	}
	for filter, typed := range map[string][2]string{"person": {"Carol", "telegram:3"}, "sender": {"telegram:2", "telegram:2"}} {
		if q, err := l.Query(map[string][]string{filter: {typed[0]}}); err != nil || !slices.Equal(q.Senders, typed[1:]) {
			t.Errorf("the %s %q is %v, %v; want %s", filter, typed[0], q.Senders, err, typed[1])
		}
	}
}

func TestAReadShowsWhatWasRead(t *testing.T) {
	e := &event.Event{Info: event.Info{Action: event.FileRead}}
	e.Raw.OpenClaw = []byte(`{"event":{"result":{"content":[{"type":"text","text":"one\ntwo"},{"type":"image"}]}}}`)
	if got := Passages(e); !slices.Equal(got, []Passage{{"result", "one\ntwo"}}) {
		t.Errorf("%q", got)
	}
}

func TestUsageSaysWhatItLacks(t *testing.T) {
	l := newTestLedger(t)
	var events []*event.Event
	for n, usage := range []*event.Usage{nil, {Input: 1}, {Output: 20, EstimatedCost: 0.5}, {Input: 300, EstimatedCost: 0.25}} {
		e := numbered(n, event.TokenUsage, "", "")
		e.Model, e.GenAI.Usage = fmt.Sprint("m", n), usage
		events = append(events, e)
	}
	events[1].Sender.Basis, events[2].Turn.Trigger = event.BasisAmbiguous, event.TriggerCron
	events[3].Derive(event.RecoveryRemainder, event.ConfidenceHigh)
	l.record(events...)
	_, total, err := l.UsageBy(ledger.Query{}, nil)
	l.must(err)
	want := Usage{Calls: 3, Input: 301, Output: 20, Tokens: 321, Estimate: 0.75e9,
		Lacks: Lacks{Usage: 1, Price: 1, Models: []string{"m1"}, Remainders: 1, UnknownSender: 1, AmbiguousSender: 1}}
	if fmt.Sprint(*total) != fmt.Sprint(want) {
		t.Errorf("got %+v, want %+v", *total, want)
	}
}

func TestTimelineSurvivesSubagentsThatSpawnEachOther(t *testing.T) {
	l := newTestLedger(t)
	for n, keys := range [][2]string{{"a", "b"}, {"b", "a"}} {
		e := numbered(n, event.SubagentStarted, "", "")
		e.GenAI.Conversation.ID, e.Subagent = keys[0], &event.Subagent{Key: keys[1]}
		l.record(e)
	}
	var depths []int
	_, err := l.Timeline(Subject{"session", "a"}, ledger.Query{}, Calls, func(s Step) error { depths = append(depths, s.Depth); return nil })
	if err != nil || !slices.Equal(depths, []int{0, 1}) {
		t.Errorf("got depths %v, %v", depths, err)
	}
}

func TestASenderIsFoundWhateverTheLettersOfTheirID(t *testing.T) {
	l := newTestLedger(t)
	l.record(numbered(1, event.PromptSubmitted, "ÅsaK", "Åsa"), numbered(2, event.PromptSubmitted, "Bo", "Bo"))
	for _, typed := range []string{"ÅsaK", "åsak", "telegram:ÅSAK", "åsa"} {
		keys, err := l.senders([]string{typed}, false)
		l.must(err)
		found, err := l.reader.Collect(ledger.Query{Senders: keys})
		if l.must(err); len(found) != 1 || found[0].Sender.ID != "ÅsaK" {
			t.Errorf("%q finds %d events, want ÅsaK's one", typed, len(found))
		}
	}
}

func TestALaterLinkWinsAlsoByABareID(t *testing.T) {
	people := People{}
	people.Link(map[string][]string{"carol": {"telegram:1001", "Telegram:1002"}})
	people.Link(map[string][]string{"bob": {"1002"}, "dave": {"discord:1002"}})
	for key, want := range map[string]string{"telegram:1001": "carol", "telegram:1002": "bob", "discord:1002": "dave"} {
		if got := people.Of(key); got != want {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
}
