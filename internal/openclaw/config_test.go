package openclaw

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/goccy/go-json/v2"
	"github.com/google/go-cmp/cmp"
)

const testConfigPath = ".openclaw/openclaw.json"

func readTestConfig(t *testing.T, files map[string]string, vars ...string) (Gateway, *Config, error) {
	t.Helper()
	_, getenv := gatewayHome(t, files, vars...)
	g, err := Locate("", "", getenv)
	if err != nil {
		t.Fatal(err)
	}
	config, err := g.ReadConfig()
	return g, config, err
}

func TestJSON5(t *testing.T) {
	for text, want := range map[string]string{
		`{a:[true,null,],}`:                             `{"a":[true,null]}`,
		`{'a':'b"\'', "c":"it\'s"}`:                     `{"a":"b\"'","c":"it's"}`,
		`[0xFF,-0x1,.5,5.,+1,1e999,-Infinity,NaN]`:      `[0,0,0,0,0,0,0,0]`,
		"/*a*/{b/*c*/:/**/'//d'//e\n}//f":               `{"b":"//d"}`,
		"\ufeff{\r\na:'b',//c\r\n}\r\n":                 `{"a":"b"}`,
		"{//a\rb:\u00a0\u2028\v\f'c'}":                  `{"b":"c"}`,
		`{é:'', 日本:'', \u0061:'', $_:'', null:''}`:      `{"$_":"","a":"","null":"","é":"","日本":""}`,
		`{get:'', set:'', async:'', default:'', if:''}`: `{"async":"","default":"","get":"","if":"","set":""}`,
		"'a\\\r\nb\\\nc\td\u2028'":                      "\"abc\\td\u2028\"",
		`'\x41\0\q\ud83d\ude00😀'`:                       `"A\u0000q😀😀"`,
		`'C:\Users\é'`:                                  `"C:Usersé"`,
		`{a:'first', a:'last'}`:                         `{"a":"last"}`,
		"{}\n//# sourceMappingURL=missing.map":          `{}`,
	} {
		value, err := parseJSON5(text)
		got, _ := json.Marshal(value, json.Deterministic(true))
		if err != nil || string(got) != want {
			t.Errorf("%q: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestJSON5RefusesOtherJavaScript(t *testing.T) {
	for _, text := range []string{
		"", "{", "{} /*", "{a}", "{a:b}", "{a:1+1}", "{a:`b`}", "{['a']:1}", "{1:1}", "{a(){}}", "{...a}", "{a:f()}", "{a:/b/}",
		"[1,,2]", "[-'a']", "[- -1]", "{},{}", "{});({}", "{a:'b\nc'}", "{a:1 b:2}", strings.Repeat("[", 1<<20),
	} {
		if _, err := parseJSON5(text); err == nil {
			t.Errorf("%.20q was accepted", text)
		}
	}
}

func FuzzJSON5(f *testing.F) {
	f.Add(`{a:[1,-0x2,'b\x41',],/*c*/"d":{e:null}}`)
	f.Add(`{"a":["\ud83d\ude00",1e3,true]}`)
	f.Fuzz(func(t *testing.T, text string) {
		_, err := parseJSON5(text)
		if err != nil && json.Unmarshal([]byte(text), new(any)) == nil && len(text) < 1000 {
			t.Errorf("plain JSON was refused: %v", err)
		}
	})
}

func TestConfigIncludesAndVariables(t *testing.T) {
	_, config, err := readTestConfig(t, map[string]string{
		testConfigPath: `{
			$include: ['sub/a.json5', '../common/b.json5'],
			plugins: {deny: ['own'], enabled: true},
			env: {vars: {A: 'block', B: 'block', C: 'block'}},
			session: {store: '${A} ${B} ${C} ${UNSET} $${A} ${lower}', identityLinks: {ann: ['telegram:1']}},
		}`,
		".openclaw/.env":        "A=file\r\nB='file'\r\n",
		".openclaw/sub/a.json5": `{plugins: {enabled: false, deny: [' A '], entries: {$include: 'c.json5'}}}`,
		".openclaw/sub/c.json5": `{Mine: {enabled: true}}`,
		"common/b.json5":        `{plugins: {deny: ['b'], entries: {Mine: {hooks: {allowConversationAccess: false}}}}}`,
	}, "OPENCLAW_INCLUDE_ROOTS=~/common", "A=process")
	if err != nil {
		t.Fatal(err)
	}
	entry := PluginEntry{Enabled: new(true)}
	entry.Hooks.AllowConversationAccess = new(false)
	want := PluginsConfig{Enabled: new(true), Deny: []string{"a", "b", "own"}, Entries: map[string]PluginEntry{"mine": entry}}
	if diff := cmp.Diff(want, config.Plugins); diff != "" {
		t.Error(diff)
	}
	if got, want := config.Session.Store, "process file block ${UNSET} ${A} ${lower}"; got != want {
		t.Errorf("store is %q, want %q", got, want)
	}
	if len(config.Files) != 4 || len(config.Session.IdentityLinks["ann"]) != 1 {
		t.Errorf("got %+v, want four files and Ann's link", config)
	}
}

func TestConfigErrorsQuoteNothing(t *testing.T) {
	for text, want := range map[string]string{
		"{\ntoken: SECRET}":                    "not valid JSON5 near line 2",
		"{\n\na: 'SECRET' 'SECRET'}":           "not valid JSON5 near line 3",
		`['SECRET']`:                           "not a JSON5 object",
		`{plugins: {enabled: 'SECRET'}}`:       "plugins.enabled has the wrong type",
		`{plugins: {deny: [{a: 'SECRET'}]}}`:   "plugins.deny.0 has the wrong type",
		`{$include: {a: 'SECRET'}}`:            "takes a path",
		`{$include: 'openclaw.json'}`:          "includes itself",
		`{$include: 'missing.json'}`:           "missing.json",
		`{$include: '../outside.json'}`:        "outside the config's folder",
		`{$include: 'list.json', a: 1}`:        "must name an object",
		`{$include: 'large.json'}`:             "larger than 2 MiB",
		`{$include: '.'}`:                      "not a regular file",
		`{$include: 'deep0'}`:                  "more than 10 deep",
		`{$include: ['wide', 'wide', 'wide']}`: "more than 1000 files",
	} {
		files := map[string]string{
			testConfigPath: text, "outside.json": "{}", ".openclaw/list.json": "['SECRET']", ".openclaw/deep10": "{}",
			".openclaw/large.json": strings.Repeat(" ", maxIncludeBytes) + "{}",
			".openclaw/wide":       "{$include: [" + strings.Repeat("'deep10',", 400) + "]}",
		}
		for i := range 10 {
			files[fmt.Sprint(".openclaw/deep", i)] = fmt.Sprintf("{$include: 'deep%d'}", i+1)
		}
		_, _, err := readTestConfig(t, files)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestConfigIncludeCannotLeaveByLink(t *testing.T) {
	g, _, _ := readTestConfig(t, map[string]string{testConfigPath: `{$include: 'link'}`, "outside.json": "{}"})
	if err := os.Symlink(g.Path("~/outside.json"), filepath.Join(g.StateDir, "link")); err != nil {
		t.Fatal(err)
	}
	if _, err := g.ReadConfig(); err == nil || !strings.Contains(err.Error(), "outside the config's folder") {
		t.Errorf("got %v", err)
	}
}

func TestMissingConfigIsEmpty(t *testing.T) {
	_, config, err := readTestConfig(t, nil)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]AgentConfig{{ID: "main", Default: true}}, config.Agents.All()); diff != "" || config.Files != nil {
		t.Error(diff, config.Files)
	}
}

func TestPluginWorkspace(t *testing.T) {
	for agents, want := range map[string]string{
		`{}`:                             "~/.openclaw/workspace",
		`{defaults: {workspace: '~/w'}}`: "~/w",
		`{list: [{id: 'a', workspace: '~/a'}, {id: 'b', workspace: '~/b'}]}`:                   "~/a",
		`{list: [{id: 'a'}, {id: 'b', default: true, workspace: '~/b'}]}`:                      "~/b",
		`{entries: {a: {workspace: '~/a'}}, list: [{id: 'b', workspace: '~/b'}]}`:              "~/a",
		`{entries: {a: {}, 'B c': {}}, defaults: {systemAgent: {agentId: 'b-c'}}}`:             "~/.openclaw/workspace-b-c",
		`{entries: {a: {}, b: {}}, defaults: {workspace: '~/w', systemAgent: {agentId: 'b'}}}`: "~/w/b",
		`{entries: {a: {}, b: {}}}`:           "",
		`{defaults: {workspace: '${UNSET}'}}`: "",
	} {
		g, config, err := readTestConfig(t, map[string]string{testConfigPath: "{agents:" + agents + "}"})
		if err != nil {
			t.Fatal(err)
		}
		if got, err := g.Workspace(config); got != g.Path(want) || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v; want %q", agents, got, err, want)
		}
	}
}

func TestProfileWorkspaceFollowsTheGateway(t *testing.T) {
	for made, want := range map[string]string{
		".openclaw-a/workspace/x": "~/.openclaw-a/workspace",
		".openclaw/workspace-a/x": "~/.openclaw/workspace-a",
		".openclaw/workspace/x":   "",
	} {
		_, getenv := gatewayHome(t, map[string]string{made: "", ".openclaw-a/agents/x": ""})
		g, _ := Locate("a", "", getenv)
		if got, err := g.Workspace(&Config{}); got != g.Path(want) || (err != nil) != (want == "") {
			t.Errorf("with %s: got %q, %v; want %q", made, got, err, want)
		}
	}
}
