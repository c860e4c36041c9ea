package recorder

import (
	"errors"
	"maps"
	"slices"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// Settle has the correlator finish what waited for OpenClaw's stores, which
// must have been read as they stood at the time through.
func (r *Recorder) Settle(through event.Time) error {
	// One answer can raise the next question, as with a subagent's subagents.
	const rounds = 4
	feed := r.NewFeed()
	for range rounds {
		var sessions []string
		if err := feed.Do(func(c *correlate.Correlator) { sessions = c.Unsettled(through) }); err != nil || len(sessions) == 0 {
			return err
		}
		// A few sessions a step, so that live events get their turn.
		for len(sessions) > 0 {
			n := min(len(sessions), 32)
			if err := feed.Do(func(c *correlate.Correlator) {
				if r.last.wait() == nil {
					for _, session := range sessions[:n] {
						c.Settle(session, history{r.reader}, through)
					}
				}
			}); err != nil {
				return err
			}
			sessions = sessions[n:]
		}
		if err := feed.Wait(); err != nil {
			return err
		}
	}
	return nil
}

func (r *Recorder) forgetRuns() error {
	var listErr error
	feed := r.NewFeed()
	err := feed.Do(func(c *correlate.Correlator) {
		var saved map[string][]byte
		saved, listErr = r.reader.States(correlate.RunPrefix)
		c.ForgetRuns(slices.Collect(maps.Keys(saved)))
	})
	return errors.Join(err, listErr, feed.Wait())
}

type history struct{ reader *ledger.Reader }

func (h history) Find(f correlate.Filter) ([]*event.Event, error) {
	q := ledger.Query{Since: f.Since, Limit: f.Limit, Newest: !f.Oldest, Sources: ^(event.Intake | event.OTLP),
		IDs: listOf(f.ID), Sessions: listOf(f.Session), Runs: listOf(f.Run), Actions: listOf(string(f.Action))}
	if f.Until != 0 {
		q.Until = f.Until + 1
	}
	return h.reader.Collect(q)
}

func listOf[T comparable](value T) []T {
	if value == *new(T) {
		return nil
	}
	return []T{value}
}
