package ledger

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
)

// Entry is an event made ready for a Writer.
type Entry struct {
	event      *event.Event
	bare       []byte // the event's JSON, without its text
	body       part
	bodyDigest [sha256.Size]byte
}

// NewEntry encodes e, which the caller gives up. It is the costly half of
// appending, and may run on any goroutine.
func NewEntry(e *event.Event) (Entry, error) { return new(Encoder).NewEntry(e) }

// An Encoder makes entries in memory that it can use again.
type Encoder struct {
	part bytes.Buffer // the latest
	kept []byte       // all since the last Reset
}

// Reset voids the entries made so far, and makes room for n of a usual size.
func (c *Encoder) Reset(n int) { c.kept = slices.Grow(c.kept[:0], n<<11) }

// NewEntry is like the function of that name.
func (c *Encoder) NewEntry(e *event.Event) (Entry, error) {
	entry := Entry{event: e}
	if e.IsPatch() {
		return entry, nil
	}
	text := e.Text()
	e.SetText(event.Text{})
	bare, err := c.encode(nil, e)
	e.SetText(text)
	if err == nil && text.Len() > 0 {
		entry.body.data, err = c.encode(appendSalt(c.kept[len(c.kept):]), &text)
	}
	if err != nil {
		return Entry{}, fmt.Errorf("encoding event %s: %w", e.Info.ID, err)
	}
	entry.bare, entry.bodyDigest = bare, entry.body.digest()
	return entry, nil
}

func (c *Encoder) encode(salt []byte, value any) ([]byte, error) {
	c.part.Reset()
	err := json.MarshalWrite(&c.part, value, event.Lenient)
	start := len(c.kept)
	c.kept = append(append(c.kept, salt...), c.part.Bytes()...)
	return c.kept[start:], err
}

// sameAs reports whether two entries say the same.
func (e *Entry) sameAs(other *Entry) bool {
	return string(e.bare) == string(other.bare) && string(e.body.json()) == string(other.body.json())
}
