//go:build e2e && release && linux

package e2e

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/clawtrail/clawtrail/e2e/truth"
	"github.com/clawtrail/clawtrail/internal/event"
)

// The versions that the last commit is released as, and the steps of the main scenario that an upgrade falls among.
const (
	older, newer = "0.0.1", "0.0.2"
	upgradeSteps = "exec-ok,files,parallel,subagent,secret"
)

var nothingLost = truth.Want{Senders: true, Live: true}

func in(dir string, line ...string) *exec.Cmd {
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Dir = dir
	return cmd
}

// clone clones this repository by its URL, and tags the clone's last commit.
func clone(t *testing.T, dir, version string) {
	root, err := filepath.Abs("..")
	must(t, err)
	output(t, in("", "git", "clone", "--quiet", "--no-tags", "file://"+root, dir))
	output(t, in(dir, "git", "tag", "v"+version))
}

// released returns the path of a file of a release, in whose name "%" is the version.
// Each is built once, in $CLAWTRAIL_RELEASES if that is set.
func released(t *testing.T, version, name string) string {
	dir := filepath.Join(cmp.Or(os.Getenv("CLAWTRAIL_RELEASES"), buildDir), version)
	if _, err := os.Stat(dir); err != nil {
		clone(t, dir, version)
		output(t, in(dir, "env", "ONLY_LINUX_AMD64=1", "scripts/release"))
		output(t, in(dir+"/dist", "sha256sum", "--check", "checksums.txt"))
	}
	return filepath.Join(dir, "dist", strings.ReplaceAll(name, "%", version))
}

// runs waits until the recorder of that version is recording the gateway.
func (h *host) runs(version string) {
	h.t.Helper()
	eventually(h.t, "the recorder of "+version, func() bool {
		out, _, _ := h.try("status")
		return strings.Contains(out, ", version "+version+"\n")
	})
	h.recording()
}

// keptLedger checks, after an uninstall, that the plugin is gone and the ledger whole.
func (h *host) keptLedger(account *truth.Truth, filters ...string) {
	h.t.Helper()
	h.expect(1, "plugin user +failed +not installed", "status")
	if _, err := os.Stat(h.path(".openclaw/extensions/clawtrail")); err == nil {
		h.t.Error("the plugin's folder is still there")
	}
	h.run("verify")
	account.Check(h.t, h.events(filters...), nothingLost)
	h.healthy()
}

// From a file or through npm, and upgraded under the running gateway.
func TestReleasePluginPackage(t *testing.T) {
	const name = "clawtrail-linux-x64-%.tgz"
	for route, prefix := range map[string]string{"file": "", "npm": "npm-pack:"} {
		t.Run(route, func(t *testing.T) {
			onBothVersions(t, func(t *testing.T, h *host, version string) {
				first, second := released(t, older, name), released(t, newer, name)
				install := func(file string) {
					h.installPackage(version, prefix+file)
					h.program = released(t, newer, "linux-amd64_linux_amd64_v1/clawtrail")
				}
				install(first)
				account := h.playRecorded(play{version: version, scenario: "main", installed: true, args: []string{"--only", upgradeSteps}, at: func(pause string) {
					if pause == "before parallel" {
						h.runs(older)
						install(second)
						if version == modernOpenClaw {
							h.runs(newer)
						} else {
							h.expect(0, "(?s)running another version.*restart the gateway", "status")
						}
					}
				}})
				ended := event.Now()
				if version == legacyOpenClaw {
					h.playRecorded(play{version: version, scenario: "smoke", installed: true, at: func(string) { h.runs(newer) }})
				}
				h.expect(0, "package clawtrail-linux-x64 "+newer, "status")
				h.expect(0, "left as it is", "install")
				h.openclaw(version, "plugins", "uninstall", "clawtrail", "--force")
				h.keptLedger(account, "--until", ended.String())
			})
		})
	}
}

// As the README says, from a clone, and upgraded in the middle of a turn.
func TestReleaseFromSource(t *testing.T) {
	h := newHost(t)
	h.program = h.path("bin/clawtrail")
	source := t.TempDir()
	clone(t, source, older)
	build := func() {
		output(t, in(source, "env", "GOBIN="+h.path("bin"), "go", "install", "-buildvcs=true", "./cmd/clawtrail"))
	}
	build()
	account := h.playRecorded(play{version: modernOpenClaw, scenario: "main", args: []string{"--only", upgradeSteps}, at: func(pause string) {
		if pause == "model files 3" {
			h.runs(older)
			output(t, in(source, "git", "tag", "v"+newer))
			build()
			h.run("install")
			h.expect(0, "running another version", "status")
			must(t, syscall.Kill(h.recording(), syscall.SIGTERM))
		}
		if pause == "before parallel" {
			h.runs(newer)
		}
	}})
	h.run("uninstall")
	h.keptLedger(account)
}

// overlay makes what is written under each folder private to the machine.
func (m machine) overlay(dirs ...string) {
	for _, dir := range dirs {
		upper, work := "/opt/overlay"+dir+"/upper", "/opt/overlay"+dir+"/work"
		must(m.t, cmp.Or(os.MkdirAll(upper, 0o755), os.MkdirAll(work, 0o755)))
		must(m.t, syscall.Mount("overlay", dir, "overlay", 0, "lowerdir="+dir+",upperdir="+upper+",workdir="+work))
	}
}

// With the packaged unit, and upgraded in the middle of a turn.
func TestReleaseDeb(t *testing.T) {
	first, second := released(t, older, "clawtrail_%_amd64.deb"), released(t, newer, "clawtrail_%_amd64.deb")
	m := newMachine(t, modernOpenClaw)
	m.overlay("/usr", "/etc", "/var/log")
	must(t, cmp.Or(os.MkdirAll("/var/lib/dpkg", 0o755), os.RemoveAll("/etc/dpkg/dpkg.cfg.d"))) // which may leave man pages out
	const program, gateway, recorder, dir = "/usr/bin/clawtrail", "claw", "clawtrail-claw", "/var/lib/clawtrail/claw"
	const home, socket = dir + "/home", dir + "/socket/ingest.sock"
	m.addUser(gateway, "--user-group")
	asked := func(request string) { m.expect("root", 0, "(?m)^"+request+"$", "/bin/cat", "/opt/systemctl.log") }

	m.expect("root", 0, "", "/usr/bin/dpkg", "--install", first)
	m.expect("root", 0, "clawtrail "+older+`\ncommit +[0-9a-f]{40}\n`, program, "version")
	m.expect("root", 0, `(?s)clawtrail-install - Install the plugin.*--account`, "/usr/bin/man", "clawtrail-install")
	m.expect("root", 0, "__start_clawtrail", "/bin/bash", "-c", ". /usr/share/bash-completion/completions/clawtrail && complete -p clawtrail")
	m.expect("root", 0, "Started the service", program, "service", "install", "--account", gateway)
	m.expect("root", 0, "^$", "/usr/bin/find", "/etc/systemd/system", "/opt", "-maxdepth", "1", "-name", "clawtrail*")
	stop := m.start(gateway, socket)

	must(t, os.Remove("/opt/systemctl.log"))
	account := m.play(gateway, upgradeSteps, func(pause string) {
		switch pause {
		case "model files 3":
			m.expect("root", 0, "", "/usr/bin/dpkg", "--install", second)
			m.expect("root", 0, `^daemon-reload\ntry-restart clawtrail@\*.service\n$`, "/bin/cat", "/opt/systemctl.log")
			m.expect(recorder, 0, "running another version", program, "status", "--home", home)
			stop()
		case "model files 5": // two calls later
			stop = m.start(gateway, socket)
		case "end":
			m.expect(recorder, 0, `(?s)running .*version `+newer+`.*recording`, program, "status", "--home", home)
		}
	})
	stop()

	m.expect("root", 0, "", "/bin/cp", program, "/opt/bin/clawtrail")
	m.expect("root", 0, "", "/usr/bin/dpkg", "--purge", "clawtrail")
	asked("disable --now clawtrail@claw.service")
	m.expect("root", 0, "^$", "/usr/bin/find", "/opt/overlay/usr", "-name", "*clawtrail*")
	m.expect("root", 0, "(?s)Removed the plugin.*The ledger stays", "/opt/bin/clawtrail", "service", "uninstall", "--account", gateway)

	m.expect(recorder, 0, "", "/opt/bin/clawtrail", "verify", "--home", home)
	checkWhole(t, account, m.expect(recorder, 0, "", "/opt/bin/clawtrail", "events", "--json", "--home", home))
}

// checkWhole checks what events --json printed against the rig's account, and that it admits no gap.
func checkWhole(t *testing.T, account *truth.Truth, lines string) {
	t.Helper()
	events := jsonLines[*event.Event](t, lines)
	account.Check(t, events, nothingLost)
	if i := slices.IndexFunc(events, func(e *event.Event) bool { return e.Info.Action == event.Gap }); i >= 0 {
		t.Errorf("a gap: %s", events[i].Message)
	}
}
