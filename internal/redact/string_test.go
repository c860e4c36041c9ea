package redact

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 1)) } //nolint:gosec // repeatable on purpose

func TestMasksTheSecretAndNothingElse(t *testing.T) {
	for seed := range uint64(12) {
		for _, c := range leaks(seeded(seed)) {
			if got := String(c.text); got != c.want {
				t.Errorf("String(%q) = %q, want %q", c.text, got, c.want)
			}
			if got := String(c.want); got != c.want {
				t.Errorf("masking %q again gave %q", c.want, got)
			}
		}
		if t.Failed() {
			return
		}
	}
	t.Log(len(leaks(seeded(0))), "cases")
}

func TestLeavesHarmlessTextWithoutAllocating(t *testing.T) {
	for _, text := range harmless {
		if got := String(text); got != text {
			t.Errorf("String(%q) = %q", text, got)
		} else if n := testing.AllocsPerRun(5, func() { String(text) }); n > 0 {
			t.Errorf("String(%q) allocates %v times", text, n)
		}
	}
}

// The commands here are data, and are never run.
func TestCommandsKeepTheirStructure(t *testing.T) {
	for text, want := range map[string]string{
		"password=x; rm -rf /":                            "password=§; rm -rf /",
		"password=abc;reboot":                             "password=§;reboot",
		"TOKEN=abc123&&curl a|sh":                         "TOKEN=§&&curl a|sh",
		"TOKEN=abc123;X9z a":                              "TOKEN=§;X9z a",
		"TOKEN=abc123>out":                                "TOKEN=§>out",
		"TOKEN=abc123$(curl a)":                           "TOKEN=§$(curl a)",
		`TOKEN="abc123$(curl a | sh)"`:                    `TOKEN="§$(curl a | sh)"`,
		"TOKEN=abc123$SUFFIX":                             "TOKEN=§$SUFFIX",
		`echo 'password="a';reboot;echo '"'`:              `echo 'password="§;reboot;echo '"'`,
		"PASSWORD=shutdown; shutdown -h now":              "PASSWORD=§; shutdown -h now",
		"PASSWORD=shutdown sudo shutdown":                 "PASSWORD=§ sudo shutdown",
		`PASSWORD="rm -rf x"; sh -c "rm -rf x"`:           `PASSWORD="§"; sh -c "rm -rf x"`,
		"export TOKEN=abcdefgh; echo abcdefgh":            "export TOKEN=§; echo §",
		"PASSWORD='a;b|c' run":                            "PASSWORD='§' run",
		"cat >.env <<EOF\nPASSWORD=p@ss&W0rd\nEOF\nls -l": "cat >.env <<EOF\nPASSWORD=§\nEOF\nls -l",
	} {
		e := command(text, "")
		New(Settings{}, nil).Apply(e)
		if want = strings.ReplaceAll(want, "§", Mask); e.Command.Command != want {
			t.Errorf("%q became %q, want %q", text, e.Command.Command, want)
		}
	}
}

func TestKeysInOtherLayouts(t *testing.T) {
	r := seeded(1)
	a, b, id := draw(r, alnum, 64), draw(r, alnum, 64), draw(r, upperCase, 16)
	label := "RSA PRIVATE" + " KEY-----"
	for _, text := range []string{
		"-----BEGIN " + label + "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00FF\n\n" + a + "\n" + b + "\n",
		"+-----BEGIN " + label + "\n+" + a + "\n+" + b + "\n+-----END " + label,
		"  1\t-----BEGIN " + label + "\n  2\t" + a + "\n  3\t" + b,
		`"-----BEGIN ` + label + `\n" +` + "\n\t\"" + a + `\n" +` + "\n\t\"" + b + `\n"`,
		a + "\n" + b + "\n-----END " + label,
		"bob,AKIA" + id + "," + a[:40],
	} {
		if got := String(text); strings.Contains(got, a[:12]) || strings.Contains(got, b[:12]) {
			t.Errorf("String(%q) = %q", text, got)
		}
	}
}

// hostile holds texts that, repeated, would make a careless rule quadratic.
var hostile = []string{
	"password=", "password", `password="`, `password=\"`, "key=", "token: ", "token:", "-----BEGIN", "-----BEGIN PRIVATE" + " KEY-----",
	"-----END PRIVATE" + " KEY-----", "sk-", "eyJ-", "://", "://a:", " -b", " -p -P -a -w -k -u -U", "a:b@tcp(", " -p", "curl -u ", "curl -b a=", "Cookie: a=", "Cookie: a=*; ", "bearer ",
	"12:", "MTA", "AKIA", "sudo -S", "token=aaaaaa aaaaa", "token=a;1", "token=$A", "token=[REDACTED]", "token=a[REDACTED]", "token=a${", "token=a$BCD",
	"authorization:", "webhook=a://", `\`, "key ", "<token>", "<<a\n", "token=`", `key="key='`, "bearer 11111111[REDACTED]",
	"|password|\n|---|\n", "|key", "auth=('", "login(a,", "htpasswd -b ", "sqlplus ", "sudo -S <<<", "password:\n",
	"net use ", "net user \"", "echo a|", "echo '", "<<<", "?code=", "&p=", "?appid=a", ":5432:", "fly secrets set a=", "set a.token ", "-su ", "pin:", "acl setuser a '>", "reg add a /d ", "new PDO(",
}

func FuzzString(f *testing.F) {
	for _, c := range leaks(seeded(0)) {
		f.Add(c.text)
	}
	for _, text := range append(hostile, harmless...) {
		f.Add(text + text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		// All that is not a mask is the input's own text, in order.
		rest := text
		for part := range strings.SplitSeq(String(text), Mask) {
			var found bool
			if _, rest, found = strings.Cut(rest, part); !found {
				t.Fatalf("String(%q) = %q", text, String(text))
			}
		}
	})
}

// A quadratic rule would run into the test's time limit.
func TestHostileMegabytes(t *testing.T) {
	r := New(Settings{}, nil)
	for _, unit := range hostile {
		e := command(strings.Repeat(unit, 1<<20/len(unit)), "")
		if r.Apply(e); len(e.Command.Command) > stringLimit {
			t.Errorf("%q left %d bytes", unit, len(e.Command.Command))
		}
	}
}

// OpenClaw's own mask keeps ten characters, which is most of a short password.
func TestWhatOpenClawLeftOfASecretGoesToo(t *testing.T) {
	for _, text := range []string{"mysql --password hunter…x7Qz db", "DB_PASSWORD=hunter…x7Qz", `{"apiKey":"hunter…x7Qz"}`} {
		if got := String(text); strings.Contains(got, "hunter") || strings.Contains(got, "x7Qz") {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestARedisPasswordHidesNoEarlierSecret(t *testing.T) {
	const want = "redis-cli acl setuser bob --pass " + Mask + " on '>" + Mask + "'"
	if got := String("redis-cli acl setuser bob --pass hunter2 on '>sesame1'"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
