package forward

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/fleet"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

const (
	maxBatchItems = 4096
	// A long round spends a tenth of its time on saving the cursor, within these bounds. After a crash, what it sent since goes again.
	saveSoonest, saveLatest = 100 * time.Millisecond, 15 * time.Second
	// leastBatch is as far as a service's complaints lower the size of batches.
	leastBatch = 64 << 10
	// gapComponent marks the gaps that report rejections.
	gapComponent = "sink"
)

// A round brings a sink up to the ledger's end, as that stood at the round's start.
type round struct {
	*Forwarder
	checkpoint Message // of that end; its Data is empty if the sink takes none
	witness    bool    // the checkpoint is due

	// What has been sent since the last save.
	next     State
	rejected int64 // of those that go on record
	first    Rejection
}

// A batch holds the messages for the records up to through.
type batch struct {
	messages []Message
	through  int64
	oversize *Item // the record at through, if no form of it is within max_event
	skipped  int64 // for the State
	answered bool  // every record that was skipped has had its erasure
	err      error
}

func (f *Forwarder) round(ctx context.Context, last bool) error {
	size, err := f.reader.Size()
	if err != nil {
		return err
	}
	r := &round{Forwarder: f, next: f.state}
	r.witness = size != f.state.Witnessed && (last || event.Now()-f.checkpointed >= checkpointEvery)
	r.witness = r.witness || f.config.Type == openSearch && event.Now()-f.checkpointed >= fleet.Heartbeat
	if size == f.state.Position && !r.witness {
		return nil
	}
	if size < f.state.Position {
		r.next.Position = 0 // these are not the records that were counted
	}
	if r.checkpoint, err = f.readCheckpoint(); err != nil {
		return err
	}
	batches, stop := make(chan batch), make(chan struct{})
	go func(from State) {
		defer close(batches)
		r.read(from, func(b batch) bool {
			r.prepare(b.messages)
			select {
			case batches <- b:
				return true
			case <-stop:
				return false
			}
		})
	}(r.next)
	err = r.sendAll(ctx, batches)
	close(stop)
	for range batches { //nolint:revive // the reader must be done before it is closed
	}
	return err
}

func (f *Forwarder) readCheckpoint() (Message, error) {
	signed, err := f.reader.Checkpoint()
	if err != nil {
		return Message{}, err
	}
	tree, err := ledger.OpenCheckpoint(signed, f.key)
	if err != nil {
		return Message{}, fmt.Errorf("the ledger's checkpoint: %w", err)
	}
	e := &event.Event{
		Time: event.Now(), Endpoint: f.origin.Endpoint, Evidence: event.Evidence{Sources: event.Recorder},
		Info: event.Info{Action: Checkpointed, ID: event.NewID(0, string(signed))},
	}
	e.Complete()
	item := &Item{Gateway: f.key.Name(), Checkpoint: &Checkpoint{tree.N, string(signed)}}
	item.Recorded, item.Event = e.Time, e
	data, err := f.sink.Encode(nil, item)
	return Message{item, data}, err
}

// read yields the records behind a cursor in batches, and then the checkpoint if it is due.
func (r *round) read(from State, yield func(batch) bool) {
	b, size := batch{through: from.Position, skipped: from.Skipped}, 0
	add := func(m Message) bool {
		if len(m.Data) == 0 {
			return true
		}
		if size += len(m.Data); len(b.messages) == maxBatchItems || len(b.messages) > 0 && size > int(r.maxBatch.Load()) {
			if !yield(b) {
				return false
			}
			b.messages, size = make([]Message, 0, len(b.messages)), len(m.Data)
		}
		b.messages = append(b.messages, m)
		return true
	}
	var space []byte // what is left of the buffer that holds the last encoding
	end, skips := r.checkpoint.Checkpoint.Size, false
	for item, err := range r.items(from.Position, end) {
		var m Message
		if item.Recorded == 0 {
			b.skipped, skips = cmp.Or(b.skipped, item.Sequence), true
		} else if item.Event != nil && err == nil {
			if cap(space) < 8<<10 {
				space = make([]byte, 0, 128<<10)
			}
			item.Unsent = b.skipped > 0 && len(item.Erases) > 0 && len(item.Amends) > 0 && slices.Min(item.Amends) >= b.skipped
			m, err = r.encode(space, item)
			space = m.Data[len(m.Data):]
		}
		switch {
		case err != nil:
			b.err = err
			yield(b)
			return
		case len(m.Data) > int(r.config.MaxEvent):
			if b.through, b.oversize = max(b.through, item.Sequence), m.Item; !yield(b) {
				return
			}
			b, size = batch{through: b.through, skipped: b.skipped}, 0
		case !add(m):
			return
		}
		b.through = max(b.through, item.Sequence)
	}
	if !r.witness || add(r.checkpoint) {
		now, _ := r.reader.Size() // an error leaves it to the next round
		b.answered = !skips || now == end
		yield(b)
	}
}

// encode applies the content mode. An event that is too large for the sink goes without its text.
func (r *round) encode(space []byte, item *Item) (m Message, err error) {
	m.Item = item
	e := item.Event
	if r.config.Content == event.Redacted {
		if m.Data, err = r.sink.Encode(space, m.Item); err != nil || len(m.Data) <= int(r.config.MaxEvent) {
			return m, err
		}
		e.Truncated = true
	}
	r.metadata.Apply(e)
	e.Complete()
	m.Data, err = r.sink.Encode(space, m.Item)
	return m, err
}

func (r *round) sendAll(ctx context.Context, batches <-chan batch) error {
	saved, soonest := time.Now(), saveSoonest
	if r.config.Type == openSearch {
		soonest = fleetSaveSoonest
	}
	for b := range batches {
		r.next.Skipped = b.skipped
		err := r.send(ctx, b.messages)
		if err == nil {
			if b.answered {
				r.next.Skipped = 0
			}
			if r.next.Position = b.through; b.oversize != nil {
				r.reject(b.oversize, &ServiceError{Status: "larger than max_event"})
			}
			err = b.err
		}
		if err != nil {
			_ = r.settle(ctx) // what went before may be safe, or else goes again
			return err
		}
		if time.Since(saved) > min(max(10*r.settleTime, soonest), saveLatest) {
			if err := r.settle(ctx); err != nil {
				return err
			}
			saved = time.Now()
		}
	}
	if r.next.FailingSince = 0; r.witness {
		r.next.Witnessed = r.checkpoint.Checkpoint.Size
	}
	err := r.settle(ctx)
	if err == nil && r.witness {
		r.checkpointed = event.Now()
	}
	return err
}

// send delivers messages, halving them for as long as the service refuses.
func (r *round) send(ctx context.Context, messages []Message) error {
	if len(messages) == 0 {
		return ctx.Err()
	}
	rejections, err := r.sink.Send(ctx, messages)
	refusal, answered := errors.AsType[*ServiceError](err)
	switch {
	case err == nil:
		r.next.Delivered, r.next.FailingSince = event.Now(), 0
		for _, rejection := range rejections {
			r.count(rejection, messages)
		}
	case !answered || !refusal.Refused || messages[0].Checkpoint != nil:
		return err
	case len(messages) > 1:
		if refusal.TooLarge {
			size := int64(len(join(nil, messages)))
			r.maxBatch.Store(min(r.maxBatch.Load(), max(size/2, leastBatch)))
		}
		if err := r.send(ctx, messages[:len(messages)/2]); err != nil {
			return err
		}
		return r.send(ctx, messages[len(messages)/2:])
	default:
		// A service that refuses a checkpoint too refuses everything, and the event is not to blame.
		if len(r.checkpoint.Data) > 0 {
			if err := r.send(ctx, []Message{r.checkpoint}); err != nil {
				return err
			}
		}
		r.reject(messages[0].Item, refusal)
	}
	for _, m := range messages {
		r.next.Position = max(r.next.Position, m.Sequence)
	}
	return nil
}

func (r *round) reject(item *Item, cause *ServiceError) {
	r.count(Rejection{1, item.Sequence, item.Sequence, cause}, []Message{{Item: item}})
}

// count notes a rejection of some of messages. It stays off the record if it
// may concern only checkpoints and reports of rejections, which would never end.
func (r *round) count(rejection Rejection, messages []Message) {
	r.next.Rejected += rejection.Count
	r.next.RejectedAt, r.next.LastRejection = event.Now(), rejection.String()
	for _, m := range messages {
		report := m.Checkpoint != nil || m.Event.Health != nil && m.Event.Health.Component == gapComponent
		if !report && m.Sequence >= rejection.First && m.Sequence <= rejection.Last {
			if r.rejected == 0 {
				r.first = rejection
			}
			r.rejected += rejection.Count
			return
		}
	}
}

func (r Rejection) String() string {
	switch r.Last {
	case 0:
		return fmt.Sprintf("a checkpoint (%v)", r.Cause)
	case r.First:
		return fmt.Sprintf("record %d (%v)", r.First, r.Cause)
	}
	return fmt.Sprintf("among records %d to %d (%v)", r.First, r.Last, r.Cause)
}

// settle waits until what was sent is safe, and moves the cursor over it.
func (r *round) settle(ctx context.Context) error {
	defer func(start time.Time) { r.settleTime = time.Since(start) }(time.Now())
	r.remember(&r.next)
	if err := r.sink.Flush(ctx); err != nil || r.next == r.state {
		return err
	}
	var gaps []*event.Event
	if r.rejected > 0 {
		gaps = append(gaps, r.gap())
		r.origin.Log.Warn("a sink rejected events", "sink", r.config.Name, "count", r.rejected, "first", r.first, "answer", r.first.Cause.Said)
	}
	if r.next.FailingSince == 0 {
		r.backoff, r.next.NotBefore = 0, 0
	}
	r.rejected = 0
	return r.save(r.next, gaps...)
}

func (r *round) gap() *event.Event {
	now := event.Now()
	return &event.Event{
		Time: now, Severity: event.SeverityMedium, Evidence: event.Evidence{Sources: event.Recorder},
		Info:    event.Info{Action: event.Gap, ID: event.NewID(now, gapComponent, r.config.Name, fmt.Sprint(r.first.First))},
		Health:  &event.Health{Component: gapComponent, Reason: "rejected", Place: r.config.Name, Count: new(r.rejected)},
		Message: fmt.Sprintf("sink %s lacks %d events that the ledger has; the first is %v", r.config.Name, r.rejected, r.first),
	}
}
