//go:build e2e && linux

package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/clawtrail/clawtrail/e2e/truth"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/service"
)

// systemctl stands in for systemd's, which does not run here. It notes what it is asked, and starts nothing.
const systemctl = `#!/bin/sh
echo "$@" >> /opt/systemctl.log
`

// A machine is this one with empty folders where services are set up. Only the test's goroutine, and what it starts, sees it.
type machine struct {
	t              *testing.T
	node, openclaw string
}

// newMachine makes one with that version of OpenClaw, and any more tools.
func newMachine(t *testing.T, version string, more ...string) machine {
	node, openclaw := tool(t, "node"), tool(t, "openclaw-"+version)
	runtime.LockOSThread() // for good, so that the thread ends with the test
	must(t, syscall.Unshare(syscall.CLONE_NEWNS))
	must(t, syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""))
	sources := map[string]*os.File{} // opened first, as they may be under a folder that gets covered
	places := map[string]string{"/opt/rig": "rig", "/opt/download": buildDir}
	for _, path := range append(more, node, openclaw) {
		places[path] = path
	}
	for place, path := range places {
		source, err := os.Open(path)
		must(t, err)
		defer source.Close()
		sources[place] = source
	}
	covered := []string{"/opt", "/run", "/home", "/var/lib", "/etc/systemd/system"}
	// Node knows its own path, so the tools stay where they are, and what hides them from other users is covered.
	for dir := filepath.Dir(node); dir != "/"; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && info.Mode()&0o001 == 0 {
			covered = slices.Insert(covered, 0, dir)
		}
	}
	for _, dir := range covered {
		must(t, os.MkdirAll(dir, 0o755))
		must(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, "mode=755"))
	}
	for place, source := range sources {
		must(t, os.MkdirAll(place, 0o755))
		must(t, syscall.Mount(fmt.Sprintf("/proc/self/fd/%d", source.Fd()), place, "", syscall.MS_BIND, ""))
	}
	must(t, errors.Join(os.MkdirAll("/run/systemd/system", 0o755), os.Mkdir("/opt/bin", 0o755), os.WriteFile("/opt/bin/systemctl", []byte(systemctl), 0o755)))
	return machine{t, node + "/bin/node", openclaw + "/node_modules/openclaw"}
}

// command prepares a command line for an account.
func (m machine) command(account string, line ...string) *exec.Cmd {
	m.t.Helper()
	found, err := user.Lookup(account)
	must(m.t, err)
	cmd, err := service.AsAccount(found, line[0], line[1:]...)
	must(m.t, err)
	cmd.Env = append(cmd.Env, "PATH=/opt/bin:/usr/sbin:/usr/bin:/bin")
	return cmd
}

// expect runs a command line, which must end with that status and say something that matches pattern.
func (m machine) expect(account string, status int, pattern string, line ...string) string {
	m.t.Helper()
	cmd := m.command(account, line...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status || !regexp.MustCompile(pattern).Match(out) {
		m.t.Fatalf("%s ran %q, which should end with %d and say %s: %v\n%s", account, line, status, pattern, err, out)
	}
	return string(out)
}

func (m machine) removeAtEnd(account string) {
	m.t.Cleanup(func() {
		if _, err := user.Lookup(account); err == nil {
			m.expect("root", 0, "", "/usr/sbin/userdel", account)
		}
	})
}

func (m machine) addUser(name string, options ...string) {
	m.removeAtEnd(name)
	m.expect("root", 0, "", append([]string{"/usr/sbin/useradd", "--create-home", "--no-log-init", name}, options...)...)
}

// start checks the unit of a service, and runs its command as its user. It returns the function that stops that.
func (m machine) start(name, socket string) (stop func()) {
	unit := "clawtrail@" + name + ".service"
	m.expect("root", 0, `^$`, "/usr/bin/systemd-analyze", "verify", unit)
	m.expect("root", 0, "", "/usr/bin/systemd-analyze", "security", "--offline=true", "--threshold=25", unit)
	text, err := os.ReadFile("/etc/systemd/system/" + unit)
	if err != nil {
		text, err = os.ReadFile("/usr/lib/systemd/system/clawtrail@.service")
	}
	must(m.t, err)
	value := func(key string) string {
		return strings.ReplaceAll(string(regexp.MustCompile(`(?m)^` + key + `=(.*)$`).FindSubmatch(text)[1]), "%i", name)
	}
	variables, err := os.ReadFile(value("EnvironmentFile"))
	must(m.t, err)
	text = append(text, variables...)
	var log strings.Builder
	cmd := m.command(value("User"), strings.Fields(os.Expand(value("ExecStart"), value))...)
	cmd.Stderr = &log
	must(m.t, cmd.Start())
	stop = func() {
		if cmd.ProcessState == nil {
			if err := errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()); err != nil || strings.Contains(log.String(), "level=ERROR") {
				m.t.Errorf("%s: %v\n%s", unit, err, &log)
			}
		}
	}
	m.t.Cleanup(stop)
	eventually(m.t, unit+" to listen", func() bool {
		info, err := os.Stat(socket)
		return err == nil && info.Mode()&0o006 != 0
	})
	return stop
}

// rig returns the command line that plays steps of the main scenario in dir.
func (m machine) rig(dir, steps string) []string {
	must(m.t, os.WriteFile("/opt/entry.json", []byte(`{"plugins": {"entries": {"clawtrail": {"enabled": true, "hooks": {"allowConversationAccess": true}}}}}`), 0o644))
	return []string{m.node, "/opt/rig/drive.mjs", m.openclaw, dir, "--no-capture", "--pause", "--only", steps, "--config", "/opt/entry.json"}
}

// play plays those steps through a gateway of account.
func (m machine) play(account, steps string, at func(pause string)) *truth.Truth {
	dir := "/home/" + account
	return truth.Load(m.t, drive(m.t, m.command(account, m.rig(dir, steps)...), dir, at))
}

func TestSeparateAccount(t *testing.T) {
	binary(t) // before the machine hides Go's caches
	m := newMachine(t, legacyOpenClaw)
	const download = "/opt/download/clawtrail"
	gateway := fmt.Sprintf("ctg%d", os.Getpid())
	colleague, recorder, unit := gateway+"c", "clawtrail-"+gateway, "clawtrail@"+gateway
	dir, program := "/var/lib/clawtrail/"+gateway, "/opt/clawtrail/"+gateway+"/clawtrail"
	home, socket := dir+"/home", dir+"/socket/ingest.sock"
	m.addUser(gateway, "--user-group")
	m.addUser(colleague, "--gid", gateway)
	m.removeAtEnd(recorder)
	m.removeAtEnd(recorder + "-work")

	m.expect("root", 1, "runs as root", download, "service", "install", "--account", "root")
	m.expect("root", 0, "(?s)Started the service "+unit+".*Installed the plugin", download, "service", "install", "--account", gateway)
	m.expect("root", 0, "(?m)^enable "+unit+"\nstart "+unit, "/bin/cat", "/opt/systemctl.log")
	m.expect(gateway, 1, `recorder process +failed +unreachable`, program, "status")
	m.expect(gateway, 1, "only root", program, "service", "uninstall", "--account", gateway)
	stop := m.start(gateway, socket)

	events := func() []*event.Event {
		return jsonLines[*event.Event](t, m.expect(recorder, 0, "", program, "events", "--json", "--home", home))
	}
	played := m.play(gateway, "approve,deny", func(pause string) {
		if pause != "end" {
			return
		}
		eventually(t, "the plugin's child to send the stores, by which the approver is settled", func() bool {
			return slices.ContainsFunc(events(), func(e *event.Event) bool {
				return e.Info.Action == event.ApprovalDenied && e.Approval.By.ID != "" && e.Evidence.Sources&event.Poll != 0
			})
		})
		m.expect(recorder, 0, `(?s)gateway account +info +separate.*recorder gateway +ok +recording.*source gateway:`, program, "status", "--home", home)
		m.expect(gateway, 0, `(?s)process +ok +under another account.*not visible from here.*source agents/guarded/sessions +ok`, program, "status")
	})
	m.expect(gateway, 0, `agents/guarded/sessions +1 `, program, "sync")
	recorded := events()
	played.Check(t, recorded, truth.Want{Senders: true, Live: true, Approvals: true, Approvers: true})
	m.expect(gateway, 0, "", "/bin/cp", "-r", "/home/"+gateway+"/.openclaw", "/home/"+gateway+"/backup")
	m.expect(gateway, 0, `agents/guarded/sessions +1 `, program, "sync", "--from", "~/backup")
	if again := events(); len(again) != len(recorded) {
		t.Errorf("a backup of the same history made %d events of %d", len(again), len(recorded))
	}

	// What each account cannot do.
	for _, name := range []string{"ledger.db", "ledger.key", "config.toml", "control.sock"} {
		m.expect(gateway, 1, "Permission denied", "/bin/cat", home+"/"+name)
	}
	for _, command := range [][]string{{"events"}, {"checkpoint"}, {"prune", "--older-than", "1min"}, {"erase", "--sender", "telegram:1001"}} {
		m.expect(gateway, 1, "recorded under another account", append([]string{program}, command...)...)
		m.expect(gateway, 1, "permission denied", append([]string{program, "--home", home}, command...)...)
	}
	m.expect(gateway, 0, `^$`, "/usr/bin/find", "/opt/clawtrail", "/var/lib/clawtrail", "/etc/systemd/system",
		"-path", home, "-prune", "-o", "-writable", "-not", "-path", socket, "-print")
	m.expect(recorder, 1, "", "/usr/bin/test", "-w", program)
	m.expect(recorder, 1, "Permission denied", "/bin/cat", "/home/"+gateway+"/.openclaw/openclaw.json")
	m.expect(colleague, 1, "only user .* may submit", program, "sync", "--socket", socket, "--from", "/opt/rig")
	m.expect("nobody", 1, "permission denied", program, "sync", "--socket", socket, "--from", "/opt/rig")

	// Repairing the plugin leaves it pointed at the service, and the config's own socket is noticed.
	m.expect(gateway, 0, "(?s)up to date.*sends to the recorder at "+socket, program, "install")
	must(t, os.WriteFile("/home/"+gateway+"/.openclaw/openclaw.json", []byte(`{plugins: {entries: {clawtrail: {enabled: true, config: {socket: "/opt/none.sock"}}}}}`), 0o600))
	m.expect(gateway, 1, `unreachable .*/opt/none.sock`, program, "status")

	// Root installs the plugin alone for another account.
	m.expect("root", 1, "cannot run "+download, download, "install", "--account", colleague)
	m.expect(colleague, 1, "only root", program, "install", "--account", gateway)
	m.expect("root", 0, "Installed the plugin in /home/"+colleague+"/.openclaw-work/", program, "install", "--account", colleague, "--profile", "work")
	m.expect(colleague, 1, "plugin user +ok +installed", program, "status", "--profile", "work")
	m.expect("root", 0, "Removed the plugin", program, "uninstall", "--account", colleague, "--profile", "work")

	// A second gateway, whose settings are not left behind unasked.
	work := "/home/" + gateway + "/.openclaw-work/clawtrail"
	m.expect(gateway, 0, "", "/bin/sh", "-c", `mkdir -p "$0" && echo 'content = "metadata"' > "$0/config.toml"`, work)
	second := []string{download, "service", "install", "--account", gateway, "--profile", "work"}
	m.expect("root", 1, "another --name", append(second, "--name", gateway)...)
	m.expect("root", 1, "--settings", second...)
	m.expect("root", 0, "Kept: who did what and when", append(second, "--settings", work+"/config.toml")...)
	m.start(gateway+"-work", dir+"-work/socket/ingest.sock")
	m.expect(recorder+"-work", 1, "permission denied", program, "events", "--home", home)
	m.expect(recorder+"-work", 1, "never connected", program, "status", "--home", dir+"-work/home")

	stop()
	m.expect(recorder, 1, `recorder process +failed +not running`, program, "status", "--home", home)
	m.expect("root", 0, "(?s)Removed the plugin.*The ledger stays", download, "service", "uninstall", "--account", gateway)
	for _, path := range []string{program, filepath.Dir(socket), "/etc/systemd/system/" + unit + ".service", "/home/" + gateway + "/.openclaw/extensions/clawtrail"} {
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s is still there", path)
		}
	}
	for range 2 { // the second is an upgrade
		m.expect("root", 0, "Started", download, "service", "install", "--account", gateway)
	}
	m.expect(recorder, 0, "", program, "verify", "--home", home)
	if kept := events(); len(kept) < len(recorded) {
		t.Errorf("%d of %d events are left", len(kept), len(recorded))
	}
}
