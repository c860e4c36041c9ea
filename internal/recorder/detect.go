package recorder

import (
	"maps"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/rules"
)

// drain returns c's output, with the findings that its events raise and the
// state that this leaves. The events still have all their text.
func (r *Recorder) drain(c *correlate.Correlator, version string) (correlate.Output, error) {
	noteNative(c)
	out, err := c.Drain()
	if r.judge != nil {
		r.judge.turns.note(out.Events)
	}
	if err != nil || len(out.Events) == 0 || !r.settings.Rules.On() {
		return out, err
	}
	if r.detector == nil { // late, so that a job with nothing to record compiles no rule
		if r.detector, err = r.newDetector(); err != nil {
			return out, err
		}
	}
	var findings []*event.Event
	for _, e := range out.Events {
		r.stamp(e, version)
		findings = r.detector.Inspect(findings, e, detectorMemory{c})
	}
	edits, err := c.Drain()
	maps.Copy(out.State, edits.State)
	out.Events = append(out.Events, findings...)
	return out, err
}

func (r *Recorder) newDetector() (*rules.Detector, error) {
	pack := rules.Load(&r.settings.Rules, string(r.Home))
	for _, problem := range pack.Problems {
		r.Log.Error("a rule is left out", "error", problem)
	}
	return rules.NewDetector(pack.Rules, r.settings.Rules.Mutes, r.writer.HashKey())
}

// detectorMemory keeps the detector's state with the correlator's, so that both commit with their events.
type detectorMemory struct{ c *correlate.Correlator }

func (m detectorMemory) Peek(key string) *rules.State { return correlate.Peek[rules.State](m.c, key) }

func (m detectorMemory) Edit(key string) *rules.State { return correlate.Edit[rules.State](m.c, key) }
