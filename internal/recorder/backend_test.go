package recorder

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// A CLI backend's calls are in no transcript, only in audit rows. These are synthetic, after a run of the real gateway.
func TestAnAuditedCLICallIsRecordedOnceInEitherOrder(t *testing.T) {
	const envelopes = `{"seq":1,"time":1777629600000,"hook":"@agent_event","event":{"runId":"r","sessionId":"s","stream":"lifecycle","data":{"phase":"start"}}}
{"seq":2,"time":1777629601000,"hook":"@agent_event","event":{"runId":"r","stream":"tool","data":{"phase":"start","name":"Bash","toolCallId":"a","args":{"command":"ls"}}}}
{"seq":3,"time":1777629602000,"hook":"@agent_event","event":{"runId":"r","stream":"tool","data":{"phase":"result","name":"Bash","toolCallId":"a","args":{"command":"ls"}}}}
{"seq":4,"time":1777629603000,"hook":"after_tool_call","event":{"runId":"r","sessionId":"s","toolName":"session_status","toolCallId":"mcp-1"}}
`
	audit := fmt.Sprintf(`CREATE TABLE audit_events (sequence INTEGER PRIMARY KEY, occurred_at, action, tool_call_id, tool_name,
			status DEFAULT 'succeeded', agent_id, session_key, session_id DEFAULT 's', run_id DEFAULT 'r');
		INSERT INTO audit_events (occurred_at, action, tool_call_id, tool_name) VALUES (1777629600000, 'agent.run.started', NULL, NULL),
			(1777629602000, 'tool.action.finished', 'sha256:%s', 'Bash'), (1777629603000, 'tool.action.finished', 'sha256:%s', 'mcp__openclaw__session_status'),
			(1777629604000, 'agent.run.finished', NULL, NULL);`, correlate.HashCall("a"), correlate.HashCall("b"))
	for _, storesFirst := range []bool{true, false} {
		s := newSite(t, "")
		live := func() { s.record([]byte(testHello), bytes.SplitAfter([]byte(envelopes), []byte("\n"))[:4]) }
		if !storesFirst {
			live()
		}
		s.put(sharedPath)
		s.alter(sharedPath, audit)
		s.sync()
		live()
		s.sync()
		var got []string
		for _, e := range s.events(ledger.Query{Actions: []string{"tool", "command"}}) {
			got = append(got, fmt.Sprint(e.Info.Action, " ", e.Tool.Name, " ", e.Evidence.Sources))
		}
		same(t, fmt.Sprint("with the stores first: ", storesFirst), got, []string{"tool.invoked Bash plugin", "command.executed Bash plugin",
			"tool.invoked session_status plugin", "tool.completed session_status plugin"})
	}
}
