package ledger

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"reflect"
	"slices"

	"github.com/goccy/go-json/jsontext"
	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
)

// secretMask stands in place of an erased secret.
const secretMask = "[REDACTED]"

// secretBans returns a ban for secret as it is, and as JSON spells it in a string and in a string within a string.
func (l *limiter) secretBans(secret []byte) (bans []Ban) {
	for range 3 {
		var sum uint64
		for _, c := range secret {
			sum = (sum + uint64(c)) * l.base()
		}
		bans = append(bans, Ban{Hash: l.hash(subject{aSecret, string(secret)}), Length: len(secret), Print: uint16(sum >> 48)})
		quoted, _ := jsontext.AppendQuote(nil, secret) // broken UTF-8 is replaced, as it was in the records
		secret = quoted[1 : len(quoted)-1]
	}
	return slices.Compact(bans)
}

func (l *limiter) base() uint64 { return binary.BigEndian.Uint64(l.key) | 1 }

// indexSecret returns where ban's secret first occurs in text, or -1.
func (l *limiter) indexSecret(text []byte, ban *Ban) int {
	base, power, sum := l.base(), uint64(1), uint64(0)
	for i, c := range text {
		if i < ban.Length {
			power *= base
		} else {
			sum -= uint64(text[i-ban.Length]) * power
		}
		sum = (sum + uint64(c)) * base
		if start := i + 1 - ban.Length; uint16(sum>>48) == ban.Print && start >= 0 && l.hash(subject{aSecret, string(text[start : i+1])}) == ban.Hash {
			return start
		}
	}
	return -1
}

func (l *limiter) holdsSecret(text []byte) bool {
	for i := range l.secrets {
		if l.indexSecret(text, &l.secrets[i]) >= 0 {
			return true
		}
	}
	return false
}

func (l *limiter) mask(text string) string {
	for i := range l.secrets {
		var masked []byte
		rest := []byte(text)
		for at := l.indexSecret(rest, &l.secrets[i]); at >= 0; at = l.indexSecret(rest, &l.secrets[i]) {
			masked, rest = append(append(masked, rest[:at]...), secretMask...), rest[at+l.secrets[i].Length:]
		}
		text = string(masked) + string(rest)
	}
	return text
}

// maskJSON masks the strings, names and numbers of data. Of data that is typed, and
// so must decode as before, it masks only the strings that are no name, id or time.
func (l *limiter) maskJSON(data []byte, typed bool) ([]byte, error) {
	if !l.holdsSecret(data) {
		return data, nil
	}
	var out bytes.Buffer
	dec, enc := jsontext.NewDecoder(bytes.NewReader(data), event.Lenient), jsontext.NewEncoder(&out, event.Lenient)
	for {
		token, err := dec.ReadToken()
		if errors.Is(err, io.EOF) {
			return bytes.TrimSpace(out.Bytes()), nil
		} else if err != nil {
			return nil, err
		}
		if kind := token.Kind(); kind == '"' || kind == '0' {
			if masked := l.mask(token.String()); masked != token.String() && (!typed || isFreeText(dec, token)) {
				token = jsontext.String(masked)
			}
		}
		if err := enc.WriteToken(token); err != nil {
			return nil, err
		}
	}
}

// isFreeText is for the token that dec has just read.
func isFreeText(dec *jsontext.Decoder, token jsontext.Token) bool {
	within, count := dec.StackIndex(dec.StackDepth())
	text, isName := []byte(token.String()), within == '{' && count%2 == 1
	return token.Kind() == '"' && !isName && new(event.ID).UnmarshalText(text) != nil && new(event.Time).UnmarshalText(text) != nil
}

// maskEvent returns a copy of e without the secrets, or e if it has none.
func (l *limiter) maskEvent(e *event.Event) (*event.Event, error) {
	if len(l.secrets) == 0 {
		return e, nil
	}
	data, err := json.Marshal(e, event.Lenient)
	if err != nil || !l.holdsSecret(data) {
		return e, err
	}
	own := new(event.Event)
	if err := json.Unmarshal(data, own, event.Lenient); err != nil {
		return nil, err
	}
	if !l.maskValue(reflect.ValueOf(own)) {
		return e, nil
	}
	own.Content.Redacted = true
	return own, nil
}

// maskValue masks all the free strings below v, and reports whether it changed any.
func (l *limiter) maskValue(v reflect.Value) (changed bool) {
	switch {
	case v.Type() == reflect.TypeFor[string]():
		masked := l.mask(v.String())
		changed = masked != v.String()
		v.SetString(masked)
	case v.Type() == reflect.TypeFor[jsontext.Value]():
		masked, _ := l.maskJSON(v.Bytes(), false) // it was just parsed
		changed = !bytes.Equal(masked, v.Bytes())
		v.SetBytes(masked)
	case v.Kind() == reflect.Pointer && !v.IsNil():
		return l.maskValue(v.Elem())
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			changed = l.maskValue(v.Field(i)) || changed
		}
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			changed = l.maskValue(v.Index(i)) || changed
		}
	case v.Kind() == reflect.Map:
		for key, value := range v.Seq2() {
			own := reflect.New(value.Type()).Elem()
			if own.Set(value); l.maskValue(own) {
				v.SetMapIndex(key, own)
				changed = true
			}
		}
	}
	return changed
}
