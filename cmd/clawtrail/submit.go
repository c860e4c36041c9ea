package main

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/intake"
)

const maxSubmitLine = 16 << 20

// reporting holds the flags that run and submit share.
type reporting struct{ folder, session, run string }

func addReporting(cmd *cobra.Command) *reporting {
	var r reporting
	cmd.Flags().StringVar(&r.folder, "folder", "", "this producer's intake `directory` (default $CLAWTRAIL_INTAKE)")
	cmd.Flags().StringVar(&r.session, "session", "", "the `id` of the session that this work is for")
	cmd.Flags().StringVar(&r.run, "run", "", "the `id` of the run that this work is for")
	return &r
}

func (r *reporting) open(warnings io.Writer) (*intake.Outbox, error) {
	folder := cmp.Or(r.folder, os.Getenv("CLAWTRAIL_INTAKE"))
	if folder == "" {
		return nil, usageErrorf("name the intake folder with --folder or $CLAWTRAIL_INTAKE")
	}
	outbox, err := intake.OpenOutbox(folder)
	if err != nil {
		return nil, fmt.Errorf("cannot open the intake folder %s: %w", folder, errors.Unwrap(err))
	}
	if _, told := outbox.Mode(); !told {
		fmt.Fprintf(warnings, "clawtrail: no recorder has set up %s, so only metadata is reported; it needs an [[intake]] setting\n", safe(folder))
	}
	return outbox, nil
}

func (r *reporting) complete(env *intake.Envelope) error {
	env.Session, env.Run = cmp.Or(env.Session, r.session), cmp.Or(env.Run, r.run)
	return env.Complete()
}

func submitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "submit",
		Short: "Report envelopes from a sandbox",
		Long: "Read envelopes from standard input, one JSON object a line, apply the recorder's content\n" +
			"mode and publish them to an intake folder. The recorder need not be running.",
		Example: `  echo '{"action":"file.created","path":"out/report.pdf"}' | clawtrail submit --folder /intake`,
		Args:    cobra.NoArgs,
	}
	flags := addReporting(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		outbox, err := flags.open(cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		defer outbox.Close()
		lines, number, refused := bufio.NewScanner(cmd.InOrStdin()), 1, false
		for lines.Buffer(nil, maxSubmitLine); lines.Scan(); number++ {
			if len(bytes.TrimSpace(lines.Bytes())) == 0 {
				continue
			}
			env, err := intake.Decode(lines.Bytes())
			if err == nil {
				err = flags.complete(env)
			}
			if err != nil {
				fmt.Fprintf(cmd.ErrOrStderr(), "clawtrail: line %d was not submitted: %s\n", number, safe(err.Error()))
				refused = true
			} else if err := outbox.Publish(*env); err != nil {
				return fmt.Errorf("stopped at line %d: %w", number, err)
			}
		}
		switch err := lines.Err(); {
		case errors.Is(err, bufio.ErrTooLong):
			return fmt.Errorf("stopped at line %d: it is longer than %d MiB", number, maxSubmitLine>>20)
		case err == nil && refused:
			return errCheckFailed
		default:
			return err
		}
	}
	return cmd
}
