package rules

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/clawtrail/clawtrail/internal/event"
)

const (
	maxRaised = 256     // findings remembered in one session
	maxQuote  = 4 << 10 // a longer command or path is left to the finding's events
)

// Memory keeps a detector's state. Neither method returns nil.
type Memory interface {
	Peek(key string) *State // not to be changed
	Edit(key string) *State
}

// State is part of what a detector knows of one session. It holds no recorded text.
type State struct {
	Trails map[string]trail `json:",omitempty"` // by rule and version
	Raised []raised         `json:",omitempty"`
}

// raised is a finding that is on record.
type raised struct {
	Rule    string
	Action  event.ID // see actionOf
	Time    event.Time
	Events  []event.ID
	Sources event.Source
}

func (r *raised) id() event.ID { return r.Action.Part("finding " + r.Rule) }

// actionOf gives the halves of a tool call, and any verdict on it, one id, and so one finding for each rule.
func actionOf(e *event.Event) event.ID {
	if e.Info.Action.IsResult() || e.Policy != nil {
		return cmp.Or(e.GenAI.Tool.Call.Request, e.Info.ID)
	}
	return e.Info.ID
}

// stateKey names state of e's session. What a sandbox claims of a session is
// kept apart, so that it cannot use up or push out what was observed.
func stateKey(kind string, e *event.Event) string {
	return "rules/" + kind + "/" + e.Evidence.Producer + "/" + e.Session.ID
}

const raisedKind = "raised"

// A view is a stream in which each session's events come in order. Each has
// its own trails, and would come to the same findings alone.
type view string

const (
	live   view = "live"
	stored view = "stored" // OpenClaw's transcripts
	merged view = "merged" // the ledger
)

// Detector turns events into findings. It serves one goroutine at a time.
type Detector struct {
	engine *Engine
	mutes  []Mute
	secret []byte
}

// NewDetector returns a detector whose hashes of recorded text are keyed with secret.
func NewDetector(rules []*Rule, mutes []Mute, secret []byte) (*Detector, error) {
	engine, err := NewEngine(rules)
	return &Detector{engine, mutes, secret}, err
}

// Inspect takes one source's sighting of an event, or a patch. It appends to
// out the findings that this raises or confirms, and patches to earlier ones.
// A finding has the same id whichever source leads to it.
func (d *Detector) Inspect(out []*event.Event, e *event.Event, memory Memory) []*event.Event {
	if !e.Info.Replaces.IsZero() {
		out = rename(out, e, memory)
	}
	if e.IsPatch() {
		out = passOn(out, e, memory)
	}
	if e.Evidence.Sources == event.Poll {
		return d.inspect(out, e, memory, stored)
	}
	return d.inspect(out, e, memory, live)
}

func (d *Detector) inspect(out []*event.Event, e *event.Event, memory Memory, v view) []*event.Event {
	if e.Info.Action == event.FindingRaised || e.IsPatch() && !e.Info.Replaces.IsZero() {
		return out
	}
	defer d.engine.release()
	at := cmp.Or(e.Time, e.Info.ID.Anchor())
	for _, r := range d.engine.take(e) {
		got := r.steps()
		if got.set != 0 && slices.ContainsFunc(d.mutes, func(m Mute) bool { return m.Covers(r.Rule, e) }) {
			got.set &^= 1 << (len(r.tests) - 1) // it may still be an earlier step of another's finding
		}
		if got.set == 0 {
			continue
		}
		m := mark{Event: e.Info.ID, Time: at, Steps: got.set, Undecided: got.undecided}
		chain := []mark{m}
		if r.Correlation != nil {
			if e.Session.ID == "" || e.IsPatch() && len(r.same) > 0 {
				continue
			}
			m.Key = r.key(&d.engine.subject, d.secret)
			state, name := memory.Edit(stateKey(string(v), e)), r.ID+" "+strconv.Itoa(r.Version)
			if state.Trails == nil {
				state.Trails = map[string]trail{}
			}
			state.Trails[name], chain = state.Trails[name].add(r.Rule, m)
		}
		if chain != nil {
			out = raise(out, r.Rule, e, chain, memory, v)
		}
	}
	return out
}

// raise appends the finding that e completes, unless it is on record from e's source.
func raise(out []*event.Event, r *Rule, e *event.Event, chain []mark, memory Memory, v view) []*event.Event {
	state, action := memory.Edit(stateKey(raisedKind, e)), actionOf(e)
	i := slices.IndexFunc(state.Raised, func(old raised) bool { return old.Action == action && old.Rule == r.ID })
	if i < 0 {
		fresh := raised{Rule: r.ID, Action: action, Time: cmp.Or(chain[len(chain)-1].Time, event.Now())}
		for _, m := range chain {
			fresh.Events = append(fresh.Events, m.Event)
		}
		state.Raised = append(state.Raised[max(0, len(state.Raised)-maxRaised+1):], fresh)
		i = len(state.Raised) - 1
	} else if v == merged || e.Evidence.Sources&^state.Raised[i].Sources == 0 {
		return out
	}
	record := &state.Raised[i]
	record.Sources |= e.Evidence.Sources

	f := about(e, record.id())
	f.Time, f.Info.Action, f.Severity = record.Time, event.FindingRaised, r.Severity
	f.Policy = &event.Policy{ID: r.ID, Name: r.Title, Enforcement: r.Posture, Reason: strings.TrimSpace(r.Emit.Reason)}
	f.Finding = &event.Finding{Events: slices.Clone(record.Events), RuleVersion: r.Version,
		Undecided: slices.ContainsFunc(chain, func(m mark) bool { return m.Undecided })}
	f.Tool.Name, f.GenAI.Tool.Call.ID = e.Tool.Name, e.GenAI.Tool.Call.ID
	if len(e.Command.Command)+len(e.File.Path) <= maxQuote {
		f.Command.Command, f.File.Path, f.Session.Directory = e.Command.Command, e.File.Path, e.Session.Directory
	}
	return append(out, f)
}

// about returns a patch to the finding id, with who and where e says.
func about(e *event.Event, id event.ID) *event.Event {
	f := &event.Event{Info: event.Info{ID: id}, Sender: e.Sender, Chat: e.Chat, Session: e.Session, Turn: e.Turn}
	f.GenAI.Agent, f.GenAI.Conversation, f.Session.Directory = e.GenAI.Agent, e.GenAI.Conversation, ""
	f.Evidence.Sources, f.Evidence.Missing.Sender = e.Evidence.Sources, e.Evidence.Missing.Sender
	if e.Evidence.Attestation == event.Claimed {
		f.Evidence = e.Evidence
	}
	if e.Content.Retention == event.Metadata {
		f.Content.Retention = event.Metadata
	}
	return f
}

// passOn gives an event's findings the sender and turn that a patch adds to it.
func passOn(out []*event.Event, patch *event.Event, memory Memory) []*event.Event {
	if patch.Sender.Basis == "" && patch.Turn == (event.Turn{}) {
		return out
	}
	for _, record := range memory.Peek(stateKey(raisedKind, patch)).Raised {
		if record.Action == patch.Info.ID {
			out = append(out, about(patch, record.id()))
		}
	}
	return out
}

// rename moves all that is known of e's provisional id to its final one.
func rename(out []*event.Event, e *event.Event, memory Memory) []*event.Event {
	from, to := e.Info.Replaces, e.Info.ID
	for _, v := range []view{live, stored} {
		key := stateKey(string(v), e)
		for name, t := range memory.Peek(key).Trails {
			if i := slices.IndexFunc(t, func(m mark) bool { return m.Event == from }); i >= 0 {
				memory.Edit(key).Trails[name][i].Event = to
			}
		}
	}

	key := stateKey(raisedKind, e)
	concerned := func(r raised) bool { return r.Action == from || slices.Contains(r.Events, from) }
	for slices.ContainsFunc(memory.Peek(key).Raised, concerned) && from != to {
		state := memory.Edit(key)
		i := slices.IndexFunc(state.Raised, concerned)
		record := state.Raised[i]
		state.Raised = slices.Delete(state.Raised, i, i+1)
		patch := new(event.Event)
		if record.Action == from {
			patch.Info.Replaces, record.Action = record.id(), to
		}
		if j := slices.Index(record.Events, from); j >= 0 {
			record.Events[j] = to
		}
		// Another source may have raised it under the final id.
		if twin := slices.IndexFunc(state.Raised, func(r raised) bool { return r.id() == record.id() }); twin >= 0 {
			state.Raised[twin].Sources |= record.Sources
			record = state.Raised[twin]
		} else {
			state.Raised = append(state.Raised, record)
		}
		patch.Info.ID, patch.Time, patch.Evidence.Sources = record.id(), record.Time, record.Sources
		patch.Finding = &event.Finding{Events: slices.Clone(record.Events)}
		out = append(out, patch)
	}
	return out
}
