package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/report"
)

var exporters = map[string]func(*reading) (int64, error){
	"bundle": func(r *reading) (int64, error) { return r.reader.Export(r.out, r.query) },
	"jsonl":  func(r *reading) (int64, error) { return r.exportBatches(r.printEvents) },
	"csv":    func(r *reading) (int64, error) { return r.WriteCSV(r.out, r.query) },
}

func (a *app) exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Write events as a bundle with proofs, or as JSONL or CSV",
		Long: "Write the events that match. A bundle holds each with the proof that it is in the ledger, which\n" +
			"'clawtrail verify BUNDLE --key ledger.pub' checks on any machine. JSONL and CSV hold no proof.",
		Example: `  clawtrail export --session 46168bc4 -o incident.bundle
  clawtrail export --since 30d --action command --format csv > commands.csv`,
		Args: cobra.NoArgs,
	}
	format := cmd.Flags().String("format", "", "the `format`: bundle, jsonl or csv (default bundle, or csv for a .csv file)")
	completeFlag(cmd, "format", cobra.FixedCompletions([]string{"bundle", "jsonl", "csv"}, cobra.ShellCompDirectiveNoFileComp))
	output := cmd.Flags().StringP("output", "o", "", "write to this new `file` (default standard output)")
	filters := a.addFilters(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		if *format == "" && strings.EqualFold(filepath.Ext(*output), ".csv") {
			*format = "csv"
		} else if *format == "" {
			*format = "bundle"
		}
		export := exporters[strings.ToLower(*format)]
		if export == nil {
			return usageErrorf("unknown format %q: choose from bundle, jsonl, csv", *format)
		}
		return filters.read(func(r *reading) error {
			n, err := r.exportTo(*output, export)
			if err == nil && n == 0 {
				r.nothing("events")
			} else if err == nil && *output != "" {
				r.out.note("Wrote %s to %s.", report.Count(n, "event"), *output)
				if dir, err := a.home(); err == nil && strings.EqualFold(*format, "bundle") {
					r.out.note("Anybody can check it with 'clawtrail verify %s --key %s'. Send them %s by another way.",
						filepath.Base(*output), ledger.PublicKeyName, dir.Path(ledger.PublicKeyName))
				}
			}
			return err
		})
	}
	return cmd
}

// exportTo leaves a whole file or none. Without a path it writes to the screen.
func (r *reading) exportTo(path string, export func(*reading) (int64, error)) (int64, error) {
	if path == "" {
		return export(r)
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return 0, err
	}
	r.out.Reset(file)
	n, err := export(r)
	if err = errors.Join(err, r.out.Flush(), file.Close()); err != nil {
		r.out.Reset(r.out.cmd.OutOrStdout())
		return 0, errors.Join(err, os.Remove(path))
	}
	return n, nil
}

func (r *reading) exportBatches(write func([]ledger.Found) error) (n int64, err error) {
	err = r.Batches(r.query, func(batch []ledger.Found) error {
		n += int64(len(batch))
		return write(batch)
	})
	return n, err
}
