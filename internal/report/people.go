package report

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// People names the person behind each sender id: "telegram:1001", or a bare
// id, which holds on every channel. The ids are in lower case.
type People map[string]string

// Link gives each person in links their ids, also ones that somebody else had.
// Of two people in links with one id, the first in the alphabet keeps it.
func (p People) Link(links map[string][]string) {
	for _, ids := range links {
		for _, id := range ids {
			maps.DeleteFunc(p, func(known, _ string) bool { return strings.EqualFold(bareID(known), strings.TrimSpace(id)) })
		}
	}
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
// display name, so a name counts only where no id or person is spelled so,
// and one word of a name only where no whole name is.
func (v *View) senders(values []string, asPeople bool) (keys []string, err error) {
	if len(values) == 0 {
		return nil, nil
	}
	known, err := v.Senders()
	if err != nil {
		return nil, err
	}
	for _, value := range values {
		before := len(keys)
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
		} else if !v.WholeNames && !slices.ContainsFunc(slices.Collect(maps.Keys(known)), match) {
			match = func(key string) bool { return slices.ContainsFunc(strings.Fields(strings.Join(known[key], " ")), is) }
		}
		for key := range known {
			if match(key) {
				keys = append(keys, lowerASCII(key))
			}
		}
		if len(keys) == before {
			keys = append(keys, strings.ToLower(value))
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys), nil
}

// lowerASCII changes only the letters that the index matches in either case.
func lowerASCII(key string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return r
		}
		return unicode.ToLower(r)
	}, key)
}

// Strangers returns those of the keys of a query that no event has, and then the senders who are on record.
func (v *View) Strangers(keys []string) (strangers, known []string, err error) {
	if len(keys) == 0 {
		return nil, nil, nil
	}
	senders, err := v.Senders()
	strangers = slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return key == ledger.Ambiguous })
	for _, key := range slices.Sorted(maps.Keys(senders)) {
		strangers = slices.DeleteFunc(strangers, func(s string) bool { return strings.EqualFold(s, key) })
		if isSomebody(key) {
			known = append(known, join(" ", key, bracket(join(", ", slices.Clone(senders[key])...))))
		}
	}
	return strangers, known, err
}

// nobody says why a turn has no one sender.
func nobody(sender string, trigger event.Trigger) string {
	switch {
	case sender == ledger.Ambiguous:
		return "(ambiguous)"
	case trigger.Unattended():
		return "(" + string(trigger) + ")"
	default:
		return "(unknown)"
	}
}

func isSomebody(sender string) bool { return sender != "" && sender != ledger.Ambiguous }

// Who names the person behind e, or says in brackets why there is none. It is
// empty for an event that nobody asks for.
func (v *View) Who(e *event.Event) string {
	switch {
	case e.Sender.Basis == event.BasisAmbiguous:
		return nobody(ledger.Ambiguous, "")
	case e.Sender.ID != "":
		return v.Name(e.Sender.Key(), e.Sender.Name)
	case e.Turn.ID == "" && e.Turn.Trigger == "" && e.Evidence.Missing.Sender == "":
		return ""
	default:
		return nobody("", e.Turn.Trigger)
	}
}

// Name returns the shortest safe name for a sender: their person, else a
// display name that nobody else has used, else their key.
func (v *View) Name(key, displayName string) string {
	if person := v.People.Of(key); person != "" {
		return person
	}
	fold := func(name string) string { return strings.ToLower(strings.Join(strings.Fields(name), " ")) }
	claim := func(name, key string) {
		if bearer, taken := v.bearers[fold(name)]; taken && bearer != key {
			key = ""
		}
		v.bearers[fold(name)] = key
	}
	if v.bearers == nil {
		known, err := v.Senders()
		if err != nil {
			return key
		}
		v.bearers = map[string]string{"": ""}
		for _, person := range v.People {
			claim(person, "")
		}
		for key, used := range known {
			for _, name := range used {
				claim(name, key)
			}
		}
	}
	claim(displayName, key)
	if name := fold(displayName); v.bearers[name] != key || strings.HasPrefix(name, "(") || strings.Contains(name, ":") {
		return key
	}
	return displayName
}
