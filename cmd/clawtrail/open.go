package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/recorder"
	"github.com/clawtrail/clawtrail/internal/report"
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

func onTerminal() bool { return term.IsTerminal(int(os.Stdout.Fd())) }

// startDashboard serves the dashboard, with these parts of status, from when this process holds the ledger until stop.
func (a *app) startDashboard(ctx context.Context, o recorder.Options, notice string, sections func(*survey) []func(*survey) []check) (stop func()) {
	settings, err := o.Home.Settings()
	if err != nil || settings.Dashboard.Off {
		return func() {} // the recorder says what is wrong with them
	}
	recording := func(ctx context.Context) bool {
		status, err := recorder.ReadStatus(ctx, o.Home)
		return err == nil && status.PID == os.Getpid() && !status.Unwritable
	}
	server := web.New(web.Options{
		Home: o.Home, Settings: settings.Dashboard, Log: o.Log, Notice: notice, Recording: recording,
		Names:  func() (report.People, report.Prices, error) { return a.names(func(string, ...any) {}) },
		Checks: func(ctx context.Context) ([]web.Check, error) { return a.dashboardChecks(ctx, sections) },
		Listening: func(link string) {
			if onTerminal() { // anything else is a log
				say(os.Stdout, "The dashboard is at %s", link)
			}
		},
	})
	ctx, cancel := context.WithCancel(ctx)
	var serving sync.WaitGroup
	serving.Go(func() { server.Serve(ctx) })
	return func() {
		cancel()
		serving.Wait()
	}
}

func (a *app) dashboardChecks(ctx context.Context, sections func(*survey) []func(*survey) []check) (checks []web.Check, err error) {
	s, err := a.survey(ctx)
	if err != nil {
		return nil, err
	}
	for _, section := range sections(s) {
		for _, c := range section(s) {
			checks = append(checks, web.Check{Section: c.Section, Name: c.Name, Result: string(c.Result), State: c.State, Detail: c.Detail, Backlog: c.Backlog, Next: c.Next})
		}
	}
	return checks, nil
}
