package openclaw

import (
	"testing"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
)

// These synthetic calls follow the source of OpenClaw's claude-cli backend and of its Codex plugin.
func TestClassifyOtherBackends(t *testing.T) {
	const ls = `{"command":"ls"}`
	for _, test := range []struct {
		tool, params, details, text string
		failed                      bool
		want                        string
	}{
		{"Bash", ls, ``, "a", false, "command.executed unknown a"},
		{"Bash", ls, ``, "Exit code 2\nno", true, "command.executed failed exit=2 no"},
		{"Bash", ls, ``, "Exit code 2\nprinted", false, "command.executed unknown Exit code 2 printed"},
		{"exec", ls, ``, "OpenClaw denied native tool use", true, "tool.failed failed"},
		{"mcp__openclaw__exec", ls, ``, "a", false, "command.executed unknown a"},
		{"Write", `{"file_path":"a"}`, ``, "", false, "file.created succeeded write a"},
		{"MultiEdit", `{"file_path":"a"}`, ``, "", false, "file.modified succeeded modify a"},
		{"bash", ls, `{"status":"completed","exitCode":0}`, "", false, "command.executed succeeded exit=0"},
		{"bash", ls, `{"status":"failed","exitCode":1}`, "", true, "command.executed failed exit=1"},
		{"bash", ls, `{"status":"declined"}`, "codex native tool blocked", true, "tool.failed failed"},
		{"apply_patch", `{"changes":[{"path":"a","kind":"add"},{"path":"b","kind":{"type":"delete"}},{"path":"c","kind":{"type":"update","move_path":"d"}}]}`,
			`{"status":"completed"}`, "", false, "file.modified succeeded create a; file.modified succeeded delete b; file.modified succeeded move c d"},
		{"notes.search", `{}`, `{"status":"completed"}`, "", false, "mcp.tool_invoked succeeded notes search"},
		{"functions.exec", `{}`, ``, "Tool not found", true, "tool.failed failed"},
	} {
		if got := classified(test.tool, test.params, test.details, test.text, test.failed); got != test.want {
			t.Errorf("%s %s %s:\n got %s\nwant %s", test.tool, test.params, test.details, got, test.want)
		}
	}
}

func TestACodexToolEntryIsNoModelCall(t *testing.T) {
	for stop, calls := range map[string]int{"toolUse": 0, "stop": 1} {
		e, err := parseEntry([]byte(`{"type":"message","message":{"role":"assistant","stopReason":"` + stop + `","__openclaw":{"mirrorOrigin":"codex-app-server"}}}`))
		if err != nil {
			t.Fatal(err)
		}
		reply, _ := e.Message.reply("1", 1, correlate.Run{})
		if len(reply.Events) != calls || calls > 0 && reply.Events[0].Turn.Backend != event.BackendCodex {
			t.Errorf("an entry that ends in %s gives %+v", stop, reply.Events)
		}
	}
}
