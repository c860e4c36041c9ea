// Package forward copies a ledger to other places, at least once and in order.
//
// A [Forwarder] reads the records behind its cursor, applies the sink's content
// mode and hands them to a [Sink] in batches. It owns all that sinks have in
// common: the cursor, checkpoints, back-off, and finding the one event for
// which a service refuses a batch. A new type of sink is a Sink and a row in kinds.
package forward

import (
	"context"
	"time"
)

// Sink is one destination. Encode runs on one goroutine, and Send and Flush on another.
type Sink interface {
	// Encode appends item in the service's format, or nothing if the sink has no use for it.
	Encode(b []byte, item *Item) ([]byte, error)
	// Send delivers a batch, and lists what the service turned down while it took the rest.
	// After an error the whole batch comes again: later, or in halves if it is a refusal.
	Send(ctx context.Context, batch []Message) ([]Rejection, error)
	// Flush returns nil once all that was sent without error since the last Flush is safe.
	// Only then does the cursor move. It follows every run of Sends, a failed one too.
	Flush(ctx context.Context) error
	Close() error
}

// Message is an item and its encoding.
type Message struct {
	*Item
	Data []byte
}

// join appends the encodings of a batch, end to end.
func join(b []byte, batch []Message) []byte {
	for _, m := range batch {
		b = append(b, m.Data...)
	}
	return b
}

// Rejection stands for events that a sink will never get.
type Rejection struct {
	Count       int64
	First, Last int64 // the sequence numbers between which they lie
	Cause       *ServiceError
}

// ServiceError is a service's answer that it did not take something.
type ServiceError struct {
	Status string // in our words, such as "HTTP 400"
	Said   string // in its own, without credentials
	// Refused says that the fault may lie in the batch, so that sending it again is no use.
	Refused    bool
	TooLarge   bool
	RetryAfter time.Duration
}

// Error leaves out the words of a refusal, which may quote an event that is later erased.
func (e *ServiceError) Error() string {
	if e.Said == "" || e.Refused {
		return e.Status
	}
	return e.Status + ": " + e.Said
}
