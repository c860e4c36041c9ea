package main

import (
	"mvdan.cc/sh/v3/syntax"

	"github.com/clawtrail/clawtrail/internal/install"
	"github.com/clawtrail/clawtrail/internal/openclaw"
)

// editTarget says which file to change.
func editTarget(gateway openclaw.Gateway, config *openclaw.Config) string {
	switch len(config.Files) {
	case 0:
		return "set OpenClaw up, and in " + gateway.ConfigPath + " (which does not exist yet)"
	case 1:
		return "in " + gateway.ConfigPath
	}
	return "in " + gateway.ConfigPath + " or a file that it includes"
}

// restartSteps says how to make the gateway load the plugin that was found as in report.
func (a *app) restartSteps(report install.Report) []string {
	var steps []string
	// OpenClaw 2026.9 keeps a list of plugins, in which even a restart notices neither of these.
	// On 2026.7 the same command writes a list that leaves out the workspace's plugins.
	if report.Level == install.Project || report.State == install.WrongOwner {
		steps = append(steps, "on OpenClaw 2026.9 or later, and never on 2026.7, refresh its list of plugins: "+a.openclawLine("plugins registry --refresh"))
	}
	if a.stateDir != "" { // the command would restart the default gateway's service
		return append(steps, "restart the gateway")
	}
	return append(steps, "restart the gateway; if it runs as a service: "+a.openclawLine("gateway restart"))
}

// clawtrailLine is a command line with the global flags of this one. level may be empty.
func (a *app) clawtrailLine(command string, level install.Level) string {
	line := "clawtrail " + command
	if level == install.Project {
		line += " --level project"
	}
	for _, flag := range [][2]string{{"profile", a.profile}, {"state-dir", a.stateDir}, {"home", a.homeFlag}} {
		if flag[1] != "" {
			line += " --" + flag[0] + " " + shellWord(flag[1])
		}
	}
	return line
}

// openclawLine is an OpenClaw command line for the gateway that the global flags select.
func (a *app) openclawLine(command string) string {
	line := "openclaw "
	if gateway, err := a.gateway(); err == nil && a.stateDir != "" {
		line = "OPENCLAW_STATE_DIR=" + shellWord(gateway.StateDir) + " " + line
	}
	if a.profile != "" {
		line += "--profile " + shellWord(a.profile) + " "
	}
	return line + command
}

func shellWord(text string) string {
	quoted, _ := syntax.Quote(text, syntax.LangBash) // fails only on NUL, which no path or argument holds
	return quoted
}
