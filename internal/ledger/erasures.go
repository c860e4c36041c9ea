package ledger

import "github.com/clawtrail/clawtrail/internal/event"

// Erasures applies a ledger's erasures to copies of its events. It is for one goroutine.
type Erasures struct{ limits *limiter }

// Erasures returns those made so far.
func (w *Writer) Erasures() Erasures { return Erasures{w.limits.clone()} }

// Scrub returns what may be kept of e: e itself, if that is all of it.
func (s Erasures) Scrub(e *event.Event) (*event.Event, error) { return s.limits.scrub(e, e.Sequence-1) }
