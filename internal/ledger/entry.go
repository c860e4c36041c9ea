package ledger

import (
	"bytes"
	"crypto/sha256"
	"fmt"

	"github.com/go-json-experiment/json"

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
type Encoder struct{ out bytes.Buffer }

// Reset voids the entries made so far.
func (c *Encoder) Reset() { c.out.Reset() }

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
		entry.body.data, err = c.encode(appendSalt(c.out.AvailableBuffer()), &text)
	}
	if err != nil {
		return Entry{}, fmt.Errorf("encoding event %s: %w", e.Info.ID, err)
	}
	entry.bare, entry.bodyDigest = bare, entry.body.digest()
	return entry, nil
}

func (c *Encoder) encode(salt []byte, value any) ([]byte, error) {
	start := c.out.Len()
	c.out.Write(salt)
	err := json.MarshalWrite(&c.out, value, event.Lenient)
	return c.out.Bytes()[start:], err
}

// sameAs reports whether two entries say the same.
func (e *Entry) sameAs(other *Entry) bool {
	return string(e.bare) == string(other.bare) && string(e.body.json()) == string(other.body.json())
}
