package recorder

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/clawtrail/clawtrail/internal/ledger"
)

// This real session has one turn, with one command.
const (
	july                 = capturesDir + "/2026.7.1-2"
	loneSession          = "266020f6-29c8-4a36-88a1-a2950ec2714b"
	lonePath             = "agents/guarded/sessions/" + loneSession + ".jsonl"
	loneCall, loneResult = 5, 6 // the indices of those lines
)

func loneLines(t *testing.T) [][]byte {
	return slices.Collect(bytes.Lines(contentOf(t, july, "state", lonePath)))
}

func (s *site) loneCalls() (calls []string) {
	for _, e := range s.events(ledger.Query{Sessions: []string{loneSession}, Actions: []string{"tool", "command"}}) {
		calls = append(calls, fmt.Sprint(e.Info.Action, " ", e.Info.Outcome, " ", e.Evidence.Attestation))
	}
	return calls
}

func TestAStoredCallThatItsTurnLeftOpenIsClosed(t *testing.T) {
	t.Parallel()
	whole, lines := newSite(t, "").restore(july), loneLines(t)
	whole.sync()
	for endedBy, left := range map[string][][]byte{
		"a last reply": slices.Delete(slices.Clone(lines), loneResult, loneResult+1), "an audit row": lines[:loneResult],
	} {
		s := newSite(t, "").restore(july)
		if s.put(lonePath, left...); endedBy == "a last reply" {
			must(t, os.Remove(s.statePath(sharedPath)))
		}
		s.sync()
		same(t, "calls of a turn ended by "+endedBy, s.loneCalls(), []string{"tool.invoked  native", "tool.completed unknown derived"})
		s.put(lonePath, lines...)
		s.sync()
		same(t, "calls once the result is there", s.loneCalls(), whole.loneCalls())
	}
}

func TestACallOnADamagedLineCountsOnce(t *testing.T) {
	eachCapture(t, func(t *testing.T, c *capture) {
		if c.truth.Version != "2026.7.1-2" {
			return
		}
		whole, lines := newSite(t, "").restore(july), loneLines(t)
		whole.sync()
		damaged := slices.Clone(lines)
		damaged[loneCall] = append(bytes.Clone(lines[loneCall][:100]), '\n')
		for twin, add := range map[string]func(*site){
			"the mended line": func(s *site) { s.put(lonePath, lines...) },
			"the plugin":      func(s *site) { s.record(c.hello, c.envelopes) },
		} {
			for _, twinFirst := range []bool{false, true} {
				s := newSite(t, "")
				if twinFirst {
					add(s)
					s.sync()
				}
				s.put(lonePath, damaged...)
				s.sync()
				if !twinFirst {
					add(s)
					s.sync()
				}
				same(t, fmt.Sprintf("calls with %s, which came first: %t", twin, twinFirst), s.loneCalls(), whole.loneCalls())
			}
		}
	})
}

// A person's direct message can look like 2026.7's heartbeat, so only the plugin can tell.
func TestAStoredHeartbeatIsNoUsersTurn(t *testing.T) {
	t.Parallel()
	s := newSite(t, "").restore(july)
	s.sync()
	beats := s.events(ledger.Query{Actions: []string{"prompt"}, Search: "heartbeat poll"})
	same(t, "heartbeats", len(beats), 2)
	for _, beat := range beats {
		for _, e := range s.events(ledger.Query{Runs: []string{beat.Turn.ID}}) {
			same(t, "the trigger of "+string(e.Info.Action), e.Turn.Trigger, "")
		}
	}
}
