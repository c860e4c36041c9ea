package otlp

import (
	"bytes"
	"math"
	"strconv"

	"github.com/goccy/go-json/jsontext"
	common "go.opentelemetry.io/proto/slim/otlp/common/v1"
)

type attributes []*common.KeyValue

// get returns the value of the first of keys that is there, or nil.
func (all attributes) get(keys ...string) *common.AnyValue {
	for _, key := range keys {
		for _, a := range all {
			if a.GetKey() == key {
				return a.GetValue()
			}
		}
	}
	return nil
}

// text returns a string. The exporter writes "unknown" for one that it lacks.
func (all attributes) text(keys ...string) string {
	if s := all.get(keys...).GetStringValue(); s != "unknown" {
		return s
	}
	return ""
}

// number returns zero for one that is absent, and NaN for anything else that is no number.
func (all attributes) number(keys ...string) float64 {
	switch v := all.get(keys...).GetValue().(type) {
	case nil:
		return 0
	case *common.AnyValue_IntValue:
		return float64(v.IntValue)
	case *common.AnyValue_DoubleValue:
		return v.DoubleValue
	default:
		return math.NaN()
	}
}

// An object is a JSON object under construction.
type object []byte

// member begins one, whose value must follow.
func (o object) member(name string) object {
	separator := byte(',')
	if len(o) == 0 {
		separator = '{'
	}
	return append(quote(append(o, separator), name), ':')
}

func (o object) text(name, value string) object {
	if value == "" {
		return o
	}
	return quote(o.member(name), value)
}

func (o object) end() jsontext.Value { return append([]byte(o), '}') }

func quote(b []byte, s string) []byte {
	b, _ = jsontext.AppendQuote(b, s) // protobuf has checked the UTF-8
	return b
}

func appendAttributes(b []byte, all attributes) []byte {
	b = append(b, '{')
	for _, a := range all {
		b = append(appendValue(append(quote(b, a.GetKey()), ':'), a.GetValue()), ',')
	}
	return append(bytes.TrimSuffix(b, []byte(",")), '}')
}

// appendValue writes bytes as null: encoded, a secret in them could not be masked.
func appendValue(b []byte, value *common.AnyValue) []byte {
	switch v := value.GetValue().(type) {
	case *common.AnyValue_StringValue:
		return quote(b, v.StringValue)
	case *common.AnyValue_BoolValue:
		return strconv.AppendBool(b, v.BoolValue)
	case *common.AnyValue_IntValue:
		return strconv.AppendInt(b, v.IntValue, 10)
	case *common.AnyValue_DoubleValue:
		return appendFloat(b, v.DoubleValue)
	case *common.AnyValue_KvlistValue:
		return appendAttributes(b, v.KvlistValue.GetValues())
	case *common.AnyValue_ArrayValue:
		b = append(b, '[')
		for _, item := range v.ArrayValue.GetValues() {
			b = append(appendValue(b, item), ',')
		}
		return append(bytes.TrimSuffix(b, []byte(",")), ']')
	default:
		return append(b, "null"...)
	}
}

func appendFloat(b []byte, f float64) []byte {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return append(b, "null"...)
	}
	return strconv.AppendFloat(b, f, 'g', -1, 64)
}
