package rules

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// sound is a synthetic rule. Its condition is on lines 10 and 11.
const sound = `id: marker
version: 1
title: Marker
severity: low
status: stable
posture: detect
emit:
  reason: It ran.
match: |
  e.user.name == "pat" &&
  e.command.command.matches("mark")
tests:
  - name: runs
    verdict: match
    events: [{user: {name: pat}, command: {command: marker}, made_up: 1, gen_ai: {request: {top_p: 1}}}]
  - name: other
    verdict: no_match
    events: [{timestamp: 2027-01-01T00:00:00Z, command: {command: marker}}]
`

func folderOf(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func TestABadRuleGetsItsLineAndCause(t *testing.T) {
	condition := sound[strings.Index(sound, "match: |"):strings.Index(sound, "tests:")]
	steps := "correlation:\n  scope: session\n  window: 1m\n  steps:\n    - {id: a, match: 'true'}\n    - {id: b, match: 'true'}\n"
	for _, c := range [][3]string{
		{"id: marker", "id: Marker", ":1: id must be"},
		{"version: 1", "version: 0", ":2: version must be"},
		{"version: 1", "version: one", ":2: cannot unmarshal"},
		{"title: Marker", "titel: Marker", `:3: unknown key "titel"`},
		{"title: Marker", "title: a: b", ":3: mapping values"},
		{"low", "grave", ":4: severity must be"},
		{"stable", "beta", ":5: status must be"},
		{"detect", "block", ":6: posture must be"},
		{"It ran.", "''", ":8: emit.reason is missing"},
		{"e.user.name", "e.usr.name", ":10: match: undefined field 'usr'"},
		{`"mark"`, `"ma(rk"`, ":11: match: error parsing regexp: missing closing )"},
		{`== "pat"`, `== 1`, ":10: match: found no matching overload"},
		{condition, "match: e.model\n", ":9: match: the condition gives a string"},
		{condition, "", ":1: match or correlation must be given"},
		{condition, condition + steps, ":9: match or correlation must be given, and not both"},
		{condition, strings.Replace(steps, "session", "agent", 1), ":10: correlation.scope must be"},
		{condition, strings.Replace(steps, "1m", "60", 1), ":11: correlation.window must be"},
		{condition, strings.Replace(steps, "    - {id: b", "#", 1), ":12: correlation.steps must hold 2"},
		{condition, strings.Replace(steps, "b, match: 'true'", "b, match: 'e.x'", 1), ":14: correlation.steps.2.match: undefined field"},
		{condition, steps + "  same: [command]\n", `:15: correlation.same names "command"`},
		{"verdict: no_match", "verdict: maybe", ":17: tests.2.verdict must be"},
		{"verdict: no_match", "verdict: match", ":12: tests of a stable rule"},
		{"{name: pat}", "{name: 7}", ":15: tests.1.events.1.user.name is of the wrong type"},
		{"{name: pat}", "{name: sam}", `:13: test "runs" wants match and gets no_match`},
		{sound, sound + "---\nid: x\n", ":19: a second document"},
		{sound, "# nothing\n", ": the file holds no rule"},
		{sound, "---\n", ":2: id must be"},
		{sound, strings.Repeat("#", maxFileSize+1), ": a rule must be a plain file"},
	} {
		var pack Pack
		pack.Add(folderOf(t, map[string]string{
			"a/bad.rule.yaml": strings.Replace(sound, c[0], c[1], 1),
			"good.rule.yaml":  strings.Replace(sound, "id: marker", "id: good", 1),
		}))
		if len(pack.Problems) != 1 || !strings.Contains(pack.Problems[0].Error(), "bad.rule.yaml"+c[2]) || len(pack.Rules) != 1 {
			t.Errorf("want %q, got %v and %d rules", c[2], pack.Problems, len(pack.Rules))
		}
	}
}

func TestARuleLoadsHoweverItWasSaved(t *testing.T) {
	for _, text := range []string{sound, "\ufeff" + strings.ReplaceAll(sound, "\n", "\r\n"), "---\n" + sound + "\n---\n", strings.TrimSpace(sound)} {
		var pack Pack
		if pack.Add(folderOf(t, map[string]string{"Marker.Rule.YML": text, "README.md": "", ".git/x.rule.yaml": ""})); len(pack.Rules) != 1 || pack.Problems != nil {
			t.Errorf("%q: %v", text, pack.Problems)
		}
	}
}

func TestLoad(t *testing.T) {
	home := folderOf(t, map[string]string{
		"rules/a.rule.yaml": strings.Replace(sound, "id: marker", "id: tool-loop", 1),
		"more/a.rule.yaml":  sound,
		"more/b.rule.yaml":  sound,
		"more/c.rule.yaml":  strings.NewReplacer("id: marker", "id: draft", "stable", "experimental", "name: pat", "name: sam").Replace(sound),
	})
	pack := Load(&Settings{Folders: []string{"more", "missing"}}, home)
	if len(pack.Rules) != len(Builtin().Rules)+2 || pack.Find("tool-loop").Title != "Marker" || pack.Find("draft") == nil {
		t.Errorf("%d rules", len(pack.Rules))
	}
	if p := pack.Problems; len(p) != 2 || !strings.Contains(p[0].Error(), "b.rule.yaml:1: the id marker is taken") || !strings.HasSuffix(p[1].File, "missing") {
		t.Errorf("problems: %v", p)
	}
	if pack = Load(&Settings{Builtin: new(false)}, home); len(pack.Rules) != 1 {
		t.Errorf("%d rules without the built-in ones", len(pack.Rules))
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sound)
	f.Add(`"": 1`)
	loop, err := builtin.ReadFile("builtin/gateway/tool-loop.rule.yaml")
	must(f, err)
	f.Add(string(loop))
	f.Fuzz(func(t *testing.T, text string) {
		if r, problem := parse("f", []byte(text)); r != nil {
			r.RunTests()
		} else if problem.Cause == "" || problem.Line < 0 {
			t.Errorf("%+v", problem)
		}
	})
}
