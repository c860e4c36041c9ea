package main

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
	"github.com/clawtrail/clawtrail/internal/report"
)

var exporters = map[string]func(*reading) (int64, error){
	"bundle": func(r *reading) (int64, error) { return r.reader.Export(r.out, r.query) },
	"jsonl":  func(r *reading) (int64, error) { return r.exportBatches(r.printEvents) },
	"csv":    (*reading).exportCSV,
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

// A csvCell is a string, which is made safe for a spreadsheet, or a number.
type csvCell struct {
	column string
	value  any
}

func (r *reading) csvCells(e *event.Event) []csvCell {
	var approval event.Approval
	if e.Approval != nil {
		approval = *e.Approval
	}
	var tokens [4]*int64
	var cost *float64
	if u := e.GenAI.Usage; u != nil {
		if tokens = [...]*int64{&u.Input, &u.Output, &u.CacheRead.Tokens, &u.CacheCreation.Tokens}; u.EstimatedCost != 0 {
			cost = &u.EstimatedCost
		}
	}
	return []csvCell{
		{"time", r.Local(e.Time).Format("2006-01-02T15:04:05.000Z07:00")}, {"id", e.Info.ID}, {"sequence", &e.Sequence},
		{"action", e.Info.Action}, {"outcome", e.Info.Outcome}, {"severity", e.Severity},
		{"person", r.People.Of(e.Sender.Key())}, {"sender", e.Sender.Key()}, {"sender_name", e.Sender.Name}, {"sender_basis", e.Sender.Basis},
		{"channel", e.Channel()}, {"chat", e.Chat.ID}, {"agent", e.GenAI.Agent.ID}, {"session", e.Session.ID}, {"run", e.Turn.ID}, {"trigger", e.Turn.Trigger},
		{"tool", e.Tool.Name}, {"command", e.Command.Command}, {"exit_code", e.Command.ExitCode}, {"path", e.File.Path},
		{"text", e.Prompt.Text + e.GenAI.Output.Text()}, {"message", e.Message}, {"error", e.Error.Message},
		{"decision", approval.Decision}, {"decided_by", approval.By.Key()},
		{"model", e.Model}, {"input_tokens", tokens[0]}, {"output_tokens", tokens[1]},
		{"cache_read_tokens", tokens[2]}, {"cache_write_tokens", tokens[3]}, {"estimated_cost_usd", cost},
		{"sources", strings.Join(e.Evidence.Sources.Names(), " ")}, {"attestation", e.Evidence.Attestation},
	}
}

func (c csvCell) String() string {
	switch value := c.value.(type) {
	case *int:
		return optional(value, strconv.Itoa)
	case *int64:
		return optional(value, func(n int64) string { return strconv.FormatInt(n, 10) })
	case *float64:
		return optional(value, func(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) })
	default:
		return spreadsheetText(fmt.Sprint(value))
	}
}

func optional[T any](n *T, format func(T) string) string {
	if n == nil {
		return ""
	}
	return format(*n)
}

func (r *reading) exportCSV() (int64, error) {
	out := csv.NewWriter(r.out)
	var row []string
	for _, cell := range r.csvCells(new(event.Event)) {
		row = append(row, cell.column)
	}
	_ = out.Write(row) // its error lasts
	n, err := r.exportBatches(func(batch []ledger.Found) error {
		for _, found := range batch {
			for i, cell := range r.csvCells(found.Event) {
				row[i] = cell.String()
			}
			if err := out.Write(row); err != nil {
				return err
			}
		}
		return nil
	})
	out.Flush()
	return n, cmp.Or(err, out.Error())
}
