package recorder

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// drainTime is how long a connection may go on delivering after the recorder is told to stop.
const drainTime = 500 * time.Millisecond

// ErrParentGone is the cause with which to end Serve's context when the gateway that started it has exited.
var ErrParentGone = errors.New("the gateway has exited")

// serveLedger records until ctx ends, or the ledger must be opened again.
func serveLedger(ctx context.Context, o Options, down *outage) (err error) {
	r, err := takeOver(ctx, o)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	ctx, r.reopen = context.WithCancelCause(ctx)
	defer r.reopen(nil)
	r.ingest, r.outage = newIngest(r), down
	if err := r.startPolicy(); err != nil {
		return err
	}

	control, err := home.Listen(ctx, o.Home.Control())
	if err != nil {
		return err
	}
	defer control.Close()
	producers, err := r.listen(ctx)
	if err != nil {
		return err
	}
	defer producers.Close()
	if err := r.report(ownEvent(event.RecorderStarted, event.Now())); err != nil {
		return fmt.Errorf("cannot write the ledger: %w", err)
	}
	o.Log.Info("recording", "home", o.Home)
	defer r.startSinks()()

	var services sync.WaitGroup
	services.Go(r.startOTLP(ctx))
	services.Go(func() { accept(ctx, producers, r.ingest.serve) })
	services.Go(func() { accept(ctx, control, r.serveControl) })
	services.Go(func() {
		r.every(ctx, 10*time.Second, "looking for vanished producers", func() error { return r.ingest.reap(false) })
	})
	services.Go(func() { r.serveIntake(ctx) })
	if o.Apart == (Apart{}) {
		services.Go(func() { r.follow(ctx) })
	}
	services.Go(func() { r.retain(ctx) })
	services.Wait()
	if cause := context.Cause(ctx); ledger.Broken(cause) || errors.Is(cause, errRestoring) {
		return cause
	}
	if o.Apart == (Apart{}) {
		r.lastPass(ctx)
	}

	return errors.Join(
		r.ingest.reap(errors.Is(context.Cause(ctx), ErrParentGone)),
		r.report(ownEvent(event.RecorderStopped, event.Now())),
	)
}

// takeOver opens the ledger, and asks a command that holds it for a job to make way.
func takeOver(ctx context.Context, o Options) (*Recorder, error) {
	for patience := time.Now().Add(2 * time.Second); ; {
		r, err := Open(o)
		if !errors.Is(err, ledger.ErrLocked) {
			return r, err
		}
		switch asked := ask(ctx, o.Home, request{Job: yieldJob}, nil); {
		case asked == nil:
			patience = time.Now().Add(time.Minute)
		case !errors.Is(asked, errNobody) || time.Now().After(patience):
			return nil, err
		}
		if err := sleep(ctx, 20*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

// accept serves each connection until ctx ends, and returns when all are done.
func accept(ctx context.Context, listener net.Listener, serve func(context.Context, net.Conn)) {
	var open sync.WaitGroup
	defer open.Wait()
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	slots := make(chan struct{}, maxConnections)
	for {
		conn, err := listener.Accept()
		if err != nil {
			if sleep(ctx, 100*time.Millisecond) != nil {
				return
			}
			continue // out of descriptors, for now
		}
		select {
		case slots <- struct{}{}:
			open.Go(func() {
				defer func() { conn.Close(); <-slots }()
				defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now().Add(drainTime)) })()
				serve(ctx, conn)
			})
		default:
			conn.Close()
		}
	}
}

// every runs task at an interval until ctx ends. It logs a failure when it differs from the last.
func (r *Recorder) every(ctx context.Context, interval time.Duration, what string, task func() error) {
	last := ""
	for sleep(ctx, interval) == nil {
		err := task()
		if err != nil && err.Error() != last && ctx.Err() == nil {
			r.Log.Error(what, "error", err)
		}
		last = fmt.Sprint(err)
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
