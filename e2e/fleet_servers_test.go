//go:build e2e && linux

package e2e

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"
)

// nobody is the account that OpenSearch runs under, when the tests run as root.
const nobody = 65534

// A cluster is real OpenSearch nodes on loopback.
type cluster struct {
	t     testing.TB
	nodes []*daemon
	urls  []string
}

// Java's options for a node. A short life does not repay the optimising compiler.
const (
	smallNode = "-Xms512m\n-Xmx512m\n-XX:TieredStopAtLevel=1\n"
	timedNode = "-Xms2g\n-Xmx2g\n"
)

// startCluster starts so many nodes, and waits until they have all joined.
func startCluster(t testing.TB, size int, java string) *cluster {
	c := &cluster{t: t}
	if address := os.Getenv("CLAWTRAIL_OPENSEARCH"); address != "" && size == 1 {
		c.urls = []string{address}
		return c
	}
	// The tools may lie where only root can go.
	place := newHost(t)
	must(t, os.Chmod(place.dir, 0o755))
	tools := place.path("tools")
	if exec.Command("cp", "--archive", "--link", tool(t, "opensearch"), tools).Run() != nil {
		must(t, os.RemoveAll(tools))
		must(t, exec.Command("cp", "--archive", tool(t, "opensearch"), tools).Run())
	}
	must(t, os.MkdirAll(filepath.Join(tools, "libexec/opensearch/plugins"), 0o755)) // the package has none, and a node wants the folder
	ports := unusedPorts(2 * size)
	var peers, names []string
	for i := range size {
		peers, names = append(peers, loopback(ports[size+i])), append(names, fmt.Sprint("node", i))
	}
	for i, name := range names {
		d := newDaemon(t, ports[i])
		must(t, os.CopyFS(d.dir, os.DirFS(filepath.Join(tools, "libexec/opensearch/config"))))
		d.write("opensearch.yml", fmt.Sprintf(`
node.name: %s
network.host: 127.0.0.1
http.port: %d
transport.port: %d
path: {data: %[4]s/data, logs: %[4]s/logs}
discovery.seed_hosts: [%s]
cluster.initial_cluster_manager_nodes: [%s]
cluster.routing.allocation.disk.threshold_enabled: false
`, name, ports[i], ports[size+i], d.dir, strings.Join(peers, ", "), strings.Join(names, ", ")))
		options, err := os.ReadFile(filepath.Join(d.dir, "jvm.options"))
		must(t, err)
		d.write("jvm.options", strings.NewReplacer("logs/", d.dir+"/", "-Xms1g", "", "-Xmx1g", java).Replace(string(options)))
		var account *syscall.Credential
		if os.Getuid() == 0 {
			account = &syscall.Credential{Uid: nobody, Gid: nobody}
			must(t, exec.Command("chown", "--recursive", fmt.Sprint(nobody), d.dir).Run())
		}
		d.command = func(int) *exec.Cmd {
			cmd := exec.Command(filepath.Join(tools, "libexec/opensearch/bin/opensearch"))
			cmd.Env = []string{"PATH=/usr/bin:/bin", "OPENSEARCH_JAVA_HOME=" + filepath.Join(tools, "lib/jvm"), "OPENSEARCH_PATH_CONF=" + d.dir, "OPENSEARCH_TMPDIR=" + d.dir}
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: account}
			return cmd
		}
		d.start()
		c.nodes, c.urls = append(c.nodes, d), append(c.urls, "http://"+loopback(d.port))
	}
	for _, d := range c.nodes {
		d.awaitPort()
	}
	c.awaitHealth("green", size)
	return c
}

func (c *cluster) awaitHealth(colour string, nodes int) {
	eventually(c.t, fmt.Sprint("a ", colour, " cluster of ", nodes), func() bool {
		status, _ := c.try(http.MethodGet, fmt.Sprintf("_cluster/health?wait_for_status=%s&wait_for_nodes=%d&timeout=5s", colour, nodes), "")
		return status == http.StatusOK
	})
}

// try asks the first node that answers.
func (c *cluster) try(method, path, body string) (status int, answer gjson.Result) {
	for _, address := range c.urls {
		req, err := http.NewRequest(method, address+"/"+path, strings.NewReader(body))
		must(c.t, err)
		req.Header.Set("Content-Type", "application/json")
		if resp, err := http.DefaultClient.Do(req); err == nil {
			text, _ := io.ReadAll(resp.Body) // what is cut short matches nothing
			resp.Body.Close()
			return resp.StatusCode, gjson.ParseBytes(text)
		}
	}
	return 0, answer
}

func (c *cluster) do(method, path, body string) gjson.Result {
	c.t.Helper()
	status, answer := c.try(method, path, body)
	if status/100 != 2 {
		c.t.Fatalf("%s %s: %d %s", method, path, status, answer.Raw)
	}
	return answer
}

// holds reports whether any document of a fleet has text in its source.
func (c *cluster) holds(fleet, text string) bool {
	c.do(http.MethodPost, fleet+".*/_refresh", "")
	all := c.do(http.MethodGet, fleet+".*/_search?size=10000&track_total_hits=true", "")
	if n := all.Get("hits.total.value").Int(); n == 0 || n > 10000 {
		c.t.Fatalf("the fleet has %d documents", n)
	}
	return bytes.Contains(bytes.ToLower([]byte(all.Raw)), bytes.ToLower([]byte(text)))
}

// guard puts a proxy before the first node, under a path, with TLS from a private CA and basic authentication.
// It returns the proxy's URL and the CA's file.
func (c *cluster) guard() (address, ca string) {
	h := newHost(c.t)
	certify(h)
	pair, err := tls.LoadX509KeyPair(h.path("cert.pem"), h.path("key.pem"))
	must(c.t, err)
	node, err := url.Parse(c.urls[0])
	must(c.t, err)
	quiet := log.New(io.Discard, "", 0)
	inner := httputil.NewSingleHostReverseProxy(node)
	inner.ErrorLog = quiet
	proxy := httptest.NewUnstartedServer(http.StripPrefix("/search", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "gateway" || password != sinkToken {
			http.Error(w, "Unauthorized", http.StatusUnauthorized)
			return
		}
		inner.ServeHTTP(w, r)
	})))
	proxy.TLS, proxy.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{pair}}, quiet
	proxy.StartTLS()
	c.t.Cleanup(proxy.Close)
	return proxy.URL + "/search/", h.path("ca.pem")
}
