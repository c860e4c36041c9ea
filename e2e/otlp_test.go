//go:build e2e && linux

package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/clawtrail/clawtrail/internal/event"
)

// An otlpTarget is where print-config tells a gateway to export.
type otlpTarget struct{ endpoint, authorization string }

func (h *host) otlpTarget(args ...string) otlpTarget {
	config := gjson.Get(h.run(append([]string{"otlp", "print-config"}, args...)...), "diagnostics.otel")
	return otlpTarget{config.Get("endpoint").Str, config.Get("headers.Authorization").Str}
}

var otlpClient = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 8}}

// post takes headers as names and values, and sends the body in chunks as OpenClaw does.
func (to otlpTarget) post(signal string, body []byte, headers ...string) (status int, err error) {
	req, err := http.NewRequest(http.MethodPost, to.endpoint+"/v1/"+signal, io.MultiReader(bytes.NewReader(body)))
	if err != nil {
		return 0, err
	}
	for pair := range slices.Chunk(append([]string{"Authorization", to.authorization, "Content-Type", "application/x-protobuf"}, headers...), 2) {
		req.Header.Set(pair[0], pair[1])
	}
	answer, err := otlpClient.Do(req)
	if err != nil {
		return 0, err
	}
	defer answer.Body.Close()
	_, err = io.Copy(io.Discard, answer.Body)
	return answer.StatusCode, err
}

func otlpCapture(t testing.TB, name string) []byte {
	body, err := os.ReadFile("../testdata/captures/2026.4.29/otlp/" + name)
	must(t, err)
	return body
}

// memoryOf returns a figure of /proc/PID/status in bytes.
func memoryOf(t testing.TB, pid int, name string) uint64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	must(t, err)
	kib, err := strconv.ParseUint(string(regexp.MustCompile(name + `:\s*(\d+)`).FindSubmatch(status)[1]), 10, 64)
	must(t, err)
	return kib << 10
}

// The official exporter meets a full disk, sends again, and is answered only when a kill can no longer lose its spans.
func TestOTLPFromTheGoSDK(t *testing.T) {
	h := newHost(t)
	h.configure(`content = "redacted"`)
	to := h.otlpTarget("--gateway", "far")
	recorder := h.serve()
	limit := func(size uint64) {
		must(t, unix.Prlimit(recorder.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
	}
	limit(4096)
	if status, err := to.post("traces", otlpCapture(t, "008-traces.pb")); status != http.StatusServiceUnavailable {
		t.Fatalf("on a full disk: status %d, %v", status, err)
	}
	sdk := exec.Command(tool(t, "collector/bin/sdk"))
	sdk.Env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + to.endpoint, "OTEL_EXPORTER_OTLP_COMPRESSION=gzip", "OTEL_SERVICE_NAME=open-claw",
		"OTEL_EXPORTER_OTLP_HEADERS=Authorization=" + strings.ReplaceAll(to.authorization, " ", "%20")}
	var said bytes.Buffer
	sdk.Stderr = &said
	must(t, sdk.Start())
	time.Sleep(500 * time.Millisecond)
	limit(unix.RLIM_INFINITY)
	if err := sdk.Wait(); err != nil || said.Len() > 0 {
		t.Fatalf("the exporter: %v\n%s", err, &said)
	}
	recorder.kill()

	var got []string
	for _, e := range h.events("--source", "otlp") {
		if e.Info.Action != event.FindingRaised {
			got = append(got, strings.Join(strings.Fields(fmt.Sprintln(e.Harness.Name, e.Evidence.Producer, e.Info.Action, e.Info.Outcome, e.Command.Command, e.GenAI.Usage)), " "))
		}
	}
	slices.Sort(got)
	if want := []string{
		"openclaw_gateway far command.executed unknown echo --password=[REDACTED] <nil>",
		"openclaw_gateway far token.usage &{120 40 {30} {10} {0} 0 0}",
		"openclaw_gateway far tool.failed denied <nil>",
		"openclaw_gateway far tool.failed failed <nil>",
		"openclaw_gateway far turn.completed succeeded <nil>",
	}; !slices.Equal(got, want) {
		t.Errorf("recorded:\n%s", strings.Join(got, "\n"))
	}
	if strings.Contains(recorder.log.String(), strings.TrimPrefix(to.authorization, "Bearer ")) {
		t.Error("the token is in the log")
	}
	h.serve()
	if status, err := to.post("metrics", otlpCapture(t, "019-metrics.pb")); status != http.StatusOK {
		t.Errorf("after a restart: status %d, %v", status, err)
	}
	h.run("otlp", "validate")
	h.run("verify")
}

func TestOTLPRefusalsUnderAMemoryCap(t *testing.T) {
	const room = 256 << 20
	h := newHost(t)
	recorder := h.serve()
	to, pid := h.otlpTarget(), recorder.Process.Pid
	most := memoryOf(t, pid, "VmData") + room
	must(t, unix.Prlimit(pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: most, Max: most}, nil))

	zip := func(data []byte) []byte {
		var zipped bytes.Buffer
		w := gzip.NewWriter(&zipped)
		_, err := w.Write(data)
		must(t, err)
		must(t, w.Close())
		return zipped.Bytes()
	}
	field := func(number protowire.Number, parts ...[]byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), bytes.Join(parts, nil))
	}
	good, zipped, asJSON := otlpCapture(t, "008-traces.pb"), []string{"Content-Encoding", "gzip"}, []string{"Content-Type", "application/json"}
	emptyLinks := field(2, field(5, []byte("openclaw.run")), bytes.Repeat(field(13), 1_000_000))
	for _, c := range []struct {
		name    string
		body    []byte
		headers []string
		status  int
	}{
		{"a body of 21 MiB", make([]byte, 21<<20), nil, 413},
		{"a bomb of 4 GiB", bytes.Repeat(zip(make([]byte, 1<<20)), 4096), zipped, 413},
		{"a request cut short", good[:len(good)-9], nil, 400},
		{"ten million empty links", zip(field(1, field(2, bytes.Repeat(emptyLinks, 10)))), zipped, 200}, // each span is rejected
		{"six million empty spans in JSON", zip([]byte(`{"resourceSpans":[{"scopeSpans":[{"spans":[` + strings.Repeat("{},", 6_000_000))), append(zipped, asJSON...), 413},
		{"JSON a million deep", zip(bytes.Repeat([]byte("["), 1_000_000)), append(zipped, asJSON...), 413},
	} {
		start := time.Now()
		var senders sync.WaitGroup
		for range 8 {
			senders.Go(func() {
				// A sender that is still writing may see the hang-up before the answer, and one that waits long is told to retry.
				status, err := to.post("traces", c.body, c.headers...)
				if status != c.status && status != http.StatusServiceUnavailable && (err == nil || len(c.body) < 1<<20) {
					t.Errorf("%s: status %d, %v", c.name, status, err)
				}
			})
		}
		senders.Wait()
		t.Logf("%s, 8 at once: %v", c.name, time.Since(start).Round(time.Millisecond))
	}
	if status, err := to.post("traces", good); status != http.StatusOK {
		t.Errorf("afterwards: status %d, %v", status, err)
	}
	t.Logf("peak memory %d MiB", memoryOf(t, pid, "VmHWM")>>20)
	recorder.stop()
	if reasons := h.gapReasons(); !slices.Contains(reasons, "refused") || !slices.Contains(reasons, "rejected") {
		t.Errorf("gaps: %q", reasons)
	}
}
