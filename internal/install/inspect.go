package install

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/openclaw"
)

// State is the condition of the plugin's files at one site.
type State string

// The states. Install repairs Incomplete, Changed, WrongOwner and Outdated.
const (
	NotInstalled State = "not installed"
	Installed    State = "installed"
	Incomplete   State = "incomplete"      // a file, or the recorder's binary, is gone
	Changed      State = "changed"         // a file is not as it was written
	Outdated     State = "outdated"        // another build wrote it, or the gateway has moved
	WrongOwner   State = "wrong ownership" // OpenClaw would not trust it
	Foreign      State = "foreign"         // somebody else's plugin, or another gateway's
	Unreadable   State = "unreadable"
)

// Report is what a site holds.
type Report struct {
	Site
	State     State
	Detail    string   // what is wrong, when something is
	Recorder  Recorder // as installed; zero when that cannot be read
	Strangers []string // files in the folder that are not ours
	Package   *Package // nil unless OpenClaw installed it

	ours []string
}

const (
	manifestFile = "openclaw.plugin.json"
	entryFile    = "index.js"

	maxPluginFile = 4 << 20 // far more than any of ours
)

// otherEntries are the other files that OpenClaw would run as a folder's plugin.
var otherEntries = []string{"index.ts", "index.mjs", "index.cjs"}

// Survey inspects the user level, and the project level where the config tells where it is.
func Survey(g openclaw.Gateway) []Report {
	reports := []Report{UserSite(g).Inspect()}
	if project, err := ProjectSite(g); err == nil && project.Dir != reports[0].Dir {
		reports = append(reports, project.Inspect())
	}
	return reports
}

// Loaded picks from a survey the copy that the gateway would load, else the user level.
func Loaded(survey []Report) Report {
	if last := survey[len(survey)-1]; last.State != NotInstalled {
		return last
	}
	return survey[0]
}

// Inspect reports on the site and changes nothing.
func (s Site) Inspect() Report {
	r := Report{Site: s}
	r.State, r.Detail = r.inspect()
	return r
}

func (r *Report) inspect() (State, string) {
	info, err := os.Lstat(r.Dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return NotInstalled, ""
	case err != nil:
		return Unreadable, err.Error()
	case !info.IsDir():
		return Foreign, "it is a link or a file, which clawtrail did not write"
	}
	if r.Package = readPackage(r.Dir); r.Package != nil {
		return r.inspectPackage(info)
	}
	found, err := readFolder(r.Dir)
	if reason := distrust(info, r.gateway.StateDir); err != nil && reason != "" {
		return Unreadable, fmt.Sprintf("%v: the folder %s", err, reason)
	} else if err != nil {
		return Unreadable, err.Error()
	}

	// Either file is enough to know the folder again. Damage to one shows in the digests.
	var written receipt
	_ = json.Unmarshal(found[receiptFile].data, &written)
	_ = json.Unmarshal(found[recorderFile].data, &r.Recorder)
	known := len(written.SHA256) > 0 || r.Recorder.Socket != "" && r.Recorder.StateDir != ""

	shipped := digests(shippedFiles())
	for _, name := range slices.Sorted(maps.Keys(found)) {
		needed := shipped[name] != "" || name == receiptFile || name == recorderFile
		switch file := found[name]; {
		case slices.Contains(otherEntries, name), needed && (!known || !file.info.Mode().IsRegular()),
			name == entryFile && file.replaced(written.SHA256[name]):
			return Foreign, name + " was not written by clawtrail install"
		case needed || written.SHA256[name] != "" && file.info.Mode().IsRegular():
			r.ours = append(r.ours, name)
		default:
			r.Strangers = append(r.Strangers, name)
		}
	}
	switch {
	case !known:
		return NotInstalled, ""
	case r.servesAnotherGateway():
		return Foreign, "it records the gateway in " + r.Recorder.StateDir
	}

	if reason := distrust(info, r.gateway.StateDir); reason != "" {
		return WrongOwner, "the folder " + reason
	}
	for _, name := range r.ours {
		if reason := distrust(found[name].info, r.gateway.StateDir); reason != "" {
			return WrongOwner, name + " " + reason
		} else if err := found[name].err; err != nil {
			return WrongOwner, err.Error()
		}
	}
	return r.compare(found, written.SHA256, shipped)
}

// compare sets the files found beside the digests of those written and of this build's.
func (r *Report) compare(found map[string]folderFile, written, shipped map[string]string) (State, string) {
	var missing, changed []string
	if len(written) == 0 {
		missing = []string{receiptFile}
	}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		if file, ok := found[name]; !ok {
			missing = append(missing, name)
		} else if digest(file.data) != written[name] {
			changed = append(changed, name)
		}
	}
	delete(written, recorderFile)
	_, binaryErr := os.Stat(r.Recorder.Binary)
	switch {
	case len(missing) > 0:
		return Incomplete, "missing: " + strings.Join(missing, ", ")
	case len(changed) > 0:
		return Changed, "edited: " + strings.Join(changed, ", ")
	case binaryErr != nil:
		return Incomplete, "the recorder's binary is gone: " + r.Recorder.Binary
	case !maps.Equal(written, shipped):
		return Outdated, "written by another version of clawtrail"
	case !sameFile(r.Recorder.StateDir, r.gateway.StateDir):
		return Outdated, "written for the gateway in " + r.Recorder.StateDir
	}
	return Installed, ""
}

// servesAnotherGateway tells a folder that two gateways share from one that came with a copied
// or moved state folder.
func (r *Report) servesAnotherGateway() bool {
	_, err := os.Stat(r.Recorder.StateDir)
	return err == nil && !sameFile(r.Recorder.StateDir, r.gateway.StateDir) && !inside(r.gateway.StateDir, r.Dir)
}

type folderFile struct {
	info fs.FileInfo
	data []byte
	err  error // from reading data
}

// replaced tells somebody else's code from ours, which names us even when it has been edited.
func (f folderFile) replaced(written string) bool {
	return len(f.data) > 0 && digest(f.data) != written && !bytes.Contains(f.data, []byte(PluginID))
}

func readFolder(dir string) (map[string]folderFile, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	files := map[string]folderFile{}
	for _, entry := range entries {
		var file folderFile
		if file.info, err = entry.Info(); err != nil {
			return nil, err
		}
		if file.info.Mode().IsRegular() {
			file.data, file.err = readPluginFile(filepath.Join(dir, entry.Name()))
		}
		files[entry.Name()] = file
	}
	return files, nil
}

func readPluginFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxPluginFile))
}

// Override returns the folder in plugins.load.paths that holds another copy of the plugin, if
// one does. The gateway prefers it to both levels.
func Override(g openclaw.Gateway, config *openclaw.Config) string {
	for _, path := range config.Plugins.Load.Paths {
		path = g.Path(path)
		for _, dir := range []string{path, filepath.Join(path, PluginID)} {
			var manifest struct {
				ID string `json:"id"`
			}
			text, _ := readPluginFile(filepath.Join(dir, manifestFile)) // most have none
			if json.Unmarshal(text, &manifest) == nil && manifest.ID == PluginID && !sameFile(dir, UserSite(g).Dir) {
				return dir
			}
		}
	}
	return ""
}
