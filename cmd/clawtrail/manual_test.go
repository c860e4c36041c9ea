package main

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/clawtrail/clawtrail/internal/home"
)

// manual returns the text of the README and of each page, by its path.
func manual(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob("../../docs/*.md")
	pages := map[string]string{}
	for _, path := range append(paths, "../../README.md") {
		text, readErr := os.ReadFile(path)
		if err != nil || readErr != nil {
			t.Fatal(err, readErr)
		}
		pages[filepath.ToSlash(path)] = strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	return pages
}

func TestTheManualsCommandsAndFlagsExist(t *testing.T) {
	invocation := regexp.MustCompile("(?m)(?:^ *(?:\\$ |sudo )?|`)clawtrail ((?:--|[a-z])[^`|#>\n]*)")
	checked := 0
	for path, text := range manual(t) {
		for _, found := range invocation.FindAllStringSubmatch(text, -1) {
			line, _, _ := strings.Cut(found[1], " -- ")
			root := new(app).rootCommand()
			root.InitDefaultCompletionCmd()
			cmd, rest, err := root.Find(strings.Fields(line))
			if err == nil {
				cmd.InitDefaultHelpFlag()
				err = cmd.ParseFlags(rest)
			}
			// A sentence can start with the program's name too.
			before, _, _ := strings.Cut(text, found[0])
			isProse := cmd == root && strings.HasPrefix(found[0], "clawtrail") && strings.Count(before, "```")%2 == 0
			if checked++; err != nil && !isProse && !strings.Contains(err.Error(), "needs an argument") && !strings.Contains(err.Error(), "invalid argument") {
				t.Errorf("%s: clawtrail %s: %v", path, line, err)
			}
		}
	}
	if checked < 50 {
		t.Errorf("only %d commands were found", checked)
	}
	page := manual(t)["../../docs/commands.md"]
	for _, cmd := range new(app).rootCommand().Commands() {
		if !cmd.Hidden && !regexp.MustCompile("(?m)^\\| [^|]*`"+cmd.Name()+"`").MatchString(page) {
			t.Errorf("commands.md lacks %s", cmd.Name())
		}
	}
}

// settingKeys lists the keys below kind, each after its table.
func settingKeys(table string, kind reflect.Type) (keys []string) {
	for field := range kind.Fields() {
		name, inner := field.Tag.Get("toml"), field.Type
		for slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, inner.Kind()) {
			inner = inner.Elem()
		}
		var below []string
		if inner.Kind() == reflect.Struct && (name != "" || field.Anonymous) {
			below = settingKeys(strings.Trim(table+"."+name, "."), inner)
		}
		if keys = append(keys, below...); below == nil && name != "" && field.Type.Kind() != reflect.Map {
			keys = append(keys, table+" "+name)
		}
	}
	return keys
}

func TestTheManualHasEverySetting(t *testing.T) {
	var listed []string
	table := ""
	for line := range strings.Lines(manual(t)["../../docs/settings.md"]) {
		if strings.HasPrefix(line, "## [") {
			table = strings.Trim(line, "# []\n")
		} else if keys, _, isRow := strings.Cut(line, "` |"); isRow && strings.HasPrefix(line, "| `") {
			for key := range strings.SplitSeq(keys, ",") {
				listed = append(listed, table+" "+strings.Trim(key, "| `"))
			}
		}
	}
	keys := settingKeys("", reflect.TypeFor[home.Settings]())
	slices.Sort(keys)
	slices.Sort(listed)
	if diff := cmp.Diff(keys, listed); diff != "" {
		t.Errorf("settings.md (-lacks +has too many):\n%s", diff)
	}
}

func TestTheManualsSettingsLoad(t *testing.T) {
	for path, text := range manual(t) {
		for _, found := range regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllStringSubmatch(text, -1) {
			dir := home.Dir(t.TempDir())
			err := os.WriteFile(dir.Path(home.SettingsName), []byte(found[1]), 0o600)
			if err == nil {
				_, err = dir.Settings()
			}
			if err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages, notInAnchor := manual(t), regexp.MustCompile(`[^\w\n #-]`)
	for path, text := range pages {
		for _, found := range regexp.MustCompile(`\]\(([^):# ]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(text, -1) {
			target := path
			if found[1] != "" {
				target = filepath.ToSlash(filepath.Join(filepath.Dir(path), found[1]))
			}
			anchors := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(pages[target]), ""), " ", "-")
			if _, err := os.Stat(target); err != nil || found[2] != "" && pages[target] != "" && !strings.Contains(anchors, "#-"+found[2]+"\n") {
				t.Errorf("%s: %s leads nowhere", path, found[0])
			}
		}
		if name := "(docs/" + filepath.Base(path); strings.Contains(path, "docs/") && !strings.Contains(pages["../../README.md"], name) {
			t.Errorf("the README does not link to %s", path)
		}
	}
}
