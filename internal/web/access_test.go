package web

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/goccy/go-json/jsontext"

	"github.com/clawtrail/clawtrail/internal/home"
)

func TestWithoutATokenOrFromElsewhereNothingIsTold(t *testing.T) {
	s := serve(t, newHome(t, "private"), home.Dashboard{}, "private")
	revoked, err := CreateToken(s.Home, "former", Content)
	must(t, err)
	if status, _ := s.send(revoked, "GET /api/events"); status != http.StatusOK {
		t.Fatalf("a new token gets %d", status)
	}
	must(t, RevokeToken(s.Home, "Former"))

	refuses := func(want int, token, line string, headers ...string) {
		t.Helper()
		if status, body := s.send(token, line, headers...); status != want || strings.Contains(body, "private") || strings.Contains(body, "Alice") {
			t.Errorf("%s with %q and %q: %d %s", line, token, headers, status, body)
		}
	}
	for _, line := range append(questions()[:10], "GET /api/health", "GET /metrics", "POST /api/chart {}", "GET /api/other") {
		for _, token := range []string{"", "wrong", revoked, hash(s.owner), s.owner[1:]} {
			refuses(http.StatusUnauthorized, token, line)
		}
		refuses(http.StatusUnauthorized, "", line, "Cookie", "token="+s.owner)
	}
	for _, line := range []string{"GET /", "GET /healthz", "GET /metrics", "GET /api/events"} {
		for _, host := range []string{"other.example", "127.0.0.1.other.example", "localhost.other.example:80", "0.0.0.0"} {
			refuses(http.StatusForbidden, s.owner, line, "Host", host)
		}
		for _, origin := range []string{"null", "http://other.example", "http://127.0.0.1:1", s.url + "0"} {
			refuses(http.StatusForbidden, s.owner, line, "Origin", origin)
		}
		if status, _ := s.send(s.owner, line, "Host", "localhost:9", "Origin", "http://localhost:9"); status != http.StatusOK {
			t.Errorf("%s through a tunnel: %d", line, status)
		}
	}
	refuses(http.StatusMethodNotAllowed, s.owner, "DELETE /api/events")
	refuses(http.StatusNotFound, s.owner, "GET /%2e%2e/tokens.go")

	for _, name := range []string{addressName, tokensName} {
		if info, err := os.Stat(s.Home.Path(name)); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
	if log := s.stop(); strings.Contains(log, s.owner) || !strings.Contains(log, s.url) {
		t.Errorf("the log is: %s", log)
	}
}

// Two ledgers that differ only in their content must look the same.
func TestAMetadataTokenLearnsNothingOfContent(t *testing.T) {
	texts := []string{"apples", "a-longer-text-on-pears"}
	var sites [2]*site
	var tokens [2]string
	for i, text := range texts {
		var err error
		sites[i] = serve(t, newHome(t, text), home.Dashboard{}, text)
		tokens[i], err = CreateToken(sites[i].Home, "finance", Metadata)
		must(t, err)
	}
	ask := func(i int, token, line string) string {
		status, body := sites[i].send(token, line)
		if value := jsontext.Value(body); value.Canonicalize() == nil {
			body = string(value)
		}
		return fmt.Sprint(status, " ", body)
	}
	differ := 0
	for _, line := range questions() {
		if first, second := ask(0, tokens[0], line), ask(1, tokens[1], line); first != second || !strings.HasPrefix(first, "200 ") {
			t.Errorf("%s:\n%s\n%s", line, first, second)
		}
		if ask(0, sites[0].owner, line) != ask(1, sites[1].owner, line) {
			differ++
		}
		for _, probe := range []string{"search=apples", "path=apples", "path=*", "tool=*e*"} {
			probe = line + map[bool]string{true: "&", false: "?"}[strings.Contains(line, "?")] + probe
			if answer := ask(0, tokens[0], probe); !strings.HasPrefix(answer, "403 ") {
				t.Errorf("%s: %s", probe, answer)
			}
		}
	}
	if want := len(questions()) - 2; differ != want { // all but sessions and tally
		t.Errorf("the owners' answers differ %d times, not %d", differ, want)
	}
	for _, answer := range []string{ask(0, tokens[0], "GET /api/health"), ask(0, sites[0].owner, "GET /metrics"), ask(0, "", "GET /healthz")} {
		if !strings.HasPrefix(answer, "200 ") || strings.Contains(answer, "apples") || strings.Contains(answer, "Alice") {
			t.Error(answer)
		}
	}
}

func TestAnotherPortIsTakenWhenTheHomesIsInUse(t *testing.T) {
	dir := newHome(t, "text")
	own := fmt.Sprint("127.0.0.1:", dir.DashboardPort())
	if taken, err := net.Listen("tcp", own); err == nil { // or it is in use already
		defer taken.Close()
	}
	s := serve(t, dir, home.Dashboard{}, "")
	if address, err := ReadAddress(dir); err != nil || address.URL != s.url || s.url == "http://"+own || !strings.HasPrefix(s.url, "http://127.0.0.1:") {
		t.Errorf("it is at %s and says %v, %v", s.url, address.URL, err)
	}
}

func TestBehindAProxyOnlyItsNamePasses(t *testing.T) {
	s := New(Options{Settings: home.Dashboard{URL: "https://trail.example"}})
	for request, want := range map[[2]string]bool{
		{"Trail.example", "https://trail.example"}: true, {"127.0.0.1:7400", "https://trail.example"}: true,
		{"trail.example:8443", ""}: false, {"x.trail.example", ""}: false, {"trail.example", "https://other.example"}: false, {"", ""}: false,
	} {
		if got := s.ours(&http.Request{Host: request[0], Header: http.Header{"Origin": {request[1]}}}); got != want {
			t.Errorf("host and origin %q: %v", request, got)
		}
	}
}

func TestTLS(t *testing.T) {
	dir, lender := newHome(t, "text"), httptest.NewTLSServer(nil) // of a certificate, and of a client that trusts it
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	must(t, err)
	must(t, os.WriteFile(dir.Path("cert.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), 0o600))
	must(t, os.WriteFile(dir.Path("key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	s := serve(t, dir, home.Dashboard{TLSCert: "cert.pem", TLSKey: "key.pem"}, "")
	s.client = lender.Client()
	if status, body := s.send("", "GET /healthz"); status != http.StatusOK || body != "ok\n" || !strings.HasPrefix(s.url, "https://") {
		t.Errorf("%s: %d %s", s.url, status, body)
	}
}
