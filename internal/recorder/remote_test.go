//go:build unix

package recorder

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/e2e/truth"
	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/openclaw"
	"github.com/clawtrail/clawtrail/internal/redact"
)

const (
	storesHello = `{"hello":1,"boot":"stores","stores":true}` + "\n"
	beginLine   = `{"begin":true}` + "\n"
	endLine     = `{"end":{}}` + "\n"
)

// apart has the site's recorder leave the stores to this account.
func (s *site) apart() *site {
	s.Apart = Apart{s.Home.Ingest(), strconv.Itoa(os.Getuid())}
	return s
}

func (s *site) remote() *Remote {
	r := &Remote{Socket: s.Home.Ingest(), Options: Options{Gateway: s.Gateway, Log: s.Log}}
	s.t.Cleanup(r.Close)
	return r
}

func (s *site) send(r *Remote, from string) (last SyncReport) {
	s.t.Helper()
	must(s.t, r.Sync(context.Background(), Sync{From: from}, func(report SyncReport) { last = report }))
	return last
}

// converse sends text after the handshake of a reader of the stores, and returns all that the recorder answers.
func (s *site) converse(text string) string {
	conn, err := net.Dial("unix", s.Home.Ingest())
	must(s.t, err)
	defer conn.Close()
	go func() {
		_, _ = io.WriteString(conn, storesHello+text) // the recorder may refuse before the end
		_ = conn.(*net.UnixConn).CloseWrite()
	}()
	answer, _ := io.ReadAll(conn) // which then resets the connection
	return string(answer)
}

func frames(t testing.TB, chunks ...*openclaw.Chunk) string {
	var text strings.Builder
	w := bufio.NewWriter(&text)
	for _, c := range chunks {
		must(t, writeChunk(w, c))
	}
	must(t, w.Flush())
	return text.String()
}

func (s *site) state() map[string][]byte {
	reader, err := ledger.Open(string(s.Home))
	must(s.t, err)
	defer reader.Close()
	all := map[string][]byte{}
	for _, prefix := range []string{"cursor/", "stored/", "producer/"} {
		states, err := reader.States(prefix)
		must(s.t, err)
		for key, value := range states {
			all[prefix+key] = value
		}
	}
	return all
}

func TestSentStoresRecordWhatReadOnesDo(t *testing.T) {
	eachCapture(t, func(t *testing.T, c *capture) {
		read := newSite(t, "").restore(c.dir)
		want := read.sync()
		for _, from := range []string{"", read.Gateway.StateDir} {
			s := newSite(t, "").apart()
			if from == "" {
				s.restore(c.dir)
			}
			stop := s.serve()
			got := s.send(s.remote(), from)
			same(t, "entries and stores", [2]int{int(got.Entries), len(got.Stores)}, [2]int{int(want.Entries), len(want.Stores)})
			stop(nil)
			stop = s.serve()
			same(t, "entries after a restart of both", s.send(s.remote(), from).Entries, 0)
			stop(nil)
			c.truth.Check(t, s.events(fromSources), truth.Want{Approvals: true, Senders: c.truth.Version == "2026.9.6"})
			same(t, "events", s.content(), read.content())
		}
	})
}

func TestSentStoresSettleWhatThePluginSaw(t *testing.T) {
	eachCapture(t, func(t *testing.T, c *capture) {
		s := newSite(t, "").apart().restore(c.dir)
		s.record(c.hello, c.envelopes)
		same(t, "events that the recorder read by itself", len(s.events(ledger.Query{Sources: event.Poll})), 0)
		defer s.serve()(nil)
		s.send(s.remote(), "")
		c.truth.Check(t, s.events(fromSources), truth.Want{Senders: true, Live: true, Approvals: true, Approvers: true, Remainder: true})
	})
}

func syntheticTranscript(session string, texts ...string) []byte {
	data := fmt.Appendf(nil, `{"type":"session","id":%q,"timestamp":"2026-07-01T10:00:00Z"}`+"\n", session)
	for i, text := range texts {
		data = fmt.Appendf(data, `{"type":"message","id":"m%d","timestamp":"2026-07-01T10:00:%02dZ","message":{"role":"user","content":%s}}`+"\n", i, i+1, text)
	}
	return data
}

func (s *site) prompts() (texts []string) {
	for _, e := range s.events(ledger.Query{Actions: []string{string(event.PromptSubmitted)}}) {
		texts = append(texts, e.Prompt.Text)
	}
	return texts
}

func TestTwoSendersShareTheirCursors(t *testing.T) {
	s := newSite(t, "").apart()
	defer s.serve()(nil)
	first, second := s.remote(), s.remote()
	s.put("agents/main/sessions/a.jsonl", syntheticTranscript("a", `"one"`))
	same(t, "the first's entries", s.send(first, "").Entries, 2)
	s.put("agents/main/sessions/a.jsonl", syntheticTranscript("a", `"one"`, `"two"`))
	same(t, "the second's entries", s.send(second, "").Entries, 1)
	same(t, "the first's next entries", s.send(first, "").Entries, 0)
	same(t, "prompts", s.prompts(), []string{"one", "two"})
}

func TestFollowingOutlastsTheRecorder(t *testing.T) {
	t.Parallel()
	s := newSite(t, "").apart()
	s.put("agents/main/sessions/a.jsonl", syntheticTranscript("a", `"one"`))
	ctx, cancel := context.WithCancel(context.Background())
	done, remote := make(chan error), s.remote()
	go func() { done <- remote.Follow(ctx) }()
	time.Sleep(50 * time.Millisecond)
	defer s.serve()(nil)
	for len(s.prompts()) == 0 {
		time.Sleep(50 * time.Millisecond)
	}
	s.put("agents/main/sessions/a.jsonl", syntheticTranscript("a", `"one"`, `"last"`))
	cancel()
	must(t, <-done)
	same(t, "prompts", s.prompts(), []string{"one", "last"})
}

func TestARecorderOfTheSameAccountTakesNoStores(t *testing.T) {
	s := newSite(t, "")
	defer s.serve()(nil)
	if err := s.remote().Follow(context.Background()); !errors.Is(err, ErrReadsItself) {
		t.Fatal(err)
	}
}

func TestAnotherAccountCannotSubmit(t *testing.T) {
	s := newSite(t, "").apart()
	s.Apart.UID = strconv.Itoa(os.Getuid() + 1)
	defer s.serve()(nil)
	if _, err := s.remote().Stores(context.Background()); err == nil || !strings.Contains(err.Error(), "only user "+s.Apart.UID+" may submit") {
		t.Fatal(err)
	}
}

func TestASenderReachesOnlyItsOwnCursors(t *testing.T) {
	s := newSite(t, "")
	s.put("agents/main/sessions/private.jsonl", syntheticTranscript("private", `"one"`))
	s.sync()
	before, events := s.state(), s.content()
	defer s.apart().serve()(nil)

	var chunks []*openclaw.Chunk
	for _, store := range []string{s.statePath("agents/main/sessions"), "../producer", ""} {
		place := openclaw.Place{Store: store, Name: "private.jsonl"}
		chunks = append(chunks, &openclaw.Chunk{Place: place, Gone: true}, &openclaw.Chunk{Place: place, Restart: true}, &openclaw.Chunk{Place: place, Gone: true})
	}
	if answer := s.converse(beginLine + frames(t, chunks...) + endLine); strings.Contains(answer, `"cursor"`) || strings.Count(answer, "ready") != 3 {
		t.Errorf("the recorder answered %s", answer)
	}
	same(t, "state", s.state(), before)
	same(t, "events", s.content(), events)
}

func TestChunksPastTheLimitsAreRefused(t *testing.T) {
	s := newSite(t, "").apart()
	defer s.serve()(nil)
	line := `{"At":0,"Number":1}`
	chunk := func(lines int, sizes string) string {
		return `{"chunk":{"Lines":[` + strings.Repeat(line+",", lines-1) + line + `]},"sizes":[` + sizes + "]}\n"
	}
	for name, text := range map[string]string{
		"no beginning":        endLine,
		"an envelope":         beginLine + `{"seq":1,"hook":"@goodbye"}` + "\n",
		"a job":               beginLine + `{"job":"erase"}` + "\n",
		"too few sizes":       beginLine + chunk(2, "0,0"),
		"a negative size":     beginLine + chunk(1, "0,-1"),
		"a long entry":        beginLine + chunk(1, "0,16777217"),
		"a line past a chunk": beginLine + chunk(2, "0,600000,1"),
		"too many lines":      beginLine + chunk(5000, strings.Repeat("0,", 5000)+"0"),
		"a deep entry":        beginLine + chunk(1, "0,200") + strings.Repeat("[", 200),
		"a long frame":        beginLine + strings.Repeat(" ", maxEnvelope) + endLine,
	} {
		if answer := s.converse(text); !strings.Contains(answer, `{"error":`) {
			t.Errorf("%s: the recorder answered %s", name, answer)
		}
	}
	same(t, "events", s.content(), nil)
	same(t, "the answer to a good pass", strings.Count(s.converse(beginLine+endLine), "ready"), 3)
}

func TestCursorsAreBounded(t *testing.T) {
	stores := new(sentStores)
	stores.cursors, stores.size = openclaw.Cursors{}, maxCursorsSize-2000
	r, err := Open(newSite(t, "").Options)
	must(t, err)
	defer r.Close()
	var chunks []*openclaw.Chunk
	for i := range 10 {
		chunks = append(chunks, &openclaw.Chunk{Place: openclaw.Place{Store: "s", Name: strconv.Itoa(i)}})
	}
	l := storeLink{ingest: newIngest(r), in: readerOf([]byte(frames(t, chunks...) + endLine))}
	if _, _, err := l.applyChunks(stores, r.NewFeed(), map[openclaw.Place]*openclaw.Cursor{}); !errors.Is(err, errTooManyCursors) || len(stores.cursors["s"]) > 5 {
		t.Fatalf("%v, with %d cursors", err, len(stores.cursors["s"]))
	}
}

func TestWhatIsTooLargeToSendIsAGapAndTheRestGoesOn(t *testing.T) {
	s := newSite(t, "").apart()
	defer s.serve()(nil)
	s.put("agents/main/sessions/a.jsonl", syntheticTranscript("a", `"one"`, `"`+strings.Repeat("x", maxEnvelope)+`"`, `"three"`))
	s.send(s.remote(), "")
	same(t, "prompts", s.prompts(), []string{"one", "three"})
	same(t, "gaps", s.storeGaps(), []string{"too_long a.jsonl:3 1"})
}

func readerOf(data []byte) lineReader {
	return lineReader{budget: newBudget(), conn: io.NopCloser(nil), lines: bufio.NewReader(bytes.NewReader(data))}
}

// readChunks returns the chunks that a connection would deliver.
func readChunks(t testing.TB, data []byte) (chunks []openclaw.Parsed) {
	for reader := readerOf(data); ; {
		f, chunk, release, err := reader.nextFrame()
		if errors.Is(err, errPanic) {
			t.Fatal(err)
		} else if err != nil {
			return chunks
		}
		if release(); f.Chunk != nil {
			chunks = append(chunks, chunk)
		}
	}
}

func TestManyRowsAndHintsAreSentWithinTheLimits(t *testing.T) {
	at := event.Time(1782900000000)
	run := correlate.AuditedRun{ID: "r", Ended: at, Calls: make([]correlate.AuditedCall, 8000)}
	huge := correlate.AuditedRun{ID: "huge", Ended: at, Calls: make([]correlate.AuditedCall, 30000)}
	spans := slices.Repeat([]openclaw.Span{{Run: "old", Started: at}}, 30000)
	spans[len(spans)-1].Run = "latest"
	var runs, gaps int
	chunks := readChunks(t, []byte(frames(t,
		&openclaw.Chunk{Rows: &openclaw.Rows{Runs: []correlate.AuditedRun{run, run, huge, run}}},
		&openclaw.Chunk{Hints: &openclaw.Hints{Runs: spans}, Lines: []openclaw.Line{{Data: []byte("{}")}}})))
	for _, c := range chunks[:len(chunks)-1] {
		if runs += int(c.Count()); c.Position.Failure.Reason == "too_long" {
			gaps++
		}
	}
	same(t, "runs and gaps", [2]int{runs, gaps}, [2]int{3, 1})
	last := chunks[len(chunks)-1]
	same(t, "the latest run and the lines", fmt.Sprint(last.Hints.Runs[len(last.Hints.Runs)-1].Run, len(last.Lines)), "latest1")
}

// realChunks returns the chunks of the captured stores, as JSON.
func realChunks(t testing.TB) (chunks [][]byte) {
	for _, version := range []string{"2026.7.1-2", "2026.9.6"} {
		s := newSite(t, "").restore(filepath.Join(capturesDir, version))
		_, err := s.Gateway.ReadStores(context.Background(), nil, event.Now(), func(c *openclaw.Chunk) error {
			c.Lines = c.Lines[:min(len(c.Lines), 12)]
			chunks = append(chunks, []byte(frames(t, c)))
			return nil
		})
		must(t, err)
	}
	return chunks
}

// scrambleChunk gives odd values to a frame and to its entries, and keeps its sizes right.
func scrambleChunk(t testing.TB, random *rand.Rand, data []byte) []byte {
	odd := slices.Concat(oddValues, []string{`"0000-01-01T00:00:00Z"`, `"1970-01-01T00:00:00Z"`, `"2199-12-31T23:59:59.999Z"`})
	harm := func(text []byte, times int) []byte {
		if times <= 0 {
			return text
		}
		places := jsonScalar.FindAllIndex(text, -1)
		for _, at := range slices.Backward(places) {
			if random.IntN(len(places)) >= times {
				continue
			}
			harmed := slices.Concat(text[:at[0]+1], []byte(odd[random.IntN(len(odd))]), text[at[1]:])
			if json.Unmarshal(harmed, new(frame), event.Lenient) == nil {
				text = harmed
			}
		}
		return text
	}
	line, data, _ := bytes.Cut(data, []byte("\n"))
	var f frame
	must(t, json.Unmarshal(harm(line, random.IntN(40)), &f, event.Lenient))
	var entries []byte
	for i, size := range f.Sizes {
		entry := harm(data[:size], random.IntN(8)-4)
		entries, data, f.Sizes[i] = append(entries, entry...), data[size:], len(entry)
	}
	line, err := json.Marshal(f, event.Lenient)
	must(t, err)
	return slices.Concat(line, []byte("\n"), entries)
}

// FuzzChunksIntoState applies damaged chunks, with the state read back after each.
func FuzzChunksIntoState(f *testing.F) {
	chunks := realChunks(f)
	for seed := range uint64(30) {
		f.Add(seed, []byte(nil))
	}
	f.Add(uint64(0), []byte(`{"chunk":{"Place":{"Store":"s"},"Hints":{},"Whole":true,"Retired":{"At":"9999-01-01T00:00:00Z"},"Lines":[{"Fault":{"Reason":"x"}},{}],`+
		`"Rows":{"Approvals":[{"Status":"allowed"}],"Subagents":[{}],"Runs":[{"Calls":[{}]}]}},"sizes":[2,0,2]}`+"\n{}{}"))
	redactor := redact.New(redact.Settings{}, nil)
	f.Fuzz(func(t *testing.T, seed uint64, extra []byte) {
		random, state := rand.New(rand.NewPCG(seed, 0)), savedState{}
		var traffic []byte
		for range 4 {
			traffic = append(traffic, scrambleChunk(t, random, chunks[random.IntN(len(chunks))])...)
		}
		var im openclaw.Importer
		for _, chunk := range readChunks(t, append(traffic, extra...)) {
			c := correlate.New(state)
			im.Apply(c, chunk)
			out, err := c.Drain()
			must(t, err)
			maps.Copy(state, out.State)
			for key, value := range out.State {
				if strings.HasPrefix(key, openclaw.CursorPrefix) && value != nil {
					_, err := openclaw.DecodeCursors(map[string][]byte{key: value})
					must(t, err)
				}
			}
			for _, e := range out.Events {
				redactor.Apply(e)
				if _, err := ledger.NewEntry(e); err != nil || !e.IsPatch() && !e.Time.Valid() {
					t.Fatalf("%s at %d: %v", e.Info.Action, e.Time, err)
				}
			}
		}
	})
}
