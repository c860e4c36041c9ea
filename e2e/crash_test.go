//go:build e2e && linux

package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/clawtrail/clawtrail/bench/history"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

var (
	kills    = flag.Int("kills", 50, "how often TestCrash kills the recorder")
	killSeed = flag.Uint64("kill-seed", 1, "the seed of TestCrash's delays and histories")
)

// killsPerLedger keeps each ledger small enough to verify after every kill.
const killsPerLedger = 25

// TestCrash kills the recorder at random points while it takes in live
// envelopes and intake files, and syncs, prunes or erases.
func TestCrash(t *testing.T) {
	var (
		mu               sync.Mutex
		during           = map[string]int{}
		envelopes, files int64
	)
	t.Cleanup(func() {
		t.Logf("%d acknowledged envelopes and %d intake files; kills by what was under way: %v", envelopes, files, during)
	})
	for done := 0; done < *kills; done += killsPerLedger {
		t.Run(fmt.Sprint("from kill ", done+1), func(t *testing.T) {
			t.Parallel()
			c := &crashes{host: newHost(t), rng: rand.New(rand.NewPCG(*killSeed, uint64(done))), day: time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)}
			c.talker = newTalker(c.host)
			c.configure("[[intake]]\nproducer = 'box'\n")
			must(t, os.MkdirAll(filepath.Dir(c.intakeFile(0)), 0o700))
			c.serve().stop()
			var hit []string
			for round := range min(killsPerLedger, *kills-done) {
				hit = append(hit, c.crash(round))
			}
			c.finish(t)
			mu.Lock()
			defer mu.Unlock()
			for _, what := range hit {
				during[what]++
			}
			envelopes, files = envelopes+c.talker.acked.Load(), files+int64(c.published)
		})
	}
}

type crashes struct {
	*host
	rng       *rand.Rand
	talker    *talker
	published int // intake files

	day   time.Time // the end of the latest history that is there to be pruned
	kept  []string  // the histories that are not
	truth history.Truth
}

var (
	keptFrom    = event.At(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))
	oldHistory  = ledger.Query{Sources: event.Poll, Until: keptFrom}
	keptHistory = ledger.Query{Sources: event.Poll, Since: keptFrom}
)

func (c *crashes) generate(name string, end time.Time) (dir string, truth *history.Truth) {
	format := []history.Format{history.JSONL, history.SQLite}[c.rng.IntN(2)]
	truth, err := history.Generate(c.path(name), history.Options{Format: format, Seed: c.rng.Uint64(), Bytes: 2 << 20, Sessions: 4, MaxOutput: 4000, Days: 5, End: end})
	must(c.t, err)
	return c.path(name), truth
}

// job returns the command for a round.
func (c *crashes) job(round int) []string {
	switch round % 5 {
	case 0:
		dir, truth := c.generate(fmt.Sprint("kept", round), time.Time{})
		c.kept = append(c.kept, dir)
		c.truth.Commands, c.truth.ModelCalls = c.truth.Commands+truth.Commands, c.truth.ModelCalls+truth.ModelCalls
		c.truth.Tokens.Output += truth.Tokens.Output
		return []string{"sync", "--from", dir}
	case 1:
		c.day = c.day.AddDate(0, 0, 10)
		dir, _ := c.generate(fmt.Sprint("old", round), c.day)
		c.run("sync", "--from", dir)
		if old := collect(c.host, c.home(), oldHistory); len(old) > 0 {
			return []string{"erase", "--session", old[len(old)/2].Session.ID}
		}
	case 2:
		return []string{"prune", "--older-than", c.day.AddDate(0, 0, -3).Format(time.DateOnly)}
	case 3:
		if file, err := os.Stat(filepath.Join(c.home(), ledger.FileName)); err == nil && file.Size() > 2e6 && len(collect(c.host, c.home(), oldHistory)) > 500 {
			c.run("prune", "--older-than", "2000-01-01") // finishes what was interrupted, so that the size is known
			file, _ = os.Stat(filepath.Join(c.home(), ledger.FileName))
			return []string{"prune", "--max-size", fmt.Sprint(file.Size() - 30_000)}
		}
	}
	return []string{"sync", "--from", c.kept[len(c.kept)-1]}
}

// crash plays one round, and returns what was under way at the kill.
func (c *crashes) crash(round int) (during string) {
	args := c.job(round)
	c.publish(100)
	talking := args[1] != "--max-size" // live events would push out more than the old history
	if talking {
		defer c.talker.talk()()
	}
	if c.rng.IntN(8) == 0 {
		recorder := c.command("serve")
		must(c.t, recorder.Start())
		time.Sleep(time.Duration(c.rng.Int64N(int64(80 * time.Millisecond))))
		must(c.t, recorder.Process.Kill())
		_ = recorder.Wait() // it was killed
		during = "starting"
	} else {
		recorder, job := c.serve(), c.command(args...)
		if talking {
			c.talker.awaitMore()
		}
		var said strings.Builder
		job.Stderr = &said
		must(c.t, job.Start())
		c.publish(50)
		time.Sleep(time.Duration(c.rng.Int64N(int64(300 * time.Millisecond))))
		recorder.kill()
		_ = job.Process.Kill() // or it would take over
		during = "only recording"
		if err := job.Wait(); job.ProcessState.Sys().(syscall.WaitStatus).Signaled() {
			during = args[0] + " " + args[1]
		} else if err != nil {
			c.t.Fatalf("%s: %v\n%s", args, err, &said)
		}
		if log := recorder.log.String(); strings.Contains(log, "ERROR") || strings.Contains(log, "panic") {
			c.t.Fatal(log)
		}
	}
	c.check()
	return during
}

func (c *crashes) intakeFile(n int) string {
	return filepath.Join(c.home(), "intake", "box", fmt.Sprint(n, ".envelope"))
}

func (c *crashes) publish(files int) {
	for range files {
		path := c.intakeFile(c.published)
		must(c.t, os.WriteFile(path+".tmp", fmt.Appendf(nil, `{"version":1,"id":"%d","action":"file.read","path":"%[1]d"}`, c.published), 0o644))
		must(c.t, os.Rename(path+".tmp", path))
		c.published++
	}
}

// check requires the ledger to verify, and all that was handed over to be there once, or still waiting.
func (c *crashes) check() (waiting int) {
	if out := c.run("verify"); strings.Contains(out, "\nAt ") {
		c.t.Fatalf("the ledger was replaced: %s", out)
	}
	c.talker.check(c.home(), 1)
	claims := map[string]int{}
	for _, e := range collect(c.host, c.home(), ledger.Query{Sources: event.Intake}) {
		claims[e.File.Path]++
	}
	for n := range c.published {
		if _, err := os.Stat(c.intakeFile(n)); err == nil && claims[fmt.Sprint(n)] == 0 {
			waiting++
		} else if claims[fmt.Sprint(n)] != 1 {
			c.t.Fatalf("intake file %d is recorded %d times", n, claims[fmt.Sprint(n)])
		}
	}
	return waiting
}

// finish lets all that was interrupted end, and compares the ledger with what the histories hold.
func (c *crashes) finish(t *testing.T) {
	recorder := c.serve()
	for _, dir := range c.kept {
		c.run("sync", "--from", dir)
	}
	c.run("prune", "--older-than", "2026-01-01")
	awaitDrained(t, filepath.Dir(c.intakeFile(0)))
	recorder.stop()
	if waiting, old := c.check(), len(collect(c.host, c.home(), oldHistory)); waiting+old > 0 {
		c.t.Errorf("%d intake files and %d old events are left", waiting, old)
	}
	reader, err := ledger.Open(c.home())
	must(c.t, err)
	defer reader.Close()
	var stored, live ledger.Totals
	must(c.t, reader.Totals(keptHistory, func(s *ledger.Slice) { stored.Add(&s.Totals) }))
	must(c.t, reader.Totals(ledger.Query{Sessions: []string{"talk"}}, func(s *ledger.Slice) { live.Add(&s.Totals) }))
	got := [...]int64{stored.Commands, stored.Calls, stored.Output, live.Input}
	if want := [...]int64{int64(c.truth.Commands), int64(c.truth.ModelCalls), c.truth.Tokens.Output, c.talker.check(c.home(), 1)}; got != want {
		c.t.Errorf("stored commands, calls and tokens, and live tokens: got %v, want %v", got, want)
	}
}
