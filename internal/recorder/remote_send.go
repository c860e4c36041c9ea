package recorder

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/goccy/go-json/jsontext"
	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/openclaw"
)

// Remote is a recorder under another account, as the gateway's account reaches it. It serves one goroutine at a time.
type Remote struct {
	Options // without a home
	Socket  string

	conn    net.Conn // nil until a pass needs it, and after a failure
	out     *bufio.Writer
	in      *jsontext.Decoder
	cursors openclaw.Cursors
	reading time.Duration // what the last pass took to read the stores
}

// Close ends the connection. The next pass makes another.
func (r *Remote) Close() {
	if r.conn != nil {
		r.conn.Close()
		r.conn = nil
	}
}

// Sync does job, and reports as Run does.
func (r *Remote) Sync(ctx context.Context, job Sync, report func(SyncReport)) error {
	return job.repeat(report, func() (SyncReport, bool, error) { return r.sync(ctx, r.Gateway.At(job.From), report) })
}

// Follow sends the gateway's history, and then what it goes on storing, until ctx ends. It outlasts the recorder's absence.
func (r *Remote) Follow(ctx context.Context) error {
	var logged map[string]bool
	for active, pause := time.Now(), time.Duration(0); sleep(ctx, pause) == nil; {
		report, _, err := r.sync(ctx, r.Gateway, func(SyncReport) {})
		if errors.Is(err, ErrReadsItself) {
			return err
		} else if ctx.Err() == nil {
			logged = r.logFailures(report, err, logged)
		}
		if pause = followInterval; report.Bytes > 0 {
			active = time.Now()
		} else if time.Since(active) > maxIdlePause {
			pause = min(max(idleFactor*r.reading, pause), maxIdlePause)
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastPassTime)
	defer cancel()
	_, _, _ = r.sync(ctx, r.Gateway, func(SyncReport) {}) // whatever it leaves waits for the next start
	return nil
}

// Stores returns what the recorder has from each store that this account sent.
func (r *Remote) Stores(ctx context.Context) ([]openclaw.Store, error) {
	err := r.pass(ctx, func() (passEnd, error) { return passEnd{}, nil })
	return r.cursors.Stores(), err
}

func (r *Remote) sync(ctx context.Context, gateway openclaw.Gateway, progress func(SyncReport)) (report SyncReport, complete bool, err error) {
	var found openclaw.Outcome
	var start event.Time
	news, reported, own := map[string]int64{}, time.Now(), gateway.StateDir == r.Gateway.StateDir
	err = r.pass(ctx, func() (end passEnd, err error) {
		start = event.Now()
		found, err = gateway.ReadStores(ctx, r.cursors, start, func(c *openclaw.Chunk) error {
			report.Bytes, report.Entries = report.Bytes+int64(c.Size()), report.Entries+int64(len(c.Lines))
			if news[c.Place.Store] += c.Count(); time.Since(reported) >= progressInterval {
				reported = time.Now()
				progress(report)
			}
			defer c.Release()
			// The recorder lets other long lines wait for a chunk, so none of it stays here.
			return cmp.Or(writeChunk(r.out, c), r.out.Flush())
		})
		if r.reading = time.Since(start.Std()); found.Complete && own {
			end.Through = start
		}
		return end, err
	})
	if err != nil {
		return report, false, err
	}
	var reach event.Time
	if report.Stores, reach = syncedStores(r.cursors, found, news); found.Complete && !own {
		// How far a backup reaches shows only in its cursors.
		err = r.pass(ctx, func() (passEnd, error) { return passEnd{Through: min(start, reach), Backup: true}, nil })
	}
	return report, found.Complete, err
}

// pass has send write the chunks that follow r.cursors, and returns once they are on disk.
func (r *Remote) pass(ctx context.Context, send func() (passEnd, error)) (err error) {
	fresh := r.conn == nil
	if fresh {
		if r.conn, err = home.Dial(ctx, r.Socket); err != nil {
			return fmt.Errorf("cannot reach the recorder: %w", err)
		}
		r.out, r.in = bufio.NewWriterSize(r.conn, 64<<10), jsontext.NewDecoder(r.conn, event.Lenient)
	}
	conn := r.conn
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	defer func() {
		if err != nil {
			r.Close()
			err = cmp.Or(ctx.Err(), err)
		}
	}()
	if fresh {
		if err := r.exchange(hello{Hello: ProtocolVersion, Boot: "stores", Stores: true}); err != nil {
			return err
		}
	}
	if err := r.exchange(frame{Begin: true}); err != nil {
		return err
	}
	end, err := send()
	if isHangUp(err) {
		return cmp.Or(r.listen(), err)
	} else if err != nil {
		return err
	}
	return r.exchange(frame{End: &end})
}

// exchange writes a line and waits for the recorder to be ready. If that has hung up, it may have said why.
func (r *Remote) exchange(line any) error {
	err := cmp.Or(writeLine(r.out, line), r.out.Flush())
	return cmp.Or(r.listen(), err)
}

func (r *Remote) listen() error {
	for {
		var n notice
		switch err := json.UnmarshalDecode(r.in, &n); {
		case err != nil:
			return fmt.Errorf("the recorder at %s hung up: %w", r.Socket, err)
		case n.Error == ErrReadsItself.Error():
			return ErrReadsItself
		case n.Error != "":
			return fmt.Errorf("the recorder at %s refuses: %s", r.Socket, n.Error)
		case n.Ready:
			return nil
		case n.Reset:
			r.cursors = openclaw.Cursors{}
		case n.Place != nil && r.cursors != nil:
			r.cursors.Set(*n.Place, n.Cursor)
		}
	}
}
