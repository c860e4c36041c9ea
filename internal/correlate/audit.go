package correlate

import (
	"slices"

	"github.com/clawtrail/clawtrail/internal/event"
)

// storedRun joins a run's transcript to the rows that name only the run.
type storedRun struct {
	Session string
	context
	Opener    event.Sender `json:",omitzero"`
	CallCount int          `json:",omitzero"`
	Awaiting  string       `json:",omitzero"` // the key of its transcript's progress, if its last reply asked for tools
}

// RunPrefix starts the keys of the stored runs in the saved state.
const RunPrefix = "run/"

// No row about a run comes this long after its start.
const runPatience = 2 * event.Day

func runKey(run string) string { return RunPrefix + run }

// ForgetRuns drops those of the saved runs that are far older than the newest: with the
// audit trail off, no row ends them. The shared database must have been read.
func (c *Correlator) ForgetRuns(runs []string) {
	var newest event.Time
	for _, run := range runs {
		newest = max(newest, Peek[storedRun](c, runKey(run)).At)
	}
	for _, run := range runs {
		if Peek[storedRun](c, runKey(run)).At < newest-runPatience {
			c.Delete(runKey(run))
		}
	}
}

func (s *Session) rememberRun(t *turn) {
	if t.Turn.ID != "" && !s.copied && s.AwaitsRows(t.Turn.ID, t.At) {
		run := &storedRun{Session: s.id, context: t.context, Opener: t.Opener, CallCount: t.CallCount}
		if !t.Final {
			run.Awaiting = s.key
		}
		s.c.put(runKey(t.Turn.ID), run)
	}
}

// AuditedRun is a run as OpenClaw's audit trail has it, without any content.
type AuditedRun struct {
	Ref            Ref
	ID             string
	Started, Ended event.Time // either may be absent
	Outcome        event.Outcome
	Calls          []AuditedCall // of a run that has ended
}

// AuditedCall is a finished tool call in the audit trail.
type AuditedCall struct {
	Hash    string // see HashCall
	Tool    string
	At      event.Time
	Outcome event.Outcome
}

// Audited records a run's start and end, and has its calls checked against the ledger
// if its transcript holds fewer. The transcripts must have been read up to the run's end.
func (c *Correlator) Audited(run AuditedRun) {
	known := *Peek[storedRun](c, runKey(run.ID))
	s := c.about(event.Poll, run.Ref)
	if known.Session == "" || known.Session != run.Ref.ID {
		s.life.Unanswered = max(s.life.Unanswered, run.Ended)
		known = storedRun{context: context{At: max(run.Started, run.Ended), Turn: event.Turn{ID: run.ID}}}
	} else if run.Ended != 0 {
		c.Delete(runKey(run.ID))
	}
	if run.Started != 0 {
		opening := known.context
		opening.Sender = known.Opener
		e := event.New(event.TurnStarted, run.Started)
		s.emit(e, turnID(run.ID, e.Time, e.Info.Action), &opening)
	}
	if run.Ended != 0 {
		e := event.New(event.TurnCompleted, run.Ended)
		if e.Info.Outcome = run.Outcome; run.Outcome == event.Failed || run.Outcome == event.TimedOut {
			e.Severity = event.SeverityHigh
		}
		s.emit(e, turnID(run.ID, e.Time, e.Info.Action), &known.context)
	}
	if run.Ended != 0 && known.Awaiting != "" {
		c.postpone(s.id, chore{Kind: findOpen, At: run.Ended + storeDelay, ID: event.NewID(run.Ended, run.ID, "open"), Run: run.ID, Progress: known.Awaiting})
	}
	if len(run.Calls) > known.CallCount {
		c.postpone(s.id, chore{Kind: findAudited, At: run.Ended + storeDelay, ID: event.NewID(run.Ended, run.ID, "audit"),
			Context: known.context, Since: run.Started, Audited: run.Calls})
	}
}

// findOpen closes the stored calls that a run ended without a result for.
func (s *settling) findOpen(ch *chore) (done bool) {
	if Peek[progress](s.c, ch.Progress).Session == s.id {
		s.c.session(event.Poll, Ref{ID: s.id}, Edit[progress](s.c, ch.Progress)).
			closeWhere(event.RecoveryBeforeTurnEnd, event.ConfidenceMedium, func(c *call) bool { return c.Turn.ID == ch.Run })
	}
	return true
}

// findAudited records the audited calls that the ledger lacks.
func (s *settling) findAudited(ch *chore) (done bool) {
	known := s.find(Filter{Session: s.id, Action: event.ToolInvoked, Since: ch.Since, Until: ch.At})
	known = slices.DeleteFunc(known, func(e *event.Event) bool { return e.Turn.ID != "" && e.Turn.ID != ch.Context.Turn.ID })
	lacking := slices.Clone(ch.Audited)
	// A dispatched call is audited under its inner id, so the tool's name has to do for it.
	for _, same := range []func(AuditedCall, *event.Event) bool{
		func(a AuditedCall, e *event.Event) bool { return a.Hash == HashCall(e.GenAI.Tool.Call.ID) },
		func(a AuditedCall, e *event.Event) bool { return a.Tool == e.Tool.Name },
	} {
		lacking = slices.DeleteFunc(lacking, func(a AuditedCall) bool {
			i := slices.IndexFunc(known, func(e *event.Event) bool { return same(a, e) })
			if i >= 0 {
				known = slices.Delete(known, i, i+1)
			}
			return i >= 0
		})
	}
	session := s.c.about(event.Poll, Ref{ID: s.id})
	for _, a := range lacking {
		id := event.NewID(a.At, s.id, a.Hash, "loose")
		request := &event.Event{Time: a.At, Info: event.Info{Action: event.ToolInvoked}, Tool: event.Tool{Name: a.Tool}}
		request.Derive(event.RecoveryAudit, event.ConfidenceHigh)
		result := *request
		result.Info, result.GenAI.Tool.Call.Request = event.Info{Action: event.ToolCompleted, Outcome: a.Outcome}, id
		session.emit(request, id, &ch.Context)
		session.emit(&result, resultID(id, 0), &ch.Context)
		s.c.postpone(s.id, chore{Kind: findCall, At: a.At, ID: id, Call: a.Hash, Source: event.Poll})
	}
	return true
}

// findLive merges an audited call into the plugin's sighting of it, which came later and which no transcript holds.
func (s *settling) findLive(audited *event.Event, ch *chore) (found bool) {
	var twin *event.Event
	for _, e := range s.find(Filter{Session: s.id, Run: audited.Turn.ID, Action: event.ToolInvoked, Until: ch.At + hookLag}) {
		if e.Evidence.Sources != event.Plugin || s.taken[e.Info.ID] {
			continue
		}
		if HashCall(e.GenAI.Tool.Call.ID) == ch.Call {
			twin = e
			break
		}
		// A call that a CLI passes back to OpenClaw has two ids, so its tool and its end have to do.
		if e.Tool.Name == audited.Tool.Name && twin == nil {
			if result := s.get(resultID(e.Info.ID, 0)); result != nil && max(result.Time-ch.At, ch.At-result.Time) <= hookLag {
				twin = e
			}
		}
	}
	if twin != nil {
		s.taken[twin.Info.ID] = true
		s.c.rename(s.id, event.Plugin, ch.ID, twin.Info.ID, 1)
	}
	return twin != nil
}
