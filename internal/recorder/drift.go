package recorder

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/openclaw"
)

const (
	driftInterval = 30 * event.Second
	// All that belongs to a run is sent and stored within this of its end.
	runAftermath = 5 * event.Second
	// DriftSilence is how long one boot's drift of one signal is not raised again.
	DriftSilence = event.Day
)

// driftCheck is what one look for drift leaves for the next.
type driftCheck struct {
	at        event.Time
	connected map[string]int64 // the boots that were, each with its Seq
}

// checkDrift raises the signals that a gateway's plugin owes. The gateway's stores must have been read as they stood at the time through.
func (r *Recorder) checkDrift(before *driftCheck, through event.Time) error {
	if through-before.at < driftInterval {
		return nil
	}
	reader, err := ledger.Open(string(r.Home)) // the correlator's would hold live events back
	if err != nil {
		return err
	}
	defer reader.Close()
	all, err := producers(reader)
	if err != nil {
		return err
	}
	now, feed := driftCheck{through, map[string]int64{}}, r.NewFeed()
	for _, p := range all {
		if !p.Gateway {
			continue
		}
		delivered := p.Heard
		if r.ingest != nil && !p.Gone {
			if connected, _ := r.ingest.silence(p.Boot); connected {
				now.connected[p.Boot] = p.Seq
				// A plugin that has sent nothing since the last look had no backlog then.
				if seq, was := before.connected[p.Boot]; was && seq == p.Seq {
					delivered = max(delivered, before.at)
				}
			}
		}
		watch := correlate.Watch{Profile: event.ProfileOf(event.Plugin, p.Version), Checked: p.Checked,
			Since: max(p.FirstSeen, p.LastBreak+1), Until: min(delivered, through) - runAftermath}
		drifts, last, err := watch.Drifts(history{reader})
		if err == nil && last != 0 {
			feed.Version = p.Version
			err = feed.Do(func(c *correlate.Correlator) {
				correlate.Edit[Producer](c, producerPrefix+p.Boot).drift(c, drifts, last)
			})
		}
		if err != nil {
			return err
		}
	}
	*before = now
	return feed.Wait()
}

// drift records those of drifts that are news, from the runs that ended up to checked.
func (p *Producer) drift(c *correlate.Correlator, drifts []correlate.Drift, checked event.Time) {
	p.Checked = checked
	for _, d := range drifts {
		last := p.Drifts[d.Signal]
		if last.Latest = d.Until; d.Until-last.Raised >= DriftSilence {
			last.Raised = d.Until
			e := ownEvent(event.CapabilityDrift, d.Until, p.Boot, string(d.Signal))
			e.Health = &event.Health{Component: "plugin", Reason: string(d.Signal), Count: &d.Seen, Expected: d.Expected, Since: d.Since, Until: d.Until}
			e.Severity, e.Message = event.SeverityHigh, fmt.Sprintf("the plugin was connected and lost nothing, but reported %d of %d %ss",
				d.Seen, d.Expected, strings.NewReplacer("_", " ", string(event.SignalReply), "model call").Replace(string(d.Signal)))
			c.Emit(e)
		}
		if p.Drifts == nil {
			p.Drifts = map[event.Signal]Drifted{}
		}
		p.Drifts[d.Signal] = last
	}
}

// Drifted says when a signal last failed to arrive, and when that was last recorded.
type Drifted struct {
	Latest event.Time `json:"latest"`
	Raised event.Time `json:"raised"`
}

// StoredAfter returns the time of an entry that the gateway stored after t, imported or not, or zero if there is none.
func StoredAfter(ctx context.Context, gateway openclaw.Gateway, reader *ledger.Reader, t event.Time) (found event.Time, err error) {
	cursors, err := readCursors(reader)
	if err != nil {
		return 0, err
	}
	errFound := errors.New("found")
	read, err := gateway.ReadStores(ctx, cursors, event.Now(), func(c *openclaw.Chunk) error {
		if found = max(found, c.Parse().Latest()); found > t {
			return errFound
		}
		return nil
	})
	for _, store := range cursors.Stores() {
		if slices.Contains(read.Stores, store.Path) {
			found = max(found, store.Latest)
		}
	}
	if found > t {
		return found, nil
	}
	return 0, err
}
