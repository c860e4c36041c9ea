package rules

import (
	"flag"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

var (
	benchHome  = flag.String("home", "", "a home whose first 20,000 events BenchmarkEvents reads, besides the rules' own examples")
	benchRules = flag.String("rules", "", "a folder of rules to measure in place of the built-in ones")
)

func rulesToMeasure(b *testing.B) []*Rule {
	if *benchRules == "" {
		return Builtin().Rules
	}
	pack := Read(*benchRules)
	if pack.Problems != nil {
		b.Fatal(pack.Problems)
	}
	return pack.Rules
}

func BenchmarkLoad(b *testing.B) {
	for b.Loop() {
		var p Pack
		p.read(builtin, "builtin", "")
		engineOf(b, p.Rules...)
	}
}

// BenchmarkEvents checks that the engine and plain evaluation agree on the events, and times both.
func BenchmarkEvents(b *testing.B) {
	rules, events := rulesToMeasure(b), examples(b, Builtin().Rules)
	if *benchHome != "" {
		reader, err := ledger.Open(*benchHome)
		must(b, err)
		defer reader.Close()
		recorded, err := reader.Collect(ledger.Query{Limit: 20_000})
		must(b, err)
		events = append(events, recorded...)
	}
	g, plain := engineOf(b, rules...), newPlainEngine(b, rules)
	for _, e := range events {
		agree(b, g, plain, e)
	}
	measure := func(run func(*event.Event)) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				for _, e := range events {
					run(e)
				}
			}
			b.ReportMetric(float64(b.N*len(events))/b.Elapsed().Seconds(), "events/s")
		}
	}
	b.Run("plain", measure(func(e *event.Event) { plain.steps(e) }))
	b.Run("engine", measure(func(e *event.Event) {
		for _, r := range g.take(e) {
			r.steps()
		}
		g.release()
	}))
}

// BenchmarkMatch times single decisions, from a cold start, on commands that are nearly all dangerous.
func BenchmarkMatch(b *testing.B) {
	g, events := engineOf(b, rulesToMeasure(b)...), examples(b, Builtin().Rules)
	var times []time.Duration
	for b.Loop() {
		start := time.Now()
		g.Match(events[len(times)%len(events)])
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	b.ReportMetric(float64(times[len(times)*99/100].Nanoseconds()), "p99-ns")
	b.ReportMetric(float64(times[len(times)-1].Nanoseconds()), "max-ns")
}

// BenchmarkHostile reads a command of 1 MiB that holds the words of every rule, and matches few.
func BenchmarkHostile(b *testing.B) {
	rules := rulesToMeasure(b)
	g := engineOf(b, rules...)
	literals := slices.Sorted(maps.Keys(g.columns[fields()["command.command"]].lexicon.words))
	text := strings.Join(literals, "\n") + "\n"
	e := ran(strings.Repeat(text, 1+1<<20/len(text)))
	b.SetBytes(int64(len(e.Command.Command)))
	for b.Loop() {
		g.Match(e)
	}
}
