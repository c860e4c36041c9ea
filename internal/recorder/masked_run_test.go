package recorder

import (
	"bytes"
	"testing"

	"github.com/clawtrail/clawtrail/internal/ledger"
)

// OpenClaw takes "<digits>:<uuid>" in a run's id for a token, and masks it in the transcript. These are synthetic, after a run of the real gateway.
func TestARunWhoseIDOpenClawMaskedKeepsItsOwn(t *testing.T) {
	const (
		run   = "announce:v1:agent:main:subagent:adb98dce-e502-4a5f-b3d4-912289000000:5b1f0c9e-8d0a-4c1e-9a55-0d6f3c2bea44"
		reply = `{"role":"assistant","content":"Done","provider":"p","model":"m","usage":{"input":3},"timestamp":1777629601000,` +
			`"__openclaw":{"runId":"announce:v1:agent:main:subagent:adb98dce-e502-4a5f-b3d4-912289…ea44"}}`
		envelopes = `{"seq":1,"time":1777629600000,"hook":"@agent_event","event":{"runId":"` + run + `","sessionId":"s","stream":"lifecycle","data":{"phase":"start"}}}
{"seq":2,"time":1777629602000,"hook":"@transcript_update","event":{"sessionId":"s","messageId":"a","message":` + reply + "}}\n"
		transcript = `{"type":"session","id":"s","timestamp":1777629599000}
{"type":"message","id":"a","timestamp":1777629602000,"message":` + reply + "}\n"
		audit = `CREATE TABLE audit_events (sequence INTEGER PRIMARY KEY, occurred_at, action, tool_call_id, tool_name,
			status DEFAULT 'succeeded', agent_id, session_key, session_id DEFAULT 's', run_id DEFAULT '` + run + `');
		INSERT INTO audit_events (occurred_at, action) VALUES (1777629600000, 'agent.run.started'), (1777629604000, 'agent.run.finished');`
	)
	for source, feed := range map[string]func(*site){
		"plugin": func(s *site) { s.record([]byte(testHello), bytes.SplitAfter([]byte(envelopes), []byte("\n"))[:2]) },
		"stores": func(s *site) {
			s.put("agents/main/sessions/s.jsonl", []byte(transcript))
			s.put(sharedPath)
			s.alter(sharedPath, audit)
			s.sync()
		},
	} {
		s := newSite(t, "")
		feed(s)
		var runs []string
		for _, e := range s.events(ledger.Query{Actions: []string{"token.usage"}}) {
			runs = append(runs, e.Turn.ID)
		}
		same(t, "the model call's run, by the "+source, runs, []string{run})
	}
}
