//go:build e2e && linux

package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/clawtrail/clawtrail/bench/history"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/forward"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// benchLedger imports about so many events, or $CLAWTRAIL_EVENTS, and returns the mode in $CLAWTRAIL_CONTENT.
func benchLedger(b *testing.B, events int64) (*host, string) {
	if n, err := strconv.ParseInt(os.Getenv("CLAWTRAIL_EVENTS"), 10, 64); err == nil {
		events = n
	}
	h := newHost(b)
	h.load(history.Options{Seed: 7, Bytes: events * 520})
	if os.Getenv("CLAWTRAIL_CONTENT") == string(event.Redacted) {
		return h, "content = 'redacted'\n"
	}
	return h, ""
}

// catchUp has a new sink with these settings send the whole ledger, and returns how long that took and the recorder's processor time.
func (h *host) catchUp(settings string) (took, cpu time.Duration) {
	name := fmt.Sprint("sink", time.Now().UnixNano())
	h.configure(fmt.Sprintf("[[sink]]\ntype = 'opensearch'\nname = %q\ngateway = 'bench'\n%s", name, settings))
	reader, err := ledger.Open(h.home())
	must(h.t, err)
	defer reader.Close()
	size, err := reader.Size()
	must(h.t, err)
	started, recorder := time.Now(), h.serve()
	for state := (forward.State{}); state.Position < size; time.Sleep(20 * time.Millisecond) {
		if state, _, err = forward.ReadState(reader, name); err != nil || state.Error != "" || state.Rejected > 0 {
			h.t.Fatalf("%+v, %v", state, err)
		}
	}
	took = time.Since(started)
	recorder.stop()
	return took, recorder.ProcessState.UserTime() + recorder.ProcessState.SystemTime()
}

// BenchmarkFleetSink sets the sink beside a plain bulk load: the sink's own requests, kept in memory and
// posted one after another to empty indices, both uncompressed and as they were. They take turns, after a round of warming up.
func BenchmarkFleetSink(b *testing.B) {
	h, content := benchLedger(b, 100_000)
	c := startCluster(b, 1, timedNode)
	f := c.fleet(b, "")
	node, err := url.Parse(c.urls[0])
	must(b, err)
	bodies := map[string][][]byte{} // by their encoding
	var asSent string
	proxy := httputil.NewSingleHostReverseProxy(node)
	tap := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/_bulk" {
			asSent = r.URL.RawQuery
			packed, _ := io.ReadAll(r.Body) // a part fails below
			r.Body = io.NopCloser(bytes.NewReader(packed))
			if unzipped, err := gzip.NewReader(bytes.NewReader(packed)); err == nil {
				body, _ := io.ReadAll(unzipped)
				bodies["identity"], bodies["gzip"] = append(bodies["identity"], body), append(bodies["gzip"], packed)
			}
		}
		proxy.ServeHTTP(w, r)
	}))
	h.catchUp(fmt.Sprintf("url = %q\n%s%s", tap.URL, f.settings, content))
	tap.Close()
	count := func() float64 {
		f.do(http.MethodPost, f.name+".*/_refresh", "")
		return f.do(http.MethodGet, f.name+".events*/_count", "").Get("count").Float()
	}
	events := count()
	load := func(encoding, query string) time.Duration {
		started := time.Now()
		for _, body := range bodies[encoding] {
			req, err := http.NewRequest(http.MethodPost, c.urls[0]+"/_bulk?"+query, bytes.NewReader(body))
			must(b, err)
			req.Header = http.Header{"Content-Type": {"application/x-ndjson"}, "Content-Encoding": {encoding}}
			resp, err := http.DefaultClient.Do(req)
			must(b, err)
			_, _ = io.Copy(io.Discard, resp.Body) // the count tells
			resp.Body.Close()
		}
		return time.Since(started)
	}
	var sinkCPU time.Duration
	ways := []func() time.Duration{
		func() time.Duration { return load("identity", "filter_path=errors") },
		func() time.Duration { return load("gzip", asSent) },
		func() time.Duration {
			took, cpu := h.catchUp(fmt.Sprintf("url = %q\n%s%s", c.urls[0], f.settings, content))
			sinkCPU += cpu
			return took
		},
	}
	rates := make([][]float64, len(ways))
	for b.Loop() {
		for i, way := range ways {
			f.do(http.MethodDelete, f.name+".*", "")
			rates[i] = append(rates[i], math.Round(events/way().Seconds()))
			if n := count(); n < events {
				b.Fatalf("the fleet has %v events of %v", n, events)
			}
		}
	}
	for i, name := range []string{"plain", "replay", "sink"} {
		b.Log(name, rates[i])
		slices.Sort(rates[i])
		b.ReportMetric(rates[i][b.N/2], name+"-events/s")
	}
	b.ReportMetric(events, "events")
	b.ReportMetric(float64(sinkCPU.Microseconds())/events/float64(b.N), "sink-cpu-µs/event")
	b.ReportMetric(float64(len(slices.Concat(bodies["identity"]...)))/events, "json-B/event")
	b.ReportMetric(float64(len(slices.Concat(bodies["gzip"]...)))/events, "wire-B/event")
	b.ReportMetric(f.storedBytes()/events, "disk-B/event")
}

// storedBytes returns the size of one copy of the events, once what merges left behind is gone.
func (f *testFleet) storedBytes() float64 {
	f.do(http.MethodPost, f.name+".*/_refresh", "")
	var size int64
	eventually(f.t, "merges to end", func() bool {
		f.do(http.MethodPost, f.name+".*/_flush", "")
		stats := f.do(http.MethodGet, f.name+".events*/_stats/store,merge", "").Get("_all.primaries")
		size = stats.Get("store.size_in_bytes").Int()
		return stats.Get("merges.current").Int() == 0
	})
	return float64(size)
}

// BenchmarkFleetQuery times whole commands on a million events.
func BenchmarkFleetQuery(b *testing.B) {
	h, content := benchLedger(b, 1_000_000)
	c := startCluster(b, 1, timedNode)
	f := c.fleet(b, fmt.Sprintf("url = %q\n", c.urls[0]))
	took, _ := h.catchUp(f.settings + content)
	size, events := f.storedBytes(), f.do(http.MethodGet, f.name+".events*/_count", "").Get("count").Float()
	b.Logf("%.0f events, sent at %.0f a second, of %.0f bytes each on disk", events, events/took.Seconds(), size/events)

	last := h.run("events", "--json", "--limit", "1", "--action", "command")
	questions := []string{
		"events", "events --sender 1002 --action command", "show " + gjson.Get(last, "event.id").Str, "show " + gjson.Get(last, "session.id").Str,
		"sessions", "sessions --since 2026-09-30", "usage", "usage --by person,day,model", "usage --by gateway --since 2026-09-24",
	}
	if content != "" {
		questions = append(questions, "events --search timeout", "events --search no-such-text", "events --path src")
	}
	m := member{h, f, "bench"}
	m.sameAnswer("usage", "--by", "person,day,model", "--json")
	m.sameAnswer("sessions", "--json")
	link := h.openFleet()
	asks := map[string]func(){"gateways": func() { h.run("gateways") }}
	for _, question := range questions {
		asks[question] = func() { h.run(append(strings.Fields(question), "--fleet")...) }
	}
	pages := []string{"tally?by=person,agent,gateway&measure=cost", "tally?by=person,agent,gateway&measure=cost&since=2026-09-30&until=2026-09-30", "choices"}
	for _, page := range pages {
		asks[page] = func() { askDashboard(b, link, page) }
	}
	for _, name := range slices.Concat(questions, []string{"gateways"}, pages) {
		f.timeOf(name, asks[name])
	}
}

// timeOf prints the median of three runs, with the node's request cache emptied before each.
func (f *testFleet) timeOf(name string, ask func()) {
	var times []time.Duration
	for range 3 {
		f.do(http.MethodPost, f.name+".*/_cache/clear?request=true", "")
		started := time.Now()
		ask()
		times = append(times, time.Since(started).Round(time.Millisecond))
	}
	slices.Sort(times)
	fmt.Printf("%8v  %s\n", times[1], name)
}
