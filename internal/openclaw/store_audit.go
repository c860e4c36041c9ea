package openclaw

import (
	"cmp"
	"strings"
	"unique"

	"zombiezen.com/go/sqlite"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
)

const auditPage = 2000 // rows in one transaction

// lastWithoutAudit is the last layout of the shared database that may have no audit trail.
const lastWithoutAudit = 1

var auditOutcomes = map[string]event.Outcome{
	"succeeded": event.Succeeded, "failed": event.Failed, "cancelled": event.Cancelled, "timed_out": event.TimedOut, "blocked": event.Failed,
}

// An auditedRun is a run with where its rows are.
type auditedRun struct {
	correlate.AuditedRun
	first, last int64 // the sequence numbers of its start and end
}

// readAudit reads the rows of the runs that were still open, and all after them.
func (r *sharedReader) readAudit() error {
	at := &r.position
	list, err := r.db.columns("audit_events", "sequence occurred_at action status agent_id session_key session_id run_id tool_call_id tool_name")
	if list == "" {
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
	trail := auditTrail{reader: r, open: map[string]*auditedRun{}, latest: map[string]*auditedRun{}, next: at.Next, check: at.Check}
	for from, n := cmp.Or(at.OpenRuns, at.Next), auditPage; n == auditPage; {
		n = 0
		if err := r.db.each(`SELECT `+list+` FROM audit_events WHERE sequence >= ? ORDER BY sequence LIMIT ?`, func(s *sqlite.Stmt) error {
			from, n = s.ColumnInt64(0)+1, n+1
			trail.add(s)
			return nil
		}, from, auditPage); err != nil {
			return err
		}
	}
	trail.finish()
	return nil
}

// An auditTrail gathers audit rows into runs.
type auditTrail struct {
	reader *sharedReader
	runs   []*auditedRun
	open   map[string]*auditedRun // by id
	latest map[string]*auditedRun // by session
	next   int64                  // behind the last row from before the pass began
	check  string                 // that row's time
	newest event.Time             // of any row
	late   bool                   // a later row has been seen
}

func (t *auditTrail) add(s *sqlite.Stmt) {
	sequence, at, action, id := s.ColumnInt64(0), event.Time(s.ColumnInt64(1)), s.ColumnText(2), s.ColumnText(7)
	if t.late = t.late || t.reader.isLate(at); !t.late && sequence >= t.next {
		t.next, t.check = sequence+1, s.ColumnText(1)
	}
	if !t.late {
		t.newest = max(t.newest, at)
	}
	run, outcome := t.open[id], cmp.Or(auditOutcomes[s.ColumnText(3)], event.OutcomeUnknown)
	switch {
	case id == "" || !at.Valid():
	case action == "tool.action.finished":
		if tool := strings.TrimPrefix(sharedText(s, 9), loopbackTool); run != nil && tool != dispatcher {
			run.Calls = append(run.Calls, correlate.AuditedCall{Hash: strings.TrimPrefix(s.ColumnText(8), "sha256:"), Tool: tool, At: at, Outcome: outcome})
		}
	case action == "agent.run.started" && run == nil:
		run = &auditedRun{first: sequence}
		run.ID, run.Started, run.Ref = id, at, auditedSession(s)
		t.runs, t.open[id], t.latest[run.Ref.ID] = append(t.runs, run), run, run
	case action == "agent.run.finished":
		if run == nil {
			run = &auditedRun{}
			t.runs = append(t.runs, run)
		}
		ref := auditedSession(s)
		run.ID, run.Ended, run.Outcome, run.last = id, at, outcome, sequence
		if run.Ref.ID == "" || run.Ref.ID == ref.ID && ref.Key != "" {
			run.Ref = ref
		}
		delete(t.open, id)
	}
}

// sharedText returns a column that many rows have in common, in memory that they share.
func sharedText(s *sqlite.Stmt, column int) string { return unique.Make(s.ColumnText(column)).Value() }

func auditedSession(s *sqlite.Stmt) correlate.Ref {
	return withoutAlias(sessionRef(text(sharedText(s, 6)), text(sharedText(s, 5)), text(sharedText(s, 4))))
}

func (t *auditTrail) finish() {
	r, at := t.reader, &t.reader.position
	isNew := func(sequence int64) bool { return sequence >= max(at.Next, 1) && sequence < t.next }
	at.OpenRuns, r.Runs = 0, make([]correlate.AuditedRun, 0, len(t.runs))
	for _, run := range t.runs {
		session := run.Ref.ID
		r.keys[session] = cmp.Or(run.Ref.Key, r.keys[session])
		if run.Started != 0 {
			r.spans[session] = append(r.spans[session], Span{run.ID, run.Started, run.Ended})
			r.keepRunsFrom = min(r.keepRunsFrom, run.Started-promptLead)
		}
		alive := run.Ended == 0 && t.latest[session] == run && t.newest-run.Started < longestRun
		if at.OpenRuns == 0 && run.first < t.next && (alive || run.last >= t.next) {
			at.OpenRuns = run.first
		}
		if !isNew(run.last) {
			run.Ended, run.Outcome = 0, ""
		}
		if run.Ended == 0 || session == "" {
			run.Calls = nil
		}
		if isNew(run.first) || run.Ended != 0 {
			r.Runs = append(r.Runs, run.AuditedRun)
		}
	}
	at.Next, at.Check = t.next, t.check
}
