package report

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// WriteCSV writes a row for each event that matches q, and returns their number.
func (v *View) WriteCSV(w io.Writer, q ledger.Query) (n int64, err error) {
	out := csv.NewWriter(w)
	var row []string
	for _, cell := range v.csvCells(new(event.Event)) {
		row = append(row, cell.column)
	}
	_ = out.Write(row) // its error lasts
	err = v.Batches(q, func(batch []ledger.Found) error {
		n += int64(len(batch))
		for _, found := range batch {
			for i, cell := range v.csvCells(found.Event) {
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

// A csvCell is a string, which is made safe for a spreadsheet, or a number.
type csvCell struct {
	column string
	value  any
}

func (v *View) csvCells(e *event.Event) []csvCell {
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
		{"time", v.Local(e.Time).Format("2006-01-02T15:04:05.000Z07:00")}, {"id", e.Info.ID}, {"sequence", &e.Sequence},
		{"action", e.Info.Action}, {"outcome", e.Info.Outcome}, {"severity", e.Severity},
		{"person", v.People.Of(e.Sender.Key())}, {"sender", e.Sender.Key()}, {"sender_name", e.Sender.Name}, {"sender_basis", e.Sender.Basis},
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
	case string:
		return SpreadsheetText(value)
	default:
		return SpreadsheetText(fmt.Sprint(value))
	}
}

func optional[T any](n *T, format func(T) string) string {
	if n == nil {
		return ""
	}
	return format(*n)
}

// SpreadsheetText keeps a spreadsheet from taking text for a formula, also one that splits cells at semicolons.
func SpreadsheetText(text string) string {
	pieces := strings.Split(event.SafeText(text), ";")
	for i, piece := range pieces {
		if first, _ := utf8.DecodeRuneInString(strings.TrimLeft(piece, " \"")); strings.ContainsRune("=+-@＝＋－＠", first) {
			pieces[i] = "'" + piece
		}
	}
	return strings.Join(pieces, ";")
}
