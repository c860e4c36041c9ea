package openclaw

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// gatewayHome makes a home folder that holds files, and an environment with vars, where "@"
// stands for that folder.
func gatewayHome(t *testing.T, files map[string]string, vars ...string) (home string, getenv func(string) string) {
	t.Helper()
	home = t.TempDir()
	for name, text := range files {
		path := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	env := map[string]string{"HOME": home}
	for _, v := range vars {
		name, value, _ := strings.Cut(v, "=")
		env[name] = strings.ReplaceAll(value, "@", home)
	}
	return home, func(name string) string { return env[name] }
}

func TestLocate(t *testing.T) {
	const service = "OPENCLAW_PROFILE=a OPENCLAW_STATE_DIR=@/.openclaw-a OPENCLAW_CONFIG_PATH=@/.openclaw-a/openclaw.json"
	for _, c := range []struct {
		name, profile, stateDir, env, files string
		want                                string // state folder, config, extensions, profile
	}{
		{name: "default", want: ".openclaw .openclaw/openclaw.json .openclaw/extensions "},
		{name: "profile", profile: "work", want: ".openclaw-work .openclaw-work/openclaw.json .openclaw-work/extensions work"},
		{name: "default profile", profile: "Default", files: ".clawdbot/x", want: ".openclaw .openclaw/openclaw.json .openclaw/extensions "},
		{name: "profile variable moves nothing", env: "OPENCLAW_PROFILE=work", want: ".openclaw .openclaw/openclaw.json .openclaw/extensions work"},
		{name: "home", env: "OPENCLAW_HOME=~/h", want: "h/.openclaw h/.openclaw/openclaw.json h/.openclaw/extensions "},
		{name: "home undefined", env: "OPENCLAW_HOME=undefined", want: ".openclaw .openclaw/openclaw.json .openclaw/extensions "},
		{name: "tilde is OpenClaw's home", env: "OPENCLAW_HOME=@/h OPENCLAW_STATE_DIR=~/s", want: "h/s h/s/openclaw.json h/s/extensions "},
		{name: "variable outranks profile", profile: "work", env: "OPENCLAW_STATE_DIR=@/s", want: "s s/openclaw.json s/extensions work"},
		{name: "profile leaves a service", profile: "b", env: service, want: ".openclaw-b .openclaw-b/openclaw.json .openclaw-b/extensions b"},
		{name: "config alone", env: "OPENCLAW_CONFIG_PATH=@/etc/c.json", want: ".openclaw etc/c.json etc/extensions "},
		{name: "state and config", env: "OPENCLAW_STATE_DIR=@/s OPENCLAW_CONFIG_PATH=@/c.json", want: "s c.json s/extensions "},
		{name: "flag names another gateway", stateDir: "~/s", env: service, want: "s s/openclaw.json s/extensions "},
		{name: "flag names the same gateway", stateDir: "~/s", env: "OPENCLAW_STATE_DIR=@/s OPENCLAW_CONFIG_PATH=@/c.json", want: "s c.json s/extensions "},
		{name: "legacy folder", files: ".clawdbot/clawdbot.json", want: ".clawdbot .clawdbot/clawdbot.json .openclaw/extensions "},
		{name: "legacy config only", files: ".openclaw/x .clawdbot/clawdbot.json", want: ".openclaw .clawdbot/clawdbot.json .openclaw/extensions "},
		{name: "legacy name", stateDir: "~/s", files: "s/clawdbot.json .openclaw/openclaw.json", want: "s s/clawdbot.json s/extensions "},
	} {
		t.Run(c.name, func(t *testing.T) {
			files := map[string]string{}
			for name := range strings.FieldsSeq(c.files) {
				files[name] = "{}"
			}
			home, getenv := gatewayHome(t, files, strings.Fields(c.env)...)
			g, err := Locate(c.profile, c.stateDir, getenv)
			got := strings.Join([]string{g.StateDir, g.ConfigPath, g.ExtensionsDir, g.Profile}, " ")
			if got = filepath.ToSlash(strings.ReplaceAll(got, home+string(filepath.Separator), "")); err != nil || got != c.want {
				t.Errorf("got %q, %v; want %q", got, err, c.want)
			}
		})
	}
}

func TestLocateRefusesBadProfile(t *testing.T) {
	_, getenv := gatewayHome(t, nil)
	for _, name := range []string{"../x", "a b", "-a", strings.Repeat("a", 65)} {
		if _, err := Locate(name, "", getenv); err == nil {
			t.Errorf("profile %q was accepted", name)
		}
	}
}

func TestOtherProfiles(t *testing.T) {
	_, getenv := gatewayHome(t, map[string]string{
		".openclaw/openclaw.json": "", ".openclaw-a/openclaw.json": "", ".openclaw-b/openclaw.json": "",
		".openclaw-no-config/x": "", ".openclaw-b.old/openclaw.json": "",
	})
	g, err := Locate("a", "", getenv)
	if others := g.OtherProfiles(); err != nil || len(others) != 2 || others[0].Profile != "" || others[1].Profile != "b" {
		t.Errorf("got %+v, %v; want the default profile and b", others, err)
	}
}
