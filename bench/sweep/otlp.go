//go:build linux

package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	tracesvc "go.opentelemetry.io/proto/slim/otlp/collector/trace/v1"
	trace "go.opentelemetry.io/proto/slim/otlp/trace/v1"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/clawtrail/clawtrail/bench/site"
)

const otlpConnections = 4

type otlpRequest struct {
	signal string
	body   []byte
}

// otlpLoad returns n requests, made from the captured ones that match pattern. Each holds its spans
// so many times, with ids and times that follow those of *turn.
func otlpLoad(pattern string, copies, n int, turn *uint64) (load []otlpRequest) {
	paths := site.Must(filepath.Glob("testdata/captures/2026.4.29/otlp/" + pattern))
	for i := range n {
		path := paths[i%len(paths)]
		r := otlpRequest{strings.TrimSuffix(filepath.Base(path)[len("001-"):], ".pb"), site.Must(os.ReadFile(path))}
		switch r.signal {
		case "traces":
			var request tracesvc.ExportTraceServiceRequest
			site.Check(proto.Unmarshal(r.body, &request))
			scope := request.ResourceSpans[0].ScopeSpans[0]
			var spans []*trace.Span
			for range copies {
				*turn++
				for _, span := range scope.Spans {
					span = proto.CloneOf(span)
					binary.BigEndian.PutUint64(span.TraceId, *turn)
					span.StartTimeUnixNano, span.EndTimeUnixNano = span.StartTimeUnixNano+*turn*1e10, span.EndTimeUnixNano+*turn*1e10
					spans = append(spans, span)
				}
			}
			scope.Spans = spans
			r.body = site.Must(proto.Marshal(&request))
		case "logs":
			*turn++
			r.body = bytes.ReplaceAll(r.body, []byte("openclaw.log.level"), fmt.Appendf(nil, "openclaw.%09d", *turn))
		}
		load = append(load, r)
	}
	return load
}

// otlp sends the same requests to the recorder, which syncs before it answers, and to the Collector's file exporter, which does not.
func (s *sweep) otlp(at *site.Site) {
	s.timed["source otlp"] = true
	config := gjson.Get(site.Output(at.Command("otlp", "print-config")), "diagnostics.otel")
	var turn uint64
	for _, shape := range []struct {
		name, pattern    string
		copies, requests int
	}{{"as captured", "*.pb", 1, int(min(s.events, 10_000))}, {"of 504 spans", "008-traces.pb", 42, int(min(s.events/10, 1000))}} {
		load := otlpLoad(shape.pattern, shape.copies, shape.requests, &turn)
		send := func(who string, to *site.Server, endpoint string) site.Cost {
			defer to.Stop()
			c := to.During(func() { postAll(load, endpoint, config.Get("headers.Authorization").Str) })
			return s.row(who+", requests "+shape.name, c, rate(int64(len(load)), c.Wall))
		}
		s.otlpFloor(load, shape.name)
		ours := send("OTLP", at.Serve().Server, config.Get("endpoint").Str)
		if s.collector != "" {
			collector, endpoint := s.startCollector()
			s.timesFaster("OTLP requests "+shape.name+" at 2 times the Collector's rate", 2, ours, send("Collector", collector, endpoint))
		}
	}
}

// otlpFloor sends the load to a server in this process that reads it and no more.
func (s *sweep) otlpFloor(load []otlpRequest, name string) {
	drains := site.NewDrains()
	defer drains.Close()
	start := time.Now()
	postAll(load, drains.URL(), "none")
	s.note("Floor: discard the requests "+name, "%s", rate(int64(len(load)), time.Since(start)))
}

func postAll(load []otlpRequest, endpoint, authorization string) {
	var senders errgroup.Group
	senders.SetLimit(otlpConnections)
	for _, r := range load {
		req := site.Must(http.NewRequest(http.MethodPost, endpoint+"/v1/"+r.signal, io.MultiReader(bytes.NewReader(r.body)))) // in chunks, as OpenClaw sends
		req.Header = http.Header{"Authorization": {authorization}, "Content-Type": {"application/x-protobuf"}}
		senders.Go(func() error { return site.Do(req, io.Discard) })
	}
	site.Check(senders.Wait())
}

func (s *sweep) startCollector() (collector *site.Server, endpoint string) {
	free := site.Must(net.Listen("tcp", "127.0.0.1:0"))
	address := free.Addr().String()
	free.Close()
	settings := filepath.Join(s.scratch, "collector.yaml")
	site.Check(os.WriteFile(settings, fmt.Appendf(nil, `
receivers: {otlp: {protocols: {http: {endpoint: %q}}}}
exporters: {file: {path: collected.json}}
service:
  pipelines: {traces: &all {receivers: [otlp], exporters: [file]}, metrics: *all, logs: *all}
`, address), 0o600))
	collector = site.Start(s.peer(nil, s.collector, "--config", settings), func() bool {
		conn, err := net.DialTimeout("tcp", address, time.Second)
		return err == nil && conn.Close() == nil
	})
	site.Remove(filepath.Join(s.scratch, "collected.json")) // so that its pages are never written out during a later row
	return collector, "http://" + address
}
