// Package history writes a synthetic OpenClaw state directory for benchmarks
// and tests, in either of OpenClaw's store formats, and says what is in it.
// The same options give the same history.
package history

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"time"
)

// Format is a way of storing sessions.
type Format string

// The formats.
const (
	JSONL  Format = "jsonl"  // as OpenClaw 2026.7
	SQLite Format = "sqlite" // as OpenClaw 2026.9
)

// Options says what to generate.
type Options struct {
	Format Format
	Seed   uint64
	// Bytes is the size of all transcript entries, before any compression.
	Bytes int64
	// Sessions is how many there are, not counting subagents. Zero means one for every 400 kB.
	Sessions int
	// MaxOutput bounds a tool's output, whose size is spread evenly on a log scale from 100 bytes. Zero means 30 kB.
	MaxOutput int
	// The history covers Days up to End. Zero means 42 days, up to the start of 2026-10-01 in UTC.
	Days int
	End  time.Time
}

// Tokens counts the four classes.
type Tokens struct{ Input, Output, CacheRead, CacheWrite int64 }

func (t Tokens) plus(u Tokens) Tokens {
	return Tokens{t.Input + u.Input, t.Output + u.Output, t.CacheRead + u.CacheRead, t.CacheWrite + u.CacheWrite}
}

// Truth is what a history holds.
type Truth struct {
	Bytes                              int64
	Sessions, Retired, Entries         int
	Turns, ModelCalls, ToolCalls       int
	Commands, FailedCommands           int
	FilesRead, FilesChanged, Subagents int
	ApprovalsAllowed, ApprovalsDenied  int // only SQLite has approvals
	Tokens                             Tokens
	Cost                               float64
	ByModel, ByAgent                   map[string]Tokens
	// BySender is keyed like "telegram:1001". It holds the turns whose sender is stored, and their subagents.
	BySender map[string]Tokens
}

// Generate writes a history into dir, which must be empty or absent.
func Generate(dir string, o Options) (truth *Truth, err error) {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return nil, fmt.Errorf("%s is not empty", dir)
	}
	if o.Format != JSONL && o.Format != SQLite {
		return nil, fmt.Errorf("the format is %q or %q, not %q", JSONL, SQLite, o.Format)
	}
	if o.End.IsZero() {
		o.End = time.Date(2026, 10, 1, 0, 0, 0, 0, time.UTC)
	}
	o.Sessions, o.Days, o.MaxOutput = cmp.Or(o.Sessions, int(max(1, o.Bytes/400_000))), cmp.Or(o.Days, 42), cmp.Or(o.MaxOutput, 30_000)
	g := &generator{Options: o, Rand: rand.New(rand.NewPCG(o.Seed, 1)), store: newStore(dir, o.Format),
		truth: Truth{ByModel: map[string]Tokens{}, ByAgent: map[string]Tokens{}, BySender: map[string]Tokens{}}}
	g.prose = newProse(g.Rand)
	span := time.Duration(o.Days) * 24 * time.Hour
	for i := 0; i < o.Sessions && g.store.err == nil; i++ {
		share := (o.Bytes - g.truth.Bytes) / int64(o.Sessions-i)
		if i < o.Sessions-1 {
			share = int64(float64(share) * (0.2 + 1.6*g.Float64()))
		}
		g.conversation(o.End.Add(-span+span/time.Duration(o.Sessions+1)*time.Duration(i)), g.truth.Bytes+share)
	}
	return &g.truth, g.store.close()
}

type generator struct {
	Options
	*rand.Rand
	prose *prose
	store *store
	truth Truth
}

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func (g *generator) uuid() string {
	return fmt.Sprintf("%08x-%04x-4%03x-8%03x-%012x", g.Uint32(), g.IntN(1<<16), g.IntN(1<<12), g.IntN(1<<12), g.Int64N(1<<48))
}
