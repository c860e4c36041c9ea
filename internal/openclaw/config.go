package openclaw

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-json/v2"
	"github.com/joho/godotenv"
)

// Config is the part of a gateway's config that clawtrail needs. Paths are as written, with
// variables filled in; Gateway.Path resolves them.
type Config struct {
	Plugins PluginsConfig `json:"plugins"`
	Agents  AgentsConfig  `json:"agents"`
	Session struct {
		Store         string              `json:"store"`         // may hold {agentId}
		IdentityLinks map[string][]string `json:"identityLinks"` // a person's name to their "channel:id"s
	} `json:"session"`

	// Files are the config file and those that it includes. There are none when it is missing.
	Files []string `json:"-"`
}

// PluginsConfig says which plugins a gateway loads. Ids are trimmed and in lower case, as
// OpenClaw compares them. A nil switch is not set.
type PluginsConfig struct {
	Enabled *bool                  `json:"enabled"`
	Allow   []string               `json:"allow"`
	Deny    []string               `json:"deny"`
	Entries map[string]PluginEntry `json:"entries"`
	Load    struct {
		Paths []string `json:"paths"`
	} `json:"load"`
}

// PluginEntry is the settings of one plugin.
type PluginEntry struct {
	Enabled *bool `json:"enabled"`
	Hooks   struct {
		AllowConversationAccess *bool `json:"allowConversationAccess"`
	} `json:"hooks"`
	Config struct {
		Socket any `json:"socket"` // any other plugin may have one, of any type
	} `json:"config"`
}

// AgentsConfig describes a gateway's agents. Use All for the agents themselves.
type AgentsConfig struct {
	List     []AgentConfig          `json:"list"`    // OpenClaw 2026.7
	Entries  map[string]AgentConfig `json:"entries"` // OpenClaw 2026.9
	Defaults struct {
		Workspace   string `json:"workspace"`
		SystemAgent struct {
			AgentID string `json:"agentId"`
		} `json:"systemAgent"`
	} `json:"defaults"`
}

// AgentConfig is one agent. Workspace and AgentDir are empty unless configured.
type AgentConfig struct {
	ID        string `json:"id"`
	Default   bool   `json:"default"`
	Workspace string `json:"workspace"`
	AgentDir  string `json:"agentDir"`
}

// All returns the agents from whichever form the config uses, with their ids as OpenClaw spells
// them in session keys and folder names. At most one is the default. With none configured there
// is one, "main".
func (a *AgentsConfig) All() []AgentConfig {
	var agents []AgentConfig
	for _, id := range slices.Sorted(maps.Keys(a.Entries)) {
		agent := a.Entries[id]
		agent.ID = id
		agents = append(agents, agent)
	}
	if a.Entries == nil {
		agents = slices.Clone(a.List)
	}
	if len(agents) == 0 {
		agents = []AgentConfig{{}}
	}
	chosen := slices.IndexFunc(agents, func(agent AgentConfig) bool { return agent.Default })
	if chosen < 0 && (a.Entries == nil || len(agents) == 1) {
		chosen = 0
	}
	for i := range agents {
		agents[i].ID, agents[i].Default = canonicalAgentID(agents[i].ID), i == chosen
	}
	return agents
}

var notInAgentID = regexp.MustCompile(`[^a-z0-9_-]+`)

func canonicalAgentID(id string) string {
	id = strings.ToLower(strings.TrimSpace(id))
	if !profileNamePattern.MatchString(id) { // the two kinds of name share one grammar
		id = strings.Trim(notInAgentID.ReplaceAllString(id, "-"), "-")
	}
	return cmp.Or(id[:min(len(id), 64)], "main")
}

// ReadConfig reads the gateway's config with its includes. A missing file is an empty config.
// Errors name a file and a line or a setting, never a value.
func (g Gateway) ReadConfig() (*Config, error) {
	if _, err := os.Stat(g.ConfigPath); errors.Is(err, fs.ErrNotExist) {
		return &Config{}, nil
	}
	loader := configLoader{roots: []string{filepath.Dir(g.ConfigPath)}}
	for _, root := range filepath.SplitList(g.env.variable("OPENCLAW_INCLUDE_ROOTS")) {
		if root = g.Path(root); root != "" {
			loader.roots = append(loader.roots, root)
		}
	}
	tree, err := loader.load([]string{g.ConfigPath}, maxConfigBytes)
	if err != nil {
		return nil, err
	}
	root, ok := tree.(map[string]any)
	if !ok {
		return nil, fmt.Errorf("%s: not a JSON5 object", g.ConfigPath)
	}

	config := &Config{Files: loader.files}
	text, err := json.Marshal(map[string]any{"plugins": root["plugins"], "agents": root["agents"], "session": root["session"]})
	if err == nil {
		err = json.Unmarshal(text, config, json.WithUnmarshalers(g.variableFiller(root)))
	}
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		return nil, fmt.Errorf("%s: %s has the wrong type", g.ConfigPath, strings.Join(slices.Collect(wrong.JSONPointer.Tokens()), "."))
	} else if err != nil {
		return nil, fmt.Errorf("%s: nested too deeply, or not UTF-8", g.ConfigPath)
	}
	config.Plugins.normalize()
	return config, nil
}

func (p *PluginsConfig) normalize() {
	canonical := func(id string) string { return strings.ToLower(strings.TrimSpace(id)) }
	for _, ids := range [][]string{p.Allow, p.Deny} {
		for i := range ids {
			ids[i] = canonical(ids[i])
		}
	}
	for _, id := range slices.Sorted(maps.Keys(p.Entries)) {
		entry := p.Entries[id]
		delete(p.Entries, id)
		p.Entries[canonical(id)] = entry
	}
}

var configVariable = regexp.MustCompile(`\$?\$\{[A-Z_][A-Z0-9_]*\}`)

// variableFiller decodes strings with each ${NAME} filled in from the environment, else .env in
// the state folder, else the config's env block. One that is unset stays, and $${NAME} escapes.
func (g Gateway) variableFiller(root map[string]any) *json.Unmarshalers {
	block, _ := root["env"].(map[string]any)
	vars, _ := block["vars"].(map[string]any)
	dotenvText, _ := readConfigText(filepath.Join(g.StateDir, ".env"), maxIncludeBytes) // optional
	dotenv, _ := godotenv.Unmarshal(dotenvText)
	fill := func(reference string) string {
		if strings.HasPrefix(reference, "$$") {
			return reference[1:]
		}
		name := reference[2 : len(reference)-1]
		direct, _ := block[name].(string)
		listed, _ := vars[name].(string)
		return cmp.Or(g.env.variable(name), dotenv[name], direct, listed, reference)
	}
	return json.UnmarshalFunc(func(text []byte, s *string) error {
		err := json.Unmarshal(text, s)
		*s = configVariable.ReplaceAllStringFunc(*s, fill)
		return err
	})
}

// Workspace returns the one workspace in which the gateway looks for plugins: that of its
// system agent, else of its default agent.
func (g Gateway) Workspace(config *Config) (string, error) {
	agents, defaults := config.Agents.All(), config.Agents.Defaults
	i := slices.IndexFunc(agents, func(agent AgentConfig) bool {
		if id := defaults.SystemAgent.AgentID; id != "" {
			return agent.ID == canonicalAgentID(id)
		}
		return agent.Default
	})
	if i < 0 {
		return "", errors.New("the gateway has several agents and no agents.defaults.systemAgent.agentId, so it loads no workspace's plugins")
	}
	agent := agents[i]
	configured := cmp.Or(agent.Workspace, defaults.Workspace)
	switch {
	case configVariable.MatchString(configured):
		return "", fmt.Errorf("the workspace's path uses %s, which is not set here", configVariable.FindString(configured))
	case agent.Workspace != "" || agent.Default && configured != "":
		return g.Path(configured), nil
	case configured != "":
		return filepath.Join(g.Path(configured), agent.ID), nil
	case !agent.Default:
		return filepath.Join(g.StateDir, "workspace-"+agent.ID), nil
	}
	return g.defaultWorkspace()
}

// defaultWorkspace is the workspace when the config names none. Outside the default profile the
// versions of OpenClaw disagree, and the folder that the gateway has made decides.
func (g Gateway) defaultWorkspace() (string, error) {
	if dir := g.Path(g.env.variable("OPENCLAW_WORKSPACE_DIR")); dir != "" {
		return dir, nil
	}
	since9 := filepath.Join(cmp.Or(g.env.stateDir, g.env.profileDir(g.Profile)), "workspace")
	until7 := filepath.Join(g.env.profileDir(""), strings.TrimSuffix("workspace-"+g.Profile, "-"))
	hasRun := firstExistingPath(filepath.Join(g.StateDir, "agents")) != ""
	switch found := firstExistingPath(since9, until7); {
	case since9 == until7 || found == since9:
		return since9, nil
	case found == until7 && hasRun:
		return until7, nil
	}
	return "", errors.New("the gateway has no workspace yet: start it once, or set agents.defaults.workspace")
}
