package openclaw

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/goccy/go-json/jsontext"
	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
)

// text is a string that a channel or provider may also send as a number. Anything else reads as absent.
type text string

func (t *text) UnmarshalJSON(value []byte) error {
	switch jsontext.Value(value).Kind() {
	case '"':
		*t = text(event.Unquote(value))
	case '0':
		*t = text(value)
	}
	return nil
}

// rawJSON is a value as it was written. Being a string, it is read without another copy.
type rawJSON string

func (r *rawJSON) UnmarshalJSON(value []byte) error {
	*r = rawJSON(value)
	return nil
}

func (r rawJSON) decode(into any) error { return json.Unmarshal([]byte(r), into, event.Lenient) }

// instant is a time in milliseconds, seconds or RFC 3339. One that cannot be right reads as absent.
type instant event.Time

func (i *instant) UnmarshalJSON(value []byte) error {
	var t event.Time
	switch jsontext.Value(value).Kind() {
	case '0':
		ms, _ := strconv.ParseFloat(string(value), 64) // one out of range is no possible time
		if t = event.Time(ms); !t.Valid() {            // no time is possible in both units
			t = event.Time(math.Round(ms * 1000))
		}
	case '"':
		_ = t.UnmarshalText([]byte(event.Unquote(value))) // leaves t absent
	}
	if t.Valid() {
		*i = instant(t)
	}
	return nil
}

// or returns i, unless it is absent or cannot be right.
func (i instant) or(other event.Time) event.Time {
	if t := event.Time(i); t.Valid() {
		return t
	}
	return other
}

// content is a list of parts, or a string that stands for one text part.
type content []contentPart

type contentPart struct {
	Type      string         `json:"type"`
	Text      text           `json:"text"`
	Thinking  text           `json:"thinking"`
	ID        text           `json:"id"`
	Name      text           `json:"name"`
	Arguments jsontext.Value `json:"arguments"`
	Data      text           `json:"data"`
	MimeType  text           `json:"mimeType"`
}

func (c *content) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() == '[' {
		return errors.ErrUnsupported // which has it read as any list
	}
	*c = content{{Type: "text"}}
	value, err := dec.ReadValue()
	return cmp.Or(err, (*c)[0].Text.UnmarshalJSON(value))
}

func (c content) join(pick func(*contentPart) text) string {
	var picked []string
	for i := range c {
		if s := pick(&c[i]); s != "" {
			picked = append(picked, string(s))
		}
	}
	return strings.Join(picked, "\n")
}

func (c content) text() string { return c.join(func(p *contentPart) text { return p.Text }) }

// keptPart is a part as it is recorded: media by its size and hash.
type keptPart struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitzero"`
	MimeType string `json:"mimeType,omitzero"`
	Bytes    int    `json:"bytes,omitzero"`
	SHA256   string `json:"sha256,omitzero"`
}

func (c content) kept(withText bool) (parts []keptPart) {
	for _, p := range c {
		if p.Data != "" {
			data, err := base64.StdEncoding.DecodeString(string(p.Data))
			if err != nil {
				data = []byte(p.Data)
			}
			sum := sha256.Sum256(data)
			parts = append(parts, keptPart{Type: p.Type, MimeType: string(p.MimeType), Bytes: len(data), SHA256: hex.EncodeToString(sum[:])})
		} else if withText {
			parts = append(parts, keptPart{Type: p.Type, Text: string(p.Text)})
		}
	}
	return parts
}
