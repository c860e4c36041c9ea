//go:build linux

// Command soak keeps a recorder under a steady load, with readers, imports and a sink. It
// fails unless its memory, its descriptors and the write-ahead log stay flat, and nothing is lost.
//
//	go run ./bench/soak
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/clawtrail/clawtrail/bench/history"
	"github.com/clawtrail/clawtrail/bench/site"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

var (
	length = flag.Duration("time", 20*time.Minute, "how long the load lasts")
	rate   = flag.Int("rate", 200, "envelopes a second")
	seed   = flag.Uint64("seed", 4093, "the same seed gives the same load")
	binary = flag.String("clawtrail", "", "the binary `file` (default: build it)")
)

// The readers take turns at these.
var (
	paths = []string{"/api/events", "/api/sessions", "/api/tally?by=person,model", "/api/coverage", "/api/choices?since=5m",
		"/api/events?search=error", "/api/export?format=csv&since=10s", "/api/health", "/metrics"}
	commands = []string{"events", "usage --by person", "sessions", "events --search no-such-text", "events --json --since 1m", "verify"}
)

func main() {
	if flag.Parse(); *length < 10*time.Second || *rate < 1 {
		log.Fatal("the time is at least 10s, and the rate at least 1")
	}
	site.Main(soak)
}

func soak(scratch string) {
	at := &site.Site{Binary: site.Binary(*binary, scratch), Home: filepath.Join(scratch, "home"), State: filepath.Join(scratch, "state")}
	stored := site.Generate(at.State, history.Options{Format: history.SQLite, Seed: *seed, Bytes: 20e6}).Commands
	drains := site.NewDrains()
	defer drains.Close()
	at.Configure("")
	at.Configure(drains.Sink(at, "hec", "hec"))
	recorder := at.Serve()
	follower := site.Start(at.Command("events", "--follow"), func() bool { return true })
	gauges := []*gauge{
		{name: "Recorder's memory, MiB", slack: 8, read: func() int64 { return recorder.Memory("VmRSS") >> 20 }},
		{name: "Recorder's descriptors", slack: 2, read: func() int64 { return int64(recorder.Descriptors()) }},
		{name: "Write-ahead log, MiB", slack: 4, read: func() int64 { return at.Size(ledger.FileName+"-wal") >> 20 }},
		{name: "Memory of `events --follow`, MiB", slack: 8, read: func() int64 { return follower.Memory("VmRSS") >> 20 }},
	}

	ctx, cancel := context.WithTimeout(context.Background(), *length)
	defer cancel()
	load, ctx := errgroup.WithContext(ctx)
	every := func(pause time.Duration, work func(round int)) {
		load.Go(func() (err error) {
			for round := 0; err == nil && ctx.Err() == nil; round++ {
				err = site.Try(func() { work(round) })
				time.Sleep(pause)
			}
			return err
		})
	}
	every(time.Second, func(int) {
		for _, g := range gauges {
			g.values = append(g.values, g.read())
		}
	})
	every(time.Second, func(n int) { site.Check(recorder.Ask("GET "+paths[n%len(paths)], "", io.Discard)) })
	every(10*time.Second, func(n int) { site.Run(at.Command(site.Fields(commands[n%len(commands)])...)) })
	every(20*time.Second, func(n int) {
		backup := filepath.Join(scratch, fmt.Sprint("backup", n))
		defer site.Remove(backup)
		format := []history.Format{history.JSONL, history.SQLite}[n%2]
		stored += site.Generate(backup, history.Options{Format: format, Seed: *seed + 1 + uint64(n), Bytes: 2e6}).Commands
		site.Output(at.Command("sync", "--from", backup))
	})
	sent := site.Decode[site.Sent](at.Send(*seed, "--rate", fmt.Sprint(*rate), "--envelopes", fmt.Sprint(*rate*int(length.Seconds()))))
	site.Check(load.Wait())

	records := at.AwaitSink("hec")
	cost := recorder.Since(recorder.Started)
	logged := follower.Stop() + recorder.Stop()
	site.Output(at.Command("verify"))
	fmt.Printf("%d records in %v, for %v of the recorder's CPU time.\n\n", records, cost.Wall.Round(time.Second), cost.CPU.Round(time.Second))
	faults := report(gauges)
	for source, want := range map[event.Source]int64{event.Plugin: sent.Commands, event.Poll: int64(stored)} {
		if got := at.Totals(ledger.Query{Sources: source}).Commands; got != want {
			faults = append(faults, fmt.Sprintf("the ledger has %d of %d commands from the %s", got, want, source))
		}
	}
	if strings.Contains(logged, "level=ERROR") {
		faults = append(faults, logged)
	}
	if len(faults) > 0 {
		site.Failf("%s", strings.Join(faults, "\n"))
	}
}

// A gauge is a figure that is read each second.
type gauge struct {
	name   string
	slack  int64
	read   func() int64
	values []int64
}

func (g *gauge) quarter(i int) (median, highest int64) {
	values := slices.Sorted(slices.Values(g.values[i*len(g.values)/4 : (i+1)*len(g.values)/4]))
	return values[len(values)/2], values[len(values)-1]
}

// flat reports whether the last quarter's median is within a tenth and the slack of the second's. The first is for warming up.
func (g *gauge) flat() bool {
	before, _ := g.quarter(1)
	after, _ := g.quarter(3)
	return after <= before+before/10+g.slack
}

// report prints the gauges, and names those that are not flat.
func report(gauges []*gauge) (faults []string) {
	fmt.Println("| Median, and highest | First quarter | Second | Third | Last |\n|---|---|---|---|---|")
	for _, g := range gauges {
		fmt.Print("| ", g.name)
		for i := range 4 {
			median, highest := g.quarter(i)
			fmt.Printf(" | %d, %d", median, highest)
		}
		if fmt.Println(" |"); !g.flat() {
			faults = append(faults, g.name+": it grows")
		}
	}
	return faults
}
