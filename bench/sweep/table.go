//go:build linux

package main

import (
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/clawtrail/clawtrail/bench/site"
)

// A table has its rows and columns in the order in which they were first set.
type table struct {
	rows, columns []string
	cells         map[[2]string]string
}

func (t *table) set(row, column, text string) {
	if t.cells == nil {
		t.cells = map[[2]string]string{}
	}
	if !slices.Contains(t.rows, row) {
		t.rows = append(t.rows, row)
	}
	if !slices.Contains(t.columns, column) {
		t.columns = append(t.columns, column)
	}
	t.cells[[2]string{row, column}] = text
}

// print writes t in Markdown.
func (t *table) print(title string) {
	if len(t.rows) == 0 {
		return
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 1, ' ', 0)
	line := func(first string, cell func(column string) string) {
		fmt.Fprint(out, "| ", first)
		for _, column := range t.columns {
			fmt.Fprint(out, "\t| ", cell(column))
		}
		fmt.Fprintln(out, "\t|")
	}
	line(title, func(column string) string { return column })
	line("---", func(string) string { return "---" })
	for _, row := range t.rows {
		line(row, func(column string) string { return t.cells[[2]string{row, column}] })
	}
	fmt.Fprintln(out)
	site.Check(out.Flush())
}

// note sets a figure of the current size.
func (s *sweep) note(label, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	log.Printf("%s: %s: %s", s.size, label, text)
	s.figures.set(label, s.size, text)
}

func (s *sweep) row(label string, c site.Cost, more ...string) site.Cost {
	s.note(label, "%s", strings.Join(append([]string{seconds(c.Wall), seconds(c.CPU), mebibytes(c.Peak)}, more...), ", "))
	return c
}

func (s *sweep) goal(what string, met bool, format string, args ...any) {
	s.goals.set(what, "Measured", fmt.Sprintf(format, args...))
	s.goals.set(what, "Met", map[bool]string{true: "yes", false: "**no**"}[met])
}

// slowest holds the slowest of several rows that share a goal.
type slowest struct {
	label string
	wall  time.Duration
}

func (w *slowest) add(label string, c site.Cost) {
	if c.Wall > w.wall {
		*w = slowest{label, c.Wall}
	}
}

func (s *sweep) within(what string, limit time.Duration, w slowest) {
	s.goal(fmt.Sprint(what, " in ", limit), w.wall <= limit, "%s: `%s`", seconds(w.wall), w.label)
}

func seconds(d time.Duration) string {
	switch {
	case d < 10*time.Millisecond:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	case d < time.Second:
		return fmt.Sprintf("%.0f ms", d.Seconds()*1000)
	default:
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
}

func mebibytes(n int64) string { return fmt.Sprint(n>>20, " MiB") }

func perSecond(n int64, d time.Duration) int64 { return int64(float64(n) / d.Seconds()) }

func rate(n int64, d time.Duration) string { return humanize.Comma(perSecond(n, d)) + "/s" }
