package redact

import "strings"

// secretFlags lists the flags that take a secret only in certain programs.
var secretFlags = map[string]vocabulary{
	"-p": words(`mysql mysqldump mysqladmin mysqlimport mariadb mariadb-dump 7z 7za rar unrar
		sshpass login mongo mongosh mongodump mongorestore twine`),
	"-P":           words(`zip unzip sqlcmd bcp mosquitto_pub mosquitto_sub ipmitool`), //nolint:misspell // the MQTT broker
	"-a":           words(`redis-cli valkey-cli http https xh`),
	"-w":           words(`ldapsearch ldapadd ldapmodify ldapdelete add-generic-password`),
	"-k":           words(`openssl`),
	"-N":           words(`ssh-keygen`),
	"-b":           words(`curl secret`), // gh secret set
	"--body":       words(`secret`),
	"-u":           words(`curl`),
	"-su":          words(`curl`),
	"-sSu":         words(`curl`),
	"-sLu":         words(`curl`),
	"-sSLu":        words(`curl`),
	"-fsSLu":       words(`curl`),
	"-ku":          words(`curl`),
	"-U":           words(`curl smbclient`),
	"--user":       words(`curl`),
	"--proxy-user": words(`curl`),
}

var (
	// joinedFlag holds the programs whose -p takes a password only with no space between.
	joinedFlag = words(`mysql mysqldump mysqladmin mysqlimport mariadb mariadb-dump 7z 7za rar unrar`)
	// takesUser holds those whose flags take user:password.
	takesUser = words(`curl smbclient http https xh`)
	// remoteShells have flags of their own after sshpass.
	remoteShells = words(`ssh scp sftp rsync`)
)

// flag masks the value of the flag text[i:end], if its program takes a secret there.
func (s *scanner) flag(i, end int) {
	t, flag := s.text, s.text[i:end]
	if len(flag) > 2 && !oneOf(at(t, end), " =") {
		return
	}
	program := s.program(i, flag)
	if program == "" || joinedFlag.has(program) && blanks[at(t, end)] {
		return
	}
	if i = skip(t, end, blanks); at(t, end) == '=' {
		i++
	}
	switch {
	case program == "curl" && flag == "-b":
		s.cookies(skip(t, i, quotes), len(t))
	case takesUser.has(program):
		s.userPassword(i)
	default:
		s.value(assignment{name: flag, class: certain, form: flagged}, i)
	}
}

// program returns the program, in the command before i, whose flag takes a secret.
func (s *scanner) program(i int, flag string) string {
	t, programs := s.text, secretFlags[flag]
	for floor := max(0, i-320); i > floor; {
		start := skipBack(t, i, i-floor, urlSafe)
		switch word := t[start:i]; {
		case programs.has(word):
			return word
		case word == "-b" && flag == word && s.next > start: // more cookies after masked ones
			return "curl"
		case strings.HasPrefix(word, flag), remoteShells.has(word) && at(t, i) == ' ':
			return ""
		}
		if i = start - 1; at(t, i) == '\n' && at(t, i-1) != '\\' || oneOf(at(t, i), ";|&") && oneOf(at(t, i-1), " &|") {
			break
		}
	}
	return ""
}

var userChars = chars(alnum + "_-.@+/\\${}")

// userPassword masks the password of the user:password at i.
func (s *scanner) userPassword(i int) {
	t, end := s.text, -1
	if quote := skip(upTo(t, i+7), i, backslashes); quotes[at(t, quote)] {
		i, end = quote+1, closingQuote(t, quote+1, quote-i)
	}
	colon := skip(upTo(t, i+128), i, userChars)
	if !oneOf(at(t, colon), ":%") {
		return
	}
	if end <= colon {
		end = bareEnd(upTo(t, colon+512), colon+1)
	}
	if end == colon+1 && looksRandom(t[i:colon]) { // a key given as the user
		s.secret(i, colon)
	} else {
		s.password(colon+1, end)
	}
}

// piped masks what echo or printf sends to the program at i, which reads a password.
func (s *scanner) piped(i int) {
	t := s.text
	start := max(s.next, i-200)
	start += strings.LastIndexByte(t[start:i], '\n') + 1
	pipe := strings.LastIndexByte(t[start:i], '|')
	value := -1
	for _, printer := range [...]string{"echo ", "echo -n ", "printf ", "printf %s ", "printf '%s' ", `printf "%s" `, `printf '%s\n' `} {
		if n := strings.LastIndex(t[start:start+max(0, pipe)], printer); n >= 0 {
			value = max(value, start+n+len(printer))
		}
	}
	if value < 0 || strings.ContainsAny(t[start+pipe:i], ";&") {
		return
	}
	if t[i] == 'c' {
		s.userPassword(value)
	} else {
		s.value(assignment{name: "echo", class: certain, form: flagged}, value)
	}
}

// identifiedBy masks the password in SQL's IDENTIFIED [WITH plugin] BY 'x'.
func (s *scanner) identifiedBy(i int) {
	t := upTo(s.text, i+48)
	if n := strings.IndexByte(t[i:], '\''); n > 0 && hasSuffixFold(t[i:i+n], "by ") && (n == 3 || hasPrefixFold(t[i:], "with ")) {
		s.value(assignment{name: "by", class: certain, form: flagged}, i+n)
	}
}

// keepOperators ends each span of a command line before any operator that the
// shell would act on, so that no mask covers a second command. The spans are in order.
func keepOperators(t string, spans []span) {
	var quote byte
	delimiter := "" // of a here-document that starts on the next line
	for i := 0; i < len(t) && len(spans) > 0; i++ {
		switch c := t[i]; {
		case c == '\\' && quote != '\'':
			i++
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case strings.HasPrefix(t[i:], "<<") && at(t, i-1) != '<':
			start := skip(t, i+2, delimiterLead)
			delimiter = t[start:skip(t, start, wordChars)]
		case c == '\n' && delimiter != "":
			n := strings.Index(t[i:], "\n"+delimiter)
			if n < 0 {
				return
			}
			i, delimiter = i+n, ""
		case oneOf(c, ";|&<>"):
			for len(spans) > 0 && spans[0].start <= i {
				spans[0].end = min(spans[0].end, i)
				spans = spans[1:]
			}
		}
	}
}

var (
	delimiterLead = chars(" -'\"")
	commandLead   = chars(" \t\"'")
	runners       = words(`sudo doas env exec eval xargs nohup time command then do else -c -lc`)
)

// isCommand reports whether the word at i stands where a shell expects a program, and could be one.
func isCommand(t string, i int) bool {
	if !isProgram(t[i:skip(upTo(t, i+64), i, bareChars)]) {
		return false
	}
	end := skipBack(t, i, 64, commandLead)
	before := t[skipBack(t, end, 256, bareChars):end]
	return oneOf(at(t, end-1), "\x00\n;|&(`{") || runners.has(before) || blanks[at(t, i-1)] && strings.Contains(before, "=") && before[0] != '-'
}
