package openclaw

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	agentDatabaseName = "openclaw-agent.sqlite"
	sessionIndexName  = "sessions.json"
	// migrationArchive, beside a folder of sessions, is where their files go once they are in a database.
	migrationArchive = "session-sqlite-import-archive"
)

// At returns the gateway whose state is in another folder, such as a backup.
func (g Gateway) At(stateDir string) Gateway {
	if stateDir == "" || stateDir == g.StateDir {
		return g
	}
	g.env.stateDir, g.env.configPath = stateDir, ""
	return g.env.gateway()
}

// HasAgents reports whether the gateway keeps its agents' stores here, where they can be read.
func (g Gateway) HasAgents() bool {
	entries, _ := os.ReadDir(filepath.Join(g.StateDir, "agents")) // what cannot be listed is no source
	return len(entries) > 0
}

// storePaths lists where a gateway may keep transcripts. Not all of them exist.
type storePaths struct {
	gateway   Gateway
	folders   []folderPath
	databases []string
}

type folderPath struct {
	path  string
	agent string // empty if several may share it
	index string // the path of its sessions.json
}

// findStores looks in the default places too when the config names others, as they may hold older history.
func (p *pass) findStores() *storePaths {
	g := p.gateway
	found := &storePaths{gateway: g}
	config, err := g.ReadConfig()
	if err == nil && configVariable.MatchString(config.Session.Store) {
		err = fmt.Errorf("session.store uses %s, which is not set here", configVariable.FindString(config.Session.Store))
	}
	if err != nil {
		config = &Config{}
		p.finish(g.ConfigPath, Position{Kind: KindConfig}, err)
	} else {
		p.forget(g.ConfigPath, nil)
	}

	agents, root := config.Agents.All(), filepath.Join(g.StateDir, "agents")
	entries, err := os.ReadDir(root)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		p.finish(root, Position{Kind: KindFiles}, err)
	} else {
		p.forget(root, nil)
	}
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			continue
		}
		agents = append(agents, AgentConfig{ID: entry.Name()})
		found.addStore(filepath.Join(root, entry.Name(), "sessions", sessionIndexName), entry.Name())
	}
	for _, agent := range agents {
		if store := config.Session.Store; strings.Contains(store, "{agentId}") {
			found.addStore(found.resolve(strings.ReplaceAll(store, "{agentId}", agent.ID)), agent.ID)
		} else if store != "" {
			found.addStore(found.resolve(store), "")
		}
		if agent.AgentDir != "" {
			found.addDatabase(filepath.Join(found.resolve(agent.AgentDir), agentDatabaseName))
		}
	}
	found.addFolder(folderPath{path: filepath.Join(g.StateDir, "sessions")}) // from before there were several agents
	return found
}

// addStore adds the places that a value of session.store stands for.
func (s *storePaths) addStore(store, agent string) {
	dir, base := filepath.Dir(store), strings.TrimSuffix(filepath.Base(store), filepath.Ext(store))
	if filepath.Base(store) == sessionIndexName {
		base = strings.TrimSuffix(agentDatabaseName, ".sqlite")
	}
	if owner := filepath.Dir(dir); filepath.Base(filepath.Dir(owner)) == "agents" && filepath.Base(dir) == "sessions" {
		s.addDatabase(filepath.Join(owner, "agent", agentDatabaseName))
	}
	if filepath.Base(store) != sessionIndexName || filepath.Dir(filepath.Dir(dir)) != filepath.Join(s.gateway.StateDir, "agents") {
		entries, _ := os.ReadDir(dir) // reading it as a folder reports the error
		for _, entry := range entries {
			// Agents that share a store's name have a database each: base.sqlite, base.<agent>.sqlite.
			if name := entry.Name(); strings.HasPrefix(name, base+".") && strings.HasSuffix(name, ".sqlite") {
				s.addDatabase(filepath.Join(dir, name))
			}
		}
	}
	dir = artifactFolder(store)
	s.addFolder(folderPath{dir, agent, store})
	s.addFolder(folderPath{filepath.Join(dir, "cold"), agent, ""})
	s.addFolder(folderPath{filepath.Join(filepath.Dir(dir), migrationArchive), agent, store})
}

// artifactFolder returns where the files that belong to a store are.
func artifactFolder(store string) string {
	dir := filepath.Dir(store)
	if filepath.Base(dir) == "agent" {
		return filepath.Join(filepath.Dir(dir), "sessions")
	}
	return dir
}

func (s *storePaths) addFolder(f folderPath) {
	if !slices.ContainsFunc(s.folders, func(known folderPath) bool { return known.path == f.path }) {
		s.folders = append(s.folders, f)
	}
}

func (s *storePaths) addDatabase(path string) {
	if !slices.Contains(s.databases, path) {
		s.databases = append(s.databases, path)
	}
}

// withRegistered returns the databases, with those that the shared database lists.
func (s *storePaths) withRegistered(paths []string) []string {
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			path = filepath.Join(s.gateway.StateDir, path)
		}
		s.addDatabase(s.resolve(path))
	}
	return s.databases
}

// resolve makes a configured path absolute. One that leads into a state folder
// other than this one was written before this one was copied, and means the copy.
func (s *storePaths) resolve(path string) string {
	path, state := s.gateway.Path(path), s.gateway.StateDir
	if strings.HasPrefix(path, state+string(filepath.Separator)) {
		return path
	}
	parts := strings.Split(path, string(filepath.Separator))
	for i, part := range parts[:len(parts)-1] {
		if strings.HasPrefix(part, stateDirName) && firstExistingPath(filepath.Join(state, parts[i+1])) != "" {
			return filepath.Join(state, filepath.Join(parts[i+1:]...))
		}
	}
	return path
}
