package openclaw

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"
)

// Gateway is where one OpenClaw gateway keeps its files. Paths are absolute and need not exist.
type Gateway struct {
	StateDir   string
	ConfigPath string
	Profile    string // empty for the default profile

	// ExtensionsDir is scanned for plugins. It is not always in StateDir: it follows
	// OPENCLAW_CONFIG_PATH when that alone is set, and never uses a legacy name.
	ExtensionsDir string

	env gatewayEnv
}

const (
	stateDirName         = ".openclaw"
	configFileName       = "openclaw.json"
	legacyStateDirName   = ".clawdbot"
	legacyConfigFileName = "clawdbot.json"
)

var profileNamePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// Locate finds the gateway that OpenClaw would use in the same environment. profile is its
// --profile flag. stateDir names a gateway outright, so the variables that select one are then
// ignored unless they select that same folder. Either may be empty.
//
// As in OpenClaw, OPENCLAW_PROFILE names the profile but moves no folder; only the flag does.
func Locate(profile, stateDir string, getenv func(string) string) (Gateway, error) {
	if profile != "" && !profileNamePattern.MatchString(profile) {
		return Gateway{}, fmt.Errorf(`profile %q: use up to 64 letters, digits, "_" and "-"`, profile)
	}
	env, err := newGatewayEnv(getenv)
	if err != nil {
		return Gateway{}, err
	}
	if profile != "" {
		env.selectProfile(profile)
	}
	if dir := env.path(stateDir); dir != "" && dir != env.gateway().StateDir {
		env.stateDir, env.configPath, env.profile = dir, "", profile
	}
	return env.gateway(), nil
}

// OtherProfiles lists the other gateways in the same home folder, by profile name.
func (g Gateway) OtherProfiles() []Gateway {
	entries, _ := os.ReadDir(g.env.home) // a home that cannot be listed has none to offer
	var others []Gateway
	for _, entry := range entries {
		name, ok := strings.CutPrefix(entry.Name(), stateDirName+"-")
		if entry.Name() == stateDirName {
			name, ok = "default", true
		}
		if !ok || !profileNamePattern.MatchString(name) {
			continue
		}
		env := g.env
		env.stateDir, env.configPath, env.profile = env.profileDir(name), "", name
		if other := env.gateway(); other.StateDir != g.StateDir && firstExistingPath(other.ConfigPath) != "" {
			others = append(others, other)
		}
	}
	return others
}

// UsesLegacyFolder reports whether the state folder has its old name only because none with the
// new name exists. Making that folder would move the gateway to it.
func (g Gateway) UsesLegacyFolder() bool {
	return g.env.stateDir == "" && filepath.Base(g.StateDir) == legacyStateDirName
}

// RemembersPlugins reports whether the gateway has the database in which it lists its plugins.
func (g Gateway) RemembersPlugins() bool { return firstExistingPath(g.sharedDatabase()) != "" }

func (g Gateway) sharedDatabase() string {
	return filepath.Join(g.StateDir, "state", "openclaw.sqlite")
}

// Path resolves a path from the config as OpenClaw does: "~" is its home. Empty stays empty.
func (g Gateway) Path(path string) string { return g.env.path(path) }

// gatewayEnv is the part of the environment that selects a gateway.
type gatewayEnv struct {
	getenv                        func(string) string
	home                          string
	profile, stateDir, configPath string // OPENCLAW_PROFILE and so on, paths resolved
}

func newGatewayEnv(getenv func(string) string) (gatewayEnv, error) {
	homeVar := func(name string) string {
		if v := strings.TrimSpace(getenv(name)); v != "undefined" && v != "null" {
			return v
		}
		return ""
	}
	env := gatewayEnv{getenv: getenv, home: cmp.Or(homeVar("HOME"), homeVar("USERPROFILE"))}
	if env.home == "" {
		if account, err := user.Current(); err == nil {
			env.home = account.HomeDir
		}
	}
	env.home = env.path(cmp.Or(homeVar("OPENCLAW_HOME"), env.home))
	if env.home == "" {
		return env, errors.New("cannot find OpenClaw's home folder: set HOME or OPENCLAW_HOME")
	}
	env.profile = strings.TrimSpace(getenv("OPENCLAW_PROFILE"))
	env.stateDir = env.path(getenv("OPENCLAW_STATE_DIR"))
	env.configPath = env.path(getenv("OPENCLAW_CONFIG_PATH"))
	return env, nil
}

// selectProfile applies --profile. Variables outrank it, except those that only spell out the
// inherited profile's own paths, as a gateway's service sets them.
func (e *gatewayEnv) selectProfile(name string) {
	inherited := e.profileDir(e.profile)
	if e.stateDir == "" || e.stateDir == inherited {
		e.stateDir = e.profileDir(name)
		if e.configPath == filepath.Join(inherited, configFileName) {
			e.configPath = ""
		}
	}
	e.configPath = cmp.Or(e.configPath, filepath.Join(e.stateDir, configFileName))
	e.profile = name
}

func (e *gatewayEnv) gateway() Gateway {
	current, legacy := e.profileDir(""), filepath.Join(e.home, legacyStateDirName)
	g := Gateway{env: *e, StateDir: cmp.Or(e.stateDir, firstExistingPath(current, legacy), current)}
	if !strings.EqualFold(e.profile, "default") {
		g.Profile = e.profile
	}

	searched, pluginRoot := []string{current, legacy}, current
	if e.stateDir != "" {
		searched, pluginRoot = []string{e.stateDir}, e.stateDir
	} else if e.configPath != "" {
		pluginRoot = filepath.Dir(e.configPath)
	}
	var configs []string
	for _, dir := range searched {
		configs = append(configs, filepath.Join(dir, configFileName), filepath.Join(dir, legacyConfigFileName))
	}
	g.ConfigPath = cmp.Or(e.configPath, firstExistingPath(configs...), filepath.Join(g.StateDir, configFileName))
	g.ExtensionsDir = filepath.Join(pluginRoot, "extensions")
	return g
}

// variable is safe on a Gateway that was filled in by hand.
func (e *gatewayEnv) variable(name string) string {
	if e.getenv == nil {
		return ""
	}
	return e.getenv(name)
}

func (e *gatewayEnv) profileDir(name string) string {
	if name == "" || strings.EqualFold(name, "default") {
		return filepath.Join(e.home, stateDirName)
	}
	return filepath.Join(e.home, stateDirName+"-"+name)
}

func (e *gatewayEnv) path(path string) string {
	path = strings.TrimSpace(path)
	if path == "~" || strings.HasPrefix(path, "~/") || strings.HasPrefix(path, `~\`) {
		path = e.home + path[1:]
	}
	if abs, err := filepath.Abs(path); path != "" && err == nil {
		return abs
	}
	return path
}

func firstExistingPath(paths ...string) string {
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}
