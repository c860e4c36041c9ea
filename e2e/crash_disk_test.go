//go:build e2e && linux

package e2e

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/clawtrail/clawtrail/internal/ledger"
)

func (h *host) gapReasons() (reasons []string) {
	for _, e := range h.events("--action", "health.gap") {
		reasons = append(reasons, e.Health.Reason)
	}
	return reasons
}

// A limit on the size of the recorder's files stands in for a full disk.
func TestFullDisk(t *testing.T) {
	h := newHost(t)
	recorder, p := h.serve(), newTalker(h)
	stop := p.talk()
	limit := func(size uint64) {
		must(t, unix.Prlimit(recorder.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
	}
	p.awaitMore()
	limit(4096)
	eventually(t, "a refusal", func() bool { return p.refusal.Load() != nil })
	h.run("verify")
	dashboard, _, _ := strings.Cut(h.run("open", "--print"), "#")
	healthz := func(want int) func() bool {
		return func() bool {
			response, err := http.Get(dashboard + "healthz")
			must(t, err)
			response.Body.Close()
			return response.StatusCode == want
		}
	}
	eventually(t, "/healthz to fail", healthz(http.StatusServiceUnavailable))
	limit(unix.RLIM_INFINITY)
	p.awaitMore()
	eventually(t, "/healthz to pass", healthz(http.StatusOK))
	stop()

	log := recorder.stop()
	if refusal := *p.refusal.Load(); !strings.Contains(refusal, "cannot write the ledger") || strings.Count(log, "is the disk full?") != 1 {
		t.Errorf("the plugin was told %q, and the log says\n%s", refusal, log)
	}
	if reasons := h.gapReasons(); !slices.Equal(reasons, []string{"ledger_unwritable"}) {
		t.Errorf("gaps: %q", reasons)
	}
	p.check(h.home(), 1)
	h.run("verify")
}

func TestDamagedLedger(t *testing.T) {
	h := newHost(t)
	path := filepath.Join(h.home(), ledger.FileName)
	recorder, p := h.serve(), newTalker(h)
	record := func() { defer p.talk()(); p.awaitMore() }
	record()
	h.run("backup", "vault")
	backedUp := p.acked.Load()
	recorder.stop()

	// While the recorder is down.
	damaged, err := os.ReadFile(path)
	must(t, err)
	clear(damaged[4096:])
	must(t, os.WriteFile(path, damaged, 0o600))
	if _, said, status := h.try("verify"); status != 1 || !strings.Contains(said, "damaged") {
		t.Errorf("verify: %d, %s", status, said)
	}
	recorder = h.serve()
	first := p.acked.Load() + 1
	record()
	p.check(h.home(), first)
	kept, err := os.ReadFile(filepath.Join(ledger.KeptAside(h.home())[0], ledger.FileName))
	if err != nil || !bytes.Equal(kept, damaged) {
		t.Errorf("the damaged file was not kept as it was: %v", err)
	}
	if reasons := h.gapReasons(); !slices.Contains(reasons, "ledger_damaged") || !slices.Contains(reasons, "sequence_jump") {
		t.Errorf("gaps: %q", reasons)
	}

	// A restore under load keeps all that was acknowledged, in one ledger or the other.
	stop := p.talk()
	h.run("restore", "vault")
	p.awaitMore()
	stop()
	seen := map[string]bool{}
	for _, dir := range []string{ledger.KeptAside(h.home())[1], h.home()} {
		for _, e := range collect(h, dir, ledger.Query{Actions: []string{"agent.message"}}) {
			seen[e.GenAI.Output.Text()] = true
		}
		h.run("verify", "--home", dir)
	}
	if want := p.acked.Load() - (first - 1 - backedUp); int64(len(seen)) < want || h.recorderPID() != recorder.Process.Pid {
		t.Errorf("%d of %d envelopes are kept, by process %d", len(seen), want, h.recorderPID())
	}
	if out := h.run("verify"); !strings.Contains(out, "restored from a backup") {
		t.Errorf("verify does not mention the restore: %s", out)
	}
	if log := recorder.stop(); !strings.Contains(log, "it is kept, and a new one begun") {
		t.Errorf("the log says\n%s", log)
	}
}

func TestLedgerRemovedWhileRecording(t *testing.T) {
	h := newHost(t)
	h.serve()
	p := newTalker(h)
	defer p.talk()()
	p.awaitMore()
	must(t, os.Remove(filepath.Join(h.home(), ledger.FileName)))
	eventually(t, "a refusal", func() bool { return p.refusal.Load() != nil })
	p.awaitMore()
	if out := h.run("verify"); !strings.Contains(out, "removed or replaced while the recorder ran") {
		t.Errorf("verify says %s", out)
	}
}
