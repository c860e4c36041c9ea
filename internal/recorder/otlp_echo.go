package recorder

import (
	"cmp"
	"errors"
	"slices"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/otlp"
)

const (
	standInsKey = "otlp/stand-ins"
	standInPage = 256 // looked at in one step
	nativeOnly  = event.Plugin | event.Poll
)

var callActions = []string{"tool", "command", "file", "mcp"}

// standIns is what keeps OTLP's events from doubling the plugin's and the stores'.
type standIns struct {
	Any bool `json:",omitzero"` // one has been recorded
	// Changed is where stand-ins must be looked at again, and Checking where that has begun.
	Changed, Checking otlp.Period            `json:",omitzero"`
	Proven            map[string]otlp.Period `json:",omitempty"` // by gateway, when the ledger holds its history
}

// noteNative saves, in the commit of c's events, where they may have overtaken stand-ins.
func noteNative(c *correlate.Correlator) {
	for _, e := range c.Pending() {
		if e.Evidence.Sources&nativeOnly != 0 && e.Time != 0 {
			if !correlate.Peek[standIns](c, standInsKey).Any {
				return
			}
			correlate.Edit[standIns](c, standInsKey).Changed.Add(otlp.Around(e.Time))
		}
	}
}

// coversLocal reports whether the plugin or the stores record the local gateway, or are about to.
func (r *Recorder) coversLocal() (bool, error) {
	if r.otlp.covered.Load() {
		return true, nil
	}
	known, err := r.reader.States(producerPrefix)
	covered := len(known) > 0 || r.Apart != (Apart{}) || r.Gateway.HasAgents()
	r.otlp.covered.Store(covered)
	return covered, err
}

// echoKnown puts an echo in place of each of x's events that another source accounts for.
// It reports whether that proved more of the gateway's history to be in the ledger.
func (r *Recorder) echoKnown(c *correlate.Correlator, x *otlp.Export) (proved bool, err error) {
	fresh := slices.DeleteFunc(slices.Clone(x.Events), func(e *event.Event) bool { return !otlp.StandsIn(e) })
	covered := false
	if len(fresh) > 0 && x.Gateway == otlp.Local {
		covered, err = r.coversLocal()
	}
	if len(fresh) == 0 || err != nil {
		return false, err
	}
	if !covered {
		if !correlate.Peek[standIns](c, standInsKey).Any {
			_ = r.last.wait() // what is queued has not been noted, so it must be found; a failure voids this step too
			correlate.Edit[standIns](c, standInsKey).Any = true
		}
		fresh, proved, err = r.overtaken(c, fresh)
	}
	for _, e := range fresh {
		*e = *otlp.Echo(e)
	}
	return proved, err
}

// overtaken returns those of the stand-ins whose actions the ledger has from another source.
func (r *Recorder) overtaken(c *correlate.Correlator, events []*event.Event) (known []*event.Event, proved bool, err error) {
	native, err := r.nativeAround(events)
	if len(native) == 0 || err != nil {
		return nil, false, err
	}
	for _, e := range events {
		if native.Proves(e) {
			s, gateway := correlate.Edit[standIns](c, standInsKey), e.Evidence.Producer
			period, run := s.Proven[gateway], otlp.PeriodOf(e)
			if period.Add(run); period != s.Proven[gateway] {
				if s.Proven == nil {
					s.Proven = map[string]otlp.Period{}
				}
				s.Proven[gateway], proved = period, true
				s.Changed.Add(otlp.Period{From: period.From - otlp.Reach, To: period.To})
			}
		}
	}
	proven := correlate.Peek[standIns](c, standInsKey).Proven
	return slices.DeleteFunc(events, func(e *event.Event) bool { return !native.Holds(e, proven[e.Evidence.Producer]) }), proved, nil
}

// nativeAround reads the calls and usage that the plugin and the stores recorded during the spans of events.
func (r *Recorder) nativeAround(events []*event.Event) (native otlp.Native, err error) {
	periods := make([]otlp.Period, len(events))
	var whole otlp.Period
	for i, e := range events {
		periods[i] = otlp.PeriodOf(e)
		whole.Add(periods[i])
	}
	q := ledger.Query{Since: whole.From, Until: whole.To + 1, Sources: nativeOnly, Limit: 1}
	if some, err := r.reader.Collect(q); len(some) == 0 {
		return nil, err
	}
	q.Limit, q.Until, q.Actions = 0, 0, append([]string{string(event.TokenUsage)}, callActions...)
	slices.SortFunc(periods, func(a, b otlp.Period) int { return cmp.Compare(a.From, b.From) })
	for _, p := range periods {
		if p.To < q.Until {
			continue
		}
		q.Since, q.Until = max(p.From, q.Until), p.To+1
		for found, err := range r.reader.Events(q) {
			if err != nil {
				return nil, err
			}
			native = append(native, otlp.AccountOf(found.Event))
		}
	}
	return native, nil
}

// withdrawStandIns turns into echoes those that the plugin or the stores have overtaken.
func (r *Recorder) withdrawStandIns() error {
	r.otlp.withdrawing.Lock()
	defer r.otlp.withdrawing.Unlock()
	feed := r.NewFeed()
	for again := true; again; {
		var period otlp.Period
		if err := feed.Do(func(c *correlate.Correlator) {
			if s := correlate.Peek[standIns](c, standInsKey); s.Changed.To != 0 || s.Checking.To != 0 {
				s = correlate.Edit[standIns](c, standInsKey)
				s.Checking.Add(s.Changed)
				period, s.Changed = s.Checking, otlp.Period{}
			}
		}); err != nil || period.To == 0 {
			return errors.Join(err, feed.Wait())
		}
		var err error
		if again, err = r.withdrawDuring(feed, period); err != nil {
			return err
		}
	}
	return feed.Wait()
}

// withdrawDuring works a page at a time, so that live events get their turn.
func (r *Recorder) withdrawDuring(feed *Feed, period otlp.Period) (proved bool, err error) {
	q := ledger.Query{Since: period.From, Until: period.To + otlp.Reach, Sources: event.OTLP, Limit: standInPage,
		Actions: append([]string{string(event.TokenUsage), string(event.TurnCompleted)}, callActions...)}
	for more := true; more && err == nil; {
		refused := feed.Do(func(c *correlate.Correlator) {
			var page []*event.Event
			if err = r.last.wait(); err != nil {
				return
			}
			for found, unread := range r.reader.Events(q) {
				if err = unread; err != nil {
					return
				}
				page, q.After = append(page, found.Event), found.Cursor
			}
			if more = len(page) > 0; !more {
				correlate.Edit[standIns](c, standInsKey).Checking = otlp.Period{}
				return
			}
			var grew bool
			page, grew, err = r.overtaken(c, slices.DeleteFunc(page, func(e *event.Event) bool { return !otlp.StandsIn(e) }))
			proved = proved || grew
			for _, e := range page {
				c.Emit(otlp.Echo(e))
			}
		})
		err = cmp.Or(err, refused)
	}
	return proved, err
}
