//go:build linux

// Command sweep times every command, route, source and sink on generated
// histories, beside floors and peers, and prints the figures and the goals.
//
//	go run ./bench/sweep [-agentsview FILE] [-ccusage FILE] [-collector FILE]
//	go run ./bench/sweep -parts import -format sqlite -sizes 200MB
//
// It needs Linux, GNU time, and the Node that scripts/tools installs.
// A sweep of all parts fails if the product has something that it neither times nor names as left out.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/clawtrail/clawtrail/bench/history"
	"github.com/clawtrail/clawtrail/bench/site"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// bytesPerEvent is how much of a long history makes an event.
const bytesPerEvent = 1450

// A sweep is at one size at a time.
type sweep struct {
	binary, agentsview, ccusage, collector string

	history history.Options
	runs    int
	scratch string
	timed   map[string]bool // such as "command otlp status" and "sink hec"
	figures table
	goals   table

	size   string
	data   string // the directory of this size's history and ledger
	events int64
}

// A part is a group of rows. One that is not sized runs at the last size only.
type part struct {
	name  string
	run   func(*sweep)
	sized bool
}

var parts = []part{
	{"import", (*sweep).importing, true},
	{"read", (*sweep).reading, true},
	{"api", (*sweep).serving, true},
	{"sinks", (*sweep).forwarding, true},
	{"keep", (*sweep).keeping, true},
	{"sources", (*sweep).receiving, true},
	{"fixed", (*sweep).fixed, false},
}

func main() {
	s := &sweep{timed: map[string]bool{}}
	var all []string
	for _, p := range parts {
		all = append(all, p.name)
	}
	chosen := flag.String("parts", strings.Join(all, ","), "the groups of rows to time")
	sizes := flag.String("sizes", "1k,100k,1M", "in events, or with a B as in 200MB in bytes of history; the goals are judged at the last")
	keep := flag.String("keep", "", "a `directory` in which histories and ledgers are kept for the next sweep")
	flag.StringVar((*string)(&s.history.Format), "format", "jsonl", "of the history: jsonl or sqlite")
	flag.Uint64Var(&s.history.Seed, "seed", 4093, "the same seed gives the same history")
	flag.IntVar(&s.history.Sessions, "sessions", 0, "in the history, not counting subagents (default one for every 400 kB)")
	flag.IntVar(&s.runs, "runs", 1, "the least number of runs of which a row is the median, unless it changes the ledger")
	flag.StringVar(&s.binary, "clawtrail", "", "the binary `file` (default: build it)")
	flag.StringVar(&s.agentsview, "agentsview", "", "that peer's binary `file`, for jsonl")
	flag.StringVar(&s.ccusage, "ccusage", "", "that peer's binary `file`, for jsonl")
	flag.StringVar(&s.collector, "collector", "", "the OpenTelemetry Collector's binary `file`")
	flag.Parse()

	site.Main(func(scratch string) {
		names, columns := strings.Split(*chosen, ","), strings.Split(*sizes, ",")
		if flag.NArg() > 0 || slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(all, name) }) {
			site.Failf("there are no arguments, and the parts are %s", strings.Join(all, ", "))
		}
		s.scratch, s.binary = scratch, site.Binary(s.binary, scratch)
		for i, size := range columns {
			s.prepare(size, site.Must(filepath.Abs(cmp.Or(*keep, scratch))))
			for _, p := range parts {
				if slices.Contains(names, p.name) && (p.sized || i == len(columns)-1) {
					p.run(s)
				}
			}
			if *keep == "" {
				site.Remove(s.data)
			}
		}
		fmt.Printf("Wall time, CPU time and peak memory, on %s history of seed %d.\n\n", s.history.Format, s.history.Seed)
		s.figures.print("Work")
		s.goals.print("Goal at " + s.size)
		if !slices.ContainsFunc(all, func(name string) bool { return !slices.Contains(names, name) }) {
			s.checkComplete()
		}
	})
}

// prepare moves on to a size, and generates its history unless that was kept.
func (s *sweep) prepare(size, under string) {
	o := &s.history
	if o.Bytes = int64(site.Must(humanize.ParseBytes(size))); !strings.HasSuffix(strings.ToUpper(size), "B") {
		o.Bytes *= bytesPerEvent
	}
	s.size, s.data, s.goals = size, filepath.Join(under, fmt.Sprint(o.Format, "-", size, "-", o.Seed, "-", o.Sessions)), table{}
	if _, err := os.Stat(s.state()); err != nil {
		log.Printf("generating %s of history", humanize.Bytes(uint64(o.Bytes)))
		site.Remove(s.data)
		site.Generate(s.state()+".new", *o)
		site.Check(os.Rename(s.state()+".new", s.state()))
	}
}

func (s *sweep) state() string { return filepath.Join(s.data, "state") }

// imported returns the site whose ledger holds the history.
func (s *sweep) imported() *site.Site {
	at := &site.Site{Binary: s.binary, Home: filepath.Join(s.data, "home"), State: s.state()}
	at.Configure("")
	site.Output(at.Command("sync"))
	s.events = at.Totals(ledger.Query{}).Events
	s.figures.set("Events", s.size, humanize.Comma(s.events))
	return at
}

// blank returns an empty site.
func (s *sweep) blank() *site.Site {
	dir := filepath.Join(s.scratch, "blank")
	site.Remove(dir)
	at := &site.Site{Binary: s.binary, Home: filepath.Join(dir, "home"), State: filepath.Join(dir, "state")}
	at.Configure("")
	site.Check(os.Mkdir(at.State, 0o700))
	return at
}

// copied returns a site with no gateway, and with a copy of the imported ledger.
func (s *sweep) copied() *site.Site {
	at := s.blank()
	site.Remove(at.Home)
	site.Output(s.imported().Command("backup", at.Home))
	return at
}

func (s *sweep) median(run func() site.Cost) site.Cost { return site.Median(s.runs, run) }

// command times a command line, in which a + is a space and a word in capitals stands for value.
func (s *sweep) command(at *site.Site, line string, value ...string) site.Cost {
	return s.commandRow(line, s.median(func() site.Cost { return site.Run(at.Command(site.Fields(fill(line, value))...)) }))
}

// once is command for one that cannot be repeated.
func (s *sweep) once(at *site.Site, line string, value ...string) {
	s.commandRow(line, site.Run(at.Command(site.Fields(fill(line, value))...)))
}

var placeholder = regexp.MustCompile(`[A-Z]{3,}`)

func fill(line string, value []string) string {
	return placeholder.ReplaceAllLiteralString(line, strings.Join(value, ""))
}

func (s *sweep) commandRow(line string, c site.Cost) site.Cost {
	words := strings.Fields(line)
	s.timed["command "+words[0]], s.timed["command "+strings.Join(words[:min(2, len(words))], " ")] = true, true
	return s.row("`"+line+"`", c)
}
