package redact

import "strings"

// class says how far a name shows that its value is a secret.
type class uint8

const (
	ordinary      class = iota
	vague               // key, sig: only a value that looks random
	likely              // token, auth: names that code also uses for other things
	certain             // password, api_key
	phrase              // passphrase: several words
	authorization       // a scheme, then a credential
	cookies
	webhook
)

// nameStems holds a part of every name that is not ordinary.
const nameStems = `pass pwd _pw pw= pw: pw" tpw dpw secret token key auth cred cookie _pat psk mnemonic phrase webhook login(`

var (
	// stages can follow a name without changing its meaning.
	stages = words(`prod production dev development staging test live old new current default backup
		value base confirm confirmation plain plaintext raw string str b base local primary secondary`)
	// about marks a name as being about a secret, not the secret.
	about = words(`id ids name names file path dir url uri hash sha digest fingerprint checksum type kind ref arn
		version endpoint prefix pattern regex re header field env var count length size len address error request`)
	switches   = words(`no ask with without use has is show hide skip need needs require requires prompt allow enable`)
	secretKeys = words(`api access secret private priv signing encryption decryption master license licence auth app
		application client account subscription service admin deploy hmac jwt consumer developer role preshared webhook bot setup`)
	otherKeys = words(`public pub session cache idempotency primary foreign sort partition object routing row map storage
		dedupe host group lookup issue project publishable site gpg`)
	secretTokens = words(`access api auth bot refresh bearer oauth session security secret private app gateway id personal`)
	otherTokens  = words(`next page max continuation cancel cancellation eos bos pad unk sep cls mask start end stop last first prev`)
	likelyWords  = words(`pass pw pat auth credential credentials creds psk secrets passwords`)
)

// lastWord splits off the last word of a name in any case style, less its digits.
func lastWord(name string) (rest, word string) {
	end := len(name)
	for end > 0 && !letters[name[end-1]] {
		end--
	}
	start := skipBack(name, end, end, lowers)
	if start == end {
		start = skipBack(name, end, end, uppers)
	} else if uppers[at(name, start-1)] {
		start--
	}
	return name[:start], name[start:end]
}

// classify judges a key, variable, header or flag by its last words.
func classify(name string) class {
	rest, word := lastWord(name)
	for rest != "" && stages.has(word) {
		rest, word = lastWord(rest)
	}
	c := classifyEnd(rest, word)
	if c != ordinary || about.has(word) {
		return c
	}
	for range 2 { // as in GITHUB_TOKEN_WORK
		if rest, word = lastWord(rest); classifyEnd(rest, word) != ordinary {
			return vague
		}
	}
	return ordinary
}

func classifyEnd(rest, word string) class {
	if len(word) < 2 {
		return ordinary
	}
	_, before := lastWord(rest)
	c := classifyWord(before, word)
	if c != ordinary && switches.has(before) {
		return ordinary
	}
	return c
}

func classifyWord(before, word string) class {
	switch {
	case hasSuffixFold(word, "passphrase", "mnemonic"),
		strings.EqualFold(word, "phrase") && hasSuffixFold(before, "pass", "seed", "recovery", "secret"):
		return phrase
	case hasSuffixFold(word, "password", "passwd", "passcode", "pwd", "secret", "sshpass", "dbpass", "requirepass", "storepass", "keypass", "masterauth", "rootpw", "bindpw"):
		return certain
	case hasSuffixFold(word, "key"):
		return qualified(before, word[:len(word)-len("key")], secretKeys, otherKeys, vague)
	case hasSuffixFold(word, "token"):
		return qualified(before, word[:len(word)-len("token")], secretTokens, otherTokens, likely)
	case likelyWords.has(word):
		if hasSuffixFold(word, "pass", "pw") && len(before) > 1 && all(before, uppers) {
			return certain
		}
		return likely
	case hasSuffixFold(word, "authorization"):
		return authorization
	case hasSuffixFold(word, "cookie", "cookies"):
		return cookies
	case hasSuffixFold(word, "webhook"), hasSuffixFold(before, "webhook") && hasSuffixFold(word, "url"):
		return webhook
	case hasSuffixFold(word, "keys", "tokens") && secretKeys.has(before):
		return vague
	default:
		return ordinary
	}
}

// qualified judges a key or token by the word before it, or joined to it as in apikey.
func qualified(before, joined string, secret, other vocabulary, otherwise class) class {
	if joined != "" {
		before = joined
	}
	switch {
	case secret.has(before):
		return certain
	case other.has(before):
		return ordinary
	default:
		return otherwise
	}
}

var closers = chars("\"'`\\]*")

// name examines the name round i, and masks its value if it has one.
func (s *scanner) name(i int) {
	if i < s.named {
		return
	}
	t := s.text
	start, end := skipBack(t, i, 64, nameChars), skip(t, i, nameChars)
	s.named = end
	if isEscapedSpace(t, start-1) && start < i {
		start++
	}
	if end-start > 128 {
		return
	}
	if word := skipBack(t, start-1, 12, letters); at(t, start-1) == ' ' && strings.EqualFold(t[start:end], "key") && secretKeys.has(t[word:start-1]) {
		start = word // as in "API key"
	}
	name := t[start:end]
	closed := skip(upTo(t, end+10), end, closers)
	if isEscapedSpace(t, closed-1) {
		closed--
	}
	sign := skip(t, closed, blanks)
	a := assignment{name: name}
	if closed == end {
		a.opener = at(t, start-1)
	}
	switch c := at(t, sign); {
	case c == '=' || c == ':':
		s.assigned(a, start, sign)
	case strings.HasPrefix(t[sign:], "："):
		s.value(a.as(classify(name), labelled), skip(t, sign+len("："), blanks))
	case strings.HasPrefix(t[sign:], "?="):
		s.value(a.as(classify(name), spaced), skip(t, sign+2, blanks))
	case oneOf(c, "|?") && at(t, sign+1) == c: // a fallback in code
		if next := skip(t, sign+2, blanks); opensQuote(t, next) {
			s.value(a.as(classify(name), spoken), next)
		}
	case c == '|':
		s.tableCell(assignment{name: name, class: classify(name), form: spoken}, start, sign)
	case c == '>' && (at(t, start-1) == '<' && sign == end || hasSuffixFold(t[:start], ` name="`, ` name=\"`)):
		s.element(name, sign+1)
	case strings.HasPrefix(t[end:], "</key>"): // a property list
		if next := skipSpace(upTo(t, end+64), end+len("</key>"), whitespace); strings.HasPrefix(t[next:], "<string>") {
			s.element(name, next+len("<string>"))
		}
	case strings.HasPrefix(t[end:], "'s "):
		s.spokenOf(a, end+len("'s "))
	case c == '(' && sign == end:
		if hasSuffixFold(name, "login", "basicauth", "digestauth", "db.auth", "userpassword", "networkcredential", "plaincredentials") {
			s.callArgument(sign, 1)
		} else if oneOf(at(t, sign+1), `"'\`) && hasPrefixFold(name[strings.LastIndexByte(name, '.')+1:], "set") {
			s.value(a.as(classify(name), spoken), sign+1)
		}
	case s.pair(a, closed):
	case c == ',' && closed > end: // an argument list
		a.form = spoken
		if name[0] == '-' {
			a.form = flagged
		}
		if next := skipSpace(t, sign+1, whitespace); oneOf(at(t, next), `"'\`) {
			s.value(a.as(classify(name), a.form), next)
		}
	case sign > end && closed == end && name[0] == '-':
		s.value(a.as(classify(name), flagged), sign)
	case sign > end && closed == end && s.isSetting(start, end, sign):
		s.argument(sign)
	case sign > end && closed == end && a.opener != '/':
		s.spokenOf(a, sign)
	}
}

var setters = words(`set setx setenv env:set config --global --local -x -gx -ux env`)

// isSetting reports whether the name text[start:end] and the value at i are the
// whole of a line such as `setx API_KEY x`, `config set auth.token x` or `rootpw x`.
func (s *scanner) isSetting(start, end, i int) bool {
	t := upTo(s.text, i+256)
	name, stop := t[start:end], bareEnd(t, i)
	if oneOf(at(t, i), `"'`) {
		stop = max(i, closingQuote(t, i+1, 0)+1)
	}
	if stop == i || t[stop-1] == '.' || !endsLine(t[stop:]) && !oneOf(at(t, skip(t, stop, blanks)), ";&") || classify(name) < likely || classify(name) > phrase {
		return false
	}
	gap := skipBack(t, skipBack(t, start, 64, termChars), 16, blanks)
	before := t[skipBack(t, gap, 16, termChars):gap]
	if name == "AUTH" { // Redis's
		return oneOf(at(t, gap-1), "\x00\n>") && isMixed(t[i:stop])
	} else if all(name, lowers) && !hasSuffixFold(name, "requirepass", "masterauth", "pw") {
		return false // a word of a sentence
	}
	return setters.has(before) && (before != "env" || all(name, envChars)) ||
		oneOf(at(t, gap-1), "\x00\n") && hasSuffixFold(name, "pass", "masterauth", "pw", "psk") && all(name, settingChars) && (gap == start || isMixed(t[i:stop]))
}

var settingChars = chars(lowerCase + "_-")

// assigned masks what follows the = or : at sign.
func (s *scanner) assigned(a assignment, start, sign int) {
	t := s.text
	before, i := at(t, start-1), sign+1
	a.atMargin = before == 0 || before == '\n'
	switch two := upTo(t[sign:], 2); {
	case two == "==", two == "::", two == "=~":
		return
	case two == ":=", two == "=>":
		a.form, i = spaced, i+1
	case two == ":-" && before == '{': // a default in ${TOKEN:-x}
		a.form, i = tight, i+1
	case two[0] == '=' && !blanks[t[sign-1]]:
		a.form = tight
	case two[0] == '=':
		a.form = spaced
	case before == '/' && at(t, start-2) == ' ' && bareChars[at(t, i)] && hasPrefixFold(a.name, "pass"): // an option on Windows
		a.form = flagged
	case before == '/' && at(t, start-2) != '/', a.name == "PASS", before == '{' && at(t, start-2) == '$':
		return // a path, a test's verdict or a shell's expansion
	case before == ':' && !blanks[at(t, i)]:
		return // part of an id such as a session key
	default:
		a.form = labelled
		if strings.HasPrefix(t[i:], "** ") {
			i += 2
		}
	}
	if a.form != tight {
		i = skip(t, i, blanks)
	}
	a.class = classify(a.name)
	switch {
	case (a.name == "PWD" || a.name == "OLDPWD") && before != ';':
		return
	case a.class == ordinary:
		return
	case a.form == labelled:
		i = s.afterLabel(i)
	}
	switch next := skipSpace(upTo(t, i+96), i, listLead); {
	case oneOf(at(t, i), "([") && hasSuffixFold(a.name, "auth") && !hasSuffixFold(a.name, "oauth"):
		s.callArgument(i, 1)
	case at(t, i) == '[' && opensQuote(t, i+1):
		s.value(a.as(a.class, spoken), i+1)
	case a.form == labelled && breaksLine(t, i):
		s.aloneOnLine(a, next)
	default:
		s.value(a, i)
	}
}

var listLead = chars(" \t\r\n-")

// aloneOnLine masks the word at i, below its label, if it ends its line and looks like a secret.
func (s *scanner) aloneOnLine(a assignment, i int) {
	if end := bareEnd(upTo(s.text, i+256), i); end > i && s.text[end-1] != ':' && endsLine(s.text[end:]) {
		s.value(a.as(classify(a.name), spoken), i)
	}
}

// afterLabel passes over a type, as in `password: str = "x"`, a YAML tag, anchor or
// block's head, or a line break before a quoted value that is no key.
func (s *scanner) afterLabel(i int) int {
	t := upTo(s.text, i+96)
	if end := skip(t, i, wordChars); end > i && strings.HasPrefix(t[end:], " = ") {
		return end + len(" = ")
	}
	if end := skip(t, i+2, urlSafe); (at(t, i) == '&' || strings.HasPrefix(t[i:], "!!")) && at(t, end) == ' ' && alnums[at(t, end+1)] && endsLine(t[bareEnd(t, end+1):]) {
		return end + 1
	}
	if end := skip(t, i+1, dashes); oneOf(at(t, i), "|>") && breaksLine(t, end) {
		return skipSpace(t, end, whitespace)
	}
	if next := skipSpace(t, i, whitespace); next > i && oneOf(at(t, next), `"'`) {
		if end := closingQuote(s.text, next+1, 0); end > next+1 && at(s.text, end+1) != ':' {
			return next
		}
	}
	return i
}

// element masks the text at i of an XML element.
func (s *scanner) element(name string, i int) {
	if n := strings.IndexAny(upTo(s.text[i:], 512), "<\n"); n > 0 && strings.HasPrefix(s.text[i+n:], "</") {
		s.literal(classify(name), i, i+n)
	}
}

var pairGap = chars(" \t\r\n,\"'\\+")

// pair masks the value in `name: DB_PASSWORD, value: x`, whose name ends at i.
func (s *scanner) pair(a assignment, i int) bool {
	t := upTo(s.text, i+96)
	if i = skipSpace(t, i, pairGap); at(t, i) == '{' { // Terraform's variable "db_password" { default = "x" }
		if i = skipSpace(t, i+1, whitespace); !strings.HasPrefix(t[i:], "default") {
			return false
		}
	} else if !hasPrefixFold(t[i:], "value") {
		return false
	}
	sign := skip(t, skip(t, skip(t, i, letters), closers), blanks)
	if !oneOf(at(t, sign), ":=") {
		return false
	}
	s.value(assignment{class: classify(a.name), form: labelled}, skip(t, sign+1, blanks))
	return true
}

var (
	links     = words(`is is: was to - ->`)
	linkChars = chars(lowerCase + ":->")
)

// spokenOf masks what follows a name and a space at i, as in "my password is x" and .netrc.
func (s *scanner) spokenOf(a assignment, i int) {
	t := upTo(s.text, i+64)
	if link := skip(t, i, linkChars); links.has(t[i:link]) && (blanks[at(t, link)] || breaksLine(t, link)) {
		i = skipSpace(t, link, whitespace)
	} else if whose, _, ok := strings.Cut(t[i:], ": "); ok && strings.HasPrefix(whose, "for ") {
		i += len(whose) + len(": ")
	} else if whose, _, ok := strings.Cut(t[i:], " is "); ok && strings.HasPrefix(whose, "for ") {
		i += len(whose) + len(" is ")
	} else if whose, _, ok := strings.Cut(t[i:], " = "); ok && hasPrefixFold(whose, "for ") { // SQL
		i += len(whose) + len(" = ")
		a.form = flagged
	} else if strings.HasPrefix(t[i:], "string = ") { // Go's
		i += len("string = ")
	}
	if at(t, i) == '\'' && (a.name == "PASSWORD" || a.name == "password" && (a.form == flagged || strings.Contains(t[i:], "';"))) { // SQL
		s.argument(i)
	} else if opensQuote(t, i) || has(t[i:skip(t, i, bareChars)], digits) {
		s.value(a.as(classify(a.name), spoken), i)
	}
}
