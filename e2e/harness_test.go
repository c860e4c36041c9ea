//go:build e2e

// Package e2e tests the clawtrail binary against real programs, as a user runs it.
package e2e

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/recorder"
)

// The OpenClaw versions under test.
const (
	legacyOpenClaw = "2026.7.1-2"
	modernOpenClaw = "2026.9.6"
)

// buildDir holds the binary under test.
var buildDir string

func TestMain(m *testing.M) {
	var err error
	if buildDir, err = os.MkdirTemp("", "clawtrail-bin"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(buildDir) //nolint:errcheck // the tests are over
	m.Run()
}

var build = sync.OnceValues(func() ([]byte, error) {
	cmd := exec.Command("go", "build", "-o", buildDir, "../cmd/clawtrail")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	return cmd.CombinedOutput()
})

// binary returns the path of clawtrail, which is built once.
func binary(t testing.TB) string {
	t.Helper()
	if out, err := build(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	return filepath.Join(buildDir, "clawtrail")
}

// tool returns a path under $CLAWTRAIL_TOOLS, such as "node/bin/node". A missing tool fails the test.
func tool(t testing.TB, path string) string {
	t.Helper()
	user, _ := os.UserHomeDir()
	path = filepath.Join(cmp.Or(os.Getenv("CLAWTRAIL_TOOLS"), filepath.Join(user, ".cache", "clawtrail-tools")), path)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("a tool is missing, which scripts/tools installs: %v", err)
	}
	return path
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually waits until done holds. Its limit is far beyond what a loaded machine needs.
func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for end := time.Now().Add(2 * time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// jsonLines decodes one value a line.
func jsonLines[T any](t testing.TB, text string) []T {
	t.Helper()
	var values []T
	for line := range strings.Lines(text) {
		var value T
		if err := json.Unmarshal([]byte(line), &value, event.Lenient); err != nil {
			t.Fatalf("%v in %s", err, line)
		}
		values = append(values, value)
	}
	return values
}

// A host is one user's home directory, with a gateway's state and clawtrail's ledger in their default places.
type host struct {
	t   testing.TB
	dir string
	env []string // more variables for clawtrail, which inherits none

	program string // clawtrail, if not the one built from this checkout
}

// newHost makes an empty host. With $CLAWTRAIL_KEEP set to a directory, it is made there and left behind.
func newHost(t testing.TB) *host {
	t.Helper()
	keep := os.Getenv("CLAWTRAIL_KEEP")
	dir, err := os.MkdirTemp(keep, "host") // shorter than t.TempDir, so that sockets fit in it
	must(t, err)
	if keep == "" {
		t.Cleanup(func() { _ = os.RemoveAll(dir) })
	} else {
		t.Log("keeping", dir)
	}
	return &host{t: t, dir: dir}
}

func (h *host) path(name string) string { return filepath.Join(h.dir, name) }

// home returns the directory of the ledger.
func (h *host) home() string { return h.path(".openclaw/clawtrail") }

// write makes a file in the host, and returns its path.
func (h *host) write(name, text string) string {
	h.t.Helper()
	path := h.path(name)
	must(h.t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(h.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// configure writes clawtrail's settings.
func (h *host) configure(toml string) { h.write(".openclaw/clawtrail/config.toml", toml) }

// command prepares a clawtrail command.
func (h *host) command(args ...string) *exec.Cmd {
	program := h.program
	if program == "" {
		program = binary(h.t)
	}
	cmd := exec.Command(program, args...)
	cmd.Dir = h.dir
	cmd.Env = append([]string{"HOME=" + h.dir, "PATH=/usr/bin:/bin", "TZ=UTC"}, h.env...)
	return cmd
}

// try runs clawtrail to its end.
func (h *host) try(args ...string) (stdout, stderr string, status int) {
	h.t.Helper()
	var out, errs strings.Builder
	cmd := h.command(args...)
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); cmd.ProcessState == nil {
		h.t.Fatal(err)
	}
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

// run runs clawtrail, which must succeed, and returns its output.
func (h *host) run(args ...string) string {
	h.t.Helper()
	stdout, stderr, status := h.try(args...)
	if status != 0 {
		h.t.Fatalf("clawtrail %s: status %d\n%s%s", strings.Join(args, " "), status, stdout, stderr)
	}
	return stdout
}

// events returns the recorded events that pass the filters, oldest first.
func (h *host) events(filters ...string) []*event.Event {
	h.t.Helper()
	return jsonLines[*event.Event](h.t, h.run(append([]string{"events", "--json"}, filters...)...))
}

// recorderPID returns the pid that the host's recorder reports, or 0 if none answers.
func (h *host) recorderPID() int {
	status, _ := recorder.ReadStatus(context.Background(), home.Dir(h.home()))
	return status.PID
}

// A server is a running clawtrail serve.
type server struct {
	*exec.Cmd
	t     testing.TB
	ended chan struct{}
	log   bytes.Buffer
}

// serve starts a recorder and waits until it answers. It is stopped at the end of the test at the latest.
func (h *host) serve() *server {
	h.t.Helper()
	s := &server{Cmd: h.command("serve"), t: h.t, ended: make(chan struct{})}
	s.Stdout, s.Stderr = &s.log, &s.log
	must(h.t, s.Start())
	go func() {
		_ = s.Wait() // stop reads the status
		close(s.ended)
	}()
	h.t.Cleanup(s.kill)
	eventually(h.t, "the recorder to answer", func() bool {
		select {
		case <-s.ended:
			h.t.Fatalf("clawtrail serve: %v\n%s", s.ProcessState, &s.log)
		default:
		}
		return h.recorderPID() == s.Process.Pid
	})
	return s
}

// stop ends the recorder as a service manager does, and returns what it logged.
func (s *server) stop() string {
	s.t.Helper()
	must(s.t, s.Process.Signal(syscall.SIGTERM))
	if <-s.ended; !s.ProcessState.Success() {
		s.t.Errorf("clawtrail serve: %v\n%s", s.ProcessState, &s.log)
	}
	return s.log.String()
}

// kill ends the recorder as a crash does.
func (s *server) kill() {
	_ = s.Process.Kill() // it may have ended
	<-s.ended
}

// A play is one run of the rig.
type play struct {
	version  string
	scenario string   // a name in rig/scenarios, without .json
	args     []string // more options for drive.mjs
	// entry is the plugin's entry in the gateway's config, as JSON. The default is the one that install advises.
	entry string
	// installed says that the plugin is there already.
	installed bool
	// at is called at each of the rig's pauses, and the rig waits for it. See rig/README.md.
	at func(pause string)
}

// play installs the plugin, plays a scenario through a real gateway and stops that.
// It returns the path of the rig's account, which the host's next play replaces.
func (h *host) play(p play) string {
	h.t.Helper()
	if !p.installed {
		h.run("install")
	}
	entry := cmp.Or(p.entry, `{"enabled": true, "hooks": {"allowConversationAccess": true}}`)
	cmd := exec.Command(tool(h.t, "node/bin/node"), append([]string{
		"rig/drive.mjs", tool(h.t, "openclaw-"+p.version+"/node_modules/openclaw"), h.dir, "--no-capture", "--pause",
		"--scenario", "rig/scenarios/" + p.scenario + ".json",
		"--config", h.write("entry.json", `{"plugins": {"entries": {"clawtrail": `+entry+`}}}`),
	}, p.args...)...)
	return drive(h.t, cmd, h.dir, p.at)
}

// drive runs the rig, which was given --pause and the scratch directory dir. It returns the path of the rig's account.
func drive(t testing.TB, cmd *exec.Cmd, dir string, at func(pause string)) string {
	t.Helper()
	var log, errs strings.Builder
	cmd.Stderr = &errs
	resume, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	must(t, errors.Join(inErr, outErr, cmd.Start()))
	defer func() {
		resume.Close() // after a failure at a pause, this makes the rig stop its gateway
		if err := cmd.Wait(); err != nil {
			gateway, _ := os.ReadFile(filepath.Join(dir, "out/gateway.log"))
			t.Fatalf("the rig: %v\n%s%s\nThe end of the gateway's log:\n%s", err, &log, &errs, gateway[max(0, len(gateway)-4000):])
		}
	}()
	for lines := bufio.NewScanner(out); lines.Scan(); {
		pause, paused := strings.CutPrefix(lines.Text(), "pause ")
		if !paused {
			fmt.Fprintln(&log, lines.Text())
			continue
		}
		if at != nil {
			at(pause)
		}
		fmt.Fprintln(resume)
	}
	return filepath.Join(dir, "out/run.json")
}
