package recorder

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/openclaw"
	"github.com/clawtrail/clawtrail/internal/redact"
)

func realEnvelopes(t testing.TB) (lines [][]byte) {
	for _, version := range []string{"2026.7.1-2", "2026.9.6"} {
		data, err := os.ReadFile("../../testdata/captures/" + version + "/envelopes.jsonl")
		must(t, err)
		lines = append(lines, slices.Collect(bytes.Lines(data))[1:]...)
	}
	return lines
}

// readAll returns the envelopes that a connection would deliver.
func readAll(data []byte) (all []received) {
	reader := lineReader{newBudget(), io.NopCloser(nil), bufio.NewReaderSize(bytes.NewReader(data), 512), func([]byte) {}}
	for {
		envelopes, release, err := reader.next()
		if err != nil {
			return all
		}
		release()
		all = append(all, envelopes...)
	}
}

func FuzzSocketLines(f *testing.F) {
	for lines := range slices.Chunk(realEnvelopes(f)[:60], 3) {
		f.Add(bytes.Join(lines, nil))
	}
	f.Add([]byte(strings.Repeat("[", 200) + "\n\r\n{\"seq\":\"\\"))
	f.Fuzz(func(t *testing.T, data []byte) {
		want := 0
		for line := range bytes.Lines(data) {
			if bytes.HasSuffix(line, []byte("\n")) && len(bytes.TrimSpace(line)) > 0 {
				want++
			}
		}
		got := readAll(data)
		if len(got) != want {
			t.Fatalf("%d lines gave %d envelopes", want, len(got))
		}
		for _, in := range got {
			if in.err == nil && (in.Seq <= 0 || !in.At().Valid()) {
				t.Fatalf("accepted seq %d at %d", in.Seq, in.At())
			}
		}
	})
}

var (
	jsonScalar = regexp.MustCompile(`:("(?:[^"\\]|\\.)*"|-?\d[\d.]*|true|false|null)`)
	oddValues  = []string{`null`, `""`, `0`, `-1`, `1e308`, `-1e308`, `9223372036854775807`, `253402300800000`, `946684800000`, `7258118399999`,
		`0.5`, `true`, `[]`, `{}`, `[null]`, `"x"`, `"\u0000"`, "\"\xff\"", "\"\xfe\"", `"\ud800"`, `"agent:a:subagent:incognito-1"`, `"announce:"`,
		`"agent::"`, `"/approve"`, `"/approve x allow-once"`, `"9999-12-31T23:59:59Z"`, `"` + strings.Repeat("é", 600) + `"`, `"sk-ant-api03-` + strings.Repeat("a1B", 20) + `"`}
)

// scramble returns a stretch of the real envelopes with some dropped, repeated, moved or given odd values.
func scramble(lines [][]byte, seed uint64) [][]byte {
	random := rand.New(rand.NewPCG(seed, 0))
	from := random.IntN(len(lines) - 60)
	out := slices.Clone(lines[from : from+60])
	anyScalar := func() []byte {
		scalars := jsonScalar.FindAll(out[random.IntN(len(out))], -1)
		return scalars[random.IntN(len(scalars))]
	}
	anyValue := func() []byte {
		if random.IntN(3) == 0 {
			return anyScalar()
		}
		return []byte(":" + oddValues[random.IntN(len(oddValues))])
	}
	for range 1 + random.IntN(60) {
		switch i, j := random.IntN(len(out)), random.IntN(len(out)); random.IntN(8) {
		case 0:
			out[i], out[j] = out[j], out[i]
		case 1:
			out[i] = out[j]
		case 2:
			out[i] = lines[random.IntN(len(lines))]
		case 3: // one value, wherever it stands, so that ids still pair
			old, value := anyScalar(), anyValue()
			for k := range out {
				out[k] = bytes.ReplaceAll(out[k], slices.Concat(old, []byte(",")), slices.Concat(value, []byte(",")))
			}
		default:
			places := jsonScalar.FindAllIndex(out[i], -1)
			at := places[random.IntN(len(places))]
			out[i] = slices.Concat(out[i][:at[0]], anyValue(), out[i][at[1]:])
		}
	}
	return out
}

// FuzzEnvelopesIntoALedger sends damaged traffic through the correlator, with its state read back between steps.
func FuzzEnvelopesIntoALedger(f *testing.F) {
	lines := realEnvelopes(f)
	for seed := range uint64(12) {
		f.Add(seed, []byte(nil))
	}
	f.Add(uint64(12), []byte(enrichmentLine(1, "tickets", "tickets.clawtrail", `"schema":"ticket","version":1,"context":{"a":1}`)))
	f.Fuzz(func(t *testing.T, seed uint64, extra []byte) {
		s := newSite(t, ticketSettings)
		r, err := Open(s.Options)
		must(t, err)
		defer r.Close()
		feed := r.NewFeed()
		all := readAll(bytes.Join(slices.Insert(scramble(lines, seed), 30, append(slices.Clip(extra), '\n')), nil))
		for envelopes := range slices.Chunk(all, 1+int(seed%3)*10) {
			must(t, feed.Do(func(c *correlate.Correlator) {
				p := correlate.Edit[Producer](c, producerPrefix+"boot")
				for i, in := range envelopes {
					in.Seq = p.Seq + 1 + int64(i)
				}
				p.take(c, envelopes, r.settings.Enrichment)
			}))
			must(t, errors.Join(feed.Wait(), r.withWriter(func(*ledger.Writer) error { return nil }))) // which drops the correlator
		}
		must(t, r.Settle(7258118399999))
		for _, e := range s.events(ledger.Query{}) {
			if strings.Contains(e.Message, errPanic.Error()) || e.Health != nil && e.Health.Reason == "unencodable" {
				t.Errorf("%s: %+v", e.Message, e.Health)
			}
			if !e.Time.Valid() {
				t.Errorf("%s is at %d", e.Info.Action, e.Time)
			}
		}
	})
}

type savedState map[string][]byte

func (s savedState) State(key string) ([]byte, error) { return s[key], nil }

// FuzzEnvelopesIntoState is the same without a ledger, and so gets much further in the same time.
func FuzzEnvelopesIntoState(f *testing.F) {
	lines := realEnvelopes(f)
	for seed := range uint64(50) {
		f.Add(seed)
	}
	redactor := redact.New(redact.Settings{}, nil)
	f.Fuzz(func(t *testing.T, seed uint64) {
		state := savedState{}
		for _, line := range scramble(lines, seed) {
			env, err := openclaw.ParseEnvelope(line)
			if err != nil {
				continue
			}
			c := correlate.New(state)
			_ = openclaw.Live(c, correlate.Stream{Boot: "boot"}, env) // an error becomes a gap
			out, err := c.Drain()
			must(t, err)
			maps.Copy(state, out.State)
			for _, e := range out.Events {
				redactor.Apply(e)
				encoded, err := json.Marshal(e, event.Lenient)
				if err = errors.Join(err, json.Unmarshal(encoded, new(event.Event), event.Lenient)); err != nil || !e.IsPatch() && !e.Time.Valid() {
					t.Fatalf("%v: %s\nfrom %s", err, encoded, line)
				}
			}
		}
	})
}

func TestARunWithAnImpossibleTimeIsRecordedWhenItWasSeen(t *testing.T) {
	s := newSite(t, "")
	for _, data := range []string{`"phase":"start","startedAt":253402300800000`, `"phase":"end","endedAt":-1`} {
		line := `,"time":1798872893449,"hook":"@agent_event","event":{"runId":"r1","sessionId":"s1","stream":"lifecycle","data":{` + data + "}}}\n"
		s.record(fmt.Appendf(nil, `{"hello":1,"boot":"b%d"}`+"\n", len(data)), [][]byte{[]byte(`{"seq":1` + line)})
	}
	if got := s.events(ofRun); len(got) != 2 || got[0].Time != 1798872893449 || got[1].Time != 1798872893449 {
		t.Errorf("got %+v", got)
	}
}

func TestAnEventThatCannotBeEncodedBecomesAGap(t *testing.T) {
	s := newSite(t, "")
	r, err := Open(s.Options)
	must(t, err)
	poison := ownEvent(event.TokenUsage, event.Now())
	poison.GenAI.Usage = &event.Usage{Cost: math.Inf(1)}
	must(t, errors.Join(r.report(poison), r.report(ownEvent(event.TurnStarted, event.Now())), r.Close()))
	if got := s.events(ledger.Query{}); len(got) != 2 || got[0].Health.Reason != "unencodable" || got[1].Info.Action != event.TurnStarted {
		t.Errorf("want a gap and then the next event, got %+v", got)
	}
}

type panickingStore struct{}

func (panickingStore) State(key string) ([]byte, error) { panic(key) }

func TestAnEnvelopeThatPanicsBecomesAGap(t *testing.T) {
	env, err := openclaw.ParseEnvelope(fmt.Appendf(nil, `{"seq":1,"time":%d,"hook":"session_start","event":{"sessionId":"s"}}`, event.Now()))
	must(t, err)
	c, p := correlate.New(panickingStore{}), new(Producer)
	p.take(c, []received{{env, nil}}, nil)
	if out, _ := c.Drain(); p.Seq != 1 || len(out.Events) != 1 || out.Events[0].Health.Reason != "not_understood" {
		t.Errorf("want it acknowledged and a gap, got seq %d and %+v", p.Seq, out.Events)
	}
}
