package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/mod/sumdb/note"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/report"
)

func (a *app) verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:        "verify [BUNDLE]",
		SuggestFor: []string{"prove", "proof", "check", "audit"},
		Short:      "Check that the ledger, or an exported bundle, is unaltered",
		Long: "Check every record against the ledger's signature, and the index and totals against the records.\n" +
			"Whoever holds the signing key can rebuild a ledger that passes: only --checkpoint or --fleet shows that.\n\n" +
			"A bundle from 'clawtrail export' needs no ledger, only its public key.",
		Example: `  clawtrail verify
  clawtrail verify --checkpoint gateway.checkpoint --key gateway.pub
  clawtrail verify --fleet
  clawtrail verify incident.bundle --key gateway.pub`,
		Args: cobra.MaximumNArgs(1),
	}
	checkpointFile := cmd.Flags().String("checkpoint", "", "also check the ledger against a checkpoint `file` that was kept elsewhere")
	withFleet := cmd.Flags().Bool("fleet", false, "also check the ledger against every checkpoint that it sent to OpenSearch")
	since := cmd.Flags().String("since", "", "with --fleet, only against those sent from this `time` on")
	keyFile := cmd.Flags().String("key", "", "the public key `file` (default ledger.pub beside the ledger)")
	asJSON := cmd.Flags().Bool("json", false, "print the result as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var start time.Time
		if cmd.Flags().Changed("since") {
			if !*withFleet {
				return usageErrorf("--since goes with --fleet")
			} else if start, _, err = report.ParseTime(*since, time.Now()); err != nil {
				return usageErrorf("%w", err)
			}
		}
		if len(args) == 1 {
			if cmd.Flags().Changed("checkpoint") {
				return usageErrorf("--checkpoint is for a ledger: a bundle carries its own")
			} else if *withFleet {
				return usageErrorf("--fleet is for a ledger: a bundle carries its own checkpoint")
			}
			return a.verifyBundle(cmd.OutOrStdout(), args[0], *keyFile, *asJSON)
		}
		var checkpoint []byte
		var key note.Verifier
		// An empty value, as from an unset variable, must not skip a check.
		if cmd.Flags().Changed("checkpoint") {
			checkpoint, err = os.ReadFile(*checkpointFile)
		}
		if err == nil && cmd.Flags().Changed("key") {
			key, err = ledger.ReadPublicKey(*keyFile)
		}
		if err != nil {
			return err
		}
		return a.readRecords(func(reader *ledger.Reader) (err error) {
			var sent [][]byte
			if *withFleet {
				if sent, err = a.sentCheckpoints(cmd.Context(), reader, key, max(0, event.At(start))); err != nil {
					return err
				}
			}
			result, err := reader.Verify(key, append(sent, checkpoint)...)
			switch {
			case err != nil && *withFleet:
				return fmt.Errorf("the ledger does not verify against the fleet's checkpoints: %w%s", err, restoreAdvice(reader))
			case err != nil:
				return fmt.Errorf("the ledger does not verify: %w", err)
			case *asJSON:
				return printJSON(cmd.OutOrStdout(), result)
			}
			if printVerified(cmd.OutOrStdout(), result); *withFleet {
				fmt.Fprintf(cmd.OutOrStdout(), "Checked against %s that it sent to the fleet.\n", report.Count(int64(len(sent)-result.Unchecked), "checkpoint"))
			} else if checkpoint == nil && result.Records > 0 {
				fmt.Fprint(cmd.ErrOrStderr(), proofAdvice)
			}
			return nil
		})
	}
	return cmd
}

const proofAdvice = `That holds against anybody without the signing key, which lies beside the ledger. To prove more:
  clawtrail checkpoint > FILE        keep it elsewhere; 'verify --checkpoint FILE' then shows any rewriting
  clawtrail export --run ID -o FILE  events with their proofs, for somebody else to verify
`

func printVerified(out io.Writer, v ledger.Verified) {
	if v.Records == 0 {
		fmt.Fprintln(out, "The ledger is empty: there is nothing to verify.")
		return
	}
	fmt.Fprintf(out, "Verified %s (%s) of %s.\n", report.Count(v.Records, "record"), report.Count(v.Events, "event"), safe(v.Ledger))
	if v.Witnessed != nil {
		fmt.Fprintf(out, "It starts with the %s that the checkpoint covers.\n", report.Count(*v.Witnessed, "record"))
	}
	if v.Unchecked > 0 {
		fmt.Fprintf(out, "Not checked, for ending among records that were pruned for size: %s.\n", report.Count(int64(v.Unchecked), "checkpoint"))
	}
	if v.IndexUnused {
		fmt.Fprintln(out, "Its index is another release's, and was not checked. No command reads it until 'clawtrail reindex'.")
	}
	if v.Removed > 0 {
		fmt.Fprintf(out, "Pruned or erased, and on record as such: %s.\n", report.Count(v.Removed, "record"))
	}
	for _, replacement := range v.Replacements {
		fmt.Fprintf(out, "At %s.\n", safe(replacement))
	}
}

func (a *app) verifyBundle(out io.Writer, path, keyFile string, asJSON bool) error {
	dir, _ := a.home() // it matters only without a key file, which the next error asks for
	key, err := ledger.ReadPublicKey(cmp.Or(keyFile, dir.Path(ledger.PublicKeyName)))
	if err != nil && keyFile == "" {
		return usageErrorf("give the ledger's public key with --key: it is the file %s, which should reach you apart from the bundle", ledger.PublicKeyName)
	} else if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	bundle, err := ledger.VerifyBundle(file, key)
	if err != nil {
		return fmt.Errorf("%s does not verify: %w", path, err)
	} else if asJSON {
		return printJSON(out, bundle)
	}
	fmt.Fprintf(out, "Verified %s among the first %s of %s.\nA bundle proves that its events were recorded, not that no others were.\n",
		report.Count(bundle.Events, "event"), report.Count(bundle.Records, "record"), safe(bundle.Ledger))
	return nil
}
