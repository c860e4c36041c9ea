package main

import (
	"fmt"

	"github.com/clawtrail/clawtrail/internal/build"
	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/install"
	"github.com/clawtrail/clawtrail/internal/recorder"
)

func (s *survey) recorderChecks() []check {
	process := s.processCheck()
	if s.recorderErr != nil {
		return []check{process}
	}

	loaded, gateway := install.Loaded(s.sites), s.lastGateway()
	link := check{Section: "recorder", Name: "gateway", Result: resultFailed, State: "not recording"}
	if gateway.Boot != "" {
		link.Detail = lastHeard(gateway)
	}
	ready := s.configErr == nil && install.Check(s.config).Loads() &&
		(s.override != "" || loaded.State == install.Installed && (loaded.Recorder.Home == string(s.home) || s.socketConfigured))
	switch {
	case gateway.Connected:
		link.Result, link.State = resultOK, "recording"
	case ready && gateway.Stopped() && s.sources.unheard == 0:
		link.Result, link.State = resultInfo, "stopped"
	case ready:
		if link.State = "not connected"; gateway.Boot == "" {
			link.State = "enabled but never connected"
		} else if s.sources.unheard != 0 {
			link.State = "active but not recorded"
			link.Detail += fmt.Sprintf(", and stored an entry at %s", s.sources.unheard)
		}
		link.Next = append(s.app.restartSteps(loaded), "if that does not help, look for clawtrail in the gateway's log: "+s.app.openclawLine("logs"))
	}
	return []check{process, link}
}

func (s *survey) processCheck() check {
	process := check{Section: "recorder", Name: "process", Result: resultInfo, State: "not running",
		Detail: fmt.Sprintf("%d records in %s", s.recorder.Records, s.home)}
	switch _, err := s.home.Settings(); {
	case err != nil:
		process.Result, process.State, process.Detail = resultFailed, "bad settings", err.Error()
		process.Next = []string{"correct " + s.home.Path(home.SettingsName)}
	case s.recorderErr != nil:
		process.Result, process.State, process.Detail = resultFailed, "unknown", s.recorderErr.Error()
	case s.recorder.Unwritable:
		process.Result, process.State = resultFailed, "cannot write the ledger"
		process.Next = []string{"free some space on the disk that holds " + string(s.home) + ", or see the cause in the recorder's log"}
	case s.recorder.Running:
		process.Result, process.State = resultOK, "running"
		process.Detail += fmt.Sprintf("; process %d, version %s", s.recorder.PID, s.recorder.Version)
		if process.Next = s.upgradeSteps(); process.Next != nil {
			process.Result, process.State = resultWarning, "running another version"
		}
	}
	return process
}

// upgradeSteps says how to bring the running recorder to the version of the package or else of this program, unless it is there.
func (s *survey) upgradeSteps() []string {
	switch loaded := install.Loaded(s.sites); {
	case loaded.Package != nil && loaded.Package.Version != s.recorder.Version:
		return s.app.restartSteps(loaded)
	case loaded.Package == nil && build.Version() != s.recorder.Version:
		return []string{fmt.Sprintf("once version %s is installed, end process %d: it is started again, and the plugin keeps its events meanwhile", build.Version(), s.recorder.PID)}
	}
	return nil
}

// lastGateway returns the gateway process that is connected, else the last one seen, else zero.
func (s *survey) lastGateway() (last recorder.Producer) {
	for _, p := range s.recorder.Producers {
		if p.Gateway && (last.Boot == "" || p.Connected && !last.Connected) {
			last = p
		}
	}
	return last
}

func lastHeard(gateway recorder.Producer) string {
	return fmt.Sprintf("OpenClaw %s, process %d, last heard from %s", gateway.Version, gateway.PID, gateway.LastSeen)
}
