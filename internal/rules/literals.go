package rules

import (
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

const (
	minLiteral   = 3
	maxSpellings = 64
	fold         = 0x20 // set in every byte, it makes one of both letter cases, and of some other pairs
	// notASCII stands for any such byte. No folded literal is equal to it.
	notASCII = "\x00\x00\x00"
)

// A need is what a text must contain for a pattern to match it: one of some
// literals, all of several needs, or any of them. Every text meets the zero need.
type need struct {
	literals []string
	set      int // the literals' number in a lexicon
	all, any []need
}

func (n need) isZero() bool { return len(n.literals)+len(n.all)+len(n.any) == 0 }

func anyOf(options []need) need {
	var literals, others need
	for _, option := range options {
		if option.isZero() {
			return need{}
		}
		literals.literals, others.any = append(literals.literals, option.literals...), append(others.any, option.any...)
		if option.all != nil {
			others.any = append(others.any, option)
		}
	}
	if others.isZero() {
		return literals
	} else if !literals.isZero() {
		others.any = append(others.any, literals)
	}
	return others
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
	if slices.ContainsFunc(s.spellings, func(spelling string) bool { return len(spelling) < minLiteral }) {
		return need{}
	}
	return need{literals: s.spellings}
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
		return shape{rest: need{literals: []string{notASCII}}}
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
	if len(all) == 1 {
		return shape{rest: all[0]}
	}
	return shape{rest: need{all: all}}
}
