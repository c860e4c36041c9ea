package rules

import (
	"maps"

	"github.com/clawtrail/clawtrail/internal/event"
)

// Scanner runs a detector over recorded events, which must come in order of time.
type Scanner struct {
	detector *Detector
	states   map[string]*remembered
	now      event.Time
	swept    event.Time
	patience event.Time // after which a quiet session is forgotten
}

type remembered struct {
	State
	used event.Time
}

// NewScanner returns a scanner that has seen nothing.
func NewScanner(rules []*Rule, mutes []Mute) (*Scanner, error) {
	d, err := NewDetector(rules, mutes, nil)
	s := &Scanner{detector: d, states: map[string]*remembered{}, patience: event.Day}
	for _, r := range rules {
		s.patience = max(s.patience, r.window)
	}
	return s, err
}

// Scan returns the findings that e raises.
func (s *Scanner) Scan(e *event.Event) []*event.Event {
	if s.now = e.Time; s.now-s.swept > s.patience {
		maps.DeleteFunc(s.states, func(_ string, r *remembered) bool { return s.now-r.used > s.patience })
		s.swept = s.now
	}
	return s.detector.inspect(nil, e, s, merged)
}

// Peek implements [Memory].
func (s *Scanner) Peek(key string) *State { return s.Edit(key) }

// Edit implements [Memory].
func (s *Scanner) Edit(key string) *State {
	if s.states[key] == nil {
		s.states[key] = new(remembered)
	}
	s.states[key].used = s.now
	return &s.states[key].State
}
