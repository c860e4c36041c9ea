package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/clawtrail/clawtrail/internal/home"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/recorder"
	"github.com/clawtrail/clawtrail/internal/report"
)

const maxSecret = 16 << 10

// erased is the result of the erase command.
type erased struct {
	ledger.Erased
	Senders   []string `json:"senders,omitzero"`
	Sessions  []string `json:"sessions,omitzero"`
	DryRun    bool     `json:"dry_run"`
	Unreached []string `json:"copies_out_of_reach"`
}

func (a *app) eraseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "erase",
		Short: "Erase a person, a session or a secret from the ledger",
		Long: "Erase for good a person with all their ids, turns and subagents; a session with its subagents; or a\n" +
			"secret wherever it stands. Totals stay, without a name. The ledger records that something was erased\n" +
			"and still verifies, and sync does not import it again. What a person does later is recorded as usual.",
		Example: `  clawtrail erase --person alice --dry-run
  clawtrail erase --sender telegram:1001
  clawtrail erase --session 46168bc4
  clawtrail erase --secret-file -`,
		Args: cobra.NoArgs,
	}
	subject := &filters{app: a, cmd: cmd, exact: true, values: map[string]*[]string{
		"person":  cmd.Flags().StringArray("person", nil, "erase this `person`, on every chat app"),
		"sender":  cmd.Flags().StringArray("sender", nil, "erase the person behind this `sender`, such as telegram:1001"),
		"session": cmd.Flags().StringArray("session", nil, "erase the session with this `id`, or all with this key"),
	}}
	secretFile := cmd.Flags().String("secret-file", "", "erase the secret that this `file` holds, or standard input for -")
	dryRun := cmd.Flags().Bool("dry-run", false, "say what would be erased, and change nothing")
	asJSON := cmd.Flags().Bool("json", false, "print the result as JSON")
	cmd.MarkFlagsOneRequired("person", "sender", "session", "secret-file")
	cmd.MarkFlagsMutuallyExclusive("person", "sender", "session", "secret-file")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		what := ledger.Erasure{DryRun: *dryRun}
		err := subject.read(func(r *reading) (err error) {
			if cmd.Flags().Changed("secret-file") {
				what.Secret, err = readSecret(cmd, *secretFile)
				return err
			}
			what.Sessions = r.query.Sessions
			return r.choosePeople(&what)
		})
		if err != nil {
			return err
		}
		result := erased{Senders: what.Senders, Sessions: what.Sessions, DryRun: *dryRun}
		if result.Unreached, err = a.copiesOutOfReach(); err != nil {
			return err
		}
		if result.Erased, err = change(a, cmd, recorder.Erase{Erasure: what}); err != nil {
			return err
		} else if *asJSON {
			return printJSON(cmd.OutOrStdout(), result)
		}
		result.print(cmd.OutOrStdout())
		return nil
	}
	return cmd
}

// choosePeople adds every id of each person who was named. A name that several people share is refused.
func (r *reading) choosePeople(what *ledger.Erasure) error {
	for flag, values := range r.filters {
		for _, value := range values {
			q, err := r.Query(map[string][]string{flag: {value}})
			if err != nil {
				return err
			}
			var people []string
			for _, key := range q.Senders {
				if key == ledger.Ambiguous {
					return usageErrorf("%q is not a person: erase one of those who took part", value)
				}
				what.Senders, people = append(what.Senders, key), append(people, cmp.Or(r.People.Of(key), key))
			}
			if slices.Sort(people); len(slices.Compact(people)) > 1 {
				return usageErrorf("%q could be more than one person: name each with --sender, from %s", value, strings.Join(q.Senders, ", "))
			}
			for id, person := range r.People {
				if slices.Contains(people, person) {
					what.Senders, what.Aliases = append(what.Senders, id), append(what.Aliases, person)
				}
			}
		}
	}
	slices.Sort(what.Senders)
	what.Senders = slices.Compact(what.Senders)
	return nil
}

// readSecret never takes one from the command line, where the shell's history and other users would see it.
func readSecret(cmd *cobra.Command, path string) (secret []byte, err error) {
	switch fd := int(os.Stdin.Fd()); {
	case path == "-" && term.IsTerminal(fd):
		fmt.Fprint(cmd.ErrOrStderr(), "The secret to erase: ")
		secret, err = term.ReadPassword(fd)
		fmt.Fprintln(cmd.ErrOrStderr())
	case path == "-":
		secret, err = io.ReadAll(io.LimitReader(cmd.InOrStdin(), maxSecret+1))
	default:
		file, openErr := os.Open(path)
		if openErr != nil {
			// The path goes unsaid, in case it is the secret itself.
			return nil, usageErrorf("--secret-file takes a file that holds the secret, or - for standard input: %v", errors.Unwrap(openErr))
		}
		defer file.Close()
		secret, err = io.ReadAll(io.LimitReader(file, maxSecret+1))
	}
	size := len(secret)
	secret = bytes.TrimSpace(bytes.TrimPrefix(secret, []byte("\ufeff")))
	switch {
	case err != nil:
		return nil, err
	case len(secret) < ledger.MinSecret || size > maxSecret:
		return nil, usageErrorf("a secret to erase must be from %d to %d bytes long", ledger.MinSecret, maxSecret)
	case !utf8.Valid(secret) || bytes.IndexByte(secret, 0) >= 0:
		return nil, usageErrorf("a secret to erase must be text in UTF-8")
	}
	return secret, nil
}

func (a *app) copiesOutOfReach() ([]string, error) {
	settings, dir, err := a.settings()
	if err != nil {
		return nil, err
	}
	copies := []string{"OpenClaw's own sessions, memory and logs", "the chat apps, and the providers of the models"}
	if gateway, err := a.gateway(); err == nil {
		copies[0] += ", in " + gateway.StateDir
	}
	for _, sink := range settings.Sinks {
		if sink.Path != "" {
			copies = append(copies, "what a shipper has read or moved from "+sink.Path)
		} else {
			copies = append(copies, fmt.Sprintf("the sink %s %s, which is told of the erasure but may keep what it has", sink.Name, sink.Place()))
		}
	}
	for _, webhook := range settings.Alerts.Webhooks {
		copies = append(copies, "the alerts that the webhook "+webhook.Name+" was sent")
	}
	for _, folder := range ledger.KeptAside(string(dir)) {
		copies = append(copies, "the earlier ledger in "+folder)
	}
	if len(settings.People)+len(settings.Rules.Mutes) > 0 {
		copies = append(copies, "the names and ids in "+dir.Path(home.SettingsName))
	}
	if len(settings.Intake) > 0 {
		copies = append(copies, "envelopes that wait, or were set aside, in the intake folders")
	}
	return append(copies, "backups and exports of this ledger, and snapshots and free space of its disk"), nil
}

func (e *erased) print(out io.Writer) {
	did, edited := "Erased", "Edited"
	if e.DryRun {
		did, edited = "Would erase", "Would edit"
	}
	whose := safe(strings.Join(slices.Concat(e.Senders, e.Sessions), ", "))
	switch {
	case e.Events+e.Edited == 0:
		fmt.Fprintf(out, "The ledger holds nothing of %s.\n", cmp.Or(whose, "that secret"))
	case whose == "":
		fmt.Fprintf(out, "%s the secret from %s.\n", did, report.Count(e.Edited, "event"))
	default:
		fmt.Fprintf(out, "%s %s of %s. Their share of the totals stays, without a name.\n", did, report.Count(e.Events, "event"), whose)
		if e.Edited > 0 {
			fmt.Fprintf(out, "%s %s of others, to remove an approver, a summary or an earlier version.\n", edited, report.Count(e.Edited, "event"))
		}
	}
	if e.Lines > 0 {
		fmt.Fprintf(out, "Cleared %s in clawtrail's JSONL files.\n", report.Count(e.Lines, "line"))
	}
	if e.DryRun {
		fmt.Fprintln(out, "Nothing was changed.")
	}
	fmt.Fprintln(out, "\nCopies that clawtrail cannot reach:")
	for _, place := range e.Unreached {
		fmt.Fprintln(out, "  -", safe(place))
	}
	if len(e.Senders) > 0 {
		fmt.Fprintln(out, "\nWhat others wrote about them stays, and so do turns with no known sender: look with 'clawtrail events --search NAME'.")
	}
}
