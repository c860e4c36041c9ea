package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/install"
	"github.com/clawtrail/clawtrail/internal/openclaw"
)

func (a *app) installCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Install the plugin that records a gateway",
		Long: "Install the plugin, or repair or upgrade it, and print what the gateway's config\n" +
			"still lacks. That config is never written.",
		Example: "  clawtrail install\n  clawtrail install --profile work\n  clawtrail install --level project\n  sudo clawtrail install --account openclaw",
		Args:    cobra.NoArgs,
	}
	socket := cmd.Flags().String("socket", "", "send to the recorder under another account at this `path`; \"\" for one of its own again (default as installed)")
	a.runAtLevel(cmd, func(out io.Writer, gateway openclaw.Gateway, site install.Site) error {
		if !cmd.Flags().Changed("socket") {
			return a.install(out, gateway, site, cmp.Or(site.OutsideSocket(), install.UserSite(gateway).OutsideSocket()))
		}
		return a.install(out, gateway, site, gateway.Path(*socket))
	})
	return cmd
}

// runAtLevel gives cmd the flags --level and --account, and makes it run on the site that they name.
func (a *app) runAtLevel(cmd *cobra.Command, run func(io.Writer, openclaw.Gateway, install.Site) error) {
	level := cmd.Flags().String("level", string(install.User), "`user` for the gateway's extensions folder, project for its workspace's")
	completeFlag(cmd, "level", cobra.FixedCompletions([]string{string(install.User), string(install.Project)}, cobra.ShellCompDirectiveNoFileComp))
	account := cmd.Flags().String("account", "", "as root, do it for the gateway of this `user`, by name or id")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("account") { // an unset variable in a script must not mean root
			return repeatAs(cmd, *account)
		}
		gateway, err := a.gateway()
		if err != nil {
			return err
		}
		site := install.UserSite(gateway)
		switch install.Level(strings.ToLower(*level)) {
		case install.User:
		case install.Project:
			if site, err = install.ProjectSite(gateway); err != nil {
				return fmt.Errorf("cannot tell where the project level is: %w", err)
			}
		default:
			return usageErrorf("--level must be user or project, not %q", *level)
		}
		if err = run(cmd.OutOrStdout(), gateway, site); errors.Is(err, install.ErrPackaged) {
			return fmt.Errorf("%w\nTo remove the package and keep the ledger, run: %s", err, a.openclawLine("plugins uninstall "+install.PluginID))
		}
		return err
	}
}

func (a *app) install(out io.Writer, gateway openclaw.Gateway, site install.Site, outside string) error {
	dir, err := a.anyHome()
	if err != nil {
		return err
	}
	settings, err := dir.Settings()
	if err != nil {
		return err
	}
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	outcome, err := site.Install(install.Recorder{
		Socket: cmp.Or(outside, dir.Ingest()), Outside: outside != "",
		Binary: binary, Home: string(dir), StateDir: gateway.StateDir, ConfigPath: gateway.ConfigPath,
	})
	if err != nil {
		return err
	}

	before := outcome.Before
	switch {
	case before.Package != nil:
		say(out, "OpenClaw manages the plugin in %s (%s %s), so it is left as it is.", site.Dir, before.Package.Name, before.Package.Version)
	case !outcome.Changed:
		say(out, "The plugin in %s is up to date.", site.Dir)
	case before.State == install.NotInstalled:
		say(out, "Installed the plugin in %s.", site.Dir)
	case before.State == install.Installed || before.State == install.Outdated:
		say(out, "Updated the plugin in %s.", site.Dir)
	default:
		say(out, "Repaired the plugin in %s (%s).", site.Dir, before.Detail)
	}
	if old := before.Recorder.Home; old != "" && before.Package == nil && !before.Recorder.Outside && (old != string(dir) || outside != "") {
		say(out, "It recorded to %s until now. That ledger stays where it is.", old)
	}
	if loaded := install.Loaded(install.Survey(gateway)); loaded.Dir != site.Dir {
		say(out, "The gateway prefers the copy in %s. To use this one, run: %s", loaded.Dir, a.clawtrailLine("uninstall", loaded.Level))
	}
	if gateway.Profile != "" && a.profile == "" && !strings.HasSuffix(gateway.StateDir, "-"+gateway.Profile) {
		say(out, "OPENCLAW_PROFILE alone moves no folder, here or in OpenClaw. For a gateway started with --profile, pass --profile %s.", gateway.Profile)
	}
	if outside != "" {
		say(out, "It sends to the recorder at %s, whose settings say what is kept.\n", outside)
	} else {
		fmt.Fprintf(out, "\n%s\n\n", contentNotice(dir, settings))
	}
	a.adviseOnConfig(out, gateway, outcome)
	return nil
}

// contentNotice says what will be kept of people's chats.
func contentNotice(dir home.Dir, settings *home.Settings) string {
	kept := "Kept: prompts, replies, reasoning, commands, output and file changes from every chat, private\n" +
		"ones too, with secrets masked."
	change := `To keep no text, first put content = "metadata" in `
	if settings.Content == event.Metadata {
		kept = "Kept: who did what and when, with no prompt, reply, argument, path or output."
		change = "This is set in "
	}
	if len(settings.Overrides) > 0 {
		kept += " Your content overrides make exceptions."
	}
	return kept + "\nThe sessions that OpenClaw has already stored are imported in the same way.\n" +
		change + safe(dir.Path(home.SettingsName)) + "."
}

func (a *app) adviseOnConfig(out io.Writer, gateway openclaw.Gateway, outcome install.Outcome) {
	config, err := gateway.ReadConfig()
	if err != nil {
		say(out, "Cannot read the gateway's config, so cannot tell what it lacks: %s", err.Error())
		say(out, "Once it can be read, run: %s", a.clawtrailLine("status", ""))
		return
	}
	if dir := install.Override(gateway, config); dir != "" {
		say(out, "plugins.load.paths names another copy, which the gateway prefers: %s", dir)
	}
	needs := install.Check(config)
	if changes := needs.Changes(); len(changes) == 0 {
		say(out, "The gateway's config needs no change.")
	} else {
		say(out, "Next, %s:", editTarget(gateway, config))
		for _, change := range changes {
			say(out, "  - %s", change)
		}
		if needs.Entry || needs.ConversationAccess {
			say(out, "The entry looks like this. Merge it into any \"plugins\" block that is there:\n")
			say(out, "  "+strings.ReplaceAll(install.Snippet, "\n", "\n  ")+"\n")
		}
		if needs.ConversationAccess {
			say(out, conversationAccessLoss)
		}
		say(out, "Use an editor: 'openclaw config set' drops the file's comments.")
	}
	if outcome.Changed || needs != (install.Needs{}) {
		say(out, "\nThen:")
		for _, step := range a.restartSteps(outcome.Before) {
			say(out, "  - %s", step)
		}
		say(out, "  - check that it is recording: %s", a.clawtrailLine("status", ""))
	}
}

const conversationAccessLoss = "Without allowConversationAccess, OpenClaw withholds some senders and the outcome of turns."
