//go:build linux

// Package site runs the clawtrail binary for the benchmarks, and measures what it costs.
// Its functions panic on a failure, which [Main] and [Try] catch.
package site

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/bench/history"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

type failure struct{ error }

// Check ends the benchmark unless err is nil.
func Check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// Must is Check for a call that also returns a value.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

// Failf ends the benchmark.
func Failf(format string, args ...any) { Check(fmt.Errorf(format, args...)) }

// Try returns the failure with which work ended, if it did.
func Try(work func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	work()
	return nil
}

// Main runs a benchmark in a scratch directory, which it then removes.
func Main(run func(scratch string)) {
	log.SetFlags(0)
	err := Try(func() {
		if _, err := os.Stat("bench/live"); err != nil {
			Failf("run this from the root of the repository")
		}
		scratch := Must(os.MkdirTemp("", "bench"))
		defer Remove(scratch)
		run(scratch)
	})
	if err != nil {
		log.Fatal(err)
	}
}

// Remove deletes a file or a tree.
func Remove(path string) { Check(os.RemoveAll(path)) }

// Command prepares a program that cannot outlive the benchmark.
func Command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.SysProcAttr, cmd.Stderr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}, new(bytes.Buffer)
	return cmd
}

func checkExit(cmd *exec.Cmd, err error) {
	if err != nil {
		Failf("%s: %w\n%s", cmd, err, cmd.Stderr)
	}
}

// Output runs cmd and returns what it printed.
func Output(cmd *exec.Cmd) string {
	out, err := cmd.Output()
	checkExit(cmd, err)
	return string(out)
}

// Decode runs cmd and reads the JSON value that it printed.
func Decode[T any](cmd *exec.Cmd) (value T) {
	Check(json.Unmarshal([]byte(Output(cmd)), &value, json.MatchCaseInsensitiveNames(true)))
	return value
}

// Binary returns the path of the given clawtrail, or else builds one in dir.
func Binary(given, dir string) string {
	if given != "" {
		return Must(filepath.Abs(given))
	}
	build := Command("go", "build", "-o", dir, "./cmd/clawtrail")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	Output(build)
	return filepath.Join(dir, "clawtrail")
}

// Node prepares a script of bench/live, under the Node that scripts/tools installs.
func Node(script string, args ...string) *exec.Cmd {
	tools := cmp.Or(os.Getenv("CLAWTRAIL_TOOLS"), filepath.Join(Must(os.UserHomeDir()), ".cache", "clawtrail-tools"))
	return Command(filepath.Join(tools, "node/bin/node"), append([]string{"bench/live/" + script}, args...)...)
}

// Generate writes a history whose files are too old to be still in use.
func Generate(dir string, o history.Options) *history.Truth {
	truth, then := Must(history.Generate(dir, o)), time.Now().Add(-time.Hour)
	Check(filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Chtimes(path, then, then))
	}))
	return truth
}

// A Site is a clawtrail home, with the state directory of its gateway.
type Site struct{ Binary, Home, State string }

// Command prepares a clawtrail command, which inherits no setting.
func (s *Site) Command(args ...string) *exec.Cmd {
	cmd := Command(s.Binary, args...)
	above := filepath.Dir(s.Home)
	cmd.Env = []string{"HOME=" + above, "TMPDIR=" + above, "PATH=/usr/bin:/bin", "TZ=UTC", "CLAWTRAIL_HOME=" + s.Home, "OPENCLAW_STATE_DIR=" + s.State}
	return cmd
}

// Path returns that of a file in the home.
func (s *Site) Path(name string) string { return filepath.Join(s.Home, name) }

// Configure replaces the settings.
func (s *Site) Configure(toml string) {
	Check(os.MkdirAll(s.Home, 0o700))
	Check(os.WriteFile(s.Path("config.toml"), []byte(toml), 0o600))
}

// Totals sums the events that match q.
func (s *Site) Totals(q ledger.Query) (sum ledger.Totals) {
	reader := Must(ledger.Open(s.Home))
	defer reader.Close()
	Check(reader.Totals(q, func(slice *ledger.Slice) { sum.Add(&slice.Totals) }))
	return sum
}

// Size returns the bytes of a file in the home, or zero if it is absent.
func (s *Site) Size(name string) int64 {
	info, err := os.Stat(s.Path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return 0
	}
	return Must(info, err).Size()
}

// Await returns once done holds, which it asks at that interval.
func Await(what string, interval time.Duration, done func() bool) {
	for end := time.Now().Add(30 * time.Minute); !done(); time.Sleep(interval) {
		if time.Now().After(end) {
			Failf("gave up waiting for %s", what)
		}
	}
}

// Fields splits a command line at spaces, and then turns each + into one.
func Fields(line string) []string {
	args := strings.Fields(line)
	for i := range args {
		args[i] = strings.ReplaceAll(args[i], "+", " ")
	}
	return args
}
