package otlp

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/goccy/go-json/jsontext"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/clawtrail/clawtrail/internal/event"
)

// The limits, as in docs/otlp.md. An item is a span, a log record or a metric.
const (
	maxBody         = 20 << 20 // also after decompression
	maxItem         = 2 << 20
	maxItemMessages = 20_000
	maxNesting      = 64
	maxJSONObjects  = 200_000
	maxJSONTokens   = 2_000_000
	maxEvents       = 10_000 // from one request
)

var (
	errTooLarge  = errors.New("the request is too large")
	errMalformed = errors.New("the request is not valid OTLP")
	errItemLimit = fmt.Errorf("it is over %d MiB, has over %d parts or is nested over %d deep", maxItem>>20, maxItemMessages, maxNesting)
)

// eachField visits the strings and messages of an encoded message.
func eachField(b []byte, visit func(protowire.Number, []byte) error) error {
	for len(b) > 0 {
		number, kind, n := protowire.ConsumeTag(b)
		if n < 0 || kind == protowire.StartGroupType { // OTLP has no groups
			return errMalformed
		}
		b = b[n:]
		if n = protowire.ConsumeFieldValue(number, kind, b); n < 0 {
			return errMalformed
		}
		if kind == protowire.BytesType {
			value, _ := protowire.ConsumeBytes(b)
			if err := visit(number, value); err != nil {
				return err
			}
		}
		b = b[n:]
	}
	return nil
}

// each visits the values of one field.
func each(b []byte, field protowire.Number, visit func([]byte) error) error {
	return eachField(b, func(number protowire.Number, value []byte) error {
		if number != field {
			return nil
		}
		return visit(value)
	})
}

// last returns the value of a field that has one.
func last(b []byte, field protowire.Number) (value []byte, err error) {
	err = each(b, field, func(v []byte) error { value = v; return nil })
	return value, err
}

// unmarshal decodes an item, unless it would take far more memory than its size suggests.
func unmarshal(b []byte, m proto.Message) error {
	options := proto.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: maxNesting}
	if len(b) <= 2*maxItemMessages && options.Unmarshal(b, m) == nil { // a message takes two bytes at least
		return nil
	}
	if len(b) > maxItem {
		return errItemLimit
	}
	if err := vet(b, m.ProtoReflect().Descriptor(), maxNesting, new(maxItemMessages)); err != nil {
		return err
	}
	if options.Unmarshal(b, m) != nil {
		return errMalformed
	}
	return nil
}

// vet holds b to the limits. It also mends strings in place, since JavaScript can cut one within a character.
func vet(b []byte, message protoreflect.MessageDescriptor, depth int, room *int) error {
	if *room--; *room < 0 || depth == 0 {
		return errItemLimit
	}
	fields := message.Fields()
	return eachField(b, func(number protowire.Number, value []byte) error {
		switch field := fields.ByNumber(number); {
		case field == nil:
		case field.Kind() == protoreflect.MessageKind:
			return vet(value, field.Message(), depth-1, room)
		case field.Kind() == protoreflect.StringKind:
			for len(value) > 0 {
				r, size := utf8.DecodeRune(value)
				if r == utf8.RuneError && size == 1 {
					value[0] = '?'
				}
				value = value[size:]
			}
		}
		return nil
	})
}

// fromJSON turns a request in OTLP/JSON, of the type of m, into protobuf.
func fromJSON(text []byte, m proto.Message) ([]byte, error) {
	var plain bytes.Buffer
	plain.Grow(len(text))
	in := jsontext.NewDecoder(bytes.NewBuffer(bytes.TrimPrefix(text, []byte("\ufeff"))), event.Lenient)
	out := jsontext.NewEncoder(&plain, event.Lenient)
	isID := false
	for tokens, objects := 0, 0; ; tokens++ {
		token, err := in.ReadToken()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("%w: its JSON breaks near byte %d", errMalformed, in.InputOffset())
		}
		if token.Kind() == '{' {
			objects++
		}
		if tokens > maxJSONTokens || objects > maxJSONObjects || in.StackDepth() > 2*maxNesting || plain.Len() > 2*maxBody {
			return nil, fmt.Errorf("%w: its JSON has too many values, or is nested too deep", errTooLarge)
		}
		wasID := isID
		if isID = false; token.Kind() == '"' {
			// Ids are in hex, where protobuf's own JSON has base64.
			s := token.String()
			if inside, n := in.StackIndex(in.StackDepth()); inside == '{' && n%2 == 1 {
				isID = s == "traceId" || s == "spanId" || s == "parentSpanId"
			} else if wasID {
				id, err := hex.DecodeString(s)
				if err != nil {
					id = nil // its span is rejected for want of one
				}
				s = base64.StdEncoding.EncodeToString(id)
			}
			token = jsontext.String(s)
		}
		if err := out.WriteToken(token); err != nil {
			return nil, errMalformed
		}
	}
	if (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(plain.Bytes(), m) != nil {
		return nil, fmt.Errorf("%w: its JSON does not fit the schema", errMalformed) // the library's words would quote it
	}
	return proto.Marshal(m)
}
