// Package report answers people's questions from a ledger: it turns typed
// filters into queries, and events into summaries, timelines and totals. The
// command line and the dashboard share it.
//
// Nothing here is escaped: whoever shows a string makes it safe for its medium.
package report

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// Source is where events are read from, such as a [ledger.Reader].
type Source interface {
	Events(ledger.Query) iter.Seq2[ledger.Found, error]
	Totals(ledger.Query, func(*ledger.Slice)) error
	Kinds(ledger.Query) (map[ledger.Kind]int64, error)
	Resolve(ref string) (ledger.Matches, error)
	Spans(sessions []string) (map[string][2]event.Time, error)
	Senders() (map[string][]string, error)
	Tools() ([]string, error)
}

// View is a source as one reader sees it. It serves one goroutine at a time.
type View struct {
	Source
	Fleet  bool // the source holds many gateways
	People People
	Prices Prices
	Now    time.Time // in the reader's time zone
	// WholeNames keeps one word of a display name from standing for its bearer.
	WholeNames bool

	bearers map[string]string // by display name, the one sender who uses it
}

// InputError says that a question was put wrongly.
type InputError struct{ Reason string }

func (e *InputError) Error() string { return e.Reason }

// NotFoundError says that the record holds no such thing.
type NotFoundError struct{ Reason string }

func (e *NotFoundError) Error() string { return e.Reason }

func badInput(format string, args ...any) error { return &InputError{fmt.Sprintf(format, args...)} }

// Local returns t in the reader's time zone.
func (v *View) Local(t event.Time) time.Time { return t.Std().In(v.Now.Location()) }

// ShortID abbreviates the id of a run or session to a prefix that [View.Find] and the filters take.
func ShortID(id string) string {
	switch {
	case len(id) != 36 || id[8] != '-' || id[13] != '-':
		return id
	case id[14] == '7': // such a UUID starts with its time
		return id[:23]
	default:
		return id[:8]
	}
}

// Count writes n things, as in "1 call" and "1,200 calls".
func Count(n int64, thing string) string {
	return humanize.Comma(n) + " " + english.PluralWord(int(min(n, 2)), thing, "")
}

// join joins the parts that are not empty.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// words turns a recorded constant such as timed_out into words.
func words[T ~string](constant T) string { return strings.ReplaceAll(string(constant), "_", " ") }

func names[T ~string](values []T) (list []string) {
	for _, value := range values {
		list = append(list, string(value))
	}
	return list
}
