// Package report answers people's questions from a ledger: it turns typed
// filters into queries, and events into summaries, timelines and totals. The
// command line and the dashboard share it.
//
// Nothing here is escaped: whoever shows a string makes it safe for its medium.
package report

import (
	"fmt"
	"iter"
	"time"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// Source is where events are read from, such as a [ledger.Reader].
type Source interface {
	Events(ledger.Query) iter.Seq2[ledger.Found, error]
	Totals(ledger.Query, func(*ledger.Slice)) error
	Resolve(ref string) (ledger.Matches, error)
	Span(session string) (first, last event.Time, err error)
	Senders() (map[string][]string, error)
}

// View is a source as one reader sees it.
type View struct {
	Source
	People People
	Now    time.Time // in the reader's time zone
}

// InputError says that a question was put wrongly.
type InputError struct{ Reason string }

func (e *InputError) Error() string { return e.Reason }

func badInput(format string, args ...any) error { return &InputError{fmt.Sprintf(format, args...)} }

// Local returns t in the reader's time zone.
func (v *View) Local(t event.Time) time.Time { return t.Std().In(v.Now.Location()) }

// Collect returns the events that match q.
func (v *View) Collect(q ledger.Query) (events []*event.Event, err error) {
	for found, err := range v.Events(q) {
		if err != nil {
			return nil, err
		}
		events = append(events, found.Event)
	}
	return events, nil
}

func names[T ~string](values []T) (list []string) {
	for _, value := range values {
		list = append(list, string(value))
	}
	return list
}
