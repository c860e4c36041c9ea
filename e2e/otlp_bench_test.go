//go:build e2e && linux

package e2e

import (
	"bytes"
	endian "encoding/binary"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	tracesvc "go.opentelemetry.io/proto/slim/otlp/collector/trace/v1"
	trace "go.opentelemetry.io/proto/slim/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

type otlpRequest struct {
	signal string
	body   []byte
}

// otlpLoad returns n requests, made from the captured ones that match pattern. Each holds its spans
// so many times, with ids and times of their own.
func otlpLoad(b *testing.B, pattern string, copies, n int) (load []otlpRequest) {
	paths, _ := filepath.Glob("../testdata/captures/2026.4.29/otlp/" + pattern)
	for i := range n {
		name := filepath.Base(paths[i%len(paths)])
		r := otlpRequest{strings.TrimSuffix(name[len("001-"):], ".pb"), otlpCapture(b, name)}
		switch r.signal {
		case "traces":
			var request tracesvc.ExportTraceServiceRequest
			must(b, proto.Unmarshal(r.body, &request))
			scope := request.ResourceSpans[0].ScopeSpans[0]
			var spans []*trace.Span
			for turn := uint64(i * copies); turn < uint64((i+1)*copies); turn++ {
				for _, span := range scope.Spans {
					span = proto.CloneOf(span)
					endian.BigEndian.PutUint64(span.TraceId, turn+1)
					span.StartTimeUnixNano, span.EndTimeUnixNano = span.StartTimeUnixNano+turn*1e10, span.EndTimeUnixNano+turn*1e10
					spans = append(spans, span)
				}
			}
			scope.Spans = spans
			body, err := proto.Marshal(&request)
			must(b, err)
			r.body = body
		case "logs":
			r.body = bytes.ReplaceAll(r.body, []byte("openclaw.log.level"), fmt.Appendf(nil, "openclaw.%09d", i))
		}
		load = append(load, r)
	}
	return load
}

func cpuOf(b *testing.B, pid int) (used time.Duration) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	must(b, err)
	for _, field := range strings.Fields(string(stat))[13:15] {
		ticks, _ := strconv.Atoi(field)
		used += time.Duration(ticks) * 10 * time.Millisecond
	}
	return used
}

// BenchmarkOTLP sends the same requests over four connections to clawtrail and to the Collector's file exporter, which syncs nothing.
func BenchmarkOTLP(b *testing.B) {
	for _, load := range []struct {
		name, pattern string
		copies        int
	}{{"captured", "*.pb", 1}, {"504spans", "008-traces.pb", 42}} {
		send := func(b *testing.B, to otlpTarget, pid int) {
			requests := otlpLoad(b, load.pattern, load.copies, b.N)
			var next atomic.Int64
			var senders sync.WaitGroup
			before := cpuOf(b, pid)
			b.ResetTimer()
			for range 4 {
				senders.Go(func() {
					for i := next.Add(1) - 1; i < int64(b.N); i = next.Add(1) - 1 {
						if status, err := to.post(requests[i].signal, requests[i].body); status != http.StatusOK {
							b.Errorf("status %d, %v", status, err)
							return
						}
					}
				})
			}
			senders.Wait()
			b.StopTimer()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "requests/s")
			b.ReportMetric(float64((cpuOf(b, pid)-before).Microseconds())/float64(b.N), "cpu-µs/op")
			b.ReportMetric(float64(memoryOf(b, pid, "VmHWM")>>20), "peak-MiB")
		}
		b.Run(load.name+"/collector", func(b *testing.B) {
			d := newDaemon(b, unusedPorts(1)[0])
			d.command = func(int) *exec.Cmd {
				return exec.Command(tool(b, "collector/bin/collector"), "--config", d.write("config.yaml", fmt.Sprintf(`
receivers: {otlp: {protocols: {http: {endpoint: %q}}}}
exporters: {file: {path: out.json}}
service:
  pipelines: {traces: &all {receivers: [otlp], exporters: [file]}, metrics: *all, logs: *all}
`, loopback(d.port))))
			}
			d.start()
			d.awaitPort()
			send(b, otlpTarget{endpoint: "http://" + loopback(d.port)}, d.running.Process.Pid)
		})
		for _, source := range []string{"sole", "covered"} {
			b.Run(load.name+"/clawtrail-"+source, func(b *testing.B) {
				h := newHost(b)
				if source == "covered" {
					must(b, os.MkdirAll(h.path(".openclaw/agents/main"), 0o700))
				}
				recorder := h.serve()
				send(b, h.otlpTarget(), recorder.Process.Pid)
			})
		}
	}
}
