package redact

import (
	"flag"
	"fmt"
	"go/build"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/clawtrail/clawtrail/internal/event"
)

var (
	corpus    = flag.String("corpus", filepath.Join(build.Default.GOROOT, "src"), "folder of ordinary files")
	extension = flag.String("ext", ".go", "extension of the files to read there")
)

// eachFile visits the files of the corpus that are not minified, until visit returns false.
func eachFile(b *testing.B, visit func(path, text string) bool) {
	b.Helper()
	err := filepath.WalkDir(*corpus, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || filepath.Ext(path) != *extension {
			return err
		}
		data, err := os.ReadFile(path) //nolint:gosec // the folder was named on the command line
		if text := string(data); len(text) < 200*strings.Count(text, "\n") && !visit(path, text) {
			return fs.SkipAll
		}
		return err
	})
	if err != nil {
		b.Fatal(err)
	}
}

// BenchmarkMaskedLines counts the lines of ordinary files in which a secret is found. With -v it prints them.
func BenchmarkMaskedLines(b *testing.B) {
	var lines, masked int
	for b.Loop() {
		lines, masked = 0, 0
		eachFile(b, func(path, text string) bool {
			p := piece{text: text}
			if p.scan(); len(p.spans) > 0 {
				p.findCopies(secretsOf([]piece{p}))
			}
			lines += strings.Count(text, "\n")
			counted := 0
			for _, s := range p.spans {
				if s.start >= counted {
					line, _, _ := strings.Cut(text[s.start:], "\n")
					masked, counted = masked+1, s.start+len(line)+1
					if testing.Verbose() {
						head := text[max(s.start-60, strings.LastIndexByte(text[:s.start], '\n')+1):s.start]
						b.Logf("%s: %s«%.40s»", filepath.Base(path), strings.TrimSpace(head), text[s.start:s.end])
					}
				}
			}
			return true
		})
	}
	b.ReportMetric(float64(lines), "lines")
	b.ReportMetric(1e4*float64(masked)/float64(lines), "masked/10k-lines")
}

func TestHashesAndUUIDsStay(t *testing.T) {
	r := seeded(5)
	for range 5000 {
		h := draw(r, decimal+"abcdef", 64)
		text := fmt.Sprintf("%s  a.txt\ncommit %s\nid: %s-%s-%s-%s-%s\n\"integrity\": \"sha512-%s==\"\n",
			h, h[:40], h[:8], h[8:12], h[12:16], h[16:20], h[20:32], draw(r, alnum+"+/", 86))
		if got := String(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func typical() event.Event {
	e := *command("git status --short", "")
	e.Sender = event.Sender{ID: "1001", Name: "Alice", Channel: "telegram", Basis: event.BasisRun}
	e.Chat = event.Chat{Channel: "telegram", ID: "1001", Type: "direct"}
	e.Session.ID, e.Turn.ID = "123e4567-e89b-12d3-a456-426614174000", "9b2f1c3a-77d0-4e55-8a41-0c6f5d2e9b17"
	e.GenAI.Agent.ID, e.GenAI.Conversation.ID, e.GenAI.Tool.Call.ID = "main", "agent:main:telegram:direct:1001", "call_0123456789"
	e.Tool.Name, e.Turn.Trigger = "exec", event.TriggerUser
	return e
}

func BenchmarkApply(b *testing.B) {
	var source []string
	var listing strings.Builder
	eachFile(b, func(path, text string) bool {
		if len(text) > 2000 {
			source = append(source, upTo(text, 12000))
		}
		fmt.Fprintf(&listing, "-rw-r--r-- 1 bob staff %7d 2027-01-02 08:%02d:17 %s\n", len(text), len(text)%60, path)
		return len(source) < 2000
	})
	run := func(name string, texts []string, put func(e *event.Event, i int)) {
		b.Run(name, func(b *testing.B) {
			r, base, i := New(Settings{}, []byte("key")), typical(), 0
			e := new(event.Event)
			b.SetBytes(int64(len(strings.Join(texts, "")) / len(texts)))
			b.ReportAllocs()
			for b.Loop() {
				*e = base
				put(e, i%len(texts))
				r.Apply(e)
				i++
			}
		})
	}
	output := func(name string, texts ...string) {
		run(name, texts, func(e *event.Event, i int) { e.Command.Output = texts[i] })
	}
	output("small", "")
	output("source", source...)
	output("listing", upTo(listing.String(), 30000))
	output("with-secret", source[0]+"\nTOKEN=abcdef123456\n")
	run("diff", source, func(e *event.Event, i int) { e.Command.Command, e.File.Diff = "", source[i] })
	raws := make([][]byte, len(source))
	for i, text := range source {
		raws[i] = []byte(encode(b, map[string]string{"path": "a.go", "content": text}))
	}
	run("json", source, func(e *event.Event, i int) { e.Raw.OpenClaw = raws[i] })
}

// BenchmarkHostile shows that the rate does not fall as the text grows.
func BenchmarkHostile(b *testing.B) {
	for _, unit := range hostile {
		for _, size := range []int{1 << 16, 1 << 20} {
			b.Run(fmt.Sprintf("%q/%d", unit, size), func(b *testing.B) {
				text := strings.Repeat(unit, size/len(unit))
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					String(text)
				}
			})
		}
	}
}
