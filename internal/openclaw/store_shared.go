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
	auditRowSize = 1024 // what a row counts for in a chunk
	// A run that has not ended after this is taken to have died.
	longestRun = event.Day
	// A turn's first entry precedes the first row about it by less than this.
	promptLead = event.Hour
	// A row is written within this of the time that it states.
	rowLag = event.Minute
)

// Rows holds what is new in the shared database.
type Rows struct {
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
	return len(r.Approvals) + len(r.Subagents) + len(r.Runs)
}

// sharedRows is the shared database as it stood when the pass began. It is read
// before the transcripts, to name their runs, and applied after them.
type sharedRows struct {
	Rows
	path     string // empty if there is no such database
	position Position
	err      error

	spans        map[string][]Span // by session
	keys         map[string]string // by session
	keepRunsFrom event.Time
}

func (p *pass) readShared() {
	s, path := &p.shared, p.gateway.sharedDatabase()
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
	s.position.Stamp, s.spans, s.keys = p.settledStamp(files), map[string][]Span{}, map[string]string{}
	r := sharedReader{s, db, p.start, 0}
	// Each table is read whatever became of the others.
	if s.err = cmp.Or(r.readApprovals(), r.readSubagents()); s.err == nil {
		s.position.Since = max(s.position.Since, min(r.latest, p.start-rowLag))
	}
	s.err = cmp.Or(s.err, r.readAudit(), r.readRegistry())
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
	// The position moves only behind the last of the rows.
	place, before := Place{Store: s.path}, p.cursors[s.path][""].Position
	before.Kind = KindShared
	const most = ChunkSize / auditRowSize
	for rows := range slices.Chunk(s.Approvals, most) {
		p.send(&Chunk{Place: place, Position: before, Rows: &Rows{Approvals: rows}})
	}
	for rows := range slices.Chunk(s.Subagents, most) {
		p.send(&Chunk{Place: place, Position: before, Rows: &Rows{Subagents: rows}})
	}
	for rows := range slices.Chunk(s.Runs, most) {
		p.send(&Chunk{Place: place, Position: before, Rows: &Rows{Runs: rows}})
	}
	p.finish(s.path, s.position, s.err)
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
		created_at_ms resolved_at_ms updated_at_ms`, `WHERE updated_at_ms > ? ORDER BY created_at_ms`, func(s *sqlite.Stmt) error {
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
		if r.keepRunsFrom = min(r.keepRunsFrom, row.Created-promptLead); !r.isLate(row.Created) && row.Created.Valid() {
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
