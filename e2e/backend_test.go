//go:build e2e

package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/report"
)

// What rig/scenarios/claude-cli.json has the stand-in do, and who asked. Only a turn's last model call reports its tokens.
var claudeTurns = []string{
	"1001 prompt.submitted Run two commands",
	"1001 command.executed echo hello: hello",
	"1001 command.executed ls absent: ls: cannot access 'absent' [2]",
	"1001 token.usage 400 4 40 14",
	"1002 prompt.submitted Work on the notes",
	"1002 file.created /srv/notes.txt: +one",
	"1002 file.read /srv/notes.txt",
	"1002 file.modified /srv/notes.txt: @@ -one +two",
	"1002 mcp.tool_invoked notes search",
	"1002 tool.completed session_status",
	"1002 token.usage 160 60 0 0",
	"1002 prompt.submitted Say hello",
	"1002 token.usage 700 7 0 0",
}

func describeClaude(e *event.Event) string {
	var what string
	switch u := e.GenAI.Usage; {
	case e.Info.Action == event.PromptSubmitted:
		what = e.Prompt.Text
	case u != nil:
		what = fmt.Sprint(u.Input, u.Output, u.CacheRead.Tokens, u.CacheCreation.Tokens)
	case e.Command.ExitCode != nil:
		what = fmt.Sprintf("%s: %s [%d]", e.Command.Command, e.Command.Output, *e.Command.ExitCode)
	case e.Command.Command != "":
		what = e.Command.Command + ": " + e.Command.Output
	case e.File.Path != "":
		what = strings.TrimSuffix(e.File.Path+": "+strings.Join(strings.Fields(e.File.Diff), " "), ": ")
	case e.MCP.Server != "":
		what = e.MCP.Server + " " + e.MCP.Tool
	default:
		what = e.Tool.Name
	}
	return fmt.Sprint(e.Sender.ID, " ", e.Info.Action, " ", what)
}

func TestClaudeCLIBackend(t *testing.T) {
	standIn, err := filepath.Abs("rig/claude-cli")
	must(t, err)
	path := "PATH=" + standIn + ":" + filepath.Dir(tool(t, "node/bin/node")) + ":/usr/bin:/bin"
	onBothVersions(t, func(t *testing.T, h *host, version string) {
		pid := 0
		h.play(play{version: version, scenario: "claude-cli", args: []string{"--env", path}, at: func(string) { pid = h.recording() }})
		awaitEnd(t, pid)
		h.run("sync")
		h.run("verify")
		h.healthy()
		if out, _, status := h.try("status"); status != 0 {
			t.Errorf("status fails after a clean stop:\n%s", out)
		}

		var got []string
		for _, e := range h.events() {
			if action := e.Info.Action; action == event.PromptSubmitted || action == event.TokenUsage || action.IsResult() {
				got = append(got, describeClaude(e))
			}
		}
		if diff := cmp.Diff(slices.Sorted(slices.Values(claudeTurns)), slices.Sorted(slices.Values(got))); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
		if calls := h.events("--action", "tool.invoked"); len(calls) != 7 {
			t.Errorf("%d calls were requested, want 7", len(calls))
		}
		runs := jsonLines[report.Coverage](t, h.run("coverage", "--by", "run", "--json"))
		if len(runs) != 3 || slices.ContainsFunc(runs, func(c report.Coverage) bool { return c.State != report.Limited }) {
			t.Errorf("want three runs, all limited by their backend, got %+v", runs)
		}

		fresh := h.path("fresh")
		h.run("sync", "--home", fresh)
		stored := h.events("--home", fresh, "--action", "token.usage")
		if len(stored) != 3 || slices.ContainsFunc(stored, func(e *event.Event) bool { return e.Turn.Backend != event.BackendClaudeCLI }) {
			t.Errorf("the stores alone give %d model calls, want 3 on claude-cli", len(stored))
		}
	})
}
