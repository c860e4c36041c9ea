// Package install puts the plugin where a gateway finds it, takes it away again, and says what
// state it is in and what the gateway's config still lacks. It never writes that config.
package install

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/clawtrail/clawtrail/internal/openclaw"
	"github.com/clawtrail/clawtrail/plugin"
)

// PluginID names the plugin's folder and its entry in the gateway's config.
const PluginID = "clawtrail"

const (
	recorderFile = "recorder.json"
	receiptFile  = "receipt.json"
)

// Level says which of the gateway's plugin folders is meant.
type Level string

// The levels. A gateway that finds the plugin at both loads the project's.
const (
	User    Level = "user"    // the gateway's own extensions folder
	Project Level = "project" // that of the agent's workspace
)

// Site is the plugin's place at one level of one gateway.
type Site struct {
	Level   Level
	Dir     string
	gateway openclaw.Gateway
}

// UserSite returns the plugin's place at user level.
func UserSite(g openclaw.Gateway) Site {
	return Site{Level: User, Dir: filepath.Join(g.ExtensionsDir, PluginID), gateway: g}
}

// ProjectSite returns the plugin's place at project level, which the gateway's config decides.
func ProjectSite(g openclaw.Gateway) (Site, error) {
	config, err := g.ReadConfig()
	if err != nil {
		return Site{}, err
	}
	workspace, err := g.Workspace(config)
	if err != nil {
		return Site{}, err
	}
	return Site{Level: Project, Dir: filepath.Join(workspace, ".openclaw", "extensions", PluginID), gateway: g}, nil
}

// Recorder tells the installed plugin where to send events, and what to start if nobody listens.
type Recorder struct {
	Socket     string `json:"socket"`
	Binary     string `json:"binary"`
	Home       string `json:"home"`
	StateDir   string `json:"stateDir"`
	ConfigPath string `json:"configPath"`
}

// receipt lists what an install wrote, so that any later build can tell it from other files.
type receipt struct {
	SHA256 map[string]string `json:"clawtrailSha256"` // by file name
}

// Install writes the plugin, or repairs it, and returns what was there before. Other people's
// files in its folder stay. The gateway never sees the folder half written.
func (s Site) Install(r Recorder) (Report, error) {
	files, err := filesFor(r)
	if err != nil {
		return Report{}, err
	}
	if err := checkAccount(s.gateway.StateDir); err != nil {
		return Report{}, err
	}
	if err := s.checkOwnLedger(r); err != nil {
		return Report{}, err
	}
	if err := os.MkdirAll(filepath.Dir(s.Dir), 0o700); err != nil {
		return Report{}, err
	}
	return s.change(files, func(before Report) bool { return before.State != Installed || before.Recorder != r })
}

// Uninstall removes the files that Install wrote and returns what was there before. Other
// people's files stay, and keep the folder.
func (s Site) Uninstall() (Report, error) {
	if _, err := os.Stat(filepath.Dir(s.Dir)); errors.Is(err, fs.ErrNotExist) {
		return s.Inspect(), nil
	}
	return s.change(nil, func(before Report) bool { return before.State != NotInstalled })
}

// change replaces our files with files, if needed says so.
func (s Site) change(files map[string][]byte, needed func(Report) bool) (before Report, err error) {
	stage, err := openStage(s.Dir)
	if err != nil {
		return before, err
	}
	defer func() { err = errors.Join(err, stage.close()) }()

	before = s.Inspect()
	switch {
	case before.State == Foreign:
		return before, fmt.Errorf("refusing to touch %s: %s", s.Dir, before.Detail)
	case before.State == Unreadable:
		return before, errors.New(before.Detail)
	case !needed(before):
		return before, nil
	}
	return before, stage.swap(before.ours, files)
}

// checkOwnLedger refuses a home that another profile's gateway records to.
func (s Site) checkOwnLedger(r Recorder) error {
	for _, other := range s.gateway.OtherProfiles() {
		// A copied state folder carries a plugin that still names the original.
		if theirs := Loaded(Survey(other)).Recorder; theirs.StateDir == other.StateDir && sameFile(theirs.Home, r.Home) &&
			!sameFile(other.StateDir, r.StateDir) {
			return fmt.Errorf("the gateway in %s already records to %s: give each gateway a home of its own", other.StateDir, r.Home)
		}
	}
	return nil
}

// shippedFiles returns this build's plugin, by file name.
func shippedFiles() map[string][]byte {
	files := map[string][]byte{}
	entries, _ := plugin.Files.ReadDir(".") // embedded files cannot fail to be read
	for _, entry := range entries {
		files[entry.Name()], _ = plugin.Files.ReadFile(entry.Name())
	}
	return files
}

func filesFor(r Recorder) (map[string][]byte, error) {
	files := shippedFiles()
	var err error
	if files[recorderFile], err = json.Marshal(r, jsontext.WithIndent("  ")); err != nil {
		return nil, fmt.Errorf("a path cannot be written as JSON: %w", err)
	}
	files[receiptFile], err = json.Marshal(receipt{digests(files)}, jsontext.WithIndent("  "), json.Deterministic(true))
	return files, err
}

func digests(files map[string][]byte) map[string]string {
	sums := map[string]string{}
	for name, data := range files {
		sums[name] = digest(data)
	}
	return sums
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// sameFile reports whether two paths name one file, through any links.
func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return a == b || errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func inside(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}
