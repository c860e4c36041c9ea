package rules

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

const (
	maxStateBytes = 256 << 10 // of one pattern's states, which then start afresh
	// maxWork bounds the steps spent on new states for one text, to a tenth of a second or two.
	maxWork = 10 << 20
)

// What a transition holds, if not the row of the next state.
const (
	unbuilt  = 0
	accepted = -1
)

// A dfa decides whether a regular expression matches, with one table lookup a
// character. Package regexp takes up to a hundred times as long, and cannot be
// interrupted. States are built as the text calls for them.
type dfa struct {
	prog *syntax.Prog
	// Runes from one edge up to the next are alike to the pattern, and share a column.
	edges []rune
	ascii [utf8.RuneSelf]int32

	table []int32  // a row for each state; row 0 is unused
	keys  []string // each state: the kind of the last rune, then the instructions that wait
	rows  map[string]int32
	bytes int
	work  int

	visited []int // the visit in which each instruction was last reached
	visit   int
	stack   []uint32
	waiting []uint32
	key     []byte
}

// lastRunes holds a rune of each kind that an anchor tells apart, the text's start first.
var lastRunes = []rune{-1, '\n', 'a', ' '}

func newDFA(re *syntax.Regexp) *dfa {
	prog, _ := syntax.Compile(re.Simplify()) // only parsing can fail
	d := &dfa{prog: prog, visited: make([]int, len(prog.Inst)), rows: map[string]int32{}}
	d.edges = []rune{0, '\n', '\n' + 1, '0', '9' + 1, 'A', 'Z' + 1, '_', '_' + 1, 'a', 'z' + 1}
	for _, inst := range prog.Inst {
		if len(inst.Rune) == 1 {
			r := inst.Rune[0]
			d.edges = append(d.edges, r, r+1)
			for twin := unicode.SimpleFold(r); twin != r && syntax.Flags(inst.Arg)&syntax.FoldCase != 0; twin = unicode.SimpleFold(twin) {
				d.edges = append(d.edges, twin, twin+1)
			}
			continue
		}
		for span := range slices.Chunk(inst.Rune, 2) {
			d.edges = append(d.edges, span[0], span[1]+1)
		}
	}
	slices.Sort(d.edges)
	d.edges = slices.Clone(slices.Compact(d.edges))
	for r := range d.ascii {
		d.ascii[r] = d.column(rune(r))
	}
	d.reset()
	return d
}

func (d *dfa) column(r rune) int32 {
	i, _ := slices.BinarySearch(d.edges, r+1)
	return int32(i - 1)
}

// width is the number of columns, the last of which is for the text's end.
func (d *dfa) width() int32 { return int32(len(d.edges) + 1) }

// reset leaves only the starting state, in row 1.
func (d *dfa) reset() {
	d.table, d.keys, d.bytes = append(d.table[:0], make([]int32, d.width())...), append(d.keys[:0], ""), 0
	clear(d.rows)
	d.rowOf([]byte{0})
}

func (d *dfa) rowOf(key []byte) int32 {
	row, known := d.rows[string(key)]
	if !known {
		row = int32(len(d.table))
		d.table, d.keys = append(d.table, make([]int32, d.width())...), append(d.keys, string(key))
		d.rows[d.keys[len(d.keys)-1]] = row
		d.bytes += 4*int(d.width()) + len(key)
		d.work += int(d.width()) / 4
	}
	return row
}

func (d *dfa) match(text string) verdict {
	d.work = 0
	row, table := d.width(), d.table
	for i := 0; i <= len(text); {
		column, size := d.width()-1, 1
		if i < len(text) && text[i] < utf8.RuneSelf {
			column = d.ascii[text[i]]
		} else if i < len(text) {
			var r rune
			r, size = utf8.DecodeRuneInString(text[i:])
			column = d.column(r)
		}
		next := table[row+column]
		if next <= unbuilt {
			if next == unbuilt {
				next, table = d.build(row, column), d.table
			}
			if next == accepted {
				return yes
			} else if d.work > maxWork {
				return undecided
			}
		}
		row, i = next, i+size
	}
	return no
}

// build returns, and remembers, where a rune of that column leads from row.
func (d *dfa) build(row, column int32) (next int32) {
	r := rune(-1)
	if int(column) < len(d.edges) {
		r = d.edges[column]
	}
	if d.advance(d.keys[row/d.width()], r) {
		d.table[row+column] = accepted
		return accepted
	}
	kind := byte(3)
	if r == '\n' {
		kind = 1
	} else if syntax.IsWordChar(r) {
		kind = 2
	}
	slices.Sort(d.waiting)
	d.key = append(d.key[:0], kind)
	for _, pc := range slices.Compact(d.waiting) {
		d.key = binary.LittleEndian.AppendUint32(d.key, pc)
	}
	if d.bytes > maxStateBytes {
		d.reset()
		return d.rowOf(d.key)
	}
	next = d.rowOf(d.key)
	d.table[row+column] = next
	return next
}

// advance reports whether the pattern matches in state, before r. If not, it
// leaves in d.waiting the instructions that follow r.
func (d *dfa) advance(state string, r rune) bool {
	anchors := syntax.EmptyOpContext(lastRunes[state[0]], r)
	d.stack, d.waiting = append(d.stack[:0], uint32(d.prog.Start)), d.waiting[:0]
	for i := 1; i < len(state); i += 4 {
		d.stack = append(d.stack, binary.LittleEndian.Uint32([]byte(state[i:i+4])))
	}
	for d.visit++; len(d.stack) > 0; d.work++ {
		pc := d.stack[len(d.stack)-1]
		if d.stack = d.stack[:len(d.stack)-1]; d.visited[pc] == d.visit {
			continue
		}
		d.visited[pc] = d.visit
		switch inst := &d.prog.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return true
		case syntax.InstAlt, syntax.InstAltMatch:
			d.stack = append(d.stack, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			d.stack = append(d.stack, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^anchors == 0 {
				d.stack = append(d.stack, inst.Out)
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			if inst.MatchRune(r) {
				d.waiting = append(d.waiting, inst.Out)
			}
		case syntax.InstFail:
		}
	}
	return false
}
