// Command generate writes a synthetic OpenClaw state directory, and prints what it holds as JSON.
//
//	go run ./bench/history/generate -format sqlite -size 200MB DIR
package main

import (
	"flag"
	"log"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/goccy/go-json/jsontext"
	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/bench/history"
)

func main() {
	log.SetFlags(0)
	var o history.Options
	flag.StringVar((*string)(&o.Format), "format", "sqlite", "jsonl or sqlite")
	flag.Uint64Var(&o.Seed, "seed", 1, "the same seed gives the same history")
	flag.IntVar(&o.Sessions, "sessions", 0, "how many, not counting subagents (default one for every 400 kB)")
	flag.IntVar(&o.MaxOutput, "max-output", 0, "the most `bytes` of a tool's output (default 30000)")
	flag.IntVar(&o.Days, "days", 0, "how many the history covers (default 42)")
	flag.TextVar(&o.End, "end", time.Time{}, "the `time` at which it ends, in RFC 3339; the zero time means 2026-10-01")
	size := flag.String("size", "200MB", "of all transcript entries")
	if flag.Parse(); flag.NArg() != 1 {
		log.Fatal("usage: generate [flags] DIR")
	}
	bytes, err := humanize.ParseBytes(*size)
	if err != nil {
		log.Fatal(err)
	}
	o.Bytes, o.End = int64(bytes), o.End.UTC()
	truth, err := history.Generate(flag.Arg(0), o)
	if err == nil {
		err = json.MarshalWrite(os.Stdout, truth, json.Deterministic(true), jsontext.Multiline(true))
	}
	if err != nil {
		log.Fatal(err)
	}
}
