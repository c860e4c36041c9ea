//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/clawtrail/clawtrail/e2e/truth"
	"github.com/clawtrail/clawtrail/internal/event"
)

func onBothVersions(t *testing.T, test func(t *testing.T, h *host, version string)) {
	for _, version := range []string{legacyOpenClaw, modernOpenClaw} {
		t.Run(version, func(t *testing.T) { test(t, newHost(t), version) })
	}
}

// recording waits until status finds nothing wrong and the gateway connected, and returns the recorder's pid.
func (h *host) recording() int {
	h.t.Helper()
	type check struct {
		State string `json:"state"`
	}
	eventually(h.t, "status to say that the gateway is being recorded", func() bool {
		out, _, status := h.try("status", "--json")
		return status == 0 && slices.Contains(jsonLines[check](h.t, out), check{"recording"})
	})
	pid := h.recorderPID()
	if pid <= 0 {
		h.t.Fatal("the recorder reports no pid")
	}
	return pid
}

// awaitEnd waits until a process that is not our child has ended. Its new parent may never collect it.
func awaitEnd(t testing.TB, pid int) {
	t.Helper()
	eventually(t, "the recorder to end", func() bool {
		state, _ := exec.Command("ps", "-o", "state=", "-p", strconv.Itoa(pid)).Output()
		return syscall.Kill(pid, 0) != nil || strings.HasPrefix(string(state), "Z")
	})
}

// playRecorded plays a scenario, waits until the plugin's recorder has followed the gateway out, and verifies the ledger.
func (h *host) playRecorded(p play) *truth.Truth {
	h.t.Helper()
	at, pid := p.at, 0
	p.at = func(pause string) {
		if at != nil {
			at(pause)
		}
		if pause == "end" {
			pid = h.recording()
		}
	}
	account := truth.Load(h.t, h.play(p))
	awaitEnd(h.t, pid)
	h.run("verify")
	return account
}

// logged returns the lines that clawtrail added to the gateway's log.
func (h *host) logged() string {
	log, err := os.ReadFile(h.path("out/gateway.log"))
	must(h.t, err)
	var ours strings.Builder
	for line := range strings.Lines(string(log)) {
		if strings.Contains(line, "clawtrail: ") {
			ours.WriteString(line)
		}
	}
	return ours.String()
}

// healthy fails the test if the ledger admits a gap or a signal that went missing.
func (h *host) healthy() {
	h.t.Helper()
	for _, e := range h.events() {
		if e.Info.Action == event.Gap || e.Info.Action == event.CapabilityDrift {
			h.t.Errorf("%s %s: %s: %+v", e.Time, e.Info.Action, e.Message, *e.Health)
		}
	}
}

// syncAndCheck imports the stores, which must tell the same story as the live record.
func (h *host) syncAndCheck(account *truth.Truth, want truth.Want) {
	h.t.Helper()
	h.run("sync")
	want.Approvals = true
	account.Check(h.t, h.events(), want)
	h.run("verify")
}

func TestGatewayWithKilledRecorder(t *testing.T) {
	// Before a poll, between two calls, between two uses of one call id, before a spawn, and while a call waits for approval.
	kills := []string{"model exec-background 2", "model files 4", "model same-id-1 2", "model subagent 1", "approval deny"}
	onBothVersions(t, func(t *testing.T, h *host, version string) {
		killed := map[int]bool{}
		account := h.playRecorded(play{version: version, scenario: "main", at: func(pause string) {
			if slices.Contains(kills, pause) {
				pid := h.recording()
				killed[pid] = true
				must(t, syscall.Kill(pid, syscall.SIGKILL))
			}
		}})
		if logged := strings.Count(h.logged(), "the recorder ended with SIGKILL"); len(killed) != len(kills) || logged != len(kills) {
			t.Errorf("want %d recorders killed, got %d, of which the gateway's log has %d", len(kills), len(killed), logged)
		}
		want := truth.Want{Senders: true, Live: true, Approvers: true, Remainder: true}
		account.Check(t, h.events(), want)
		h.syncAndCheck(account, want)
		h.healthy()
	})
}

func TestGatewayWithoutConversationAccess(t *testing.T) {
	onBothVersions(t, func(t *testing.T, h *host, version string) {
		account := h.playRecorded(play{version: version, scenario: "main", entry: `{"enabled": true}`})
		want := truth.Want{Live: true, Approvers: true}
		account.Check(t, h.events(), want)
		h.syncAndCheck(account, want)
		h.healthy()
		if status, _, _ := h.try("status"); !strings.Contains(status, "allowConversationAccess to true") {
			t.Errorf("status does not say how to grant the access:\n%s", status)
		}
	})
}
