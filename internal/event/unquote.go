package event

import (
	"bytes"
	"unicode/utf8"

	"github.com/goccy/go-json/v2"
)

// Unquote decodes a JSON string that is known to be well formed.
func Unquote(quoted []byte) string {
	if inner := quoted[1 : len(quoted)-1]; bytes.IndexByte(inner, '\\') < 0 && utf8.Valid(inner) {
		return string(inner)
	}
	var text string
	_ = json.Unmarshal(quoted, &text, Lenient) // broken UTF-8 is replaced
	return text
}
