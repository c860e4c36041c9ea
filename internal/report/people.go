package report

import (
	"maps"
	"slices"
	"strings"
)

// People names the person behind each sender id: "telegram:1001", or a bare
// id, which holds on every channel. The ids are in lower case.
type People map[string]string

// Link gives each person in links their ids, also ones that somebody else had.
// Of two people in links with one id, the first in the alphabet keeps it.
func (p People) Link(links map[string][]string) {
	for _, person := range slices.Backward(slices.Sorted(maps.Keys(links))) {
		name := strings.TrimSpace(person)
		for _, known := range p {
			if strings.EqualFold(known, name) {
				name = known
			}
		}
		for _, id := range links[person] {
			if id = strings.ToLower(strings.TrimSpace(id)); id != "" && name != "" {
				p[id] = name
			}
		}
	}
}

// Of returns the person behind a sender's key, or "".
func (p People) Of(key string) string {
	key = strings.ToLower(key)
	if person, linked := p[key]; linked {
		return person
	}
	return p[bareID(key)]
}

// Names lists the people in order.
func (p People) Names() []string { return slices.Compact(slices.Sorted(maps.Values(p))) }

func bareID(key string) string { return key[strings.Index(key, ":")+1:] }

// senders returns the keys that values stand for. Anybody can choose any
// display name, so a name counts only where no id or person is spelled so.
func (v *View) senders(values []string, asPeople bool) (keys []string, err error) {
	if len(values) == 0 {
		return nil, nil
	}
	known, err := v.Senders()
	if err != nil {
		return nil, err
	}
	for _, value := range values {
		is := func(text string) bool { return strings.EqualFold(text, value) }
		match := func(key string) bool { return slices.ContainsFunc(known[key], is) }
		if asPeople && slices.ContainsFunc(v.People.Names(), is) {
			match = func(key string) bool { return is(v.People.Of(key)) }
			for id, person := range v.People {
				if is(person) && strings.Contains(id, ":") {
					keys = append(keys, id) // they may not have written yet
				}
			}
		} else if isID := func(key string) bool { return is(key) || is(bareID(key)) }; slices.ContainsFunc(slices.Collect(maps.Keys(known)), isID) {
			match = isID
		}
		for key := range known {
			if match(key) {
				keys = append(keys, strings.ToLower(key))
			}
		}
		if len(keys) == 0 {
			keys = append(keys, strings.ToLower(value))
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys), nil
}
