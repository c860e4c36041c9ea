package ledger

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"

	"github.com/goccy/go-json/jsontext"
	"github.com/goccy/go-json/v2"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/clawtrail/clawtrail/internal/event"
)

const saltSize = 16

var errTruncatedRecord = errors.New("a record is cut short")

// Header is the first part of a record. It holds an event without its text,
// or a confirmation. Records name each other by sequence number, from 1.
type Header struct {
	Recorded event.Time `json:"recorded"`
	// Amends names the earlier versions that this record's event supersedes.
	Amends   []int64       `json:"amends,omitzero"`
	Confirms *Confirmation `json:"confirms,omitzero"`
	// Erases names the records that were erased on this one's word. Together
	// with Amends, it says that every copy of an earlier version must go.
	Erases []Range `json:"erases,omitzero"`
	// Limits says what may not be recorded from here on.
	Limits Limits `json:"limits,omitzero"`
	// Replaces marks the first record since this ledger took the place of a lost or later one.
	Replaces bool         `json:"replaces_ledger,omitzero"`
	Event    *event.Event `json:"event,omitzero"`
}

// Confirmation says that another source saw these records' events and had nothing to add.
type Confirmation struct {
	Source  event.Source `json:"source"`
	Records []int64      `json:"records"`
}

// A part is a salt followed by JSON. Once erased, it is the digest of that.
// A record without text has an empty body.
type part struct {
	data   []byte
	erased bool
}

func appendSalt(b []byte) []byte {
	b = append(b, make([]byte, saltSize)...)
	_, _ = rand.Read(b[len(b)-saltSize:]) // never fails
	return b
}

func (p part) digest() [sha256.Size]byte {
	if p.erased {
		return [sha256.Size]byte(p.data)
	}
	return sha256.Sum256(p.data)
}

// json returns what p holds, or nil.
func (p part) json() []byte {
	if p.erased || len(p.data) == 0 {
		return nil
	}
	return p.data[saltSize:]
}

func (p part) appendTo(b []byte) []byte {
	size := uint64(len(p.data)) << 1
	if p.erased {
		size |= 1
	}
	return append(binary.AppendUvarint(b, size), p.data...)
}

func cutPart(b []byte) (p part, rest []byte, err error) {
	size, n := binary.Uvarint(b)
	if n <= 0 || size>>1 > uint64(len(b)-n) {
		return part{}, nil, errTruncatedRecord
	}
	end := n + int(size>>1)
	p = part{b[n:end], size&1 == 1}
	if p.erased && len(p.data) != sha256.Size || !p.erased && len(p.data) > 0 && len(p.data) <= saltSize {
		return part{}, nil, errTruncatedRecord
	}
	return p, b[end:], nil
}

type record struct{ header, body part }

func (r record) appendTo(b []byte) []byte { return r.body.appendTo(r.header.appendTo(b)) }

func (r record) leaf() tlog.Hash { return leafOf(r.header.digest(), r.body.digest()) }

func leafOf(header, body [sha256.Size]byte) tlog.Hash {
	var leaf [1 + 2*sha256.Size]byte // RFC 6962 puts a zero byte before a leaf
	copy(leaf[1:], header[:])
	copy(leaf[1+sha256.Size:], body[:])
	return sha256.Sum256(leaf[:])
}

// erased returns what is left of r once it is erased, which has the same leaf.
func (r record) erased() record {
	header, body := r.header.digest(), r.body.digest()
	if r.header = (part{header[:], true}); len(r.body.data) > 0 {
		r.body = part{body[:], true}
	}
	return r
}

// splitRecords parses the records that lie end to end in data, without copying them.
func splitRecords(data []byte) (records []record, err error) {
	for len(data) > 0 {
		var r record
		if r.header, data, err = cutPart(data); err != nil {
			return records, err
		}
		if r.body, data, err = cutPart(data); err != nil {
			return records, err
		}
		records = append(records, r)
	}
	return records, nil
}

// ownJSON holds the options for reading what the writer encoded, which needs no check for repeated keys.
var ownJSON = jsontext.AllowDuplicateNames(true)

// decodeHeader returns an empty header if r's was erased.
func (r record) decodeHeader() (h Header, err error) {
	if data := r.header.json(); data != nil {
		err = json.Unmarshal(data, &h, ownJSON)
	}
	return h, err
}

// decode returns r's header, with the body's text put back into its event.
func (r record) decode() (Header, error) {
	h, err := r.decodeHeader()
	if err == nil && h.Event != nil {
		err = r.body.restoreText(h.Event)
	}
	return h, err
}

// restoreText gives e the text that the body p holds, if any.
func (p part) restoreText(e *event.Event) error {
	if p.json() == nil {
		return nil
	}
	var text event.Text
	err := json.Unmarshal(p.json(), &text, ownJSON)
	e.SetText(text)
	return err
}
