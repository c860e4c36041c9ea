package recorder

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// drifts records envelopes beside the capture's stores, and returns the drifts once the plugin is known to have been checked.
func (c *capture) drifts(t *testing.T, envelopes [][]byte) (drifts []string) {
	s := newSite(t, "").restore(c.dir)
	s.record(c.hello, renumber(envelopes))
	s.sync()
	s.sync()
	if status, _ := savedStatus(s.Home); status.Producers[0].Checked == 0 {
		t.Error("no run was checked")
	}
	for _, e := range s.events(ledger.Query{Actions: []string{string(event.CapabilityDrift)}}) {
		if *e.Health.Count >= e.Health.Expected {
			t.Errorf("a drift with nothing missing: %s", e.Message)
		}
		drifts = append(drifts, fmt.Sprint(e.Health.Reason, " ", *e.Health.Count))
	}
	slices.Sort(drifts)
	return drifts
}

func (c *capture) without(pattern string) [][]byte {
	return slices.DeleteFunc(slices.Clone(c.envelopes), regexp.MustCompile(pattern).Match)
}

func TestAHealthyRunDoesNotDrift(t *testing.T) {
	eachCapture(t, func(t *testing.T, c *capture) {
		same(t, "with all signals", c.drifts(t, c.envelopes), nil)
		same(t, "without conversation access", c.drifts(t, c.without(conversationHook.String())), nil)
		for seed := range uint64(*seeds) {
			head := lose(t, c.envelopes[:100+seed%200], rand.New(rand.NewPCG(seed, 2)))
			same(t, fmt.Sprint("with recorded gaps, seed ", seed), c.drifts(t, slices.Concat(head, c.envelopes[100+seed%200:])), nil)
		}
	})
}

func TestASignalThatStopsDriftsOnce(t *testing.T) {
	eachCapture(t, func(t *testing.T, c *capture) {
		same(t, "without results", c.drifts(t, c.without(`"hook":"after_tool_call"`)), []string{"tool_result 0"})
		same(t, "without transcript updates", c.drifts(t, c.without(`"hook":"@transcript_update"`)), []string{"prompt 0", "reply 0"})
		same(t, "with inbound messages alone", c.drifts(t, c.without(`"hook":"(@[at]|llm|agent|before|after|sub)`)), []string{"run 0"})
	})
}

func TestAConnectedPluginThatSendsNothingDrifts(t *testing.T) {
	eachCapture(t, func(t *testing.T, c *capture) {
		s := newSite(t, "")
		s.record(c.hello, c.envelopes[:1])
		s.restore(c.dir).sync()
		r, err := Open(s.Options)
		must(t, err)
		defer r.Close()
		status, err := savedStatus(s.Home)
		must(t, err)
		boot, feed := status.Producers[0].Boot, r.NewFeed()
		r.ingest = newIngest(r)
		must(t, r.ingest.arrive(boot))
		must(t, feed.Do(func(c *correlate.Correlator) { correlate.Edit[Producer](c, producerPrefix+boot).Gone = false }))
		must(t, feed.Wait())

		// At the first look the plugin may still have a backlog.
		var check driftCheck
		for look, want := range []int{0, 1, 1} {
			must(t, r.checkDrift(&check, status.Producers[0].Heard+event.Hour+event.Time(look)*driftInterval))
			if got := s.events(ledger.Query{Actions: []string{"health"}}); len(got) != want || want > 0 && got[0].Health.Reason != "run" {
				t.Errorf("look %d: %d drifts, want %d", look, len(got), want)
			}
		}
	})
}

func TestEachSessionStartNamesAProfile(t *testing.T) {
	eachCapture(t, func(t *testing.T, c *capture) {
		version := event.OpenClawSeptember
		if bytes.Contains(c.hello, []byte(event.OpenClawJuly)) {
			version = event.OpenClawJuly
		}
		live, stored := newSite(t, ""), newSite(t, "")
		live.record(c.hello, c.envelopes)
		stored.restore(c.dir).sync()
		for source, s := range map[event.Source]*site{event.Plugin: live, event.Poll: stored} {
			var profiles []string
			for _, e := range s.events(ledger.Query{Actions: []string{"session.started"}}) {
				profiles = append(profiles, e.Harness.Profile)
			}
			same(t, source.String(), slices.Compact(profiles), []string{event.ProfileDigest(source, version)})
		}
	})
}
