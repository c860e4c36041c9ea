package recorder

import (
	"context"
	"errors"
	"sync"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/forward"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// startSinks feeds each sink and webhook until stop is called, which gives them a moment for the last records.
func (r *Recorder) startSinks() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	origin := r.origin()
	var running sync.WaitGroup
	for i := range r.settings.Sinks {
		running.Go(func() { forward.New(&r.settings.Sinks[i], origin).Run(ctx) })
	}
	for _, webhook := range r.settings.Alerts.Forwarders(origin, r.settings.Prices) {
		running.Go(func() { webhook.Run(ctx) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

func (r *Recorder) origin() *forward.Origin {
	return &forward.Origin{Dir: string(r.Home), HashKey: r.writer.HashKey(), Endpoint: r.endpoint, Save: r.saveSink, Erasures: r.erasures, Log: r.Log}
}

func (r *Recorder) erasures() (s ledger.Erasures, err error) {
	err = r.withWriter(func(w *ledger.Writer) error { s = w.Erasures(); return nil })
	return s, err
}

func (r *Recorder) saveSink(key string, state forward.State, events ...*event.Event) error {
	feed := r.NewFeed()
	return errors.Join(feed.Do(func(c *correlate.Correlator) {
		*correlate.Edit[forward.State](c, key) = state
		for _, e := range events {
			c.Emit(e)
		}
	}), feed.Wait())
}
