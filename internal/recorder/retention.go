package recorder

import (
	"context"
	"errors"
	"time"

	"github.com/clawtrail/clawtrail/internal/ledger"
)

var (
	_ Job[ledger.Pruned] = Prune{}
	_ Job[ledger.Erased] = Erase{}
	_ Job[int64]         = Reindex{}
	_ Job[struct{}]      = FinishRestore{}
)

// Prune is the job of removing old events.
type Prune struct{ ledger.Pruning }

// Name implements [Job].
func (Prune) Name() string { return "prune" }

// Run implements [Job].
func (job Prune) Run(ctx context.Context, r *Recorder, report func(ledger.Pruned)) error {
	return r.keep(func(k ledger.Keeper) error {
		done, err := k.Prune(ctx, job.Pruning)
		report(done)
		return err
	})
}

// Erase is the job of erasing a person, a session or a secret.
type Erase struct{ ledger.Erasure }

// Name implements [Job].
func (Erase) Name() string { return "erase" }

// Run implements [Job].
func (job Erase) Run(ctx context.Context, r *Recorder, report func(ledger.Erased)) error {
	return r.keep(func(k ledger.Keeper) error {
		done, err := k.Erase(ctx, job.Erasure)
		if err == nil && !job.DryRun {
			inSinks, sinkErr := r.origin().ClearFiles(r.settings.Sinks)
			inCapture, captureErr := r.clearCapture()
			done.Lines, err = inSinks+inCapture, errors.Join(sinkErr, captureErr)
		}
		report(done)
		return err
	})
}

// Reindex is the job of rebuilding the index. It reports the number of events.
type Reindex struct{}

// Name implements [Job].
func (Reindex) Name() string { return "reindex" }

// Run implements [Job].
func (Reindex) Run(_ context.Context, r *Recorder, report func(int64)) error {
	return r.withWriter(func(w *ledger.Writer) error {
		events, err := w.Reindex()
		report(events)
		return err
	})
}

// FinishRestore is the job of putting a staged backup in the ledger's place,
// and erasing from it what was erased since it was made.
type FinishRestore struct{}

// Name implements [Job].
func (FinishRestore) Name() string { return "restore" }

// Run implements [Job].
func (FinishRestore) Run(ctx context.Context, r *Recorder, _ func(struct{})) error {
	if r.reopen != nil && ledger.HasStaged(string(r.Home)) {
		r.reopen(errRestoring)
		<-ctx.Done()
		return ctx.Err() // unanswered, so the command asks again
	}
	return r.keep(func(k ledger.Keeper) error { return k.Finish(ctx) })
}

// keep runs work with a keeper that lets the feeds in between its turns.
func (r *Recorder) keep(work func(ledger.Keeper) error) error {
	reader, err := ledger.Open(string(r.Home))
	if err != nil {
		return err
	}
	return errors.Join(work(ledger.Keeper{Reader: reader, Turn: r.withWriter}), reader.Close())
}

// retain prunes as the settings say, and finishes what a crash interrupted, until ctx ends.
func (r *Recorder) retain(ctx context.Context) {
	const what = "pruning or erasing"
	var aged time.Time // when it last pruned, which leaves a record each time
	round := func(k ledger.Keeper) error {
		p, err := r.settings.Prune.At(time.Now())
		size, sizeErr := k.Reader.Bytes()
		if err = errors.Join(err, sizeErr, k.Finish(ctx)); err != nil {
			return err
		}
		if size <= p.MaxSize {
			p.MaxSize = 0
		}
		p.MaxSize -= p.MaxSize / 10 // room to grow
		if p.MaxSize > 0 || p.Before > 0 && time.Since(aged) > time.Hour {
			if _, err = k.Prune(ctx, p); err == nil {
				aged = time.Now()
			}
		}
		return err
	}
	_, err := r.clearCapture()
	if err = errors.Join(err, r.keep(round)); err != nil && ctx.Err() == nil {
		r.Log.Error(what, "error", err)
	}
	r.every(ctx, time.Minute, what, func() error { return r.keep(round) })
}
