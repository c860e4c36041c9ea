// Package correlate turns what a source saw, in the order in which it saw it,
// into events that carry their id, session, turn and sender.
//
// It does no I/O of its own and keeps no recorded text. An event goes out as
// soon as it is seen, and what is learnt later follows as a patch. The live
// plugin and the stored transcripts go through the same [Session] methods, so
// that both arrive at the same ids; what cannot be given its final id at once
// is put right by [Correlator.Settle].
package correlate

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
)

// Store returns the state that earlier outputs saved, or nil.
type Store interface {
	State(key string) ([]byte, error)
}

// Output is what a run of calls produced. Its two halves must be saved together.
type Output struct {
	Events []*event.Event
	State  map[string][]byte // nil deletes a key
}

// Correlator holds the state of all sources. It serves one goroutine at a time.
type Correlator struct {
	// KeepPaths lets working directories into the saved state, and so onto later events.
	KeepPaths bool

	store  Store
	cached map[string]any  // used since the last Forget
	older  map[string]any  // used before it
	dirty  map[string]bool // false marks a deletion
	events []*event.Event
	byID   map[event.ID]int
	err    error
}

// New returns a correlator that resumes from store.
func New(store Store) *Correlator {
	return &Correlator{store: store, cached: map[string]any{}, dirty: map[string]bool{}, byID: map[event.ID]int{}}
}

// Emit adds a finished event to the output.
func (c *Correlator) Emit(e *event.Event) {
	if i, again := c.byID[e.Info.ID]; again && e.Info.Replaces.IsZero() && !c.events[i].IsPatch() {
		// Neither is redacted yet, so a mode is an order that still stands, whatever text they hold.
		mode := cmp.Or(c.events[i].Content.Retention, e.Content.Retention)
		c.events[i] = event.Merge(c.events[i], e)
		c.events[i].Content.Retention = mode
		return
	}
	delete(c.byID, e.Info.Replaces)
	if e.Info.Replaces.IsZero() {
		c.byID[e.Info.ID] = len(c.events)
	} else {
		delete(c.byID, e.Info.ID)
	}
	c.events = append(c.events, e)
}

// Pending returns the events that the next Drain will.
func (c *Correlator) Pending() []*event.Event { return c.events }

// Drain returns the output since the last call. After an error, or if the
// output cannot be saved, the correlator is ahead of its store and must be replaced.
func (c *Correlator) Drain() (Output, error) {
	out := Output{c.events, make(map[string][]byte, len(c.dirty))}
	for key, kept := range c.dirty {
		out.State[key] = nil
		if kept {
			value, err := json.Marshal(c.cached[key], event.Lenient)
			out.State[key], c.err = value, errors.Join(c.err, err)
		}
	}
	c.events = nil
	clear(c.dirty)
	clear(c.byID)
	return out, c.err
}

// Cached returns the number of state values used since the last Forget.
func (c *Correlator) Cached() int { return len(c.cached) }

// Forget frees the state that has not been used since the last Forget. The store must have all that was drained by then.
func (c *Correlator) Forget() { c.older, c.cached = c.cached, map[string]any{} }

// Peek returns the state under key, or a zero value. It must not be changed.
func Peek[T any](c *Correlator, key string) *T {
	held, known := c.cached[key] // nil if it was deleted
	if !known {
		held, known = c.older[key]
		c.cached[key] = held
	}
	if value, ok := held.(*T); ok {
		return value
	}
	value := new(T)
	if !known {
		saved, err := c.store.State(key)
		if saved != nil {
			err = json.Unmarshal(saved, value, event.Lenient) // as it was written
		}
		if err != nil {
			c.err = cmp.Or(c.err, fmt.Errorf("reading saved state: %w", err))
		}
	}
	c.cached[key] = value
	return value
}

// Edit returns the state under key, and saves it with the next output.
func Edit[T any](c *Correlator, key string) *T {
	c.dirty[key] = true
	return Peek[T](c, key)
}

// put replaces the state under key, without reading it.
func (c *Correlator) put(key string, value any) { c.cached[key], c.dirty[key] = value, true }

// Delete removes the state under key.
func (c *Correlator) Delete(key string) { c.cached[key], c.dirty[key] = nil, false }

// keepLast drops the oldest items of a list that is over its bound.
func keepLast[T any](list []T, n int) []T { return list[max(0, len(list)-n):] }
