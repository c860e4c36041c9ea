package correlate

import "github.com/clawtrail/clawtrail/internal/event"

// Judged records a verdict on a call that has started. The event of c is that of the verdict.
func (s *Session) Judged(c Call, run Run) {
	e := c.Request
	found := s.known(c, run)
	if found == nil {
		e.GenAI.Tool.Call.ID = c.ID
		s.emit(e, event.NewID(e.Time, s.id, c.ID, string(e.Info.Action)), &s.liveTurn(run, e.Time).context)
		return
	}
	found.Blocked = found.Blocked || e.Info.Action == event.PolicyDenied
	if e.Tool.Name, e.GenAI.Tool.Call.ID = found.Tool, found.ID; !found.Loose {
		e.GenAI.Tool.Call.Request = found.Request
	}
	s.emit(e, found.Request.Part(string(e.Info.Action)), &found.context)
}

// refused marks the result of a blocked call as denied, since not every backend says so. One that shows that it ran stands.
func refused(result *event.Event) {
	if outcome := result.Info.Outcome; result.Command.ExitCode == nil && (outcome == event.Failed || outcome == event.OutcomeUnknown) {
		result.Info.Action, result.Info.Outcome, result.Severity = event.ToolFailed, event.Denied, event.SeverityHigh
		result.Evidence.Missing.Outcome = ""
	}
}
