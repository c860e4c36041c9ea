package recorder

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-json/v2"
	"github.com/google/go-cmp/cmp"
	"zombiezen.com/go/sqlite"
	"zombiezen.com/go/sqlite/sqlitex"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

const (
	capturesDir  = "../../testdata/captures"
	mainDatabase = "agents/main/agent/openclaw-agent.sqlite"
	sharedPath   = "state/openclaw.sqlite"
)

var fromSources = ledger.Query{Sources: event.Plugin | event.Poll}

// restore makes a copy of a capture's state the gateway's.
func (s *site) restore(capture string) *site {
	must(s.t, os.CopyFS(s.Gateway.StateDir, os.DirFS(filepath.Join(capture, "state"))))
	return s
}

func (s *site) statePath(name string) string { return filepath.Join(s.Gateway.StateDir, name) }

func (s *site) put(name string, data ...[]byte) {
	must(s.t, os.MkdirAll(filepath.Dir(s.statePath(name)), 0o700))
	must(s.t, os.WriteFile(s.statePath(name), bytes.Join(data, nil), 0o600))
}

func contentOf(t testing.TB, path ...string) []byte {
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return data
}

// open opens one of the gateway's databases as the gateway would.
func (s *site) open(name string) *sqlite.Conn {
	conn, err := sqlite.OpenConn(s.statePath(name))
	must(s.t, err)
	return conn
}

func (s *site) alter(name, script string) {
	conn := s.open(name)
	defer conn.Close()
	must(s.t, sqlitex.ExecuteScript(conn, script, nil))
}

func (s *site) sync() SyncReport { s.t.Helper(); return s.syncFrom("") }

func (s *site) syncFrom(dir string) (last SyncReport) {
	s.t.Helper()
	must(s.t, Run(context.Background(), s.Options, Sync{From: dir}, func(r SyncReport) { last = r }))
	return last
}

func (r SyncReport) errors() (all []string) {
	for _, store := range r.Stores {
		all = append(all, store.Errors...)
	}
	return all
}

func (s *site) size() int64 {
	status, err := savedStatus(s.Home)
	must(s.t, err)
	return status.Records
}

// content returns the events without what differs from ledger to ledger, in the order of their ids.
func (s *site) content() (lines []string) {
	for _, e := range s.events(fromSources) {
		e.Sequence, e.Content.Hash, e.Info.Replaces = 0, "", event.ID{}
		line, err := json.Marshal(e, event.Lenient)
		must(s.t, err)
		lines = append(lines, e.Info.ID.String()+string(line))
	}
	slices.Sort(lines)
	return lines
}

// actions returns each event's id and action.
func (s *site) actions() (lines []string) {
	for _, e := range s.events(fromSources) {
		lines = append(lines, fmt.Sprint(e.Info.ID, " ", e.Info.Action, " ", e.Session.ID, " ", e.Turn.ID))
	}
	slices.Sort(lines)
	return lines
}

func (s *site) commands() (commands []string) {
	for _, e := range s.events(ledger.Query{Actions: []string{"command.executed"}}) {
		commands = append(commands, e.Command.Command)
	}
	return commands
}

func (s *site) outputTokens() (n int64) {
	for _, e := range s.events(ledger.Query{Actions: []string{"token.usage"}}) {
		if e.GenAI.Usage != nil {
			n += e.GenAI.Usage.Output
		}
	}
	return n
}

// storeGaps describes each gap by its reason, the end of its place and its count.
func (s *site) storeGaps() (gaps []string) {
	for _, e := range s.events(ledger.Query{Actions: []string{"health"}}) {
		gap := e.Health.Reason + " " + filepath.Base(e.Health.Place)
		if e.Health.Count != nil {
			gap += fmt.Sprint(" ", *e.Health.Count)
		}
		gaps = append(gaps, gap)
	}
	slices.Sort(gaps)
	return gaps
}

func same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// fingerprint lists every file under dir with its time and hash.
func fingerprint(t testing.TB, dir string) (files []string) {
	must(t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && !d.IsDir() {
			info, _ := d.Info()
			files = append(files, fmt.Sprintf("%s %s %x", strings.TrimPrefix(path, dir), info.ModTime(), sha256.Sum256(contentOf(t, path))))
		}
		return err
	}))
	return files
}
