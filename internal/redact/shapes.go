package redact

import (
	"encoding/base64"
	"strings"
)

// shape is a kind of token that its public prefix gives away.
type shape struct {
	prefix string
	body   *charset
	least  int // bytes in the body
	check  check
}

// check is a test that a shape needs beyond its prefix and length.
type check uint8

const (
	unmistakable check = iota
	wholeWord          // the prefix can occur inside base64
	random             // the prefix also begins ordinary names
	awsID
	jwt
)

var (
	capitalsAndDigits = chars(upperCase + decimal)
	hookPath          = chars(alnum + "_-/@")
)

// shapes lists a longer prefix before a shorter one that it begins with.
var shapes = joinShapes(
	// Model providers
	family(urlSafe, 20, unmistakable, "sk-ant- sk-proj- sk-svcacct- sk-admin- sk-or-v1- nvapi- lsv2_pt_ lsv2_sk_ pcsk_"),
	family(urlSafe, 20, random, "sk- xai- csk- pplx- tvly- jina_ fw_ tgp_v1_"),
	family(alnums, 28, wholeWord, "hf_ gsk_ r8_"),
	family(urlSafe, 35, wholeWord, "AIza"),
	// Clouds
	family(capitalsAndDigits, 16, awsID, "AKIA ASIA"),
	family(base64Text, 60, wholeWord, "ABSK IQoJb3JpZ2lu FwoGZXIvYXdz"),
	family(nameChars, 20, random, "ya29. 1//0 hvs. hvb. dp.st. dp.pt. dp.sa."),
	family(urlSafe, 20, unmistakable, "GOCSPX- tskey- sb_secret_"),
	family(hexDigits, 32, wholeWord, "dop_v1_ doo_v1_ dor_v1_ dapi sbp_ shpat_ shpss_ shpca_ fc-"),
	family(tokenChars, 40, random, "fm2_ fo1_ sntrys_ sntryu_ glc_ ops_"),
	family(wordChars, 30, random, "glsa_ nfp_"),
	family(capitalsAndDigits, 50, unmistakable, "AGE-SECRET-KEY-1"),
	// Forges and registries
	family(alnums, 20, unmistakable, "ghp_ gho_ ghu_ ghs_ ghr_"),
	family(wordChars, 30, unmistakable, "github_pat_ rubygems_"),
	family(nameChars, 20, unmistakable, "glpat- glrt- gldt- glptt- gloas- dckr_pat_ pypi-AgE"),
	family(alnums, 32, wholeWord, "npm_"),
	family(tokenChars, 28, wholeWord, "ATATT3 ATBB"),
	// Chat apps
	family(nameChars, 16, unmistakable, "xoxb- xoxp- xoxa- xoxr- xoxs- xoxc- xoxe- xapp-"),
	family(tokenChars, 20, unmistakable, "xoxd-"),
	family(wordChars, 24, random, "syt_"),
	family(alnums, 80, wholeWord, "EAA"),
	// Webhooks, whose path is the credential
	family(hookPath, 16, unmistakable, `hooks.slack.com/services/ hooks.slack.com/workflows/ hooks.slack.com/triggers/
		/api/webhooks/ /api/v10/webhooks/ /api/v9/webhooks/ .office.com/webhook/ /webhookb2/ /bot/v2/hook/`),
	family(hookPath, 8, unmistakable, "hooks.zapier.com/hooks/catch/"),
	// Other services
	family(alnums, 16, unmistakable, "sk_live_ sk_test_ rk_live_ rk_test_ whsec_ lin_api_"),
	family(alnums, 32, random, "sk_ ntn_ secret_"),
	family(wordChars, 30, random, "re_"),
	family(nameChars, 40, random, "SG. xkeysib- PMAK- figd_"),
	family(nameChars, 24, jwt, "eyJ"),
)

func family(body *charset, least int, c check, prefixes string) (list []shape) {
	for prefix := range strings.FieldsSeq(prefixes) {
		list = append(list, shape{prefix, body, least, c})
	}
	return list
}

func joinShapes(families ...[]shape) (list []shape) {
	for _, f := range families {
		list = append(list, f...)
	}
	return list
}

// shaped masks the token of that shape whose prefix is at i, if there is one.
func (s *scanner) shaped(sh *shape, i int) {
	t, start := s.text, i+len(sh.prefix)
	if sh.check != unmistakable && !s.startsWord(i) {
		return
	}
	body := t[start:skip(upTo(t, start+96), start, sh.body)]
	if len(body) < sh.least {
		return
	}
	switch sh.check {
	case unmistakable:
	case wholeWord:
		if letters[sh.prefix[len(sh.prefix)-1]] && insideBase64(t, i) {
			return
		}
	case random:
		if !hasLongRun(body) || !looksRandom(body) && (!all(body, alnums) || !has(body, digits)) {
			return
		}
	case awsID:
		s.awsKeys(start, len(body))
		return
	case jwt:
		s.jwt(i)
		return
	}
	end := skip(t, start, sh.body)
	s.add(start, skipBack(t, end, 3, fullStop))
}

var fullStop = chars(".")

// insideBase64 reports whether the word at i continues encoded data.
func insideBase64(t string, i int) bool {
	return oneOf(at(t, i-1), "+/") && i-skipBack(t, i, 40, base64Text) == 40
}

// hasLongRun reports whether s is more than short words with marks between them.
func hasLongRun(s string) bool {
	for i := 0; i < len(s); i++ {
		end := skip(s, i, alnums)
		if run := s[i:end]; len(run) >= 12 || len(run) >= 6 && has(run, digits) && has(run, uppers) {
			return true
		}
		i = end
	}
	return false
}

// awsKeys masks an access key id, and the secret key if it comes next, as in a CSV file.
func (s *scanner) awsKeys(start, size int) {
	t, end := s.text, start+size
	if size > 20 || alnums[at(t, end)] {
		return
	}
	s.add(start, end)
	for i := end + 1; i <= end+4 && i < len(t); i++ {
		if skip(upTo(t, i+41), i, base64Text) == i+40 && looksRandom(t[i:i+40]) && !strings.Contains(t[i:i+40], "=") {
			s.add(i, i+40)
			return
		}
	}
}

// jwt masks a JSON Web Token: three or more parts, of which the first is a JSON object.
func (s *scanner) jwt(i int) {
	t := s.text
	if i < s.named {
		return
	}
	end := skip(t, i, nameChars)
	if strings.Count(t[i:end], ".") < 2 {
		s.named = end
		return
	}
	s.add(i+len("eyJ"), skipBack(t, end, 3, fullStop))
}

// telegram masks the part of a bot token that starts at i, after the bot's id and a colon.
func (s *scanner) telegram(i int) {
	t := s.text
	if i-1-skipBack(t, i-1, 6, digits) < 6 {
		return
	}
	end := skip(upTo(t, i+48), i, urlSafe)
	body := t[i:end]
	if len(body) >= 30 && len(body) < 48 &&
		(strings.HasPrefix(body, "AA") || has(body, uppers) && has(body, lowers) && (len(body) == 35 || looksRandom(body))) {
		s.add(i, end)
	}
}

// discord masks a bot token: the bot's id in base64, a time and a signature.
func (s *scanner) discord(i int) {
	t := upTo(s.text, i+128)
	id := skip(t, i, alnums)
	if id-i < 22 || id-i > 28 || at(t, id) != '.' {
		return
	}
	var number [12]byte
	if _, err := base64.RawStdEncoding.Decode(number[:], []byte(t[i:i+16])); err != nil || !all(string(number[:]), digits) {
		return
	}
	stamp := skip(t, id+1, urlSafe)
	if end := skip(t, stamp+1, urlSafe); at(t, stamp) == '.' && end-stamp > 20 {
		s.add(i, end)
	}
}

// bearer masks the credential at i, after the word Bearer.
func (s *scanner) bearer(i int) {
	t := s.text
	i = skip(t, i, blanks)
	token := t[i:skip(upTo(t, i+64), i, tokenChars)]
	if len(token) >= 8 && has(token, digits) || len(token) >= 20 && at(t, i+len(token)) != '(' {
		s.secret(i, skipBack(t, skip(t, i, tokenChars), 3, fullStop))
	}
}

// userInfo masks the password, or the lone token, of the URL whose authority starts at i.
func (s *scanner) userInfo(i int) {
	t := upTo(s.text, i+2048)
	colon, end, slashed := -1, -1, false
	isWeb := hasSuffixFold(t[:i], "http://", "https://") // whose paths often hold an @
scan:
	for j := i; j < len(t); j++ {
		switch c := t[j]; {
		case c == '@':
			end = j
		case c == ':' && strings.HasPrefix(t[j:], "://"), c <= ' ', oneOf(c, "\"'`<>\\"):
			break scan
		case c == ':' && colon < 0:
			colon = j
		case c == '/' || c == '?' || c == '#':
			// A password that was not escaped can hold these, but a port comes before a path.
			if end > colon && isWeb || colon < 0 || !slashed && (all(t[colon+1:j], digits) || t[i] == '[') {
				break scan
			}
			slashed = true
		}
	}
	switch {
	case end < 0:
	case colon < 0 || colon > end:
		if looksRandom(t[i:end]) {
			s.secret(i, end)
		}
	case looksRandom(t[i:colon]) && (colon+1 == end || t[colon+1:end] == "x-oauth-basic"):
		s.secret(i, colon)
	default:
		s.password(colon+1, end)
	}
}

// dsn masks the password before i in user:password@tcp(host).
func (s *scanner) dsn(i int) {
	start := max(s.next, i-128)
	start += strings.LastIndexAny(s.text[start:i], " \t\n\"'`=") + 1
	if colon := strings.IndexByte(s.text[start:i], ':'); colon >= 0 {
		s.password(start+colon+1, i)
	}
}

// privateKey masks the lines of a key whose label is at i: those after a BEGIN
// line, or before an END line. It masks only base64, so that a header cannot
// hide other text.
func (s *scanner) privateKey(i, end int) {
	t := s.text
	label := t[max(0, i-24):i]
	switch {
	case strings.Contains(label, "-END "):
		s.keyTail(i - len(label) + strings.Index(label, "-END "))
	case strings.Contains(label, "BEGIN "), t[end-1] == ':':
		s.keyLines(end)
	}
}

func (s *scanner) keyLines(i int) {
	t, last := s.text, -1
	for reach := i + 160; i < min(reach, len(t)); { // the first gap can hold headers
		if t[i] == '\\' {
			i += 2
			continue
		}
		end := skip(t, i, base64Text)
		line := t[i:end]
		switch {
		case line == "":
			end++
		case line == "BEGIN", line == "END":
			return
		case len(line) >= 20 && has(line, uppers) && (len(line) >= 48 || !all(line, letters) || looksRandom(line)), isLastKeyLine(t, i, end):
			if last >= 0 && strings.Trim(t[last:i], " \t\r\n\\nr") == "" {
				s.add(last, i)
			}
			s.add(i, end)
			last, reach = end, end+48
		}
		i = end
	}
}

func isLastKeyLine(t string, start, end int) bool {
	line := t[start:end]
	return len(line) >= 4 && (has(line, uppers) || line[len(line)-1] == '=') && line != "BLOCK" && !strings.HasPrefix(t[start-1:], Mask) &&
		strings.Contains(upTo(t[end:], 32), "--END")
}

// keyTail masks the lines of a key that has lost its head, back from its END line.
func (s *scanner) keyTail(i int) {
	t, floor := s.text, s.next
	for end, first := skipBack(t, i, 8, dashes), true; ; first = false {
		end = skipBack(t, end, 16, whitespace)
		start := skipBack(t, end, 80, base64Text)
		if line := t[start:end]; start < floor || !has(line, uppers) || len(line) < 40 && !first {
			return
		}
		s.add(start, end)
		end = start
	}
}

var dashes = chars("-")
