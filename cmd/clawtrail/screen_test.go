package main

import (
	"bufio"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/goccy/go-json/v2"
	"github.com/mattn/go-runewidth"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

const hostileText = "=1+1;@x \x1b[2J\u009b31m\u202egnp.exe\x7f\r\x07 日本語のとても長い文章がここに続きます日本語のとても長い文章\nnext"

// hostileHome holds synthetic events with hostileText wherever text is recorded.
type hostileHome struct {
	*testing.T
	dir    string
	writer *ledger.Writer
	last   event.ID
	count  int
}

func newHostileHome(t *testing.T) *hostileHome {
	t.Parallel()
	h := &hostileHome{T: t, dir: t.TempDir()}
	var err error
	h.writer, err = ledger.OpenWriter(h.dir)
	h.check(err)
	t.Cleanup(func() { h.writer.Close() })
	return h
}

func (h *hostileHome) check(err error) {
	if h.Helper(); err != nil {
		h.Fatal(err)
	}
}

func (h *hostileHome) add(actions ...event.Action) {
	const x = hostileText
	var batch ledger.Batch
	for _, action := range actions {
		h.count++
		h.last = event.NewID(0, strconv.Itoa(h.count))
		entry, err := ledger.NewEntry(&event.Event{
			Time: event.Now(), Info: event.Info{ID: h.last, Action: action}, Message: x, Model: x,
			Sender: event.Sender{ID: x, Name: x, Basis: event.BasisRun}, Chat: event.Chat{Channel: x, ID: x},
			Session: event.Session{ID: "s1", Directory: x}, Turn: event.Turn{ID: x, Job: x}, Prompt: event.Prompt{Text: x},
			Tool: event.Tool{Name: x}, Command: event.Command{Command: x, Output: x}, File: event.File{Path: x, Diff: x},
			Error: event.Error{Type: x, Message: x}, Approval: &event.Approval{Reason: x}, Subagent: &event.Subagent{Label: x}, Health: &event.Health{Place: x},
			GenAI: event.GenAI{Conversation: event.Ref{ID: x}, Usage: &event.Usage{Input: 1}, Output: event.Said("text", x)},
		})
		h.check(err)
		batch.Entries = append(batch.Entries, entry)
	}
	h.check(h.writer.Commit(&batch))
}

func (h *hostileHome) command(line string) *exec.Cmd {
	cmd := exec.CommandContext(h.Context(), "clawtrail", append(strings.Fields(line), "--home", h.dir, "--state-dir", h.dir)...)
	cmd.Env = append(os.Environ(), "COLUMNS=80")
	return cmd
}

func TestRecordedTextStaysText(t *testing.T) {
	h := newHostileHome(t)
	h.add(event.Actions...)
	outputs := map[string]string{}
	for _, line := range []string{"events --all", "events --json -n 1", "sessions", "sessions --json", "show s1", "show s1 --json", "show " + h.last.Short(),
		"usage --by person,model", "usage --by job --json", "usage --by model --csv", "__complete events --job="} {
		out, err := h.command(line).CombinedOutput()
		h.check(err)
		if outputs[line] = string(out); strings.ContainsAny(outputs[line], "\x1b\u009b\u202e\x7f\r\x07") {
			t.Errorf("%s printed a control character:\n%q", line, out)
		}
	}
	for line := range strings.Lines(outputs["events --all"] + outputs["sessions"]) {
		if width := runewidth.StringWidth(line); width > 80 {
			t.Errorf("a line is %d cells wide: %s", width, line)
		}
	}
	var e event.Event
	if h.check(json.Unmarshal([]byte(outputs["events --json -n 1"]), &e)); e.Prompt.Text != hostileText {
		t.Errorf("JSON changed the text to %q", e.Prompt.Text)
	}
	if csv := outputs["usage --by model --csv"]; !strings.Contains(csv, "\n'=1+1;'@x") {
		t.Errorf("a formula is live in:\n%s", csv)
	}
}

func TestFollowUntilThePipeCloses(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a pipe's end is another error there")
	}
	h := newHostileHome(t)
	h.add(event.PromptSubmitted, event.PromptSubmitted, event.PromptSubmitted)
	cmd := h.command("events --follow --json -n 2")
	var complaints strings.Builder
	cmd.Stderr = &complaints
	pipe, err := cmd.StdoutPipe()
	h.check(err)
	h.check(cmd.Start())
	lines := bufio.NewScanner(pipe)
	for want := int64(2); want <= 6; want++ {
		var e event.Event
		lines.Scan()
		if h.check(json.Unmarshal(lines.Bytes(), &e)); e.Sequence != want {
			t.Fatalf("got event %d, want %d", e.Sequence, want)
		}
		if want <= 4 {
			h.add(event.AgentMessage)
		}
	}
	pipe.Close()
	h.add(event.AgentMessage)
	if err := cmd.Wait(); err != nil || complaints.Len() > 0 {
		t.Errorf("it ended with %v: %s", err, &complaints)
	}
}
