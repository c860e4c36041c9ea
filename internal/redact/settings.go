package redact

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clawtrail/clawtrail/internal/event"
)

// Settings chooses the content mode. It is embedded in config.toml.
type Settings struct {
	Content   event.Retention `toml:"content"` // "" means redacted
	Overrides []Override      `toml:"content_override"`
}

// Override sets the content mode of the events that match all its selectors.
type Override struct {
	Agent    string          `toml:"agent"`
	Channel  string          `toml:"channel"`
	ChatType string          `toml:"chat_type"` // direct, group or channel
	Content  event.Retention `toml:"content"`
}

// Validate checks s, and puts its values in lower case.
func (s *Settings) Validate() error {
	if s.Content = tidy(s.Content); s.Content != "" {
		if err := checkMode(s.Content); err != nil {
			return err
		}
	}
	for i := range s.Overrides {
		if err := s.Overrides[i].validate(); err != nil {
			return fmt.Errorf("content_override %d: %w", i+1, err)
		}
	}
	return nil
}

func (o *Override) validate() error {
	*o = Override{tidy(o.Agent), tidy(o.Channel), tidy(o.ChatType), tidy(o.Content)}
	switch {
	case o.Agent+o.Channel+o.ChatType == "":
		return errors.New("give at least one of agent, channel and chat_type")
	case strings.Contains(o.Agent+o.Channel, "*"):
		return errors.New("agent and channel take no wildcard; leave one out to match all")
	case !slices.Contains([]string{"", "direct", "group", "channel"}, o.ChatType):
		return fmt.Errorf(`chat_type must be "direct", "group" or "channel", not %q`, o.ChatType)
	}
	return checkMode(o.Content)
}

func checkMode(mode event.Retention) error {
	if mode != event.Redacted && mode != event.Metadata {
		return fmt.Errorf(`content must be "redacted" or "metadata", not %q`, mode)
	}
	return nil
}

func tidy[S ~string](s S) S { return S(strings.ToLower(strings.TrimSpace(string(s)))) }

// KeepsAll reports whether no setting or override asks for metadata.
func (s *Settings) KeepsAll() bool {
	return keeps(s.Content) && !slices.ContainsFunc(s.Overrides, func(o Override) bool { return !keeps(o.Content) })
}

// keeps reports whether a mode keeps text. One that is not understood does not.
func keeps(mode event.Retention) bool { return mode == "" || mode == event.Redacted }

// keepsText reports whether e is recorded in the redacted mode.
func (s *Settings) keepsText(e *event.Event) bool {
	if e.Content.Retention == event.Metadata {
		return false
	}
	keep, best := keeps(s.Content), 0
	for i := range s.Overrides {
		o := &s.Overrides[i]
		if n := o.specificity(e); n > best || n > 0 && n == best && keep {
			keep, best = keeps(o.Content), n
		}
	}
	return keep
}

// specificity counts o's selectors, or is 0 when o does not apply to e. What e
// does not say matches only an override to metadata.
func (o *Override) specificity(e *event.Event) int {
	mayHaveChat := !e.Turn.Trigger.Unattended()
	n := 0
	for _, selector := range [...]struct {
		want, got string
		mayHave   bool
	}{
		{o.Agent, e.GenAI.Agent.ID, true},
		{o.Channel, e.Channel(), mayHaveChat},
		{o.ChatType, e.Chat.Type, mayHaveChat},
	} {
		switch {
		case selector.want == "":
		case strings.EqualFold(selector.want, selector.got), selector.got == "" && selector.mayHave && !keeps(o.Content):
			n++
		default:
			return 0
		}
	}
	return n
}
