//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/clawtrail/clawtrail/e2e/truth"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/report"
)

// The steps of the main scenario that are played before an upgrade, and after it.
var (
	beforeUpgrade = strings.Fields("plain exec-ok exec-nonzero exec-background files patch tool-failures mcp parallel same-id-1 same-id-2 secret")
	afterUpgrade  = strings.Fields("big-output interject subagent chat-send cron compact after-compact new deny")
)

// One recorder runs outside the gateway all through a real upgrade. For the middle third of the steps on
// each version it is away, first stopped and then frozen, and the plugin's queue is far too small for that.
func TestGatewayOutageAndUpgrade(t *testing.T) {
	h := newHost(t)
	recorder := h.serve()
	entry := fmt.Sprintf(`{"enabled": true, "hooks": {"allowConversationAccess": true}, "config": {"socket": %q, "queueBytes": 8192}}`, home.Dir(h.home()).Ingest())

	// playWithOutage returns the account and the time at which its first step began.
	playWithOutage := func(version string, steps []string, leave, comeBack func(), args ...string) (*truth.Truth, event.Time) {
		var began, left, back event.Time
		account := truth.Load(t, h.play(play{version: version, scenario: "main", entry: entry, args: append(args, "--only", strings.Join(steps, ",")), at: func(pause string) {
			switch pause {
			case "before " + steps[0]:
				h.recording()
				began = event.Now()
			case "before " + steps[len(steps)/3]:
				leave()
				left = event.Now()
			case "before " + steps[len(steps)*2/3]:
				back = event.Now()
				comeBack()
				h.recording()
			}
		}}))
		if !slices.ContainsFunc(h.events("--action", "health.gap"), func(e *event.Event) bool {
			gap := e.Health
			return gap.Reason == "queue_full" && *gap.Count > 0 && gap.Since < back && gap.Until > left
		}) {
			t.Errorf("%s: the ledger has no gap between %s and %s", version, left, back)
		}
		logged := h.logged()
		if !strings.Contains(logged, "dropped an event (queue_full)") {
			t.Errorf("%s: the gateway's log does not mention the drop:\n%s", version, logged)
		}
		for _, step := range account.Steps {
			if len(step.Text) > len("/compact") && strings.Contains(logged, step.Text) {
				t.Errorf("%s: the gateway's log has the prompt %q", version, step.Text)
			}
		}
		must(t, os.Remove(h.path("out/gateway.log")))

		h.run("sync")
		if !slices.ContainsFunc(h.events("--action", "token.usage"), func(e *event.Event) bool {
			return e.Evidence.Sources == event.Poll && e.Time > left && e.Time < back
		}) {
			t.Errorf("%s: no model call of the outage was recovered from the stores alone", version)
		}
		var gaps []*report.Gap
		for _, day := range jsonLines[report.Coverage](t, h.run("coverage", "--json", "--since", began.String())) {
			if gaps = append(gaps, day.Gaps...); len(day.Gaps) > 0 && day.State == report.Complete {
				t.Errorf("%s: coverage calls a day with a gap complete", version)
			}
		}
		if !slices.ContainsFunc(gaps, func(g *report.Gap) bool { return g.Reason == "queue_full" && g.Until > left && g.Recovered > 0 }) {
			t.Errorf("%s: coverage does not name the gap and what filled it:\n%s", version, h.run("coverage"))
		}
		if drifts := h.events("--action", "health.capability_drift"); len(drifts) > 0 {
			t.Errorf("%s: a recorded gap raised a drift: %s", version, drifts[0].Message)
		}
		return account, began
	}

	legacy, _ := playWithOutage(legacyOpenClaw, beforeUpgrade, func() { recorder.stop() }, func() { recorder = h.serve() })
	before := h.events()
	legacy.Check(t, before, truth.Want{Approvals: true})

	oldIndex := h.path(".openclaw/agents/main/sessions/sessions.json")
	_, err := os.Stat(oldIndex)
	must(t, err)
	signal := func(s syscall.Signal) func() { return func() { must(t, recorder.Process.Signal(s)) } }
	modern, upgraded := playWithOutage(modernOpenClaw, afterUpgrade, signal(syscall.SIGSTOP), signal(syscall.SIGCONT), "--doctor")
	if _, err := os.Stat(oldIndex); err == nil {
		t.Errorf("OpenClaw did not migrate %s", oldIndex)
	}
	recorder.stop()
	h.run("sync")
	h.run("verify")

	after := h.events()
	split := slices.IndexFunc(after, func(e *event.Event) bool { return e.Time >= upgraded })
	legacy.Check(t, after[:split], truth.Want{Approvals: true})
	modern.Check(t, after[split:], truth.Want{Approvals: true})
	for _, old := range before {
		if !slices.ContainsFunc(after, func(e *event.Event) bool { return e.Info.ID == old.Info.ID }) {
			t.Errorf("the upgrade took away the id of %s at %s", old.Info.Action, old.Time)
		}
	}

	// The check above would pass if the migrated copy of the old sessions had never been read.
	fresh := h.path("fresh")
	h.run("sync", "--home", fresh)
	stored := slices.DeleteFunc(h.events("--home", fresh), func(e *event.Event) bool { return e.Time >= upgraded })
	legacy.Check(t, stored, truth.Want{Approvals: true})
}
