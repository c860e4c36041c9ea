package fleet

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/tidwall/gjson"
	"zombiezen.com/go/sqlite"
	"zombiezen.com/go/sqlite/sqlitex"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// The tests against a real OpenSearch are in e2e. These have synthetic answers that it cannot be made to give on demand.
func standIn(t *testing.T, serve http.HandlerFunc) *Cluster {
	server := httptest.NewServer(serve)
	t.Cleanup(server.Close)
	address, _ := url.Parse(server.URL)
	c, err := Connect(Connection{Nodes: []*url.URL{address}, Explain: func(err error) error { return err }})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

func TestOnlyTheBusyItemsGoAgain(t *testing.T) {
	outcomes := [][]string{{
		`{"index":{"status":201}}`, `{"delete":{"status":404}}`, `{"index":{"status":429,"error":{"type":"rejected_execution_exception"}}}`,
		`{"index":{"status":409,"error":{"type":"version_conflict_engine_exception"}}}`, `{"index":{"status":400,"error":{"type":"mapper_parsing_exception"}}}`,
	}, {
		`{"index":{"status":201}}`,
	}, {
		`{"index":{"status":400,"error":{"type":"validation_exception","reason":"too many shards"}}}`,
	}}
	var sent [][]int64
	c := standIn(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/_bulk" {
			fmt.Fprint(w, `{"index_templates":[{"index_template":{"version":99}}]}`)
			return
		}
		unzipped, _ := gzip.NewReader(r.Body)
		body, _ := io.ReadAll(unzipped)
		var versions []int64
		for line := range bytes.Lines(body) {
			if version := gjson.GetBytes(line, "*.version"); version.Type == gjson.Number {
				versions = append(versions, version.Int())
			}
		}
		fmt.Fprintf(w, `{"items":[%s]}`, strings.Join(outcomes[len(sent)], ","))
		sent = append(sent, versions)
	})
	w := c.Writer(event.Gateway{ID: "clawtrail/a"}, false, nil)
	var encodings [][]byte
	for n := int64(1); n <= 4; n++ {
		e := &event.Event{Sequence: n, Info: event.Info{ID: event.NewID(0, fmt.Sprint(n)), Action: event.PromptSubmitted}}
		if n == 2 {
			e.Info.Replaces = event.NewID(0, "provisional")
		}
		encoding, err := w.AppendEvent(nil, e, ledger.Standing{First: n, Latest: n}, n)
		if encodings = append(encodings, encoding); err != nil {
			t.Fatal(err)
		}
	}
	refused, err := w.Send(t.Context(), Pack(encodings))
	if got := fmt.Sprint(sent); err != nil || got != "[[1 2 2 3 4] [2]]" || len(refused) != 1 || refused[3] == nil {
		t.Errorf("sent %s; refused %v, %v", got, refused, err)
	}
	if refused, err = w.Send(t.Context(), Pack(encodings[:1])); err == nil || !strings.Contains(err.Error(), "too many shards") {
		t.Errorf("the cluster's fault was put down to an event: %v, %v", refused, err)
	}
}

func TestAPartialAnswerIsAnError(t *testing.T) {
	for answer, want := range map[string]string{
		`{"timed_out":true,"_shards":{"total":2,"successful":2}}`:                         "gave up",
		`{"_shards":{"total":2,"successful":1,"failed":1}}`:                               "only 1 of 2 shards",
		`{"_shards":{"total":2,"successful":1}}`:                                          "only 1 of 2 shards",
		`{"_shards":{"total":0,"successful":0}}`:                                          "no gateway has sent anything",
		`{"_shards":{"total":1,"successful":1},"hits":{"hits":[{"_source":{"timestamp":"`: "did not write",
		`{"status":"ok"}`: "not that of OpenSearch",
		`<html>`:          "not that of OpenSearch",
	} {
		r := standIn(t, func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "point_in_time") {
				fmt.Fprint(w, `{"pit_id":"a"}`)
			} else {
				fmt.Fprint(w, answer)
			}
		}).Reader(t.Context())
		errs := make([]error, 9)
		for _, errs[0] = range r.Events(ledger.Query{}) { //nolint:revive // the last error is kept
		}
		errs[1] = r.Totals(ledger.Query{}, func(*ledger.Slice) {})
		_, errs[2] = r.Kinds(ledger.Query{})
		_, errs[3] = r.Resolve("a")
		_, errs[4] = r.Spans([]string{"a"})
		_, errs[5] = r.Senders()
		_, errs[6] = r.Tools()
		_, errs[7] = r.Gateways(0)
		_, errs[8] = r.Checkpoints("a", 0)
		for i, err := range errs {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("question %d took %s for %v", i, answer, err)
			}
		}
	}
}

// A ledger is restored again and again, each time from a backup of its own past.
func TestPositionsRiseThroughRestores(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	within := func(spans []span, p int64) bool {
		return slices.ContainsFunc(spans, func(s span) bool { return s[0] <= p && p <= s[1] })
	}
	for range 200 {
		var list epochs
		var held, lost []int64 // positions; those held are by sequence number
		last, now := int64(0), event.Time(1_800_000_000_000)
		for restores := range 5 {
			if restores > 0 {
				size := rng.IntN(len(held) + 1)
				lost, held, now = append(lost, held[size:]...), held[:size], now+1+event.Time(rng.IntN(3))
				list = append(slices.DeleteFunc(list, func(e ledger.Epoch) bool { return e.First > int64(size) }), ledger.Epoch{First: int64(size) + 1, Began: now})
			}
			for range 1 + rng.IntN(20) {
				p := list.position(int64(len(held)) + 1)
				if p <= last {
					t.Fatalf("position %d follows %d", p, last)
				}
				held, last = append(held, p), p
			}
		}
		from := rng.IntN(len(held))
		to := from + rng.IntN(len(held)-from)
		erased := ledger.JoinRanges(list.spans(ledger.Range{int64(from) + 1, int64(to) + 1}))
		for i, p := range held {
			if within(list.lost(), p) || within(erased, p) != (from <= i && i <= to) {
				t.Fatalf("record %d of %v, with %d to %d erased", i+1, list, from+1, to+1)
			}
		}
		for _, p := range lost {
			if !within(list.lost(), p) || within(erased, p) {
				t.Fatalf("the lost position %d, of %v", p, list)
			}
		}
	}
}

func TestFoldJoinsJustTheFormsOfALetter(t *testing.T) {
	for r := range rune(0x20000) {
		if folded := fold(string(r)); folded != fold(string(unicode.SimpleFold(r))) || !strings.EqualFold(folded, string(r)) {
			t.Errorf("%U folds to %+q", r, folded)
		}
	}
}

// For ASCII, the expressions that glob writes mean the same to Go as to Lucene.
func FuzzGlobMatchesAsSQLiteDoes(f *testing.F) {
	rng := rand.New(rand.NewPCG(3, 4))
	text := func(alphabet string, n int) string {
		b := make([]byte, n)
		for i := range b {
			b[i] = alphabet[rng.IntN(len(alphabet))]
		}
		return string(b)
	}
	for range 1000 {
		f.Add(text("ac-]^[[]*?.", rng.IntN(7)), text("abc-]^[.", rng.IntN(3)))
		f.Add("["+text("ac-]^", rng.IntN(6))+"]", text("abc-]^", 1))
	}
	conn, err := sqlite.OpenConn(":memory:")
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { conn.Close() })
	f.Fuzz(func(t *testing.T, pattern, name string) {
		if strings.ContainsFunc(pattern+name, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return
		}
		var want bool
		err := sqlitex.Execute(conn, "SELECT ? GLOB ?", &sqlitex.ExecOptions{Args: []any{name, pattern},
			ResultFunc: func(s *sqlite.Stmt) error { want = s.ColumnBool(0); return nil }})
		if got := regexp.MustCompile("^(" + glob(pattern) + ")$").MatchString(name); err != nil || got != want {
			t.Errorf("%q against %q as %q: %t, %v", name, pattern, glob(pattern), got, err)
		}
	})
}
