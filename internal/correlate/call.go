package correlate

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/clawtrail/clawtrail/internal/event"
)

const (
	maxCalls     = 128 // remembered in one session
	maxProcesses = 64
	maxOuterID   = 120
)

// Call is the request half of a tool call.
type Call struct {
	ID string
	// Outer is the id of the call that this one runs inside.
	Outer string
	// Dispatch marks a call that only passes its arguments to the real tool, which Request describes.
	Dispatch bool
	Request  *event.Event // tool.invoked
}

// Result is the other half.
type Result struct {
	Call
	// Describe returns the request, in case that was not seen.
	Describe func() *event.Event
	Anchor   Anchor // its own entry, if it is stored
	Run      Run
	Events   []*event.Event // one, or one for each path of a patch

	Approval *event.Event // one that the result reports
	Spawned  *event.Event // subagent.started
	// Process is the handle of a command that now runs in the background, or that Finished reports on.
	Process  string
	Finished *event.Event // a patch to that command
}

type call struct {
	context
	ID, Tool string
	Request  event.ID
	Time     event.Time
	Parts    int  `json:",omitzero"` // result events so far
	Dispatch bool `json:",omitzero"`
	Loose    bool `json:",omitzero"` // no entry declared it, so its id is provisional
	Closed   bool `json:",omitzero"` // by a derived result, which a real one still replaces
	Blocked  bool `json:",omitzero"` // by the policy
}

func (c *call) isOpen() bool { return c.Parts == 0 && !c.Closed }

type process struct {
	context
	Handle  string
	Command event.ID
}

// resultID identifies the nth result event of a request.
func resultID(request event.ID, n int) event.ID { return request.Part(strconv.Itoa(n)) }

// HashCall returns the form in which audit records name a call id.
func HashCall(id string) string {
	sum := sha256.Sum256([]byte(id))
	return hex.EncodeToString(sum[:])
}

// sameCall compares call ids. An inner call names its outer one with the punctuation replaced, and cut if long.
func sameCall(a, b string) bool {
	if a == b || !strings.ContainsFunc(a+b, isOdd) && max(len(a), len(b)) <= maxOuterID {
		return a == b
	}
	plain := func(id string) string {
		id = strings.Join(strings.FieldsFunc(id, isOdd), "_")
		return id[:min(len(id), maxOuterID)]
	}
	return plain(a) == b || plain(b) == a
}

func isOdd(r rune) bool {
	return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_.:-", r)
}

// declare records the calls that an assistant entry asks for.
func (s *Session) declare(t *turn, anchor Anchor, calls []Call) {
	if len(calls) > 0 {
		// A repeated id names the new call from here on.
		s.closeWhere(event.RecoveryBeforeNextTurn, event.ConfidenceLow, func(old *call) bool {
			return !old.Loose && slices.ContainsFunc(calls, func(c Call) bool { return c.ID == old.ID })
		})
	}
	for i, c := range calls {
		id := anchor.id("call", c.ID, strconv.Itoa(i))
		// Some backends write the entry only after the hooks have reported the call.
		seen := slices.IndexFunc(s.Calls, func(old *call) bool {
			return old.Loose && !t.Blind && old.ID == c.ID && old.Tool == c.Request.Tool.Name && old.Turn.ID == t.Turn.ID
		})
		if seen < 0 {
			s.request(t, c, id)
			continue
		}
		old := s.Calls[seen]
		s.c.rename(s.id, s.source, old.Request, id, old.Parts)
		old.Request, old.Loose = id, false
	}
}

func (s *Session) request(t *turn, c Call, id event.ID) *call {
	t.CallCount++
	opened := &call{context: t.context, ID: c.ID, Tool: c.Request.Tool.Name, Request: id, Time: c.Request.Time, Dispatch: c.Dispatch}
	if len(s.Calls) >= maxCalls {
		oldest := s.Calls[max(0, slices.IndexFunc(s.Calls, func(c *call) bool { return !c.isOpen() }))]
		s.closeWhere(event.RecoverySpanCap, event.ConfidenceLow, func(c *call) bool { return c == oldest })
		s.drop(oldest)
	}
	s.Calls = append(s.Calls, opened)
	c.Request.GenAI.Tool.Call.ID = c.ID
	s.emit(c.Request, id, &opened.context)
	return opened
}

func (s *Session) drop(c *call) {
	s.Calls = slices.DeleteFunc(s.Calls, func(other *call) bool { return other == c })
}

// findCall returns the earliest call with that id that awaits a result.
func (s *Session) findCall(id, run string) (found *call) {
	for _, c := range s.Calls {
		switch {
		case !sameCall(c.ID, id) || run != "" && c.Turn.ID != "" && c.Turn.ID != run:
		case c.isOpen():
			return c
		case c.Dispatch || c.Closed && (run != "" || c.At == s.Turns[len(s.Turns)-1].At):
			found = c
		}
	}
	return found
}

// known returns the call on record that c is a half of, or nil.
func (s *Session) known(c Call, run Run) *call {
	if found := s.findCall(c.ID, run.ID); found != nil || c.Outer == "" {
		return found
	}
	if outer := s.findCall(c.Outer, run.ID); outer != nil && outer.Dispatch {
		return outer
	}
	return nil
}

// undeclared records the request of a call that no entry is known to declare.
func (s *Session) undeclared(c Call, anchor Anchor, run Run, at event.Time) *call {
	var outer *call
	if c.Outer != "" {
		if outer = s.findCall(c.Outer, run.ID); outer == nil {
			c.ID, c.Dispatch = c.Outer, true
		}
	}
	var t *turn
	if s.source == event.Plugin {
		t = s.liveTurn(run, at)
		s.begin(t.At)
	} else {
		t = s.storedTurn(run, at)
	}
	s.admit(t)
	switch {
	case outer != nil && !outer.Loose:
		return s.request(t, c, outer.Request.Part(c.ID))
	case anchor.Entry != "":
		found := s.request(t, c, anchor.id("call", c.ID))
		switch {
		case s.copied:
		case s.AfterGap:
			s.c.postpone(s.id, chore{Kind: findDeclared, At: at, ID: found.Request, Source: s.source, Call: c.ID})
		case t.Prompts+t.Replies == 0:
			// The transcript was cut off between the call and its result, and may have been read whole before.
			s.c.postpone(s.id, chore{Kind: findCall, At: at, ID: found.Request, Source: s.source})
		}
		return found
	}
	found := s.request(t, c, event.NewID(at, s.id, c.ID, strconv.Itoa(t.CallCount), "loose"))
	if found.Loose = true; t.Unstored {
		s.c.wake(s.id) // only an audit row can be its twin
	} else {
		s.c.postpone(s.id, chore{Kind: findCall, At: at, ID: found.Request, Source: s.source})
	}
	return found
}

// CallStarted notes a live call as it starts, with its arguments as the tool gets them.
func (s *Session) CallStarted(c Call, run Run) {
	s.RunSays(run)
	if found := s.known(c, run); found == nil || found.Closed || found.Parts > 0 {
		s.undeclared(c, Anchor{}, run, c.Request.Time)
	} else {
		found.Tool = c.Request.Tool.Name
		c.Request.Time, c.Request.Info.Action = 0, ""
		s.emit(c.Request, found.Request, &found.context)
	}
}

// Awaits reports whether a call to that tool is waiting for its result.
func (s *Session) Awaits(tool string) bool {
	return slices.ContainsFunc(s.Calls, func(c *call) bool { return c.Tool == tool && c.isOpen() })
}

// CallEnded records a call's result.
func (s *Session) CallEnded(r Result) {
	c := s.known(r.Call, r.Run)
	if c == nil {
		if r.Request = r.Describe(); r.Outer == "" || s.source == event.Plugin {
			r.Request.Derive(event.RecoveryRequest, event.ConfidenceHigh)
		}
		c = s.undeclared(r.Call, r.Anchor, r.Run, r.Events[0].Time)
	}
	inner := c.Dispatch && r.Outer != ""
	if !inner && (!c.Loose || c.Dispatch) {
		s.drop(c)
	}
	if c.Parts > 0 {
		return // the dispatcher's own result, which wraps the one on record
	}
	c.Parts, c.Closed = len(r.Events), false
	for i, e := range r.Events {
		if c.Blocked {
			refused(e)
		}
		e.GenAI.Tool.Call.ID, e.GenAI.Tool.Call.Request = c.ID, c.Request
		s.emit(e, resultID(c.Request, i), &c.context)
	}
	if r.Approval != nil {
		s.approval(r.Approval, c.ID, &c.context)
	}
	if r.Spawned != nil {
		s.spawn(r.Spawned, &c.context)
	}
	if r.Process != "" {
		s.followProcess(r, c)
	}
}

// followProcess keeps a backgrounded command one event, which the poll that sees it end completes.
func (s *Session) followProcess(r Result, c *call) {
	i := slices.IndexFunc(s.Processes, func(p process) bool { return p.Handle == r.Process })
	if i >= 0 {
		if p := s.Processes[i]; r.Finished != nil {
			s.emit(r.Finished, p.Command, &p.context)
		}
		s.Processes = slices.Delete(s.Processes, i, i+1)
	}
	if r.Finished == nil {
		s.Processes = keepLast(append(s.Processes, process{c.context, r.Process, resultID(c.Request, 0)}), maxProcesses)
	}
}

// closeCalls gives each open call a derived result of unknown outcome, and forgets the finished ones.
func (s *Session) closeCalls(recovery string, confidence event.Confidence) {
	s.Calls = slices.DeleteFunc(s.Calls, func(c *call) bool {
		return c.Parts > 0 || c.Closed && !slices.ContainsFunc(s.Turns, func(t *turn) bool { return t.At == c.At })
	})
	s.closeWhere(recovery, confidence, func(*call) bool { return true })
}

func (s *Session) closeWhere(recovery string, confidence event.Confidence, chosen func(*call) bool) {
	for _, c := range s.Calls {
		if c.isOpen() && chosen(c) {
			c.Closed = true
			e := &event.Event{Time: c.Time, Info: event.Info{Action: event.ToolCompleted, Outcome: event.OutcomeUnknown}}
			e.Tool.Name, e.GenAI.Tool.Call = c.Tool, event.Call{ID: c.ID, Request: c.Request}
			e.Evidence.Missing.Outcome = event.ExpectedButMissing
			e.Derive(recovery, confidence)
			s.emit(e, resultID(c.Request, 0), &c.context)
		}
	}
}

// rename moves a call and its results from a provisional id to the final one.
func (c *Correlator) rename(session string, source event.Source, from, to event.ID, parts int) {
	c.Emit(&event.Event{Info: event.Info{ID: to, Replaces: from}, Session: event.Session{ID: session}})
	for i := range parts {
		e := &event.Event{Info: event.Info{ID: resultID(to, i), Replaces: resultID(from, i)}, Session: event.Session{ID: session}}
		e.GenAI.Tool.Call.Request, e.Evidence.Sources = to, source
		c.Emit(e)
	}
}
