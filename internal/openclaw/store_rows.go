package openclaw

import (
	"hash/crc32"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
)

// A runSet holds any number of run ids in a fixed size.
type runSet []bool

const runSetSize = 1 << 18

func (s *runSet) add(runs ...string) {
	for _, run := range runs {
		if *s == nil {
			*s = make(runSet, runSetSize)
		}
		(*s)[slotOfRun(run)] = true
	}
}

func (s runSet) mayHave(run string) bool { return s != nil && s[slotOfRun(run)] }

func slotOfRun(run string) uint32 { return crc32.ChecksumIEEE([]byte(run)) % runSetSize }

func applyRows(c *correlate.Correlator, rows *Rows, cursor *Cursor) {
	for i := range rows.Approvals {
		row := &rows.Approvals[i]
		c.StoredApproval(row.event(event.ApprovalRequested, row.Created, event.Approval{}), isIncognito(row.Key))
		if action, answered := approvalAnswers[row.Status]; answered && row.Resolved.Valid() {
			answer := event.Approval{Reason: row.Reason, Via: row.Via}
			if action != event.ApprovalExpired {
				answer.Decision = row.Decision // OpenClaw writes "deny" also where nobody decided
			}
			e := row.event(action, row.Resolved, answer)
			if row.Status == "cancelled" {
				e.Info.Outcome = event.Cancelled
			}
			c.StoredApproval(e, isIncognito(row.Key))
		}
		cursor.Latest = max(cursor.Latest, row.Created, row.Resolved)
	}
	for _, row := range rows.Subagents {
		if !c.Spawned(row.Run) && !c.Spawned(row.Key) { // a child that is woken again has a new run id
			e := event.New(event.SubagentStarted, row.Created)
			e.Subagent, e.Raw.SubagentMode = &event.Subagent{Key: row.Key, Run: row.Run, Label: row.Label, Model: row.Model}, row.Mode
			c.Subagent(event.Poll, e, isIncognito(row.Key))
		}
		if row.Ended.Valid() {
			e := subagentStopped(row.Ended, row.Key, row.Run, row.Outcome)
			e.Raw.SubagentReason, e.Error.Message = row.Reason, row.Error
			c.Subagent(event.Poll, e, isIncognito(row.Key))
		}
	}
	for _, run := range rows.Runs {
		if run.Ref.Key != "" {
			run.Ref = sessionRef(text(run.Ref.ID), text(run.Ref.Key), text(run.Ref.Agent)) // not all of a Ref travels
		}
		c.Audited(run)
		cursor.Latest = max(cursor.Latest, run.Started, run.Ended)
	}
}

var approvalAnswers = map[string]event.Action{
	"allowed": event.ApprovalAllowed, "denied": event.ApprovalDenied, "expired": event.ApprovalExpired, "cancelled": event.ApprovalExpired,
}

func (row *ApprovalRow) event(action event.Action, at event.Time, approval event.Approval) *event.Event {
	approval.ID = row.ID
	e := approvalEvent(action, at, approval)
	e.Turn.ID, e.GenAI.Tool.Call.ID, e.GenAI.Agent.ID, e.GenAI.Conversation.ID = row.Run, row.Call, row.Agent, row.Key
	e.Tool.Name, e.Command.Command, e.Command.Host = row.Tool, row.Command, row.Host
	return e
}
