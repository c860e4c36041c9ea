package web

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/goccy/go-json/jsontext"
	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/report"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// story returns a synthetic event of each action, with text in every field that holds content.
func story(text string) (events []*event.Event) {
	for n, action := range event.Actions {
		quoted := jsontext.Value(fmt.Sprintf(`{"event":{"context":%q}}`, text))
		e := &event.Event{
			Time: 1_800_000_000_000 + event.Time(n), Info: event.Info{Action: action, ID: event.NewID(0, fmt.Sprint(n))}, Message: text,
			Sender:  event.Sender{ID: "1001", Name: "Alice", Channel: "telegram", Basis: event.BasisRun},
			Session: event.Session{ID: "talk", Directory: "/" + text}, Turn: event.Turn{ID: "first"}, Repository: text,
			Tool: event.Tool{Name: "exec"}, Command: event.Command{Cwd: text}, File: event.File{Path: text + "." + text, PreviousPath: text},
			Subagent: &event.Subagent{Label: text}, Health: &event.Health{Component: "poll", Place: text},
			Finding: &event.Finding{Events: []event.ID{event.NewID(0, "5")}},
			Content: event.Content{Retention: event.Redacted, Hash: text, Bytes: len(text), Redacted: len(text) > 9}, Truncated: len(text) > 9,
			Evidence: event.Evidence{Sources: event.Plugin},
		}
		if action == event.ToolFailed { // a model can make these up
			e.Tool.Name, e.GenAI.Tool.Call.ID, e.Error.Type = "tell "+text, "call "+text, "no "+text
		}
		e.SetText(event.Text{Prompt: text, Messages: event.Said("text", text).Messages, Command: text, Output: text, Diff: text,
			Arguments: quoted, Result: text, Error: text, Raw: quoted})
		events = append(events, e)
	}
	return events
}

// newHome records story(text).
func newHome(t *testing.T, text string) home.Dir {
	dir := t.TempDir()
	writer, err := ledger.OpenWriter(dir)
	must(t, err)
	defer writer.Close()
	var batch ledger.Batch
	for _, e := range story(text) {
		entry, err := ledger.NewEntry(e)
		must(t, err)
		batch.Entries = append(batch.Entries, entry)
	}
	must(t, writer.Commit(&batch))
	return home.Dir(dir)
}

// A site is a dashboard that is being served.
type site struct {
	*Server
	t      *testing.T
	url    string
	client *http.Client
	stop   func() (log string)
}

// serve starts a dashboard, whose one check has detail.
func serve(t *testing.T, dir home.Dir, settings home.Dashboard, detail string) *site {
	var log bytes.Buffer
	links := make(chan string, 1)
	s := &site{t: t, client: http.DefaultClient, Server: New(Options{
		Home: dir, Settings: settings, Log: slog.New(slog.NewTextHandler(&log, nil)),
		Names:     func() (report.People, report.Prices, error) { return report.People{}, nil, nil },
		Recording: func(context.Context) bool { return true },
		Listening: func(link string) { links <- link },
		Checks: func(context.Context) ([]Check, error) {
			return []Check{{Section: "sink", Name: `a"b`, Result: "failed", Detail: detail, Next: []string{detail}, Backlog: new(int64(7))}}, nil
		},
	})}
	ctx, cancel := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() { s.Serve(ctx) })
	s.stop = func() string { cancel(); serving.Wait(); return log.String() }
	t.Cleanup(func() { s.stop() })
	s.url, _, _ = strings.Cut(<-links, "/#")
	return s
}

// send makes a request such as "GET /path", or "POST /path body". Headers come as names and values.
func (s *site) send(token, line string, headers ...string) (status int, body string) {
	s.t.Helper()
	parts := append(strings.SplitN(line, " ", 3), "")
	req, err := http.NewRequest(parts[0], s.url+parts[1], strings.NewReader(parts[2]))
	must(s.t, err)
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		if req.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			req.Host = headers[i+1]
		}
	}
	response, err := s.client.Do(req)
	must(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(s.t, err)
	return response.StatusCode, string(text)
}

func get[T any](s *site, path string) (value T) {
	s.t.Helper()
	status, body := s.send(s.owner, "GET "+path)
	if err := json.Unmarshal([]byte(body), &value); err != nil || status != http.StatusOK {
		s.t.Fatalf("%s: %d %s (%v)", path, status, body, err)
	}
	return value
}

// questions ask for all that the API can tell of a story.
func questions() []string {
	all := []string{"GET /api/events?all=true", "GET /api/timeline?id=talk", "GET /api/timeline?id=first", "GET /api/sessions", "GET /api/choices",
		"GET /api/tally?by=person,session,job&until=2028-01-01", "GET /api/coverage", "GET /api/export?format=jsonl", "GET /api/export?format=csv"}
	for _, e := range story("") {
		all = append(all, "GET /api/event?id="+e.Info.ID.String())
	}
	return all
}
