//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-json/v2"
	"github.com/tidwall/gjson"

	"github.com/clawtrail/clawtrail/bench/history"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/forward"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

type sinkRow struct {
	Section string `json:"section"`
	Name    string `json:"name"`
	State   string `json:"state"`
	Detail  string `json:"detail"`
	Backlog int64  `json:"backlog"`
}

// awaitSinks waits until status has a row for each named sink that fits.
func (h *host) awaitSinks(what string, fits func(sinkRow) bool, names ...string) {
	h.t.Helper()
	var rows []sinkRow
	defer func() {
		if h.t.Failed() {
			h.t.Logf("status: %+v", rows)
		}
	}()
	eventually(h.t, fmt.Sprint(names, " to be ", what), func() bool {
		time.Sleep(150 * time.Millisecond)
		status, _, _ := h.try("status", "--json")
		if strings.Contains(status, sinkToken) {
			h.t.Fatalf("status shows the token:\n%s", status)
		}
		rows = slices.DeleteFunc(jsonLines[sinkRow](h.t, status), func(r sinkRow) bool { return r.Section != "sink" || !slices.Contains(names, r.Name) })
		return len(rows) == len(names) && !slices.ContainsFunc(rows, func(r sinkRow) bool { return !fits(r) })
	})
}

func upToDate(r sinkRow) bool { return r.State == "up to date" }

// TestSinksGetEveryEvent kills every server with data in its buffers, most of them again as they catch up, and the recorder twice.
func TestSinksGetEveryEvent(t *testing.T) {
	h := newHost(t)
	servers := startSinkServers(h)
	all := slices.Sorted(maps.Keys(servers.settings))
	remote := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return name == "jsonl" })
	servers.settings["jsonl"] += "rotate_at = '5 MB'\n"
	h.configure(servers.config(all...))

	var want history.Truth
	load := func(seed uint64, size int64) (wait func()) {
		dir := h.path(fmt.Sprint("history", seed))
		truth, err := history.Generate(dir, history.Options{Format: history.SQLite, Seed: seed, Bytes: size, MaxOutput: 1000})
		must(t, err)
		want.Turns, want.Commands = want.Turns+truth.Turns, want.Commands+truth.Commands
		want.Tokens.Output += truth.Tokens.Output
		want.Tokens.Input += truth.Tokens.Input + truth.Tokens.CacheRead + truth.Tokens.CacheWrite
		sync := h.command("sync", "--from", dir)
		must(t, sync.Start())
		return func() { must(t, sync.Wait()) }
	}
	recorder, logged := h.serve(), ""
	crash := func() {
		recorder.kill()
		logged += recorder.log.String()
		recorder = h.serve()
	}
	load(1, 500_000)()
	h.awaitSinks("up to date", upToDate, all...)

	quick := []*daemon{servers.collector, servers.syslog, servers.secureSyslog}
	for _, d := range append(quick, servers.bucket.daemon) {
		d.freeze()
	}
	load(2, 500_000)()
	h.awaitSinks("up to date beside the frozen servers", upToDate, "jsonl")
	time.Sleep(2 * time.Second) // longer than a syslog sink watches a server that has read everything
	for _, d := range append(quick, servers.bucket.daemon) {
		d.kill()
	}
	servers.indexer.kill()
	loaded := load(3, 6_000_000)
	h.awaitSinks("failing", func(r sinkRow) bool { return r.State == "failing" && r.Backlog > 0 }, remote...)
	servers.bucket.start()
	revive := func() {
		servers.indexer.start()
		for _, d := range quick {
			d.start()
			d.awaitPort()
		}
	}
	revive()
	crash()
	loaded()

	loaded = load(4, 3_000_000)
	eventually(t, "the servers to be under load", func() bool {
		logs, _ := os.Stat(filepath.Join(servers.collector.dir, "logs-2.json"))
		messages, _ := os.Stat(filepath.Join(servers.syslog.dir, "messages-2"))
		return logs != nil && messages != nil
	})
	servers.indexer.kill()
	for _, d := range quick {
		d.kill()
	}
	revive()
	time.Sleep(time.Second)
	crash()
	loaded()
	h.awaitSinks("up to date", upToDate, all...)
	if logged += recorder.stop(); strings.Contains(logged, sinkToken) {
		t.Errorf("the log shows the token:\n%s", logged)
	}

	// What the recorder sends as it stops is not waited for, and not counted on.
	recorded := slices.DeleteFunc(h.events(), func(e *event.Event) bool { return e.Info.Action == event.RecorderStopped })
	for name, lines := range servers.received(h) {
		t.Run(name, func(t *testing.T) { checkSinkLines(t, h, lines, recorded, &want, name == "jsonl") })
	}
	t.Run("otlp_traces", func(t *testing.T) { checkSpans(t, servers.collector, recorded, &want) })
}

func TestSinksSkipNothingAfterARestore(t *testing.T) {
	h := newHost(t)
	h.configure("jsonl = true")
	recorder := h.serve()
	load := func(seed uint64) {
		dir := h.path(fmt.Sprint("history", seed))
		_, err := history.Generate(dir, history.Options{Format: history.SQLite, Seed: seed, Bytes: 100_000, MaxOutput: 1000})
		must(t, err)
		h.run("sync", "--from", dir)
		h.awaitSinks("up to date", upToDate, "jsonl")
	}
	load(1)
	h.run("backup", h.path("backup"))
	load(2)
	undone := h.events()
	h.run("restore", h.path("backup"))
	load(3)
	recorder.stop()

	text, err := os.ReadFile(filepath.Join(h.home(), "events.jsonl"))
	must(t, err)
	for _, e := range slices.Concat(undone, h.events()) {
		if !bytes.Contains(text, fmt.Appendf(nil, `"event":{"id":"%s"`, e.Info.ID)) {
			t.Fatalf("record %d, %s, did not arrive", e.Sequence, e.Info.Action)
		}
	}
	if !bytes.Contains(text, []byte(event.LedgerRestored)) {
		t.Error("the sink was not told of the restore")
	}
}

// received returns the events that each server holds, with repeats.
func (s *sinkServers) received(h *host) map[string][]forward.Line {
	t, lines := h.t, map[string][]forward.Line{}
	add := func(name string, text []byte) forward.Line {
		var line forward.Line
		if err := json.Unmarshal(text, &line); err != nil {
			t.Fatalf("%s: %v in %s", name, err, text)
		}
		lines[name] = append(lines[name], line)
		return line
	}
	files, _ := filepath.Glob(filepath.Join(h.home(), "events*.jsonl"))
	for _, path := range files {
		text, err := os.ReadFile(path)
		must(t, err)
		if info, _ := os.Stat(path); info.Size() > 5e6 || info.Mode() != 0o600 {
			t.Errorf("%s has %d bytes and mode %v", path, info.Size(), info.Mode())
		}
		for line := range bytes.Lines(text) {
			add("jsonl", line)
		}
	}
	s.collector.lines("logs-*", func(request []byte) {
		for _, record := range gjson.GetBytes(request, "resourceLogs.0.scopeLogs.0.logRecords").Array() {
			line := add("otlp_logs", []byte(record.Get("body.stringValue").Str))
			if record.Get("eventName").Str != string(line.Info.Action) || record.Get("timeUnixNano").Int() != line.Time.Std().UnixNano() ||
				otlpAttributes(record)["log.record.uid"].Str != line.Info.ID.String() {
				t.Fatalf("a log record disagrees with its body: %s", record.Raw)
			}
		}
	})
	for name, d := range map[string]*daemon{"syslog": s.syslog, "syslog_tls": s.secureSyslog} {
		d.lines("messages-*", func(message []byte) {
			header, text, _ := bytes.Cut(message, []byte(" {"))
			line := add(name, append([]byte("{"), text...))
			if want := fmt.Sprintf("1 13 clawtrail %s %s", line.Time, line.Info.Action); string(header) != want {
				t.Fatalf("rsyslog read the header as %q, not %q", header, want)
			}
		})
	}
	objectKey := regexp.MustCompile(`^team=a\+b c/clawtrail/\w+/\d{4}/\d\d/\d\d/\d{12}-[0-9a-f]{16}\.jsonl\.gz$`)
	s.bucket.objects(func(key string, content []byte) {
		if !objectKey.MatchString(key) {
			t.Errorf("an object has the key %q", key)
		}
		for line := range bytes.Lines(content) {
			add("s3", line)
		}
	})
	s.indexer.mu.Lock()
	defer s.indexer.mu.Unlock()
	for _, text := range s.indexer.indexed {
		add("hec", text)
	}
	if len(lines) != len(s.settings)-1 {
		t.Fatalf("only these got anything: %v", slices.Collect(maps.Keys(lines)))
	}
	return lines
}

func checkSinkLines(t *testing.T, h *host, lines []forward.Line, recorded []*event.Event, want *history.Truth, wantText bool) {
	key, err := ledger.ReadPublicKey(filepath.Join(h.home(), ledger.PublicKeyName))
	must(t, err)
	versions, seen := map[int64]event.ID{}, map[event.ID]bool{}
	var tokens event.Usage
	var commands, texts, amendments int
	var checkpoint string
	for _, line := range lines {
		if seen[line.Info.ID] {
			continue
		}
		seen[line.Info.ID] = true
		if _, again := versions[line.Sequence]; again && line.Checkpoint == nil {
			t.Fatalf("record %d came under two ids", line.Sequence)
		}
		if versions[line.Sequence] = line.Info.ID; line.Amends != nil {
			versions[line.Sequence], amendments = line.Amends.ID, amendments+1
		}
		if line.GenAI.Usage != nil {
			tokens.Add(line.GenAI.Usage, 1)
		}
		if line.Info.Action == event.CommandExecuted {
			commands++
		}
		if text := line.Text(); text.Len() > 0 || line.File.Path != "" || line.Tool.Command != "" {
			texts++
		}
		if line.Checkpoint != nil {
			checkpoint = line.Checkpoint.Note
			if tree, err := ledger.OpenCheckpoint([]byte(checkpoint), key); err != nil || tree.N != line.Checkpoint.Size {
				t.Errorf("checkpoint %+v: %v", line.Checkpoint, err)
			}
		}
	}
	for _, e := range recorded {
		if versions[e.Sequence] != e.Info.ID {
			t.Fatalf("record %d, %s, did not arrive", e.Sequence, e.Info.Action)
		}
	}
	if tokens.Output != want.Tokens.Output || tokens.Total()-tokens.Output != want.Tokens.Input || commands != want.Commands {
		t.Errorf("got %+v and %d commands; the history has %+v and %d", tokens, commands, want.Tokens, want.Commands)
	}
	if texts > 0 != wantText || amendments == 0 {
		t.Errorf("%d events have text, and %d are amendments", texts, amendments)
	}
	h.run("verify", "--checkpoint", h.write("witnessed", checkpoint))
	t.Logf("%d events, and %d repeats", len(seen), len(lines)-len(seen))
}

func otlpAttributes(holder gjson.Result) map[string]gjson.Result {
	attributes := map[string]gjson.Result{}
	for _, pair := range holder.Get("attributes").Array() {
		attributes[pair.Get("key").Str] = pair.Get("value.*")
	}
	return attributes
}

func checkSpans(t *testing.T, collector *daemon, recorded []*event.Event, want *history.Truth) {
	type place struct{ trace, span, parent, run string }
	places, rooted := map[int64]place{}, map[string]place{}
	times := map[string][2]int64{}
	var input, output int64
	var commands, links, repeats int
	collector.lines("traces-*", func(request []byte) {
		for _, span := range gjson.GetBytes(request, "resourceSpans.0.scopeSpans.0.spans").Array() {
			a := otlpAttributes(span)
			p := place{span.Get("traceId").Str, span.Get("spanId").Str, span.Get("parentSpanId").Str, a["turn.id"].Str}
			if before, again := places[a["sequence"].Int()]; again && a["sequence"].Exists() {
				if repeats++; before != p {
					t.Fatalf("a span was %+v, and is now %+v", before, p)
				}
				continue
			}
			places[a["sequence"].Int()] = p
			switch operation := a["gen_ai.operation.name"].Str; {
			case a["command.command"].Exists() || a["gen_ai.tool.call.arguments"].Exists() || a["prompt.text"].Exists():
				t.Fatalf("a span has text: %s", span.Raw)
			case operation == "invoke_agent" && p.parent == "":
				rooted[p.run], links = p, links+len(span.Get("links").Array())
				times[p.run] = [2]int64{span.Get("startTimeUnixNano").Int(), span.Get("endTimeUnixNano").Int()}
			case operation == "chat":
				input, output = input+a["gen_ai.usage.input_tokens"].Int(), output+a["gen_ai.usage.output_tokens"].Int()
			case span.Get("name").Str == "execute_tool exec" && a["event.action"].Str == "command.executed":
				commands++
			}
		}
	})
	for _, e := range recorded {
		p, arrived := places[e.Sequence]
		root, at := rooted[e.Turn.ID], e.Time.Std().UnixNano()
		switch {
		case !arrived:
			t.Fatalf("record %d, %s, did not arrive", e.Sequence, e.Info.Action)
		case e.Turn.ID != "" && p != root && (p.trace != root.trace || p.parent != root.span):
			t.Fatalf("%s is at %+v, and its run's root at %+v", e.Info.Action, p, root)
		case e.Info.Action == event.TurnStarted && times[e.Turn.ID][0] != at, e.Info.Action == event.TurnCompleted && times[e.Turn.ID][1] != at:
			t.Fatalf("%s is at %d, and its run's root lasts %d", e.Info.Action, at, times[e.Turn.ID])
		}
	}
	if input != want.Tokens.Input || output != want.Tokens.Output || commands != want.Commands || len(rooted) != want.Turns || links == 0 {
		t.Errorf("got %d and %d tokens, %d commands, %d roots and %d links; the history has %+v, %d commands and %d turns",
			input, output, commands, len(rooted), links, want.Tokens, want.Commands, want.Turns)
	}
	t.Logf("%d spans, and %d repeats", len(places), repeats)
}
