package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/install"
	"github.com/clawtrail/clawtrail/internal/recorder"
)

// apartChecks is what the recorder's own account can tell of a gateway whose files it cannot see.
func (s *survey) apartChecks() []check {
	apart, gateway := s.recorder.Apart, s.lastGateway()
	there := "see what the gateway's account says: clawtrail status"
	process := s.processCheck()
	if process.Result == resultInfo {
		process.Result, process.Next = resultFailed, []string{"start the recorder's service, and read its log"}
	}
	var checked, latest event.Time
	for _, store := range s.sources.stores {
		if strings.HasPrefix(store.Path, recorder.SentStore) {
			checked, latest = max(checked, store.Checked), max(latest, store.Latest)
		}
	}
	link := check{Section: "recorder", Name: "gateway", Result: resultFailed, State: "never connected", Next: []string{there}}
	switch {
	case gateway.Connected:
		link.Result, link.State, link.Next = resultOK, "recording", nil
	case gateway.Stopped() && latest > s.recorder.Producers[0].LastSeen+shutdownTime:
		link.State = "active but not recorded"
	case gateway.Stopped():
		link.Result, link.State, link.Next = resultInfo, "stopped", nil
	case gateway.Boot != "":
		link.State = "not connected"
	}
	if gateway.Boot != "" {
		link.Detail = lastHeard(gateway)
	}
	checks := []check{{Section: "gateway", Name: "account", Result: resultInfo, State: "separate",
		Detail: fmt.Sprintf("user %s submits through %s", apart.UID, apart.Socket)}, process, link}

	if gateway.Connected && event.Now()-max(checked, gateway.FirstSeen) > staleStore {
		checks = append(checks, check{Section: "source", Name: "stores", Result: resultWarning, State: "not sent",
			Detail: "no 'clawtrail sync --follow' has sent OpenClaw's stores for five minutes", Next: []string{there}})
	}
	return checks
}

// outsideChecks is what the gateway's account can tell of a recorder that only lets it submit.
func (s *survey) outsideChecks() []check {
	ctx, cancel := context.WithTimeout(context.Background(), activityPatience)
	defer cancel()
	remote := recorder.Remote{Socket: s.outside}
	defer remote.Close()
	stores, err := remote.Stores(ctx)

	process := check{Section: "recorder", Name: "process", Result: resultOK, State: "under another account", Detail: "this account may submit through " + s.outside}
	switch {
	case errors.Is(err, recorder.ErrReadsItself):
		process.State, process.Detail = "running elsewhere", "it listens at "+s.outside+", and reads the stores itself"
	case errors.Is(err, context.DeadlineExceeded):
		process.Result, process.State, process.Detail = resultWarning, "no answer", s.outside+" is busy importing, or hangs"
	case err != nil:
		process.Result, process.State, process.Detail = resultFailed, "unreachable", err.Error()
		process.Next = []string{"as root, start the recorder's service and read its log"}
		return []check{process}
	}
	checks := []check{process, {Section: "recorder", Name: "gateway", Result: resultInfo, State: "not visible from here",
		Detail: "to see whether it is recorded, run 'clawtrail status' as the recorder's account, with its --home"}}
	if s.socketConfigured && err == nil {
		checks = append(checks, check{Section: "config", Name: "socket", Result: resultWarning, State: "set",
			Detail: "so the plugin starts nothing, and the stores are sent only while 'clawtrail sync --follow' runs",
			Next: []string{fmt.Sprintf("remove plugins.entries.%s.config.socket, and run: %s --socket %s",
				install.PluginID, s.app.clawtrailLine("install", ""), shellWord(s.outside))}})
	}
	for _, store := range stores {
		checks = append(checks, s.storeSource(strings.TrimPrefix(store.Path, s.gateway.StateDir+string(filepath.Separator)), false, store))
	}
	return checks
}
