package ledger

import (
	"bytes"
	"crypto/sha256"
	"fmt"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
)

// Entry is an event made ready for a Writer.
type Entry struct {
	event      *event.Event // its text may be in body alone
	bare       []byte       // the event's JSON, without its text
	body       part
	bodyDigest [sha256.Size]byte
}

// NewEntry encodes e, which the caller gives up. It is the costly half of
// appending, and may run on any goroutine.
func NewEntry(e *event.Event) (Entry, error) {
	defer e.SetText(e.Text())
	return new(Encoder).NewEntry(e)
}

// An Encoder makes entries in memory that it can use again.
type Encoder struct {
	kept bytes.Buffer // the parts since the last Reset; as it grows, the earlier ones stay where they are
	text event.Text
}

// Reset voids the entries made so far, and makes room for n of a usual size.
func (c *Encoder) Reset(n int) {
	c.kept.Reset()
	c.kept.Grow(n << 11)
}

// NewEntry is like the function of that name, and takes the text from e, which need not be held twice.
func (c *Encoder) NewEntry(e *event.Event) (Entry, error) {
	entry := Entry{event: e}
	if e.IsPatch() {
		return entry, nil
	}
	c.text = e.Text()
	e.SetText(event.Text{})
	bare, err := c.encode(false, e)
	if err == nil && c.text.Len() > 0 {
		entry.body.data, err = c.encode(true, &c.text)
	}
	c.text = event.Text{}
	if err != nil {
		return Entry{}, fmt.Errorf("encoding event %s: %w", e.Info.ID, err)
	}
	entry.bare, entry.bodyDigest = bare, entry.body.digest()
	return entry, nil
}

func (c *Encoder) encode(salted bool, value any) ([]byte, error) {
	start := c.kept.Len()
	if salted {
		c.kept.Write(appendSalt(c.kept.AvailableBuffer()))
	}
	err := json.MarshalWrite(&c.kept, value, event.Lenient)
	return c.kept.Bytes()[start:], err
}

// whole returns e's event with its text.
func (e *Entry) whole() (*event.Event, error) { return e.event, e.body.restoreText(e.event) }

// sameAs reports whether two entries say the same.
func (e *Entry) sameAs(other *Entry) bool {
	return string(e.bare) == string(other.bare) && string(e.body.json()) == string(other.body.json())
}
