package openclaw

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/clawtrail/clawtrail/internal/event"
)

func classified(name, params, details, said string, failed bool) string {
	call := newToolCall("c1", name, []byte(params))
	result := call.classify(&toolResult{at: 1, content: content{{Type: "text", Text: text(said)}}, details: membersOf(gjson.Parse(details)), failed: failed})
	var lines []string
	for _, e := range append(result.Events, result.Approval, result.Finished) {
		if e == nil {
			continue
		}
		line := fmt.Sprint(e.Info.Action, " ", e.Info.Outcome, " ", e.MCP.Server, " ", e.MCP.Tool, " ", e.File.Operation, " ", e.File.PreviousPath, " ", e.File.Path)
		if e.Command.ExitCode != nil {
			line += fmt.Sprint(" exit=", *e.Command.ExitCode)
		}
		lines = append(lines, strings.Join(strings.Fields(line+" "+e.Command.Output), " "))
	}
	return strings.Join(lines, "; ")
}

// These synthetic results follow shapes in OpenClaw's source that the captures lack.
func TestClassify(t *testing.T) {
	const ls = `{"command":"ls"}`
	for _, test := range []struct {
		tool, params, details, text string
		failed                      bool
		want                        string
	}{
		{"exec", ls, `{"status":"failed","exitCode":null,"exitSignal":"SIGKILL","timedOut":true,"aggregated":"a"}`, "", true, "command.executed timed_out a"},
		{"exec", ls, `{"status":"failed","exitCode":null,"exitReason":"spawn-error"}`, "no shell", true, "tool.failed failed"},
		{"exec", ls, `{"status":"failed","exitCode":null,"durationMs":1009,"timedOut":true}`, "", true, "command.executed timed_out"},
		{"exec", ls, `{"status":"failed","exitCode":null,"exitSignal":"SIGTERM","exitReason":"manual-cancel"}`, "", true, "command.executed cancelled"},
		{"exec", ls, `{}`, "Aborted", true, "tool.failed cancelled"},
		{"exec", ls, `{"status":"running","sessionId":"p","tail":"so far"}`, "", false, "command.executed"},
		{"exec", ls, `{"status":"skipped"}`, "Skipped", true, "tool.completed cancelled"},
		{"exec", ls, `{"status":"blocked"}`, "no", true, "tool.failed denied"},
		{"exec", ls, `{"status":"approval-pending","approvalId":"a1"}`, "", false, "tool.completed unknown; approval.requested"},
		{"exec", ls, `{"status":"failed","exitCode":null,"durationMs":0,"timedOut":true}`, "Exec denied (gateway id=a1, approval-timeout): ls", true, "tool.failed denied; approval.expired"},
		{"exec", ls, `{"status":"failed","exitCode":null}`, "Exec denied (gateway id=a1, gateway-draining): ls", true, "tool.failed denied"},
		// A command cannot pass for a refusal by printing one.
		{"exec", ls, `{"status":"completed","exitCode":1,"aggregated":"Exec denied (id=a, user-denied)"}`, "", true, "command.executed failed exit=1 Exec denied (id=a, user-denied)"},
		{"exec", `{}`, `{}`, "", false, "tool.completed succeeded"},
		{"process", `{"action":"poll"}`, `{"status":"failed","sessionId":"p","exitCode":3,"aggregated":"x"}`, "", true, "tool.completed succeeded; failed exit=3 x"},
		{"process", `{"action":"poll"}`, `{"status":"running","sessionId":"p"}`, "", false, "tool.completed succeeded"},
		{"read", `{}`, ``, "", false, "tool.completed succeeded"},
		{"write", `{"path":"a"}`, `{"status":"error"}`, "", false, "tool.failed failed a"},
		{"apply_patch", `{"input":"garbage"}`, ``, "", false, "tool.completed succeeded"},
		{"apply_patch", `{}`, `{"summary":{"deleted":["a"]}}`, "", false, "file.modified succeeded delete a"},
		{"apply_patch", `{"input":"*** Update File: a\r\n*** Move to: b\r\n@@\r\n *** Delete File: context\r\n+*** Add File: added\r\n*** End Patch"}`, ``, "", false, "file.modified succeeded move a b"},
		{"mcp__git__log__all", `{}`, ``, "", false, "mcp.tool_invoked succeeded git log__all"},
		{"a__b", `{}`, `{"mcpServer":"real","mcpTool":"name"}`, "", false, "mcp.tool_invoked succeeded real name"},
		{"__x", `{}`, ``, "", false, "tool.completed succeeded"},
		{"tool_call", `{"id":"mcp:n:n__get","args":{}}`, `{"result":{"details":{"status":"error"}}}`, "", false, "tool.failed failed n get"},
	} {
		if got := classified(test.tool, test.params, test.details, test.text, test.failed); got != test.want {
			t.Errorf("%s %s with %s\n got %s\nwant %s", test.tool, test.params, test.details, got, test.want)
		}
	}
}

func FuzzSplitPatch(f *testing.F) {
	f.Add("*** Begin Patch\n*** Add File: a\n+x\n*** Update File: b\n*** Move to: c\n@@\n-1\n+2\n*** Delete File: d\n*** End Patch")
	f.Fuzz(func(t *testing.T, patch string) {
		size := 0
		for _, file := range splitPatch(patch) {
			if size += len(file.Diff); !strings.Contains(file.Diff, file.Path) {
				t.Errorf("the path %q is not in its section %q", file.Path, file.Diff)
			}
		}
		if size > len(patch) {
			t.Error("part of the patch is kept twice")
		}
	})
}

func TestChatOfASessionKey(t *testing.T) {
	for key, want := range map[string]event.Chat{
		"agent:main:main":                         {},
		"agent:main:telegram:group:-100:topic:5":  {Channel: "telegram", Type: "group", ID: "-100", Thread: "5"},
		"agent:main:telegram:default:direct:1001": {Channel: "telegram", Type: "direct"},
		"agent:main:direct:alice":                 {Type: "direct"},
		"agent:main:slack:channel:c01abc":         {Channel: "slack", Type: "channel"},
		"global":                                  {},
	} {
		if got := parseKey(key).chat(); got != want {
			t.Errorf("%s: got %+v, want %+v", key, got, want)
		}
	}
}
