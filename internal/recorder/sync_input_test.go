package recorder

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"zombiezen.com/go/sqlite/sqlitex"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// The sample is a real transcript of three turns, each with one command and two model calls of 2 output tokens.
const (
	sampleID          = "f0d02098-5683-4dd9-817f-7853a9ddc6ae"
	samplePath        = "agents/main/sessions/" + sampleID + ".jsonl"
	sampleFirstResult = 6 // the index of that line
)

var sampleCommands = []string{"echo one", "echo two", "echo three"}

func sampleLines(t testing.TB) [][]byte {
	return slices.Collect(bytes.Lines(contentOf(t, capturesDir, "2026.7.1-2/branches/state", samplePath)))
}

// The damage in these tests is synthetic.
func TestDamagedLines(t *testing.T) {
	lines := sampleLines(t)
	whole := bytes.Join(lines, nil)
	with := func(extra ...string) []byte {
		return bytes.Join(slices.Concat(lines[:2], [][]byte{[]byte(strings.Join(extra, "\n") + "\n")}, lines[2:]), nil)
	}
	for name, c := range map[string]struct {
		file            []byte
		gaps            []string
		tokens, unknown int64
	}{
		"CRLF, a BOM and blank lines": {file: append([]byte("\ufeff"), bytes.ReplaceAll(whole, []byte("\n"), []byte("\r\n \r\n"))...)},
		"CR alone":                    {file: bytes.ReplaceAll(whole, []byte("\n"), []byte("\r"))},
		"no last line end":            {file: bytes.TrimSpace(whole)},
		"a torn last line":            {file: append(whole[:len(whole):len(whole)], `{"type":"mess`...)},
		"an unknown type":             {file: with(`{"type":"hologram","id":"x","message":5}`, `{"type":"message","id":"y","timestamp":1798878119578,"message":{"role":"oracle"}}`), unknown: 2},
		"corrupt lines":               {file: with(`{"type":`, "\x00\x00", `[1]`), gaps: []string{"corrupt :3 3"}},
		"too deep":                    {file: with(`{"type":"custom","data":` + strings.Repeat("[", 1e5)), gaps: []string{"corrupt :3 1"}},
		"no time":                     {file: with(`{"type":"message","id":"x","message":{"role":"user"}}`), gaps: []string{"not_understood :3 1"}},
		"a corrupt header":            {file: whole[9:], gaps: []string{"corrupt :1 1"}},
		"a line past the limit":       {file: with(strings.Repeat("x", 64<<20)), gaps: []string{"too_long :3 1"}},
		"an absurd counter":           {file: bytes.Replace(whole, []byte(`"output":2`), []byte(`"output":2e18`), 1), gaps: []string{"not_understood :6 1"}, tokens: -2},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "")
			s.put(samplePath, c.file)
			same(t, "unknown entries", s.sync().Stores[0].Unknown, c.unknown)
			s.put(samplePath+".migrated", c.file) // a second reading
			if s.sync(); name == "a torn last line" {
				c.gaps = []string{"corrupt .migrated:17 1"} // a copy will not be completed
			}
			var gaps []string
			for _, gap := range s.storeGaps() {
				if gap = strings.Replace(gap, sampleID+".jsonl", "", 1); name != "a torn last line" {
					gap = strings.Replace(gap, ".migrated", "", 1)
				}
				gaps = append(gaps, gap)
			}
			same(t, "gaps", gaps, c.gaps)
			same(t, "commands", s.commands(), sampleCommands)
			same(t, "output tokens", s.outputTokens(), 12+c.tokens)
			same(t, "the session", s.events(ledger.Query{Actions: []string{"command"}})[0].Session.ID, sampleID)
		})
	}
}

func TestAMessageTimeInSecondsIsTheSameTime(t *testing.T) {
	s, whole := newSite(t, ""), bytes.Join(sampleLines(t), nil)
	s.put(samplePath, whole)
	s.sync()
	before := s.actions()
	s.put(samplePath+".migrated", regexp.MustCompile(`("timestamp":\d{10})(\d{3})`).ReplaceAll(whole, []byte("$1.$2")))
	s.sync()
	same(t, "actions", s.actions(), before)
}

func TestRunsThatNoAuditRowEndsAreForgotten(t *testing.T) {
	s := newSite(t, "").restore(capturesDir + "/2026.9.6")
	s.alter(sharedPath, `DELETE FROM audit_events`)
	for i, run := range []string{"old", "new"} {
		at := event.Now() + event.Time(1+3*i)*event.Day
		s.put("agents/main/sessions/"+run+".jsonl", fmt.Appendf(nil, `{"type":"session","id":%[1]q,"timestamp":%[2]d}
			{"type":"message","id":"a","timestamp":%[2]d,"message":{"role":"assistant","content":"done","__openclaw":{"runId":%[1]q}}}`, run, at))
	}
	s.sync()
	same(t, "remembered runs", s.rememberedRuns(), []string{"new"})
}

func TestATornLineWaitsAnHour(t *testing.T) {
	s, lines := newSite(t, ""), sampleLines(t)
	s.put(samplePath, bytes.Join(lines[:sampleFirstResult], nil), lines[sampleFirstResult][:40])
	s.sync()
	same(t, "gaps", s.storeGaps(), nil)
	for _, age := range []time.Duration{2 * time.Hour, 3 * time.Hour} {
		must(t, os.Chtimes(s.statePath(samplePath), time.Time{}, time.Now().Add(-age)))
		s.sync()
		same(t, "gaps", s.storeGaps(), []string{"corrupt " + sampleID + ".jsonl:7 1"})
	}
	s.put(samplePath, lines...)
	s.sync()
	same(t, "commands", s.commands(), sampleCommands)
}

func TestCopiesAndOtherFiles(t *testing.T) {
	s, lines := newSite(t, ""), sampleLines(t)
	packer, _ := zstd.NewWriter(nil)
	const dir = "agents/main/sessions/"
	s.put(dir+"renamed.jsonl", lines[:9]...)
	s.put(dir+sampleID+".checkpoint.11111111-1111-4111-8111-111111111111.jsonl", lines[:sampleFirstResult]...)
	s.put(samplePath+".deleted.2027-01-03T00-00-00.000Z.zst", packer.EncodeAll(bytes.Join(lines, nil), nil))
	s.put(dir+"sessions.json", []byte(`{"agent:main:wrong":{"sessionId":"another","sessionFile":"renamed.jsonl"}, broken`))
	for _, other := range []string{"a.trajectory.jsonl", "a.trajectory.jsonl.deleted.2027-01-03T00-00-00.000Z", "a.jsonl.lock", "a.jsonl.codex-app-server.json"} {
		s.put(dir+other, []byte("not a transcript\n"))
	}
	same(t, "sessions", s.sync().Stores[0].Sessions, 1)
	same(t, "commands", s.commands(), sampleCommands)
	same(t, "output tokens", s.outputTokens(), 12)
	same(t, "gaps", s.storeGaps(), nil)
	life := s.events(ledger.Query{Actions: []string{"session"}})
	same(t, "events of the session's life", len(life), 2)
	same(t, "its end", []string{life[1].Time.String(), life[1].Raw.EndReason, life[1].Evidence.Recovery},
		[]string{"2027-01-03T00:00:00.000Z", "deleted", event.RecoveryArchiveName})
}

func TestARewrittenFileIsReadAgain(t *testing.T) {
	s, lines := newSite(t, ""), sampleLines(t)
	s.put(samplePath, lines[:8]...)
	s.sync()
	s.put(samplePath, slices.Concat(lines[:1], lines[8:])...) // longer than before
	s.sync()
	same(t, "commands", s.commands(), sampleCommands)
	same(t, "gaps", s.storeGaps(), nil)
}

func TestUnreadableFiles(t *testing.T) {
	s := newSite(t, "")
	s.put(samplePath, sampleLines(t)...)
	s.put("agents/main/sessions/a.jsonl.deleted.2027-01-03T00-00-00.000Z.zst", []byte("not zstd"))
	must(t, os.Symlink(s.statePath("elsewhere"), s.statePath("agents/main/sessions/b.jsonl")))
	for range 2 {
		same(t, "errors", len(s.sync().errors()), 1)
		same(t, "gaps", s.storeGaps(), []string{"corrupt a.jsonl.deleted.2027-01-03T00-00-00.000Z.zst:1 1", "unreadable b.jsonl"})
	}
	same(t, "commands", s.commands(), sampleCommands)
	s.put("elsewhere", contentOf(t, capturesDir, "2026.7.1-2/state/agents/guarded/sessions/266020f6-29c8-4a36-88a1-a2950ec2714b.jsonl"))
	same(t, "errors once it can be read", s.sync().errors(), nil)
	same(t, "commands", len(s.commands()), 4)
}

func TestMediaIsRecordedBySizeAndHash(t *testing.T) {
	s, image := newSite(t, ""), base64.StdEncoding.EncodeToString(make([]byte, 3<<20))
	s.put(samplePath, bytes.Replace(bytes.Join(sampleLines(t), nil), []byte(`"First question"`),
		[]byte(`[{"type":"image","mimeType":"image/png","data":"`+image+`"}]`), 1))
	s.sync()
	// The hash is from sha256sum.
	same(t, "raw", string(s.events(ledger.Query{Actions: []string{"prompt"}})[0].Raw.OpenClaw),
		`{"event":{"media":[{"type":"image","mimeType":"image/png","bytes":3145728,"sha256":"bbd05cf6097ac9b1f89ea29d2542c1b7b67ee46848393895f5a9e43fa1f621e5"}]}}`)
}

func TestDamagedDatabases(t *testing.T) {
	for name, c := range map[string]struct{ path, script, gap string }{
		"a renamed table":  {mainDatabase, `ALTER TABLE transcript_events RENAME TO entries`, "unknown_layout openclaw-agent.sqlite"},
		"a renamed column": {mainDatabase, `ALTER TABLE transcript_events RENAME COLUMN seq TO n`, "unknown_layout openclaw-agent.sqlite"},
		"not a database":   {mainDatabase, "", "unreadable openclaw-agent.sqlite"},
		"no audit trail":   {sharedPath, `DROP TABLE audit_events`, "unknown_layout openclaw.sqlite"},
		"a bad config":     {"openclaw.json", "", "unreadable openclaw.json"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "").restore(capturesDir + "/2026.9.6")
			if c.script == "" {
				s.put(c.path, bytes.Repeat([]byte("garbage "), 200))
			} else {
				s.alter(c.path, c.script)
			}
			for range 2 {
				same(t, "errors", len(s.sync().errors()), 1)
				same(t, "gaps", s.storeGaps(), []string{c.gap})
			}
			if !slices.Contains(s.commands(), "echo approved-run") {
				t.Error("the other agent's database was not read")
			}
		})
	}
	t.Run("a bad row", func(t *testing.T) {
		s := newSite(t, "").restore(capturesDir + "/2026.9.6")
		s.alter(mainDatabase, `PRAGMA ignore_check_constraints = 1;
			UPDATE transcript_events SET event_json = NULL, event_zstd = x'0102' WHERE session_id LIKE '8db3%' AND seq = 1`)
		s.sync()
		same(t, "gaps", s.storeGaps(), []string{"corrupt openclaw-agent.sqlite, session 8db3d6c1-f3b5-4457-a2b5-c6abf7d00637, row 1 1"})
		same(t, "output tokens", s.outputTokens(), 2776)
	})
}

// All of one session's rows are in the write-ahead log alone.
func TestWriteAheadLogsAreReadAndLeftAlone(t *testing.T) {
	gateway := newSite(t, "").restore(capturesDir + "/2026.9.6")
	gateway.alter(mainDatabase, `CREATE TABLE later AS SELECT * FROM transcript_events WHERE session_id LIKE '91d6%';
		DELETE FROM transcript_events WHERE session_id LIKE '91d6%'`)
	conn := gateway.open(mainDatabase)
	defer conn.Close()
	must(t, sqlitex.ExecuteScript(conn, `INSERT INTO transcript_events SELECT * FROM later`, nil))

	for _, name := range []string{"with its index", "without its index", "with a torn log"} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "")
			must(t, os.CopyFS(s.Gateway.StateDir, os.DirFS(gateway.Gateway.StateDir)))
			if name != "with its index" {
				must(t, os.Remove(s.statePath(mainDatabase+"-shm")))
			}
			if name == "with a torn log" {
				must(t, os.Truncate(s.statePath(mainDatabase+"-wal"), 2000))
			}
			before := fingerprint(t, s.Gateway.StateDir)
			same(t, "errors", s.sync().errors(), nil)
			same(t, "all tokens are there", s.outputTokens() == 2776, name != "with a torn log")
			same(t, "OpenClaw's files", fingerprint(t, s.Gateway.StateDir), before)
		})
	}
}

func TestApprovalsThatNobodyAnswered(t *testing.T) {
	s := newSite(t, "").restore(capturesDir + "/2026.9.6")
	s.alter(sharedPath, `
		UPDATE operator_approvals SET status = 'pending', decision = NULL, terminal_reason = NULL, resolved_at_ms = NULL,
			resolver_kind = NULL, resolver_id = NULL, consumed_at_ms = NULL, consumed_by = NULL, updated_at_ms = created_at_ms`)
	s.sync()
	same(t, "allowed while pending", len(s.events(ledger.Query{Actions: []string{"approval.allowed"}})), 0)
	s.alter(sharedPath, `UPDATE operator_approvals SET decision = 'deny', resolver_kind = 'system',
		resolved_at_ms = created_at_ms + 60000, updated_at_ms = created_at_ms + 60000,
		status = iif(approval_id LIKE '0a%', 'expired', iif(approval_id LIKE 'fe%', 'denied', 'cancelled')),
		terminal_reason = iif(approval_id LIKE '0a%', 'timeout', iif(approval_id LIKE 'fe%', 'no-route', 'run-aborted'))`)
	s.sync()
	var answers []string
	for _, e := range s.events(ledger.Query{Actions: []string{"approval.denied", "approval.expired", "approval.allowed"}}) {
		answers = append(answers, strings.Join([]string{string(e.Info.Action), e.Approval.Decision, e.Approval.Reason, e.Approval.Via, e.Sender.ID}, ","))
	}
	same(t, "answers", answers, []string{"approval.expired,,timeout,system,1001", "approval.denied,deny,no-route,system,1002", "approval.expired,,run-aborted,system,"})
}

func TestSyncSavesNoText(t *testing.T) {
	eachCapture(t, func(t *testing.T, c *capture) {
		s := newSite(t, `content = "metadata"`).restore(c.dir)
		s.put(samplePath, sampleLines(t)[:sampleFirstResult]...) // its call is open
		s.sync()
		saved := contentOf(t, s.Home.Path(ledger.FileName))
		for _, text := range []string{"echo one", "hello-from-exec", "approved-run", "notes.txt", "/home/op/workspace", "CHILD-TASK", "counter"} {
			if bytes.Contains(saved, []byte(text)) || strings.Contains(strings.Join(s.content(), ""), text) {
				t.Errorf("the ledger holds %q", text)
			}
		}
	})
}
