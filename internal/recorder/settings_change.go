package recorder

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/correlate"
	"github.com/clawtrail/clawtrail/internal/event"
)

const settingsKey = "settings"

// nanoseconds gives durations, which have no JSON form of their own, that of a number.
var nanoseconds = json.WithMarshalers(json.MarshalFunc(func(d time.Duration) ([]byte, error) { return json.Marshal(int64(d)) }))

// A setting is one value of config.toml that is not the default.
type setting struct {
	value any
	plain bool // it can hold neither a secret nor a person's name
}

// flatten adds the settings below v under their names, as in "sink.1.content".
func flatten(into map[string]setting, name string, v reflect.Value, plain bool) {
	below := func(part string) string { return strings.Trim(name+"."+part, ".") }
	if v.IsZero() {
		return
	}
	switch v = reflect.Indirect(v); {
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				flatten(into, below(field.Tag.Get("toml")), value, field.Tag.Get("setting") == "plain")
			}
		}
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Struct:
		for i := range v.Len() {
			flatten(into, below(fmt.Sprint(i+1)), v.Index(i), false)
		}
	default:
		into[name] = setting{v.Interface(), plain || v.Kind() == reflect.Bool || v.CanInt() || v.Type() == reflect.TypeFor[event.Retention]()}
	}
}

// recordSettings records how the settings differ from those of the last writer, of which it has keyed hashes.
func (r *Recorder) recordSettings() error {
	settings, hashes := map[string]setting{}, map[string]string{}
	flatten(settings, "", reflect.ValueOf(r.settings), false)
	for name, s := range settings {
		mac := hmac.New(sha256.New, r.writer.HashKey())
		if err := json.MarshalWrite(mac, map[string]any{name: s.value}, event.Lenient, json.Deterministic(true), nanoseconds); err != nil {
			return err
		}
		hashes[name] = fmt.Sprintf("%x", mac.Sum(nil)[:16])
	}
	feed := r.NewFeed()
	err := feed.Do(func(c *correlate.Correlator) {
		before := *correlate.Peek[map[string]string](c, settingsKey)
		var changes []string
		for name := range before {
			if hashes[name] == "" {
				changes = append(changes, name+" is unset")
			}
		}
		for name, s := range settings {
			switch {
			case before[name] == hashes[name]:
			case s.plain:
				changes = append(changes, fmt.Sprintf("%s = %v", name, s.value))
			case before[name] == "":
				changes = append(changes, name+" is set")
			default:
				changes = append(changes, name+" is changed")
			}
		}
		if len(changes) > 0 {
			slices.Sort(changes)
			e := ownEvent(event.SettingsChanged, event.Now(), changes...)
			e.Severity, e.Message = event.SeverityLow, "the settings have changed: "+strings.Join(changes, ", ")
			c.Emit(e)
			*correlate.Edit[map[string]string](c, settingsKey) = hashes
		}
	})
	if err != nil {
		return err
	}
	return feed.Wait()
}
