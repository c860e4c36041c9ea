package recorder

import (
	"sync"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

const (
	queueLength = 6    // groups waiting for the writer; past that, feeds wait
	maxCached   = 5000 // values of the correlator's state in each of its two generations
)

// A group is the output of one step, on its way to the ledger.
type group struct {
	era     int64
	batch   ledger.Batch
	encoder *ledger.Encoder // holds the batch's bytes
	spent   []*event.Event  // the batch's events, if nobody else holds them
	then    func(error)
	hurry   chan<- struct{}

	ready chan struct{} // closed once the batch is encoded
	done  chan struct{} // closed once it is committed or has failed
	err   error
}

var encoders = sync.Pool{New: func() any { return new(ledger.Encoder) }}

// release frees g's batch, once that is ready.
func (g *group) release() {
	if <-g.ready; g.encoder != nil {
		encoders.Put(g.encoder)
	}
	event.Recycle(g.spent)
	g.batch, g.encoder, g.spent = ledger.Batch{}, nil, nil
}

// Feed carries one producer's steps to the ledger, in order. Once a commit
// fails it refuses all further steps, so that the producer starts again from
// what was saved. It serves one goroutine at a time.
type Feed struct {
	r    *Recorder
	era  int64
	last *group
	// recycles says that the producer keeps none of its events.
	recycles bool

	// Version is the OpenClaw version to put on the events, if it is known.
	Version string
}

// NewFeed returns a feed that starts from what has been submitted so far.
func (r *Recorder) NewFeed() *Feed { return &Feed{r: r, era: r.failures.Load()} }

// Do runs step with the correlator to itself, and queues its events and state for one commit.
func (f *Feed) Do(step func(*correlate.Correlator)) error { return f.do(step, nil) }

// do also calls then, which must not block, with the outcome of the commit.
func (f *Feed) do(step func(*correlate.Correlator), then func(error)) error {
	r := f.r
	r.mu.Lock()
	defer r.mu.Unlock()
	if f.era != r.failures.Load() {
		if err := f.Wait(); err != nil {
			return err
		}
		return r.voided()
	}
	c := r.currentCorrelator(f.era)
	step(c)
	out, err := r.drain(c, f.Version)
	if err != nil {
		r.fail(err)
		return err
	}
	if len(out.Events)+len(out.State) == 0 && then == nil {
		return nil
	}
	g := &group{era: f.era, then: then, hurry: r.hurry, batch: ledger.Batch{State: out.State}, ready: make(chan struct{}), done: make(chan struct{})}
	if f.recycles {
		g.spent = out.Events
	}
	go r.prepare(g, out.Events, f.Version)
	f.last, r.last = g, g
	r.queue <- g
	return nil
}

// Wait returns once all of f's steps are on disk, or one has failed.
func (f *Feed) Wait() error { return f.last.wait() }

func (g *group) wait() error {
	if g == nil {
		return nil
	}
	select {
	case <-g.done:
		return g.err
	default:
	}
	select {
	case g.hurry <- struct{}{}:
	default: // the writer has yet to hear the last request
	}
	<-g.done
	return g.err
}

// currentCorrelator returns one whose state is the ledger's plus the queue's.
func (r *Recorder) currentCorrelator(era int64) *correlate.Correlator {
	if r.correlator == nil || r.era != era {
		_ = r.last.wait() // a failure is why the state is read again
		r.correlator, r.era, r.lastForgotten = correlate.New(r.reader), era, nil
		r.correlator.KeepPaths = r.settings.KeepsAll()
	} else if r.correlator.Cached() > maxCached && r.lastForgotten.wait() == nil {
		r.correlator.Forget()
		r.lastForgotten = r.last
	}
	return r.correlator
}

// prepare is the only way from raw text to the ledger.
func (r *Recorder) prepare(g *group, events []*event.Event, version string) {
	defer close(g.ready)
	g.encoder = encoders.Get().(*ledger.Encoder)
	g.encoder.Reset(len(events))
	g.batch.Entries = make([]ledger.Entry, len(events))
	for i, e := range events {
		r.stamp(e, version)
		if g.batch.Entries[i], g.err = r.encode(g.encoder, e); g.err != nil {
			// It would fail again each time that its source resent it.
			lost := ownEvent(event.Gap, event.Now(), e.Info.ID.String())
			lost.Severity, lost.Message = event.SeverityHigh, "an event could not be encoded"
			lost.Health = &event.Health{Component: "recorder", Reason: "unencodable", Place: e.Info.ID.String(), Count: new(int64(1))}
			if g.batch.Entries[i], g.err = r.encode(g.encoder, lost); g.err != nil {
				return
			}
		}
	}
}

func (r *Recorder) encode(encoder *ledger.Encoder, e *event.Event) (entry ledger.Entry, err error) {
	defer func() {
		if recover() != nil {
			err = errPanic
		}
	}()
	r.redactor.Apply(e)
	return encoder.NewEntry(e)
}

// stamp says where e was recorded.
func (r *Recorder) stamp(e *event.Event, version string) {
	if !e.IsPatch() {
		e.Endpoint, e.Harness.Version = r.endpoint, version
	}
	if e.Info.Action == event.SessionStarted && e.Harness.Profile == "" && e.Evidence.Sources&(event.Plugin|event.Poll) != 0 {
		e.Harness.Profile = event.ProfileDigest(e.Evidence.Sources, version)
	}
}

// withWriter runs task between two commits, with all feeds held back.
func (r *Recorder) withWriter(task func(*ledger.Writer) error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = r.last.wait() // its feed hears of a failure
	r.correlator = nil
	return task(r.writer)
}
