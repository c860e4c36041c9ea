package redact

import "strings"

// connectCalls take a password as their third argument.
const connectCalls = "new PDO(,new mysqli(,mysqli_connect(,Manager.getConnection("

// callArgument masks the password in `auth=("bob", "x")`, whose bracket opens at i, after so many arguments.
func (s *scanner) callArgument(i, before int) {
	t := upTo(s.text, i+256)
	for range before {
		if i += strings.IndexAny(t[i+1:], ",()[]\n") + 1; t[i] != ',' {
			return
		}
	}
	if i = skip(t, i+1, blanks); opensQuote(t, i) {
		s.ahead(func(s *scanner) { s.value(assignment{class: certain, form: spaced}, i) })
	}
}

// queryNames hold a secret only as the parameters of a URL.
var queryNames = map[string]class{
	"appid": likely, "jwt": likely, "otp": certain, "sessionid": likely, "sessid": likely, "sig": likely, "signature": likely,
	"key": vague, "code": vague, "&p": vague,
}

// query masks the value of the URL parameter that ends with the name at i.
func (s *scanner) query(name string, i int) {
	t, value := s.text, i+len(name)+1
	if start := skipBack(t, i, 16, urlSafe); name[0] != '&' && (!oneOf(at(t, start-1), "?&;") || start < i && queryNames[name] == vague && !hasSuffixFold(t[:i], "api")) {
		return
	}
	end := value + strings.IndexAny(upTo(t, value+512)[value:], "&#")
	if end < value {
		end = len(t)
	}
	switch v := t[value:bareEnd(upTo(t, min(end, value+512)), value)]; {
	case queryNames[name] != vague:
		s.value(assignment{name: name, class: queryNames[name], form: tight}, value)
	case isMixed(v) && !isPath(v):
		s.password(value, value+len(v))
	}
}

// labels say "password" in other languages.
const labels = "passwort,kennwort,wachtwoord,contraseña,senha,mot de passe,hasło,пароль,Пароль,密码,密碼,パスワード,비밀번호,pin:,pin="

// label masks what follows the label text[i:end] and a colon.
func (s *scanner) label(i, end int) {
	t := s.text
	if oneOf(t[end-1], ":=") { // a PIN, and not a circuit's pin
		if value := skip(t, end, blanks); !alnums[at(t, i-1)] && isPIN(t[value:bareEnd(upTo(t, value+16), value)]) {
			s.argument(value)
		}
		return
	}
	sign := skip(t, end, blanks)
	if strings.HasPrefix(t[sign:], "ist ") {
		s.value(assignment{class: certain, form: spoken}, sign+len("ist "))
	}
	for _, colon := range [...]string{":", "：", "="} {
		if strings.HasPrefix(t[sign:], colon) {
			s.value(assignment{class: certain, form: labelled}, skip(t, sign+len(colon), blanks))
		}
	}
}

// isPIN tells a code from a circuit's pin, such as GPIO14, board.D18 or ledPin2, and from a version or a commit.
func isPIN(v string) bool {
	name := strings.TrimRight(v, decimal)
	isCircuits := hasSuffixFold(name, "pin", "gpio") || all(name, uppers) && len(v)-len(name) <= 2
	isCommit := len(v) >= 7 && all(v, hexDigits)
	return name == "" || isMixed(v) && !strings.ContainsAny(v, "._") && !isCircuits && !isCommit
}

// aclRules masks each >password and <password among the rules of a Redis user, whose name is at i.
func (s *scanner) aclRules(i int) {
	for t := upTo(s.text, i+400); i < len(t) && !oneOf(t[i], ";|") && !breaksLine(t, i) && !strings.HasPrefix(t[i:], "&&"); i++ {
		sign := skip(t, skip(t, i, backslashes), quotes)
		if !blanks[t[i-1]] || !oneOf(at(t, sign), "<>") {
			continue
		}
		end := bareEnd(s.text, sign+1)
		if quotes[t[sign-1]] {
			end = max(end, closingQuote(s.text, sign, sign-1-i))
		}
		if !isPath(s.text[sign+1:end]) && (t[sign] == '>' || at(t, end) != '>') { // not a redirection, nor <name>
			s.password(sign+1, end)
		}
		i = max(i, end-1)
	}
}

// pgpass masks the last field of host:5432:database:user:password, whose third begins at i.
func (s *scanner) pgpass(i int) {
	t := upTo(s.text, i+256)
	if end := skip(t, i+1, nameChars); at(t, end) == ':' && !digits[t[i]] {
		s.userPassword(end + 1)
	}
}

// tableCell masks the values of a name whose Markdown cell ends at bar: the next cell, or the column below.
func (s *scanner) tableCell(a assignment, start, bar int) {
	t := s.text
	if a.class == ordinary || !blanks[t[bar-1]] || at(t, skipBack(t, start, 8, cellPadding)-1) != '|' {
		return
	}
	lineEnd := "\n"
	if !strings.Contains(upTo(t[bar:], 512), lineEnd) {
		lineEnd = `\n` // inside JSON
	}
	n := strings.Index(upTo(t[bar:], 512), lineEnd)
	if n < 0 || !isTableRule(t[bar+n+len(lineEnd):]) {
		s.wholeCell(a, bar+1)
		return
	}
	head := t[max(0, bar-512):bar]
	column := strings.Count(head[strings.LastIndex(head, lineEnd)+1:], "|")
	_, rows, _ := strings.Cut(t[bar+n+len(lineEnd):], lineEnd)
	for at(rows, 0) == '|' && !isTableRule(rows) {
		row, rest, _ := strings.Cut(rows, lineEnd)
		inner := scanner{text: t[:len(t)-len(rows)+len(row)], spans: s.spans} // s has yet to scan the other cells
		for range column {
			_, row, _ = strings.Cut(row, "|")
		}
		inner.wholeCell(a, len(inner.text)-len(row))
		s.spans, rows = inner.spans, rest
	}
}

// wholeCell masks the cell at i if it is one word, and no path or model's name.
func (s *scanner) wholeCell(a assignment, i int) {
	t := upTo(s.text, i+512)
	i = skip(t, i, blanks)
	cell, _, _ := strings.Cut(t[i:], "|")
	if cell = strings.Trim(cell, " `"); !strings.Contains(cell, " ") && (!strings.Contains(cell, "/") || all(cell, base64Text)) {
		s.value(a, i)
	}
}

var (
	cellPadding = chars(" \t*`")
	ruleChars   = chars("|-: ")
)

// isTableRule reports whether text begins with the line under a table's head.
func isTableRule(text string) bool {
	text = upTo(text, 16)
	return at(text, 0) == '|' && strings.Contains(text[:skip(text, 0, ruleChars)], "--")
}
