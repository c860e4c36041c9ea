package rules

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/clawtrail/clawtrail/internal/event"
)

// Settings is the [rules] table of config.toml. Its zero value holds the defaults.
type Settings struct {
	Enabled *bool    `toml:"enabled"` // whether the recorder runs rules
	Builtin *bool    `toml:"builtin"`
	Folders []string `toml:"folders"` // besides rules/ in the home, to which they are relative
	Mutes   []Mute   `toml:"mute"`
}

// Mute silences what matches all of its fields that are set.
type Mute struct {
	Rule   string `toml:"rule"`
	Sender string `toml:"sender"` // as in "telegram:1001"
	Agent  string `toml:"agent"`
}

// On reports whether the recorder runs rules.
func (s *Settings) On() bool { return s.Enabled == nil || *s.Enabled }

// Validate checks s, and tidies its mutes.
func (s *Settings) Validate() error {
	if slices.Contains(s.Folders, "") {
		return errors.New("rules.folders holds an empty name")
	}
	for i, m := range s.Mutes {
		m = Mute{strings.TrimSpace(m.Rule), strings.TrimSpace(m.Sender), strings.TrimSpace(m.Agent)}
		if s.Mutes[i] = m; m == (Mute{}) {
			return fmt.Errorf("rules.mute %d: give at least one of rule, sender and agent", i+1)
		} else if m.Sender != "" && !strings.Contains(m.Sender, ":") {
			return fmt.Errorf(`rules.mute %d: give the sender with its chat app, as in "telegram:%s"`, i+1, m.Sender)
		}
	}
	return nil
}

// Names reports whether m silences r for anybody.
func (m Mute) Names(r *Rule) bool { return selects(m.Rule, r.ID) }

// Covers reports whether m silences r on e.
func (m Mute) Covers(r *Rule, e *event.Event) bool {
	return m.Names(r) && selects(m.Sender, e.Sender.Key()) && selects(m.Agent, e.GenAI.Agent.ID)
}

func selects(want, got string) bool { return want == "" || strings.EqualFold(want, got) }
