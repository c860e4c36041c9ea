//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/clawtrail/clawtrail/internal/event"
)

// One run of a gateway shows both enrichment and the capture mode.
func TestEnrichmentAndCapture(t *testing.T) {
	source, err := os.ReadFile("rig/context-plugin/index.js")
	must(t, err)
	for _, version := range []string{legacyOpenClaw, modernOpenClaw} {
		t.Run(version, func(t *testing.T) {
			h := newHost(t)
			for _, id := range []string{"tickets", "poser"} {
				dir := ".openclaw/extensions/" + id
				h.write(dir+"/index.js", string(source))
				h.write(dir+"/package.json", fmt.Sprintf(`{"name": %q, "version": "1.0.0", "type": "module", "openclaw": {"extensions": ["./index.js"]}}`, id))
				h.write(dir+"/openclaw.plugin.json", fmt.Sprintf(`{"id": %q, "activation": {"onStartup": true}, "configSchema": {"type": "object"}}`, id))
			}
			h.configure("capture = true\n[[enrichment]]\nplugin = 'tickets'\nschema = 'ticket'\nversion = 1\n")
			recorder := h.serve()
			h.play(play{version: version, scenario: "smoke", args: []string{"--only", "dm", "--config", h.write("publishers.json",
				`{"plugins": {"entries": {"tickets": {"enabled": true, "hooks": {"allowConversationAccess": true}}, "poser": {"enabled": true}}}}`)}})
			recorder.stop()
			checkEnrichment(t, h)
			checkCapture(t, h, version)
		})
	}
}

func checkEnrichment(t *testing.T, h *host) {
	ran, ended := h.events("--action", "command.executed"), h.events("--action", "turn.completed")
	if len(ran) != 1 || len(ended) != 1 || ended[0].Info.Outcome != event.Succeeded {
		t.Fatalf("want one command and a turn that succeeded:\n%s", h.run("events", "--all"))
	}
	for ticket, sender := range map[string]string{"OPS-7": "1001", "EARLY-1": ""} {
		found := h.events("--search", ticket)
		if len(found) != 1 {
			t.Fatalf("%s is in %d events:\n%s", ticket, len(found), h.run("events", "--all"))
		}
		if e := found[0]; e.Info.Action != event.TurnEnriched || e.Turn.ID != ran[0].Turn.ID || e.Sender.ID != sender ||
			e.Evidence.Producer != "tickets" || e.Evidence.Attestation != event.Claimed {
			t.Errorf("%s: got %+v", ticket, e)
		}
	}
	var refused []string
	for _, e := range h.events("--action", "health.gap") {
		refused = append(refused, e.Health.Place+" "+e.Health.Reason)
	}
	// OpenClaw itself stops the poser's other two attempts.
	if slices.Sort(refused); !slices.Equal(refused, []string{"poser unconfigured_publisher", "tickets too_large", "tickets unconfigured_schema"}) {
		t.Errorf("refused: %q", refused)
	}
	if kept := h.events("--search", "PLANTED"); len(kept) > 0 {
		t.Errorf("refused context is on record: %+v", kept)
	}
}

func checkCapture(t *testing.T, h *host, version string) {
	h.run("capture", filepath.Join(h.home(), "capture.jsonl"), "--into", "shapes")
	shapes, err := os.ReadFile(h.path("shapes/" + version + ".jsonl"))
	must(t, err)
	for text, want := range map[string]bool{
		`"hook":"after_tool_call"`: true, `"runId":"` + h.events("--action", "command.executed")[0].Turn.ID: true,
		"echo": false, "smoke": false, "Alice": false, `"1001"`: false, "OPS-7": false, `"command"`: false, h.dir: false,
	} {
		if strings.Contains(string(shapes), text) != want {
			t.Errorf("the capture holds %s: %v", text, !want)
		}
	}
}
