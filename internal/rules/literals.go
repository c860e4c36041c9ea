package rules

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	minLiteral   = 3
	maxSpellings = 64
	fold         = 0x20 // set in every byte, it makes one of both letter cases, and of some other pairs
	// notASCII stands for any such byte. No folded literal is equal to it.
	notASCII = "\x00"
)

// A need is what a text must contain for a pattern to match it: a literal, all
// of several needs, or any of them. Every text meets the zero need.
type need struct {
	literal  string
	index    int // of the literal in its lexicon
	all, any []need
}

func (n *need) isZero() bool { return n.literal == "" && len(n.all)+len(n.any) == 0 }

func anyOf(options []need) need {
	if slices.ContainsFunc(options, func(n need) bool { return n.isZero() }) {
		return need{}
	}
	return need{any: options}
}

// A shape describes the strings that a piece of a pattern matches: by all
// their spellings, folded, if those are few, and otherwise by a need.
type shape struct {
	spellings []string
	rest      need
}

func (s shape) need() need {
	if s.spellings == nil {
		return s.rest
	}
	options := make([]need, len(s.spellings))
	for i, spelling := range s.spellings {
		if len(spelling) >= minLiteral {
			options[i].literal = spelling
		}
	}
	return anyOf(options)
}

func shapeOf(re *syntax.Regexp) shape {
	var parts []shape
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			if r >= utf8.RuneSelf && re.Flags&syntax.FoldCase != 0 {
				parts = append(parts, shape{}) // its twin may be ASCII
			} else {
				parts = append(parts, shapeOfClass([]rune{r, r}))
			}
		}
		return shapeOfSequence(parts)
	case syntax.OpCharClass:
		return shapeOfClass(re.Rune)
	case syntax.OpEmptyMatch, syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText,
		syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return shape{spellings: []string{""}}
	case syntax.OpCapture:
		return shapeOf(re.Sub[0])
	case syntax.OpQuest:
		return shapeOfChoice([]shape{shapeOf(re.Sub[0]), {spellings: []string{""}}})
	case syntax.OpPlus, syntax.OpRepeat:
		if repeats(re) {
			return shape{rest: shapeOf(re.Sub[0]).need()}
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			parts = append(parts, shapeOf(sub))
		}
		return shapeOfChoice(parts)
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			if repeats(sub) { // one round adjoins what comes before, and one what comes after
				once := shapeOf(sub.Sub[0])
				parts = append(parts, once, shape{}, once)
			} else {
				parts = append(parts, shapeOf(sub))
			}
		}
		return shapeOfSequence(parts)
	default:
	}
	return shape{}
}

// repeats reports whether re matches its one part once or more.
func repeats(re *syntax.Regexp) bool {
	return re.Op == syntax.OpPlus || re.Op == syntax.OpRepeat && re.Min > 0
}

func shapeOfClass(spans []rune) (s shape) {
	const most = 12
	if len(spans) > 0 && spans[0] >= utf8.RuneSelf {
		return shape{rest: need{literal: notASCII}}
	}
	for span := range slices.Chunk(spans, 2) {
		for r := span[0]; r <= span[1]; r++ {
			if r >= utf8.RuneSelf || len(s.spellings) == most {
				return shape{}
			}
			s.spellings = append(s.spellings, string(r|fold))
		}
	}
	return s
}

func shapeOfChoice(options []shape) (s shape) {
	few := true
	var needs []need
	for _, option := range options {
		few = few && option.spellings != nil
		s.spellings, needs = append(s.spellings, option.spellings...), append(needs, option.need())
	}
	if few && len(s.spellings) <= maxSpellings {
		return s
	}
	return shape{rest: anyOf(needs)}
}

func shapeOfSequence(parts []shape) shape {
	var all []need
	require := func(s shape) {
		if n := s.need(); !n.isZero() {
			all = append(all, n)
		}
	}
	run, whole := []string{""}, true
	for _, part := range parts {
		switch {
		case part.spellings == nil:
			require(shape{spellings: run})
			require(part)
			run, whole = []string{""}, false
		case len(run)*len(part.spellings) > maxSpellings:
			require(shape{spellings: run})
			run, whole = part.spellings, false
		default:
			var joined []string
			for _, head := range run {
				for _, tail := range part.spellings {
					joined = append(joined, head+tail)
				}
			}
			run = joined
		}
	}
	if whole {
		return shape{spellings: run}
	}
	require(shape{spellings: run})
	return shape{rest: need{all: all}}
}

// A lexicon finds, in one pass over a text, the literals that the patterns on one field need.
type lexicon struct {
	literals []string
	indexes  map[string]int
	next     []int32        // the literal before this one that starts with the same hash, plus 1
	last     [1 << 12]int32 // the latest literal that starts with each hash, plus 1

	found   []int // the pass in which each literal was last found
	pass    int
	unicode bool // the text is not all ASCII
	unsure  bool // it may hold any literal
}

func hashTrigram(bytes uint32) uint32 { return (bytes << 8) * 0x9e3779b1 >> 20 }

// learn has x look for the literals of n.
func (x *lexicon) learn(n *need) {
	for _, parts := range [][]need{n.all, n.any} {
		for i := range parts {
			x.learn(&parts[i])
		}
	}
	if len(n.literal) < minLiteral {
		return
	}
	var known bool
	if n.index, known = x.indexes[n.literal]; !known {
		n.index = len(x.literals)
		last := &x.last[hashTrigram(uint32(n.literal[0])<<16|uint32(n.literal[1])<<8|uint32(n.literal[2]))]
		x.literals, x.next, x.found = append(x.literals, n.literal), append(x.next, *last), append(x.found, 0)
		x.indexes[n.literal], *last = n.index, int32(n.index+1)
	}
}

func (x *lexicon) read(text string) {
	x.pass++
	var window, bits uint32
	patience := 1024 + len(text) // in comparisons, which a made-up text could multiply
	for i := 0; i < len(text) && patience > 0; i++ {
		window = window<<8 | uint32(text[i]|fold)
		bits |= window
		if first := x.last[hashTrigram(window)]; first != 0 && i >= minLiteral-1 {
			patience -= x.compare(text[i-minLiteral+1:], first)
		}
	}
	x.unicode = bits&utf8.RuneSelf != 0
	// The Kelvin sign and the long s are other cases of k and s.
	x.unsure = patience <= 0 || x.unicode && (strings.Contains(text, "\u212a") || strings.Contains(text, "\u017f"))
}

// compare notes the literals, of the chain that starts at link, with which text begins.
func (x *lexicon) compare(text string, link int32) (comparisons int) {
	for ; link != 0; link = x.next[link-1] {
		literal, n := x.literals[link-1], 0
		for n < len(literal) && n < len(text) && text[n]|fold == literal[n] {
			n++
		}
		if comparisons++; n == len(literal) {
			x.found[link-1] = x.pass
		}
	}
	return comparisons
}

// meets reports whether the text last read may meet n.
func (x *lexicon) meets(n *need) bool {
	switch {
	case x.unsure:
		return true
	case n.literal == notASCII:
		return x.unicode
	case n.literal != "":
		return x.found[n.index] == x.pass
	}
	for i := range n.all {
		if !x.meets(&n.all[i]) {
			return false
		}
	}
	for i := range n.any {
		if x.meets(&n.any[i]) {
			return true
		}
	}
	return len(n.any) == 0
}
