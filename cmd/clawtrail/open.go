package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/recorder"
	"github.com/clawtrail/clawtrail/internal/web"
)

func (a *app) openCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "open",
		Short: "Open the dashboard of the running recorder",
		Long: "Print the link that signs in to the dashboard, and on a terminal also open it in a browser.\n" +
			"The link reads everything, and works until the recorder stops. For others, see 'clawtrail token'.",
		Example: "  clawtrail open\n  ssh gateway clawtrail open",
		Args:    cobra.NoArgs,
	}
	onlyPrint := cmd.Flags().Bool("print", false, "only print the link")
	cmd.Flags().Bool("fleet", false, "serve the dashboard of all the gateways that forward to OpenSearch, until interrupted")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		dir, err := a.home()
		if err != nil {
			return err
		}
		if onFleet(cmd) {
			return a.serveFleet(cmd, dir, *onlyPrint)
		}
		address, err := dashboardAddress(cmd.Context(), dir)
		if err != nil {
			return err
		}
		return showLink(cmd, dir, address.Link(), *onlyPrint)
	}
	return cmd
}

// showLink prints the link that signs in, and on a terminal also opens it.
func showLink(cmd *cobra.Command, dir home.Dir, link string, onlyPrint bool) error {
	if say(cmd.OutOrStdout(), "%s", link); onlyPrint || !onTerminal() {
		return nil
	}
	page, err := web.WriteSignIn(dir, link)
	if browser.Stdout, browser.Stderr = io.Discard, io.Discard; err == nil && browser.OpenFile(page) != nil {
		say(cmd.ErrOrStderr(), "No browser could be started: paste the link into one. From another machine, forward its port with ssh -L first.")
	}
	return err
}

// dashboardAddress trusts only what the running recorder wrote, since anybody may have taken an earlier one's port.
func dashboardAddress(ctx context.Context, dir home.Dir) (web.Address, error) {
	status, err := recorder.ReadStatus(ctx, dir)
	if err != nil {
		return web.Address{}, err
	} else if !status.Running {
		return web.Address{}, fmt.Errorf("no recorder is running for %s: start the gateway, or run 'clawtrail serve'", dir)
	}
	address, err := web.ReadAddress(dir)
	for patience := time.Now().Add(2 * time.Second); address.PID != status.PID && time.Now().Before(patience); address, err = web.ReadAddress(dir) {
		time.Sleep(20 * time.Millisecond) // it may have only just started
	}
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && address.PID != status.PID:
		return address, fmt.Errorf("the recorder serves no dashboard: see [dashboard] in %s, and the recorder's log", dir.Path(home.SettingsName))
	case address.Error != "":
		return address, fmt.Errorf("the recorder cannot serve the dashboard: %s", address.Error)
	}
	return address, err
}
