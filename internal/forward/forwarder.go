package forward

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/goccy/go-json/v2"
	"golang.org/x/mod/sumdb/note"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/redact"
)

// StatePrefix and a sink's name make the key of its State in the ledger.
const StatePrefix = "sink/"

const (
	checkpointEvery = event.Minute
	firstBackoff    = 500 * time.Millisecond
	longestBackoff  = 30 * time.Second
	// lastRoundTime is how long a sink may hold up the recorder's exit.
	lastRoundTime = 1500 * time.Millisecond
)

// State is what is saved of a sink.
type State struct {
	Position  int64      `json:"position"`           // the last record that it is done with
	Witnessed int64      `json:"witnessed,omitzero"` // the size of the last checkpoint that it got
	Delivered event.Time `json:"delivered,omitzero"` // when it last got anything
	// Skipped is the first record that was erased before its turn, until the erasures for it have gone out.
	Skipped int64 `json:"skipped,omitzero"`

	Error        string     `json:"error,omitzero"` // the last one, which stays when the sink recovers
	FailingSince event.Time `json:"failing_since,omitzero"`
	NotBefore    event.Time `json:"not_before,omitzero"` // as the service asked

	Rejected      int64      `json:"rejected,omitzero"`
	RejectedAt    event.Time `json:"rejected_at,omitzero"`
	LastRejection string     `json:"last_rejection,omitzero"`

	Began  event.Time `json:"began,omitzero"`  // when it skipped the history
	Memory string     `json:"memory,omitzero"` // a Watcher's own
}

// ReadState returns the state of the sink with that name, and whether it has ever run.
func ReadState(reader *ledger.Reader, name string) (state State, known bool, err error) {
	saved, err := reader.State(StatePrefix + name)
	if saved != nil {
		err = json.Unmarshal(saved, &state)
	}
	return state, saved != nil, err
}

// Origin is the ledger that is forwarded.
type Origin struct {
	Dir      string
	HashKey  []byte
	Endpoint event.Endpoint
	// Save commits a sink's state, in one transaction with any events.
	Save func(key string, state State, events ...*event.Event) error
	// Erasures returns the ledger's erasures so far.
	Erasures func() (ledger.Erasures, error)
	Log      *slog.Logger
}

// path finds a file that a setting names.
func (o *Origin) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(o.Dir, name)
}

// PublicKey returns the key of the ledger's checkpoints, which bears its name.
func (o *Origin) PublicKey() (note.Verifier, error) {
	return ledger.ReadPublicKey(o.path(ledger.PublicKeyName))
}

// Forwarder feeds one sink.
type Forwarder struct {
	config   *Config
	origin   *Origin
	openSink func() (Sink, error)
	metadata *redact.Redactor
	maxBatch atomic.Int64 // falls when the service finds a batch too large

	// A failure closes these, so that the next try starts from what was saved.
	reader *ledger.Reader
	key    note.Verifier
	sink   Sink
	state  State

	checkpointed event.Time
	settleTime   time.Duration // what the last flush and save took
	backoff      time.Duration // zero unless the last round failed
}

// New returns a forwarder for a sink of completed Destinations.
func New(c *Config, o *Origin) *Forwarder {
	f := &Forwarder{config: c, origin: o, metadata: redact.New(redact.Settings{Content: event.Metadata}, o.HashKey)}
	f.openSink = func() (Sink, error) {
		k, err := c.kind()
		if err != nil {
			return nil, err
		}
		return k.open(c, o)
	}
	f.maxBatch.Store(int64(c.MaxBatch))
	return f
}

// Run forwards until ctx ends, and then briefly goes on to deliver the rest.
// It asks the ledger's size once an interval, so the writer never waits for it.
func (f *Forwarder) Run(ctx context.Context) {
	defer f.close()
	work, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastRoundTime, stop) })()
	for {
		last, pause := ctx.Err() != nil, f.config.Interval.Duration
		err := f.open()
		if wait := time.Until(f.state.NotBefore.Std()); err == nil && wait > 0 {
			pause = wait
		} else if err == nil {
			from := f.state.Position
			if err = f.round(work, last); err == nil {
				err = f.tick(work)
			}
			if err == nil && f.state.Position-from > maxBatchItems {
				f.close()
				debug.FreeOSMemory() // an idle recorder would keep a catch-up's memory for minutes
			}
		}
		if last || work.Err() != nil {
			return
		}
		if err != nil {
			pause = f.fail(err)
		}
		if sleep(ctx, pause) != nil && err != nil {
			return
		}
	}
}

func (f *Forwarder) open() error {
	if f.sink != nil {
		return nil
	}
	var err error
	if f.reader, err = ledger.Open(f.origin.Dir); err != nil {
		return err
	}
	state, known, err := ReadState(f.reader, f.config.Name)
	if err == nil && !known && f.config.SkipHistory {
		state.Began = event.Now()
		if state.Position, err = f.reader.Size(); err == nil {
			err = f.save(state)
		}
	}
	if err != nil {
		f.close()
		return err
	}
	f.state = state
	if f.key, err = f.origin.PublicKey(); err != nil {
		return err
	}
	sink, err := f.openSink()
	if err == nil {
		f.sink = sink
	}
	return err
}

func (f *Forwarder) close() {
	if f.sink != nil {
		f.sink.Close()
	}
	if f.reader != nil {
		f.reader.Close()
	}
	f.sink, f.reader = nil, nil
}

func (f *Forwarder) save(state State, events ...*event.Event) error {
	err := f.origin.Save(StatePrefix+f.config.Name, state, events...)
	if err == nil {
		f.state = state
	}
	return err
}

// fail reports err unless it is the same as before, and returns how long to wait.
func (f *Forwarder) fail(err error) time.Duration {
	defer f.close()
	f.backoff = min(max(2*f.backoff, firstBackoff), longestBackoff)
	pause := f.backoff/2 + rand.N(f.backoff/2)

	state, said := f.state, ""
	state.Error, state.FailingSince = err.Error(), cmp.Or(state.FailingSince, event.Now())
	if answer, ok := errors.AsType[*ServiceError](err); ok {
		if said = answer.Said; answer.RetryAfter > 0 {
			pause, state.NotBefore = max(pause, answer.RetryAfter), event.At(time.Now().Add(answer.RetryAfter))
		}
	}
	if state.Error != f.state.Error || f.state.FailingSince == 0 {
		f.origin.Log.Error("forwarding", "sink", f.config.Name, "error", err, "answer", said)
	}
	if state != f.state && f.reader != nil {
		_ = f.save(state) // a ledger that cannot be written has its own reports
	}
	return pause
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
