package forward

import (
	"context"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// Watcher is a sink that tells of what is new, rather than copy the ledger. It gets one message at a time.
type Watcher interface {
	Sink
	// Tick follows each round that succeeded, an empty one too.
	Tick(ctx context.Context) error
	// Remember sets the Memory and Delivered that are saved with the cursor.
	Remember(*State)
}

// Watch returns a forwarder to the Watcher that open makes from its saved state, at first and
// after each failure. A new name starts at the ledger's end, as that stands now.
func Watch(name string, o *Origin, open func(*ledger.Reader, State) (Watcher, error)) *Forwarder {
	f := New(&Config{Name: name, Content: event.Redacted, SkipHistory: true, Interval: defaultInterval, MaxEvent: leastBatch}, o)
	f.openSink = func() (Sink, error) { return open(f.reader, f.state) }
	if f.open() != nil {
		f.close() // Run meets it again, and reports it
	}
	return f
}

func (f *Forwarder) remember(state *State) {
	if w, ok := f.sink.(Watcher); ok {
		w.Remember(state)
	}
}

func (f *Forwarder) tick(ctx context.Context) error {
	w, ok := f.sink.(Watcher)
	if !ok {
		return nil
	}
	state, err := f.state, w.Tick(ctx)
	if w.Remember(&state); err == nil {
		f.backoff, state.FailingSince, state.NotBefore = 0, 0, 0
	}
	if state != f.state {
		if err := f.save(state); err != nil {
			return err
		}
	}
	return err
}
