package install

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/goccy/go-json/v2"
	"github.com/google/go-cmp/cmp"

	"github.com/clawtrail/clawtrail/internal/home"
)

// unpack writes a synthetic package.
func unpack(t *testing.T, dir, version string) {
	write(t, filepath.Join(dir, "package.json"), `{"name": "clawtrail-linux-x64", "version": "`+version+`", "bin": {"clawtrail": "bin/clawtrail"}}`)
	for _, name := range []string{manifestFile, entryFile, "bin/clawtrail"} {
		write(t, filepath.Join(dir, name), "")
	}
}

func TestPackageIsLeftAlone(t *testing.T) {
	const module, retained = "/node_modules/clawtrail-linux-x64", "npm/projects/clawtrail-linux-x64"
	for _, place := range []string{"extensions/clawtrail", retained + "__openclaw-generation__g-1" + module} {
		g, r := newGateway(t, t.TempDir(), "", "{}")
		unpack(t, filepath.Join(g.StateDir, retained+module), "1.0.0")
		write(t, filepath.Join(g.StateDir, retained, ".openclaw-retained-npm-installs/clawtrail-linux-x64.json"), "{}")
		if got := UserSite(g).Inspect(); got.State != NotInstalled {
			t.Errorf("a copy that OpenClaw has replaced is %s", got.State)
		}
		dir := filepath.Join(g.StateDir, place)
		unpack(t, dir, "1.0.1")
		site, before := UserSite(g), contents(t, g.StateDir)

		outcome, err := site.Install(r)
		if got := outcome.Before; err != nil || outcome.Changed || got.State != Installed || got.Dir != dir || got.Package.Version != "1.0.1" {
			t.Errorf("Install: %+v, %v", outcome, err)
		}
		elsewhere, outside := r, r
		elsewhere.Home, outside.Outside = t.TempDir(), true
		_, homeErr := site.Install(elsewhere)
		_, socketErr := site.Install(outside)
		_, removeErr := site.Uninstall()
		if diff := cmp.Diff(before, contents(t, g.StateDir)); diff != "" {
			t.Error(diff)
		}
		must(t, os.Remove(filepath.Join(dir, "bin/clawtrail")))
		damaged, repairErr := site.Install(r)
		if damaged.Before.State != Incomplete {
			t.Errorf("without its recorder it is %s", damaged.Before.State)
		}
		for i, err := range []error{homeErr, socketErr, removeErr, repairErr} {
			if !errors.Is(err, ErrPackaged) {
				t.Errorf("%s: change %d: %v", place, i, err)
			}
		}
	}
}

// A package has no recorder.json, so its plugin works the address out, and is tested on the same cases.
func TestPackageFindsTheSocket(t *testing.T) {
	text, err := os.ReadFile("../../plugin/testdata/addresses.json")
	must(t, err)
	var cases []map[string]string
	must(t, json.Unmarshal(text, &cases))
	for _, c := range cases {
		if got := home.Dir(c["home"]).Ingest(); (c["platform"] == "win32") == (runtime.GOOS == "windows") && got != c["address"] {
			t.Errorf("%s: got %s, want %s", c["home"], got, c["address"])
		}
	}
}
