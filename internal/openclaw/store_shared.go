package openclaw

import (
	"cmp"
	"errors"
	"io/fs"
	"math"
	"slices"

	"github.com/tidwall/gjson"
	"zombiezen.com/go/sqlite"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
)

const (
	auditRowSize = 2048 // what a row counts for in a chunk
	chunkRows    = ChunkSize / auditRowSize
	// A run that has not ended after this is taken to have died.
	longestRun = event.Day
	// A turn's first entry precedes the first row about it by less than this.
	promptLead = event.Hour
	// A row is written within this of the time that it states.
	rowLag = event.Minute
)

// Rows holds what is new in the shared database.
type Rows struct {
	// Asking lists the runs that asked for the approvals of a pass. It comes before the transcripts, and the rest after them.
	Asking []string `json:",omitzero"`

	Approvals []ApprovalRow          `json:",omitzero"`
	Subagents []SubagentRow          `json:",omitzero"`
	Runs      []correlate.AuditedRun `json:",omitzero"`
}

// ApprovalRow is a request for an operator's consent, with its answer if it has one.
type ApprovalRow struct {
	ID, Status, Decision, Reason, Via string
	Agent, Key, Run, Call             string
	Tool, Command, Host               string
	Created, Resolved                 event.Time
}

// SubagentRow is a child run.
type SubagentRow struct {
	Run, Key, Label, Model, Mode string
	Outcome, Reason, Error       string
	Created, Ended               event.Time
}

func (r *Rows) count() int {
	if r == nil {
		return 0
	}
	return len(r.Asking) + len(r.Approvals) + len(r.Subagents) + len(r.Runs)
}

// sharedRows is the shared database as it stood when the pass began. It is read
// before the transcripts, to name their runs, and applied after them.
type sharedRows struct {
	Rows
	path     string // empty if there is no such database
	position Position
	err      error

	runs         []*auditedRun
	sessions     map[string]auditedSession
	keepRunsFrom event.Time // a row may yet be written about a run from this time on
}

// auditedSession is what the audit trail says of a session.
type auditedSession struct {
	key          string
	spans        []Span
	keepRunsFrom event.Time
}

func (s *sharedRows) session(id string) auditedSession {
	if session, known := s.sessions[id]; known {
		return session
	}
	return auditedSession{keepRunsFrom: s.keepRunsFrom}
}

func (p *pass) readShared() {
	s, path := &p.shared, p.gateway.sharedDatabase()
	s.sessions = map[string]auditedSession{}
	files, err := statDatabase(path)
	if s.keepRunsFrom = math.MaxInt64; errors.Is(err, fs.ErrNotExist) {
		p.forget(path, nil)
		return
	}
	s.path, s.position, s.keepRunsFrom = path, p.cursors[path][""].Position, p.start-promptLead
	s.position.Kind = KindShared
	if s.err = err; err != nil || files.stamp() == s.position.Stamp && s.position.OpenRuns == 0 {
		return
	}
	db, err := openDatabase(files)
	if s.err = err; err != nil {
		return
	}
	defer db.conn.Close()
	s.position.Stamp = p.settledStamp(files)
	r := sharedReader{s, db, p.start, 0}
	// Each table is read whatever became of the others.
	if s.err = cmp.Or(r.readApprovals(), r.readSubagents()); s.err == nil {
		s.position.Since = max(s.position.Since, min(r.latest, p.start-rowLag))
	}
	s.err = cmp.Or(s.err, r.readAudit(), r.readRegistry())
	sendRows(p, s.Asking, func(rows []string) Rows { return Rows{Asking: rows} })
}

// sendRows leaves the position as it was, which moves only behind the last of all rows.
func sendRows[T any](p *pass, all []T, wrap func([]T) Rows) {
	for rows := range slices.Chunk(all, chunkRows) {
		p.send(&Chunk{Place: Place{Store: p.shared.path}, Position: p.sharedBefore(), Rows: new(wrap(rows))})
	}
}

func (p *pass) sharedBefore() Position {
	before := p.cursors[p.shared.path][""].Position
	before.Kind = KindShared
	return before
}

func (p *pass) yieldShared() {
	s := &p.shared
	if s.path == "" {
		return
	}
	if errors.Is(s.err, errMoved) {
		p.partial = true
		return
	}
	sendRows(p, s.Approvals, func(rows []ApprovalRow) Rows { return Rows{Approvals: rows} })
	sendRows(p, s.Subagents, func(rows []SubagentRow) Rows { return Rows{Subagents: rows} })
	if err := p.sendRuns(); err != nil {
		s.position, s.err = p.sharedBefore(), err
	}
	p.finish(s.path, s.position, s.err)
}

// sendRuns opens the database again, since a gateway may have started or stopped during the pass.
func (p *pass) sendRuns() error {
	if len(p.shared.runs) == 0 || p.stopped != nil {
		return nil
	}
	files, err := statDatabase(p.shared.path)
	if err != nil {
		return errMoved
	}
	db, err := openDatabase(files)
	if err != nil {
		return err
	}
	defer db.conn.Close()
	calls := newAuditedCalls(db, p.shared.runs)
	for runs := range slices.Chunk(p.shared.runs, chunkRows) {
		whole, err := calls.complete(runs)
		if err != nil {
			return err
		}
		sendRows(p, whole, func(rows []correlate.AuditedRun) Rows { return Rows{Runs: rows} })
	}
	return nil
}

type sharedReader struct {
	*sharedRows
	db     *database
	start  event.Time
	latest event.Time // of an approval or a subagent
}

// isLate reports whether something happened after the pass began. A time in the future is from another clock.
func (r *sharedReader) isLate(at event.Time) bool { return at > r.start && at <= event.Now() }

func (r *sharedReader) readRegistry() (err error) {
	var paths []string
	err = r.db.selectFrom("agent_databases", "path", "", func(s *sqlite.Stmt) error { paths = append(paths, s.ColumnText(0)); return nil })
	if err == nil {
		r.position.Databases = paths
		r.position.Version, err = r.db.version()
	}
	return err
}

func (r *sharedReader) readApprovals() error {
	return r.db.selectFrom("operator_approvals", `approval_id status decision terminal_reason? resolver_kind?
		source_agent_id? source_session_key? source_run_id? source_tool_call_id? source_tool_name? presentation_json?
		created_at_ms resolved_at_ms updated_at_ms resolver_id?`, `WHERE updated_at_ms > ? ORDER BY created_at_ms`, func(s *sqlite.Stmt) error {
		shown, updated := gjson.Parse(s.ColumnText(10)), event.Time(s.ColumnInt64(13))
		row := ApprovalRow{
			ID: s.ColumnText(0), Status: s.ColumnText(1), Decision: s.ColumnText(2), Reason: s.ColumnText(3), Via: s.ColumnText(4),
			Agent: s.ColumnText(5), Key: s.ColumnText(6), Run: s.ColumnText(7), Call: s.ColumnText(8), Tool: s.ColumnText(9),
			Command: shown.Get("commandText").Str, Host: shown.Get("host").Str,
			Created: event.Time(s.ColumnInt64(11)), Resolved: event.Time(s.ColumnInt64(12)),
		}
		if row.Tool == "" && shown.Get("kind").Str == "exec" {
			row.Tool = "exec"
		}
		// A model's review of a command for a node is stored as a user's decision, by the agent's own client.
		if row.Via == "runtime" && s.ColumnText(14) == "agent" && row.Host == "node" && row.Decision == "allow-once" {
			row.Reason = "auto-review"
		}
		if row.Run != "" {
			r.Asking = append(r.Asking, row.Run)
		}
		if !r.isLate(row.Created) && row.Created.Valid() {
			r.Approvals, r.latest = append(r.Approvals, row), max(r.latest, updated)
		}
		return nil
	}, int64(r.position.Since))
}

func (r *sharedReader) readSubagents() error {
	return r.db.selectFrom("subagent_runs", "run_id child_session_key created_at payload_json?", "ORDER BY created_at", func(s *sqlite.Stmt) error {
		payload := gjson.Parse(s.ColumnText(3))
		execution := payload.Get("execution") // 2026.7 has its members at the top
		if !execution.Get("endedAt").Exists() {
			execution = payload
		}
		row := SubagentRow{
			Run: s.ColumnText(0), Key: s.ColumnText(1), Created: event.Time(s.ColumnInt64(2)), Ended: event.Time(execution.Get("endedAt").Int()),
			Label: payload.Get("label").Str, Model: payload.Get("model").Str, Mode: payload.Get("spawnMode").Str,
			Outcome: execution.Get("outcome.status").Str, Error: execution.Get("outcome.error").Str, Reason: payload.Get("endedReason").Str,
		}
		if changed := max(row.Created, row.Ended); changed > r.position.Since && !r.isLate(row.Created) && row.Created.Valid() {
			r.Subagents, r.latest = append(r.Subagents, row), max(r.latest, changed)
		}
		return nil
	})
}
