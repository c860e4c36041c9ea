package openclaw

import (
	"slices"

	"github.com/goccy/go-json/jsontext"
	"github.com/tidwall/gjson"
)

// members are the fields of a JSON object, split once.
type members []member

type member struct {
	name, quotedName string
	value            gjson.Result
}

func (r rawJSON) members() members { return membersOf(gjson.Parse(string(r))) }

func membersOf(object gjson.Result) members {
	if !object.IsObject() {
		return nil
	}
	all := make(members, 0, 16) // on the stack
	object.ForEach(func(name, value gjson.Result) bool {
		all = append(all, member{name.Str, name.Raw, value})
		return true
	})
	return slices.Clone(all)
}

func (m members) get(name string) gjson.Result {
	for i := range m {
		if m[i].name == name {
			return m[i].value
		}
	}
	return gjson.Result{}
}

// without encodes all but the named members, or returns nil if none is left.
func (m members) without(names ...string) (object jsontext.Value) {
	separator := byte('{')
	for i := range m {
		if !slices.Contains(names, m[i].name) {
			object = append(append(append(append(object, separator), m[i].quotedName...), ':'), m[i].value.Raw...)
			separator = ','
		}
	}
	if object != nil {
		object = append(object, '}')
	}
	return object
}
