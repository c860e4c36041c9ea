//go:build e2e

package e2e

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"encoding/xml"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/goccy/go-json/jsontext"
	"github.com/goccy/go-json/v2"
)

const sinkToken = "7d1c0a52-made-up-for-this-test"

// A daemon is a real server on loopback, which can be killed and started again on its ports.
type daemon struct {
	t       testing.TB
	dir     string
	port    int
	command func(life int) *exec.Cmd
	lives   int
	running *exec.Cmd
	ended   chan error
}

func newDaemon(t testing.TB, port int) *daemon {
	d := &daemon{t: t, dir: newHost(t).dir, port: port}
	t.Cleanup(d.kill)
	return d
}

func (d *daemon) write(name, text string) string {
	path := filepath.Join(d.dir, name)
	must(d.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (d *daemon) start() {
	d.lives++
	log, err := os.Create(filepath.Join(d.dir, "log"))
	must(d.t, err)
	defer log.Close()
	d.running = d.command(d.lives)
	d.running.Dir, d.running.Stdout, d.running.Stderr = d.dir, log, log
	d.running.Env = append(d.running.Env, "HOME="+d.dir)
	must(d.t, d.running.Start())
	d.ended = make(chan error, 1)
	go func(cmd *exec.Cmd) { d.ended <- cmd.Wait() }(d.running)
}

func (d *daemon) awaitPort() {
	eventually(d.t, d.running.Path+" to listen", func() bool {
		if len(d.ended) > 0 {
			log, _ := os.ReadFile(filepath.Join(d.dir, "log"))
			d.t.Fatalf("%s has ended:\n%s", d.running.Path, log)
		}
		conn, err := net.Dial("tcp", loopback(d.port))
		if err == nil {
			conn.Close()
		}
		return err == nil
	})
}

// freeze leaves the server's sockets open, so that the kernel goes on taking what the server will never read.
func (d *daemon) freeze() { must(d.t, d.running.Process.Signal(syscall.SIGSTOP)) }

func (d *daemon) kill() {
	if d.running != nil {
		_ = d.running.Process.Kill() // it may have ended
		<-d.ended
		d.running = nil
	}
}

// lines yields the whole lines of the server's files that match pattern. A kill may have torn the last one of each.
func (d *daemon) lines(pattern string, each func([]byte)) {
	paths, err := filepath.Glob(filepath.Join(d.dir, pattern))
	must(d.t, err)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		must(d.t, err)
		for line := range bytes.Lines(text[:bytes.LastIndexByte(text, '\n')+1]) {
			each(line)
		}
	}
}

func loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }

// unusedPorts returns ports below those that the kernel gives to clients, which could take one while its server is down.
func unusedPorts(n int) (ports []int) {
	for port := 20000 + os.Getpid()%100*100; len(ports) < n; port++ {
		if listener, err := net.Listen("tcp", loopback(port)); err == nil {
			listener.Close()
			ports = append(ports, port)
		}
	}
	return ports
}

// certify writes a private CA to ca.pem, and a certificate for 127.0.0.1 that it signed to cert.pem and key.pem.
func certify(h *host) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(h.t, err)
	from, until := time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	ca := &x509.Certificate{Subject: pkix.Name{CommonName: "test CA"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: "test"}, NotBefore: from, NotAfter: until, IPAddresses: []net.IP{{127, 0, 0, 1}}}
	save := func(name, kind string, der []byte, err error) {
		must(h.t, err)
		h.write(name, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	for name, certificate := range map[string]*x509.Certificate{"ca.pem": ca, "cert.pem": leaf} {
		der, err := x509.CreateCertificate(rand.Reader, certificate, ca, key.Public(), key)
		save(name, "CERTIFICATE", der, err)
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	save("key.pem", "PRIVATE KEY", der, err)
}

// newCollector makes a Collector that listens with TLS. With rotation set, its file exporter writes before it answers.
func newCollector(h *host, port int) *daemon {
	d := newDaemon(h.t, port)
	d.command = func(life int) *exec.Cmd {
		return exec.Command(tool(h.t, "collector/bin/collector"), "--config", d.write("config.yaml", fmt.Sprintf(`
receivers: {otlp: {protocols: {http: {endpoint: "%s", tls: {cert_file: %q, key_file: %q}}}}}
exporters:
  file/logs: {path: logs-%[4]d.json, rotation: {max_megabytes: 1000, max_backups: 1}}
  file/traces: {path: traces-%[4]d.json, rotation: {max_megabytes: 1000, max_backups: 1}}
service:
  pipelines:
    logs: {receivers: [otlp], exporters: [file/logs]}
    traces: {receivers: [otlp], exporters: [file/traces]}
`, loopback(port), h.path("cert.pem"), h.path("key.pem"), life)))
	}
	return d
}

// newRsyslog makes an rsyslog that writes each message's parsed header and its text. With TLS, it wants a client's certificate.
func newRsyslog(h *host, port int, secure bool) *daemon {
	d := newDaemon(h.t, port)
	libraries, _ := filepath.Glob(filepath.Join(tool(h.t, "rsyslog/usr/lib"), "*-linux-*"))
	global, driver := "", ""
	if secure {
		global = fmt.Sprintf("defaultNetstreamDriverCAFile=%q defaultNetstreamDriverCertFile=%q defaultNetstreamDriverKeyFile=%q",
			h.path("ca.pem"), h.path("cert.pem"), h.path("key.pem"))
		driver = `streamDriver.name="ossl" streamDriver.mode="1" streamDriver.authMode="x509/certvalid"`
	}
	d.command = func(life int) *exec.Cmd {
		cmd := exec.Command(tool(h.t, "rsyslog/usr/sbin/rsyslogd"), "-n", "-iNONE", "-M", libraries[0]+"/rsyslog", "-f", d.write("rsyslog.conf", fmt.Sprintf(`
global(workDirectory=%q %s)
main_queue(queue.type="Direct")
module(load="imtcp" %s)
template(name="parsed" type="string" string="%%protocol-version%% %%syslogfacility%% %%app-name%% %%timereported:::date-rfc3339%% %%msgid%% %%msg%%\n")
ruleset(name="received") { action(type="omfile" file="%[1]s/messages-%[4]d" template="parsed") }
input(type="imtcp" address="127.0.0.1" port="%d" ruleset="received")
action(type="omfile" file="%[1]s/own")
`, d.dir, global, driver, life, port)))
		cmd.Env = []string{"LD_LIBRARY_PATH=" + libraries[0]}
		return cmd
	}
	return d
}

// A bucket is a SeaweedFS with one bucket, which anybody may read and only the holder of sinkToken may write.
type bucket struct{ *daemon }

func newBucket(t testing.TB, ports []int) bucket {
	d := newDaemon(t, ports[0])
	args := []string{"server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.ip.bind=127.0.0.1", "-master.telemetry=false",
		"-s3", "-s3.port.iceberg=0", "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock", "-master.volumeSizeLimitMB=256", "-volume.max=30",
		"-master.raftHashicorp", "-master.electionTimeout=500ms", "-master.heartbeatInterval=100ms",
		"-s3.config=" + d.write("s3.json", `{"identities": [{"name": "anonymous", "actions": ["Read", "List"]},
			{"name": "writer", "credentials": [{"accessKey": "writer", "secretKey": "`+sinkToken+`"}], "actions": ["Write"]}]}`)}
	for i, part := range []string{"s3", "filer", "master", "volume"} {
		args = append(args, fmt.Sprintf("-%s.port=%d", part, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", part, ports[2*i+1]))
		t.Cleanup(func() { _ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", part, ports[2*i+1])) })
	}
	d.command = func(int) *exec.Cmd { return exec.Command(tool(t, "seaweedfs/bin/weed"), args...) }
	d.start()
	d.awaitPort()
	// A bucket is a folder of the filer's.
	resp, err := http.Post("http://"+loopback(ports[2])+"/buckets/audit/", "", nil)
	must(t, err)
	resp.Body.Close()
	return bucket{d}
}

func (b bucket) get(path string) []byte {
	resp, err := http.Get("http://" + loopback(b.port) + "/audit" + path)
	must(b.t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != http.StatusOK {
		b.t.Fatalf("GET %s: %s, %v\n%s", path, resp.Status, err, body)
	}
	return body
}

// objects calls each with every object's key and unpacked content.
func (b bucket) objects(each func(key string, content []byte)) {
	var listing struct {
		IsTruncated bool
		Keys        []string `xml:"Contents>Key"`
	}
	if err := xml.Unmarshal(b.get("?list-type=2"), &listing); err != nil || listing.IsTruncated {
		b.t.Fatalf("listing the bucket: %v, after %d keys", err, len(listing.Keys))
	}
	for _, key := range listing.Keys {
		unzipped, err := gzip.NewReader(bytes.NewReader(b.get("/" + strings.ReplaceAll(key, "+", "%2B"))))
		must(b.t, err)
		content, err := io.ReadAll(unzipped)
		must(b.t, err)
		each(key, content)
	}
}

// An indexer is our own stand-in for Splunk, after its published protocol, with indexer
// acknowledgment on. It indexes a request only when asked about it, and a kill loses the rest.
type indexer struct {
	t      testing.TB
	port   int
	server *http.Server

	mu      sync.Mutex
	queued  map[string][][]jsontext.Value // by channel and ack id
	indexed []jsontext.Value
}

func (x *indexer) start() {
	listener, err := net.Listen("tcp", loopback(x.port))
	must(x.t, err)
	x.mu.Lock()
	defer x.mu.Unlock()
	x.queued, x.server = map[string][][]jsontext.Value{}, &http.Server{Handler: x}
	go x.server.Serve(listener) //nolint:errcheck // it ends with kill
	x.t.Cleanup(x.kill)
}

func (x *indexer) kill() { x.server.Close() }

func (x *indexer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x.mu.Lock()
	defer x.mu.Unlock()
	channel := r.Header.Get("X-Splunk-Request-Channel")
	switch {
	case r.Header.Get("Authorization") != "Splunk "+sinkToken:
		http.Error(w, `{"text":"Invalid token","code":4}`, http.StatusForbidden)
	case len(channel) != 36:
		http.Error(w, `{"text":"Data channel is missing","code":10}`, http.StatusBadRequest)
	case r.URL.Path == "/services/collector/event":
		events, err := x.read(r.Body)
		if err != nil {
			http.Error(w, `{"text":"Invalid data format","code":6}`, http.StatusBadRequest)
			return
		}
		fmt.Fprintf(w, `{"text":"Success","code":0,"ackId":%d}`, len(x.queued[channel]))
		x.queued[channel] = append(x.queued[channel], events)
	case r.URL.Path == "/services/collector/ack":
		var query struct {
			Acks []int `json:"acks"`
		}
		_ = json.UnmarshalRead(r.Body, &query) // a bad query acknowledges nothing
		acks := map[int]bool{}
		for _, id := range query.Acks {
			if acks[id] = id < len(x.queued[channel]); acks[id] {
				x.indexed = append(x.indexed, x.queued[channel][id]...)
			}
		}
		_ = json.MarshalWrite(w, map[string]any{"acks": acks})
	default:
		http.NotFound(w, r)
	}
}

func (x *indexer) read(body io.Reader) (events []jsontext.Value, err error) {
	if body, err = gzip.NewReader(body); err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(body)
	for lines.Buffer(nil, 1<<20); lines.Scan(); {
		var envelope struct {
			Time       float64        `json:"time"`
			Host       string         `json:"host"`
			Source     string         `json:"source"`
			SourceType string         `json:"sourcetype"`
			Event      jsontext.Value `json:"event"`
		}
		if err := json.Unmarshal(lines.Bytes(), &envelope, json.RejectUnknownMembers(true)); err != nil {
			return nil, err
		}
		events = append(events, envelope.Event)
	}
	return events, lines.Err()
}

// sinkServers has a server for every type of sink.
type sinkServers struct {
	collector, syslog, secureSyslog *daemon
	bucket                          bucket
	indexer                         *indexer
	settings                        map[string]string // by the sink's name
}

func startSinkServers(h *host) *sinkServers {
	certify(h)
	ports := unusedPorts(12)
	s := &sinkServers{
		collector: newCollector(h, ports[0]), syslog: newRsyslog(h, ports[1], false), secureSyslog: newRsyslog(h, ports[2], true),
		indexer: &indexer{t: h.t, port: ports[3]}, bucket: newBucket(h.t, ports[4:]),
	}
	s.indexer.start()
	for _, d := range []*daemon{s.collector, s.syslog, s.secureSyslog} {
		d.start()
		d.awaitPort()
	}
	h.env = append(h.env, "HEC_TOKEN="+sinkToken)
	trust := fmt.Sprintf("ca_file = %q\n", h.path("ca.pem"))
	s.settings = map[string]string{
		"jsonl":       "type = 'jsonl'\n",
		"otlp_logs":   fmt.Sprintf("type = 'otlp_logs'\nurl = 'https://%s'\n%s", loopback(ports[0]), trust),
		"otlp_traces": fmt.Sprintf("type = 'otlp_traces'\nurl = 'https://%s'\n%s", loopback(ports[0]), trust),
		"syslog":      fmt.Sprintf("type = 'syslog'\nurl = 'tcp://%s'\n", loopback(ports[1])),
		"syslog_tls": fmt.Sprintf("type = 'syslog'\nurl = 'tls://%s'\n%scert_file = %q\nkey_file = %q\n",
			loopback(ports[2]), trust, h.path("cert.pem"), h.path("key.pem")),
		"hec": fmt.Sprintf("type = 'hec'\nurl = 'http://%s'\ntoken_env = 'HEC_TOKEN'\n", loopback(ports[3])),
		"s3": fmt.Sprintf("type = 's3'\nurl = 'http://%s/audit/team=a+b c'\nuser = 'writer'\ntoken_file = %q\ninterval = '1s'\n",
			loopback(ports[4]), h.write("secret-key", sinkToken+"\r\n")),
	}
	return s
}

// config returns the settings of the named sinks.
func (s *sinkServers) config(names ...string) (toml string) {
	for _, name := range names {
		toml += fmt.Sprintf("[[sink]]\nname = %q\n%s", name, s.settings[name])
	}
	return toml
}
