package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/mod/sumdb/note"

	"github.com/clawtrail/clawtrail/internal/ledger"
)

func (a *app) verifyCommand() *cobra.Command {
	var checkpointFile, keyFile string
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "verify",
		Short:   "Check that the ledger is unaltered",
		Example: "  clawtrail verify\n  clawtrail verify --checkpoint gateway.checkpoint --key gateway.pub",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			var checkpoint []byte
			var key note.Verifier
			if checkpointFile != "" {
				checkpoint, err = os.ReadFile(checkpointFile)
			}
			if err == nil && keyFile != "" {
				key, err = ledger.ReadPublicKey(keyFile)
			}
			if err != nil {
				return err
			}
			return a.read(func(reader *ledger.Reader) error {
				result, err := reader.Verify(key, checkpoint)
				switch out := cmd.OutOrStdout(); {
				case err != nil:
					return fmt.Errorf("the ledger does not verify: %w", err)
				case asJSON:
					return printJSON(out, result)
				case result.Records == 0:
					fmt.Fprintln(out, "The ledger is empty: there is nothing to verify.")
				default:
					fmt.Fprintf(out, "Verified %d records (%d events) of %s.\n", result.Records, result.Events, safe(result.Ledger))
					if result.Witnessed != nil {
						fmt.Fprintf(out, "The first %d are those that the checkpoint covers.\n", *result.Witnessed)
					}
				}
				return nil
			})
		},
	}
	cmd.Flags().StringVar(&checkpointFile, "checkpoint", "", "also check the ledger against a checkpoint `file` that was kept elsewhere")
	cmd.Flags().StringVar(&keyFile, "key", "", "the public key `file` (default ledger.pub beside the ledger)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	return cmd
}
