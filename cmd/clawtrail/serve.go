package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/recorder"
	"github.com/clawtrail/clawtrail/internal/report"
	"github.com/clawtrail/clawtrail/internal/service"
	"github.com/clawtrail/clawtrail/internal/web"
)

func (a *app) serveCommand() *cobra.Command {
	var parentPipe bool
	var apart recorder.Apart
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the recorder and its dashboard",
		Long: "Run the recorder until it is interrupted. The plugin starts one by itself, so this is\n" +
			"needed only for a recorder that is managed apart from the gateway.",
		Example: "  clawtrail serve\n  clawtrail serve --profile work",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options, err := a.recorder()
			if err != nil {
				return err
			}
			if options.Apart, err = checkApart(apart); err != nil {
				return err
			}
			defer a.startDashboard(cmd.Context(), options, "", (*survey).sections)()
			err = service.Run(untilStopped(cmd, parentPipe), func(ctx context.Context) error { return recorder.Serve(ctx, options) })
			if errors.Is(err, ledger.ErrLocked) {
				return &exitError{exitLocked, fmt.Errorf("another recorder is already writing the ledger in %s", options.Home)}
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&parentPipe, "parent-pipe", false, "stop when standard input closes")
	cmd.Flags().StringVar(&apart.Socket, "socket", "", "listen at this `path` for a gateway under another account, and read none of its files")
	cmd.Flags().StringVar(&apart.UID, "gateway-uid", "", "the user `id` of that account, which alone may submit")
	cmd.MarkFlagsRequiredTogether("socket", "gateway-uid")
	return cmd
}

// checkApart refuses an account that the recorder would not be apart from.
func checkApart(apart recorder.Apart) (_ recorder.Apart, err error) {
	if apart == (recorder.Apart{}) {
		return apart, nil
	}
	if uid, err := strconv.Atoi(apart.UID); apart.Socket == "" || err == nil && (uid == 0 || uid == os.Getuid()) {
		return apart, usageErrorf("give a --socket, and a --gateway-uid that is neither root's nor the recorder's own")
	}
	apart.Socket, err = filepath.Abs(apart.Socket)
	return apart, err
}

// startDashboard serves the dashboard, with these parts of status, from when this process holds the ledger until stop.
func (a *app) startDashboard(ctx context.Context, o recorder.Options, notice string, sections func(*survey) []section) (stop func()) {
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
		Checks: func(ctx context.Context) ([]check, error) { return a.checks(ctx, sections) },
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
