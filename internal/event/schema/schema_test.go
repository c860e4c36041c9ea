package schema

import (
	"bytes"
	"encoding/json"
	"flag"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/clawtrail/clawtrail/internal/demo"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/openclaw"
	"github.com/clawtrail/clawtrail/internal/recorder"
	"github.com/clawtrail/clawtrail/internal/report"
)

const (
	schemaPath = "../../../docs/event.schema.json"
	pagePath   = "../../../docs/schema.md"
)

var update = flag.Bool("update", false, "write the schema and its page")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
}

func TestTheSchemaAndItsPageAreCurrent(t *testing.T) {
	root := generate(t)
	schema, err := json.MarshalIndent(root, "", "  ")
	must(t, err)
	for path, want := range map[string]string{schemaPath: string(schema) + "\n", pagePath: page(t, root)} {
		if *update {
			must(t, os.WriteFile(path, []byte(want), 0o600))
		} else if string(read(t, path)) != want {
			t.Errorf("%s is stale: run go test ./internal/event/schema -update", filepath.Base(path))
		}
	}
}

// captured returns, as events --json prints them, the events of a real gateway's capture, before and after an erasure.
func captured(t *testing.T, version string) []string {
	capture, dir := filepath.Join("../../../testdata/captures", version), t.TempDir()
	gateway, err := openclaw.Locate("", filepath.Join(dir, "state"), func(string) string { return "" })
	must(t, err)
	must(t, os.CopyFS(gateway.StateDir, os.DirFS(filepath.Join(capture, "state"))))
	o := recorder.Options{Home: home.Dir(filepath.Join(dir, "h")), Gateway: gateway, Log: slog.New(slog.DiscardHandler)}
	must(t, demo.Record(t.Context(), o, bytes.Split(bytes.TrimSpace(read(t, filepath.Join(capture, "envelopes.jsonl"))), []byte("\n"))))
	must(t, recorder.Run(t.Context(), o, recorder.Sync{}, func(recorder.SyncReport) {}))

	var out bytes.Buffer
	list := func() {
		reader, err := ledger.Open(string(o.Home))
		must(t, err)
		defer reader.Close()
		must(t, (&report.View{Source: reader}).Batches(ledger.Query{}, func(batch []ledger.Found) error { return report.WriteJSON(&out, batch) }))
	}
	list()
	must(t, recorder.Run(t.Context(), o, recorder.Erase{Erasure: ledger.Erasure{Senders: []string{"telegram:1002"}}}, func(ledger.Erased) {}))
	list()
	return strings.Split(strings.TrimSpace(out.String()), "\n")
}

func TestCapturedEventsFitTheSchema(t *testing.T) {
	var published jsonschema.Schema
	must(t, json.Unmarshal(read(t, schemaPath), &published))
	schema, err := published.Resolve(nil)
	must(t, err)
	validate := func(line string) error {
		var value any
		must(t, json.Unmarshal([]byte(line), &value))
		return schema.Validate(value)
	}
	for _, version := range []string{event.OpenClawJuly, event.OpenClawSeptember} {
		lines := captured(t, version)
		if len(lines) < 2*2*38 { // each of at least 38 calls has two halves, and is listed twice
			t.Errorf("%s gave only %d events", version, len(lines))
		}
		for _, line := range lines {
			if err := validate(line); err != nil {
				t.Fatalf("%v\n%s", err, line)
			}
		}
		for was, wrong := range map[string]string{`"severity":"`: `"severity":"very `, `"sequence":`: `"position":`, `"timestamp":"`: `"timestamp":"at `, `"id":"`: `"id":"x`} {
			if validate(strings.Replace(lines[0], was, wrong, 1)) == nil {
				t.Errorf("the schema takes %s", wrong)
			}
		}
	}
}
