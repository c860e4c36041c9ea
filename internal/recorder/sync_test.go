package recorder

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-json/v2"

	generated "github.com/clawtrail/clawtrail/bench/history"
	"github.com/clawtrail/clawtrail/e2e/truth"
	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/openclaw"
)

func TestSyncAloneRecordsTheScenario(t *testing.T) {
	eachCapture(t, func(t *testing.T, c *capture) {
		s := newSite(t, "").restore(c.dir)
		before := fingerprint(t, s.Gateway.StateDir)
		same(t, "errors", s.sync().errors(), nil)
		c.truth.Check(t, s.events(fromSources), truth.Want{Approvals: true, Senders: c.truth.Version == "2026.9.6"})
		same(t, "output tokens", s.outputTokens(), map[string]int64{"2026.7.1-2": 2728, "2026.9.6": 2776}[c.truth.Version])
		same(t, "gaps", s.storeGaps(), nil)
		for _, e := range s.events(ledger.Query{Actions: []string{"token.usage", "command", "file"}}) {
			if e.Turn.ID == "" || e.GenAI.Conversation.ID == "" || e.Evidence.Sources != event.Poll {
				t.Errorf("want a run and a session key, from poll: %+v", e)
			}
		}

		size := s.size()
		same(t, "entries in a second sync", s.sync().Entries, 0)
		same(t, "records after a second sync", s.size(), size)
		same(t, "OpenClaw's files", fingerprint(t, s.Gateway.StateDir), before)

		content := s.content()
		s.syncFrom(newSite(t, "").restore(c.dir).Gateway.StateDir)
		same(t, "events after a backup of the same", s.content(), content)
	})
}

func TestSyncReadsColdStorage(t *testing.T) {
	const archive = "agents/main/sessions/cold/6a8c098b28d35fc421c9b43e9e3b4a6314ace5d95b95b42c8c1651bdf54791b1.jsonl.zst"
	dir := capturesDir + "/2026.9.6/cold-storage"
	for _, storage := range []string{"file", "sqlite", "lost"} {
		t.Run(storage, func(t *testing.T) {
			s := newSite(t, "").restore(dir)
			if storage == "sqlite" { // synthetic
				s.alter(mainDatabase, fmt.Sprintf(`UPDATE session_transcript_cold_archives SET storage = 'sqlite', archive_blob = x'%x'`, contentOf(t, s.statePath(archive))))
			}
			if storage != "file" {
				must(t, os.Remove(s.statePath(archive)))
			}
			if s.sync(); storage == "lost" {
				same(t, "gaps", s.storeGaps(), []string{"unreadable " + filepath.Base(archive)})
				return
			}
			truth.Load(t, dir+"/truth.json").Check(t, s.events(fromSources), truth.Want{Senders: true})
		})
	}
}

func TestLiveAndSyncAgreeInEitherOrder(t *testing.T) {
	eachCapture(t, func(t *testing.T, c *capture) {
		liveFirst, syncFirst := newSite(t, ""), newSite(t, "").restore(c.dir)
		liveFirst.record(c.hello, c.envelopes)
		liveFirst.restore(c.dir).sync()
		syncFirst.sync()
		syncFirst.record(c.hello, c.envelopes)
		for _, s := range []*site{liveFirst, syncFirst} {
			c.truth.Check(t, s.events(fromSources), truth.Want{Senders: true, Live: true, Approvals: true, Approvers: true, Remainder: true})
			for _, e := range s.events(ledger.Query{Actions: []string{"turn", "subagent", "token.usage", "session.compacted"}}) {
				if e.Evidence.Sources != event.Plugin|event.Poll && e.Evidence.Recovery != event.RecoveryRemainder {
					t.Errorf("only %s saw %s at %s", e.Evidence.Sources, e.Info.Action, e.Time)
				}
			}
		}
		same(t, "events", syncFirst.actions(), liveFirst.actions())
	})
}

// applyEntryByEntry passes each entry through JSON, as between two processes, and applies it in a pass
// of its own, with a correlator that knows only what was saved.
func (s *site) applyEntryByEntry() (passes int) {
	r, err := Open(s.Options)
	must(s.t, err)
	defer r.Close()
	errCut := errors.New("cut")
	for ; ; passes++ {
		cursors, err := readCursors(r.reader)
		must(s.t, err)
		var importer openclaw.Importer
		feed := r.NewFeed()
		_, err = s.Gateway.ReadStores(context.Background(), cursors, event.Now(), func(c *openclaw.Chunk) error {
			cut := len(c.Lines) > 1
			if cut {
				c.Position.Next, c.Position.Stamp, c.Lines, c.Whole = c.Lines[1].At, "", c.Lines[:1], false
			}
			sent, err := json.Marshal(c)
			var received openclaw.Chunk
			must(s.t, errors.Join(err, json.Unmarshal(sent, &received)))
			must(s.t, feed.Do(func(correlator *correlate.Correlator) { importer.Apply(correlator, received.Parse()) }))
			if cut {
				return errCut
			}
			return nil
		})
		must(s.t, feed.Wait())
		if r.correlator = nil; !errors.Is(err, errCut) {
			must(s.t, errors.Join(err, r.Settle(event.Now())))
			return passes
		}
	}
}

// dropUnreadTables makes a database quick to open.
const dropUnreadTables = `PRAGMA writable_schema = 1; DELETE FROM sqlite_schema WHERE tbl_name NOT IN ('sqlite_sequence', 'transcript_events',
	'session_windows', 'conversations', 'transcript_rewrite_watermarks', 'audit_events', 'operator_approvals', 'subagent_runs') OR type = 'trigger'`

func TestASyncCutAtEveryRowEqualsOne(t *testing.T) {
	t.Parallel()
	whole, cut := newSite(t, "").restore(capturesDir+"/2026.9.6"), newSite(t, "").restore(capturesDir+"/2026.9.6")
	for _, s := range []*site{whole, cut} {
		s.alter(mainDatabase, `DELETE FROM session_transcript_archives;`+dropUnreadTables) // an archive is read in one go
		s.alter(sharedPath, dropUnreadTables)
		must(t, os.RemoveAll(s.statePath("agents/main/sessions")))
	}
	whole.sync()
	if passes := cut.applyEntryByEntry(); passes < 200 {
		t.Errorf("only %d passes", passes)
	}
	same(t, "events", cut.content(), whole.content())
}

// Each file grows a line at a time, first torn and then whole, and is renamed at its end if it was retired.
func TestASyncCutAtEveryLineEqualsOne(t *testing.T) {
	t.Parallel()
	whole, cut := newSite(t, "").restore(capturesDir+"/2026.7.1-2"), newSite(t, "").restore(capturesDir+"/2026.7.1-2")
	for _, s := range []*site{whole, cut} {
		must(t, os.Remove(s.statePath(sharedPath))) // it would be ahead of the files
	}
	whole.sync()
	files, _ := filepath.Glob(whole.statePath("agents/*/sessions/*.jsonl*"))
	files = slices.DeleteFunc(files, func(path string) bool { return strings.Contains(path, "trajectory") })
	for i := range files {
		files[i] = strings.TrimPrefix(files[i], whole.Gateway.StateDir)
		must(t, os.Remove(cut.statePath(files[i])))
	}
	r, err := Open(cut.Options)
	must(t, err)
	pass := func() {
		r.correlator = nil
		must(t, Sync{}.Run(context.Background(), r, func(SyncReport) {}))
	}
	for _, name := range files {
		stem, _, _ := strings.Cut(name, ".jsonl")
		live, written := stem+".jsonl", []byte{}
		for line := range bytes.Lines(contentOf(t, whole.statePath(name))) {
			cut.put(live, written, line[:len(line)/2])
			pass()
			written = append(written, line...)
		}
		cut.put(live, written)
		pass()
		must(t, os.Rename(cut.statePath(live), cut.statePath(name)))
		pass()
	}
	must(t, r.Close())
	same(t, "events", cut.content(), whole.content())
}

// The audit trail grows three rows at a time.
func TestAnAuditTrailCutInPiecesEqualsOne(t *testing.T) {
	t.Parallel()
	whole, cut := newSite(t, "").restore(capturesDir+"/2026.9.6"), newSite(t, "").restore(capturesDir+"/2026.9.6")
	for _, s := range []*site{whole, cut} {
		must(t, os.RemoveAll(s.statePath("agents"))) // so that the rows alone prove the calls
		s.alter(sharedPath, `DELETE FROM subagent_runs; DELETE FROM operator_approvals;`+dropUnreadTables)
	}
	whole.sync()
	cut.alter(sharedPath, `CREATE TABLE later AS SELECT * FROM audit_events; DELETE FROM audit_events`)
	r, err := Open(cut.Options)
	must(t, err)
	for row := 1; row <= 136; row += 3 {
		cut.alter(sharedPath, fmt.Sprintf(`INSERT OR IGNORE INTO audit_events SELECT * FROM later WHERE sequence <= %d`, row))
		must(t, Sync{}.Run(context.Background(), r, func(SyncReport) {}))
	}
	must(t, r.Close())
	same(t, "events", cut.content(), whole.content())
	same(t, "calls that the audit rows prove", len(whole.events(ledger.Query{Actions: []string{"tool.invoked"}})), 36) // the finished rows, less the dispatcher's
}

func TestForksRewindsAndMigrationsCountOnce(t *testing.T) {
	commands := []string{"echo one", "echo two", "echo fork", "echo three", "echo last"}
	check := func(t *testing.T, s *site, commands []string, tokens int64) {
		t.Helper()
		same(t, "commands", s.commands(), commands)
		same(t, "output tokens", s.outputTokens(), tokens)
		same(t, "gaps", s.storeGaps(), nil)
		events := s.events(fromSources)
		for _, e := range events {
			first := e.Command.Command == "echo one" || e.Prompt.Text == "First question"
			if e.Evidence.Attestation != event.Native || first && e.Session.ID != events[0].Session.ID {
				t.Errorf("want it observed, in the session where it happened: %+v", e)
			}
		}
		same(t, "the second agent's answers", len(s.events(ledger.Query{Agents: []string{"second"}, Actions: []string{"agent.message"}})), 1)
	}
	t.Run("2026.7, then migrated", func(t *testing.T) {
		s := newSite(t, "").restore(capturesDir + "/2026.7.1-2/branches")
		s.sync()
		check(t, s, commands, 22)
		must(t, os.RemoveAll(s.Gateway.StateDir))
		s.restore(capturesDir + "/2026.9.6/migrated").sync()
		check(t, s, append(commands, "echo smoke"), 22+798)

		late := newSite(t, "").restore(capturesDir + "/2026.9.6/migrated")
		late.sync()
		check(t, late, append(commands, "echo smoke"), 22+798)
		same(t, "events", late.actions(), s.actions())
	})
	t.Run("2026.9, two agents in a moved file", func(t *testing.T) {
		dir := capturesDir + "/2026.9.6/branches"
		s := newSite(t, "").restore(dir)
		must(t, os.Remove(s.statePath(sharedPath)))
		s.put("openclaw.json", []byte(`{session: {store: "/home/op/.openclaw/moved/all.sqlite"}}`))
		s.put("moved/all.sqlite", contentOf(t, dir, "before-truncation.sqlite"))
		s.sync()
		check(t, s, commands[:4], 18)
		s.put("moved/all.sqlite", contentOf(t, dir, "state/moved/all.sqlite"))
		s.sync()
		check(t, s, commands, 22)
	})
	t.Run("2026.9, found through the shared database", func(t *testing.T) {
		s := newSite(t, "").restore(capturesDir + "/2026.9.6/branches")
		s.sync()
		same(t, "commands", s.commands(), []string{"echo one", "echo two", "echo three", "echo last"})
		lost := s.events(ledger.Query{Sessions: []string{"agent:main:forked"}, Actions: []string{"tool.invoked"}})[0]
		same(t, "the call whose request was truncated away", lost.Evidence.Recovery, event.RecoveryRequest)
	})
}

func TestSyncRecordsGeneratedHistory(t *testing.T) {
	for _, format := range []generated.Format{generated.JSONL, generated.SQLite} {
		t.Run(string(format), func(t *testing.T) {
			t.Parallel()
			s := newSite(t, "")
			want, err := generated.Generate(s.Gateway.StateDir, generated.Options{Format: format, Seed: 7, Bytes: 4e6, Sessions: 20, MaxOutput: 1500})
			must(t, err)
			// An interrupted sync comes first.
			ctx, cancel := context.WithTimeout(context.Background(), 60*time.Millisecond)
			defer cancel()
			if err := Run(ctx, s.Options, Sync{}, func(SyncReport) {}); !errors.Is(err, context.DeadlineExceeded) {
				must(t, err)
			}
			s.sync()
			count, bySender := map[event.Action]int{}, map[string]generated.Tokens{}
			for _, e := range s.events(fromSources) {
				if count[e.Info.Action]++; e.GenAI.Usage != nil && e.Sender.ID != "" {
					u, sum := e.GenAI.Usage, bySender[e.Sender.Key()]
					bySender[e.Sender.Key()] = generated.Tokens{Input: sum.Input + u.Input, Output: sum.Output + u.Output,
						CacheRead: sum.CacheRead + u.CacheRead.Tokens, CacheWrite: sum.CacheWrite + u.CacheCreation.Tokens}
				}
			}
			same(t, "tokens by sender", bySender, want.BySender)
			same(t, "output tokens", s.outputTokens(), want.Tokens.Output)
			for action, n := range map[event.Action]int{
				event.SessionStarted: want.Sessions, event.SessionEnded: want.Retired, event.TurnCompleted: want.Turns, event.PromptSubmitted: want.Turns,
				event.TokenUsage: want.ModelCalls, event.ToolInvoked: want.ToolCalls, event.CommandExecuted: want.Commands, event.FileRead: want.FilesRead,
				event.SubagentStarted: want.Subagents, event.SubagentStopped: want.Subagents, event.Gap: 0,
				event.ApprovalAllowed: want.ApprovalsAllowed, event.ApprovalDenied: want.ApprovalsDenied,
			} {
				same(t, string(action), count[action], n)
			}
		})
	}
}

func TestServeImportsAndFollows(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	lines := sampleLines(t)
	s.put(samplePath, lines[:sampleFirstResult]...)
	stop := s.serve()
	s.put(samplePath, lines[:sampleFirstResult+1]...)
	for patience := time.Now().Add(time.Minute); len(s.commands()) == 0; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(patience) {
			t.Fatal("the recorder does not follow the transcript")
		}
	}
	same(t, "entries that the running recorder finds new", s.sync().Entries, 0)
	s.put(samplePath, lines...)
	stop(nil)
	same(t, "commands after the last pass", s.commands(), sampleCommands)
}
