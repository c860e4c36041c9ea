package recorder

import (
	"fmt"
	"strings"
	"testing"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/openclaw/synthetic"
)

// The stores are synthetic. Ann writes at 0, and the run r gives the only reply.
func TestAStoredRunIsTheirsOnlyIfItAnswersTheirMessage(t *testing.T) {
	type run struct {
		id         string
		start, end event.Time
	}
	const second = event.Second
	for name, test := range map[string]struct {
		reply   event.Time
		audited []run
		want    string
	}{
		"at once":                    {5 * second, nil, "ann run"},
		"after a minute":             {60 * second, nil, "ambiguous ann"},
		"after an hour":              {event.Hour, nil, ""},
		"after failed attempts":      {90 * second, []run{{"r", second, 91 * second}}, "ann run"},
		"in a run that starts late":  {90 * second, []run{{"r", 89 * second, 91 * second}}, "ambiguous ann"},
		"after her own run has died": {5 * second, []run{{"hers", second, 2 * second}, {"r", 4 * second, 6 * second}}, "ambiguous ann"},
	} {
		for _, inSteps := range []bool{false, true} {
			s := newSite(t, "")
			s.put(sharedPath)
			s.alter(sharedPath, `CREATE TABLE audit_events (sequence INTEGER PRIMARY KEY, occurred_at, action, status, agent_id, session_key,
				session_id, run_id, tool_call_id, tool_name)`)
			prompt := fmt.Appendf(nil, `{"type":"session","id":%q,"timestamp":%[2]d}
{"type":"message","id":"a","timestamp":%[2]d,"message":{"role":"user","content":"hi","timestamp":%[2]d,"__openclaw":{"senderId":"ann"}}}
`, sampleID, int64(storyStart))
			s.put(samplePath, prompt)
			for _, r := range test.audited {
				if inSteps {
					s.sync()
				}
				s.alter(sharedPath, fmt.Sprintf(`INSERT INTO audit_events (occurred_at, action, session_id, run_id) VALUES
					(%d, 'agent.run.started', '%s', '%s'), (%d, 'agent.run.finished', '%[2]s', '%[3]s')`,
					int64(storyStart+r.start), sampleID, r.id, int64(storyStart+r.end)))
			}
			s.put(samplePath, prompt, fmt.Appendf(nil, `{"type":"message","id":"b","timestamp":%[1]d,"message":`+
				`{"role":"assistant","content":"ok","timestamp":%[1]d,"__openclaw":{"runId":"r"}}}`+"\n", int64(storyStart+test.reply)))
			s.sync()
			got := strings.Join(strings.Fields(whoRan(s.events(ledger.Query{Actions: []string{"agent.message"}})[0])), " ")
			same(t, fmt.Sprintf("the sender of a reply %s (synced in steps: %v)", name, inSteps), got, test.want)
		}
	}
}

func TestWhatAJobDelegatesIsTheJobs(t *testing.T) {
	model := &synthetic.Model{Provider: "p", Name: "m", Input: 1, Output: 1}
	g := synthetic.New("/w")
	g.Plugin = synthetic.Sending
	leaf := &synthetic.Turn{Model: model, Ask: "leaf", Answer: "ok"}
	child := &synthetic.Turn{Model: model, Ask: "child", Answer: "ok", Steps: []synthetic.Step{{Spawn: leaf}}}
	g.Play(storyStart, &synthetic.Turn{Job: "nightly", Model: model, Ask: "job", Answer: "ok", Steps: []synthetic.Step{{Spawn: child}}})
	lines := g.Envelopes()
	for i := range lines {
		lines[i] = append(lines[i], '\n')
	}

	live, stored := newSite(t, ""), newSite(t, "")
	live.record(lines[0], lines[1:len(lines)-1]) // a goodbye is not acknowledged
	must(t, g.Store(stored.Gateway.StateDir))
	stored.sync()
	for _, s := range []*site{live, stored} {
		sessions := map[string]bool{}
		for _, e := range s.events(ledger.Query{Actions: []string{"token.usage"}}) {
			sessions[e.Session.ID] = true
			same(t, "a call in "+e.GenAI.Conversation.ID, fmt.Sprint(e.Turn.Trigger, " ", e.Turn.Job, " ", e.Evidence.Missing.Sender), "cron nightly not_applicable")
		}
		same(t, "sessions with model calls", len(sessions), 3)
	}
}
