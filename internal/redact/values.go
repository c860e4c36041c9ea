package redact

import "strings"

// form is the way in which a value follows its name.
type form uint8

const (
	tight    form = iota // name=value
	spaced               // name = value
	labelled             // name: value
	flagged              // --name value
	spoken               // name value, where only the value can show that it is a secret
)

// assignment is all that is known before a value is read.
type assignment struct {
	name     string
	class    class
	form     form
	opener   byte // what stands before a name that no quote closes
	atMargin bool // the name begins its line
}

func (a assignment) as(c class, f form) assignment {
	a.class, a.form = c, f
	return a
}

// isEnv reports whether a has the look of an environment variable.
func (a assignment) isEnv() bool {
	return a.form == tight && all(strings.TrimLeft(a.name, "-"), envChars)
}

var (
	// keywords stand where a secret could, and are not one.
	keywords = words(`true false null nil none undefined yes no on off empty unset required optional redacted hidden
		string str int bool boolean number bytes byte any object unknown never void text secretstr
		int8 int16 int32 int64 uint8 uint16 uint32 uint64 uint8array
		new await async function func typeof return this self lambda not if
		include omit same-origin basic bearer oauth oauth2 token api_key api-key apikey env file auto default
		enabled disabled missing invalid expired ok read write inherit
		the a an to is for and or in of with as from was will must can so it by flag option argument value`)
	// receivers begin an expression such as self.token.
	receivers = words(`self this cls os process args argv opts options config cfg conf settings params env req request
		ctx data user props state var local secrets import`)
	schemes = words(`bearer basic token bot apikey api-key key negotiate ntlm oauth ssws splunk`)

	// bareChars make up a value without quotes; softStops may or may not end it.
	softStops = chars(";&|,()<>[]{}\\")
	bareChars = func() *charset {
		var set charset
		for c := range set {
			set[c] = c > ' ' && !softStops[c] && !quotes[c]
		}
		return &set
	}()
	programChars = chars(lowerCase + "/._~-")
	backslashes  = chars(`\`)
)

// value masks the value at i, if it is a literal secret.
func (s *scanner) value(a assignment, i int) {
	t := s.text
	if a.class == ordinary || i >= len(t) {
		return
	}
	if oneOf(t[i], "bruN") && oneOf(at(t, i+1), `"'`) {
		i++
	}
	quote := skip(upTo(t, i+7), i, backslashes)
	if mark := upTo(t, quote+1)[i:]; quotes[at(t, quote)] && strings.HasPrefix(t[quote+1:], mark) && strings.HasPrefix(t[quote+1+len(mark):], mark) {
		i, quote = i+2*len(mark), quote+2*len(mark) // three quotes
	}
	switch c := at(t, quote); {
	case c == '`' && (a.form == tight || a.form == flagged): // a command
	case quotes[c] && c == a.opener && quote == i: // the quote closes a string that the name is in
	case quotes[c]:
		s.quoted(a, quote+1, quote-i)
	case a.class == authorization:
		s.credential(i, len(t))
	case a.class == cookies:
		s.cookies(i, len(t))
	default:
		s.bare(a, i)
	}
}

// quoted masks the value at i, whose quotes come after that many backslashes.
func (s *scanner) quoted(a assignment, i, escapes int) {
	t, quote := s.text, s.text[i-1]
	end := closingQuote(t, i, escapes)
	if end < 0 {
		s.bare(a, i)
		return
	}
	v := t[i:end]
	if v == "" || quote == '`' && a.class == likely && strings.Contains(v, " ") || a.form == spoken && !standsOut(a.class, v) || a.form == flagged && v[0] == '-' {
		return
	}
	// The quotes may belong to two strings with code between them.
	if oneOf(v[0], " ,;)+.|&") && (strings.Contains(v, " ") || v[0] == v[len(v)-1]) {
		return
	}
	if n := strings.IndexAny(v, ";|&"); n >= 0 && a.class != cookies && strings.ContainsAny(v, " '\"") && startsCommand(v[n:]) {
		end = i + n
	}
	if quote == '"' && a.class != cookies {
		end = i + beforeVariable(t[i:end])
	}
	if a.class == likely && strings.Contains(v, " ") && (at(a.name, 0) == '-' || a.isEnv()) {
		a.class = certain // only in code can it be a message
	}
	s.literal(a.class, i, end)
}

// closingQuote returns the end of the quoted text at i, or -1 if its line has none.
func closingQuote(t string, i, escapes int) int {
	quote := t[i-1]
	for j, run := i, 0; j < min(len(t), i+8192) && t[j] != '\n'; j++ {
		switch {
		case t[j] == '\\':
			run++
		case quote == '\'' && strings.HasPrefix(t[j:], "''") && j > i && alnums[at(t, j+2)]: // a quote in YAML or SQL
			j++
		case t[j] == quote && run%(2*escapes+2) == escapes:
			return j - escapes
		default:
			run = 0
		}
	}
	return -1
}

// literal masks text[i:end], the whole of a string that a name of class c holds.
func (s *scanner) literal(c class, i, end int) {
	v := s.text[i:end]
	if n := beforeExpansion(v); n > 0 {
		v = v[:n]
	}
	switch {
	case c == ordinary:
	case c == authorization:
		s.credential(i, end)
	case c == cookies:
		s.cookies(i, end)
	case c == webhook:
		s.hookURL(i, end)
	case keywords.has(v), isPath(v), isURL(v), strings.Contains(v, "_") && all(v, envChars) && classify(v) != ordinary:
	case c == vague:
		if isKey(v) {
			s.secret(i, end)
		}
	case hasPrefixFold(v, "bearer "):
		s.credential(i, end)
	case c == likely && (len(v) < 4 || isMessage(v) || !has(v, alnums)), isSentence(v):
	default:
		s.password(i, end)
	}
}

// password masks text[i:end] unless it only stands for a secret.
func (s *scanner) password(i, end int) {
	if v := s.text[i:end]; !isPlaceholder(v) {
		s.secret(i, i+beforeExpansion(v))
	}
}

// secret masks text[i:end], less any public prefix.
func (s *scanner) secret(i, end int) {
	if v := s.text[i:end]; strings.Contains(v, Mask) || strings.HasPrefix(s.text[end:], Mask) {
		return
	} else if len(v) >= 3 {
		for _, t := range triggers[gate[slotAt(v, 0)]] {
			if t.shape != nil && strings.HasPrefix(v, t.text) && len(v) >= len(t.text)+t.shape.least {
				i += len(t.text)
				break
			}
		}
	}
	s.add(i, end)
}

// bare masks the value without quotes at i, unless it is code or prose.
func (s *scanner) bare(a assignment, i int) {
	t := s.text
	end := bareEnd(upTo(t, i+96), i)
	v := t[i:end]
	switch {
	case v == "", oneOf(v[0], "=([{<"), keywords.has(strings.TrimRight(v, ".:?")), isPath(v), isPlaceholder(v):
	case a.class == webhook:
		s.hookURL(i, bareEnd(upTo(t, i+512), i))
	case isURL(v), a.form == flagged && v[0] == '-':
	case hasPrefixFold(v, "bearer"), isExpression(a, t, i):
	case a.class == vague:
		if isKey(v) && (a.form == tight || !all(v, hexDigits) || len(a.name) > len("key")) {
			s.secret(i, bareEnd(t, i))
		}
	case a.form != flagged && (a.class == phrase || len(v) == 4) && s.severalWords(a, i):
	case isBareSecret(a, v, t[end:]):
		s.password(i, bareEnd(t, i))
	}
}

// bareEnd returns the end of the value without quotes at i. A mark such as ;
// ends it unless what follows could only be more of a password.
func bareEnd(t string, i int) int {
	end := skip(t, i, bareChars)
	for end > i && softStops[at(t, end)] && !isEscapedSpace(t, end) && !strings.HasPrefix(t[end:], Mask) {
		next := skip(upTo(t, end+4), end, softStops)
		more := skip(t, next, bareChars)
		isBracket := oneOf(t[end], "([{") && t[end-1] != '$' && next == end+1
		if word := t[next:more]; word == "" || !isBracket && startsCommand(t[end:more]) || strings.ContainsAny(word, "=:") {
			break
		}
		end = more
	}
	if at(t, end-1) == '$' && oneOf(at(t, end), "({") {
		end--
	}
	return i + beforeVariable(t[i:max(i, end)])
}

// startsCommand reports whether s is an operator and then what could be a program.
func startsCommand(s string) bool {
	start := skip(s, skip(s, 0, softStops), blanks)
	return at(s, start) == '$' || isProgram(s[start:skip(s, start, bareChars)])
}

// isProgram reports whether word has the look of rm, ./run.sh or python3.
func isProgram(word string) bool {
	end := skip(word, 0, programChars)
	return end > 0 && len(word)-end <= 3 && all(word[end:], digits) || strings.HasPrefix(word, "/") || strings.HasPrefix(word, "./")
}

// isExpression reports whether the text at i is a call, an index or a field.
func isExpression(a assignment, t string, i int) bool {
	t = upTo(t, i+96)
	if t[i] == '!' || a.form != tight && oneOf(t[i], "*&@") {
		if i++; keywords.has(t[i:skip(t, i, alnums)]) {
			return true
		}
	}
	end := skip(t, i, nameChars)
	if at(t, end) == '$' && digits[at(t, end+1)] && !alnums[at(t, end+2)] { // a bundler's name$1
		end = skip(t, end+1, nameChars)
	}
	path := t[i:end]
	if path == "" || digits[path[0]] || looksRandom(path) {
		return false
	}
	first, _, dotted := strings.Cut(strings.TrimRight(path, "."), ".")
	switch next := at(t, end); {
	case oneOf(next, "([{<"):
		return dotted || !a.isEnv() && (!has(path, digits) || a.form == spaced)
	case next == '?' && at(t, end+1) == '.', next == ':' && at(t, end+1) == ':', next == '>' && path[len(path)-1] == '-':
		return true
	default:
		return dotted && (receivers.has(first) || len(first) == 1 && !a.isEnv() || a.form != tight && a.form != flagged && !digits[path[len(path)-1]] &&
			(all(first, lowers) || !has(first, digits) || a.form == spaced))
	}
}

// isBareSecret judges the value v, which rest follows.
func isBareSecret(a assignment, v, rest string) bool {
	after := at(rest, 0)
	switch {
	case a.form == spoken:
		return standsOut(a.class, v)
	case !has(v, alnums), a.form != tight && len(v) < 20 && strings.HasPrefix(strings.TrimPrefix(v, "-"), "0x"):
		return false
	case a.isEnv():
		return a.class != likely || len(v) > 2
	case all(v, digits):
		return len(v) >= 12 || a.class != likely && len(v) >= 4
	case a.form == flagged:
		return !all(v, envChars) || has(v, digits)
	case a.form == tight:
		isArgument := all(v, wordyChars) && oneOf(after, ",)") || len(v) < 4 && after == ';'
		return len(v) > 2 && !isArgument || a.class != likely && !oneOf(after, ",)") && !strings.Contains(a.name, ".")
	case looksRandom(v):
		return true
	case !all(strings.TrimRight(strings.TrimLeft(v, "*&!"), ":?!"), wordyChars):
		return a.class == likely && (len(v) >= 8 && has(v, digits) || isMixed(v) && !digits[v[0]] && endsLine(rest)) || a.class != likely && len(v) >= 4
	}
	// A plain word is a secret only as the whole of a setting.
	if !endsLine(rest) || !letters[v[0]] || oneOf(v[len(v)-1], ".:") || len(v) < 4 || a.class == likely && len(v) < 12 && !isSoleWord(a, v, rest) {
		return false
	}
	if next := skip(upTo(rest, 64), 0, whitespace); oneOf(at(rest, next), "})") { // the last member of an object
		return false
	}
	if a.form == spaced && !a.atMargin {
		return a.class != likely && all(v, lowers) && classify(v) == ordinary
	}
	return true
}

// isSoleWord reports whether v is all that a YAML line such as `token: sesame` holds.
func isSoleWord(a assignment, v, rest string) bool {
	return a.form == labelled && len(v) >= 6 && all(v, lowers) && !quotes[at(rest, 0)] && hasSuffixFold(a.name, "token", "pass", "psk", "pw")
}

// standsOut reports whether v would be taken for a secret in the middle of a sentence.
func standsOut(c class, v string) bool {
	if c == certain || c == phrase {
		return len(v) >= 6 && has(v, digits) && has(v, letters) && !strings.Contains(v, " ") && (!digits[v[0]] || len(v) >= 10)
	}
	return c == likely && isKey(v) || c == vague && isKey(v) && has(v, uppers) && has(v, lowers)
}

func endsLine(rest string) bool {
	i := skip(rest, 0, blanks)
	return i == len(rest) || oneOf(rest[i], "\r\n#") || isEscapedSpace(rest, i) || i == 0 && quotes[rest[0]]
}

var phraseChars = chars(lowerCase + " ")

// severalWords masks a passphrase that fills its line, or an app password in four groups of four.
func (s *scanner) severalWords(a assignment, i int) bool {
	t := s.text
	end := skipBack(t, skip(upTo(t, i+256), i, phraseChars), 8, blanks)
	if end <= i || !endsLine(t[end:]) {
		return false
	}
	v := t[i:end]
	isAppPassword := len(v) == 19 && v[4] == ' ' && v[9] == ' ' && v[14] == ' '
	if a.class == phrase && strings.Count(v, " ") >= 2 && (a.form != tight || strings.Count(v, " ") >= 11) || isAppPassword {
		s.add(i, end)
		return true
	}
	return false
}

// credential masks the value of an Authorization header, less its scheme.
func (s *scanner) credential(i, end int) {
	t := s.text[:end]
	word := skip(upTo(t, i+24), i, urlSafe)
	hasScheme := at(t, word) == ' ' && schemes.has(t[i:word])
	if hasScheme {
		i = skip(t, word, blanks)
	}
	v := t[i:bareEnd(upTo(t, i+96), i)]
	if hasScheme && v != "" && !keywords.has(v) || len(v) >= 8 && has(v, digits) && at(t, word) != ' ' || looksRandom(v) {
		s.password(i, bareEnd(t, i))
	}
}

var (
	cookieAttributes = words(`path domain expires max-age samesite priority`)
	cookieChars      = chars(alnum + "_-.+/=~%:!*@#^")
)

// cookies masks each value in a list of name=value.
func (s *scanner) cookies(i, end int) {
	t := s.text[:end]
	if v := t[i:skip(upTo(t, i+96), i, urlSafe)]; looksRandom(v) && at(t, i+len(v)) != '=' {
		s.secret(i, skip(t, i, cookieChars))
		return
	}
	for {
		sign := skip(upTo(t, i+96), i, nameChars)
		if sign == i || at(t, sign) != '=' {
			return
		}
		stop := skip(t, sign+1, cookieChars)
		if s.named = max(s.named, stop); !cookieAttributes.has(t[i:sign]) {
			s.password(sign+1, stop)
		}
		if at(t, stop) != ';' {
			return
		}
		i = skip(t, stop+1, blanks)
	}
}

// hookURL masks the last part of a webhook's path when it is the credential.
func (s *scanner) hookURL(i, end int) {
	url := s.text[i:end]
	last := strings.LastIndexByte(url, '/') + 1
	if inner := (scanner{text: url}); isURL(url) && strings.Count(url, "/") > 2 && isKey(url[last:]) && len(url) < 512 {
		if inner.run(); len(inner.spans) == 0 { // no better rule applies
			s.secret(i+last, end)
		}
	}
}
