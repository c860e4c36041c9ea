// Package install puts the plugin where a gateway finds it, takes it away again, and says what
// state it is in and what the gateway's config still lacks. It never writes that config.
package install

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/goccy/go-json/jsontext"
	"github.com/goccy/go-json/v2"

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

// UserSite returns the plugin's place at user level. A Package from npm has a place of its own.
func UserSite(g openclaw.Gateway) Site {
	return Site{Level: User, Dir: cmp.Or(npmPackageDir(g.ExtensionsDir), filepath.Join(g.ExtensionsDir, PluginID)), gateway: g}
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
	// Outside says that the recorder runs under another account, so the plugin starts only the reader of the stores.
	Outside bool `json:"outside,omitzero"`
}

// receipt lists what an install wrote, so that any later build can tell it from other files.
type receipt struct {
	SHA256 map[string]string `json:"clawtrailSha256"` // by file name
}

// Outcome is what an Install or Uninstall found, and whether it had anything to do.
type Outcome struct {
	Before  Report
	Changed bool
}

// Install writes the plugin, or repairs it. Other people's files in its folder stay, and the
// gateway never sees it half written. A binary in a temporary place is copied into r.Home.
// A Package is left alone, and is an error unless it works and records as r asks.
func (s Site) Install(r Recorder) (Outcome, error) {
	if s.gateway.UsesLegacyFolder() {
		return Outcome{}, fmt.Errorf("OpenClaw loads no plugin from %s: run 'openclaw doctor' to move the gateway out of it", s.gateway.StateDir)
	}
	if err := errors.Join(checkAccount(s.gateway.StateDir), s.checkOwnLedger(r)); err != nil {
		return Outcome{}, err
	}
	if readPackage(s.Dir) != nil {
		before := s.Inspect()
		return Outcome{Before: before}, before.checkPackage(r)
	}
	if err := os.MkdirAll(filepath.Dir(s.Dir), 0o700); err != nil {
		return Outcome{}, err
	}
	return s.change(func(stage *stage, before Report) (changed bool, err error) {
		if err := os.MkdirAll(r.Home, 0o700); err != nil {
			return false, err
		}
		if r.Binary, changed, err = lastingBinary(r.Binary, r.Home); err != nil || before.State == Installed && before.Recorder == r {
			return changed, err
		}
		files, err := filesFor(r)
		if err != nil {
			return false, err
		}
		return true, stage.swap(before.ours, files)
	})
}

// Uninstall removes the files that Install wrote. Other people's files stay, and keep the folder.
func (s Site) Uninstall() (Outcome, error) {
	if readPackage(s.Dir) != nil {
		return Outcome{}, fmt.Errorf("%w, in %s", ErrPackaged, s.Dir)
	}
	if _, err := os.Stat(filepath.Dir(s.Dir)); errors.Is(err, fs.ErrNotExist) {
		return Outcome{Before: s.Inspect()}, nil
	}
	return s.change(func(stage *stage, before Report) (bool, error) {
		if before.State == NotInstalled {
			return false, nil
		}
		config, configErr := s.gateway.ReadConfig()
		if configErr == nil && entryOutlivesFiles(config) && s.gateway.RemembersPlugins() && Loaded(Survey(s.gateway)).Dir == s.Dir {
			return false, fmt.Errorf("first remove plugins.entries.%s from %s, then run this again: "+
				"with that entry and no plugin, OpenClaw 2026.9 can refuse to start", PluginID, s.gateway.ConfigPath)
		}
		if err := stage.swap(before.ours, nil); err != nil {
			return false, err
		}
		// A config that cannot be read hides the project level, which may still need the copy.
		if configErr == nil && Loaded(Survey(s.gateway)).State == NotInstalled && sameFile(before.Recorder.StateDir, s.gateway.StateDir) {
			return true, removeBinaryCopy(before.Recorder)
		}
		return true, nil
	})
}

// change runs edit while it holds the stage, unless the folder is not ours to change.
func (s Site) change(edit func(*stage, Report) (changed bool, err error)) (outcome Outcome, err error) {
	stage, err := openStage(s.Dir)
	if err != nil {
		return outcome, err
	}
	switch outcome.Before = s.Inspect(); outcome.Before.State {
	case Foreign:
		err = fmt.Errorf("refusing to touch %s: %s", s.Dir, outcome.Before.Detail)
	case Unreadable:
		err = errors.New(outcome.Before.Detail)
	default:
		outcome.Changed, err = edit(stage, outcome.Before)
	}
	return outcome, errors.Join(err, stage.close())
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
