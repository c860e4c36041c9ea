package openclaw

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
)

// CursorPrefix starts the keys of the cursors in the saved state.
const CursorPrefix = "cursor/"

func (p Place) key() string { return p.Store + "\n" + p.Name }

// Cursor is what is saved of a place: where to go on, and what it has held so far.
type Cursor struct {
	Position
	Header   transcriptHeader `json:",omitzero"`
	Open     int64            `json:",omitzero"`  // where the entry is whose calls still await results
	Answered []string         `json:",omitempty"` // the ids of its other calls
	Bad      badLines         `json:",omitzero"`

	Entries, Unknown, Gaps int64      `json:",omitzero"`
	Latest                 event.Time `json:",omitzero"`
}

// badLines are the latest lines, if they had one fault.
type badLines struct {
	Fault
	First, Last, Count int64
}

// isTranscript reports whether any entry of the place was understood.
func (c *Cursor) isTranscript() bool { return c.Entries > c.Unknown+c.Gaps }

// follow notes what a resumed read must recall after the entry e.
func (c *Cursor) follow(e *entry, at int64, callsOpen bool) {
	switch m := e.Message; {
	case !callsOpen:
		c.Open, c.Answered = 0, nil
	case m == nil:
	case m.isModelCall():
		c.Open, c.Answered = at, nil
	case m.Role == "toolResult":
		c.Answered = append(c.Answered, string(m.ToolCallID))
	}
}

// Cursors holds the cursors by store and name.
type Cursors map[string]map[string]Cursor

// DecodeCursors reads the values that were saved under CursorPrefix.
func DecodeCursors(saved map[string][]byte) (Cursors, error) {
	cursors := Cursors{}
	for key, value := range saved {
		var cursor Cursor
		if err := json.Unmarshal(value, &cursor); err != nil {
			return nil, fmt.Errorf("reading saved state: %w", err)
		}
		store, name, _ := strings.Cut(key, "\n")
		cursors.Set(Place{store, name}, &cursor)
	}
	return cursors, nil
}

// Set replaces a place's cursor, or with nil deletes it.
func (cursors Cursors) Set(place Place, cursor *Cursor) {
	if cursors[place.Store] == nil {
		cursors[place.Store] = map[string]Cursor{}
	}
	if cursor != nil {
		cursors[place.Store][place.Name] = *cursor
	} else if delete(cursors[place.Store], place.Name); len(cursors[place.Store]) == 0 {
		delete(cursors, place.Store)
	}
}

// Store sums up what has been read from one folder or database, and is still there.
type Store struct {
	Path     string     `json:"path"`
	Kind     string     `json:"kind"`
	Version  string     `json:"openclaw_version,omitzero"`
	Checked  event.Time `json:"checked,omitzero"` // when it was last read to its end, to within a minute
	Latest   event.Time `json:"latest,omitzero"`  // the time of its newest entry
	Sessions int        `json:"sessions"`
	Entries  int64      `json:"entries"` // for the shared database, finished runs
	Unknown  int64      `json:"unknown_entries"`
	Gaps     int64      `json:"gaps"`             // entries and files that could not be read
	Errors   []string   `json:"errors,omitempty"` // why it, or a file in it, cannot be read
}

// Stores sums up the cursors, in the order of their stores' paths.
func (cursors Cursors) Stores() (stores []Store) {
	for _, path := range slices.Sorted(maps.Keys(cursors)) {
		own := cursors[path][""]
		s, sessions := Store{Path: path, Kind: own.Kind, Version: own.Version, Checked: own.Checked}, map[string]bool{}
		for name, c := range cursors[path] {
			s.Entries, s.Unknown, s.Gaps, s.Latest = s.Entries+c.Entries, s.Unknown+c.Unknown, s.Gaps+c.Gaps, max(s.Latest, c.Latest)
			if c.isTranscript() && c.Session != "" {
				sessions[c.Session] = true
			}
			if c.Failure.Reason != "" {
				s.Gaps++
				s.Errors = append(s.Errors, strings.TrimPrefix(name+": "+c.Failure.Detail, ": "))
			}
		}
		slices.Sort(s.Errors)
		if s.Sessions = len(sessions); cmp.Or(s.Entries, s.Gaps) > 0 || s.Version != "" {
			stores = append(stores, s)
		}
	}
	return stores
}
