package rules

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"

	"cel.dev/cel-go/common/types"
	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
)

// The verdicts that a test can expect.
const (
	wantMatch   = "match"
	wantNoMatch = "no_match"
)

// Test is an example that a rule carries.
type Test struct {
	Name    string           `yaml:"name"`
	Verdict string           `yaml:"verdict"`
	Events  []map[string]any `yaml:"events"`

	line  int
	given []map[*field]reflect.Value
}

// tests reads a rule's tests, and checks that they are enough for its status.
func (p *parser) tests(r *Rule) {
	for i := range r.Tests {
		t, key := &r.Tests[i], fmt.Sprintf("tests.%d", i+1)
		t.line = p.lineOf(key)
		p.require(t.Name != "", key+".name", "is missing")
		p.require(t.Verdict == wantMatch || t.Verdict == wantNoMatch, key+".verdict", "must be match or no_match")
		p.require(len(t.Events) > 0, key+".events", "must hold an event")
		for j, e := range t.Events {
			t.given = append(t.given, map[*field]reflect.Value{})
			p.flatten(t.given[j], fmt.Sprintf("%s.events.%d", key, j+1), fields()[""], e)
		}
	}
	expects := func(verdict string) bool {
		return slices.ContainsFunc(r.Tests, func(t Test) bool { return t.Verdict == verdict })
	}
	p.require(r.Status == Deprecated || len(r.Tests) > 0, "tests", "must hold a test")
	p.require(r.Status != Stable || expects(wantMatch) && expects(wantNoMatch), "tests", "of a stable rule must hold one of each verdict")
}

// flatten puts the value of f into given. The format allows any object as an
// event, so members that no rule can name are passed over.
func (p *parser) flatten(given map[*field]reflect.Value, key string, f *field, value any) {
	if f == nil || value == nil {
		return
	}
	if members, ok := value.(map[string]any); ok && f.members != nil {
		for name, member := range members {
			p.flatten(given, key+"."+name, f.members[name], member)
		}
		return
	}
	want := types.ListKind
	switch v := value.(type) {
	case string:
		want = types.StringKind
	case time.Time:
		value, want = v.Format(time.RFC3339Nano), types.StringKind
	case bool:
		want = types.BoolKind
	case float64:
		want = types.DoubleKind
	case int:
		if want = types.IntKind; f.celType == types.DoubleType {
			value, want = float64(v), types.DoubleKind
		}
	default:
		text, err := json.Marshal(v, json.Deterministic(true), event.Lenient)
		p.require(err == nil, key, "cannot be written as JSON")
		if f.celType == types.StringType {
			value, want = string(text), types.StringKind
		}
	}
	p.require(f.celType.Kind() == want, key, "is of the wrong type")
	given[f] = reflect.ValueOf(value)
}

// RunTests runs r's tests, and returns a problem for each that fails.
func (r *Rule) RunTests() (failures []*Problem) {
	engine, err := NewEngine([]*Rule{r})
	if err != nil {
		return []*Problem{{r.File, 0, err.Error()}}
	}
	for _, t := range r.Tests {
		if got := engine.verdictOn(t.given); got != t.Verdict {
			failures = append(failures, &Problem{r.File, t.line, fmt.Sprintf("test %q wants %s and gets %s", t.Name, t.Verdict, got)})
		}
	}
	return failures
}

// verdictOn runs an engine's one rule on a test's events.
func (g *Engine) verdictOn(events []map[*field]reflect.Value) string {
	// An event without a time takes that of its neighbour, so that no window parts them.
	times := make([]event.Time, len(events))
	var at event.Time
	for i, given := range slices.Backward(events) {
		_ = times[i].UnmarshalText([]byte((&subject{given: given}).text(fields()["timestamp"])))
		at = cmp.Or(times[i], at)
	}
	r, trails := g.rules[0], map[string]trail{}
	for i, given := range events {
		g.given, at = given, cmp.Or(times[i], at)
		m := mark{Event: event.NewID(0, strconv.Itoa(i)), Time: at, Steps: r.steps().set, Key: r.key(&g.subject, nil)}
		session := g.text(fields()["session.id"])
		g.release()
		var chain []mark
		if m.Steps != 0 && r.Correlation != nil {
			trails[session], chain = trails[session].add(r.Rule, m)
		}
		if chain != nil || m.Steps != 0 && r.Correlation == nil {
			return wantMatch
		}
	}
	return wantNoMatch
}
