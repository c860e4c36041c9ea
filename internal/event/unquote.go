package event

import (
	"bytes"
	"unicode/utf8"

	"github.com/goccy/go-json/jsontext"
	"github.com/goccy/go-json/v2"
)

// longString is the size from which the decoder grows its result in many steps.
const longString = 64 << 10

// Unquote decodes a JSON string that is known to be well formed. Broken UTF-8 is replaced.
func Unquote(quoted []byte) string {
	switch inner := quoted[1 : len(quoted)-1]; {
	case bytes.IndexByte(inner, '\\') < 0 && utf8.Valid(inner):
		return string(inner)
	case len(inner) >= longString:
		plain, _ := jsontext.AppendUnquote(nil, quoted)
		return string(plain)
	default:
		var text string
		_ = json.Unmarshal(quoted, &text, Lenient)
		return text
	}
}
