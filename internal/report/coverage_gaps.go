package report

import (
	"cmp"
	"slices"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// Gap is a recorded loss, or a signal that stopped arriving, with what filled it.
type Gap struct {
	Event   event.ID     `json:"event"`
	Time    event.Time   `json:"timestamp"`
	Action  event.Action `json:"action"`
	Session string       `json:"session,omitzero"`
	event.Health
	// Recovered counts the actions of its time that the stores alone supplied, whoever asked for them.
	Recovered int64 `json:"recovered"`

	Summary string `json:"summary"` // may hold a recorded path
	Filling string `json:"filling"`
}

func (g *Gap) from() event.Time { return cmp.Or(g.Since, g.Time) }

func (g *Gap) to() event.Time { return cmp.Or(g.Until, g.Time) }

func (g *Gap) filled() bool { return g.Recovered > 0 }

// troubledSince returns the start of each quarter of an hour that has a gap.
func (v *View) troubledSince(since event.Time) (quarters []event.Time, err error) {
	if local, ok := v.Source.(*ledger.Reader); ok { // which need not sum everything to tell
		return local.Troubled(since)
	}
	err = v.Totals(ledger.Query{Since: since}, func(s *ledger.Slice) {
		if s.Troubles > 0 {
			quarters = append(quarters, s.Start)
		}
	})
	return quarters, err
}

// gapsAmong returns those that match where and touch a period, oldest first.
func (v *View) gapsAmong(where ledger.Query, since, until event.Time) (gaps []*Gap, err error) {
	where.Actions = []string{"health"}
	for found, err := range v.Events(where) {
		if err != nil {
			return nil, err
		}
		if found.Health == nil || found.Evidence.Attestation == event.Claimed {
			continue
		}
		g := &Gap{Event: found.Info.ID, Time: found.Time, Action: found.Info.Action, Session: found.Session.ID, Health: *found.Health}
		if verb, object := describe(found.Event); g.to() >= since && (until == 0 || g.from() < until) {
			g.Summary, gaps = verb+" in "+object, append(gaps, g)
		}
	}
	return gaps, nil
}

// gaps returns those recorded in these quarters of an hour that touch a period, oldest first.
func (v *View) gaps(quarters []event.Time, since, until event.Time) (gaps []*Gap, err error) {
	slices.Sort(quarters)
	for _, start := range slices.Compact(quarters) {
		more, err := v.gapsAmong(ledger.Query{Since: start, Until: start + 15*event.Minute}, since, until)
		if err != nil {
			return nil, err
		}
		gaps = append(gaps, more...)
	}
	for _, g := range gaps {
		if err := v.fill(g); err != nil {
			return nil, err
		}
	}
	return gaps, nil
}

// gapsTouching returns those of q's period and gateways. A gap belongs to nobody, so no other filter applies.
func (v *View) gapsTouching(q ledger.Query) ([]*Gap, error) {
	if v.Fleet { // which finds an action sooner than it sums
		return v.gapsAmong(ledger.Query{Since: q.Since, Gateways: q.Gateways}, q.Since, q.Until)
	}
	troubled, err := v.troubledSince(q.Since)
	if err != nil {
		return nil, err
	}
	return v.gaps(troubled, q.Since, q.Until)
}

// GapNotes says how many gaps in a gateway's record touch q's period, if any do.
func (v *View) GapNotes(q ledger.Query) ([]string, error) {
	gaps, err := v.gapsTouching(q)
	gaps = slices.DeleteFunc(gaps, func(g *Gap) bool {
		return g.Action != event.Gap || g.Component == "sink" || g.Component == "enrichment"
	})
	if len(gaps) == 0 {
		return nil, err
	}
	return []string{Count(int64(len(gaps)), "gap") + " in the recording may hide more calls: 'clawtrail coverage' says what was recovered"}, err
}

// fill finds what the stores supplied for the time of a gap in the plugin's record.
func (v *View) fill(g *Gap) (err error) {
	if g.Filling = "not filled"; g.Component != event.Plugin.String() {
		return nil
	} else if g.Since == 0 {
		g.Filling = "its start is not known, so what filled it is not either"
		return nil
	}
	err = v.Totals(ledger.Query{Since: g.Since, Until: g.to() + 1}, func(s *ledger.Slice) { g.Recovered += recovered(s) })
	if g.Filling = "nothing from that time was recovered from the stores"; g.filled() {
		g.Filling = "filled from the stores: " + Count(g.Recovered, "action")
	}
	return err
}
