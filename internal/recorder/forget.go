package recorder

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/goccy/go-json/jsontext"
	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
)

// personal lists the members of the saved state that name a person, a chat or a place.
var personal = []string{"Sender", "Opener", "Chat", "SessionKey", "Key", "Directory", "Repository"}

// forget is the ledger's StateFilter. Whatever keeps state must use the names of personal and of a moment.
func forget(key string, value []byte, gone func(*event.Event) bool, listed func(string) bool) []byte {
	kind, rest, _ := strings.Cut(key, "/")
	var top struct{ Session string }
	switch kind {
	case "key", "rules":
		if kind == "rules" {
			rest = rest[strings.LastIndex(rest, "/")+1:]
		}
		if rest != "" && !listed(rest) {
			return nil
		}
		return value
	case "session-of":
		if json.Unmarshal(value, &top.Session) == nil && (!listed(top.Session) || gone(&event.Event{Turn: event.Turn{ID: rest}})) {
			return nil
		}
		return value
	case "life", "chores":
		top.Session = rest
	default:
		_ = json.Unmarshal(value, &top, event.Lenient) // most state is of no one session
	}
	f := forgetting{gone: gone, session: top.Session, all: top.Session != "" && !listed(top.Session)}
	if value = f.walk(value, 0); f.over && (f.all || f.overAtTop) {
		return nil
	}
	return value
}

// A moment is an object of the saved state that stands for a turn, a prompt or a message.
// One without a time counts as older than any pruning or erasure.
type moment struct {
	At, Sent       event.Time
	Turn           event.Turn
	Sender, Opener event.Sender
	Chat           event.Chat
	SessionKey     string
}

type forgetting struct {
	gone    func(*event.Event) bool
	session string
	all     bool // no event of the session is left

	over, overAtTop bool // a moment was pruned or erased; the whole value is that moment
}

// walk returns value without the personal members of what is gone.
func (f *forgetting) walk(value jsontext.Value, depth int) jsontext.Value {
	var items []jsontext.Value
	var members map[string]jsontext.Value
	changed := false
	visit := func(inner jsontext.Value) jsontext.Value {
		kept := f.walk(inner, depth+1)
		changed = changed || !bytes.Equal(kept, inner)
		return kept
	}
	var whole any
	switch {
	case value.Kind() == '[' && json.Unmarshal(value, &items, event.Lenient) == nil:
		for i := range items {
			items[i] = visit(items[i])
		}
		whole = items
	case value.Kind() == '{' && json.Unmarshal(value, &members, event.Lenient) == nil:
		over := f.isOver(value, members)
		f.over, f.overAtTop = f.over || over, f.overAtTop || over && depth == 0
		for _, name := range personal {
			if members[name] != nil && (over || f.all) {
				delete(members, name)
				changed = true
			}
		}
		for name := range members {
			members[name] = visit(members[name])
		}
		whole = members
	}
	if !changed {
		return value
	}
	kept, _ := json.Marshal(whole, event.Lenient, json.Deterministic(true)) // it was just parsed
	return kept
}

func (f *forgetting) isOver(value jsontext.Value, members map[string]jsontext.Value) bool {
	var m moment
	if members["Turn"] == nil && members["Sender"] == nil && members["Chat"] == nil || json.Unmarshal(value, &m, event.Lenient) != nil {
		return false
	}
	if members["At"] == nil && members["Sent"] == nil && members["Sender"] == nil {
		return false // the chat of a session, which goes with that
	}
	e := event.Event{Time: cmp.Or(m.At, m.Sent, 1), Turn: m.Turn, Sender: m.Sender, Chat: m.Chat}
	e.Session.ID, e.GenAI.Conversation.ID = f.session, m.SessionKey
	if f.gone(&e) {
		return true
	}
	e.Sender = m.Opener
	return m.Opener.ID != "" && f.gone(&e)
}
