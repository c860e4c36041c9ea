//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/klauspost/compress/zstd"
	"zombiezen.com/go/sqlite"
	"zombiezen.com/go/sqlite/sqlitex"
)

// The planted scenario puts "planted", the round and the name of the place into each of these places,
// and beside that a secret with plantedSecret in it.
var plantedPlaces = []string{
	"prompt", "reply", "reasoning", "command", "cwd", "output", "read", "path", "content", "edit", "added", "patch",
	"argument", "mcperror", "missing", "task", "label", "report", "cron", "modelerror",
}

const (
	plantedSecret   = "hushhush"
	plantedCommands = 18 // in a round; most are there to fill a block, so that it gets compressed
)

// A haystack holds contents by where they were found.
type haystack map[string][]byte

// addFiles adds every file under dir as it is, and each value in a database apart, decompressed too.
// SQLite splits a long value across pages, where a search of the file could miss it.
func (stack haystack) addFiles(t testing.TB, dir string) haystack {
	t.Helper()
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		// The installer's copy of the program holds no recorded text.
		if err != nil || !entry.Type().IsRegular() || entry.Name() == "clawtrail-copy" {
			return err
		}
		if stack[path], err = os.ReadFile(path); bytes.HasPrefix(stack[path], []byte("SQLite format 3")) {
			stack.addValues(t, path)
		}
		return err
	}))
	return stack
}

func (stack haystack) addValues(t testing.TB, path string) {
	db, err := sqlite.OpenConn(path, sqlite.OpenReadOnly)
	must(t, err)
	defer db.Close()
	decoder, err := zstd.NewReader(nil)
	must(t, err)
	defer decoder.Close()
	each := func(query string, row func(*sqlite.Stmt) error) error {
		return sqlitex.ExecuteTransient(db, query, &sqlitex.ExecOptions{ResultFunc: row})
	}
	must(t, each(`SELECT name FROM sqlite_schema WHERE type = 'table'`, func(table *sqlite.Stmt) error {
		place := path + ", table " + table.ColumnText(0)
		return each(`SELECT * FROM "`+table.ColumnText(0)+`"`, func(row *sqlite.Stmt) (err error) {
			for i := 0; i < row.ColumnCount() && err == nil; i++ {
				value := row.ColumnText(i)
				if stack[place] = append(stack[place], value...); strings.HasPrefix(value, "\x28\xb5\x2f\xfd") {
					stack[place+", decompressed"], err = decoder.DecodeAll([]byte(value), stack[place+", decompressed"])
				}
			}
			return err
		})
	}))
}

// find returns each place that holds text, with what surrounds it there.
func (stack haystack) find(text string) (found string) {
	for place, data := range stack {
		if i := bytes.Index(data, []byte(text)); i >= 0 {
			found += fmt.Sprintf("\n%s: %q", place, data[max(0, i-120):min(len(data), i+120)])
		}
	}
	return found
}

func (stack haystack) lacks(t testing.TB, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if found := stack.find(text); found != "" {
			t.Errorf("%q was kept:%s", text, found)
		}
	}
}

// ours returns all that clawtrail has written on the host.
func (h *host) ours() haystack {
	return haystack{"the gateway's log": []byte(h.logged())}.addFiles(h.t, h.home()).addFiles(h.t, h.path(".openclaw/extensions/clawtrail"))
}

// The first round is recorded in the redacted mode, and the second, with other text, in the metadata mode.
func TestGatewayKeepsOnlyWhatTheModeAllows(t *testing.T) {
	onBothVersions(t, func(t *testing.T, h *host, version string) {
		awaitRound := func(n int) {
			eventually(t, "the round's last command", func() bool { return len(h.events("--action", "command.executed")) >= n*plantedCommands })
		}
		h.playRecorded(play{version: version, scenario: "planted", args: []string{"--rounds", "2"}, at: func(pause string) {
			switch pause {
			case "before prepare2":
				awaitRound(1)
				h.run("sync")
				ours := h.ours()
				ours.lacks(t, plantedSecret)
				for _, place := range plantedPlaces {
					if ours.find("planted1"+place) == "" {
						t.Errorf("the search does not find the %s, which the redacted mode keeps", place)
					}
				}
				for _, where := range []string{"ledger.db-wal: ", "decompressed: "} {
					if !strings.Contains(ours.find("planted1"), where) {
						t.Errorf("the search finds nothing in %q", where)
					}
				}
				h.configure(`content = "metadata"`)
				pid := h.recording()
				must(t, syscall.Kill(pid, syscall.SIGTERM))
				awaitEnd(t, pid)
				h.recording()
			case "end":
				awaitRound(2)
				h.ours().lacks(t, plantedSecret, "planted2")
			}
		}})
		h.run("sync")
		h.ours().lacks(t, plantedSecret, "planted2")
		if (haystack{}).addFiles(t, h.path("workspace")).find(plantedSecret) == "" {
			t.Error("the search does not find the secrets that the agent wrote to its workspace")
		}

		// The stores alone, into a ledger that was never in another mode.
		for mode, absent := range map[string][]string{"redacted": {plantedSecret}, "metadata": {plantedSecret, "planted", h.path("workspace")}} {
			dir := filepath.Dir(h.write(mode+"/config.toml", `content = "`+mode+`"`))
			said := h.run("sync", "--home", dir)
			if n := len(h.events("--home", dir, "--action", "command.executed")); n != 2*plantedCommands {
				t.Errorf("sync in the %s mode found %d commands, want %d", mode, n, 2*plantedCommands)
			}
			haystack{"what sync printed": []byte(said)}.addFiles(t, dir).lacks(t, absent...)
		}
	})
}
