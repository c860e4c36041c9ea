package install

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/clawtrail/clawtrail/internal/openclaw"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

// newGateway makes a gateway with the given config, and the recorder that it should use.
func newGateway(t *testing.T, home, profile, config string) (openclaw.Gateway, Recorder) {
	t.Helper()
	g, err := openclaw.Locate(profile, "", func(name string) string { return map[string]string{"HOME": home}[name] })
	must(t, err)
	r := Recorder{
		Socket: filepath.Join(g.StateDir, "socket"), Binary: filepath.Join(home, "program"),
		Home: filepath.Join(g.StateDir, "clawtrail"), StateDir: g.StateDir, ConfigPath: g.ConfigPath,
	}
	write(t, g.ConfigPath, config)
	write(t, r.Binary, "")
	return g, r
}

func installed(t *testing.T) (Site, Recorder) {
	t.Helper()
	g, r := newGateway(t, t.TempDir(), "", "{}")
	_, err := UserSite(g).Install(r)
	must(t, err)
	return UserSite(g), r
}

// contents maps each file and folder under dir to its text.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, err error) error {
		text, _ := os.ReadFile(filepath.Join(dir, path))
		files[path] = string(text)
		return err
	}))
	return files
}

func TestInstallRepairs(t *testing.T) {
	for name, c := range map[string]struct {
		file, text string // an empty text removes the file
		want       State
	}{
		"no manifest":     {manifestFile, "", Incomplete},
		"no entry":        {entryFile, "", Incomplete},
		"no receipt":      {receiptFile, "", Incomplete},
		"torn receipt":    {receiptFile, "{", Incomplete},
		"no recorder":     {recorderFile, "", Incomplete},
		"edited recorder": {recorderFile, "{}", Changed},
		"edited entry":    {entryFile, "// clawtrail, edited", Changed},
		"edited package":  {"package.json", "{}", Changed},
	} {
		t.Run(name, func(t *testing.T) {
			site, r := installed(t)
			write(t, filepath.Join(site.Dir, "notes", "mine.txt"), "keep")
			whole := contents(t, r.StateDir)
			must(t, os.Remove(filepath.Join(site.Dir, c.file)))
			if c.text != "" {
				write(t, filepath.Join(site.Dir, c.file), c.text)
			}
			got, err := site.Install(r)
			if err != nil || got.Before.State != c.want || !strings.Contains(got.Before.Detail, c.file) {
				t.Errorf("found %s (%s), %v; want %s", got.Before.State, got.Before.Detail, err, c.want)
			}
			if diff := cmp.Diff(whole, contents(t, r.StateDir)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestUpgradeRemovesOnlyOurOldFiles(t *testing.T) {
	site, r := installed(t)
	write(t, filepath.Join(site.Dir, "mine.js"), "keep")
	want := contents(t, site.Dir)

	must(t, os.RemoveAll(site.Dir))
	write(t, filepath.Join(site.Dir, "mine.js"), "keep")
	write(t, filepath.Join(r.StateDir, "outside"), "keep")
	write(t, filepath.Join(site.Dir, "retired.js"), "old")
	write(t, filepath.Join(site.Dir, recorderFile), want[recorderFile])
	receipt := `{"clawtrailSha256":{"retired.js":"` + digest([]byte("old")) + `"`
	write(t, filepath.Join(site.Dir, receiptFile), receipt+"}}")
	if got := site.Inspect(); got.State != Outdated {
		t.Errorf("found %s (%s), want outdated", got.State, got.Detail)
	}

	write(t, filepath.Join(site.Dir, receiptFile), receipt+`,"../../outside":"x"}}`)
	_, err := site.Install(r)
	must(t, err)
	if diff := cmp.Diff(want, contents(t, site.Dir)); diff != "" {
		t.Error(diff)
	}
	if contents(t, r.StateDir)["outside"] != "keep" {
		t.Error("a receipt made install remove a file outside its folder")
	}
}

func TestForeignPluginIsLeftAlone(t *testing.T) {
	for name, spoil := range map[string]func(dir string){
		"replaced entry": func(dir string) { write(t, filepath.Join(dir, entryFile), "export default {}") },
		"second entry":   func(dir string) { write(t, filepath.Join(dir, "index.ts"), "export default {}") },
		"packaged copy": func(dir string) {
			must(t, os.Remove(filepath.Join(dir, receiptFile)))
			must(t, os.Remove(filepath.Join(dir, recorderFile)))
		},
		"linked folder": func(dir string) {
			must(t, os.Rename(dir, dir+"-checkout"))
			must(t, os.Symlink(dir+"-checkout", dir))
		},
	} {
		site, r := installed(t)
		spoil(site.Dir)
		before := contents(t, r.StateDir)
		_, installErr := site.Install(r)
		_, uninstallErr := site.Uninstall()
		if diff := cmp.Diff(before, contents(t, r.StateDir)); installErr == nil || uninstallErr == nil || diff != "" {
			t.Errorf("%s: install: %v; uninstall: %v; %s", name, installErr, uninstallErr, diff)
		}
	}
}

func TestInterruptedSwapIsFinished(t *testing.T) {
	site, r := installed(t)
	write(t, filepath.Join(site.Dir, "mine.txt"), "keep")
	want := contents(t, r.StateDir)

	// The folder is away, and one file has yet to be moved into it.
	stage := filepath.Join(r.StateDir, stageName)
	write(t, filepath.Join(stage, "stale", "retired.js"), "")
	write(t, filepath.Join(stage, "fresh", entryFile), string(shippedFiles()[entryFile]))
	write(t, filepath.Join(site.Dir, entryFile), "the last version")
	must(t, os.Rename(site.Dir, filepath.Join(stage, "held")))

	_, err := site.Install(r)
	must(t, err)
	if diff := cmp.Diff(want, contents(t, r.StateDir)); diff != "" {
		t.Error(diff)
	}
}

func TestStageFollowsNoLink(t *testing.T) {
	site, r := installed(t)
	stage, elsewhere := filepath.Join(r.StateDir, stageName), t.TempDir()
	write(t, filepath.Join(elsewhere, "mine.txt"), "keep")
	write(t, filepath.Join(stage, "stale", "mine.txt"), "")
	must(t, os.Symlink(elsewhere, filepath.Join(stage, "held")))
	if _, err := site.Install(r); err == nil || contents(t, elsewhere)["mine.txt"] != "keep" {
		t.Errorf("got %v, and %v is left", err, contents(t, elsewhere))
	}
}

func TestGatewayNeverSeesHalfAPlugin(t *testing.T) {
	site, r := installed(t)
	names := func(dir string) []string {
		entries, _ := os.ReadDir(dir)
		var names []string
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		return names
	}
	var changers sync.WaitGroup
	for range 2 { // one of two at once may be refused
		changers.Go(func() {
			for range 20 {
				_, _ = site.Uninstall()
				_, _ = site.Install(r)
			}
		})
	}
	done := make(chan struct{})
	go func() { changers.Wait(); close(done) }()
	for {
		if found := names(filepath.Dir(site.Dir)); len(found) > 0 && !slices.Equal(found, []string{PluginID}) {
			t.Errorf("the extensions folder holds %v", found)
		}
		// Holding the folder open shows whether it was still the same one, in place, afterwards.
		if folder, err := os.Open(site.Dir); err == nil {
			found, _ := folder.Readdirnames(0)
			opened, _ := folder.Stat()
			if now, err := os.Stat(site.Dir); err == nil && os.SameFile(opened, now) && len(found) != len(shippedFiles())+2 {
				t.Errorf("the plugin's folder holds %v", found)
			}
			must(t, folder.Close())
		}
		select {
		case <-done:
			return
		default:
		}
	}
}

func TestTwoGatewaysShareNothing(t *testing.T) {
	home, config := t.TempDir(), `{agents: {defaults: {workspace: '~/shared'}}}`
	a, recorderA := newGateway(t, home, "a", config)
	b, recorderB := newGateway(t, home, "b", config)
	projectA, err := ProjectSite(a)
	must(t, err)
	_, err = projectA.Install(recorderA)
	must(t, err)

	projectB, err := ProjectSite(b)
	must(t, err)
	if _, err := projectB.Install(recorderB); err == nil || !strings.Contains(err.Error(), "records the gateway in "+a.StateDir) {
		t.Errorf("a shared workspace: got %v", err)
	}
	recorderB.Home = recorderA.Home
	if _, err := UserSite(b).Install(recorderB); err == nil || !strings.Contains(err.Error(), "a home of its own") {
		t.Errorf("a shared home: got %v", err)
	}
}

func TestCopiedStateFolderIsOutdated(t *testing.T) {
	site, r := installed(t)
	copied, recorder := newGateway(t, filepath.Dir(r.StateDir), "copy", "{}")
	must(t, os.CopyFS(UserSite(copied).Dir, os.DirFS(site.Dir)))
	if got, err := UserSite(copied).Install(recorder); err != nil || got.Before.State != Outdated {
		t.Errorf("found %s, %v; want outdated", got.Before.State, err)
	}
}

func TestLastingBinary(t *testing.T) {
	home, program := t.TempDir(), filepath.Join(t.TempDir(), "go-build1", "exe", "clawtrail")
	for _, text := range []string{"first", "first", "second"} {
		write(t, program, text)
		path, _, err := lastingBinary(program, home)
		must(t, err)
		must(t, os.Remove(program))
		if got, err := os.ReadFile(path); string(got) != text {
			t.Errorf("%s holds %q, %v; want %q", path, got, err, text)
		}
	}
	lasting := filepath.FromSlash("/opt/clawtrail/bin/clawtrail")
	if path, _, err := lastingBinary(lasting, home); path != lasting {
		t.Errorf("got %s, %v; want %s", path, err, lasting)
	}
}

func TestCheck(t *testing.T) {
	for config, want := range map[string]Needs{
		"{" + Snippet + "}":                 {},
		`{}`:                                {Entry: true, ConversationAccess: true},
		`{plugins: {allow: ['Clawtrail']}}`: {ConversationAccess: true},
		`{plugins: {allow: ['other'], entries: {clawtrail: {enabled: true}}}}`:      {ConversationAccess: true},
		`{plugins: {allow: ['clawtrail'], entries: {clawtrail: {enabled: false}}}}`: {Entry: true, ConversationAccess: true},
		`{plugins: {enabled: false, deny: ['clawtrail']}}`:                          {true, true, true, true},
	} {
		g, _ := newGateway(t, t.TempDir(), "", config)
		read, err := g.ReadConfig()
		must(t, err)
		if got := Check(read); got != want {
			t.Errorf("%s: got %+v, want %+v", config, got, want)
		}
	}
}
