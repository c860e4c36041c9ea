package alert

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/forward"
)

// Settings is the [alerts] table of config.toml. docs/alerts.md describes it.
type Settings struct {
	Webhooks []Webhook `toml:"webhook"`
	Budgets  []Budget  `toml:"budget"`
}

// Webhook is one place that gets alerts.
type Webhook struct {
	forward.WebhookConfig
	Format    string           `toml:"format" setting:"plain"`
	Name      string           `toml:"name" setting:"plain"`
	Only      []string         `toml:"only" setting:"plain"`
	Severity  event.Severity   `toml:"severity" setting:"plain"`
	Content   event.Retention  `toml:"content"`
	Limit     int              `toml:"limit"`
	Window    forward.Duration `toml:"window"`
	Heartbeat forward.Duration `toml:"heartbeat"`
}

// Budget is a day's allowance for each sender, agent or job, or for the one with that ID.
type Budget struct {
	By     string  `toml:"by" setting:"plain"`
	ID     string  `toml:"id"`
	Tokens int64   `toml:"tokens"`
	USD    float64 `toml:"usd" setting:"plain"`
}

var webhookName = regexp.MustCompile(`^[\w.-]+$`)

// Validate checks s, and fills in the defaults.
func (s *Settings) Validate() error {
	for i := range s.Webhooks {
		w := &s.Webhooks[i]
		err := w.validate()
		if err == nil && slices.ContainsFunc(s.Webhooks[:i], func(other Webhook) bool { return other.Name == w.Name }) {
			err = fmt.Errorf("another webhook is named %q: give this one a name", w.Name)
		}
		if err != nil {
			return fmt.Errorf("alerts.webhook %d: %w", i+1, err)
		}
	}
	for i := range s.Budgets {
		if err := s.Budgets[i].validate(); err != nil {
			return fmt.Errorf("alerts.budget %d: %w", i+1, err)
		}
	}
	if len(s.Budgets) > 0 && !slices.ContainsFunc(s.Webhooks, func(w Webhook) bool { return w.takes(kindBudget) }) {
		return errors.New("alerts.budget needs an alerts.webhook that takes budgets")
	}
	return nil
}

func (w *Webhook) validate() error {
	w.Severity, w.Content = cmp.Or(w.Severity, event.SeverityMedium), cmp.Or(w.Content, event.Metadata)
	w.Limit, w.Window.Duration = cmp.Or(w.Limit, 10), cmp.Or(w.Window.Duration, 10*time.Minute)
	err := cmp.Or(choose("format", &w.Format, "json", "slack", "discord"), choose("severity", &w.Severity, event.Severities...),
		choose("content", &w.Content, event.Metadata, event.Redacted), w.Check())
	for i := range w.Only {
		err = cmp.Or(err, choose("each of only", &w.Only[i], kinds...))
	}
	switch w.Name = cmp.Or(w.Name, w.Format); {
	case err != nil:
		return err
	case !webhookName.MatchString(w.Name):
		return fmt.Errorf("name may hold only letters, digits and _ . -, unlike %q", w.Name)
	case w.Limit < 0:
		return errors.New("limit cannot be negative")
	case len(w.Only) > 0 && w.takes(kindHeartbeat) != (w.Heartbeat.Duration > 0):
		return errors.New(`a heartbeat needs both its interval and, where only is given, "heartbeat" in that`)
	}
	return nil
}

func (b *Budget) validate() error {
	b.ID = strings.TrimSpace(b.ID)
	switch err := choose("by", &b.By, "sender", "agent", "job"); {
	case err != nil:
		return err
	case b.Tokens < 0 || b.USD < 0 || math.IsNaN(b.USD) || math.IsInf(b.USD, 0) || b.Tokens == 0 && b.USD == 0:
		return errors.New("give tokens or usd, above zero")
	case b.By == "sender" && b.ID != "" && !strings.Contains(b.ID, ":"):
		return fmt.Errorf(`give the sender with its chat app, as in "telegram:%s"`, b.ID)
	}
	return nil
}

// choose tidies a setting, which must then be one of choices.
func choose[S ~string](name string, value *S, choices ...S) error {
	if *value = S(strings.ToLower(strings.TrimSpace(string(*value)))); !slices.Contains(choices, *value) {
		return fmt.Errorf("%s must be one of %q, not %q", name, choices, *value)
	}
	return nil
}

func (w *Webhook) takes(kind string) bool { return len(w.Only) == 0 || slices.Contains(w.Only, kind) }

// Cursor is the name under which w's place in the ledger is kept. No sink can have it.
func (w *Webhook) Cursor() string { return "alerts:" + w.Name }
