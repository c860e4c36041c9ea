package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// Session sums up one session. Its times are those of the whole session, and the rest covers the events that matched.
type Session struct {
	ID       string     `json:"id"`
	Key      string     `json:"key,omitzero"`
	Agent    string     `json:"agent,omitzero"`
	First    event.Time `json:"first"`
	Last     event.Time `json:"last"`
	Senders  []string   `json:"senders"` // keys
	Who      []string   `json:"who"`     // their names, and why a turn had none
	Channels []string   `json:"channels"`
	Events   int64      `json:"events"`
	Prompts  int64      `json:"prompts"`
	Commands int64      `json:"commands"`
	Failures int64      `json:"failures"` // of tools and model calls
	Usage    Usage      `json:"usage"`

	Gateways []event.Gateway `json:"gateways,omitzero"` // in a fleet

	scopes []*ledger.Scope
	active event.Time // the start of its last slice
}

// Sessions returns the last n sessions to have events that match q, or all for
// zero, the latest last. It also returns how many there are in all.
func (v *View) Sessions(q ledger.Query, n int) (sessions []*Session, total int, err error) {
	byID := map[string]*Session{}
	q.Needs = &ledger.Needs{Sessions: true}
	err = v.Totals(q, func(slice *ledger.Slice) {
		id := slice.Scope.Session
		if id == "" {
			return
		}
		s := byID[id]
		if s == nil {
			s = &Session{ID: id}
			byID[id] = s
		}
		if len(s.scopes) == 0 || s.scopes[len(s.scopes)-1] != slice.Scope {
			s.scopes = append(s.scopes, slice.Scope)
		}
		s.Events, s.Prompts = s.Events+slice.Events, s.Prompts+slice.Prompts
		s.Commands, s.Failures = s.Commands+slice.Commands, s.Failures+slice.Failures
		s.active = max(s.active, slice.Start)
		s.Usage.add(slice, v.Prices)
	})
	if err != nil {
		return nil, 0, err
	}
	inOrder := func(a, b *Session) int {
		return cmp.Or(cmp.Compare(a.active, b.active), cmp.Compare(a.Last, b.Last), cmp.Compare(a.ID, b.ID))
	}
	sessions = slices.SortedFunc(maps.Values(byID), inOrder)
	if total = len(sessions); n == 0 || n > total {
		n = total
	}
	// Only those that can be among the last n are worth their exact times.
	from := total - n
	for from > 0 && sessions[from-1].active == sessions[from].active {
		from--
	}
	var ids []string
	for _, s := range sessions[from:] {
		ids = append(ids, s.ID)
	}
	spans, err := v.Spans(ids)
	if err != nil {
		return nil, 0, err
	}
	for _, s := range sessions[from:] {
		s.First, s.Last = spans[s.ID][0], spans[s.ID][1]
		v.describe(s)
	}
	slices.SortFunc(sessions[from:], inOrder)
	return sessions[total-n:], total, nil
}

func (v *View) describe(s *Session) {
	displayNames := map[string]string{}
	var others []string
	for _, scope := range s.scopes {
		s.Key, s.Agent = max(s.Key, scope.SessionKey), max(s.Agent, scope.Agent)
		s.Channels = append(s.Channels, scope.Channel)
		if scope.Gateway.ID != "" && !slices.Contains(s.Gateways, scope.Gateway) {
			s.Gateways = append(s.Gateways, scope.Gateway)
		}
		if isSomebody(scope.Sender) {
			displayNames[scope.Sender] = max(displayNames[scope.Sender], scope.SenderName)
		} else if scope.Sender != "" || scope.Trigger != "" {
			others = append(others, nobody(scope.Sender, event.Trigger(scope.Trigger)))
		}
	}
	slices.SortFunc(s.Gateways, func(a, b event.Gateway) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Name, b.Name)) })
	s.Senders = slices.Sorted(maps.Keys(displayNames))
	for key, name := range displayNames {
		s.Who = append(s.Who, v.Name(key, name))
	}
	s.Who, s.Channels = append(distinct(s.Who), distinct(others)...), distinct(s.Channels)
}

// distinct sorts values, and drops empty and repeated ones.
func distinct(values []string) []string {
	slices.Sort(values)
	return slices.DeleteFunc(slices.Compact(values), func(value string) bool { return value == "" })
}
