//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/clawtrail/clawtrail/e2e/truth"
	"github.com/clawtrail/clawtrail/internal/alert"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/home"
)

// The rule names its sender, whom the tool hooks of 2026.7 do not.
const markerRule = `
id: marker
version: 1
title: A marker was left
severity: high
status: experimental
posture: enforce-capable
match: e.sender.id == "1002" && e.command.command.contains("marker-")
emit: {reason: Bob leaves no markers.}
tests:
  - {name: bob, verdict: match, events: [{sender: {id: "1002"}, command: {command: touch marker-1}}]}
`

const keyProvider = `#!/bin/sh
question=$(tee -a questions)
case "$question" in
*forbidden*) echo '{"decision":"deny","reason":"that key is private","rule_id":"keys"}' ;;
*provider-hangs*) sleep 60 ;;
*) echo '{"decision":"allow"}' ;;
esac
`

func TestPolicy(t *testing.T) {
	for _, version := range []string{legacyOpenClaw, modernOpenClaw} {
		t.Run(version, func(t *testing.T) { testPolicy(t, version) })
	}
}

func testPolicy(t *testing.T, version string) {
	posts := make(chan string, 100)
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short one fails below
		posts <- string(body)
	}))
	defer webhook.Close()
	var alerts []alert.Alert
	alerted := func(action event.Action, reason string) {
		t.Helper()
		eventually(t, fmt.Sprint("an alert that names Bob for ", action, " ", reason), func() bool {
			for range len(posts) {
				alerts = append(alerts, jsonLines[alert.Alert](t, <-posts)...)
			}
			return slices.ContainsFunc(alerts, func(a alert.Alert) bool {
				return a.Action == action && a.Reason == reason && a.Sender.Key() == "telegram:1002" && a.Content == ""
			})
		})
	}

	h := newHost(t)
	h.write(".openclaw/clawtrail/rules/marker.rule.yaml", markerRule)
	must(t, os.Chmod(h.write(".openclaw/clawtrail/provider", keyProvider), 0o700))
	settings := fmt.Sprintf("[[alerts.webhook]]\nformat = 'json'\nurl = %q\n", webhook.URL)
	h.configure(settings)
	recorder := h.serve()
	entry := fmt.Sprintf(`{"enabled": true, "hooks": {"allowConversationAccess": true}, "config": {"socket": %q}}`, home.Dir(h.home()).Ingest())
	truth.Load(t, h.play(play{version: version, scenario: "policy", entry: entry, at: func(pause string) {
		switch pause {
		case "before off":
			h.recording()
		case "before enforce":
			alerted(event.FindingRaised, "Bob leaves no markers.")
			recorder.stop()
			h.configure(settings + "[policy]\nmode = 'enforce'\nrules = ['marker']\nprovider = './provider'\n")
			recorder = h.serve()
			h.recording()
		case "before dead":
			alerted(event.PolicyDenied, "Bob leaves no markers.")
			alerted(event.PolicyFailed, "provider_timeout")
			recorder.kill()
		case "end":
			recorder = h.serve()
			alerted(event.PolicyFailed, "recorder_unreachable")
		}
	}}))
	recorder.stop()
	h.run("sync")
	h.run("verify")

	executed := h.events("--action", "command.executed")
	for file, runs := range map[string]bool{"marker-off": true, "marker-blocked": false, "provider-hangs": true, "marker-dead": true} {
		_, err := os.Stat(h.path("workspace/" + file))
		recorded := slices.ContainsFunc(executed, func(e *event.Event) bool { return e.Command.Command == "touch "+file })
		if (err == nil) != runs || recorded != runs {
			t.Errorf("%s should run: %v; its file: %v; recorded as executed: %v", file, runs, err, recorded)
		}
	}

	var got []string
	all := h.events()
	for _, e := range h.events("--action", "policy") {
		i := slices.IndexFunc(all, func(result *event.Event) bool {
			return result.Info.Action.IsResult() && result.GenAI.Tool.Call.Request == e.GenAI.Tool.Call.Request
		})
		if i < 0 {
			t.Fatalf("%s is linked to no call", e.Info.Action)
		}
		got = append(got, strings.Join(strings.Fields(fmt.Sprintln(e.Info.Action, e.Sender.Key(), e.Tool.Name, e.Policy.ID, e.Error.Type, e.Error.Message,
			"->", all[i].Info.Action, all[i].Info.Outcome)), " "))
	}
	if want := []string{
		"policy.denied telegram:1002 exec marker -> tool.failed denied",
		"policy.denied telegram:1002 notes__lookup keys that key is private -> tool.failed denied",
		"policy.failed telegram:1002 exec provider_timeout -> command.executed succeeded",
		"policy.failed telegram:1002 exec recorder_unreachable -> command.executed succeeded",
	}; !slices.Equal(got, want) {
		t.Errorf("the verdicts:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	if approvals := h.events("--action", "approval"); len(approvals) > 0 {
		t.Errorf("a verdict is recorded as %s", approvals[0].Info.Action)
	}

	questions, err := os.ReadFile(h.home() + "/questions")
	must(t, err)
	got = nil
	for _, q := range jsonLines[struct {
		Event event.Event `json:"event"`
	}](t, string(questions)) {
		got = append(got, q.Event.Sender.Key()+" "+q.Event.Tool.Name)
	}
	if want := []string{"telegram:1002 notes__lookup", "telegram:1002 notes__lookup", "telegram:1002 exec"}; !slices.Equal(got, want) {
		t.Errorf("the provider was asked about %q, want %q", got, want)
	}
}
