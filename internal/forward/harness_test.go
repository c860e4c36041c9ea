package forward

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/goccy/go-json/v2"
	"github.com/pelletier/go-toml/v2"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

const token = "made-up/token+for-tests"

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(text string) (*Destinations, error) {
	var d Destinations
	if err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(&d); err != nil {
		return nil, err
	}
	return &d, d.Complete()
}

// A site is a real ledger with one sink, whose rounds the test runs by hand.
type site struct {
	t testing.TB
	*Forwarder
	dir    string
	writer *ledger.Writer
	log    bytes.Buffer
	saves  int
}

// newSite has token in the file "token".
func newSite(t testing.TB, format string, args ...any) *site {
	s := &site{t: t, dir: t.TempDir()}
	var err error
	s.writer, err = ledger.OpenWriter(s.dir)
	must(t, err)
	t.Cleanup(func() { s.close(); s.writer.Close() })
	s.write("token", "\ufeff"+token+"\r\n")
	d, err := parse("[[sink]]\n" + fmt.Sprintf(format, args...))
	must(t, err)
	s.Forwarder = New(&d.Sinks[0], &Origin{
		Dir: s.dir, HashKey: s.writer.HashKey(), Endpoint: event.Endpoint{Hostname: "box"}, Log: slog.New(slog.NewTextHandler(&s.log, nil)),
		Erasures: func() (ledger.Erasures, error) { return s.writer.Erasures(), nil },
		Save: func(key string, state State, events ...*event.Event) error {
			s.saves++
			value, err := json.Marshal(state)
			must(t, err)
			return s.writer.Commit(&ledger.Batch{Entries: s.entries(events), State: map[string][]byte{key: value}})
		},
	})
	return s
}

func (s *site) write(name, text string) {
	must(s.t, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}

func (s *site) entries(events []*event.Event) (entries []ledger.Entry) {
	for _, e := range events {
		entry, err := ledger.NewEntry(e)
		must(s.t, err)
		entries = append(entries, entry)
	}
	return entries
}

func (s *site) record(events ...*event.Event) {
	must(s.t, s.writer.Commit(&ledger.Batch{Entries: s.entries(events)}))
}

// step runs a round as Run does.
func (s *site) step() error {
	err := s.open()
	if err == nil {
		err = s.round(context.Background(), false)
	}
	if err != nil {
		s.fail(err)
	}
	return err
}

// restart forgets all that was not saved.
func (s *site) restart() {
	s.close()
	s.Forwarder = New(s.config, s.origin)
}

func (s *site) read(use func(*ledger.Reader)) {
	reader, err := ledger.Open(s.dir)
	must(s.t, err)
	defer reader.Close()
	use(reader)
}

func (s *site) saved() (state State) {
	s.read(func(r *ledger.Reader) {
		var err error
		state, _, err = ReadState(r, s.config.Name)
		must(s.t, err)
	})
	return state
}

func (s *site) gaps() (gaps []*event.Event) {
	s.read(func(r *ledger.Reader) {
		var err error
		gaps, err = r.Collect(ledger.Query{Actions: []string{string(event.Gap)}})
		must(s.t, err)
	})
	return gaps
}

func (s *site) erase(what ledger.Erasure) {
	s.read(func(r *ledger.Reader) {
		keeper := ledger.Keeper{Reader: r, Turn: func(task func(*ledger.Writer) error) error { return task(s.writer) }}
		_, err := keeper.Erase(context.Background(), what)
		must(s.t, err)
	})
}

// file returns the lines of the default JSONL file.
func (s *site) file() []Line {
	text, err := os.ReadFile(filepath.Join(s.dir, "events.jsonl"))
	must(s.t, err)
	return decodeLines[Line](s.t, text)
}

func decodeLines[T any](t testing.TB, text []byte) (values []T) {
	for line := range bytes.Lines(text) {
		var value T
		if err := json.Unmarshal(line, &value); err != nil {
			t.Errorf("%v in %s", err, line)
		}
		values = append(values, value)
	}
	return values
}

const epoch event.Time = 1790000000123

// command returns the nth synthetic event.
func command(n int) *event.Event {
	at := epoch + event.Time(n)
	return &event.Event{
		Time: at, Info: event.Info{ID: event.NewID(at, "command"), Action: event.CommandExecuted},
		Session: event.Session{ID: fmt.Sprint("session", n)}, Tool: event.Tool{Name: "exec"},
		Command:  event.Command{Command: "echo private-words", Cwd: "/private-folder"},
		Evidence: event.Evidence{Sources: event.Poll}, Content: event.Content{Retention: event.Redacted, Bytes: 18},
	}
}

func commands(from, to int) (events []*event.Event) {
	for n := from; n < to; n++ {
		events = append(events, command(n))
	}
	return events
}

func usage(n int) *event.Event {
	e := command(n)
	e.Info.Action, e.Tool, e.Command, e.Content = event.TokenUsage, event.Tool{}, event.Command{}, event.Content{}
	e.GenAI.Usage = &event.Usage{Input: 100, Output: 7}
	return e
}

func actions(lines []Line) string {
	var all []string
	for _, line := range lines {
		all = append(all, string(line.Info.Action))
	}
	return strings.Join(all, " ")
}

// A mock is a synthetic HTTP service on loopback.
type mock struct {
	*httptest.Server
	mu       sync.Mutex
	requests int
	taken    []Line // by a HEC
}

// newMock gives handle each request with its unpacked body.
func newMock(t testing.TB, handle func(m *mock, w http.ResponseWriter, r *http.Request, body []byte)) *mock {
	m := &mock{}
	m.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.requests++
		body, _ := io.ReadAll(r.Body)
		if unzipped, err := gzip.NewReader(bytes.NewReader(body)); err == nil {
			body, _ = io.ReadAll(unzipped)
		}
		handle(m, w, r, body)
	}))
	m.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, 0)
	t.Cleanup(m.Close)
	return m
}

// newHEC returns a site whose sink is a HEC that takes each batch unless refuse answers it.
func newHEC(t testing.TB, settings string, refuse func(w http.ResponseWriter, body []byte) bool) (*site, *mock) {
	m := newMock(t, func(m *mock, w http.ResponseWriter, _ *http.Request, body []byte) {
		if !refuse(w, body) {
			for _, e := range decodeLines[hecEvent](t, body) {
				m.taken = append(m.taken, e.Event)
			}
			fmt.Fprint(w, `{"text":"Success","code":0}`)
		}
	})
	m.Start()
	return newSite(t, "type = 'hec'\ntoken_file = 'token'\nurl = %q\n%s", m.URL, settings), m
}

func never(http.ResponseWriter, []byte) bool { return false }

// sequences returns the numbers of the records that m took, in order.
func (m *mock) sequences() (numbers []int64) {
	for _, line := range m.taken {
		if line.Checkpoint == nil {
			numbers = append(numbers, line.Sequence)
		}
	}
	return numbers
}

func upTo(last int64, except ...int64) (numbers []int64) {
	for n := int64(1); n <= last; n++ {
		if !slices.Contains(except, n) {
			numbers = append(numbers, n)
		}
	}
	return numbers
}
