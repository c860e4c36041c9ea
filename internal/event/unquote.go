package event

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'n': '\n', 'r': '\r', 't': '\t'}

// Unquote decodes a JSON string that is known to be well formed. It handles the common
// escapes itself, several times faster than the library, which checks each byte again.
func Unquote(quoted []byte) string {
	rest := quoted[1 : len(quoted)-1]
	var b strings.Builder
	b.Grow(len(rest))
	for plain := utf8.Valid(rest); plain; {
		n := bytes.IndexByte(rest, '\\')
		if n < 0 {
			b.Write(rest)
			return b.String()
		}
		c := unescaped[rest[n+1]]
		b.Write(rest[:n])
		b.WriteByte(c)
		rest, plain = rest[n+2:], c != 0
	}
	text, _ := jsontext.AppendUnquote(nil, quoted) // broken UTF-8 is replaced
	return string(text)
}
