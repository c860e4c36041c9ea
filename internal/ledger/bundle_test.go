package ledger

import (
	"bytes"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-json/jsontext"

	"github.com/clawtrail/clawtrail/internal/event"
)

func TestBundle(t *testing.T) {
	t.Parallel()
	odd := sample(1500, event.Plugin)
	odd.Command.Output, odd.Raw.OpenClaw = "\xff\x00\u2028<\n", jsontext.Value("{\"a\": 1.0,\n \"a\": \"\\u0041\"}")
	b := witnessed(t).commit(odd)
	r := b.reader()
	defer r.Close()
	var out strings.Builder
	n, err := r.Export(&out, Query{Senders: []string{"chat:id0"}})
	must(t, err)
	same(t, "events", n, 339)
	bundle, err := VerifyBundle(strings.NewReader("\ufeff"+strings.ReplaceAll(out.String(), "\n", "\r\n\r\n")), b.w.keys.verifier)
	must(t, err)
	same(t, "the bundle", []int64{bundle.Events, bundle.Records}, []int64{339, 1011})

	lines := strings.SplitAfter(out.String(), "\n")
	replaced := func(old, with string) string { return strings.Replace(out.String(), old, with, 1) }
	for says, forged := range map[string]string{
		"line 3: record 2: it does not match": replaced("echo text1.", "echo text9."),
		"line 2: record 1: it does not match": replaced(`"id":"id0"`, `"id":"id1"`),
		"line 6: record 6: it does not match": replaced(`"sequence":5,`, `"sequence":6,`),
		"record 1: it does not":               replaced(`"proof":["`, `"proof":["AAAA","`),
		"should hold 339 events and holds 9":  strings.Join(lines[:10], ""),
		"record 1 is repeated":                strings.Join(slices.Insert(slices.Clone(lines), 2, lines[1]), ""),
		"line 2: it is not a record":          replaced(`"header":`, `"header":{"event":{}},"header":`),
		"it is not a record":                  replaced(`"header":`, `"event":{},"header":`),
		"checkpoint is not valid":             replaced(`\n1011\n`, `\n1012\n`),
		"not a bundle":                        strings.Join(lines[1:], ""),
		"empty":                               "\n",
	} {
		if _, err := VerifyBundle(strings.NewReader(forged), b.w.keys.verifier); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
	if _, err := VerifyBundle(strings.NewReader(out.String()), newBook(t).writer().keys.verifier); err == nil {
		t.Error("another ledger's key passed")
	}

	b.forge(301)
	_, err = r.Export(io.Discard, Query{})
	wantDamage(t, err, 0, "records 257 to 512")
}

// No change to a bundle may pass, unless it leaves the records as they were.
func FuzzBundle(f *testing.F) {
	genuine := contentOf(f, filepath.Join(fixture, "events.bundle"))
	key, err := ReadPublicKey(filepath.Join(fixture, PublicKeyName))
	must(f, err)
	f.Add(genuine)
	f.Fuzz(func(t *testing.T, data []byte) {
		bundle, err := VerifyBundle(bytes.NewReader(data), key)
		if err == nil && int64(bytes.Count(data, []byte(`"session":{"id":"session20."}`))) != bundle.Events {
			t.Errorf("%d events passed in %q", bundle.Events, data)
		}
	})
}
