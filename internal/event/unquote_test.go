package event

import (
	"testing"

	"github.com/goccy/go-json/jsontext"
)

func FuzzUnquote(f *testing.F) {
	for _, seed := range []string{``, `plain`, `a\nb\t\"c\"\\\/`, `\u00e9\b\f`, `\ud83d\ude00 \ud83d`, "broken \xff\xfe\\n", `é\n`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, inner string) {
		quoted := jsontext.Value(`"` + inner + `"`)
		if !quoted.IsValid(Lenient) {
			return
		}
		want, _ := jsontext.AppendUnquote(nil, quoted)
		if got := Unquote(quoted); got != string(want) {
			t.Errorf("Unquote(%q) = %q, want %q", quoted, got, want)
		}
	})
}
