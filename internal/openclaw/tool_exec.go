package openclaw

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
)

// refusal matches OpenClaw's words for a command that it did not run, with any approval's id and the reason.
var refusal = regexp.MustCompile(`^Exec denied \((?:[^,()]*\bid=([\w-]+), )?([^()]*)`)

// classifyExec reports false for a call that failed before any command ran.
func (c *toolCall) classifyExec(out *correlate.Result, r *toolResult) bool {
	e, status := out.Events[0], r.details.get("status").Str
	e.Command.Cwd = cmp.Or(r.details.get("cwd").Str, e.Command.Cwd)
	e.Command.Host = cmp.Or(r.details.get("host").Str, e.Command.Host)
	switch {
	case status == "running":
		e.Info.Outcome, e.Evidence.Missing.Outcome = "", event.StillRunning
		e.Command.Background, out.Process = true, r.details.get("sessionId").Str
	case status == "approval-pending":
		e.Info.Outcome, e.Evidence.Missing.Outcome = event.OutcomeUnknown, event.Unsupported
		if id := r.details.get("approvalId").Str; id != "" {
			out.Approval = approvalEvent(event.ApprovalRequested, r.at, event.Approval{ID: id})
			out.Approval.Tool.Name, out.Approval.Command.Command = c.name, e.Command.Command
		}
		c.keepAll(e, r)
		return true
	case hasExited(r.details):
		describeExit(e, r)
		if ms := r.details.get("durationMs"); ms.Type == gjson.Number {
			e.Command.DurationMS = new(ms.Int())
		}
	case describeNotedExit(e, r):
	case status == "failed" || status == "approval-unavailable" || r.failed:
		c.refuse(out, r)
		return true
	case status == "error" || status == "blocked":
		return false
	default: // a backend that reports no exit code
		e.Info.Outcome, e.Evidence.Missing.Outcome = event.OutcomeUnknown, event.Unsupported
		e.Command.Output = r.content.text()
	}
	e.Info.Action = event.CommandExecuted
	e.Raw.OpenClaw = r.raw(false, "aggregated", "tail", "followUp", "exitCode", "durationMs", "cwd")
	return true
}

// hasExited tells the details of a process that ran from those of one that was refused or could not start.
func hasExited(details members) bool {
	status, reason := details.get("status").Str, details.get("exitReason").Str
	// An approval that expired is reported as a timeout too, of no duration.
	timedOut := details.get("timedOut").Bool() && details.get("durationMs").Raw != "0"
	return (status == "completed" || status == "failed") && reason != "spawn-error" &&
		(details.get("exitCode").Type == gjson.Number || details.get("exitSignal").Type != gjson.Null || reason != "" || timedOut)
}

func describeExit(e *event.Event, r *toolResult) {
	output := r.details.get("aggregated")
	if e.Command.Output = output.Str; !output.Exists() {
		e.Command.Output = r.content.text()
	}
	e.Info.Outcome, e.Severity = event.Failed, event.SeverityMedium
	if code := r.details.get("exitCode"); code.Type == gjson.Number {
		e.Command.ExitCode = new(int(code.Int()))
		if code.Int() != 0 {
			e.Command.Output = strings.TrimSuffix(e.Command.Output, fmt.Sprintf("\n\n(Command exited with code %d)", code.Int()))
		} else if r.details.get("status").Str == "completed" {
			e.Info.Outcome, e.Severity = event.Succeeded, ""
		}
	}
	if reason := r.details.get("exitReason").Str; r.details.get("timedOut").Bool() || strings.HasSuffix(reason, "timeout") {
		e.Info.Outcome = event.TimedOut
	} else if reason == "manual-cancel" {
		e.Info.Outcome = event.Cancelled
	}
}

// refuse describes a command that did not run.
func (c *toolCall) refuse(out *correlate.Result, r *toolResult) {
	e := out.Events[0]
	c.fail(e, r)
	if r.details.get("status").Str == "approval-unavailable" {
		e.Info.Outcome = event.Denied
	}
	said := refusal.FindStringSubmatch(e.Error.Message)
	if said == nil {
		return
	}
	id, reason := said[1], strings.TrimSpace(said[2])
	e.Info.Outcome = event.Denied
	switch {
	case id == "":
		return
	case reason == "user-denied":
		out.Approval = approvalEvent(event.ApprovalDenied, r.at, event.Approval{ID: id, Decision: "deny", Reason: "user"})
	case strings.HasPrefix(reason, "approval-timeout"):
		out.Approval = approvalEvent(event.ApprovalExpired, r.at, event.Approval{ID: id, Reason: "timeout"})
	default: // it failed for a reason of its own, whatever the answer was
		return
	}
	out.Approval.Tool.Name, out.Approval.Command.Command = c.name, e.Command.Command
}

// classifyPoll reports false unless the call saw a backgrounded command end.
func (c *toolCall) classifyPoll(out *correlate.Result, r *toolResult) bool {
	if c.param("action") != "poll" || !hasExited(r.details) {
		return false
	}
	out.Process, out.Finished = cmp.Or(r.details.get("sessionId").Str, c.param("sessionId")), new(event.Event)
	describeExit(out.Finished, r)
	c.keepAll(out.Events[0], r)
	out.Events[0].Raw.OpenClaw = r.raw(false, "aggregated")
	return true
}
