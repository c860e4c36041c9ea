package recorder

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/clawtrail/clawtrail/e2e/truth"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/openclaw"
)

var seeds = flag.Int("seeds", 4, "how many random orders and losses to try")

// importCopy syncs a fresh copy of the capture's stores, which the ledger has not met under that path.
func (s *site) importCopy(c *capture) {
	dir := s.t.TempDir()
	must(s.t, os.CopyFS(dir, os.DirFS(filepath.Join(c.dir, "state"))))
	must(s.t, Run(context.Background(), s.Options, Sync{From: dir}, func(SyncReport) {}))
}

// recordInPieces delivers envelopes in random pieces, with imports before, between and after them.
func (s *site) recordInPieces(c *capture, envelopes [][]byte, random *rand.Rand) {
	for sent := 0; sent < len(envelopes); {
		if random.IntN(3) == 0 {
			s.importCopy(c)
		}
		sent = min(len(envelopes), sent+1+random.IntN(len(envelopes)/2))
		s.record(c.hello, envelopes[:sent])
	}
	s.importCopy(c)
}

// facts lists what must not depend on the order of the sources.
func (s *site) facts() (facts []string) {
	for _, e := range s.events(ledger.Query{Sources: event.Plugin | event.Poll}) {
		facts = append(facts, fmt.Sprintln(e.Info.ID, e.Info.Action, e.Info.Outcome, e.Session.ID, e.Session.Generation, e.Turn.ID,
			e.Sender.Key(), e.Sender.Basis, e.Command.Command, e.File.Path, e.GenAI.Usage))
	}
	slices.Sort(facts)
	return facts
}

func TestOrderAndReplayChangeNoIDOrTotal(t *testing.T) {
	eachCapture(t, func(t *testing.T, c *capture) {
		plain := newSite(t, "")
		plain.record(c.hello, c.envelopes)
		plain.importCopy(c)
		c.truth.Check(t, plain.events(ledger.Query{}), truth.Want{Senders: true, Live: true, Approvals: true, Approvers: true, Remainder: true})
		want := plain.facts()
		for seed := range uint64(*seeds) {
			s := newSite(t, "")
			s.recordInPieces(c, c.envelopes, rand.New(rand.NewPCG(seed, 0)))
			if diff := cmp.Diff(want, s.facts()); diff != "" {
				t.Fatalf("seed %d: %s", seed, diff)
			}
		}
	})
}

func TestAProvisionalIDStillFindsItsEvent(t *testing.T) {
	eachCapture(t, func(t *testing.T, c *capture) {
		s, compacted := newSite(t, ""), ledger.Query{Actions: []string{"session.compacted"}}
		s.record(c.hello, c.envelopes)
		was := s.events(compacted)[0].Info.ID
		s.importCopy(c)
		is := s.events(compacted)[0].Info.ID
		reader, err := ledger.Open(string(s.Home))
		must(t, err)
		defer reader.Close()
		for _, ref := range []string{was.String(), was.Short()} {
			if found, err := reader.Resolve(ref); err != nil || was == is || !slices.Equal(found.Events, []event.ID{is}) {
				t.Errorf("%s, which became %s, finds %v: %v", ref, is, found.Events, err)
			}
		}
	})
}

// lose replaces random stretches of envelopes with the plugin's report of their loss.
func lose(t *testing.T, envelopes [][]byte, random *rand.Rand) (kept [][]byte) {
	rate, longest := 3+random.IntN(40), 1+random.IntN(12)
	for i := 0; i < len(envelopes); i++ {
		if random.IntN(rate) > 0 {
			kept = append(kept, envelopes[i])
			continue
		}
		n := min(len(envelopes)-i, 1+random.IntN(longest))
		i += n - 1
		last, err := openclaw.ParseEnvelope(envelopes[i])
		must(t, err)
		kept = append(kept, fmt.Appendf(nil, `{"seq":0,"time":%d,"hook":"@dropped","event":{"count":%d,"reason":"queue_full"}}`+"\n", last.At(), n))
	}
	return renumber(kept)
}

func TestWhateverThePluginLosesEachStoredActionIsThereOnce(t *testing.T) {
	eachCapture(t, func(t *testing.T, c *capture) {
		for seed := range uint64(*seeds) {
			random := rand.New(rand.NewPCG(seed, 1))
			s := newSite(t, "")
			s.recordInPieces(c, lose(t, c.envelopes, random), random)
			if c.truth.Check(t, s.events(ledger.Query{}), truth.Want{Approvals: true}); t.Failed() {
				t.Fatalf("with seed %d", seed)
			}
		}
	})
}
