package openclaw

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	reference "github.com/go-json-experiment/json/jsontext"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
)

type emptyState struct{}

func (emptyState) State(string) ([]byte, error) { return nil, nil }

// FuzzTranscript checks that any bytes give events with an id and a possible time, and state that can be saved.
func FuzzTranscript(f *testing.F) {
	seeds, _ := filepath.Glob("../../testdata/captures/2026.7.1-2/state/agents/*/sessions/*[0-9a-f].jsonl*")
	for _, seed := range seeds {
		data, err := os.ReadFile(seed)
		if err != nil {
			f.Fatal(err)
		}
		lines := bytes.SplitAfter(data, []byte("\n"))
		for i := 1; i+3 < len(lines); i += 3 {
			f.Add(bytes.Join([][]byte{lines[0], lines[i], lines[i+1], lines[i+2]}, nil))
		}
	}
	f.Add([]byte(`{"type":"message","id":1,"timestamp":1798872893449,"message":{"role":"custom","customType":"openclaw.nested-tool.v1",` +
		`"details":{"parentToolCallId":"a","toolCallId":"b","toolName":"exec","input":{},"result":{"details":{"exitCode":0}}}}}`))
	f.Add([]byte(`{"kind":"event","row":{"event_json":"{\"type\":\"reset\",\"id\":\"a\",\"timestamp\":1798872893449}"}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		c := correlate.New(emptyState{})
		var importer Importer
		r := transcriptReader{
			pass:     &pass{ctx: t.Context(), yield: func(chunk *Chunk) error { importer.Apply(c, chunk.Parse()); return nil }},
			chunk:    &Chunk{Place: Place{"store", "name"}, Whole: true, Retired: Ending{At: event.Now()}},
			describe: func(string) (string, *Hints) { return "session", &Hints{} },
		}
		if err := r.readArchive(bytes.NewReader(data), false); err != nil {
			t.Fatal(err)
		}
		out, err := c.Drain()
		if err != nil {
			t.Fatal(err)
		}
		for _, e := range out.Events {
			if e.Info.ID.IsZero() || !e.IsPatch() && !e.Time.Valid() {
				t.Errorf("no id or no possible time: %+v", e)
			}
		}
		if _, err := DecodeCursors(map[string][]byte{"": out.State[CursorPrefix+"store\nname"]}); err != nil && len(importer.Changed) > 0 {
			t.Error(err)
		}
	})
}

// FuzzEntry checks that nothing but JSON passes for an entry, also in the members that are skipped or kept as written.
func FuzzEntry(f *testing.F) {
	for _, value := range []string{`"a"`, `[{"text":"\n"}]`, `{"a":[1,true]}`, `01`, `1.`, `tru`, `"\x"`, `"\u12"`, "\"\n\"", `[1,]`, `{"a" 1}`, `{1:2}`, `[}`, "1\x00"} {
		for _, member := range []string{"other", "details", "content", "model", "timestamp"} {
			f.Add([]byte(`{"type":"message","message":{"` + member + `":` + value + `}}`))
		}
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		valid := reference.Value(line).IsValid(reference.AllowInvalidUTF8(true), reference.AllowDuplicateNames(true))
		if _, err := parseEntry(line); err == nil && !valid || err != nil && valid && strings.Contains(err.Error(), "not valid JSON") {
			t.Errorf("%q is valid: %t, and gives %v", line, valid, err)
		}
	})
}
