package rules

import (
	"slices"

	"github.com/clawtrail/clawtrail/internal/event"
)

const (
	spareMarks = 32                // kept by one rule in one session, beyond two for each step
	lateness   = 10 * event.Minute // by which an event can arrive out of order and still count
)

// A mark is an event that matched steps of a correlation. One with no steps
// stands where a finding was raised, and uses up all that came before it.
type mark struct {
	Event     event.ID   `json:"e"`
	Time      event.Time `json:"t"`
	Steps     uint64     `json:"s,omitzero"` // a bit for each
	Key       uint64     `json:"k,omitzero"` // see [compiled.key]
	Undecided bool       `json:"u,omitzero"`
}

// A trail holds the marks of one rule in one session, in order of time.
type trail []mark

// add returns t with m, and the marks that now satisfy r, one for each step, if any do.
func (t trail) add(r *Rule, m mark) (next trail, chain []mark) {
	if slices.ContainsFunc(t, func(old mark) bool { return old.Steps == 0 && old.Key == m.Key && old.Time >= m.Time }) {
		return t, nil
	}
	if i := slices.IndexFunc(t, func(old mark) bool { return old.Event == m.Event }); i >= 0 {
		t[i].Steps |= m.Steps
	} else {
		for i = len(t); i > 0 && t[i-1].Time > m.Time; {
			i--
		}
		t = slices.Insert(t, i, m)
	}
	if chain = t.chain(r, m.Key); chain == nil {
		return t.trim(r, m.Time), nil
	}
	end := chain[len(chain)-1]
	t[slices.Index(t, end)].Steps = 0
	end.Steps = 0
	return slices.DeleteFunc(t, func(old mark) bool { return old.Key == m.Key && old.Time <= end.Time && old != end }), chain
}

// chain finds marks with that key for all of r's steps. It prefers the latest start.
func (t trail) chain(r *Rule, key uint64) []mark {
	var chain []mark
	for start, first := range slices.Backward(t) {
		if first.Key != key || first.Steps&1 == 0 {
			continue
		}
		chain = chain[:0]
		for _, m := range t[start:] {
			if m.Key == key && m.Steps&(1<<len(chain)) != 0 && m.Time-first.Time <= r.window {
				if chain = append(chain, m); len(chain) == len(r.conditions) {
					return chain
				}
			}
		}
	}
	return nil
}

// trim drops the marks that are too old. Past the bound it drops the oldest of
// the commonest kind, so that a flood of one step cannot push out another.
func (t trail) trim(r *Rule, now event.Time) trail {
	t = slices.DeleteFunc(t, func(m mark) bool { return now-m.Time > r.window+lateness })
	if len(t) <= spareMarks+2*len(r.conditions) {
		return t
	}
	counts, commonest := map[uint64]int{}, t[0].Steps
	for _, m := range t {
		if counts[m.Steps]++; counts[m.Steps] > counts[commonest] {
			commonest = m.Steps
		}
	}
	oldest := slices.IndexFunc(t, func(m mark) bool { return m.Steps == commonest })
	return slices.Delete(t, oldest, oldest+1)
}
