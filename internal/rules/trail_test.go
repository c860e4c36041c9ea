package rules

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/clawtrail/clawtrail/internal/event"
)

const threeSteps = `correlation:
  scope: session
  window: 10s
  steps:
    - {id: a, match: "e.command.command.contains('a')"}
    - {id: b, match: "e.command.command.contains('b')"}
    - {id: c, match: "e.command.command.contains('c')"}
`

func ranAt(session string, at event.Time, command string) *event.Event {
	e := ran(command)
	e.Session.ID, e.Time, e.Evidence.Sources = session, event.Day+at, event.Plugin
	e.Info.ID = event.NewID(e.Time, session, strconv.Itoa(int(at)))
	return e
}

type states map[string]*State

func (s states) Peek(key string) *State { return s.Edit(key) }

func (s states) Edit(key string) *State {
	if s[key] == nil {
		s[key] = new(State)
	}
	return s[key]
}

func detect(t *testing.T, r *Rule, mutes []Mute, memory states, events ...*event.Event) (findings []*event.Event) {
	d, err := NewDetector([]*Rule{r}, mutes, nil)
	must(t, err)
	for _, e := range events {
		findings = d.Inspect(findings, e, memory)
	}
	return findings
}

// The expected verdict comes from trying every three events.
func TestCorrelationGoesByEventTime(t *testing.T) {
	rng, r, fired := rand.New(rand.NewPCG(6, 6)), ruleOf(t, threeSteps), 0
	for range 1000 {
		var events []*event.Event
		for _, second := range rng.Perm(30)[:14] {
			events = append(events, ranAt(pick(rng, "s", "s", "t"), event.Time(second)*event.Second, pick(rng, "a", "b", "c", "ab", "bc", "x")))
		}
		chains := map[[3]event.ID]bool{}
		has := func(e *event.Event, letter byte) bool { return slices.Contains([]byte(e.Command.Command), letter) }
		for _, a := range events {
			for _, b := range events {
				for _, c := range events {
					if has(a, 'a') && has(b, 'b') && has(c, 'c') && a.Session == b.Session && b.Session == c.Session &&
						a.Time < b.Time && b.Time < c.Time && c.Time-a.Time <= 10*event.Second {
						chains[[3]event.ID{a.Info.ID, b.Info.ID, c.Info.ID}] = true
					}
				}
			}
		}
		findings := detect(t, r, nil, states{}, events...)
		if fired += len(findings); len(findings) > 0 != (len(chains) > 0) {
			t.Fatalf("%d findings of %d chains", len(findings), len(chains))
		}
		for _, f := range findings {
			if !chains[[3]event.ID(f.Finding.Events)] {
				t.Fatal("a finding links events that are no chain")
			}
		}
	}
	if fired < 100 {
		t.Errorf("only %d findings", fired)
	}
}

func TestAFloodHidesNoStepAndStaysBounded(t *testing.T) {
	for _, flood := range []string{"b", "c", "x"} {
		events, memory := []*event.Event{ranAt("s", 0, "a")}, states{}
		for i := range event.Time(1000) {
			events = append(events, ranAt("s", 1+i, flood))
		}
		r := ruleOf(t, threeSteps)
		detect(t, r, nil, memory, events...)
		if n := len(memory.Peek(stateKey(string(live), events[0])).Trails["r 1"]); n == 0 || n > spareMarks+6 {
			t.Errorf("%d marks", n)
		}
		if found := detect(t, r, nil, memory, ranAt("s", 2000, "b"), ranAt("s", 2001, "c"), ranAt("s", 2002, "c")); len(found) != 1 {
			t.Errorf("after a flood of %s: %d findings", flood, len(found))
		}
	}
}

func TestASandboxCannotUseUpASessionsSteps(t *testing.T) {
	var claims []*event.Event
	for i, command := range []string{"a", "b", "c"} {
		claims = append(claims, ranAt("s", event.Minute+event.Time(i), command))
		claims[i].Evidence = event.Evidence{Sources: event.Intake, Producer: "box", Attestation: event.Claimed}
	}
	found := detect(t, ruleOf(t, threeSteps), nil, states{}, append(claims, ranAt("s", 1, "a"), ranAt("s", 2, "b"), ranAt("s", 3, "c"))...)
	if len(found) != 2 || found[0].Evidence.Attestation != event.Claimed || found[1].Evidence.Attestation != "" {
		t.Errorf("%d findings", len(found))
	}
}

func TestMutes(t *testing.T) {
	events := []*event.Event{ranAt("s", 1, "a"), ranAt("s", 2, "b"), ranAt("s", 3, "c")}
	for i, id := range []string{"1", "1", "2"} {
		events[i].Sender, events[i].GenAI.Agent.ID = event.Sender{Channel: "telegram", ID: id}, "main"
	}
	for mute, want := range map[Mute]int{
		{Rule: "r"}: 0, {Rule: "other"}: 1, {Agent: "Main"}: 0, {Rule: "r", Agent: "ops"}: 1,
		{Sender: "telegram:2"}: 0, {Sender: "discord:2"}: 1, {Sender: "telegram:1"}: 1,
	} {
		if got := detect(t, ruleOf(t, threeSteps), []Mute{mute}, states{}, events...); len(got) != want {
			t.Errorf("%+v: %d findings", mute, len(got))
		}
	}
}
