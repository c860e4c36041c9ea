package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/recorder"
	"github.com/clawtrail/clawtrail/internal/service"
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

// untilStopped is untilSignal, and with parentPipe also ends when standard input closes.
func untilStopped(cmd *cobra.Command, parentPipe bool) context.Context {
	if !parentPipe {
		return untilSignal(cmd)
	}
	ctx, stop := context.WithCancelCause(untilSignal(cmd))
	signal.Ignore(syscall.SIGPIPE) // the log's reader dies with the parent
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // an error is the pipe's end too
		stop(recorder.ErrParentGone)
	}()
	return ctx
}
