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
)

func (a *app) serveCommand() *cobra.Command {
	var parentPipe bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the recorder",
		Long: "Run the recorder until it is interrupted. The plugin starts one by itself, so this is\n" +
			"needed only for a recorder that is managed apart from the gateway.",
		Example: "  clawtrail serve\n  clawtrail serve --profile work",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options, err := a.recorder()
			if err != nil {
				return err
			}
			ctx, stop := context.WithCancelCause(untilSignal(cmd))
			defer stop(nil)
			if parentPipe {
				signal.Ignore(syscall.SIGPIPE) // the log's reader dies with the parent
				go func() {
					_, _ = io.Copy(io.Discard, os.Stdin) // an error is the pipe's end too
					stop(recorder.ErrParentGone)
				}()
			}
			if err = recorder.Serve(ctx, options); errors.Is(err, ledger.ErrLocked) {
				return &exitError{exitLocked, fmt.Errorf("another recorder is already writing the ledger in %s", options.Home)}
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&parentPipe, "parent-pipe", false, "stop when standard input closes")
	return cmd
}
