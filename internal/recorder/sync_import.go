package recorder

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/openclaw"
)

const (
	progressInterval = 200 * time.Millisecond
	maxStepChunks    = 256
	// A chunk of this size takes several times as much memory on its way, so it goes alone.
	longChunk = 4 << 20
)

// importing applies chunks, several small ones to a step.
type importing struct {
	openclaw.Importer
	SyncReport
	feed *Feed
	step []openclaw.Parsed
	size int
	news map[string]int64 // entries by store

	progress func(SyncReport)
	reported time.Time
}

// read records what the gateway's stores hold beyond cursors, and returns once that is on disk.
func (im *importing) read(ctx context.Context, gateway openclaw.Gateway, cursors openclaw.Cursors, start event.Time) (found openclaw.Outcome, err error) {
	im.feed.recycles = true
	chunks, recorded := make(chan *openclaw.Chunk, 1), make(chan struct{}, 1)
	work, ctx := errgroup.WithContext(ctx)
	work.Go(func() (err error) {
		defer close(chunks)
		found, err = gateway.ReadStores(ctx, cursors, start, func(c *openclaw.Chunk) error {
			long := c.Size() >= longChunk
			select {
			case chunks <- c:
			case <-ctx.Done():
			}
			if long {
				select {
				case <-recorded:
				case <-ctx.Done():
				}
			}
			return ctx.Err()
		})
		return err
	})
	work.Go(func() error {
		for c := range chunks {
			long := c.Size() >= longChunk
			if err := im.add(c); err != nil {
				return err
			}
			if long {
				if err := errors.Join(im.flush(), im.feed.Wait()); err != nil {
					return err
				}
				recorded <- struct{}{}
			}
		}
		return im.flush()
	})
	err = work.Wait()
	return found, errors.Join(err, im.feed.Wait())
}

func (im *importing) add(c *openclaw.Chunk) error {
	size := c.Size()
	if im.size+size > openclaw.ChunkSize || len(im.step) == maxStepChunks {
		if err := im.flush(); err != nil {
			return err
		}
	}
	im.size, im.Bytes, im.Entries = im.size+size, im.Bytes+int64(size), im.Entries+int64(len(c.Lines))
	im.news[c.Place.Store] += c.Count()
	im.step = append(im.step, c.Parse())
	if time.Since(im.reported) >= progressInterval {
		im.reported = time.Now()
		im.progress(im.SyncReport)
	}
	return nil
}

func (im *importing) flush() error {
	step := im.step
	if im.step, im.size = nil, 0; len(step) == 0 {
		return nil
	}
	var readErr error
	err := im.feed.Do(func(c *correlate.Correlator) {
		readErr = im.feed.r.reader.AtOnce(func() {
			for _, chunk := range step {
				im.Apply(c, chunk)
			}
		})
	})
	return errors.Join(err, readErr)
}
