package redact

import (
	"path"
	"strings"
)

// arguments holds the first words of one command.
type arguments struct {
	text  string
	words [20]span
	count int
	end   int
}

var (
	argumentChars = func() *charset {
		set := *bareChars
		for _, c := range []byte(`,[{}\`) {
			set[c] = true
		}
		return &set
	}()
	argumentGap = chars(" \t,")
)

// split reads the words from i to the end of their command, which may also be written as a list.
func (a *arguments) split(text string, i int) {
	t := upTo(text, i+400)
	for a.text = text; a.count < len(a.words); a.count++ {
		if i = skip(t, i, argumentGap); at(t, i) == '\\' && oneOf(at(t, i+1), "\r\n") {
			i = skip(t, i+1, whitespace)
		}
		start := i
		for i < len(t) {
			if quote := skip(upTo(t, i+7), i, backslashes); oneOf(at(t, quote), `"'`) && (i == start || oneOf(t[i-1], "=:")) {
				if end := closingQuote(t, quote+1, quote-i); end > 0 {
					i = end + 1 + quote - i
				}
				break
			} else if !argumentChars[t[i]] || opensQuote(t, i) || breaksLine(t, i) && !oneOf(t[start], `\/`) {
				break
			}
			i++
		}
		if i == start || t[start] == '#' || at(t, i) == '>' && all(t[start:i], digits) {
			i = start
			break
		}
		if strings.HasPrefix(t[start:], cutMark) { // it was masked while it was whole
			a.count = 0
			return
		}
		a.words[a.count] = span{start, i}
	}
	a.end = i
}

func (a *arguments) word(n int) string {
	return strings.Trim(strings.TrimSuffix(a.text[a.words[n].start:a.words[n].end], `\"`), `"'`)
}

// is reports whether the nth word fits one of the globs.
func (a *arguments) is(n int, globs string) bool {
	word := a.word(n)
	for glob := range strings.SplitSeq(globs, "|") {
		if stem, rest, isGlob := strings.Cut(glob, "*"); !isGlob && strings.EqualFold(word, glob) || isGlob && rest == "" && hasPrefixFold(word, stem) {
			return true
		} else if rest != "" && !strings.HasPrefix(word, "--") {
			if fits, _ := path.Match(glob, word); fits {
				return true
			}
		}
	}
	return false
}

func (a *arguments) has(globs string) bool {
	for n := range a.count {
		if a.is(n, globs) {
			return true
		}
	}
	return false
}

// valueOf returns the word that follows option, or "".
func (a *arguments) valueOf(option string) string {
	for n := 1; n < a.count; n++ {
		if a.is(n-1, option) {
			return a.word(n)
		}
	}
	return ""
}

// isOption reports whether the nth word is one such as -v, /add or name=value.
func (a *arguments) isOption(n int) bool {
	word := a.word(n)
	name := skip(word, 1, lowers)
	return at(word, 0) == '-' || at(word, 0) == '/' && oneOf(at(word, skip(word, 1, letters)), "\x00:") ||
		name > 2 && at(word, name) == '=' && !oneOf(at(word, name+1), "\x00=")
}

// mayBeValue reports whether the nth word follows an option that could take it.
func (a *arguments) mayBeValue(n int) bool {
	return n > 0 && a.isOption(n-1) && !strings.ContainsAny(a.word(n-1), "=:")
}
