package correlate

import (
	"slices"
	"strings"

	"github.com/clawtrail/clawtrail/internal/event"
)

const (
	minApprovalPrefix = 8 // OpenClaw shows and accepts ids cut to this
	// A chat's clock and the gateway's may differ by this much.
	clockSkew = 5 * event.Second
)

// approvalID gives an approval two events: its request and its one answer.
func approvalID(e *event.Event) event.ID {
	if e.Info.Action == event.ApprovalRequested {
		return event.NewID(0, e.Approval.ID, "requested")
	}
	return event.NewID(0, e.Approval.ID, "answered")
}

func (s *Session) approval(e *event.Event, callID string, ctx *context) {
	e.GenAI.Tool.Call.ID = callID
	s.emit(e, approvalID(e), ctx)
	s.c.wake(noSession)
}

// Approval records a live approval event for a call of run.
func (s *Session) Approval(e *event.Event, callID string, run Run) {
	if c := s.findCall(callID, run.ID); c != nil {
		e.Tool.Name, e.GenAI.Tool.Call.Request = c.Tool, c.Request
		s.approval(e, callID, &c.context)
		return
	}
	s.approval(e, callID, &s.liveTurn(run, e.Time).context)
}

// StoredApproval records an approval event from OpenClaw's table of them, joined to its run if that is known.
func (c *Correlator) StoredApproval(e *event.Event, private bool) {
	// The answer may come after the run has ended and been forgotten.
	run, pending := Peek[storedRun](c, runKey(e.Turn.ID)), "approval/"+e.Approval.ID
	if asked := Peek[storedRun](c, pending); asked.Session != "" {
		if run = asked; e.Info.Action != event.ApprovalRequested {
			c.Delete(pending)
		}
	} else if run.Session != "" && e.Info.Action == event.ApprovalRequested {
		*Edit[storedRun](c, pending) = *run
	}
	if run.Session != "" {
		c.about(event.Poll, Ref{ID: run.Session}).approval(e, e.GenAI.Tool.Call.ID, &run.context)
		return
	}
	if private {
		e.Content.Retention = event.Metadata
	}
	e.Info.ID, e.Evidence.Sources = approvalID(e), event.Poll
	c.Emit(e)
	c.wake(noSession)
}

// Answer notes that somebody tried to answer an approval from a chat. Whether it took effect is not known.
func (c *Correlator) Answer(command *event.Event, sent event.Time, approval, decision string) {
	if len(approval) >= minApprovalPrefix && command.Sender.ID != "" {
		c.postpone(noSession, chore{Kind: findApproval, At: sent, ID: command.Info.ID,
			Context: context{At: sent, Sender: command.Sender}, Approval: approval, Decision: decision})
	}
}

// findApproval names the approver, if one person's answer alone fits the decision.
// An answer that fits is still kept for a while, since a rival one may arrive.
func (s *settling) findApproval(ch *chore) (found bool) {
	for _, action := range []event.Action{event.ApprovalAllowed, event.ApprovalDenied} {
		for _, e := range s.find(Filter{Action: action, Since: ch.At - clockSkew, Until: ch.At + event.Hour}) {
			if !ch.answers(e) {
				continue
			}
			found = true
			by := ch.Context.Sender
			by.Basis = event.BasisMessage
			if i := slices.IndexFunc(s.chores, func(rival chore) bool { return rival.answers(e) && !by.Is(&rival.Context.Sender) }); i >= 0 {
				by = ambiguous(by, s.chores[i].Context.Sender)
			}
			if e.Approval.By.Basis != by.Basis {
				s.c.Emit(&event.Event{Info: event.Info{ID: e.Info.ID}, Approval: &event.Approval{By: by},
					Evidence: event.Evidence{Sources: e.Evidence.Sources}})
			}
		}
	}
	return found
}

// answers reports whether the attempt ch could have caused the decision e.
func (ch *chore) answers(e *event.Event) bool {
	a := e.Approval
	return a != nil && strings.HasPrefix(a.ID, ch.Approval) && a.Decision == ch.Decision && a.Reason == "user" &&
		(a.Via == "" || a.Via == "channel") && ch.At <= e.Time+clockSkew
}
