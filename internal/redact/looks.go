package redact

import "strings"

// isKey reports whether v is one random token, and not a UUID.
func isKey(v string) bool {
	v = upTo(v, 96)
	isUUID := len(v) >= 36 && v[8] == '-' && v[13] == '-' && v[18] == '-' && v[23] == '-'
	return all(v, tokenChars) && looksRandom(v) && hasLongRun(v) && !isUUID
}

func isURL(v string) bool {
	return strings.HasPrefix(v[skip(upTo(v, 16), 0, letters):], "://")
}

func isPath(v string) bool {
	rooted := strings.HasPrefix(v, "/") || strings.HasPrefix(v, "./") || strings.HasPrefix(v, "../") || strings.HasPrefix(v, "~/")
	return rooted && !looksRandom(upTo(v, 96))
}

// isSentence reports whether v is a label or message, such as "Enter your password".
func isSentence(v string) bool {
	if !uppers[at(v, 0)] || len(v) > 256 || has(v, digits) {
		return false
	}
	for word := range strings.SplitSeq(v, " ") {
		if len(word) < len(v) && classify(word) != ordinary {
			return true
		}
	}
	return false
}

// messageWords are rare in a passphrase, and common in what a program says of a token or a login.
var messageWords = words(`of the to for or not no be are on from with needs invalid missing expired required failed unknown unexpected error`)

// isMessage reports whether v is several words that tell of something, such as "end of input" or "Login failed".
func isMessage(v string) bool {
	last := strings.LastIndexByte(v, ' ') + 1
	if last == 0 {
		return false
	} else if len(v) > 96 || last == len(v) || !all(v, passphraseChars) || !lowers[v[0]] && !has(v[1:], digits) && !uppers[v[last]] {
		return true
	}
	for word := range strings.SplitSeq(v, " ") {
		if messageWords.has(word) {
			return true
		}
	}
	return false
}

var passphraseChars = chars(alnum + " _-.!@#$^&*+=?'")

// isMixed reports whether v has the look of a short password: letters, with digits or signs.
func isMixed(v string) bool {
	return len(v) >= 6 && has(v, letters) && (has(v, digits) || strings.ContainsAny(v[1:len(v)-1], "!@#^")) && !strings.ContainsAny(v, "/:{(")
}

// isPlaceholder reports whether v is a mask, a template or a reference to a variable.
func isPlaceholder(v string) bool {
	if v == "" {
		return true
	}
	switch last := v[len(v)-1]; v[0] {
	case '$':
		end := skip(v, 1, wordChars)
		name := v[1:end]
		return name == "" && oneOf(at(v, 1), "({@*\x00") || len(name) == 1 && end == len(v) ||
			name != "" && !digits[name[0]] && (all(name, envChars) || !has(name, digits)) && oneOf(at(v, end), "\x00/:.-$ ")
	case '<', '[':
		return last == v[0]+2
	case '{':
		return last == '}' || at(v, 1) == '{'
	case '%':
		return last == '%' || len(v) <= 3 || at(v, 1) == '('
	case '#':
		return at(v, 1) == '{'
	default:
		v = upTo(v, 96)
		return strings.HasPrefix(v, "-----") || strings.Contains(v, "***") || strings.HasSuffix(v, "…") ||
			strings.HasSuffix(v, "...") || strings.Trim(v, "*xX") == "" && len(v) > 2 || v == "__OPENCLAW_REDACTED__"
	}
}

// beforeExpansion returns the length of v up to a command or a braced variable.
func beforeExpansion(v string) int {
	for i := range len(v) {
		if v[i] == '$' && oneOf(at(v, i+1), "({") || v[i] == '`' && strings.Contains(v[i+1:], "`") {
			return i
		}
	}
	return len(v)
}

// beforeVariable returns the length of v up to a $NAME inside it.
func beforeVariable(v string) int {
	for i := 1; i < len(v); i++ {
		if v[i] == '$' && v[i-1] != '$' && uppers[at(v, i+1)] {
			if end := skip(v, i+1, envChars); end-i > 3 && !alnums[at(v, end)] && !has(v[i:end], digits) {
				return i
			}
		}
	}
	return len(v)
}
