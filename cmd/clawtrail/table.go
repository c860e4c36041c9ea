package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"
)

const gutter = "  "

type column struct {
	title string
	right bool // aligned right
	least int  // the width to which it may be cut; zero means never
	most  int  // the width past which it is cut on any screen; zero means never
	spare int  // a narrow screen drops it, the highest first; zero means never

	absent bool // it is left out on any screen
}

type cell struct {
	text string
	look style
}

type row struct {
	cells []cell
	tail  string // ends the last cell, however short that is cut
}

// A table aligns rows and fits them to the screen. Its text may be hostile.
type table struct {
	out     *screen
	columns []column
	rows    []row
	needs   []int // the widest cell so far in each column
	headed  bool
}

func (s *screen) table(columns ...column) *table {
	t := &table{out: s, columns: columns, needs: make([]int, len(columns))}
	var heading []cell
	for _, c := range columns {
		heading = append(heading, cell{c.title, bold})
	}
	t.add(heading...)
	return t
}

func (t *table) add(cells ...cell) { t.addRow(row{cells: cells}) }

func (t *table) addRow(r row) {
	r.tail = safe(r.tail)
	for i := range r.cells {
		c := &r.cells[i]
		if c.text = oneLine(c.text, t.columns[i].most); i == len(r.cells)-1 {
			c.text += r.tail
		}
		if !t.columns[i].absent {
			t.needs[i] = max(t.needs[i], runewidth.StringWidth(c.text))
		}
	}
	t.rows = append(t.rows, r)
}

// oneLine makes text safe for one line of at most width cells, or of any width for zero.
func oneLine(text string, width int) string {
	const widestCharacter = 16 // in bytes, with its marks
	if longest := width * widestCharacter; width > 0 && len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "…"
	}
	text = safe(lineBreaks.Replace(strings.TrimRight(text, " \r\n")))
	if width > 0 && len(text) > width {
		text = runewidth.Truncate(text, width, "…")
	}
	return text
}

var lineBreaks = strings.NewReplacer("\r\n", " ↵ ", "\n", " ↵ ", "\t", " ")

// widths returns each column's width, which is zero for one that is dropped.
func (t *table) widths() []int {
	widths := slices.Clone(t.needs)
	least := func(i int) int {
		if t.columns[i].least == 0 {
			return widths[i]
		}
		return min(widths[i], t.columns[i].least)
	}
	tooWide := func(width func(int) int) bool {
		sum := -len(gutter)
		for i := range widths {
			if widths[i] > 0 {
				sum += width(i) + len(gutter)
			}
		}
		return t.out.width > 0 && sum > t.out.width
	}
	// most returns the column with the highest score, if any is above zero.
	most := func(score func(int) int) (best int, ok bool) {
		for i := range widths {
			if score(i) > score(best) {
				best = i
			}
		}
		return best, score(best) > 0
	}
	for tooWide(least) {
		i, ok := most(func(i int) int { return min(widths[i], 1) * t.columns[i].spare })
		if !ok {
			break
		}
		widths[i] = 0
	}
	const stub = 8 // the last resort, on a very narrow screen
	for tooWide(func(i int) int { return widths[i] }) {
		i, ok := most(func(i int) int { return widths[i] - least(i) })
		if !ok {
			i, ok = most(func(i int) int { return min(t.columns[i].least, 1) * (widths[i] - stub) })
		}
		if !ok {
			break
		}
		widths[i]--
	}
	return widths
}

// flush prints the rows added since the last call. The heading waits for the first.
func (t *table) flush() error {
	if !t.headed && len(t.rows) == 1 {
		return nil
	}
	widths := t.widths()
	for _, r := range t.rows {
		var cells []string
		for i, c := range r.cells {
			if widths[i] == 0 {
				continue
			}
			if widths[i] < t.needs[i] {
				end := "…"
				if i == len(r.cells)-1 {
					end += r.tail
				}
				c.text = runewidth.Truncate(c.text, widths[i], end)
			}
			text, padding := t.out.paint(c.text, c.look), ""
			if t.columns[i].right || i < len(r.cells)-1 {
				padding = strings.Repeat(" ", max(0, widths[i]-runewidth.StringWidth(c.text)))
			}
			if t.columns[i].right {
				text, padding = padding, text
			}
			cells = append(cells, text+padding)
		}
		fmt.Fprintln(t.out, strings.TrimRight(strings.Join(cells, gutter), " "))
	}
	t.rows, t.headed = nil, true
	return t.out.Flush()
}

func number(n int64) cell { return cell{text: humanize.Comma(n)} }
