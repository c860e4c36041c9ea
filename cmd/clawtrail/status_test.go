package main

import (
	"slices"
	"testing"

	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/install"
	"github.com/clawtrail/clawtrail/internal/openclaw"
	"github.com/clawtrail/clawtrail/internal/recorder"
	"github.com/clawtrail/clawtrail/internal/web"
)

func TestStatusFollowsTheGatewayProcess(t *testing.T) {
	entry := openclaw.PluginEntry{Enabled: new(true)}
	entry.Hooks.AllowConversationAccess = new(true)
	dir := t.TempDir()
	s := survey{
		app: &app{}, home: home.Dir(dir),
		sites:  []install.Report{{State: install.Installed, Recorder: install.Recorder{Home: dir}}},
		config: &openclaw.Config{Plugins: openclaw.PluginsConfig{Entries: map[string]openclaw.PluginEntry{install.PluginID: entry}}},
	}
	command, stopped := recorder.Producer{Boot: "a", Connected: true}, recorder.Producer{Boot: "b", Gateway: true}
	for _, c := range []struct {
		producers []recorder.Producer
		state     string
		result    web.Result
	}{
		{[]recorder.Producer{command}, "enabled but never connected", resultFailed},
		{[]recorder.Producer{command, stopped}, "not connected", resultFailed},
		{[]recorder.Producer{stopped, {Boot: "c", Gateway: true, Connected: true}}, "recording", resultOK},
		{[]recorder.Producer{{Boot: "c", Gateway: true, Connected: true, ConversationAccess: new(false)}}, "not applied", resultWarning},
	} {
		s.recorder.Producers = c.producers
		checks := append(s.configChecks(), s.recorderChecks()...)
		if !slices.ContainsFunc(checks, func(got check) bool { return got.State == c.state && got.Result == c.result }) {
			t.Errorf("want %s (%s), got %+v", c.state, c.result, checks)
		}
	}
}
