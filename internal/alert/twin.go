package alert

import (
	"slices"

	"github.com/clawtrail/clawtrail/internal/event"
)

const (
	maxSightings = 64
	twinTime     = 10 * event.Minute // by which two sources can differ on one call's time
)

// A sighting is a finding on a tool call from the plugin alone, or the stores alone. If
// the call's id is provisional, the other source raises it again before the ledger merges the two.
type sighting struct {
	Call   string     `json:"call"` // a keyed hash of the session, the call's id and the rule
	Time   event.Time `json:"time"`
	Stored bool       `json:"stored,omitzero"`
}

// sightingOf returns nil for any other event.
func (w *watcher) sightingOf(e *event.Event) *sighting {
	call, source := e.GenAI.Tool.Call.ID, e.Evidence.Sources
	if e.Info.Action != event.FindingRaised || e.Policy == nil || call == "" || source != event.Plugin && source != event.Poll {
		return nil
	}
	return &sighting{w.hash(e.Session.ID, call, e.Policy.ID), e.Time, source == event.Poll}
}

// takeTwin reports whether the other source's sighting has been told of, and forgets that one.
func (w *watcher) takeTwin(s *sighting) bool {
	i := slices.IndexFunc(w.Sightings, func(old sighting) bool {
		return old.Call == s.Call && old.Stored != s.Stored && max(old.Time-s.Time, s.Time-old.Time) <= twinTime
	})
	if i >= 0 {
		w.Sightings = slices.Delete(w.Sightings, i, i+1)
	}
	return i >= 0
}
