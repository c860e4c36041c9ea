package openclaw

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"zombiezen.com/go/sqlite"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
)

const auditPage = 2000 // rows in one transaction

// lastWithoutAudit is the last layout of the shared database that may have no audit trail.
const lastWithoutAudit = 1

const auditColumns = "sequence occurred_at action status agent_id session_key session_id run_id tool_call_id tool_name"

var auditOutcomes = map[string]event.Outcome{
	"succeeded": event.Succeeded, "failed": event.Failed, "cancelled": event.Cancelled, "timed_out": event.TimedOut, "blocked": event.Failed,
}

// An auditedRun is a run with where its rows are. It waits for the end of the pass, so its calls are read only then.
type auditedRun struct {
	Span
	ref         *correlate.Ref
	outcome     event.Outcome
	first, last int64 // the sequence numbers of its start and end
}

// eachAudited calls row for the rows with these actions, from one sequence number and before another.
func (db *database) eachAudited(columns, actions string, from, before int64, row func(*sqlite.Stmt)) (err error) {
	for n := auditPage; n == auditPage && err == nil; {
		n = 0
		err = db.each(`SELECT `+columns+` FROM audit_events WHERE sequence >= ? AND sequence < ? AND +action IN (`+actions+`) ORDER BY sequence LIMIT ?`,
			func(s *sqlite.Stmt) error {
				from, n = s.ColumnInt64(0)+1, n+1
				row(s)
				return nil
			}, from, before, auditPage)
	}
	return err
}

// readAudit reads the runs that were still open, and all after them.
func (r *sharedReader) readAudit() error {
	at := &r.position
	if list, err := r.db.columns("audit_events", auditColumns); list == "" {
		if err == nil {
			err = r.db.mayLack("audit_events", lastWithoutAudit)
		}
		return err
	}
	// A database that was replaced numbers its rows anew.
	if last, err := r.db.text(`SELECT iif(sequence = ?1, occurred_at, iif(sequence < ?1, '', ?2)) FROM audit_events
		WHERE sequence <= ?1 OR sequence = (SELECT min(sequence) FROM audit_events) ORDER BY sequence DESC LIMIT 1`, at.Next-1, at.Check); err != nil {
		return err
	} else if last != at.Check {
		at.Next, at.OpenRuns, at.Check = 0, 0, ""
	}
	trail := auditTrail{reader: r, refs: map[[3]text]*correlate.Ref{}, open: map[string]*auditedRun{}, latest: map[string]*auditedRun{}, next: at.Next, check: at.Check}
	err := r.db.eachAudited(`sequence, occurred_at, action, status, agent_id, session_key, session_id, run_id`,
		`'agent.run.started', 'agent.run.finished'`, cmp.Or(at.OpenRuns, at.Next), math.MaxInt64, trail.add)
	if err == nil {
		trail.finish()
	}
	return err
}

// An auditTrail gathers audit rows into runs.
type auditTrail struct {
	reader *sharedReader
	runs   []*auditedRun
	refs   map[[3]text]*correlate.Ref // by the columns that name a session
	open   map[string]*auditedRun     // by id
	latest map[string]*auditedRun     // by session
	next   int64                      // behind the last row from before the pass began
	check  string                     // that row's time
	newest event.Time                 // of any row
	late   bool                       // a later row has been seen
}

func (t *auditTrail) add(s *sqlite.Stmt) {
	sequence, at, action, id := s.ColumnInt64(0), event.Time(s.ColumnInt64(1)), s.ColumnText(2), s.ColumnText(7)
	if t.late = t.late || t.reader.isLate(at); !t.late && sequence >= t.next {
		t.next, t.check = sequence+1, s.ColumnText(1)
	}
	if !t.late {
		t.newest = max(t.newest, at)
	}
	switch run := t.open[id]; {
	case id == "" || !at.Valid():
	case action == "agent.run.started" && run == nil:
		run = &auditedRun{Span: Span{Run: id, Started: at}, ref: t.sessionOf(s), first: sequence}
		t.runs, t.open[id], t.latest[run.ref.ID] = append(t.runs, run), run, run
	case action == "agent.run.finished":
		ref := t.sessionOf(s)
		if run == nil {
			run = &auditedRun{Span: Span{Run: id}, ref: ref}
			t.runs = append(t.runs, run)
		}
		run.Ended, run.outcome, run.last = at, outcomeOfRow(s), sequence
		if run.ref.ID == "" || run.ref.ID == ref.ID && ref.Key != "" {
			run.ref = ref
		}
		delete(t.open, id)
	}
}

func outcomeOfRow(s *sqlite.Stmt) event.Outcome {
	return cmp.Or(auditOutcomes[s.ColumnText(3)], event.OutcomeUnknown)
}

func (t *auditTrail) sessionOf(s *sqlite.Stmt) *correlate.Ref {
	columns := [3]text{text(s.ColumnText(6)), text(s.ColumnText(5)), text(s.ColumnText(4))}
	if t.refs[columns] == nil {
		t.refs[columns] = new(withoutAlias(sessionRef(columns[0], columns[1], columns[2])))
	}
	return t.refs[columns]
}

func (t *auditTrail) finish() {
	r, at := t.reader, &t.reader.position
	isNew := func(sequence int64) bool { return sequence >= max(at.Next, 1) && sequence < t.next }
	at.OpenRuns = 0
	for _, run := range t.runs {
		session := r.session(run.ref.ID)
		session.key = cmp.Or(run.ref.Key, session.key)
		session.keepRunsFrom = min(session.keepRunsFrom, cmp.Or(run.Started, run.Ended)-promptLead)
		if run.Started != 0 {
			session.spans = append(session.spans, run.Span)
		}
		r.sessions[run.ref.ID] = session
		alive := run.Ended == 0 && t.latest[run.ref.ID] == run && t.newest-run.Started < longestRun
		if at.OpenRuns == 0 && run.first < t.next && (alive || run.last >= t.next) {
			at.OpenRuns = run.first
		}
		if !isNew(run.last) {
			run.Ended, run.outcome, run.last = 0, "", math.MaxInt64
		}
		if isNew(run.first) || run.Ended != 0 {
			r.runs = append(r.runs, run)
		}
	}
	slices.SortStableFunc(r.runs, func(a, b *auditedRun) int { return cmp.Compare(a.last, b.last) })
	at.Next, at.Check = t.next, t.check
}

// auditedCalls adds their calls to runs, which come in the order of their ends.
type auditedCalls struct {
	db      *database
	next    int64                   // the first row that has not been read
	waiting map[string][]placedCall // by run
}

type placedCall struct {
	correlate.AuditedCall
	sequence int64
}

func newAuditedCalls(db *database, runs []*auditedRun) *auditedCalls {
	c := &auditedCalls{db, math.MaxInt64, map[string][]placedCall{}}
	for _, run := range runs {
		if run.mayHaveCalls() {
			c.next = min(c.next, run.first)
		}
	}
	return c
}

func (run *auditedRun) mayHaveCalls() bool {
	return run.Started != 0 && run.Ended != 0 && run.ref.ID != ""
}

func (c *auditedCalls) complete(runs []*auditedRun) ([]correlate.AuditedRun, error) {
	from := c.next
	for _, run := range runs {
		if run.mayHaveCalls() {
			c.next = run.last
		}
	}
	if err := c.db.eachAudited(`sequence, occurred_at, run_id, status, tool_call_id, tool_name`, `'tool.action.finished'`, from, c.next, c.add); err != nil {
		return nil, err
	}
	whole := make([]correlate.AuditedRun, len(runs))
	for i, run := range runs {
		whole[i] = correlate.AuditedRun{Ref: *run.ref, ID: run.Run, Started: run.Started, Ended: run.Ended, Outcome: run.outcome}
		calls := c.waiting[run.Run] // a client may use a run's id again
		for ; len(calls) > 0 && calls[0].sequence < run.last; calls = calls[1:] {
			if run.mayHaveCalls() && calls[0].sequence > run.first {
				whole[i].Calls = append(whole[i].Calls, calls[0].AuditedCall)
			}
		}
		if c.waiting[run.Run] = calls; len(calls) == 0 {
			delete(c.waiting, run.Run)
		}
	}
	return whole, nil
}

func (c *auditedCalls) add(s *sqlite.Stmt) {
	run, at, tool := s.ColumnText(2), event.Time(s.ColumnInt64(1)), strings.TrimPrefix(s.ColumnText(5), loopbackTool)
	if at.Valid() && tool != dispatcher {
		call := correlate.AuditedCall{Hash: strings.TrimPrefix(s.ColumnText(4), "sha256:"), Tool: tool, At: at, Outcome: outcomeOfRow(s)}
		c.waiting[run] = append(c.waiting[run], placedCall{call, s.ColumnInt64(0)})
	}
}
