//go:build linux

package site

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"time"

	"github.com/clawtrail/clawtrail/internal/forward"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// Drains are servers on loopback that accept all that a sink sends, and keep nothing.
type Drains struct {
	web    *httptest.Server
	stream net.Listener
}

// NewDrains starts them.
func NewDrains() *Drains {
	d := &Drains{stream: Must(net.Listen("tcp", "127.0.0.1:0"))}
	d.web = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, err := io.Copy(io.Discard, r.Body); {
		case err != nil:
			w.WriteHeader(http.StatusBadRequest)
		case strings.HasPrefix(r.URL.Path, "/services/collector"):
			fmt.Fprint(w, `{"text":"Success","code":0}`)
		case strings.HasPrefix(r.URL.Path, "/v1/"):
			w.Header().Set("Content-Type", "application/x-protobuf")
		default:
			w.Header().Set("ETag", `"drained"`)
		}
	}))
	go func() {
		for conn, err := d.stream.Accept(); err == nil; conn, err = d.stream.Accept() {
			go func() {
				defer conn.Close()
				_, _ = io.Copy(io.Discard, conn) // the sink reports a broken connection
			}()
		}
	}()
	return d
}

// URL returns that of the one which speaks HTTP.
func (d *Drains) URL() string { return d.web.URL }

// Close stops them.
func (d *Drains) Close() {
	d.web.Close()
	d.stream.Close()
}

// Sink returns the settings of a sink of that type and name, which sends to d.
func (d *Drains) Sink(s *Site, kind, name string) string {
	Check(os.WriteFile(s.Path("drain.token"), []byte("made-up"), 0o600))
	url := fmt.Sprintf("url = %q\n", d.web.URL)
	settings, known := map[string]string{
		"jsonl":       "",
		"otlp_logs":   url,
		"otlp_traces": url,
		"hec":         url + "token_file = 'drain.token'\n",
		"syslog":      fmt.Sprintf("url = 'tcp://%s'\n", d.stream.Addr()),
		"s3":          fmt.Sprintf("url = '%s/bucket'\nuser = 'writer'\ntoken_file = 'drain.token'\n", d.web.URL),
	}[kind]
	if !known {
		Failf("there is no server for a sink of type %s", kind)
	}
	return fmt.Sprintf("[[sink]]\ntype = %q\nname = %q\n%s", kind, name, settings)
}

// AwaitSink returns once the sink has all the records that the ledger holds now, and says how many those are.
func (s *Site) AwaitSink(name string) int64 {
	reader := Must(ledger.Open(s.Home))
	defer reader.Close()
	size := Must(reader.Size())
	Await("sink "+name, 5*time.Millisecond, func() bool {
		state, _, err := forward.ReadState(reader, name)
		if Check(err); state.Error != "" || state.Rejected > 0 {
			Failf("sink %s: %+v", name, state)
		}
		return state.Position >= size
	})
	return size
}
