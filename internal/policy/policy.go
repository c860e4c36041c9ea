// Package policy decides whether a tool call may run, by the rules that the
// operator named and by an outside provider. Only a definite answer denies:
// whatever goes wrong allows the call, and says so in the verdict.
package policy

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/rules"
)

// engines is how many calls are matched at once, so that one with a huge text does not hold up the rest.
const engines = 2

// Policy gives verdicts. It is safe for concurrent use.
type Policy struct {
	Summary
	mutes    []rules.Mute
	engines  chan *rules.Engine // those that are free
	provider *provider
}

// Summary says what a policy consults, and what it was meant to and cannot.
type Summary struct {
	Mode     string   `json:"mode,omitzero"` // empty when it is off
	Rules    []string `json:"rules,omitempty"`
	Provider string   `json:"provider,omitzero"`
	Problems []string `json:"problems,omitempty"`
}

// New returns the policy of settings that are on. It leaves out what it cannot use, as one of its Problems.
func New(s *Settings, ruleSettings *rules.Settings, home string) (*Policy, error) {
	p := &Policy{Summary: Summary{Mode: s.Mode}, mutes: ruleSettings.Mutes, engines: make(chan *rules.Engine, engines)}
	if name := cmp.Or(s.Provider, strings.TrimSpace(os.Getenv(ProviderVariable))); name != "" {
		p.provider = newProvider(name, home)
		p.Provider = p.provider.path
		if err := p.provider.check(); err != nil {
			p.Problems = append(p.Problems, err.Error())
		}
	} else if len(s.Rules) == 0 {
		p.Problems = append(p.Problems, "it has neither rules nor a provider")
	}
	chosen := p.choose(s.Rules, ruleSettings, home)
	for range engines {
		engine, err := rules.NewEngine(chosen)
		if err != nil {
			return nil, err
		}
		p.engines <- engine
	}
	return p, nil
}

func (p *Policy) choose(ids []string, s *rules.Settings, home string) (chosen []*rules.Rule) {
	if len(ids) == 0 {
		return nil
	}
	pack := rules.Load(s, home)
	for _, id := range ids {
		r, problem := pack.Find(id), ""
		switch {
		case r == nil:
			problem = "is not among the rules in force"
		case r.Posture != rules.EnforceCapable:
			problem = "is not enforce-capable"
		case r.Correlation != nil:
			problem = "is a correlation, which cannot block a call"
		case slices.ContainsFunc(p.mutes, func(m rules.Mute) bool { return m.Covers(r, new(event.Event)) }):
			problem = "is muted for everybody"
		case !slices.Contains(chosen, r):
			chosen, p.Rules = append(chosen, r), append(p.Rules, id)
		}
		if problem != "" {
			p.Problems = append(p.Problems, fmt.Sprintf("rule %q %s", id, problem))
		}
	}
	return chosen
}

// Decide judges the tool.invoked event call. When ctx ends it gives up, unless a rule is being matched.
func (p *Policy) Decide(ctx context.Context, call *event.Event) event.Verdict {
	verdict := p.match(ctx, call)
	if !verdict.Deny && p.provider != nil {
		verdict = cmp.Or(p.provider.ask(ctx, call), verdict)
	}
	verdict.DryRun = verdict.Deny && p.Mode == DryRun
	return verdict
}

// match returns the verdict of the first rule that denies call.
func (p *Policy) match(ctx context.Context, call *event.Event) (verdict event.Verdict) {
	var engine *rules.Engine
	select {
	case engine = <-p.engines:
		defer func() { p.engines <- engine }()
	case <-ctx.Done():
		return event.Verdict{Failure: "timeout"}
	}
	for _, hit := range engine.Match(call) {
		switch {
		case slices.ContainsFunc(p.mutes, func(m rules.Mute) bool { return m.Covers(hit.Rule, call) }):
		case hit.Undecided:
			verdict = event.Verdict{Failure: "rule_undecided", Rule: hit.ID}
		default:
			return event.Verdict{Deny: true, Rule: hit.ID, Severity: hit.Severity, Title: hit.Title, Reason: strings.TrimSpace(hit.Emit.Reason)}
		}
	}
	return verdict
}
