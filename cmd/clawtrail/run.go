package main

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/intake"
	"github.com/clawtrail/clawtrail/internal/relay"
)

// How long a folder that hangs can hold up the command's start, and then its exit.
const (
	startPatience = 500 * time.Millisecond
	exitPatience  = 2 * time.Second
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run -- COMMAND [ARGUMENT...]",
		Short: "Run a command in a sandbox, and report it",
		Long: "Run a command with this process's input, output and signals, and end as it ends. Its start\n" +
			"and its end are reported to an intake folder. If that fails, the command runs all the same.",
		Example: "  clawtrail run --folder /intake -- make test",
		Args:    cobra.MinimumNArgs(1),
	}
	cmd.Flags().SetInterspersed(false)
	flags := addReporting(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // so that a warning which nobody reads ends nothing
		start := intake.Envelope{Action: event.ToolInvoked, Tool: "run", Command: shellLine(args)}
		start.Cwd, _ = os.Getwd() // absent if unknown
		ended := make(chan intake.Envelope, 1)
		started, reported := make(chan struct{}), make(chan struct{})
		go func() {
			defer close(reported)
			if err := flags.report(cmd.ErrOrStderr(), start, started, ended); err != nil {
				fmt.Fprintf(cmd.ErrOrStderr(), "clawtrail: this command is not reported: %s\n", safe(err.Error()))
			}
		}()
		select {
		case <-started:
		case <-reported:
		case <-time.After(startPatience):
		}

		end, began := start, time.Now()
		exit, err := relay.Run(args)
		end.Time, end.Action, end.DurationMS = event.Now(), event.CommandExecuted, new(time.Since(began).Milliseconds())
		switch {
		case err != nil:
			fmt.Fprintf(cmd.ErrOrStderr(), "clawtrail: %s\n", safe(err.Error()))
			end.Action, end.Outcome, end.Error, end.DurationMS = event.ToolFailed, event.Failed, err.Error(), nil
		case exit.Signal != 0:
			end.Outcome, end.Error = event.Failed, "signal: "+exit.Signal.String()
		case exit.Status != 0:
			end.Outcome, end.ExitCode = event.Failed, &exit.Status
		default:
			end.Outcome, end.ExitCode = event.Succeeded, &exit.Status
		}
		ended <- end
		select {
		case <-reported:
		case <-time.After(exitPatience):
			fmt.Fprintln(cmd.ErrOrStderr(), "clawtrail: this command may not be reported: the intake folder does not answer")
		}
		exit.Repeat()
		return &exitError{status: exit.Status}
	}
	return cmd
}

// report publishes a command's start, closes started, and publishes its end when that comes.
func (r *reporting) report(warnings io.Writer, start intake.Envelope, started chan<- struct{}, ended <-chan intake.Envelope) error {
	if err := r.complete(&start); err != nil {
		return err
	}
	outbox, err := r.open(warnings)
	if err != nil {
		return err
	}
	defer outbox.Close()
	startErr := outbox.Publish(start)
	close(started)
	end := <-ended
	if startErr == nil {
		end.Request = start.ID
	}
	if err := r.complete(&end); err != nil {
		return err
	}
	return outbox.Publish(end) // which says all that the start does
}

var (
	unquotedWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)
	valueName    = regexp.MustCompile(`^[\w.-]+=`)
)

// shellLine spells args for a POSIX shell as a person would, which is how the redactor knows where a secret ends.
func shellLine(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		name := valueName.FindString(arg)
		switch value := arg[len(name):]; {
		case unquotedWord.MatchString(arg):
			words[i] = arg
		case strings.Contains(value, "'") && !strings.ContainsAny(value, "\"$`\\"):
			words[i] = name + `"` + value + `"`
		default:
			words[i] = name + "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
