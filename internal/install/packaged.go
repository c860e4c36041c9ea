package install

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/home"
)

// Package is a copy of the plugin that carries its own recorder. OpenClaw installs and removes it.
type Package struct {
	Name    string            `json:"name"`
	Version string            `json:"version"`
	Bin     map[string]string `json:"bin"`
}

// ErrPackaged is returned for a change that only removing the Package would allow.
var ErrPackaged = errors.New("OpenClaw manages this plugin as a package")

// readPackage returns nil unless dir holds a Package.
func readPackage(dir string) *Package {
	var p Package
	text, _ := readPluginFile(filepath.Join(dir, "package.json")) // Inspect says what is wrong with any other folder
	if json.Unmarshal(text, &p) != nil || p.Bin[PluginID] == "" {
		return nil
	}
	return &p
}

// npmPackageDir returns the folder of the Package that OpenClaw installed through npm, if it did.
// Each upgrade gets a project of its own there, and marks the last one as retained.
func npmPackageDir(extensionsDir string) string {
	projects := filepath.Join(filepath.Dir(extensionsDir), "npm", "projects")
	found, _ := fs.Glob(os.DirFS(projects), PluginID+"-*/node_modules/"+PluginID+"-*") // fails only on a bad pattern
	for _, name := range found {
		dir := filepath.Join(projects, name)
		_, err := os.Stat(filepath.Join(dir, "..", "..", ".openclaw-retained-npm-installs", filepath.Base(dir)+".json"))
		if err != nil && readPackage(dir) != nil {
			return dir
		}
	}
	return ""
}

func (r *Report) inspectPackage(folder fs.FileInfo) (State, string) {
	dir := home.Default(r.gateway.StateDir)
	r.Recorder = Recorder{Socket: dir.Ingest(), Binary: filepath.Join(r.Dir, r.Package.Bin[PluginID]), Home: string(dir), StateDir: r.gateway.StateDir}
	if reason := distrust(folder, r.gateway.StateDir); reason != "" {
		return WrongOwner, "the folder " + reason
	}
	for _, name := range []string{manifestFile, entryFile, r.Package.Bin[PluginID]} {
		if _, err := os.Stat(filepath.Join(r.Dir, name)); err != nil {
			return Incomplete, "missing: " + name
		}
	}
	return Installed, ""
}

// checkPackage says why the Package does not do what r asks, if it does not.
func (r *Report) checkPackage(asked Recorder) error {
	switch {
	case r.State != Installed:
		return fmt.Errorf("%w, in %s, and it is damaged (%s)", ErrPackaged, r.Dir, r.Detail)
	case asked.Outside || !sameFile(asked.Home, r.Recorder.Home):
		return fmt.Errorf("%w, which records only to %s", ErrPackaged, r.Recorder.Home)
	}
	return nil
}
