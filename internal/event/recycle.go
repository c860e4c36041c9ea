package event

import (
	"slices"
	"sync"
)

var spare = sync.Pool{New: func() any { return new(Event) }}

// New returns an event with only its action and time.
func New(action Action, at Time) *Event {
	e := spare.Get().(*Event)
	e.Info.Action, e.Time = action, at
	return e
}

// Recycle lets New use the memory of recorded events, which nobody may hold any longer.
func Recycle(events []*Event) {
	events = slices.DeleteFunc(events, func(e *Event) bool {
		listedTwice := e.Info.ID.IsZero()
		*e = Event{}
		return listedTwice
	})
	for _, e := range events {
		spare.Put(e)
	}
}
