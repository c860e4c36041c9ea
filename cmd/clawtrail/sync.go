package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/clawtrail/clawtrail/internal/openclaw"
	"github.com/clawtrail/clawtrail/internal/recorder"
)

// importHeap is what an import may fill before garbage is collected.
const importHeap = 102 << 20

func (a *app) syncCommand() *cobra.Command {
	var from, socket string
	var asJSON, following, parentPipe bool
	cmd := &cobra.Command{
		Use:   "sync",
		Short: "Import what OpenClaw has stored",
		Long: "Import the sessions, approvals and runs that OpenClaw has stored, from where the last sync\n" +
			"stopped. Nothing is recorded twice, and nothing of OpenClaw's is changed.",
		Example: "  clawtrail sync\n  clawtrail sync --from /mnt/backup/.openclaw",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			remote, err := a.remote(socket)
			if err != nil {
				return err
			}
			if following {
				return follow(untilStopped(cmd, parentPipe), remote)
			}
			var options recorder.Options
			run := func(ctx context.Context, job recorder.Sync, report func(recorder.SyncReport)) error {
				return recorder.Run(ctx, options, job, report)
			}
			if remote != nil {
				options, run = remote.Options, remote.Sync
			} else if options, err = a.recorder(); err != nil {
				return err
			}
			job := recorder.Sync{From: options.Gateway.StateDir}
			if from != "" {
				job.From = options.Gateway.Path(from)
			}
			if info, err := os.Stat(job.From); err != nil || !info.IsDir() {
				return fmt.Errorf("there is no OpenClaw state directory at %s: name one with --from", job.From)
			}
			recorder.CollectWithin(importHeap)
			stores, err := runSync(untilSignal(cmd), run, job)
			if err != nil {
				return err
			}
			if len(stores) == 0 {
				return fmt.Errorf("OpenClaw has stored no sessions in %s: a state directory is the one that holds agents/", job.From)
			}
			return errors.Join(printSynced(cmd.OutOrStdout(), job.From, stores, asJSON), syncFailures(stores))
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "read this state `directory`, such as a backup, in place of the gateway's")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object for each store")
	cmd.Flags().StringVar(&socket, "socket", "", "send to the recorder under another account at this `path` (default the one that the plugin sends to)")
	cmd.Flags().BoolVar(&following, "follow", false, "go on sending to that recorder until interrupted")
	cmd.Flags().BoolVar(&parentPipe, "parent-pipe", false, "with --follow, stop when standard input closes")
	cmd.MarkFlagsMutuallyExclusive("follow", "from")
	return cmd
}

// runSync shows progress if standard error is a terminal.
func runSync(ctx context.Context, run func(context.Context, recorder.Sync, func(recorder.SyncReport)) error, job recorder.Sync) (stores []recorder.SyncedStore, err error) {
	progress := io.Discard
	if term.IsTerminal(int(os.Stderr.Fd())) {
		progress = os.Stderr
	}
	defer fmt.Fprint(progress, "\r\x1b[K")
	err = run(ctx, job, func(report recorder.SyncReport) {
		stores = report.Stores
		fmt.Fprintf(progress, "\r\x1b[KRead %s entries, %s", humanize.Comma(report.Entries), humanize.Bytes(uint64(report.Bytes)))
	})
	if errors.Is(err, context.Canceled) || err != nil && ctx.Err() != nil {
		err = errors.New("interrupted: the next sync goes on from here")
	}
	return stores, err
}

func printSynced(w io.Writer, stateDir string, stores []recorder.SyncedStore, asJSON bool) (err error) {
	if asJSON {
		for _, store := range stores {
			err = errors.Join(err, printJSON(w, store))
		}
		return err
	}
	table, gaps := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0), int64(0)
	fmt.Fprintln(table, "STORE\tSESSIONS\tENTRIES\tNEW\tUNKNOWN\tGAPS")
	for _, s := range stores {
		sessions := humanize.Comma(int64(s.Sessions))
		if gaps += s.Gaps; s.Kind == openclaw.KindShared || s.Sessions == 0 && len(s.Errors) > 0 {
			sessions = "-"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", safe(strings.TrimPrefix(s.Path, stateDir+string(filepath.Separator))),
			sessions, humanize.Comma(s.Entries), humanize.Comma(s.New), humanize.Comma(s.Unknown), humanize.Comma(s.Gaps))
	}
	if gaps > 0 {
		fmt.Fprintln(table, "\nTo see the gaps: clawtrail events --action health.gap")
	}
	return table.Flush()
}

func syncFailures(stores []recorder.SyncedStore) (err error) {
	for _, store := range stores {
		for _, failure := range store.Errors {
			err = errors.Join(err, fmt.Errorf("cannot read %s: %s", store.Path, failure))
		}
	}
	return err
}
