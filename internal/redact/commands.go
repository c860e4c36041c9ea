package redact

import "strings"

// secretFlags lists the flags that take a secret only in certain programs.
var secretFlags = map[string]vocabulary{
	"-p": words(`mysql mysqldump mysqladmin mysqlimport mariadb mariadb-dump 7z 7za rar unrar
		mysqlsh mysqlcheck sshpass login mongo mongosh mongodump mongorestore mongoexport mongoimport mongostat twine
		useradd usermod psexec rdesktop unlock-keychain create-keychain cqlsh cypher-shell influx couchbase-cli beeline
		ncftp ncftpput ncftpget racadm certutil`),
	"-hp":          words(`rar unrar`),
	"-pw":          words(`plink pscp psftp putty`),
	"/p:":          words(`xfreerdp wfreerdp`),
	"-s":           words(`ldappasswd slappasswd`),
	"-c":           snmpTools,
	"-A":           snmpTools,
	"-X":           snmpTools,
	"-E":           words(`curl`),
	"-P":           words(`zip unzip sqlcmd osql bcp ssh-keygen security mosquitto_pub mosquitto_sub ipmitool`), //nolint:misspell // the MQTT broker
	"-a":           words(`redis-cli valkey-cli http https xh`),
	"-w":           words(`ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd add-generic-password add-internet-password`),
	"-k":           words(`openssl`),
	"-N":           words(`ssh-keygen`),
	"-b":           words(`curl secret`), // gh secret set
	"--body":       words(`secret`),
	"-u":           words(`curl`),
	"-U":           words(`curl smbclient rpcclient`),
	"--user":       words(`curl`),
	"--proxy-user": words(`curl`),
}

// curlUserFlags end a run of curl's short flags, as in -sSu, with the one that takes user:password.
const curlUserFlags = "su ,Su ,Lu ,ku ,vu ,iu ,fu ,Iu "

var (
	snmpTools = words(`snmpwalk snmpget snmpset snmpbulkwalk`)
	// joinedFlag holds the programs whose -p takes a password only with no space between.
	joinedFlag = words(`mysql mysqldump mysqladmin mysqlimport mariadb mariadb-dump mysqlsh mysqlcheck 7z 7za rar unrar`)
	// takesUser holds those whose flags take user:password.
	takesUser = words(`curl smbclient rpcclient http https xh`)
	// remoteShells have flags of their own after sshpass.
	remoteShells = words(`ssh scp sftp rsync`)
)

// flag masks the value of the flag text[i:end], if its program takes a secret there.
func (s *scanner) flag(i, end int) {
	t, flag := s.text, s.text[i:end]
	if (flag[1] == '-' || flag == "-pw") && !oneOf(at(t, end), " =") {
		return
	}
	program := s.program(i, flag)
	if program == "" || strings.HasPrefix(t[i:], "-password") || joinedFlag.has(program) && blanks[at(t, end)] {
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
	case program != anyProgram || i > end && letters[at(t, i)] && isMixed(t[i:bareEnd(upTo(t, i+96), i)]):
		s.argument(i)
	}
}

// curlFlags masks the password after a run of short flags that ends before the space at i.
func (s *scanner) curlFlags(i int) {
	if start := skipBack(s.text, i, 8, letters); at(s.text, start-1) == '-' && at(s.text, start-2) == ' ' && s.program(start-1, "-u") != "" {
		s.userPassword(i + 1)
	}
}

// anyProgram stands for an unknown program that is given -u and then -p.
const anyProgram = "*"

// program returns the program, in the command before i, whose flag takes a secret.
func (s *scanner) program(i int, flag string) string {
	t, programs, unknown := s.text, secretFlags[flag], ""
	for floor := max(0, i-320); i > floor; {
		start := skipBack(t, i, i-floor, urlSafe)
		switch word := t[start:i]; {
		case programs.has(word):
			return word
		case word == "-b" && flag == word && s.next > start: // more cookies after masked ones
			return "curl"
		case strings.HasPrefix(word, flag), flag == "-u" && at(word, 0) == '-' && len(word) < 4 && strings.HasSuffix(word, "u"), remoteShells.has(word) && at(t, i) == ' ':
			return ""
		case strings.EqualFold(flag, "-p") && (strings.EqualFold(word, "-u") || word == "--user" || word == "--username"):
			unknown = anyProgram
		}
		if i = start - 1; at(t, i) == '\n' && at(t, i-1) != '\\' || oneOf(at(t, i), ";|&") && oneOf(at(t, i-1), " &|") {
			break
		}
	}
	return unknown
}

var userChars = chars(alnum + "_-.@+/\\${}*")

// userPassword masks the password of the user:password at i.
func (s *scanner) userPassword(i int) {
	t, end := s.text, -1
	if quote := skip(upTo(t, i+7), i, backslashes); quotes[at(t, quote)] {
		i, end = quote+1, closingQuote(t, quote+1, quote-i)
	}
	colon := skip(upTo(t, i+128), i, userChars)
	if !oneOf(at(t, colon), ":%,") {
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

// identifiedBy masks the password in SQL's IDENTIFIED [WITH plugin] BY 'x'.
func (s *scanner) identifiedBy(i int) {
	t := upTo(s.text, i+96)
	if hasPrefixFold(t[i:], "with ") {
		i = skip(t, skip(t, i+len("with "), wordChars), blanks)
	}
	if !hasPrefixFold(t[i:], "by ") {
		return
	}
	i += len("by ")
	if end := skip(t, i, bareChars); at(t, end) == ';' && hasUser(t[:i]) {
		s.password(i, end)
	} else if opensQuote(t, i) && t[i] != '`' && (t[i] == '\'' || hasUser(t[:i])) {
		s.argument(i)
	}
}

// hasUser reports whether text ends as SQL's USER name IDENTIFIED BY does.
func hasUser(text string) bool {
	end := max(0, len(text)-len(" identified by "))
	return hasSuffixFold(text[:skipBack(text, end, 64, nameChars)], "user ")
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
	return isProgram(t[i:skip(upTo(t, i+64), i, bareChars)]) && followsLead(t, i)
}

// followsLead reports whether a shell expects a program at i.
func followsLead(t string, i int) bool {
	end := skipBack(t, i, 64, commandLead)
	before := t[skipBack(t, end, 256, bareChars):end]
	return oneOf(at(t, end-1), "\x00\n;|&(`{") || runners.has(before) || blanks[at(t, i-1)] && strings.Contains(before, "=") && before[0] != '-'
}
