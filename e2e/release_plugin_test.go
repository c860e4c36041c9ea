//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/clawtrail/clawtrail/e2e/truth"
)

// output runs a command, which must succeed.
func output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var errs strings.Builder
	cmd.Stderr = &errs
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &errs)
	}
	return string(out)
}

// node prepares a script to run for the host's user, offline.
func (h *host) node(args ...string) *exec.Cmd {
	offline, err := filepath.Abs("rig/no-dns.mjs")
	must(h.t, err)
	cmd := exec.Command(tool(h.t, "node/bin/node"), args...)
	cmd.Env = []string{"HOME=" + h.dir, "PATH=" + tool(h.t, "node/bin") + ":/usr/bin:/bin", "NODE_OPTIONS=--import=" + offline, "DO_NOT_TRACK=1"}
	return cmd
}

func (h *host) openclaw(version string, args ...string) {
	h.t.Helper()
	output(h.t, h.node(append([]string{tool(h.t, "openclaw-"+version+"/node_modules/openclaw/openclaw.mjs")}, args...)...))
}

// installPackage has OpenClaw install or upgrade a package without a terminal, and makes the program in it the host's.
func (h *host) installPackage(version, source string) {
	h.t.Helper()
	args := []string{"plugins", "install", "--force", source}
	if version == modernOpenClaw {
		args = append(args, "--accept-capabilities")
	}
	h.openclaw(version, args...)
	h.program = h.path(".openclaw/extensions/clawtrail/bin/clawtrail")
}

// expect runs clawtrail, which must end with that status and say something that matches pattern.
func (h *host) expect(status int, pattern string, args ...string) {
	h.t.Helper()
	if stdout, stderr, got := h.try(args...); got != status || !regexp.MustCompile(pattern).MatchString(stdout+stderr) {
		h.t.Fatalf("clawtrail %q should end with %d and say %s, but ended with %d:\n%s%s", args, status, pattern, got, stdout, stderr)
	}
}

// OpenClaw's own command is the whole installation.
func TestPluginPackage(t *testing.T) {
	h := newHost(t)
	file := output(t, h.node("../packaging/plugin/pack.mjs", binary(t), runtime.GOOS, runtime.GOARCH, "0.0.1", h.dir))
	h.installPackage(modernOpenClaw, h.path(strings.TrimSpace(file)))
	account := h.playRecorded(play{version: modernOpenClaw, scenario: "smoke", installed: true, entry: "{}", at: func(pause string) {
		if pause == "end" { // the program was not built as that version
			h.expect(0, `(?s)running another version.*allowConversationAccess to true.*restart the gateway`, "status")
		}
	}})
	account.Check(t, h.events(), truth.Want{Live: true})
	h.healthy()

	h.expect(0, `plugin user +ok +installed .*package clawtrail-\w+-\w+ 0\.0\.1`, "status")
	h.expect(0, "left as it is", "install")
	h.expect(1, "openclaw plugins uninstall clawtrail", "uninstall")
}

func TestFixedHomePathsAreRejected(t *testing.T) {
	modules := strings.TrimSpace(output(t, exec.Command("go", "env", "GOMODCACHE")))
	for text, accepted := range map[string]bool{
		`load: {paths: ["/home/alice/plugin"]}`: false,
		"/Users/alice/.openclaw":                false,
		"HOME=/root":                            false,
		`"C:\\Users\\alice"`:                    false,
		"/home/nodejs":                          false,
		"\x00" + modules + "/a.go":              false,
		"~/.openclaw:/home/node/.openclaw":      true,
		"/var/lib/clawtrail/%i/home /srv/root":  true,
	} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "file"), []byte(text), 0o600))
		if out, err := exec.Command("../packaging/check-paths", dir).CombinedOutput(); (err == nil) != accepted {
			t.Errorf("%q: %v\n%s", text, err, out)
		}
	}
	if exec.Command("../packaging/check-paths", "no-such-file").Run() == nil {
		t.Error("a file that is missing passes")
	}
}

func TestExampleConfigIsDisabled(t *testing.T) {
	h := newHost(t)
	example, err := os.ReadFile("../packaging/examples/openclaw.json5")
	must(t, err)
	h.write(".openclaw/openclaw.json", string(example))
	h.run("install")
	h.expect(1, `(?s)config entry +failed +not enabled.*conversation access +ok`, "status")
}
