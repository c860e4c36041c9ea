package main

import (
	"cmp"
	"fmt"

	"github.com/clawtrail/clawtrail/internal/install"
	"github.com/clawtrail/clawtrail/internal/openclaw"
)

func (s *survey) gatewayChecks() []check {
	return []check{{Section: "gateway", Name: "profile", Result: resultInfo, State: profileName(s.gateway), Detail: s.gateway.StateDir}}
}

func (s *survey) pluginChecks() []check {
	loaded := install.Loaded(s.sites)
	var checks []check
	for _, site := range s.sites {
		c := check{Section: "plugin", Name: string(site.Level), Result: resultFailed, State: string(site.State), Detail: site.Dir}
		repair := "run: " + s.app.clawtrailLine("install", site.Level)
		if p := site.Package; p != nil {
			c.Detail += fmt.Sprintf(" (the package %s %s, which OpenClaw manages)", p.Name, p.Version)
			repair = "install the package again: " + s.app.openclawLine("plugins install --force FILE.tgz")
		}
		if site.Detail != "" {
			c.Detail += ": " + site.Detail
		}
		switch site.State {
		case install.Installed:
			c.Result = resultOK
			if site.Dir != loaded.Dir || s.override != "" {
				c.Result, c.Detail = resultInfo, c.Detail+": another copy is loaded instead"
			} else if site.Recorder.Home != string(s.home) && s.outside == "" && !s.socketConfigured {
				elsewhere := *s.app
				elsewhere.homeFlag = site.Recorder.Home
				c.Result, c.Detail = resultFailed, c.Detail+": it records to "+site.Recorder.Home
				c.Next = []string{"pass that home to every command, as in: " + elsewhere.clawtrailLine("status", "")}
			}
		case install.NotInstalled:
			if c.Result = resultInfo; site.Dir == loaded.Dir && s.override == "" {
				c.Result, c.Next = resultFailed, []string{repair}
			}
		case install.Foreign:
			c.Next = []string{"move " + site.Dir + " out of its extensions folder", repair}
			if site.Dir != loaded.Dir {
				c.Result = resultWarning
			}
		case install.Unreadable:
			c.Next = []string{"as root, give the folder to the gateway's user: chown -R USER " + shellWord(site.Dir), repair}
		default:
			c.Next = append([]string{repair}, s.app.restartSteps(site)...)
		}
		checks = append(checks, c)
	}
	if _, err := install.ProjectSite(s.gateway); err != nil {
		checks = append(checks, check{Section: "plugin", Name: string(install.Project), Result: resultInfo, State: "unknown", Detail: err.Error()})
	}
	if s.override != "" {
		checks = append(checks, check{Section: "plugin", Name: "load.paths", Result: resultInfo, State: "not checked", Detail: s.override})
	}
	return checks
}

func (s *survey) configChecks() []check {
	if s.configErr != nil {
		return []check{{Section: "config", Name: "file", Result: resultFailed, State: "unreadable", Detail: s.configErr.Error(),
			Next: []string{"ask OpenClaw what is wrong: " + s.app.openclawLine("config validate")}}}
	}
	restart := s.app.restartSteps(install.Loaded(s.sites))
	edits := func(needs install.Needs) (steps []string) {
		for _, change := range needs.Changes() {
			steps = append(steps, editTarget(s.gateway, s.config)+", "+change)
		}
		return append(steps, restart...)
	}
	needs, gateway := install.Check(s.config), s.lastGateway()
	entry := check{Section: "config", Name: "entry", Result: resultOK, State: "enabled", Detail: s.gateway.ConfigPath}
	access := check{Section: "config", Name: "conversation access", Result: resultOK, State: "granted"}
	switch {
	case needs.ConversationAccess:
		access.Result, access.State, access.Detail = resultWarning, "missing", conversationAccessLoss
		access.Next = edits(install.Needs{ConversationAccess: true})
	case gateway.Connected && gateway.ConversationAccess != nil && !*gateway.ConversationAccess:
		access.Result, access.State, access.Detail = resultWarning, "not applied", "the gateway loaded the plugin before it was granted"
		access.Next = restart
	}
	if needs.ConversationAccess = false; !needs.Loads() {
		entry.Result, entry.State, entry.Next = resultFailed, "not enabled", edits(needs)
	}
	return []check{entry, access}
}

func (s *survey) profileChecks() []check {
	var checks []check
	for _, other := range s.gateway.OtherProfiles() {
		name := profileName(other)
		checks = append(checks, check{Section: "profile", Name: name, Result: resultInfo,
			State: string(install.Loaded(install.Survey(other)).State), Detail: "see: clawtrail status --profile " + name})
	}
	return checks
}

func profileName(g openclaw.Gateway) string { return cmp.Or(g.Profile, "default") }
