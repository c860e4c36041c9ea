package event

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func FuzzUnquote(f *testing.F) {
	for _, seed := range []string{``, `plain`, `a\nb\t\"c\"\\\/`, `\u00e9\b\f`, `\ud83d\ude00 \ud83d`, "broken \xff\xfe\\n", `é\n`, strings.Repeat("é\xff\\n", longString/4)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, inner string) {
		quoted := jsontext.Value(`"` + inner + `"`)
		if !quoted.IsValid(referenceOptions) {
			return
		}
		want, _ := jsontext.AppendUnquote(nil, quoted)
		if got := Unquote(quoted); got != string(want) {
			t.Errorf("Unquote(%q) = %q, want %q", quoted, got, want)
		}
	})
}
