package ledger

import (
	"path"
	"strings"

	"github.com/clawtrail/clawtrail/internal/event"
)

// Query selects events. An event must pass every field that is set, and
// passes a list by matching any item. Names are matched in any letter case,
// ids exactly.
type Query struct {
	Since, Until event.Time // Until is exclusive

	Gateways []string // ids or names; only a fleet has any

	Senders  []string // keys such as "telegram:1001", bare ids, or Ambiguous
	Channels []string
	Chats    []string
	Agents   []string
	Sessions []string // ids or keys
	Triggers []string
	Jobs     []string
	Models   []string // with or without "provider/"

	IDs      []event.ID
	Runs     []string
	Actions  []string       // "file.read", "file" for all of "file.*", or a pattern with * and ?
	Tools    []string       // names, or patterns
	Paths    []string       // a file or folder, by its last elements or in full, or a pattern
	Severity event.Severity // at least
	Sources  event.Source   // seen by any of these
	Search   string         // text in any value, in any letter case

	Newest bool   // newest first
	After  Cursor // resume behind this event
	Limit  int    // zero means all

	Needs *Needs // for Totals; nil means all that a Slice can tell

	unseen event.Source // seen by none of these
}

// Needs says what the caller of Totals tells apart. A fleet adds up the rest itself, and
// gives each such slice the start of its latest quarter. A ledger has its slices ready.
type Needs struct {
	Sessions  bool
	OnlyUsage bool // model calls, remainders and compactions
	// Edges returns the times that no slice may lie across, given the starts of the first
	// quarter, which stays by itself, and the last. Nil means none.
	Edges func(first, last event.Time) []event.Time
}

// Cursor is an event's place in the order of time.
type Cursor struct {
	Time  event.Time
	First int64 // the sequence number of its first version
}

// A filter is a WHERE clause under construction. Ids are selected as +id: the
// index's columns have no type, and SQLite cannot seek in one to a typed value.
type filter struct {
	terms   []string
	args    []any
	indexed bool // an index finds its few rows
}

// ledBy returns f with term in front. Of two bounds on one column, SQLite seeks to the first.
func (f filter) ledBy(term string, args ...any) filter {
	f.terms, f.args = append([]string{term}, f.terms...), append(args, f.args...)
	return f
}

func (f *filter) add(term string, args ...any) {
	f.terms, f.args = append(f.terms, "("+term+")"), append(f.args, args...)
}

// addAny requires term of one of values, each of which is bound to every ? in it.
func (f *filter) addAny(term string, values []string) {
	var alternatives filter
	for _, value := range values {
		alternatives.add(term)
		for range strings.Count(term, "?") {
			alternatives.args = append(alternatives.args, value)
		}
	}
	if len(values) > 0 {
		f.add(strings.Join(alternatives.terms, " OR "), alternatives.args...)
	}
}

// addNames requires column to hold a name of that kind which passes term for one of values.
func (f *filter) addNames(column string, kind int, term string, values []string) {
	if len(values) > 0 {
		var names filter
		names.add(`kind = ?`, kind)
		names.addAny(term, values)
		f.add(column+` IN (SELECT +id FROM names `+names.sql()+`)`, names.args...)
	}
}

func (f *filter) addPaths(column string, paths []string) {
	f.addNames(column+` != 0 AND `+column, colPath, pathMatch, cleanPaths(paths))
}

func (f *filter) addScopes(column string, scopes filter) {
	if len(scopes.terms) > 0 {
		f.add(column+` IN (SELECT +id FROM scopes `+scopes.sql()+`)`, scopes.args...)
	}
}

func (f *filter) sql() string {
	if len(f.terms) == 0 {
		return ""
	}
	return "WHERE " + strings.Join(f.terms, " AND ")
}

func (q *Query) scopeFilter() (f filter) {
	f.addAny(`sender = ? COLLATE NOCASE OR substr(sender, instr(sender, ':') + 1) = ? COLLATE NOCASE`, q.Senders)
	f.addAny(`channel = ? COLLATE NOCASE`, q.Channels)
	f.addAny(`chat = ? OR channel || ':' || chat = ?`, q.Chats)
	f.addAny(`agent = ? COLLATE NOCASE`, q.Agents)
	f.addAny(`session = ? OR session_key = ?`, q.Sessions)
	f.addAny(`"trigger" = ? COLLATE NOCASE`, q.Triggers)
	f.addAny(`job = ?`, q.Jobs)
	f.addAny(`model = ? COLLATE NOCASE OR provider || '/' || model = ? COLLATE NOCASE`, q.Models)
	return f
}

// filtersRows reports whether q asks for more than times, scopes and sources.
func (q *Query) filtersRows() bool {
	return len(q.IDs)+len(q.Runs)+len(q.Actions)+len(q.Tools)+len(q.Paths) > 0 ||
		q.Severity.Rank() > 0 || q.Search != ""
}

// rowFilter turns q, but for its search, into SQL. SQLite has no statistics
// here, so the one index worth using is chosen for it: a + before a column
// keeps it from any other.
func (q *Query) rowFilter(fewOnPaths, fewInScope bool) (f filter) {
	lead := func(wanted bool) string {
		if wanted && !f.indexed {
			f.indexed = true
			return ""
		}
		return "+"
	}
	if lead(len(q.IDs) > 0) == "" {
		var pairs []string
		for _, id := range q.IDs {
			high, low := splitID(id)
			pairs, f.args = append(pairs, "(?,?)"), append(f.args, high, low)
		}
		f.add(`(id_high, id_low) IN (SELECT * FROM (VALUES ` + strings.Join(pairs, ",") + `))`)
	}
	f.addNames(lead(len(q.Runs) > 0)+`run`, colRun, `name = ?`, q.Runs)
	if len(q.Paths) > 0 {
		var either filter
		plus := lead(fewOnPaths)
		either.addPaths(plus+`path`, q.Paths)
		either.addPaths(plus+`moved_from`, q.Paths)
		f.add(strings.Join(either.terms, " OR "), either.args...)
	}
	f.addScopes(lead(fewInScope)+`scope`, q.scopeFilter())
	f.addNames(`action`, colAction, `name GLOB lower(?) OR name GLOB lower(?) || '.*'`, q.Actions)
	f.addNames(`tool`, colTool, `name = ? OR lower(name) GLOB lower(?)`, q.Tools)
	if rank := q.Severity.Rank(); rank > 0 {
		f.add(`severity >= ?`, rank)
	}
	if q.Sources != 0 {
		f.add(`sources & ?`, int64(q.Sources))
	}
	if q.unseen != 0 {
		f.add(`NOT sources & ?`, int64(q.unseen))
	}
	if q.Since != 0 {
		f.add(`time >= ?`, int64(q.Since))
	}
	if q.Until != 0 {
		f.add(`time < ?`, int64(q.Until))
	}
	return f
}

// pathMatch finds a run of whole path elements, from the root if it starts with a slash.
const pathMatch = `instr('//' || ltrim(name, '/') || '/', '/' || ? || '/') OR name GLOB ? OR name GLOB '*/' || ?`

func cleanPaths(paths []string) (clean []string) {
	for _, p := range paths {
		clean = append(clean, strings.TrimSuffix(path.Clean(strings.ReplaceAll(p, `\`, "/")), "/"))
	}
	return clean
}
