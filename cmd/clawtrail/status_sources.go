package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/install"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/openclaw"
	"github.com/clawtrail/clawtrail/internal/recorder"
	"github.com/clawtrail/clawtrail/internal/report"
)

const (
	// A gateway stores its last entries within this of the plugin's goodbye.
	shutdownTime = event.Minute
	// A running recorder reads each store at least once a minute, and saves that as often.
	staleStore = 5 * event.Minute
	// activityPatience bounds the search of the stores for what went unrecorded.
	activityPatience = 3 * time.Second
)

// sources is what status knows of OpenClaw's stores.
type sources struct {
	stores []openclaw.Store
	// unheard is the time of an entry that was stored after the plugin was last heard from, if it is not connected.
	unheard event.Time
	err     error
}

func (s *survey) readSources(ctx context.Context) (found sources) {
	reader, err := ledger.Open(string(s.home))
	if errors.Is(err, ledger.ErrNoLedger) {
		return found
	} else if err != nil {
		return sources{err: err}
	}
	defer reader.Close()
	found.stores, found.err = recorder.ReadStores(reader)
	if gateway := s.lastGateway(); found.err == nil && gateway.Stopped() && s.recorder.Apart.UID == "" {
		ctx, cancel := context.WithTimeout(ctx, activityPatience)
		defer cancel()
		// One of OpenClaw's command-line processes may have been heard from since.
		found.unheard, found.err = recorder.StoredAfter(ctx, s.gateway, reader, s.recorder.Producers[0].LastSeen+shutdownTime)
		if errors.Is(found.err, context.DeadlineExceeded) {
			found.err = errors.New("too much is waiting to be imported to tell whether the gateway is active")
		}
	}
	return found
}

func age(t event.Time) string { return humanize.Time(t.Std()) }

func (s *survey) sourceChecks() (checks []check) {
	gateway, versions := s.lastGateway(), map[string]bool{}
	if gateway.Boot != "" {
		checks, versions[gateway.Version] = append(checks, s.pluginSource(gateway)), true
	}
	for _, store := range s.sources.stores {
		name, own := strings.CutPrefix(store.Path, s.gateway.StateDir+string(filepath.Separator))
		if checks = append(checks, s.storeSource(name, own, store)); own && gateway.Boot == "" && store.Version != "" {
			versions[store.Version] = true
		}
	}
	if err := s.sources.err; err != nil && s.recorderErr == nil {
		checks = append(checks, check{Section: "source", Name: "stores", Result: resultWarning, State: "unknown", Detail: err.Error(),
			Next: []string{"run: " + s.app.clawtrailLine("sync", "")}})
	}
	for _, version := range slices.Sorted(maps.Keys(versions)) {
		c := check{Section: "source", Name: "version", Result: resultOK, State: "tested", Detail: "OpenClaw " + version}
		if !event.TriedVersion(version) {
			c.Result, c.State = resultWarning, "untested"
			c.Detail += fmt.Sprintf(" is not one of the tested %s and %s, so no record of it is called complete", event.OpenClawJuly, event.OpenClawSeptember)
		}
		checks = append(checks, c)
	}
	return checks
}

func (s *survey) pluginSource(gateway recorder.Producer) check {
	c := check{Section: "source", Name: "plugin", Result: resultInfo, State: "nothing sent yet"}
	if gateway.Heard != 0 {
		c.State, c.Detail = "offline", "last event "+age(gateway.Heard)
		if gateway.Connected {
			c.Result, c.State = resultOK, "live"
		}
	}
	for _, signal := range event.Signals {
		missed := gateway.Drifts[signal].Latest
		if !gateway.Connected || event.Now()-missed > recorder.DriftSilence {
			continue
		}
		c.Detail = strings.TrimPrefix(fmt.Sprintf("%s; signal %s missed %s", c.Detail, signal, age(missed)), "; ")
		c.Next = []string{"see what was recovered: " + s.app.clawtrailLine("coverage", "")}
		if signal == event.SignalRun && missed == gateway.Checked {
			c.Result, c.State = resultFailed, "misses runs"
			c.Next = append(c.Next, s.app.restartSteps(install.Loaded(s.sites))...)
			break
		}
		c.Result, c.State = resultWarning, "drifting"
	}
	return c
}

// storeSource describes a store, which is the gateway's own or else was read from a backup or a moved place.
func (s *survey) storeSource(name string, own bool, store openclaw.Store) check {
	c := check{Section: "source", Name: name, Result: resultInfo, State: "never read to its end", Detail: report.Count(store.Entries, "entry")}
	if store.Kind == openclaw.KindShared {
		c.Detail = report.Count(store.Entries, "run")
	}
	if store.Latest != 0 {
		c.Detail += ", the newest " + age(store.Latest)
	}
	if store.Checked != 0 {
		c.State = "read " + age(store.Checked)
	}
	switch stale := event.Now()-store.Checked > staleStore; {
	case len(store.Errors) > 0:
		c.Result, c.State, c.Detail = resultWarning, "unreadable", store.Errors[0]
		c.Next = []string{"see what cannot be read: " + s.app.clawtrailLine("sync", "")}
	case !stale:
		c.Result = resultOK
	case own && s.recorder.Running:
		c.Result = resultWarning
	}
	return c
}
