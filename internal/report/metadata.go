package report

import (
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/redact"
)

// ErrContent is the answer of a [MetadataOnly] source to a question about content.
var ErrContent = errors.New("searching, and filtering by path or by a pattern of tools, need access to content")

// withheld marks an event whose content is on record, but not for this reader.
const withheld event.Retention = "withheld"

// MetadataOnly returns a source that tells no more than a ledger recorded in the metadata mode would.
func MetadataOnly(source Source) Source { return metadataOnly{source} }

// The source is not embedded, so that a new method cannot pass unguarded.
type metadataOnly struct{ source Source }

// A model can put any text in a tool's name, and a pattern could spell that out.
func asksContent(q *ledger.Query) bool {
	return q.Search != "" || len(q.Paths) > 0 ||
		slices.ContainsFunc(q.Tools, func(tool string) bool { return redact.Name(tool) != tool || strings.ContainsAny(tool, "*?[") })
}

func (m metadataOnly) Events(q ledger.Query) iter.Seq2[ledger.Found, error] {
	return func(yield func(ledger.Found, error) bool) {
		if asksContent(&q) {
			yield(ledger.Found{}, ErrContent)
			return
		}
		for found, err := range m.source.Events(q) {
			if err == nil {
				found.Event = withhold(*found.Event)
			}
			if !yield(found, err) {
				return
			}
		}
	}
}

func withhold(e event.Event) *event.Event {
	if e.DropContent(); e.Content.Retention == event.Redacted {
		e.Content = event.Content{Retention: withheld}
	}
	// Equal hashes would show equal text. Our own reports may name a file, or quote an error about one.
	e.Content.Hash, e.Truncated, e.Message = "", false, ""
	if redact.WithholdNames(&e); e.Health != nil {
		e.Health.Place = ""
	}
	return &e
}

func (m metadataOnly) Totals(q ledger.Query, add func(*ledger.Slice)) error {
	if asksContent(&q) {
		return ErrContent
	}
	return m.source.Totals(q, add)
}

func (m metadataOnly) Kinds(q ledger.Query) (map[ledger.Kind]int64, error) {
	if asksContent(&q) {
		return nil, ErrContent
	}
	kinds, err := m.source.Kinds(q)
	shown := map[ledger.Kind]int64{}
	for kind, n := range kinds {
		kind.Tool = redact.Name(kind.Tool)
		shown[kind] += n
	}
	return shown, err
}

func (m metadataOnly) Resolve(ref string) (ledger.Matches, error) { return m.source.Resolve(ref) }

func (m metadataOnly) Spans(sessions []string) (map[string][2]event.Time, error) {
	return m.source.Spans(sessions)
}

func (m metadataOnly) Senders() (map[string][]string, error) { return m.source.Senders() }

func (m metadataOnly) Tools() ([]string, error) {
	tools, err := m.source.Tools()
	return slices.DeleteFunc(tools, func(tool string) bool { return redact.Name(tool) != tool }), err
}
