package rules

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/clawtrail/clawtrail/internal/event"
)

// Engine matches rules against events. It serves one goroutine at a time.
type Engine struct {
	*evaluator
	rules    []*compiled
	byAction map[event.Action][]*compiled // the rules that an event with that action can match
}

type compiled struct {
	*Rule
	tests []condition // the match, or each step's
}

// NewEngine returns an engine for rules.
func NewEngine(rules []*Rule) (*Engine, error) {
	g := &Engine{evaluator: newEvaluator(), byAction: map[event.Action][]*compiled{}}
	for _, r := range rules {
		c := &compiled{Rule: r}
		for _, checked := range r.conditions {
			test, err := g.compile(checked)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", r.File, err)
			}
			c.tests = append(c.tests, test)
		}
		g.rules = append(g.rules, c)
	}
	return g, nil
}

// Hit is a rule that an event matched.
type Hit struct {
	*Rule
	// Undecided says that the event was too costly for the rule to read to its end, and may not match.
	Undecided bool
}

// Match returns the single-event rules that e matches, which it does not change.
func (g *Engine) Match(e *event.Event) (hits []Hit) {
	defer g.release()
	for _, r := range g.take(e) {
		if r.Correlation != nil {
			continue
		}
		if got := r.steps(); got.set != 0 {
			hits = append(hits, Hit{r.Rule, got.undecided})
		}
	}
	return hits
}

// take makes e the subject, until release, and returns the rules that it can match.
func (g *Engine) take(e *event.Event) []*compiled {
	action := e.Info.Action
	switch {
	case !e.IsPatch():
	case e.Tool.Name != "":
		action = event.ToolInvoked // the arguments as the tool got them
	case e.Command.Output != "" || e.Command.ExitCode != nil:
		action = event.CommandExecuted // the end of a backgrounded command
	}
	candidates, known := g.byAction[action]
	if !known {
		g.event.Info.Action, g.event.Info.Category, g.partial = action, action.Category(), true
		for _, r := range g.rules {
			if slices.ContainsFunc(r.tests, func(test condition) bool { return test() != no }) {
				candidates = append(candidates, r)
			}
		}
		g.byAction[action] = candidates
		g.release()
	}
	if len(candidates) == 0 {
		return nil
	}
	g.event, g.partial = *e, e.IsPatch()
	g.event.Info.Action = action
	g.event.Complete()
	if g.partial { // the defaults may not be true of the event that it adds to
		g.event.Severity, g.event.Evidence, g.event.Info.Fidelity = e.Severity, e.Evidence, ""
	}
	return candidates
}

// matched says which of a rule's conditions hold.
type matched struct {
	set       uint64 // a bit for each
	undecided bool
}

func (r *compiled) steps() (m matched) {
	for i, test := range r.tests {
		if got := test(); got >= undecided {
			m.set |= 1 << i
			m.undecided = m.undecided || got == undecided
		}
	}
	return m
}

// key returns a keyed hash of the fields on which r's steps must agree.
func (r *compiled) key(s *subject, secret []byte) uint64 {
	if len(r.same) == 0 {
		return 0
	}
	mac := hmac.New(sha256.New, secret)
	for _, f := range r.same {
		text := s.text(f)
		mac.Write(binary.AppendUvarint(nil, uint64(len(text))))
		_, _ = io.WriteString(mac, text) // a hash takes all
	}
	return binary.BigEndian.Uint64(mac.Sum(nil))
}
