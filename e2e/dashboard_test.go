//go:build e2e

package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/goccy/go-json/jsontext"
	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// browse runs a script of dashboard/ under Node, which finds Chromium and each of values in its environment.
func browse(t testing.TB, values map[string]string, args ...string) string {
	t.Helper()
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatalf("a tool is missing, which scripts/tools installs: %v", err)
	}
	cmd := exec.Command(tool(t, "node/bin/node"), args...)
	cmd.Dir, cmd.Env = "dashboard", append(os.Environ(), "CHROMIUM="+chromium)
	for name, value := range values {
		cmd.Env = append(cmd.Env, name+"="+strings.TrimSpace(value))
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

// replayCapture sends the running recorder what the plugin sent on a real gateway, and then imports that gateway's stores.
func (h *host) replayCapture(version string) {
	capture := "../testdata/captures/" + version
	envelopes, err := os.ReadFile(capture + "/envelopes.jsonl")
	must(h.t, err)
	conn, err := home.Dial(h.t.Context(), home.Dir(h.home()).Ingest())
	must(h.t, err)
	defer conn.Close()
	go fmt.Fprintf(conn, "%s", envelopes)
	last := fmt.Sprintf(`{"ack":%d}`, bytes.Count(envelopes, []byte("\n"))-1)
	for answers := bufio.NewScanner(conn); answers.Text() != last; {
		if !answers.Scan() {
			h.t.Fatal("the recorder hung up")
		}
	}
	must(h.t, os.CopyFS(h.path("capture"), os.DirFS(capture+"/state")))
	h.run("sync", "--from", h.path("capture"))
}

// markup would run, load or restyle something if a page took it for more than text.
const markup = `"'></textarea><img src=/planted onerror=alert(1)><script>alert(2)</script><a href=javascript:alert(3)>![x](/planted)` + "\u202e"

// plant puts markup in every string below v, but for those with a fixed set of values.
func plant(v reflect.Value) {
	switch v.Addr().Interface().(type) {
	case *string, *event.Trigger, *event.Outcome:
		v.SetString(markup)
	case *jsontext.Value:
		text, _ := json.Marshal(map[string]any{"event": map[string]string{"context": markup}}) // strings can be encoded
		v.SetBytes(text)
	default:
		switch v.Kind() {
		case reflect.Pointer:
			v.Set(reflect.New(v.Type().Elem()))
			plant(v.Elem())
		case reflect.Slice:
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
			plant(v.Index(0))
		case reflect.Struct:
			for i := range v.NumField() {
				plant(v.Field(i))
			}
		default:
		}
	}
}

// recordMarkup writes a synthetic event of each action straight into the ledger, so that no source can tame it.
func (h *host) recordMarkup() {
	writer, err := ledger.OpenWriter(h.home())
	must(h.t, err)
	defer writer.Close()
	var batch ledger.Batch
	for n, action := range event.Actions {
		e := new(event.Event)
		plant(reflect.ValueOf(e).Elem())
		e.Time, e.Info.Action, e.Info.ID = event.Now()-event.Hour+event.Time(n), action, event.NewID(0, fmt.Sprint(n))
		e.Evidence.Sources, e.Finding.Events[0], e.GenAI.Usage.Input = event.Plugin, event.NewID(0, "0"), 1
		entry, err := ledger.NewEntry(e)
		must(h.t, err)
		batch.Entries = append(batch.Entries, entry)
	}
	must(h.t, writer.Commit(&batch))
}

func TestDashboardInABrowser(t *testing.T) {
	captured, hostile, fresh := newHost(t), newHost(t), newHost(t)
	recorder := captured.serve()
	captured.replayCapture(modernOpenClaw)
	hostile.recordMarkup()
	hostile.serve()
	fresh.serve()
	link := captured.run("open")
	t.Log(browse(t, map[string]string{
		"CAPTURED": link, "FINANCE": captured.run("token", "create", "finance"), "HOSTILE": hostile.run("open"), "MARKUP": markup,
		"FRESH": fresh.run("open"), "FRESH_SOCKET": home.Dir(fresh.home()).Ingest(),
	}, "--test", "--test-timeout=240000", "--test-reporter=spec", "dashboard.test.mjs"))

	_, token, _ := strings.Cut(strings.TrimSpace(link), "#token=")
	if log := recorder.stop(); token == "" || strings.Contains(log, token) {
		t.Errorf("the link is %s and the log is:\n%s", link, log)
	}
}

func TestDashboardPortInUseStopsNoRecording(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer taken.Close()
	h := newHost(t)
	h.configure(fmt.Sprintf("[dashboard]\nlisten = %q\n", taken.Addr()))
	h.serve()
	h.replayCapture(legacyOpenClaw)
	if len(h.events("--path", "src/obsolete.txt")) == 0 {
		t.Error("the capture was not recorded")
	}
	if stdout, stderr, status := h.try("open"); status != 1 || stdout != "" || !strings.Contains(stderr, "address already in use") {
		t.Errorf("open: status %d\n%s%s", status, stdout, stderr)
	}
}

func TestDashboardOfTheDemo(t *testing.T) {
	h := newHost(t)
	h.env = []string{"TMPDIR=" + h.dir}
	demo := h.command("demo")
	out, err := demo.StdoutPipe()
	must(t, err)
	must(t, demo.Start())
	defer func() {
		must(t, demo.Process.Signal(syscall.SIGINT))
		must(t, demo.Wait())
	}()
	lines := bufio.NewScanner(out)
	for !strings.HasSuffix(lines.Text(), " open") {
		if !lines.Scan() {
			t.Fatal("the demo named no command that opens it")
		}
	}
	var link string
	eventually(t, "the command that the demo names to give a link", func() bool {
		link, _, _ = h.try(strings.Fields(lines.Text())[1:]...)
		return link != ""
	})
	if body := askDashboard(t, link, "events?path=src/legacy-export.ts"); !bytes.Contains(body, []byte(`"who":"kenji"`)) {
		t.Errorf("%s", body)
	}
}

// askDashboard returns an answer of the API, for the link that open prints.
func askDashboard(t testing.TB, link, path string) []byte {
	base, token, _ := strings.Cut(strings.TrimSpace(link), "#token=")
	req, err := http.NewRequest(http.MethodGet, base+"api/"+path, nil)
	must(t, err)
	req.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(req)
	must(t, err)
	defer response.Body.Close()
	var body bytes.Buffer
	if _, err := body.ReadFrom(response.Body); err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s %s (%v)", path, response.Status, &body, err)
	}
	return body.Bytes()
}
