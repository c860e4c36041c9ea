package recorder

import (
	"context"
	"errors"
	"runtime/debug"
	"slices"
	"time"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/openclaw"
)

// After a pass that read this much, memory goes back to the system.
const bigImport = 8 << 20

// Sync is the job of importing what OpenClaw has stored.
type Sync struct {
	From string // the absolute path of a state directory; empty for the recorder's own gateway
}

// SyncReport says how far a Sync has come.
type SyncReport struct {
	Bytes   int64 // of entries, read in this pass
	Entries int64
	// Stores is set in the last report, with each store that was looked at.
	Stores []SyncedStore
}

// SyncedStore is a store after a pass.
type SyncedStore struct {
	openclaw.Store
	New int64 `json:"new_entries"`
}

// ReadStores returns what has been read from each of OpenClaw's stores, and when.
func ReadStores(reader *ledger.Reader) ([]openclaw.Store, error) {
	cursors, err := readCursors(reader)
	return cursors.Stores(), err
}

func readCursors(reader *ledger.Reader) (openclaw.Cursors, error) {
	saved, err := reader.States(openclaw.CursorPrefix)
	if err != nil {
		return nil, err
	}
	return openclaw.DecodeCursors(saved)
}

// syncer is what one pass leaves for the next. Whoever has taken it from its channel may run a pass.
type syncer struct {
	cursors openclaw.Cursors // nil until they have been read
	era     int64
	drift   driftCheck
	swept   event.Time // when old runs were last forgotten
}

func newSyncer() chan *syncer {
	turn := make(chan *syncer, 1)
	turn <- new(syncer)
	return turn
}

var _ Job[SyncReport] = Sync{}

// Name implements [Job].
func (Sync) Name() string { return "sync" }

// Run implements [Job].
func (job Sync) Run(ctx context.Context, r *Recorder, report func(SyncReport)) error {
	return job.repeat(report, func() (SyncReport, bool, error) { return r.sync(ctx, r.Gateway.At(job.From), report) })
}

func (Sync) repeat(report func(SyncReport), pass func() (SyncReport, bool, error)) error {
	for tries := 1; ; tries++ {
		// A pass that met a file being renamed is repeated, for its new name.
		last, complete, err := pass()
		if err != nil {
			return err
		}
		if complete || tries == 3 || slices.ContainsFunc(last.Stores, func(s SyncedStore) bool { return len(s.Errors) > 0 }) {
			report(last)
			return nil
		}
	}
}

// sync makes one pass over a gateway's stores.
func (r *Recorder) sync(ctx context.Context, gateway openclaw.Gateway, progress func(SyncReport)) (report SyncReport, complete bool, err error) {
	var s *syncer
	select {
	case s = <-r.syncer:
		defer func() { r.syncer <- s }()
	case <-ctx.Done():
		return report, false, ctx.Err()
	}
	feed, start := r.NewFeed(), event.Now()
	if s.cursors == nil || s.era != feed.era {
		r.mu.Lock()
		s.cursors, err = readCursors(r.reader)
		r.mu.Unlock()
		if s.era = feed.era; err != nil {
			return report, false, err
		}
	}

	im := importing{feed: feed, progress: progress, reported: time.Now(), news: map[string]int64{}}
	found, err := im.read(ctx, gateway, s.cursors, start)
	if err != nil {
		s.cursors = nil
		return report, false, err
	}
	for place, cursor := range im.Changed {
		s.cursors.Set(place, cursor)
	}

	report, reach, own := im.SyncReport, event.Time(0), gateway.StateDir == r.Gateway.StateDir
	if report.Stores, reach = syncedStores(s.cursors, found, im.news); !own {
		start = min(start, reach)
	}
	if found.Complete {
		err = r.afterPass(s, start, own)
	}
	err = errors.Join(err, r.withdrawStandIns())
	if report.Bytes >= bigImport && r.ingest != nil {
		r.release()
	}
	return report, found.Complete, err
}

// syncedStores describes the stores that a pass looked at. If they are a backup, they say nothing of what came after reach.
func syncedStores(cursors openclaw.Cursors, found openclaw.Outcome, news map[string]int64) (stores []SyncedStore, reach event.Time) {
	for _, store := range cursors.Stores() {
		if slices.Contains(found.Stores, store.Path) {
			stores, reach = append(stores, SyncedStore{store, news[store.Path]}), max(reach, store.Latest)
		}
	}
	return stores, reach + event.Minute
}

// afterPass does what waited for the stores, the gateway's own or a backup, to be read as they stood at the time through.
func (r *Recorder) afterPass(s *syncer, through event.Time, own bool) error {
	if err := r.Settle(through); err != nil || !own {
		return err
	}
	if through-s.swept > event.Hour {
		if err := r.forgetRuns(); err != nil {
			return err
		}
		s.swept = through
	}
	return r.checkDrift(&s.drift, through)
}

// release gives back the memory that an import or a busy spell took.
func (r *Recorder) release() {
	_ = r.withWriter((*ledger.Writer).Release) // which drops the correlator's cache too; a failure only costs memory
	debug.FreeOSMemory()
	debug.FreeOSMemory() // pools empty at the second collection
}
