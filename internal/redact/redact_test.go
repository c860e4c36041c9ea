package redact

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/goccy/go-json/jsontext"
	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
)

func command(line, output string) *event.Event {
	return &event.Event{Info: event.Info{Action: event.CommandExecuted}, Command: event.Command{Command: line, Output: output}}
}

func encode(tb testing.TB, v any) string {
	tb.Helper()
	text, err := json.Marshal(v, event.Lenient)
	if err != nil {
		tb.Fatal(err)
	}
	return string(text)
}

// filled returns an event with text(path) in every string that its type can hold.
func filled(tb testing.TB, text func(path string) string) *event.Event {
	tb.Helper()
	var fill func(v reflect.Value, path string)
	fill = func(v reflect.Value, path string) {
		switch kind := v.Kind(); {
		case v.Type() == reflect.TypeFor[jsontext.Value]():
			v.SetBytes([]byte(encode(tb, map[string][]string{"a": {text(path)}})))
		case kind == reflect.String:
			v.SetString(text(path))
		case kind == reflect.Pointer:
			v.Set(reflect.New(v.Type().Elem()))
			fill(v.Elem(), path)
		case kind == reflect.Slice:
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
			fill(v.Index(0), path)
		case kind == reflect.Struct:
			for i := range v.NumField() {
				fill(v.Field(i), path+"."+v.Type().Field(i).Name)
			}
		case kind == reflect.Map, kind == reflect.Interface:
			tb.Fatalf("%s can hold text that Apply does not reach", path)
		}
	}
	e := &event.Event{}
	fill(reflect.ValueOf(e).Elem(), "")
	return e
}

func TestEveryStringIsMaskedAndNothingSharedIsWritten(t *testing.T) {
	secret := draw(seeded(1), alnum, 36)
	for _, mode := range []event.Retention{event.Redacted, event.Metadata} {
		e := filled(t, func(string) string { return "ghp_" + secret })
		original := *e
		before := encode(t, &original)
		New(Settings{Content: mode}, nil).Apply(e)
		if got := encode(t, e); strings.Contains(got, secret) {
			t.Errorf("%s: add the field to eachString: %s", mode, got)
		}
		if encode(t, &original) != before {
			t.Errorf("%s: Apply wrote through a pointer or a slice", mode)
		}
	}
}

func TestMetadataKeepsNoFreeText(t *testing.T) {
	// These come from clawtrail, the gateway or the chat app, not from a message or a model.
	trusted := []string{
		".Vendor", ".Product", ".SchemaVersion", ".Info.", ".Severity", ".Message", ".Sender.", ".Approval.By.", ".Chat.Channel", ".Chat.ID",
		".Chat.Type", ".Turn.Trigger", ".Turn.Status", ".Health.", ".Harness.", ".Endpoint.", ".Gateway.", ".Evidence.", ".Content.", ".Raw.Channel", ".Raw.Sender",
		".Policy.",
	}
	for _, planted := range []string{"planted words", "planted秘密", strings.Repeat("planted", 40)} {
		e := filled(t, func(path string) string {
			for _, prefix := range trusted {
				if strings.HasPrefix(path, prefix) {
					return "x"
				}
			}
			return planted
		})
		New(Settings{Content: event.Metadata}, nil).Apply(e)
		if got := encode(t, e); strings.Contains(got, "planted") {
			t.Errorf("text survived: %s", got)
		}
		if e.Subagent.Key == "" || e.Subagent.Key != e.GenAI.Conversation.ID {
			t.Errorf("equal ids no longer match: %q, %q", e.Subagent.Key, e.GenAI.Conversation.ID)
		}
	}
	e := &event.Event{Tool: event.Tool{Name: "github__create_issue"}, File: event.File{Path: "a.txt"}}
	e.GenAI.Tool.Call.ID, e.GenAI.Conversation.ID = "call_1|fc_2", "agent:main:matrix:channel:!a:b.example"
	want := *e
	want.File.Path, want.Content.Retention = "", event.Metadata
	if New(Settings{Content: event.Metadata}, nil).Apply(e); !reflect.DeepEqual(*e, want) {
		t.Errorf("got %s", encode(t, e))
	}
}

func TestPlantedSecretsNeverSurvive(t *testing.T) {
	r, redactor := seeded(7), New(Settings{}, nil)
	var paths []string
	filled(t, func(path string) string { paths = append(paths, path); return "" })
	long := []string{".Prompt.Text", ".Command.Output", ".File.Diff", ".GenAI.Tool.Call.Arguments", ".Raw.OpenClaw"}
	padding := func(n int) string { return "\n" + strings.Repeat("é ", n/3) + "\n" }
	for i, c := range leaks(r) {
		atCut := stringLimit/2 - r.IntN(len(c.text)+24)
		for place, text := range map[string]string{
			paths[i%len(paths)]:   c.text,
			long[i%len(long)]:     padding(atCut) + c.text + padding(stringLimit),
			long[(i+1)%len(long)]: padding(stringLimit) + c.text + padding(atCut),
			long[(i+2)%len(long)]: encode(t, map[string]string{"nested": c.text}),
		} {
			e := filled(t, func(path string) string { return map[string]string{place: text}[path] })
			redactor.Apply(e)
			got := encode(t, e)
			for j := 0; j+8 <= len(c.secret); j++ {
				if part := c.secret[j : j+8]; strings.Contains(got, part) && !strings.Contains(c.want, part) {
					t.Errorf("%s kept %q of %q", place, part, c.text)
					break
				}
			}
			if redactor.Apply(e); encode(t, e) != got {
				t.Errorf("a second Apply changed %q in %s", c.text, place)
			}
		}
	}
}

func TestJSON(t *testing.T) {
	r := seeded(3)
	password, token := "pw"+draw(r, alnum, 9)+"7", draw(r, alnum, 36)
	for _, template := range []string{
		`{"password":"§"}`, `{ "a" : [ {"Api-Key" : "§"} , 1.5e3, null ] }`, `{"pass\u0077ord":"§"}`, `{"passwords":["§"]}`,
		`{"args":["--password","§","-v"]}`, `["--token=§"]`, `["mysql","-u","a","-p§"]`, `{"command":"curl","args":["-u","bob:§"]}`,
		`["vault","login","§"]`, `{"command":"net","args":["user","bob","§","/add"]}`,
		`[{"name":"DB_PASSWORD","value":"§"}]`, `{"value":"§","name":"DB_PASSWORD"}`, `{"secret":{"value":"§"}}`,
		`{"headers":{"Authorization":"Basic §"}}`, `[["Cookie","a=§"]]`, `{"body":"{\"password\":\"§\"}"}`,
		`{"a":"{\"b\":\"{\\\"token\\\":\\\"§\\\"}\"}"}`, `{"text":"a\nTOKEN=§\nb"}`, `{"copy":"§","password":"§"}`,
	} {
		e := &event.Event{Raw: event.Raw{OpenClaw: []byte(strings.ReplaceAll(template, "§", password))}}
		New(Settings{}, nil).Apply(e)
		if want := strings.ReplaceAll(template, "§", Mask); string(e.Raw.OpenClaw) != want {
			t.Errorf("got %s, want %s", e.Raw.OpenClaw, want)
		}
	}
	for text, want := range map[string]string{
		`{"password":12345678,"max_tokens":12345678}`:       `{"password":"[REDACTED]","max_tokens":12345678}`,
		`{"ghp_` + token + `":1,"ghp_` + token + `a":2}`:    `{"ghp_[REDACTED]#0":1,"ghp_[REDACTED]#1":2}`,
		`{"a":"\u0067hp_` + token + `"}`:                    `{"a":"ghp_[REDACTED]"}`,
		`{"key":"***","token":null,"sessionKey":"agent:a"}`: `{"key":"***","token":null,"sessionKey":"agent:a"}`,
		`{password=` + password:                             `"{password=[REDACTED]"`,
	} {
		e := &event.Event{Raw: event.Raw{OpenClaw: []byte(text)}}
		if New(Settings{}, nil).Apply(e); string(e.Raw.OpenClaw) != want {
			t.Errorf("got %s, want %s", e.Raw.OpenClaw, want)
		}
	}
}

func FuzzJSON(f *testing.F) {
	f.Add([]byte(`{"command":"mysql","args":["-p","a","--token","b"],"env":[{"name":"TOKEN","value":"abcdef\u00e9"}],"password":1234}`))
	for _, c := range leaks(seeded(0)) {
		f.Add([]byte(encode(f, map[string]string{c.text: c.text, "command": c.text})))
	}
	r := New(Settings{}, nil)
	f.Fuzz(func(t *testing.T, text []byte) {
		e := &event.Event{Raw: event.Raw{OpenClaw: text}}
		if r.Apply(e); len(e.Raw.OpenClaw) > 0 && !e.Raw.OpenClaw.IsValid(event.Lenient) {
			t.Fatalf("%q became %q", text, e.Raw.OpenClaw)
		}
	})
}

func TestCopiesAreMaskedButNotIdentities(t *testing.T) {
	secret := draw(seeded(2), lowerCase, 12)
	e := command("export TOKEN="+secret+"; SECRET=telegram; echo "+secret, secret+"\n")
	e.File.Path, e.Chat.Channel = "/tmp/"+secret, "telegram"
	e.Raw.OpenClaw = []byte(`{"out":"` + secret + `"}`)
	New(Settings{}, nil).Apply(e)
	if got := encode(t, e); strings.Contains(got, secret) || e.Chat.Channel != "telegram" || !e.Content.Redacted {
		t.Errorf("got %s", got)
	}
}

func TestLimits(t *testing.T) {
	r := New(Settings{}, nil)
	e := command("ls", "head"+strings.Repeat("世", stringLimit)+"tail")
	r.Apply(e)
	if out := e.Command.Output; len(out) > stringLimit || len(out) < stringLimit-64 || !utf8.ValidString(out) ||
		!strings.HasPrefix(out, "head") || !strings.HasSuffix(out, "tail") || !e.Truncated || e.Content.Bytes != 3*stringLimit+10 {
		t.Errorf("kept %d bytes, with %+v", len(out), e.Content)
	}

	full := strings.Repeat("a", stringLimit)
	e = command(full, full)
	e.Raw.OpenClaw = []byte(encode(t, []string{full, full}))
	if r.Apply(e); e.Raw.OpenClaw != nil || e.Command.Output != full || e.Command.Command != full || !e.Truncated {
		t.Error("raw did not go first")
	}
	e = command(full, full)
	e.GenAI.Tool.Call.Arguments = []byte("[" + strings.Repeat("1,", eventLimit) + "1]")
	if r.Apply(e); e.Command.Command != full || excess(e) > 0 {
		t.Error("the command line did not go last")
	}

	for _, unit := range []string{"a", "\x01", "\xff", `"`} {
		for _, size := range []int{30, 200, 5000, 40000} {
			e = filled(t, func(string) string { return strings.Repeat(unit, size) })
			e.Sender.Candidates = strings.Fields(strings.Repeat("a ", size))
			e.GenAI.Output.Messages[0].Parts = make([]event.Part, size)
			r.Apply(e)
			e.Complete()
			if n := len(encode(t, e)); n > eventLimit {
				t.Errorf("%d of %q in each field: %d bytes", size, unit, n)
			}
		}
	}
}

func TestContent(t *testing.T) {
	key := []byte("key")
	sum := func(text string) string {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(text))
		return hex.EncodeToString(mac.Sum(nil)[:16])
	}
	incognito := command("ls", "out")
	incognito.Content.Retention = event.Metadata
	long := strings.Repeat("word ", 2000)
	for i, c := range []struct {
		e    *event.Event
		want event.Content
	}{
		{command("TOKEN=abcdef", "out"), event.Content{Retention: event.Redacted, Redacted: true, Hash: sum("TOKEN=abcdef"), Bytes: 15}},
		{command("", "out"), event.Content{Retention: event.Redacted, Hash: sum("out"), Bytes: 3}},
		{&event.Event{Command: event.Command{Output: "out"}}, event.Content{Retention: event.Redacted, Bytes: 3}},
		{&event.Event{GenAI: event.GenAI{Output: event.Said("text", long)}}, event.Content{Retention: event.Redacted, Hash: sum(long), Bytes: 10000}},
		{incognito, event.Content{Retention: event.Metadata, Hash: sum("ls"), Bytes: 5}},
		{&event.Event{File: event.File{Path: "a"}}, event.Content{}},
	} {
		if New(Settings{}, key).Apply(c.e); c.e.Content != c.want {
			t.Errorf("case %d: got %+v, want %+v", i, c.e.Content, c.want)
		}
	}
}

func TestConcurrentUse(t *testing.T) {
	r, shared := New(Settings{}, nil), event.Said("text", "password=abcdef")
	var group sync.WaitGroup
	for i := range 4 {
		group.Go(func() {
			for range 200 {
				e := command(fmt.Sprintf("TOKEN=abcdefg run%d", i), "")
				e.GenAI.Output = shared
				if r.Apply(e); e.Command.Command != fmt.Sprintf("TOKEN=%s run%d", Mask, i) || e.GenAI.Output.Text() != "password="+Mask {
					t.Errorf("got %+v", e.Text())
				}
			}
		})
	}
	group.Wait()
}
