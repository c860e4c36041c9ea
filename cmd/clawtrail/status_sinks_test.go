package main

import (
	"os"
	"strings"
	"testing"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/forward"
	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/web"
)

func TestSinkChecks(t *testing.T) {
	s := &survey{home: home.Dir(t.TempDir())}
	writer, err := ledger.OpenWriter(string(s.home))
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	entry, _ := ledger.NewEntry(&event.Event{Time: event.Now(), Info: event.Info{Action: event.RecorderStarted, ID: event.NewID(1)}})
	batch := &ledger.Batch{Entries: []ledger.Entry{entry}}
	if err := os.WriteFile(s.home.Path(home.SettingsName), []byte("[[sink]]\ntype = 'otlp_logs'\nurl = 'https://sink.invalid/hush'"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, want := range []struct {
		state  *forward.State
		result web.Result
		says   string
	}{
		{nil, resultInfo, "not started https://sink.invalid, metadata; backlog 1"},
		{&forward.State{}, resultInfo, "waiting for a recorder"},
		{&forward.State{Error: "HTTP 503", FailingSince: 1790000000000}, resultFailed, "backlog 1; since 2026-09-21T14:13:20.000Z: HTTP 503"},
		{&forward.State{Position: 1, Error: "HTTP 503"}, resultOK, "backlog 0; last error: HTTP 503"},
		{&forward.State{Position: 1, Rejected: 2, RejectedAt: event.Now(), LastRejection: "record 1"}, resultWarning, "2 rejected, the last record 1"},
		{&forward.State{Position: 1, Rejected: 2, RejectedAt: event.Now() - 2*event.Day}, resultOK, "2 rejected"},
	} {
		if want.state != nil {
			saved, _ := json.Marshal(want.state)
			batch.State = map[string][]byte{"sink/otlp_logs": saved}
		}
		if err := writer.Commit(batch); err != nil {
			t.Fatal(err)
		}
		if got := s.sinkChecks()[0]; got.Result != want.result || !strings.Contains(got.State+" "+got.Detail, want.says) {
			t.Errorf("%+v gives %+v", want.state, got)
		}
	}
}
