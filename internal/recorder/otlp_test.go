package recorder

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/otlp"
)

const otlpCapture = capturesDir + "/2026.4.29"

// otlpTruth is what the capture's scenario did: its calls, and its input, output and cached tokens.
var otlpTruth = [4]int64{4, 29515 - 1591, 1200, 1591}

// export sends a request to the running recorder as a gateway.
func (s *site) export(gateway, signal, format string, body []byte) {
	s.t.Helper()
	token, err := otlp.FolderOf(string(s.Home)).Token(gateway)
	must(s.t, err)
	live, err := AskOTLP(context.Background(), s.Home)
	if must(s.t, err); live.Address == "" {
		s.t.Fatal(live.Error)
	}
	req, err := http.NewRequest(http.MethodPost, "http://"+live.Address+"/v1/"+signal, bytes.NewReader(body))
	must(s.t, err)
	req.Header, req.Close = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/" + format}}, true
	answer, err := http.DefaultClient.Do(req)
	must(s.t, err)
	answer.Body.Close()
	same(s.t, "status", answer.StatusCode, 200)
}

// replay sends the captured requests of a signal, or of all for "*".
func (s *site) replay(gateway, signal string) {
	paths, _ := filepath.Glob(otlpCapture + "/otlp/*-" + signal + ".pb")
	for _, path := range paths {
		s.export(gateway, strings.TrimSuffix(filepath.Base(path)[len("001-"):], ".pb"), "x-protobuf", contentOf(s.t, path))
	}
}

// sums counts as otlpTruth does, and checks that the ledger's totals agree with its events.
func (s *site) sums() (sums [4]int64) {
	for _, e := range s.events(ledger.Query{}) {
		if u := e.GenAI.Usage; u != nil {
			sums[1], sums[2], sums[3] = sums[1]+u.Input, sums[2]+u.Output, sums[3]+u.CacheRead.Tokens
		} else if e.Info.Action.IsResult() {
			sums[0]++
		}
	}
	reader, err := ledger.Open(string(s.Home))
	must(s.t, err)
	defer reader.Close()
	var all ledger.Totals
	must(s.t, reader.Totals(ledger.Query{}, func(slice *ledger.Slice) { all.Add(&slice.Totals) }))
	same(s.t, "totals", [4]int64{sums[0], all.Input, all.Output, all.CacheRead}, sums)
	return sums
}

// writeHistory stores a synthetic transcript of the capture's scenario in a state directory.
// With more output tokens it is another gateway's, which did much the same at the same time.
func writeHistory(t testing.TB, dir string, more int64) string {
	text := []byte(`{"type":"session","version":3,"id":"s1","timestamp":"2027-01-02T07:24:15.042Z"}` + "\n")
	n := 0
	add := func(at time.Time, message string, args ...any) {
		n++
		text = fmt.Appendf(text, `{"type":"message","id":"e%d","parentId":"e%d","timestamp":%q,"message":{"timestamp":%d,%s}}`+"\n",
			n, n-1, event.At(at), at.UnixMilli(), fmt.Sprintf(message, args...))
	}
	for _, call := range gjson.GetBytes(contentOf(t, otlpCapture, "truth.json"), "modelCalls").Array() {
		at, tool, usage, part := call.Get("time").Time(), call.Get("tools.0"), call.Get("usage"), `{"type":"text","text":"Done"}`
		if tool.Exists() {
			part = fmt.Sprintf(`{"type":"toolCall","id":%s,"name":%s,"arguments":%s}`, tool.Get("id").Raw, tool.Get("name").Raw, tool.Get("args|@ugly").Raw)
		}
		add(at, `"role":"assistant","provider":"rig","model":"alpha","content":[%s],"usage":{"input":%d,"output":%d,"cacheRead":%d,"cacheWrite":0}`,
			part, usage.Get("prompt").Int()-usage.Get("cached").Int(), usage.Get("completion").Int()+more, usage.Get("cached").Int())
		if tool.Exists() {
			add(at.Add(10*time.Millisecond), `"role":"toolResult","toolCallId":%s,"toolName":%s,"content":[]`, tool.Get("id").Raw, tool.Get("name").Raw)
		}
	}
	must(t, os.MkdirAll(filepath.Join(dir, "agents/main/sessions"), 0o700))
	must(t, os.WriteFile(filepath.Join(dir, "agents/main/sessions/s1.jsonl"), text, 0o600))
	return dir
}

func TestOTLPNeverDoubles(t *testing.T) {
	steps := map[rune]func(*site){
		'L': func(s *site) { s.replay(otlp.Local, "traces") },
		'F': func(s *site) { s.replay("far", "traces") },
		'w': func(s *site) { writeHistory(s.t, s.Gateway.StateDir, 0) },
		'o': func(s *site) { writeHistory(s.t, s.Gateway.StateDir, 1) },
		's': func(s *site) { s.sync() },
		'i': func(s *site) { s.syncFrom(writeHistory(s.t, s.t.TempDir(), 0)) },
	}
	both := [4]int64{2 * otlpTruth[0], 2 * otlpTruth[1], 2*otlpTruth[2] + 6, 2 * otlpTruth[3]}
	for _, c := range []struct {
		name, order string
		sums        [4]int64
		echoes      int // of four calls, two totals and two turns
	}{
		{"the only source", "LsL", otlpTruth, 0},
		{"before the stores are read", "wLs", otlpTruth, 8},
		{"after the stores", "wsLL", otlpTruth, 8},
		{"stores that come later", "LwsL", otlpTruth, 8},
		{"a history imported later", "Li", otlpTruth, 8},
		{"a history imported first", "iL", otlpTruth, 8},
		{"another's history imported later", "FiF", otlpTruth, 8},
		{"another's history imported first", "iF", otlpTruth, 8},
		{"another's token on this gateway", "wFs", otlpTruth, 8},
		{"another beside this one", "osF", both, 0},
		{"another before this one", "Fos", both, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, "[rules]\nenabled = false")
			defer s.serve()(nil)
			for _, step := range c.order {
				steps[step](s)
			}
			same(t, "calls and tokens", s.sums(), c.sums)
			same(t, "echoes", len(s.events(ledger.Query{Actions: []string{"echo"}})), c.echoes)
		})
	}
}

// The spans are synthetic: one for each tool call that the real gateway made, and one for the model call that asked for it.
func TestOTLPBeforeThePlugin(t *testing.T) {
	eachCapture(t, func(t *testing.T, c *capture) {
		var spans []string
		for _, call := range gjson.GetBytes(contentOf(t, c.dir, "truth.json"), `modelCalls.#(tools.0.name=="exec")#`).Array() {
			for _, name := range []string{"tool.execution", "model.usage"} {
				at := call.Get("time").Time()
				spans = append(spans, fmt.Sprintf(`{"traceId":"%032x","spanId":"%016[1]x","name":"openclaw.%s","startTimeUnixNano":%d,"endTimeUnixNano":%d,
					"attributes":[{"key":"openclaw.toolName","value":{"stringValue":"exec"}},{"key":"openclaw.tokens.output","value":{"intValue":%d}}]}`,
					len(spans)+1, name, at.UnixNano(), at.Add(time.Second).UnixNano(), call.Get("usage.completion").Int()))
			}
		}
		s := newSite(t, "[rules]\nenabled = false")
		stop := s.serve()
		s.export(otlp.Local, "traces", "json", []byte(`{"resourceSpans":[{"scopeSpans":[{"spans":[`+strings.Join(spans, ",")+`]}]}]}`))
		stop(nil)
		if n := s.sums()[0]; n == 0 || int(2*n) != len(spans) {
			t.Fatalf("%d spans made %d calls", len(spans), n)
		}
		s.record(c.hello, c.envelopes)
		for _, e := range s.events(ledger.Query{Sources: event.OTLP}) {
			if !e.Info.Action.IsEcho() {
				t.Errorf("%s of %s still counts", e.Info.Action, e.Time)
			}
		}
	})
}

func TestOTLPRetryAndContent(t *testing.T) {
	const secret = "ghp_" + "0123456789abcdefghijABCDEFGHIJ012345"
	s := newSite(t, "[otlp]\noperational = true")
	defer s.serve()(nil)
	span := func(command string) []byte {
		return fmt.Appendf(nil, `{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"%032x","spanId":"%016[1]x","name":"openclaw.tool.execution",
			"endTimeUnixNano":"1780000000000000000","attributes":[{"key":"gen_ai.tool.name","value":{"stringValue":"exec"}},
			{"key":"gen_ai.tool.call.arguments","value":{"stringValue":"{\"command\":\"%s\"}"}}]}]}]}]}`, 1, command)
	}
	s.replay("far", "*")
	s.export("far", "traces", "json", span("echo "+secret))
	before := s.size()
	s.replay("far", "*")
	s.export("far", "traces", "json", span("echo something else"))
	same(t, "records after a retry", s.size(), before)
	same(t, "commands", s.commands(), []string{"echo ghp_[REDACTED]", "", ""})
}

func TestOTLPPortInUse(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	s := newSite(t, fmt.Sprintf("[otlp]\nlisten = %q", taken.Addr()))
	var log bytes.Buffer
	s.Log = slog.New(slog.NewTextHandler(&log, nil))
	token, err := otlp.FolderOf(string(s.Home)).Token(otlp.Local)
	must(t, err)
	stop := s.serve()
	live, err := AskOTLP(context.Background(), s.Home)
	if must(t, err); live.Address != "" || live.Error == "" {
		t.Errorf("with its port taken: %+v", live)
	}
	s.syncFrom(writeHistory(t, t.TempDir(), 0))
	same(t, "recorded meanwhile", s.sums(), otlpTruth)
	taken.Close()
	s.replay(otlp.Local, "metrics")

	must(t, os.Remove(s.Home.Path("otlp/local.token")))
	live, err = AskOTLP(context.Background(), s.Home)
	must(t, err)
	same(t, "without a token", *live, OTLPLive{})
	if stop(nil); strings.Contains(log.String(), token) {
		t.Error("the token is in the log")
	}
}
