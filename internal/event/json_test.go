package event

import (
	"math"
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"
	"testing"

	reference "github.com/go-json-experiment/json"
	referencetext "github.com/go-json-experiment/json/jsontext"
	"github.com/goccy/go-json/jsontext"
	"github.com/goccy/go-json/v2"
	"github.com/google/go-cmp/cmp"
)

var referenceOptions = reference.JoinOptions(referencetext.AllowInvalidUTF8(true), referencetext.AllowDuplicateNames(true))

func awkwardText(random *rand.Rand) string {
	pieces := []string{"a", "some plain words ", `"`, `\`, "/", "<&>", "\n", "\t", "\x00", "\x1b", "\x7f", "é", "\u2028", "😀", "\ufffd", "\xff", "\xe2\x82", "\xed\xa0\x80"}
	var b strings.Builder
	for range 1 << random.IntN(8) {
		b.WriteString(pieces[random.IntN(1+random.IntN(len(pieces)))])
	}
	return b.String()
}

// fillAtRandom sets about half of v's fields, at every depth.
func fillAtRandom(v reflect.Value, random *rand.Rand) {
	switch at := v.Addr().Interface().(type) {
	case *Time:
		*at = ValidFrom + Time(random.Int64N(1e12))
	case *ID:
		*at = NewID(Time(random.Int64N(1e12)), "a")
	case *Source:
		*at = Source(random.IntN(int(Recorder << 1)))
	case *jsontext.Value:
		quoted, _ := referencetext.AppendQuote(nil, awkwardText(random))
		*at = jsontext.Value(` { "a": [1.0e3, -0, null], "a": ` + string(quoted) + `, "\u0062\/": "\ud83d \u00e9` + "\xff" + `"}`)
	case *float64:
		*at = random.Float64() * math.Pow10(random.IntN(40)-15)
	case *bool:
		*at = random.IntN(2) == 0
	default:
		fillByKind(v, random)
	}
}

func fillByKind(v reflect.Value, random *rand.Rand) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(awkwardText(random))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fillAtRandom(v.Elem(), random)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), random.IntN(3), 2))
		for _, item := range v.Seq2() {
			fillAtRandom(item, random)
		}
	case reflect.Struct:
		for _, field := range v.Fields() {
			if random.IntN(2) == 0 {
				fillAtRandom(field, random)
			}
		}
	default:
		v.SetInt(int64(random.Uint64()) >> random.IntN(64))
	}
}

// Search and erasure match the bytes of records, so every release must write an event alike.
func TestAnEventIsWrittenAndReadAsByTheReferenceLibrary(t *testing.T) {
	for seed := range uint64(2000) {
		var e, read, wantRead Event
		fillAtRandom(reflect.ValueOf(&e).Elem(), rand.New(rand.NewPCG(seed, 0)))
		written, err := json.Marshal(&e, Lenient)
		want, wantErr := reference.Marshal(&e, referenceOptions)
		if err != nil || wantErr != nil || string(written) != string(want) {
			t.Fatalf("seed %d: %v, %v:\n%s\nwant\n%s", seed, err, wantErr, strconv.Quote(string(written)), strconv.Quote(string(want)))
		}
		err, wantErr = json.Unmarshal(want, &read, Lenient), reference.Unmarshal(want, &wantRead, referenceOptions)
		if err != nil || wantErr != nil || !reflect.DeepEqual(&read, &wantRead) {
			t.Fatalf("seed %d: %v, %v: %s", seed, err, wantErr, cmp.Diff(wantRead, read))
		}
	}
}
