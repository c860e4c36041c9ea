package recorder

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

var errRestoring = errors.New("the ledger is being restored")

// Serve records until ctx ends. It waits out a full disk, and sets a broken
// ledger aside to go on in a new one. It returns ledger.ErrLocked if another recorder is running.
func Serve(ctx context.Context, o Options) error {
	var (
		down     outage
		setAside time.Time
	)
	for {
		switch err := serveLedger(ctx, o, &down); {
		case ctx.Err() != nil:
			return err
		case errors.Is(err, errRestoring):
		case ledger.Broken(err) && time.Since(setAside) > time.Minute: // a disk that breaks each new one needs a person
			folder, failed := ledger.SetAside(string(o.Home), err)
			if failed != nil {
				return errors.Join(err, failed)
			}
			o.Log.Error("the ledger cannot be continued: it is kept, and a new one begun", "error", err, "kept", folder)
			down, setAside = outage{}, time.Now()
		case ledger.Unwritable(err):
			down.begin(o, err)
			if sleep(ctx, time.Second) != nil {
				return err
			}
		default:
			return err
		}
	}
}

// An outage is a time in which the ledger cannot be written. Its zero value is none.
type outage struct {
	since event.Time
	cause error
}

func (down *outage) begin(o Options, cause error) {
	if down.since == 0 {
		*down = outage{event.Now(), cause}
		o.Log.Error("cannot write the ledger, and will go on when it can be written: is the disk full?", "home", o.Home, "error", cause)
	}
}

// commit writes batches, behind the record of an outage that this ends.
func (r *Recorder) commit(batches iter.Seq2[*ledger.Batch, error]) error {
	if r.outage.since != 0 {
		now := event.Now()
		e := ownEvent(event.Gap, now, "unwritable")
		e.Severity, e.Endpoint = event.SeverityHigh, r.endpoint
		e.Health = &event.Health{Component: "recorder", Reason: "ledger_unwritable", Since: r.outage.since, Until: now}
		e.Message = fmt.Sprintf("the ledger could not be written (%v); what its sources could hold on to follows", r.outage.cause)
		entry, err := r.encode(new(ledger.Encoder), e)
		if err != nil {
			return err
		}
		held := batches
		batches = func(yield func(*ledger.Batch, error) bool) {
			if yield(&ledger.Batch{Entries: []ledger.Entry{entry}}, nil) {
				held(yield)
			}
		}
	}
	err := r.writer.CommitAll(batches)
	r.unwritable.Store(ledger.Unwritable(err))
	if err == nil && r.outage.since != 0 {
		*r.outage = outage{}
		r.Log.Info("the ledger can be written again")
	} else if ledger.Unwritable(err) {
		r.outage.begin(r.Options, err)
	}
	return err
}

// fail voids all that was built on a step that failed. A recorder whose ledger is broken starts again.
func (r *Recorder) fail(err error) {
	r.failure.Store(&err)
	r.failures.Add(1)
	if r.reopen != nil && ledger.Broken(err) {
		r.reopen(err)
	}
}

// voided is the error of a step that was built on one that failed.
func (r *Recorder) voided() error {
	return fmt.Errorf("an earlier write to the ledger failed: %w", *r.failure.Load())
}
