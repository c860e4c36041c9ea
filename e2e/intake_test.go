//go:build e2e && linux

package e2e

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/home"
)

// newSandboxHost returns a host with one producer, its recorder, and the folder once that is set up.
func newSandboxHost(t *testing.T) (*host, *server, string) {
	h := newHost(t)
	h.configure("[[intake]]\nproducer = 'box'\n")
	recorder, folder := h.serve(), filepath.Join(h.home(), "intake", "box")
	eventually(t, "the folder", func() bool {
		_, err := os.Stat(filepath.Join(folder, "clawtrail.json"))
		return err == nil
	})
	h.env = append(h.env, "CLAWTRAIL_INTAKE="+folder)
	return h, recorder, folder
}

func awaitDrained(t *testing.T, folder string) {
	eventually(t, "the folder to empty", func() bool {
		waiting, _ := filepath.Glob(filepath.Join(folder, "*.envelope"))
		return len(waiting) == 0
	})
}

// claims returns each claim as its action and exit code or error, in the order of time.
func (h *host) claims() (claims []string) {
	for _, e := range h.events("--source", "intake") {
		end := e.Error.Message
		if e.Command.ExitCode != nil {
			end = strconv.Itoa(*e.Command.ExitCode)
		}
		claims = append(claims, strings.TrimSpace(string(e.Info.Action)+" "+end))
	}
	return claims
}

// The sandbox has its own processes and mounts, sees its folder at another path
// and cannot see the home. Under root it also has another account.
func TestIntakeFromAnotherNamespace(t *testing.T) {
	h, recorder, folder := newSandboxHost(t)
	recorder.kill()
	namespaces, account := []string{"--pid", "--mount", "--fork", "--mount-proc"}, "setpriv --reuid 54321 --regid 54321 --clear-groups"
	if os.Getuid() != 0 {
		namespaces, account = append(namespaces, "--map-root-user"), ""
	}
	inside := h.write("inside.sh", `set -e
		test $$ = 1
		test ! -e "$HOME/.openclaw"
		umask 077
		clawtrail run -- sh -c 'exit 3' mysql -phunter22 || test $? = 3
		echo '{"id":"one","action":"file.created","path":"by-submit"}' | clawtrail submit
		cd /mnt/intake
		echo '{"version":1,"id":"two","action":"file.read","path":"by-hand password=hunter23"}' > 2.envelope.tmp
		chmod 644 2.envelope.tmp && sync 2.envelope.tmp && mv 2.envelope.tmp 2.envelope
		! grep -r hunter22 . || exit 9`)
	sandbox := exec.Command("unshare", append(namespaces, "sh", "-ec", `
		mount -t tmpfs -o mode=755 none /mnt && mkdir /mnt/intake && mount --bind "$1" /mnt/intake
		install -m 755 "$2" "$3" /mnt && mount -t tmpfs none "$HOME" && cd /
		exec `+account+` sh /mnt/inside.sh`, "sh", folder, binary(t), inside)...)
	sandbox.Env = []string{"HOME=" + h.dir, "PATH=/mnt:" + os.Getenv("PATH"), "CLAWTRAIL_INTAKE=/mnt/intake"}
	if out, err := sandbox.CombinedOutput(); err != nil || len(out) > 0 {
		t.Fatalf("the sandbox: %v\n%s", err, out)
	}
	h.serve()
	awaitDrained(t, folder)
	got := h.claims()
	if slices.Sort(got); !slices.Equal(got, []string{"command.executed 3", "file.created", "file.read", "tool.invoked"}) {
		t.Errorf("got %q", got)
	}
	if all := h.run("events", "--json"); strings.Contains(all, "hunter2") || strings.Count(all, `"producer":"box","attestation":"claimed"`) != 4 {
		t.Errorf("got %s", all)
	}
	if table := h.run("events", "--action", "command"); !strings.Contains(table, "claim by box: ran sh -c 'exit 3' mysql -p[REDACTED]") {
		t.Errorf("the table does not show it as a claim:\n%s", table)
	}
	h.run("verify")
}

// startRun starts a shell script under run, and waits for its first line.
func (h *host) startRun(script string) (cmd *exec.Cmd, rest io.Reader) {
	cmd = h.command("run", "--", "sh", "-c", script)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // away from any terminal of the test's
	out, err := cmd.StdoutPipe()
	must(h.t, err)
	must(h.t, cmd.Start())
	lines := bufio.NewReader(out)
	_, err = lines.ReadString('\n')
	must(h.t, err)
	return cmd, lines
}

func TestIntakeRunPassesSignalsThrough(t *testing.T) {
	h, _, folder := newSandboxHost(t)
	for _, c := range []struct {
		script string
		signal syscall.Signal
		want   string
	}{
		{`trap 'exit 7' INT; echo ready; while :; do sleep 0.05; done`, syscall.SIGINT, "exit status 7"},
		{`trap 'exit 8' USR1; echo ready; while :; do sleep 0.05; done`, syscall.SIGUSR1, "exit status 8"},
		{`echo ready; exec sleep 600`, syscall.SIGTERM, "signal: terminated"},
		{`echo ready; exec sleep 600`, syscall.SIGKILL, "signal: killed"},
	} {
		waiting := len(h.claims())
		cmd, rest := h.startRun(c.script)
		eventually(t, "the start to be on record", func() bool { return len(h.claims()) > waiting })
		must(t, cmd.Process.Signal(c.signal))
		_, err := io.ReadAll(rest) // which ends only when the command has
		must(t, err)
		if err := cmd.Wait(); fmt.Sprint(err) != c.want {
			t.Errorf("after %v: got %v, want %s", c.signal, err, c.want)
		}
		awaitDrained(t, folder)
	}
	want := []string{"tool.invoked", "command.executed 7", "tool.invoked", "command.executed 8",
		"tool.invoked", "command.executed signal: terminated", "tool.invoked"}
	if got := h.claims(); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if events := h.events("--source", "intake"); events[1].GenAI.Tool.Call.Request != events[0].Info.ID || events[1].Info.Outcome != event.Failed {
		t.Errorf("the end does not answer the start: %+v", events[1])
	}
}

func TestIntakeRunKeepsTheTerminal(t *testing.T) {
	h, _, _ := newSandboxHost(t)
	cmd := h.command("run", "--", tool(t, "node/bin/node"), "-e", `let n = 0;
		process.on("SIGINT", () => n++ || setTimeout(() => process.exit(40 + n), 500));
		process.stdin.on("data", (line) => console.log(process.stdin.isTTY && process.stdout.isTTY ? "terminal" : "pipe", String(line)));`)
	terminal, err := pty.Start(cmd)
	must(t, err)
	defer terminal.Close()
	fmt.Fprintln(terminal, "typed")
	lines := bufio.NewScanner(terminal)
	for lines.Scan() && !strings.Contains(lines.Text(), " typed") { //nolint:revive // skips the echo
	}
	fmt.Fprint(terminal, "\x03")
	if err := cmd.Wait(); lines.Text() != "terminal typed" || fmt.Sprint(err) != "exit status 41" {
		t.Errorf("want a terminal and one interrupt, got %q and %v", lines.Text(), err)
	}
}

var peakMemory = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// All 32 connections and a folder send what is past the limits, or as costly as the limits allow.
func TestIntakeAndSocketStayWithinMemory(t *testing.T) {
	h, recorder, folder := newSandboxHost(t)
	envelope := func(seq int, content string) string {
		return fmt.Sprintf(`{"seq":%d,"time":1798872893449,"hook":"agent_end","event":{"message":{"content":%s}}}`+"\n", seq, content)
	}
	lines := []byte(envelope(1, `"`+strings.Repeat("x", 17<<20)+`"`) +
		envelope(2, `"`+strings.Repeat("x", 15<<20)+`"`) +
		envelope(3, "["+strings.Repeat("{},", 5<<20)+"{}]") +
		envelope(4, "["+strings.Repeat("{},", 49_000)+"{}]") +
		envelope(5, strings.Repeat("[", 1<<20)) +
		`{"seq":6,"time":1798872893449,"hook":"@goodbye"}` + "\n")
	// Past this much writable memory, the recorder's next allocation fails and it dies.
	must(t, exec.Command("prlimit", "--pid", strconv.Itoa(recorder.Process.Pid), "--data="+strconv.Itoa(512<<20)).Run())
	began := time.Now()
	for i := range 32 {
		path := filepath.Join(folder, fmt.Sprint(i, ".envelope"))
		must(t, os.WriteFile(path+".tmp", nil, 0o600))
		must(t, os.Truncate(path+".tmp", 1<<30))
		must(t, os.Rename(path+".tmp", path))
	}
	var producers sync.WaitGroup
	for i := range 32 {
		conn, err := home.Dial(context.Background(), home.Dir(h.home()).Ingest())
		must(t, err)
		producers.Go(func() {
			defer conn.Close()
			fmt.Fprintf(conn, `{"hello":1,"boot":"b%d"}`+"\n", i)
			_, err := conn.Write(lines)
			for acks := bufio.NewScanner(conn); acks.Scan(); {
				if acks.Text() == `{"ack":6}` {
					return
				}
			}
			t.Errorf("connection %d was not acknowledged: %v", i, err)
		})
	}
	producers.Wait()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", recorder.Process.Pid))
	must(t, err)
	if t.Failed() {
		t.Fatal(recorder.stop())
	}
	awaitDrained(t, folder)
	took := time.Since(began)
	recorder.stop()
	t.Logf("%d MiB in %v, with %v of CPU and a peak of %s KiB", 32*len(lines)>>20, took,
		recorder.ProcessState.UserTime()+recorder.ProcessState.SystemTime(), peakMemory.FindSubmatch(status)[1])
	lost := map[string]int64{}
	for _, e := range h.events("--action", "health.gap") {
		lost[e.Health.Reason] += *e.Health.Count
	}
	if len(lost) != 2 || lost["unreadable"] != 3*32 || lost["too_large"] != 32 {
		t.Errorf("on record: %v", lost)
	}
}
