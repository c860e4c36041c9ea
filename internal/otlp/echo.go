package otlp

import (
	"cmp"
	"slices"

	"github.com/clawtrail/clawtrail/internal/event"
)

const (
	// slack is how far outside its span the plugin or a store may date an action. All three use the gateway's clock.
	slack = event.Second
	// Reach is the most of a span's length that is searched for other accounts of it.
	Reach = event.Day
)

// StandsIn reports whether e is a span's account of an action, and counts in the totals.
func StandsIn(e *event.Event) bool {
	return e.Evidence.Sources == event.OTLP && e.Evidence.Attestation == event.Derived && e.Info.Action != event.FindingRaised
}

// Echo returns what is kept of a stand-in where the plugin or the stores give the account.
func Echo(e *event.Event) *event.Event {
	echo := &event.Event{Time: e.Time, Info: event.Info{ID: e.Info.ID, Action: event.EchoToolCall}}
	switch e.Info.Action {
	case event.TokenUsage:
		echo.Info.Action = event.EchoUsage
	case event.TurnCompleted:
		echo.Info.Action = event.EchoTurn
	default:
	}
	echo.Claim(event.OTLP, e.Evidence.Producer)
	return echo
}

// Period is a stretch of time, with both its ends. Its zero value is empty.
type Period struct{ From, To event.Time }

// Add widens p to hold other.
func (p *Period) Add(other Period) {
	if other.To != 0 {
		p.From, p.To = min(cmp.Or(p.From, other.From), other.From), max(p.To, other.To)
	}
}

// PeriodOf returns the time in which other accounts of a stand-in's action fall.
func PeriodOf(e *event.Event) Period {
	length := event.Time(*cmp.Or(e.Raw.DurationMS, new(int64)))
	return Period{e.Time - min(length, Reach) - slack, e.Time + slack}
}

// Around returns the times that count as t.
func Around(t event.Time) Period { return Period{t - slack, t + slack} }

// An Account is a tool call or a model call, as the plugin or a store has it.
type Account struct {
	at            event.Time
	session, tool string
	usage         *event.Usage
}

// AccountOf returns the account that e gives.
func AccountOf(e *event.Event) Account {
	return Account{e.Time, e.Session.ID, e.Tool.Name, e.GenAI.Usage}
}

// Native holds the accounts of some period, oldest first.
type Native []Account

func (n Native) during(p Period) Native {
	at := func(t event.Time) int {
		i, _ := slices.BinarySearchFunc(n, t, func(a Account, t event.Time) int { return cmp.Compare(a.at, t) })
		return i
	}
	return n[at(p.From):at(p.To+1)]
}

// Proves reports whether consecutive model calls of one session add up to a
// stand-in's usage exactly, within its span. Then n holds its gateway's history.
func (n Native) Proves(e *event.Event) bool {
	total := e.GenAI.Usage
	if total == nil {
		return false
	}
	type sum struct {
		session                      string
		input, output, read, written int64
	}
	latest, passed := map[string]sum{}, map[sum]bool{}
	for _, call := range n.during(PeriodOf(e)) {
		if u := call.usage; u != nil {
			s := latest[call.session]
			s.session = call.session
			passed[s] = true
			s = sum{s.session, s.input + u.Input, s.output + u.Output, s.read + u.CacheRead.Tokens, s.written + u.CacheCreation.Tokens}
			if passed[sum{s.session, s.input - total.Input, s.output - total.Output, s.read - total.CacheRead.Tokens, s.written - total.CacheCreation.Tokens}] {
				return true
			}
			latest[s.session] = s
		}
	}
	return false
}

// Holds reports whether n has an account of a stand-in's action. The period is that in which n is proven to hold its gateway's history.
func (n Native) Holds(e *event.Event, proven Period) bool {
	same := e.Evidence.Producer == Local || proven.From <= e.Time && e.Time <= proven.To
	isCall := e.Info.Action.IsResult()
	// A history can begin or end with turns that reported no usage.
	near := isCall && proven.To != 0 && proven.From-Reach <= e.Time && e.Time <= proven.To+Reach
	return (same || near) && slices.ContainsFunc(n.during(PeriodOf(e)), func(other Account) bool {
		if isCall {
			return other.tool != "" && (same || other.tool == e.Tool.Name)
		}
		return other.tool == ""
	})
}
