package recorder

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/e2e/truth"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/openclaw"
)

// A capture is what a real gateway of one version gave the plugin.
type capture struct {
	dir       string
	truth     *truth.Truth
	hello     []byte
	envelopes [][]byte
}

func eachCapture(t *testing.T, test func(*testing.T, *capture)) {
	for _, version := range []string{"2026.7.1-2", "2026.9.6"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			dir := filepath.Join("../../testdata/captures", version)
			data, err := os.ReadFile(filepath.Join(dir, "envelopes.jsonl"))
			must(t, err)
			lines := bytes.SplitAfter(bytes.TrimSpace(data), []byte("\n"))
			lines[len(lines)-1] = append(lines[len(lines)-1], '\n')
			test(t, &capture{dir, truth.Load(t, filepath.Join(dir, "truth.json")), lines[0], lines[1:]})
		})
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A site is a home, beside an empty state directory.
type site struct {
	t testing.TB
	Options
}

func newSite(t testing.TB, settings string) *site {
	dir := t.TempDir()
	s := &site{t, Options{Home: home.Dir(filepath.Join(dir, "h")), Log: slog.New(slog.DiscardHandler)}}
	var err error
	s.Gateway, err = openclaw.Locate("", filepath.Join(dir, "state"), func(string) string { return "" })
	must(t, err)
	must(t, os.Mkdir(string(s.Home), 0o700))
	must(t, os.WriteFile(s.Home.Path(home.SettingsName), []byte(settings), 0o600))
	return s
}

// serve starts a recorder, and returns the function that stops it for the given cause.
func (s *site) serve() (stop func(cause error)) {
	ctx, cancel := context.WithCancelCause(context.Background())
	done := make(chan error, 1)
	go func() { done <- Serve(ctx, s.Options) }()
	for {
		if status, _ := ReadStatus(ctx, s.Home); status.Running {
			break
		}
		select {
		case err := <-done:
			s.t.Fatalf("the recorder did not start: %v", err)
		case <-time.After(2 * time.Millisecond):
		}
	}
	return func(cause error) {
		cancel(cause)
		must(s.t, <-done)
	}
}

// A link is a producer's connection.
type link struct {
	t       testing.TB
	conn    net.Conn
	answers *bufio.Scanner
}

type answer struct {
	Ack   int    `json:"ack"`
	Error string `json:"error"`
}

// connect returns the link and the answer to its handshake.
func (s *site) connect(hello []byte) (*link, answer) {
	conn, err := home.Dial(context.Background(), s.Home.Ingest())
	must(s.t, err)
	must(s.t, conn.SetDeadline(time.Now().Add(time.Minute)))
	l := &link{s.t, conn, bufio.NewScanner(conn)}
	l.send(hello)
	return l, l.next()
}

func (l *link) send(lines ...[]byte) {
	_, err := l.conn.Write(bytes.Join(lines, nil))
	must(l.t, err)
}

func (l *link) next() (a answer) {
	l.t.Helper()
	if !l.answers.Scan() {
		l.t.Fatalf("the recorder hung up: %v", l.answers.Err())
	}
	must(l.t, json.Unmarshal(l.answers.Bytes(), &a))
	return a
}

// finish waits until seq is acknowledged, and hangs up.
func (l *link) finish(seq int) {
	l.t.Helper()
	for a := l.next(); a.Ack < seq; a = l.next() {
		if a.Error != "" {
			l.t.Fatal(a.Error)
		}
	}
	l.conn.Close()
}

// record delivers the envelopes, which are numbered from 1, to a recorder that stops afterwards.
func (s *site) record(hello []byte, envelopes [][]byte) {
	defer s.serve()(nil)
	l, greeting := s.connect(hello)
	if l.send(envelopes...); greeting.Ack < len(envelopes) {
		l.finish(len(envelopes))
	}
	l.conn.Close()
}

// events verifies the ledger and returns the events that match q.
func (s *site) events(q ledger.Query) []*event.Event {
	s.t.Helper()
	reader, err := ledger.Open(string(s.Home))
	must(s.t, err)
	defer reader.Close()
	_, err = reader.Verify(nil, nil)
	must(s.t, err)
	events, err := reader.Collect(q)
	must(s.t, err)
	return events
}

// renumber returns envelopes with their sequence numbers counting from 1.
func renumber(envelopes [][]byte) (numbered [][]byte) {
	for i, line := range envelopes {
		numbered = append(numbered, append(fmt.Appendf(nil, `{"seq":%d`, i+1), line[bytes.IndexByte(line, ','):]...))
	}
	return numbered
}
