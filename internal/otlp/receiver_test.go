package otlp

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/goccy/go-json/v2"
	"github.com/google/go-cmp/cmp"
	tracesvc "go.opentelemetry.io/proto/slim/otlp/collector/trace/v1"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/clawtrail/clawtrail/internal/event"
)

const (
	captures = "../../testdata/captures/2026.4.29/otlp"
	token    = "made-up-for-this-test"
)

type harness struct {
	*Receiver
	mu      sync.Mutex
	events  []*event.Event
	failure error
}

func newHarness(operational bool) *harness {
	h := new(harness)
	h.Receiver = NewReceiver(func(x *Export) error {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.events = append(h.events, x.Events...)
		return h.failure
	})
	h.access.Store(&Access{Settings{Operational: operational}, map[[32]byte]string{sha256.Sum256([]byte(token)): "far"}})
	return h
}

// post takes headers as names and values. The body's length is not announced.
func (h *harness) post(signal string, body io.Reader, headers ...string) *httptest.ResponseRecorder {
	req, out := httptest.NewRequest(http.MethodPost, "/v1/"+signal, io.MultiReader(body)), httptest.NewRecorder()
	for pair := range slices.Chunk(append([]string{"Authorization", "Bearer " + token, "Content-Type", protobufType}, headers...), 2) {
		req.Header.Set(pair[0], pair[1])
	}
	h.ServeHTTP(out, req)
	return out
}

func (h *harness) postJSON(signal, body string) *httptest.ResponseRecorder {
	return h.post(signal, strings.NewReader(body), "Content-Type", "Application/JSON; charset=utf-8")
}

func eachCapture(t testing.TB, use func(signal string, body []byte)) {
	paths, _ := filepath.Glob(captures + "/*.pb")
	same(t, "captured requests", len(paths), 20)
	for _, path := range paths {
		body, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		use(strings.TrimSuffix(filepath.Base(path)[len("001-"):], ".pb"), body)
	}
}

func same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func zip(data []byte) []byte {
	var zipped bytes.Buffer
	w, _ := gzip.NewWriterLevel(&zipped, gzip.BestSpeed)
	_, _ = w.Write(data)
	w.Close()
	return zipped.Bytes()
}

func field(number protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), bytes.Join(parts, nil))
}

// spanJSON returns a synthetic span, with attributes as names and values in JSON.
func spanJSON(id int, name string, attributes ...string) string {
	var list []string
	for a := range slices.Chunk(attributes, 2) {
		list = append(list, fmt.Sprintf(`{"key":%q,"value":%s}`, a[0], a[1]))
	}
	return fmt.Sprintf(`{"traceId":"5B8EFFF798038103d269b633813fc60c","spanId":"%016x","name":%q,"kind":1,"later":{"spanId":[1]},
		"startTimeUnixNano":1780000000000000000,"endTimeUnixNano":"1780000002000000000","attributes":[%s]}`, id, name, strings.Join(list, ","))
}

func tracesJSON(service string, spans ...string) string {
	return fmt.Sprintf(`{"resourceSpans":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":%q}}]},"scopeSpans":[{"spans":[%s]}]}]}`,
		service, strings.Join(spans, ","))
}

func str(s string) string { return fmt.Sprintf(`{"stringValue":%q}`, s) }

// The expected values are those of the capture's TRUTH.md.
func TestCapture(t *testing.T) {
	for _, operational := range []bool{false, true} {
		h := newHarness(operational)
		eachCapture(t, func(signal string, body []byte) {
			out := h.post(signal, bytes.NewReader(zip(body)), "Content-Encoding", "gzip")
			same(t, "answer", fmt.Sprint(out.Code, out.Body.Len(), out.Header()), "200 0 map[Content-Type:[application/x-protobuf]]")
		})
		var calls []string
		var usage event.Usage
		actions, ids := map[event.Action]int{}, map[event.ID]bool{}
		for _, e := range h.events {
			if actions[e.Info.Action]++; e.Info.Action.IsResult() {
				calls = append(calls, fmt.Sprint(e.Info.Action, " ", e.Tool.Name, " ", e.Info.Outcome))
			} else if e.GenAI.Usage != nil {
				usage.Add(e.GenAI.Usage, 1)
			}
			_, err := json.Marshal(e)
			if e.Complete(); err != nil || ids[e.Info.ID] || e.Harness.Method != "otlp" || e.Evidence.Attestation == event.Native || e.Sender.Basis != "" {
				t.Errorf("%v: %+v", err, e)
			}
			ids[e.Info.ID] = true
		}
		same(t, "calls", calls, []string{"command.executed exec unknown", "command.executed exec unknown", "tool.completed read succeeded", "tool.failed read failed"})
		same(t, "usage", usage, event.Usage{Input: 29515 - 1591, Output: 1200, CacheRead: event.InputTokens{Tokens: 1591}})
		same(t, "turns", actions[event.TurnCompleted], 2)
		same(t, "logs, metrics and spans", [3]bool{actions[event.TelemetryLog] > 0, actions[event.TelemetryMetric] > 0, actions[event.TelemetrySpan] > 0},
			[3]bool{true, operational, operational})
	}
}

func TestJSON(t *testing.T) {
	h := newHarness(false)
	out := h.postJSON("traces", "\ufeff"+tracesJSON("Open_Claw-gateway",
		spanJSON(1, "openclaw.model.usage", "gen_ai.usage.input_tokens", `{"intValue":"160"}`, "gen_ai.usage.output_tokens", `{"doubleValue":40}`,
			"gen_ai.usage.cache_read.input_tokens", `{"intValue":30}`, "gen_ai.usage.cache_creation.input_tokens", `{"intValue":10}`),
		spanJSON(2, "openclaw.model.call", "gen_ai.usage.input_tokens", `{"intValue":"160"}`),
		spanJSON(3, "openclaw.tool.execution", "gen_ai.tool.name", str("exec"), "gen_ai.tool.call.arguments", str(`{"command":"false"}`),
			"gen_ai.tool.call.result", str(`{"content":[{"type":"text","text":"no"}],"details":{"status":"completed","exitCode":1}}`)),
		spanJSON(4, "openclaw.tool.execution", "gen_ai.tool.name", str("exec"), "openclaw.outcome", str("blocked"), "gen_ai.tool.call.arguments", str(`{"comm…`)),
		spanJSON(5, "openclaw.tool.execution", "gen_ai.tool.name", str("tool_call")),
		spanJSON(6, "openclaw.model.usage", "openclaw.tokens.input", `{"intValue":"-1"}`),
		spanJSON(0, "openclaw.run")))
	var answer struct {
		Partial map[string]string `json:"partialSuccess"`
	}
	if err := json.Unmarshal(out.Body.Bytes(), &answer); err != nil || out.Code != 200 || len(h.events) != 4 {
		t.Fatal(err, out, len(h.events))
	}
	same(t, "rejected", answer.Partial["rejectedSpans"], "2")
	same(t, "usage", *h.events[0].GenAI.Usage,
		event.Usage{Input: 120, Output: 40, CacheRead: event.InputTokens{Tokens: 30}, CacheCreation: event.InputTokens{Tokens: 10}})
	same(t, "raw", string(h.events[0].Raw.OpenClaw), `{"name":"openclaw.model.usage","trace_id":"5b8efff798038103d269b633813fc60c"}`)
	same(t, "command", h.events[1].Command, event.Command{Command: "false", ExitCode: new(1), Output: "no"})
	same(t, "refusal", fmt.Sprint(h.events[2].Info.Action, " ", h.events[2].Info.Outcome), "tool.failed denied")
	same(t, "gap", *h.events[3].Health, event.Health{Component: "otlp", Reason: "rejected", Place: "far traces", Count: new(int64(2))})
}

func TestOtherServices(t *testing.T) {
	h := newHarness(true)
	body, err := fromJSON([]byte(tracesJSON("shop", spanJSON(1, "GET /"), spanJSON(2, "openclaw.run"))), signals["traces"].request())
	var answer tracesvc.ExportTraceServiceResponse
	if err = errors.Join(err, proto.Unmarshal(h.post("traces", bytes.NewReader(body)).Body.Bytes(), &answer)); err != nil {
		t.Fatal(err)
	}
	same(t, "rejected and recorded", [2]int{int(answer.GetPartialSuccess().GetRejectedSpans()), len(h.events)}, [2]int{1, 1})
	for name, want := range map[string]bool{"openclaw": true, "open-claw": true, "OpenClaw Gateway": true, "prod.open_claw": true, "clawtrail": false, "": false} {
		same(t, name, isOpenClaw(name), want)
	}
}

func TestRepeatedLogLines(t *testing.T) {
	h := newHarness(false)
	const line = `{"observedTimeUnixNano":"1780000000000000000","severityNumber":17,"body":{"stringValue":"again"}}`
	for range 2 {
		h.postJSON("logs", `{"resourceLogs":[{"scopeLogs":[{"scope":{"name":"openclaw"},"logRecords":[`+line+`,`+line+`]}]}]}`)
	}
	if e := h.events; len(e) != 4 || e[0].Info.ID == e[1].Info.ID || e[0].Info.ID != e[2].Info.ID || e[1].Info.ID != e[3].Info.ID {
		t.Errorf("two lines, sent twice, made %+v", e)
	}
}

func TestStatuses(t *testing.T) {
	good, err := os.ReadFile(captures + "/008-traces.pb")
	if err != nil {
		t.Fatal(err)
	}
	run, _ := fromJSON([]byte(tracesJSON("openclaw", spanJSON(1, "openclaw.run"))), signals["traces"].request())
	asJSON, zipped := []string{"Content-Type", jsonType}, []string{"Content-Encoding", "gzip"}
	for name, c := range map[string]struct {
		body    []byte
		headers []string
		status  int
	}{
		"empty":            {nil, nil, 200},
		"empty JSON":       {[]byte("{}\r\n"), asJSON, 200},
		"no token":         {good, []string{"Authorization", ""}, 401},
		"wrong token":      {good, []string{"Authorization", "Bearer " + token + "x"}, 401},
		"form":             {good, []string{"Content-Type", "text/plain"}, 415},
		"brotli":           {good, []string{"Content-Encoding", "br"}, 415},
		"cut short":        {good[:len(good)-9], nil, 400},
		"not gzip":         {good, zipped, 400},
		"gzip cut short":   {zip(good)[:200], zipped, 400},
		"not JSON":         {good, asJSON, 400},
		"JSON cut short":   {[]byte(`{"resourceSpans":[`), asJSON, 400},
		"other JSON":       {[]byte(`{"resourceSpans":7}`), asJSON, 400},
		"deep JSON":        {bytes.Repeat([]byte(`{"a":`), 1000), asJSON, 413},
		"too many objects": {[]byte(`{"resourceSpans":[` + strings.Repeat("{},", maxJSONObjects) + `{}]}`), asJSON, 413},
		"too long":         {make([]byte, maxBody+1), nil, 413},
		"bomb":             {bytes.Repeat(zip(make([]byte, 1<<20)), 4096), zipped, 413},
		"too many events":  {bytes.Repeat(run, maxEvents+1), nil, 413},
	} {
		h := newHarness(false)
		out := h.post("traces", bytes.NewReader(c.body), c.headers...)
		same(t, name, out.Code, c.status)
		// A gateway's loss is one gap, and a stranger leaves nothing.
		if lost := c.status != 200 && c.status != 401; lost != (len(h.events) > 0) || lost && (len(h.events) > 1 || h.events[0].Health.Reason != "refused" || out.Body.Len() == 0) {
			t.Errorf("%s left %d events", name, len(h.events))
		}
	}
	h := newHarness(false)
	same(t, "profiles", h.post("profiles", bytes.NewReader(good)).Code, 404)
	same(t, "a broken connection", h.post("traces", io.MultiReader(bytes.NewReader(good[:99]), iotest.ErrReader(io.ErrUnexpectedEOF))).Code, 503)
	h.failure = errors.New("disk full")
	out := h.post("traces", bytes.NewReader(good))
	same(t, "a failed commit", fmt.Sprint(out.Code, out.Header()["Retry-After"]), "503 [1]")
}

func TestCostlySpanIsRejectedAlone(t *testing.T) {
	request, _ := fromJSON([]byte(tracesJSON("openclaw", spanJSON(1, "openclaw.run"))), signals["traces"].request())
	group, _ := last(request, fieldResources)
	scope, _ := last(group, fieldMembers)
	good, _ := last(scope, fieldMembers)
	deep := field(1, []byte("x"))
	for range maxNesting {
		deep = field(5, field(1, deep))
	}
	for name, c := range map[string]struct {
		more []byte
		last event.Action
	}{
		"many empty links": {bytes.Repeat(field(13), maxItemMessages), event.Gap},
		"deep":             {field(9, field(2, deep)), event.Gap},
		"long":             {field(3, make([]byte, maxItem)), event.Gap},
		"half a character": {field(3, []byte("caf\xed\xa0\xbd")), event.TurnCompleted},
	} {
		h := newHarness(false)
		out := h.post("traces", bytes.NewReader(field(1, field(2, field(2, good, c.more), field(2, good)))))
		if out.Code != 200 || len(h.events) != 2 || h.events[1].Info.Action != c.last {
			t.Errorf("%s: status %d, %d events", name, out.Code, len(h.events))
		}
	}
}

func TestBusy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHarness(false)
		slow, end := io.Pipe()
		for range maxRequests {
			go h.post("traces", slow)
		}
		synctest.Wait()
		same(t, "one too many", h.post("traces", http.NoBody).Code, 503)
		end.Close()
		same(t, "afterwards", h.post("traces", http.NoBody).Code, 200)
	})
}

func FuzzRequest(f *testing.F) {
	names := []string{"traces", "metrics", "logs"}
	eachCapture(f, func(signal string, body []byte) { f.Add(uint8(slices.Index(names, signal)), false, body) })
	f.Add(uint8(0), true, []byte(tracesJSON("openclaw", spanJSON(3, "openclaw.tool.execution", "gen_ai.tool.name", str("write"),
		"gen_ai.tool.call.arguments", str(`{"path":"a","content":"b"}`), "gen_ai.tool.call.result", str(`{"details":{"status":"error"}}`)))))
	f.Fuzz(func(t *testing.T, signal uint8, isJSON bool, body []byte) {
		h := newHarness(true)
		if isJSON {
			h.postJSON(names[signal%3], string(body))
		} else {
			h.post(names[signal%3], bytes.NewReader(body))
		}
		for _, e := range h.events {
			if _, err := json.Marshal(e, event.Lenient); err != nil || e.Evidence.Sources != event.OTLP || !e.Time.Valid() || e.IsPatch() {
				t.Errorf("%v: %+v", err, e)
			}
		}
	})
}
