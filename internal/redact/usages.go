package redact

import (
	"slices"
	"strings"
)

// usageLines shows where well-known programs take a secret that has no telling name. After the
// program come the words that must follow it, as globs with | between alternatives. Options and
// their values may stand between them. Then _ is an operand, … any number of them, and § the
// secret: :§ is that of user:secret, =§ that of NAME=secret, and /§ that of user/secret@host.
// ?§ is one only if the name after /v says so. Words after the secret must stand somewhere in the command.
//
//nolint:misspell // the MQTT broker
const usageLines = `
vault|bao login|unwrap §
vault|bao operator unseal §
vault|bao token revoke|lookup|renew §
bw unlock §
bw login _ §
ansible-vault encrypt_string §
rclone obscure §
rclone config create|update|password _ … § pass
net user _ §
net use _ _ §
net use _ § /user:*
schtasks /rp §
signtool sign /p §
reg add _ /d ?§
sc|sc.exe config|create _ _ _ password= §
ConvertTo-SecureString § -AsPlainText|-Force
dscl . -passwd _ … §
networksetup -setairportnetwork _ _ §
nmcli d|dev|device wifi connect|hotspot _ password §
nmcli c|con|connection add|mod|modify _ *.psk §
netsh wlan set hostednetwork key=§
wpa_passphrase _ §
snmp-server community §
mkpasswd|x11vnc §
openssl passwd §
htpasswd|mosquitto_passwd _ … § -*b*
samba-tool user create|add _ §
ipmitool user set password _ §
mysqladmin password §
redis-cli|valkey-cli auth … §
isql _ _ §
db2 connect to _ user _ using §
sqlplus|expdp|impdp|sqlldr|rman /§
etcdctl --user|-u :§
etcdctl user add :§
lftp -u|--user :§
rabbitmqctl add_user|change_password|authenticate_user _ §
prosodyctl|ejabberdctl register _ _ §
NickServ identify _ §
NickServ identify §
grafana-cli admin reset-admin-password §
grafana cli admin reset-admin-password §
neo4j-admin set-initial-password §
neo4j-admin dbms set-initial-password §
pihole setpassword|-p §
drush upwd|user:password _ §
mc alias set _ _ _ §
mc admin user add _ _ §
ngrok authtoken §
ngrok config add-authtoken|add-api-key §
cloudflared service install §
cf auth _ §
snyk auth §
doctl auth init -t §
cargo|wandb login §
zrok enable §
pro attach §
nuget setapikey §
nuget push _ -k §
dotnet nuget push _ -k §
dotnet user-secrets set _ §
poetry|composer config http-basic.* _ §
poetry|composer config pypi-token.*|github-oauth.*|gitlab-token.*|bearer.* §
pulumi config set _ § --secret
fly|flyctl|supabase secrets set =§
kubectl|oc create secret _ _ --from-literal=§
aws ssm put-parameter --value § SecureString
az keyvault secret set --value §
pdftk _ _ _ input_pw|user_pw|owner_pw §
`

// usages holds the words of each line above by its program, in lower case.
var usages = func() map[string][][]string {
	byProgram := map[string][][]string{}
	for line := range strings.Lines(usageLines[1:]) {
		parts := strings.Fields(line)
		for program := range strings.SplitSeq(strings.ToLower(parts[0]), "|") {
			byProgram[program] = append(byProgram[program], parts[1:])
		}
	}
	return byProgram
}()

// find returns the index of the word that is the secret of usage, or -1.
func (a *arguments) find(usage []string) (secret int, mark string) {
	n, before := 0, 0
	for i, part := range usage {
		switch {
		case part == "_" || part == "…":
			before += strings.Count(part, "_")
		case strings.HasSuffix(part, "§"):
			if slices.ContainsFunc(usage[i+1:], func(globs string) bool { return !a.has(globs) }) {
				return -1, ""
			} else if strings.HasSuffix(part, "=§") {
				return n, part
			}
			return a.operand(n, before, i > 0 && usage[i-1] == "…"), part
		default:
			for ; n < a.count && !a.is(n, part); n++ {
				if !a.isOption(n) && !a.mayBeValue(n) {
					if before--; before < 0 {
						return -1, ""
					}
				}
			}
			if n, before = n+1, 0; n >= a.count {
				return -1, ""
			}
		}
	}
	return -1, ""
}

// operand returns the index of the operand, from the word first on, that has so many before it,
// or at least so many if it is to be the last. What may be an option's value counts only if it must.
func (a *arguments) operand(first, before int, last bool) int {
	sure, possible, found, latest := 0, 0, -1, -1
	for n := first; n < a.count; n++ {
		if a.isOption(n) {
			continue
		}
		if possible, latest = possible+1, n; n == first || !a.mayBeValue(n) {
			if sure++; sure == before+1 || sure > before && last {
				found = n
			}
		}
	}
	if found < 0 && possible > before {
		return latest
	}
	return found
}

// usage masks the secret that the program at i takes, if its command is spelled as in usageLines.
func (s *scanner) usage(program string, i int) {
	t, end := s.text, i+len(program)
	if hasPrefixFold(t[end:], ".exe") {
		end += len(".exe")
	}
	if quotes[at(t, end)] && at(t, end+1) == ',' {
		end += 2
	} else if !blanks[at(t, end)] {
		return
	}
	if !s.startsWord(i) || oneOf(at(t, i-1), "_.-") {
		return
	}
	var a arguments
	a.split(t, end)
	for _, usage := range usages[program] {
		n, mark := a.find(usage)
		if n < 0 || n >= a.count {
			continue
		}
		s.ahead(func(s *scanner) {
			switch start := a.words[n].start; mark {
			case "§":
				word := a.word(n)
				if a.mayBeValue(n) && hasSuffixFold(word, ".yaml", ".yml") { // an option's file
					return
				}
				// A short name and a plain word may also be part of a sentence.
				if has(word, digits) || isMixed(word) || opensQuote(t, start) || a.isLast(n, usage) && (len(program) > len("vault") || startsLine(t, i)) {
					s.argument(start)
				}
			case "?§":
				name := a.valueOf("/v")
				s.value(assignment{name: name, class: classify(name), form: flagged}, start)
			case ":§":
				s.userPassword(start)
			case "/§":
				s.oracleLogin(skip(t, start, quotes))
			default:
				s.settings(&a, n, strings.TrimSuffix(mark, "=§"))
			}
		})
		return
	}
}

// isLast reports whether the nth word is the last operand, and no long option's value.
func (a *arguments) isLast(n int, usage []string) bool {
	if a.mayBeValue(n) {
		if option := a.word(n - 1); len(option) > 5 && !has(option, uppers) && !slices.Contains(usage, option) {
			return false
		}
	}
	return n+1 == a.count || a.isOption(n+1) || all(a.word(n+1), uppers)
}

// startsLine reports whether the program at i is given as a command, with or without its folder.
func startsLine(t string, i int) bool {
	if at(t, i-1) == '/' {
		i = skipBack(t, i, 64, programChars)
	}
	end := skipBack(t, i, 64, blanks)
	return followsLead(t, i) || oneOf(at(t, end-1), `$>"'`) || isEscapedSpace(t, end-2) || hasSuffixFold(t[:end], " /c", " --")
}

// settings masks the value of each NAME=value from the nth word on, or of each that is given to flag or named so.
func (s *scanner) settings(a *arguments, n int, flag string) {
	for ; n < a.count; n++ {
		start := a.words[n].start
		if flag != "" && strings.HasPrefix(s.text[start:], flag+"=") {
			if flag[0] == '-' {
				start += len(flag) + 1
			}
		} else if flag != "" && (n == 0 || a.word(n-1) != flag) || flag == "" && s.text[start] == '-' {
			continue
		}
		if sign := skip(s.text, skip(s.text, start, quotes), nameChars); at(s.text, sign) == '=' {
			s.argument(sign + 1)
		}
	}
}

// argument masks the word of a command at i, unless it only stands for a secret.
func (s *scanner) argument(i int) { s.value(assignment{name: "-", class: certain, form: flagged}, i) }

// oracleLogin masks the password of the user/password@host at i.
func (s *scanner) oracleLogin(i int) {
	t := upTo(s.text, i+256)
	if slash := skip(t, i, wordChars); slash > i && at(t, slash) == '/' {
		login := t[:skip(t, slash, bareChars)]
		if host := strings.LastIndexByte(login, '@'); host > slash {
			login = login[:host]
		}
		s.password(slash+1, len(login))
	}
}
