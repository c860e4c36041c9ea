package redact

import (
	"strings"
	"testing"

	"github.com/clawtrail/clawtrail/internal/event"
)

func TestValidate(t *testing.T) {
	s := Settings{" Redacted", []Override{{Channel: "Telegram", ChatType: "GROUP", Content: "MetaData"}}}
	if err := s.Validate(); err != nil || s.Content != event.Redacted || s.Overrides[0] != (Override{"", "telegram", "group", event.Metadata}) {
		t.Errorf("got %+v, %v", s, err)
	}
	if s.KeepsAll() || (&Settings{Content: event.Metadata}).KeepsAll() || !(&Settings{}).KeepsAll() {
		t.Error("KeepsAll is wrong")
	}
	for want, s := range map[string]Settings{
		`not "full"`:                       {Content: "full"},
		"content_override 1: give":         {Overrides: []Override{{Content: event.Metadata}}},
		"content_override 1: content must": {Overrides: []Override{{Agent: "a"}}},
		`not "dm"`:                         {Overrides: []Override{{ChatType: "dm", Content: event.Metadata}}},
		"wildcard":                         {Overrides: []Override{{Agent: "*", Content: event.Metadata}}},
	} {
		if err := s.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestChoiceOfMode(t *testing.T) {
	const keep, drop = event.Redacted, event.Metadata
	open := Settings{keep, []Override{
		{Agent: "ops", Content: keep}, {Channel: "signal", Content: drop}, {Agent: "ops", ChatType: "group", Content: keep},
	}}
	closed := Settings{drop, []Override{{Channel: "slack", Content: keep}}}
	for _, c := range []struct {
		settings                 Settings
		agent, channel, chatType string
		trigger                  event.Trigger
		want                     event.Retention
	}{
		{open, "main", "slack", "direct", "", keep},
		{open, "main", "Signal", "direct", "", drop},
		{open, "ops", "signal", "direct", "", drop}, // a tie
		{open, "ops", "signal", "group", "", keep},  // the most specific
		{open, "ops", "signal", "", "", drop},
		{open, "main", "", "", "", drop}, // it might be Signal
		{open, "main", "", "", event.TriggerCron, keep},
		{open, "main", "", "", event.TriggerHeartbeat, keep},
		{closed, "main", "slack", "", "", keep},
		{closed, "main", "", "", "", drop},
	} {
		e := command("ls", "")
		e.GenAI.Agent.ID, e.Chat.Channel, e.Chat.Type, e.Turn.Trigger = c.agent, c.channel, c.chatType, c.trigger
		if New(c.settings, nil).Apply(e); e.Content.Retention != c.want || (e.Command.Command == "") != (c.want == drop) {
			t.Errorf("%+v: got %s", c, e.Content.Retention)
		}
	}
}
