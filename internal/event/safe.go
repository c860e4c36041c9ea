package event

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// unsafeRune reports whether r could move the cursor, restyle or reorder text in a terminal.
func unsafeRune(r rune) bool {
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == '\u2028' || r == '\u2029' || r == unicode.ReplacementChar
}

// SafeText returns text as one line that a terminal can only display.
func SafeText(text string) string {
	if !strings.ContainsFunc(text, unsafeRune) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if unsafeRune(r) {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// SafeJSON escapes the characters that JSON allows in a string and a terminal obeys.
func SafeJSON(text []byte) []byte {
	// Each of them starts with one of these bytes, which are far quicker to look for.
	holds := func(b byte) bool { return bytes.IndexByte(text, b) >= 0 }
	if !holds(0x7f) && !holds(0xc2) && !holds(0xd8) && !holds(0xe2) {
		return text
	}
	escaped := make([]byte, 0, len(text)+32)
	for _, r := range string(text) {
		if r >= 0x7f && unsafeRune(r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return escaped
}
