package intake

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/redact"
)

// The envelopes here are synthetic.

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// send publishes env under a mode, and returns the file and what the recorder makes of it.
func send(t *testing.T, mode event.Retention, env Envelope) (string, *event.Event) {
	dir := t.TempDir()
	inbox, err := OpenInbox(Producer{Name: "p", Folder: dir})
	must(t, err)
	defer inbox.Close()
	if mode != "" {
		must(t, inbox.Announce(mode))
	}
	outbox, err := OpenOutbox(dir)
	must(t, err)
	defer outbox.Close()
	must(t, env.Complete())
	must(t, outbox.Publish(env))
	for batch, err := range inbox.Batches() {
		if must(t, err); len(batch) != 1 || batch[0].Refused() {
			t.Fatalf("got %+v", batch[0].Event)
		}
		data, err := os.ReadFile(filepath.Join(dir, batch[0].info.Name()))
		must(t, err)
		return string(data), batch[0].Event
	}
	t.Fatal("nothing was published")
	return "", nil
}

func TestAFileHoldsOnlyWhatTheModeAllows(t *testing.T) {
	const text, secret = "PLANTED password=hunter22", "ghp_0123456789abcdefghijABCDEFGHIJ012345"
	env := Envelope{Action: event.CommandExecuted, Command: text, Cwd: text, Output: text, Path: text, Error: text, Tool: secret, Run: secret}
	for mode, want := range map[event.Retention]int{event.Redacted: 5, event.Metadata: 0, "": 0, "everything": 0} {
		file, e := send(t, mode, env)
		if strings.Count(file, "PLANTED") != want || strings.Contains(file, "hunter22") || strings.Contains(file, secret) {
			t.Errorf("mode %q: %s", mode, file)
		}
		if e.Content.Redacted != (want > 0) || (e.Content.Retention == event.Metadata) != (want == 0) {
			t.Errorf("mode %q: the recorder is told %+v", mode, e.Content)
		}
	}
}

func TestTheLargestInputIsCutToFit(t *testing.T) {
	text := strings.Repeat("\x01\xff", 1<<19)
	if _, e := send(t, event.Redacted, Envelope{Action: event.CommandExecuted, Command: text, Cwd: text, Output: text, Path: text, Error: text}); !e.Truncated {
		t.Error("it is not marked as cut")
	}
}

func TestProducersHaveNamesAndFoldersOfTheirOwn(t *testing.T) {
	dir := t.TempDir()
	must(t, Producers{{Name: "a"}, {Name: "b"}, {Name: "c", Folder: dir}, {Name: "d", Folder: dir + "2"}}.Validate())
	for _, bad := range []Producers{
		{{}}, {{Name: ".."}}, {{Name: "a/b"}}, {{Name: "a", Folder: "relative"}}, {{Name: "a"}, {Name: "A"}},
		{{Name: "a", Folder: dir}, {Name: "b", Folder: dir + "/"}}, {{Name: "a", Folder: dir + "/in"}, {Name: "b", Folder: dir}},
	} {
		if bad.Validate() == nil {
			t.Errorf("accepted %+v", bad)
		}
	}
}

func FuzzEnvelope(f *testing.F) {
	f.Add(`{"version":1,"id":"a","time":"2026-01-02T08:30:00+01:00","action":"command.executed","outcome":"failed","request":"b",` +
		`"session":"s","run":"r","tool":"t","command":"c","cwd":"/","exit_code":1,"duration_ms":2,"output":"o","path":"p","error":"e","dropped":false}`)
	f.Add(`{"version":1,"id":"a","action":"file.read","sender":{"id":"1"}}`)
	f.Add(`[null`)
	redactor := redact.New(redact.Settings{}, nil)
	f.Fuzz(func(t *testing.T, data string) {
		env, err := Decode([]byte(data))
		if err != nil || env.check() != nil {
			return
		}
		e := env.event(Producer{Name: "p"})
		redactor.Apply(e)
		e.Complete()
		if e.Evidence.Sources != event.Intake || e.Evidence.Attestation != event.Claimed || e.Info.ID.Anchor() != idAnchor ||
			e.Sender.Key() != "" || e.Approval != nil || e.GenAI.Usage != nil || e.IsPatch() {
			t.Errorf("it passes for more than a claim: %+v", e)
		}
		if encoded, err := json.Marshal(e, event.Lenient); err != nil || len(encoded) > 64<<10 {
			t.Errorf("%d bytes: %v", len(encoded), err)
		}
	})
}
