package forward

import (
	"bytes"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	logsvc "go.opentelemetry.io/proto/slim/otlp/collector/logs/v1"
	tracesvc "go.opentelemetry.io/proto/slim/otlp/collector/trace/v1"
	trace "go.opentelemetry.io/proto/slim/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/clawtrail/clawtrail/internal/event"
)

const hostile = "a\nb\r\x00\x1b[2J\u009b\u2028\u202e 12 <0>1 \"x\" \xff"

func TestFileMendsATornLine(t *testing.T) {
	t.Parallel()
	for _, torn := range []string{`{"time`, `{"timestamp":"` + strings.Repeat("x", 9000), strings.Repeat("\x00", 9000)} {
		for _, before := range []string{"", `{"timestamp":"2026-01-01T00:00:00Z","event":{"action":"earlier"}}` + "\n"} {
			s := newSite(t, "type = 'jsonl'")
			s.write("events.jsonl", before+torn)
			e := command(1)
			e.Command.Output = hostile
			s.record(e)
			must(t, s.step())
			lines := s.file()
			if n := strings.Count(before, "\n"); len(lines) != n+2 || lines[n].Command.Output != strings.ToValidUTF8(hostile, "\ufffd") {
				t.Errorf("after %.20q: %s", before+torn, actions(lines))
			}
			if text, _ := os.ReadFile(filepath.Join(s.dir, "events.jsonl")); bytes.ContainsAny(text, "\r\x00\x1b\u009b\u2028\u202e") {
				t.Errorf("%q", text)
			}
		}
	}
}

func TestFileLeavesOtherFilesAlone(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"token", "."} {
		s := newSite(t, "type = 'jsonl'\npath = %q", path)
		s.record(command(1))
		err := s.step()
		if text, _ := os.ReadFile(filepath.Join(s.dir, "token")); err == nil || s.saved().Position != 0 || !strings.HasSuffix(string(text), token+"\r\n") {
			t.Errorf("%s: %v, and the file holds %q", path, err, text)
		}
	}
}

func TestFileRotates(t *testing.T) {
	t.Parallel()
	s := newSite(t, "type = 'jsonl'\nrotate_at = '10 kB'\nmax_batch = '4 kB'\nkeep_files = 2\ngroup_readable = true")
	old, foreign := "events"+time.Now().Add(-2*time.Hour).UTC().Format(rotatedLayout)+".jsonl", "events-mine.jsonl"
	s.write(old, "")
	s.write(foreign, "")
	s.record(commands(1, 101)...)
	must(t, s.step())

	// More than keep_files stay, since a shipper cannot have read them yet. By name they are in order.
	paths, _ := filepath.Glob(filepath.Join(s.dir, "events*"))
	var lines []Line
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		info, _ := os.Stat(path)
		if name := info.Name(); name == old || len(text) > 10_000 || name != foreign && runtime.GOOS != "windows" && info.Mode() != 0o640 {
			t.Errorf("%s has %d bytes and mode %v", name, len(text), info.Mode())
		}
		lines = append(lines, decodeLines[Line](t, text)...)
	}
	if _, err := os.Stat(filepath.Join(s.dir, foreign)); err != nil || len(lines) != 101 {
		t.Fatalf("%v, and %d lines", err, len(lines))
	}
	for i, line := range lines[:100] {
		if line.Sequence != int64(i+1) {
			t.Fatalf("line %d is record %d", i+1, line.Sequence)
		}
	}
}

func TestCredentialsGoToTheServiceAlone(t *testing.T) {
	t.Parallel()
	const pathKey = "aKeyThatSitsInThePath"
	basic := base64.StdEncoding.EncodeToString([]byte("me:" + token))
	elsewhere := newMock(t, func(*mock, http.ResponseWriter, *http.Request, []byte) {})
	elsewhere.Start()
	for settings, want := range map[string]string{
		"type = 'hec'":                                "Authorization: Splunk " + token,
		"type = 'otlp_logs'":                          "Authorization: Bearer " + token,
		"type = 'otlp_logs'\nuser = 'me'":             "Authorization: Basic " + basic,
		"type = 'otlp_traces'\ntoken_header = 'team'": "Team: " + token,
		"type = 's3'\nuser = 'me'":                    "Authorization: AWS4-HMAC-SHA256 Credential=me/",
	} {
		var headers strings.Builder
		m := newMock(t, func(m *mock, w http.ResponseWriter, r *http.Request, _ []byte) {
			if _ = r.Header.Write(&headers); m.requests == 1 {
				http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
				return
			}
			_, credential, _ := strings.Cut(want, ": ")
			http.Error(w, "\x1b[2Jno "+credential[strings.LastIndexByte(credential, ' ')+1:]+" at "+r.URL.Path, http.StatusUnauthorized)
		})
		m.Start()
		s := newSite(t, "%s\ntoken_file = 'token'\nurl = '%s/%s'", settings, m.URL, pathKey)
		s.record(command(1))
		said := fmt.Sprintln(s.step(), s.step())
		m.Close()
		said += fmt.Sprintln(s.step(), s.saved(), s.config.Place(), &s.log)
		for _, secret := range []string{token, basic, pathKey, "\x1b"} {
			if strings.Contains(said, secret) {
				t.Errorf("%q shows in %q", secret, said)
			}
		}
		if !strings.Contains(headers.String(), want) || !strings.Contains(said, "redirects are not followed") || !strings.Contains(said, "HTTP 401") {
			t.Errorf("%s sent\n%s\nand said %s", settings, &headers, said)
		}
	}
	if elsewhere.requests > 0 {
		t.Error("a redirect was followed")
	}
}

func TestTokenInPlaceOfItsSourceIsNotShown(t *testing.T) {
	t.Parallel()
	for _, setting := range []string{"token_env", "token_file"} {
		s, m := newHEC(t, "", never)
		if s.config.TokenFile = token; setting == "token_env" {
			s.config.TokenFile, s.config.TokenEnv = "", token
		}
		if _ = s.step(); !strings.Contains(s.saved().Error, setting) || strings.Contains(fmt.Sprint(s.saved(), &s.log), token) || m.requests > 0 {
			t.Error(s.saved().Error)
		}
	}
}

func TestPrivateCA(t *testing.T) {
	t.Parallel()
	m := newMock(t, func(*mock, http.ResponseWriter, *http.Request, []byte) {})
	m.StartTLS()
	for settings, trusted := range map[string]bool{"": false, "ca_file = 'ca.pem'": true} {
		s := newSite(t, "type = 'otlp_logs'\nurl = %q\n%s", m.URL, settings)
		s.write("ca.pem", "\ufeff"+strings.ReplaceAll(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: m.Certificate().Raw})), "\n", "\r\n"))
		s.record(command(1))
		if err := s.step(); err == nil != trusted {
			t.Errorf("with %q: %v", settings, err)
		}
	}
}

func TestHECWaitsForTheIndexers(t *testing.T) {
	t.Parallel()
	answers := []string{`{"code":0,"ackId":0}`, `{"acks":{"0":false}}`, `{"text":"Server is busy","code":9}`, `{"code":0,"ackId":5}`, `{"acks":{"5":true}}`}
	var asked []string
	m := newMock(t, func(m *mock, w http.ResponseWriter, r *http.Request, body []byte) {
		asked = append(asked, fmt.Sprintf("%s %.22s", strings.TrimPrefix(r.URL.Path, "/services/collector/"), body))
		fmt.Fprint(w, answers[m.requests-1])
	})
	m.Start()
	s := newSite(t, "type = 'hec'\ntoken_file = 'token'\nurl = %q", m.URL)
	s.record(command(0))
	if err := s.step(); err == nil || s.saved().Position != 0 {
		t.Errorf("%v, %+v", err, s.saved())
	}
	must(t, s.step())
	const want = `event {"time":1790000000.123,ack {"acks":[0]},ack {"acks":[0]},event {"time":1790000000.123,ack {"acks":[5]}`
	if got := strings.Join(asked, ","); got != want || s.saved().Position != 1 {
		t.Error(got, s.saved())
	}
}

func TestOTLPPartialSuccessIsReportedAndNotRetried(t *testing.T) {
	t.Parallel()
	m := newMock(t, func(_ *mock, w http.ResponseWriter, _ *http.Request, body []byte) {
		var request logsvc.ExportLogsServiceRequest
		_ = proto.Unmarshal(body, &request)
		all := len(request.GetResourceLogs()[0].GetScopeLogs()[0].GetLogRecords())
		reply, _ := proto.Marshal(&logsvc.ExportLogsServiceResponse{PartialSuccess: &logsvc.ExportLogsPartialSuccess{
			RejectedLogRecords: int64(min(all, 2)), ErrorMessage: "too old"}})
		_, _ = w.Write(reply)
	})
	m.Start()
	s := newSite(t, "type = 'otlp_logs'\nurl = %q", m.URL)
	s.record(commands(1, 6)...)
	for range 4 {
		must(t, s.step())
	}
	if gaps := s.gaps(); m.requests != 2 || len(gaps) != 1 || *gaps[0].Health.Count != 2 || !strings.Contains(s.log.String(), "too old") ||
		!strings.Contains(gaps[0].Message, "among records 1 to 5") {
		t.Errorf("%d requests, and the gaps %+v", m.requests, gaps)
	}
}

func TestTraceOfARunThatOutlivesTheRecorder(t *testing.T) {
	t.Parallel()
	spans := map[string]*trace.Span{}
	m := newMock(t, func(_ *mock, _ http.ResponseWriter, _ *http.Request, body []byte) {
		var request tracesvc.ExportTraceServiceRequest
		_ = proto.Unmarshal(body, &request)
		for _, span := range request.GetResourceSpans()[0].GetScopeSpans()[0].GetSpans() {
			spans[span.GetName()] = span
		}
	})
	m.Start()
	s := newSite(t, "type = 'otlp_traces'\ncontent = 'redacted'\nurl = %q", m.URL)
	prompt, started, call, ended := command(-5), command(0), command(70), command(100)
	prompt.Info.Action, started.Info.Action, ended.Info.Action = event.PromptSubmitted, event.TurnStarted, event.TurnCompleted
	call.Info.Outcome, call.Command.DurationMS, call.GenAI.Tool.Call.Arguments = event.Failed, new(int64(50)), []byte(`{"chosen":"by a model"}`)
	for _, e := range []*event.Event{prompt, started, call, ended} {
		e.Turn.ID, e.GenAI.Agent.ID = "run", "main"
		s.record(e)
		must(t, s.step())
		s.restart()
	}
	root, tool := spans["invoke_agent main"], spans["execute_tool exec"]
	if root.GetStartTimeUnixNano() != nanos(epoch) || root.GetEndTimeUnixNano() != nanos(epoch+100) || root.GetParentSpanId() != nil {
		t.Errorf("the root is %v", root)
	}
	if tool.GetStartTimeUnixNano() != nanos(epoch+20) || !bytes.Equal(tool.GetParentSpanId(), root.GetSpanId()) ||
		!bytes.Equal(tool.GetTraceId(), root.GetTraceId()) || tool.GetStatus().GetCode() != trace.Status_STATUS_CODE_ERROR {
		t.Errorf("the call is %v", tool)
	}
	attributes := map[string]string{}
	for _, a := range tool.GetAttributes() {
		attributes[a.GetKey()] = a.GetValue().GetStringValue()
	}
	if attributes["gen_ai.tool.call.arguments"] != `{"chosen":"by a model"}` || attributes["gen_ai.tool.name"] != "exec" {
		t.Error(attributes)
	}
}

func FuzzOTLPAnswer(f *testing.F) {
	f.Add([]byte("\x08\x03\x12\x03bad"))
	f.Fuzz(func(t *testing.T, body []byte) {
		a := answer{400, http.Header{"Content-Type": {protobufType}}, body}
		if message := statusMessage(a); !bytes.Contains(body, []byte(message)) || string(body) == "\x08\x03\x12\x03bad" && message != "bad" {
			t.Errorf("%q says %q", body, message)
		}
	})
}

// syslogSite returns a site with one hostile event, whose server does serve with its first connection and leaves the others open.
func syslogSite(t *testing.T, serve func(listener net.Listener, conn net.Conn)) *site {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			serve(listener, conn)
		}
	}()
	s := newSite(t, "type = 'syslog'\ncontent = 'redacted'\nurl = 'tcp://%s'", listener.Addr())
	e := command(0)
	e.Severity, e.Endpoint.Hostname, e.Command.Output = event.SeverityHigh, "a b\nc", hostile
	s.record(e)
	return s
}

func TestSyslogFraming(t *testing.T) {
	t.Parallel()
	read := make(chan []byte, 1)
	must(t, syslogSite(t, func(_ net.Listener, conn net.Conn) {
		stream, _ := io.ReadAll(conn)
		read <- stream
	}).step())
	length, rest, _ := strings.Cut(string(<-read), " ")
	n, err := strconv.Atoi(length)
	must(t, err)
	text, ok := strings.CutPrefix(rest[:n], "<107>1 2026-09-21T14:13:20.123Z a_b_c clawtrail - command.executed - ")
	if !ok || len(decodeLines[Line](t, []byte(text))) != 1 ||
		strings.ContainsAny(rest, "\n\r\x00") || !strings.Contains(rest[n:], " <110>1 ") {
		t.Errorf("%q", rest)
	}
}

func TestSyslogCountsOnlyWhatAServerReadAndSurvived(t *testing.T) {
	t.Parallel()
	for name, serve := range map[string]func(net.Listener, net.Conn){
		"hangs up at once": func(net.Listener, net.Conn) {},
		"answers":          func(_ net.Listener, conn net.Conn) { fmt.Fprint(conn, "HTTP/1.1 400"); _, _ = io.ReadAll(conn) },
		"dies with it unread": func(listener net.Listener, _ net.Conn) {
			if watch, err := listener.Accept(); err == nil {
				watch.Close()
			}
		},
		"dies once it has read it": func(listener net.Listener, conn net.Conn) {
			_, _ = io.ReadAll(conn)
			listener.Close()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := syslogSite(t, serve)
			if err := s.step(); err == nil || s.saved().Position != 0 {
				t.Errorf("%v, %+v", err, s.saved())
			}
		})
	}
}
