package main

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/clawtrail/clawtrail/internal/demo"
	"github.com/clawtrail/clawtrail/internal/home"
)

// The expected words are those of the demo's story.
func TestTheDemoAnswersItsTour(t *testing.T) {
	dir := t.TempDir()
	if _, err := demo.Load(t.Context(), home.Dir(dir), time.Now()); err != nil {
		t.Fatal(err)
	}
	ask := func(command string) string {
		var out bytes.Buffer
		root := new(app).rootCommand()
		root.SetOut(&out)
		root.SetErr(&out)
		root.SetArgs(append([]string{"--home", dir, "--state-dir", dir}, strings.Fields(command)...))
		if err := root.Execute(); err != nil {
			t.Errorf("%s: %v", command, err)
		}
		return out.String()
	}
	answers := map[string]string{
		"events --sender ambiguous --action command": "demo-for-investors",
		"events --action model.fallback":             "atlas-large → standby/borealis",
		"events --action subagent.started":           "advisories",
		"events --action mcp --person layla":         "helpdesk/count_tickets",
		"events --json --search PAYMENTS_API_KEY":    "[REDACTED]",
		"events --search made-up-4f9a":               "No events match",
		"events --action health.capability_drift":    "No events match",
	}
	for i, want := range []string{"Any errors since the migration?", "kenji", "(Amara Okafor)", "secret-file-sent", "ليلى حداد",
		"competitor-report", "filled from the stores: 10 actions", "Verified"} {
		answers[tour[i][1]] = want
	}
	for command, want := range answers {
		if got := ask(command); !strings.Contains(got, want) {
			t.Errorf("%s lacks %q:\n%s", command, want, got)
		}
	}
}
