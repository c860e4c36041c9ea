package recorder

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

func (s *site) rememberedRuns() []string {
	reader, err := ledger.Open(string(s.Home))
	must(s.t, err)
	defer reader.Close()
	saved, err := reader.States("run/")
	must(s.t, err)
	return slices.Sorted(maps.Keys(saved))
}

// OpenClaw keeps approvals for longer than a busy gateway's audit trail.
func TestAnApprovalOlderThanTheAuditTrailKeepsItsRequester(t *testing.T) {
	s := newSite(t, "").restore(capturesDir + "/2026.9.6")
	s.put("agents/main/sessions/old.jsonl", []byte(`{"type":"session","id":"old","timestamp":1700000000000}
		{"type":"message","id":"a","timestamp":1700000001000,"message":{"role":"user","content":"do","__openclaw":{"senderId":"7"}}}
		{"type":"message","id":"b","timestamp":1700000002000,"message":{"role":"assistant","content":"done","__openclaw":{"runId":"asks"}}}
		{"type":"message","id":"c","timestamp":1700000003000,"message":{"role":"user","content":"do","__openclaw":{"senderId":"8"}}}
		{"type":"message","id":"d","timestamp":1700000004000,"message":{"role":"assistant","content":"done","__openclaw":{"runId":"quiet"}}}`))
	s.alter(sharedPath, `DELETE FROM audit_events; DELETE FROM operator_approvals WHERE approval_id NOT LIKE '0a%';
		UPDATE operator_approvals SET source_run_id = 'asks'`)
	must(t, os.RemoveAll(s.statePath("agents/main/agent")))
	must(t, os.RemoveAll(s.statePath("agents/guarded")))
	s.sync()
	same(t, "the requester", s.events(ledger.Query{Actions: []string{"approval.requested"}})[0].Sender.ID, "7")
	same(t, "remembered runs", s.rememberedRuns(), []string{"asks"})
}

// These rows are synthetic. One run lasts through all the others, which fill several chunks and use each id many times.
func TestAuditedCallsStayWithTheirRun(t *testing.T) {
	t.Parallel()
	const runs, start = 700, 1777629600000
	var rows []string
	want := map[string]string{}
	add := func(action, run, session string) {
		call := fmt.Sprint("call", len(rows))
		rows = append(rows, fmt.Sprintf(`(%d, '%s', '%s', '%s', '%s', '%[5]s')`, start+len(rows)*10_000, action, run, session, call))
		if action == "tool.action.finished" && run != "none" {
			want[call] = run + " in " + session
		}
	}
	add("agent.run.started", "long", "own")
	for n := range runs {
		run, session := fmt.Sprint("run", n%50), fmt.Sprint("session", n)
		add("agent.run.started", run, session)
		if n%20 == 0 {
			add("tool.action.finished", run, session)
			add("tool.action.finished", "long", "own")
			add("tool.action.finished", "none", "own")
		}
		add("agent.run.finished", run, session)
	}
	add("agent.run.finished", "long", "own")
	s := newSite(t, "")
	s.put(sharedPath)
	s.alter(sharedPath, `CREATE TABLE audit_events (sequence INTEGER PRIMARY KEY, occurred_at, action, run_id, session_id, tool_call_id, tool_name,
		status DEFAULT 'succeeded', agent_id, session_key);
		INSERT INTO audit_events (occurred_at, action, run_id, session_id, tool_call_id, tool_name) VALUES `+strings.Join(rows, ","))
	s.sync()
	got, calls := map[string]string{}, s.events(ledger.Query{Actions: []string{"tool.invoked"}})
	for _, e := range calls {
		got[e.Tool.Name] = e.Turn.ID + " in " + e.Session.ID
	}
	same(t, "each call's run", got, want)
	same(t, "calls", len(calls), len(want))
	same(t, "ended runs", len(s.events(ledger.Query{Actions: []string{"turn.completed"}})), runs+1)
}

func TestASubagentReadBeforeItsParentGetsIt(t *testing.T) {
	t.Parallel()
	dir := capturesDir + "/2026.7.1-2"
	whole, childFirst := newSite(t, "").restore(dir), newSite(t, "").restore(dir)
	whole.sync()
	starts := whole.events(ledger.Query{Actions: []string{"session.started"}})
	child := starts[slices.IndexFunc(starts, func(e *event.Event) bool { return strings.Contains(e.GenAI.Conversation.ID, ":subagent:") })]
	parent := whole.events(ledger.Query{Actions: []string{"subagent.started"}})[0].Session.ID
	files, err := filepath.Glob(childFirst.statePath("agents/main/sessions/" + parent + ".jsonl*"))
	must(t, err)
	must(t, os.Rename(files[0], childFirst.statePath("aside")))
	childFirst.sync()
	must(t, os.Rename(childFirst.statePath("aside"), files[0]))
	childFirst.sync()
	for _, s := range []*site{whole, childFirst} {
		for _, e := range s.events(ledger.Query{Sessions: []string{child.Session.ID}}) {
			same(t, "the parent on "+string(e.Info.Action), e.Session.ParentID, parent)
		}
	}
}

func TestAnAuditedRunKeepsItsIDWithoutASessionOrByAnotherClock(t *testing.T) {
	t.Parallel()
	turns := func(change string) (lines []string, calls int) {
		s := newSite(t, "").restore(capturesDir + "/2026.9.6")
		s.alter(sharedPath, change)
		s.sync()
		for _, e := range s.events(ledger.Query{Actions: []string{"turn"}}) {
			lines = append(lines, fmt.Sprint(e.Info.Action, " ", e.Turn.ID, " ", e.Sender.ID))
		}
		return slices.Sorted(slices.Values(lines)), len(s.events(ledger.Query{Actions: []string{"tool.invoked"}}))
	}
	want, wantCalls := turns(`SELECT 1`)
	late, calls := turns(`UPDATE audit_events SET occurred_at = occurred_at + 7200000 WHERE sequence > 40`)
	same(t, "turns, two hours late", late, want)
	same(t, "calls", calls, wantCalls)
	loose, _ := turns(`UPDATE audit_events SET session_id = NULL`)
	for i := range want {
		same(t, "a turn without a session", strings.Fields(loose[i])[:2], strings.Fields(want[i])[:2])
	}
}

// The changed row is synthetic, after OpenClaw's source.
func TestAModelsReviewIsNoOperatorsDecision(t *testing.T) {
	t.Parallel()
	s := newSite(t, "").restore(capturesDir + "/2026.9.6")
	s.alter(sharedPath, `UPDATE operator_approvals SET resolver_id = 'agent', presentation_json = json_set(presentation_json, '$.host', 'node')
		WHERE resolver_kind = 'runtime'`)
	s.sync()
	var reasons []string
	for _, e := range s.events(ledger.Query{Actions: []string{"approval.allowed"}}) {
		reasons = append(reasons, e.Approval.Via+" "+e.Approval.Reason)
	}
	same(t, "reasons", reasons, []string{"channel user", "runtime auto-review"})
}
