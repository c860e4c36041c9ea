// Package alert tells webhooks of findings, verdicts, gaps, drift and spent
// budgets, and sends a heartbeat. Each webhook is a [forward.Watcher], so it
// reads the ledger from a cursor and goes on after a restart.
package alert

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/clawtrail/clawtrail/internal/event"
)

// The kinds of alert.
const (
	kindFinding   = "finding"
	kindPolicy    = "policy"
	kindGap       = "gap"
	kindDrift     = "drift"
	kindBudget    = "budget"
	kindHeartbeat = "heartbeat"
	kindHeld      = "held_back" // which every webhook takes
)

var kinds = []string{kindFinding, kindPolicy, kindGap, kindDrift, kindBudget, kindHeartbeat}

var kindOf = map[event.Action]string{
	event.FindingRaised: kindFinding, event.Gap: kindGap, event.CapabilityDrift: kindDrift,
	event.PolicyDenied: kindPolicy, event.PolicyWouldDeny: kindPolicy, event.PolicyFailed: kindPolicy,
}

// Alert is one message, as the json format sends it.
type Alert struct {
	ID       event.ID       `json:"id"` // that of its event, if it has one
	Kind     string         `json:"kind"`
	Time     event.Time     `json:"timestamp"`
	Severity event.Severity `json:"severity"`
	Title    string         `json:"title"`
	Gateway  string         `json:"gateway"`
	Host     string         `json:"host,omitzero"`

	Action    event.Action `json:"action,omitzero"`
	Rule      string       `json:"rule,omitzero"`
	Reason    string       `json:"reason,omitzero"`
	ClaimedBy string       `json:"claimed_by,omitzero"`
	Sender    event.Sender `json:"sender,omitzero"`
	Chat      event.Chat   `json:"chat,omitzero"`
	Turn      event.Turn   `json:"turn,omitzero"`
	Agent     string       `json:"agent,omitzero"`
	Session   string       `json:"session,omitzero"`
	Tool      string       `json:"tool,omitzero"`
	Content   string       `json:"content,omitzero"` // recorded text

	Budget     *Spent         `json:"budget,omitzero"`
	Held       map[string]int `json:"held_back,omitempty"`
	Checkpoint string         `json:"checkpoint,omitzero"`
}

// describe returns the alert for e, without its content.
func describe(e *event.Event) *Alert {
	rule, health := cmp.Or(e.Policy, new(event.Policy)), cmp.Or(e.Health, new(event.Health))
	a := &Alert{
		ID: e.Info.ID, Kind: kindOf[e.Info.Action], Time: e.Time, Severity: event.Severities[e.Severity.Rank()], Action: e.Info.Action,
		Rule: rule.ID, Reason: cmp.Or(rule.Reason, e.Error.Type, health.Reason), Sender: e.Sender, Chat: e.Chat, Turn: e.Turn,
		Agent: e.GenAI.Agent.ID, Session: e.Session.ID, Tool: e.Tool.Name,
	}
	if e.Evidence.Attestation == event.Claimed {
		a.ClaimedBy = e.Evidence.Producer
	}
	switch name := cmp.Or(rule.Name, rule.ID); e.Info.Action {
	case event.FindingRaised:
		if a.Title = name; e.Finding != nil && e.Finding.Undecided {
			a.Title = "Undecided: " + name
		}
	case event.PolicyDenied:
		a.Title = "Blocked: " + name
	case event.PolicyWouldDeny:
		a.Title = "Would have been blocked: " + name
	case event.PolicyFailed:
		a.Title = "A tool call ran unchecked"
	case event.Gap:
		if a.Title = "A gap in the record (" + health.Component + ")"; health.Count != nil {
			a.Title += fmt.Sprintf(": %d lost", *health.Count)
		}
	default:
		a.Title = "A signal has stopped arriving (" + health.Component + ")"
	}
	return a
}

// contentOf returns what e says was done. Our own reports count, since they may name a file.
func contentOf(e *event.Event) string {
	what := cmp.Or(e.Command.Command, e.File.Path, string(e.GenAI.Tool.Call.Arguments), e.Message)
	return strings.TrimSpace(what + "\n" + e.Error.Message)
}
