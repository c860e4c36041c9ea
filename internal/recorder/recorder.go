// Package recorder is the one writer of a ledger. It takes what the sources
// saw through the correlator and the redactor, and commits it in groups.
//
// [Serve] runs it until it is stopped. [Run] has one job done, by the running
// recorder or else by the calling process.
package recorder

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/openclaw"
	"github.com/clawtrail/clawtrail/internal/redact"
	"github.com/clawtrail/clawtrail/internal/rules"
)

// Options says what to record and where.
type Options struct {
	Home    home.Dir
	Gateway openclaw.Gateway
	Log     *slog.Logger // never gets recorded text
	Apart   Apart        // if it is set, Serve leaves Gateway alone
}

// Recorder holds a ledger's lock and writes it.
type Recorder struct {
	Options
	settings *home.Settings
	redactor *redact.Redactor
	endpoint event.Endpoint

	// mu orders the correlator's outputs into the queue.
	mu            sync.Mutex
	correlator    *correlate.Correlator
	detector      *rules.Detector
	reader        *ledger.Reader // the correlator's
	era           int64          // in which the correlator was made
	last          *group         // the latest in the queue
	lastForgotten *group         // the latest when the correlator last forgot

	// failures counts failed commits. Each voids all that was built on it.
	failures atomic.Int64
	failure  atomic.Pointer[error] // the latest
	queue    chan *group
	hurry    chan struct{} // somebody waits for a commit
	stopped  chan struct{}
	writer   *ledger.Writer // belongs to the goroutine that empties the queue
	outage   *outage        // and so does this

	unwritable atomic.Bool // the last commit could not be written

	syncer chan *syncer
	otlp   otlpService
	judge  *judge                  // nil unless serving with the policy on
	ingest *ingest                 // nil unless serving
	reopen context.CancelCauseFunc // has Serve close the ledger and open it again; nil unless serving
}

// Open takes the ledger's lock, or returns ledger.ErrLocked.
func Open(o Options) (*Recorder, error) {
	settings, err := o.Home.Settings()
	if err != nil {
		return nil, err
	}
	writer, err := ledger.OpenWriter(string(o.Home))
	if err != nil {
		return nil, err
	}
	reader, err := ledger.Open(string(o.Home))
	if err != nil {
		return nil, errors.Join(err, writer.Close())
	}
	hostname, _ := os.Hostname() // absent if unknown
	r := &Recorder{
		Options: o, settings: settings, reader: reader, writer: writer,
		redactor: redact.New(settings.Settings, writer.HashKey()),
		endpoint: event.Endpoint{Hostname: hostname, OS: runtime.GOOS},
		queue:    make(chan *group, queueLength), hurry: make(chan struct{}, 1), stopped: make(chan struct{}), syncer: newSyncer(),
	}
	r.outage, writer.FilterState = new(outage), forget
	go r.write()
	if err := cmp.Or(reader.CacheLittle(), r.recordSettings()); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Close commits what is queued and releases the ledger. No feed may be in use.
func (r *Recorder) Close() error {
	close(r.queue)
	<-r.stopped
	return errors.Join(r.reader.Close(), r.writer.Close())
}

// report records an event about the recorder or the record, and waits for the commit.
func (r *Recorder) report(e *event.Event) error {
	feed := r.NewFeed()
	if err := feed.Do(func(c *correlate.Correlator) { c.Emit(e) }); err != nil {
		return err
	}
	return feed.Wait()
}

// ownEvent returns an event about the recorder or the record. The parts tell it from others of that instant.
func ownEvent(action event.Action, at event.Time, parts ...string) *event.Event {
	return &event.Event{
		Time: at, Evidence: event.Evidence{Sources: event.Recorder},
		Info: event.Info{Action: action, ID: event.NewID(at, append(parts, string(action))...)},
	}
}
