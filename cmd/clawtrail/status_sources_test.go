package main

import (
	"testing"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/install"
	"github.com/clawtrail/clawtrail/internal/recorder"
	"github.com/clawtrail/clawtrail/internal/web"
)

func TestStatusFailsWhileAConnectedPluginMissesRuns(t *testing.T) {
	s, now := survey{app: &app{}, sites: []install.Report{{State: install.Installed}}}, event.Now()
	for _, test := range []struct {
		signal event.Signal
		missed event.Time
		want   web.Result
	}{
		{event.SignalRun, now, resultFailed},
		{event.SignalRun, now - event.Hour, resultWarning}, // it has reported a run since
		{event.SignalToolResult, now, resultWarning},
		{event.SignalToolResult, now - 2*event.Day, resultOK},
	} {
		gateway := recorder.Producer{Connected: true, Heard: now, Checked: now, Drifts: map[event.Signal]recorder.Drifted{test.signal: {Latest: test.missed}}}
		if got := s.pluginSource(gateway); got.Result != test.want {
			t.Errorf("%s missed at %s: want %s, got %+v", test.signal, test.missed, test.want, got)
		}
	}
}
