package main

import (
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/install"
	"github.com/clawtrail/clawtrail/internal/openclaw"
)

func (a *app) uninstallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "uninstall",
		Short:   "Remove the plugin, and keep the ledger",
		Example: "  clawtrail uninstall\n  clawtrail uninstall --level project",
		Args:    cobra.NoArgs,
	}
	a.runAtLevel(cmd, a.uninstall)
	return cmd
}

func (a *app) uninstall(out io.Writer, gateway openclaw.Gateway, site install.Site) error {
	outcome, err := site.Uninstall()
	if err != nil {
		return err
	}
	if outcome.Changed {
		say(out, "Removed the plugin from %s.", site.Dir)
	} else {
		say(out, "The plugin is not installed in %s.", site.Dir)
	}
	if others := outcome.Before.Strangers; len(others) > 0 {
		say(out, "The folder stays, for files that clawtrail did not write: %s", strings.Join(others, ", "))
	}
	if other := install.Loaded(install.Survey(gateway)); other.State != install.NotInstalled {
		say(out, "There is still a copy in %s. To remove it too, run: %s", other.Dir, a.clawtrailLine("uninstall", other.Level))
		return nil
	}
	if !outcome.Changed {
		return nil
	}
	if dir := outcome.Before.Recorder.Home; dir != "" && !outcome.Before.Recorder.Outside {
		say(out, "What was recorded stays in %s.", dir)
	}
	if config, err := gateway.ReadConfig(); err == nil { // no advice on one that cannot be read
		if _, ok := config.Plugins.Entries[install.PluginID]; ok {
			say(out, "Remove plugins.entries.%s %s, or OpenClaw will warn of it.", install.PluginID, editTarget(gateway, config))
		}
		if slices.Contains(config.Plugins.Allow, install.PluginID) {
			say(out, "plugins.allow names it too. If you remove it, mind that an empty list allows every plugin.")
		}
	}
	say(out, "A running gateway can go on recording until you restart it.")
	return nil
}
