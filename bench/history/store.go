package history

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"
	"zombiezen.com/go/sqlite"
	"zombiezen.com/go/sqlite/sqlitex"
)

// The tables have the names, keys and row encoding of OpenClaw's, and of its columns those that say something here.
const (
	metaSchema = `CREATE TABLE schema_meta (meta_key TEXT PRIMARY KEY, app_version TEXT);`

	agentSchema = metaSchema + `PRAGMA user_version = 23; INSERT INTO schema_meta VALUES ('primary', '2026.9.6');
CREATE TABLE session_windows (session_id TEXT PRIMARY KEY, session_key TEXT, created_at INTEGER);
CREATE TABLE transcript_rewrite_watermarks (session_id TEXT PRIMARY KEY, generation TEXT);
CREATE TABLE conversations (conversation_id TEXT PRIMARY KEY, channel TEXT, kind TEXT, peer_id TEXT);
CREATE TABLE transcript_events (session_id TEXT NOT NULL, seq INTEGER NOT NULL, event_json TEXT, created_at INTEGER,
	event_zstd BLOB, event_utf8_bytes INTEGER, PRIMARY KEY (session_id, seq));
CREATE TABLE session_transcript_archives (session_id TEXT, session_key TEXT, reason TEXT, encoding TEXT,
	archive_blob BLOB, archive_name TEXT UNIQUE, created_at INTEGER);`

	sharedSchema = metaSchema + `
CREATE TABLE audit_events (sequence INTEGER PRIMARY KEY, occurred_at INTEGER, action TEXT, status TEXT, agent_id TEXT,
	session_key TEXT, session_id TEXT, run_id TEXT, tool_call_id TEXT, tool_name TEXT);
CREATE TABLE subagent_runs (run_id TEXT PRIMARY KEY, child_session_key TEXT, created_at INTEGER, payload_json TEXT);`

	approvalSchema = `PRAGMA user_version = 18; INSERT INTO schema_meta VALUES ('primary', '2026.9.6');
CREATE TABLE operator_approvals (approval_id TEXT PRIMARY KEY, status TEXT, decision TEXT, terminal_reason TEXT, resolver_kind TEXT,
	source_agent_id TEXT, source_session_key TEXT, source_run_id TEXT, source_tool_call_id TEXT, presentation_json TEXT,
	created_at_ms INTEGER, resolved_at_ms INTEGER, updated_at_ms INTEGER);`

	auditRows    = 100_000 // OpenClaw keeps no more
	compressFrom = 1024
)

// A store writes a state directory. It keeps its first error.
type store struct {
	dir       string
	format    Format
	databases map[string]*sqlite.Conn
	indexes   map[string]object // each agent's sessions.json
	zstd      *zstd.Encoder
	err       error
}

func newStore(dir string, format Format) *store {
	s := &store{dir: dir, format: format, databases: map[string]*sqlite.Conn{}, indexes: map[string]object{}}
	s.zstd, s.err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest))
	return s
}

func (s *store) check(err error) { s.err = cmp.Or(s.err, err) }

func (s *store) writeFile(data []byte, path ...string) {
	file := filepath.Join(s.dir, filepath.Join(path...))
	s.check(os.MkdirAll(filepath.Dir(file), 0o700))
	s.check(os.WriteFile(file, data, 0o600))
}

// open returns a database, in a transaction that lasts until close.
func (s *store) open(schema, path string) *sqlite.Conn {
	if s.databases[path] == nil && s.err == nil {
		s.writeFile(nil, path)
		conn, err := sqlite.OpenConn(filepath.Join(s.dir, path), sqlite.OpenReadWrite)
		if s.check(err); err == nil {
			s.databases[path] = conn
			s.exec(conn, `BEGIN`)
			s.check(sqlitex.ExecuteScript(conn, schema, nil))
		}
	}
	return s.databases[path]
}

func (s *store) shared() *sqlite.Conn {
	if s.format == JSONL {
		return s.open(sharedSchema+`PRAGMA user_version = 1;`, "state/openclaw.sqlite")
	}
	return s.open(sharedSchema+approvalSchema, "state/openclaw.sqlite")
}

func (s *store) exec(conn *sqlite.Conn, query string, args ...any) {
	if s.err == nil {
		s.err = sqlitex.Execute(conn, query, &sqlitex.ExecOptions{Args: args})
	}
}

func (s *store) insert(conn *sqlite.Conn, table string, values ...any) {
	s.exec(conn, `INSERT OR IGNORE INTO `+table+` VALUES (?`+strings.Repeat(",?", len(values)-1)+`)`, values...)
}

func (s *store) addSession(from *session, deleted bool) {
	name, whole := from.id+".jsonl", append(bytes.Join(from.entries, []byte("\n")), '\n')
	if deleted {
		name += ".deleted." + strings.ReplaceAll(from.now.Format(isoTime), ":", "-")
	}
	if s.format == JSONL {
		s.writeFile(whole, "agents", from.agent, "sessions", name)
		trace := `{"traceSchema":"openclaw-trajectory","type":"session.started","sessionId":"` + from.id + `","sessionKey":"` + from.key + `"}` + "\n"
		s.writeFile([]byte(trace), "agents", from.agent, "sessions", from.id+".trajectory.jsonl")
		if s.indexes[from.agent] == nil {
			s.indexes[from.agent] = object{}
		}
		if !deleted {
			s.indexes[from.agent][from.key] = object{"sessionId": from.id, "updatedAt": from.now.UnixMilli()}
		}
		return
	}
	db := s.open(agentSchema, "agents/"+from.agent+"/agent/openclaw-agent.sqlite")
	if from.members != nil {
		s.insert(db, "conversations", from.chat.ref(), from.chat.channel, from.chat.kind, from.chat.id)
	}
	if deleted {
		blob := s.zstd.EncodeAll(whole, nil)
		s.insert(db, "session_transcript_archives", from.id, from.key, "deleted", "zstd", blob, name+".zst", from.now.UnixMilli())
		s.writeFile(blob, "agents", from.agent, "sessions", name+".zst")
		return
	}
	s.insert(db, "session_windows", from.id, from.key, from.started.UnixMilli())
	s.insert(db, "transcript_rewrite_watermarks", from.id, from.id[:8])
	for seq, entry := range from.entries {
		if len(entry) < compressFrom {
			s.insert(db, "transcript_events", from.id, seq, string(entry), from.started.UnixMilli(), nil, len(entry))
		} else {
			s.insert(db, "transcript_events", from.id, seq, nil, from.started.UnixMilli(), s.zstd.EncodeAll(entry, nil), len(entry))
		}
	}
}

func (s *store) addAudit(values ...any) {
	s.insert(s.shared(), "audit_events", append([]any{nil}, values...)...)
}

func (s *store) addApproval(from *session, id, callID, command string, asked time.Time, allowed bool) {
	status, decision := "denied", "deny"
	if allowed {
		status, decision = "allowed", "allow-once"
	}
	s.insert(s.shared(), "operator_approvals", id, status, decision, "user", "channel", from.agent, from.key, from.run, callID,
		string(encode(object{"kind": "exec", "commandText": command, "host": "gateway"})), asked.UnixMilli(), from.now.UnixMilli(), from.now.UnixMilli())
}

func (s *store) addSubagent(child *session, label string) {
	payload := object{"endedAt": child.now.UnixMilli(), "outcome": object{"status": "ok"}}
	if s.format == SQLite {
		payload = object{"execution": payload}
	}
	payload["label"], payload["spawnMode"], payload["endedReason"] = label, "run", "subagent-complete"
	s.insert(s.shared(), "subagent_runs", child.run, child.key, child.started.UnixMilli(), string(encode(payload)))
}

func (s *store) close() (err error) {
	for agent, index := range s.indexes {
		s.writeFile(encode(index), "agents", agent, "sessions", "sessions.json")
	}
	s.exec(s.shared(), `DELETE FROM audit_events WHERE sequence <= (SELECT max(sequence) FROM audit_events) - ?`, auditRows)
	for _, conn := range s.databases {
		s.exec(conn, `COMMIT`)
		s.exec(conn, `PRAGMA journal_mode = WAL`)
		err = errors.Join(err, conn.Close())
	}
	return errors.Join(s.err, err)
}
