package event

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"time"
)

// Time is an instant in milliseconds since 1970, written as RFC 3339 in UTC.
type Time int64

// Durations on the scale of Time.
const (
	Second Time = 1000
	Minute      = 60 * Second
	Hour        = 60 * Minute
	Day         = 24 * Hour
)

// At converts t.
func At(t time.Time) Time { return Time(t.UnixMilli()) }

// Now returns the current time.
func Now() Time { return At(time.Now()) }

// Valid times lie in the years 2000 to 2199. Any other that was recorded is taken for damage.
const (
	ValidFrom  Time = 946684800000
	ValidUntil Time = 7258118400000 // exclusive
)

// Valid reports whether t lies in those years.
func (t Time) Valid() bool { return t >= ValidFrom && t < ValidUntil }

// Std converts t, in UTC.
func (t Time) Std() time.Time { return time.UnixMilli(int64(t)).UTC() }

func (t Time) String() string {
	text, _ := t.MarshalText()
	return string(text)
}

// AppendText appends t with exactly three decimals.
func (t Time) AppendText(b []byte) ([]byte, error) {
	// The RFC 3339 layout has a fast path that one with decimals lacks.
	b = t.Std().AppendFormat(b, time.RFC3339)
	ms := t.Std().Nanosecond() / 1e6
	return append(b[:len(b)-1], '.', byte('0'+ms/100), byte('0'+ms/10%10), byte('0'+ms%10), 'Z'), nil
}

// MarshalText implements [encoding.TextMarshaler].
func (t Time) MarshalText() ([]byte, error) { return t.AppendText(nil) }

// UnmarshalText reads RFC 3339.
func (t *Time) UnmarshalText(text []byte) error {
	var std time.Time
	if err := std.UnmarshalText(text); err != nil {
		return err
	}
	*t = At(std)
	return nil
}

// ID identifies an action, whichever source saw it: 6 bytes of time, which
// keep an index in order, then 10 bytes of a hash.
type ID [16]byte

// NewID returns the id of the action that parts describe. The time is that of
// its anchor, or zero when the sources share no time for it.
func NewID(anchor Time, parts ...string) ID {
	// The hash covers the time too, since Short shows the hash alone.
	text := binary.BigEndian.AppendUint64(make([]byte, 0, 256), uint64(anchor))
	for _, part := range parts {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(text)
	var id ID
	binary.BigEndian.PutUint64(id[:], uint64(anchor)<<16)
	copy(id[6:], sum[:])
	return id
}

// Part returns the id of one part of the action id, such as a call's result.
func (id ID) Part(name string) ID { return NewID(id.Anchor(), string(id[:]), name) }

// Anchor returns the time in id.
func (id ID) Anchor() Time { return Time(binary.BigEndian.Uint64(id[:]) >> 16) }

// IsZero reports whether id is absent.
func (id ID) IsZero() bool { return id == ID{} }

func (id ID) String() string { return hex.EncodeToString(id[:]) }

// Short returns the end of id, which is enough to look it up.
func (id ID) Short() string { return hex.EncodeToString(id[11:]) }

// AppendText appends id as 32 hex digits.
func (id ID) AppendText(b []byte) ([]byte, error) { return hex.AppendEncode(b, id[:]), nil }

// MarshalText implements [encoding.TextMarshaler].
func (id ID) MarshalText() ([]byte, error) { return id.AppendText(nil) }

// UnmarshalText reads 32 hex digits.
func (id *ID) UnmarshalText(text []byte) error {
	if len(text) != 2*len(id) {
		return fmt.Errorf("an event id has %d hex digits, not %d", 2*len(id), len(text))
	}
	_, err := hex.Decode(id[:], text)
	return err
}
