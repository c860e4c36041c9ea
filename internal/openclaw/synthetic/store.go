package synthetic

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"zombiezen.com/go/sqlite"
	"zombiezen.com/go/sqlite/sqlitex"
)

// A table is in an agent's database or, without an agent, in the shared one.
type table struct{ agent, name string }

// columns holds those of OpenClaw's that clawtrail reads.
var columns = map[string]string{
	"session_windows":   "session_id, session_key, created_at",
	"transcript_events": "session_id, seq, event_json, PRIMARY KEY (session_id, seq)",
	"conversations":     "conversation_id PRIMARY KEY, kind, peer_id",
	"audit_events":      "sequence INTEGER PRIMARY KEY, occurred_at, action, status, agent_id, session_key, session_id, run_id, tool_call_id, tool_name",
	"subagent_runs":     "run_id, child_session_key, created_at, payload_json",
	"operator_approvals": `approval_id, status, decision, terminal_reason, resolver_kind, source_agent_id, source_session_key,
		source_run_id, source_tool_call_id, presentation_json, created_at_ms, resolved_at_ms, updated_at_ms`,
}

func (g *Gateway) insert(into table, values ...any) { g.rows[into] = append(g.rows[into], values) }

// Store writes the gateway's databases into a new state directory.
func (g *Gateway) Store(dir string) error {
	for t, rows := range g.rows {
		path := filepath.Join(dir, "state", "openclaw.sqlite")
		if t.agent != "" {
			path = filepath.Join(dir, "agents", t.agent, "agent", "openclaw-agent.sqlite")
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		conn, err := sqlite.OpenConn(path, sqlite.OpenReadWrite|sqlite.OpenCreate)
		if err != nil {
			return err
		}
		if err := errors.Join(fill(conn, t.name, rows), conn.Close()); err != nil {
			return err
		}
	}
	return nil
}

func fill(conn *sqlite.Conn, name string, rows [][]any) (err error) {
	defer sqlitex.Save(conn)(&err)
	err = sqlitex.ExecuteTransient(conn, `CREATE TABLE `+name+` (`+columns[name]+`)`, nil)
	for _, row := range rows {
		if err == nil {
			err = sqlitex.Execute(conn, `INSERT OR IGNORE INTO `+name+` VALUES (?`+strings.Repeat(",?", len(row)-1)+`)`, &sqlitex.ExecOptions{Args: row})
		}
	}
	return err
}
