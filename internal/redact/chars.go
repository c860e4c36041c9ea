package redact

import "strings"

// charset is a set of bytes.
type charset [256]bool

const (
	lowerCase = "abcdefghijklmnopqrstuvwxyz"
	upperCase = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	decimal   = "0123456789"
	alnum     = lowerCase + upperCase + decimal
)

var (
	lowers     = chars(lowerCase)
	uppers     = chars(upperCase)
	letters    = chars(lowerCase + upperCase)
	digits     = chars(decimal)
	hexDigits  = chars(decimal + "abcdefABCDEF")
	alnums     = chars(alnum)
	wordChars  = chars(alnum + "_")
	envChars   = chars(upperCase + decimal + "_")
	urlSafe    = chars(alnum + "_-")
	nameChars  = chars(alnum + "_-.")
	wordyChars = chars(lowerCase + upperCase + "_-.")
	base64Text = chars(alnum + "+/=")
	tokenChars = chars(alnum + "_-.+/=~%")
	termChars  = chars(alnum + "_-.:/@")
	idChars    = chars(alnum + "_-.:/@|+=#!$;~%")
	blanks     = chars(" \t")
	whitespace = chars(" \t\r\n")
	quotes     = chars("\"'`")
)

func chars(members string) *charset {
	var set charset
	for i := range len(members) {
		set[members[i]] = true
	}
	return &set
}

// at returns s[i], or 0 outside s.
func at(s string, i int) byte {
	if i < 0 || i >= len(s) {
		return 0
	}
	return s[i]
}

func oneOf(c byte, members string) bool { return strings.IndexByte(members, c) >= 0 }

// skip returns the end of the run of set that starts at i.
func skip(s string, i int, set *charset) int {
	for i < len(s) && set[s[i]] {
		i++
	}
	return i
}

// skipBack returns the start of the run of set that ends at i, at most n bytes back.
func skipBack(s string, i, n int, set *charset) int {
	for first := max(0, i-n); i > first && set[s[i-1]]; {
		i--
	}
	return i
}

// isEscapedSpace reports whether \n, \r or \t is spelled out at i, as in JSON inside text.
func isEscapedSpace(s string, i int) bool { return at(s, i) == '\\' && oneOf(at(s, i+1), "nrt") }

// breaksLine reports whether a line ends at i, also as spelled in JSON.
func breaksLine(s string, i int) bool { return oneOf(at(s, i), "\r\n") || isEscapedSpace(s, i) }

// opensQuote reports whether a quote stands at i, escaped or not.
func opensQuote(s string, i int) bool { return quotes[at(s, skip(upTo(s, i+7), i, backslashes))] }

// skipSpace is [skip] that also passes over escaped white space.
func skipSpace(s string, i int, set *charset) int {
	for {
		switch {
		case isEscapedSpace(s, i):
			i += 2
		case set[at(s, i)]:
			i++
		default:
			return i
		}
	}
}

// upTo returns s without what lies past end. Each rule decides within such a
// window, which keeps the scan linear.
func upTo(s string, end int) string { return s[:min(len(s), end)] }

func all(s string, set *charset) bool { return skip(s, 0, set) == len(s) }

func has(s string, set *charset) bool {
	for i := range len(s) {
		if set[s[i]] {
			return true
		}
	}
	return false
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

func hasSuffixFold(s string, suffixes ...string) bool {
	for _, suffix := range suffixes {
		if len(s) >= len(suffix) && strings.EqualFold(s[len(s)-len(suffix):], suffix) {
			return true
		}
	}
	return false
}

// looksRandom reports whether s is long, and changes between letters, capitals
// and digits more often than words and names do.
func looksRandom(s string) bool {
	changes, capitals := 0, 0
	for i := 1; i < len(s); i++ {
		switch a, b := s[i-1], s[i]; {
		case digits[a] && letters[b], letters[a] && digits[b]:
			changes++
		case lowers[a] && uppers[b]:
			capitals++
		}
	}
	return len(s) >= 16 && (changes >= 4 || changes >= 1 && changes+capitals >= 6 || 5*capitals > len(s))
}

// vocabulary is a set of words in any letter case.
type vocabulary map[string]bool

func words(list string) vocabulary {
	v := vocabulary{}
	for word := range strings.FieldsSeq(list) {
		v[word] = true
	}
	return v
}

func (v vocabulary) has(word string) bool {
	var lower [24]byte
	if len(word) > len(lower) {
		return false
	}
	for i := range len(word) {
		if lower[i] = word[i]; uppers[word[i]] {
			lower[i] += 'a' - 'A'
		}
	}
	return v[string(lower[:len(word)])]
}
