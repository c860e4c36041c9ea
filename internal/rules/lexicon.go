package rules

import (
	"strings"
	"unicode/utf8"
)

// A lexicon finds, in one pass over a text, the literals that the patterns on one field need.
type lexicon struct {
	words  map[string]*word
	byHash [1 << 12]*word // of a word's first three bytes

	pass   int
	found  []int // the pass in which a literal of each set was last found
	unsure bool  // the text may hold any literal
}

type word struct {
	text string
	sets []int // that it belongs to
	pass int   // in which it was last found
	next *word // with the same hash
}

func hashTrigram(bytes uint32) uint32 { return (bytes << 8) * 0x9e3779b1 >> 20 }

// learn has x look for the literals of n.
func (x *lexicon) learn(n *need) {
	for _, parts := range [][]need{n.all, n.any} {
		for i := range parts {
			x.learn(&parts[i])
		}
	}
	n.set, x.found = len(x.found), append(x.found, 0)
	for _, text := range n.literals {
		if x.words[text] == nil {
			first := &x.byHash[hashTrigram(uint32(text[0])<<16|uint32(text[1])<<8|uint32(text[2]))]
			*first = &word{text: text, next: *first}
			x.words[text] = *first
		}
		x.words[text].sets = append(x.words[text].sets, n.set)
	}
}

func (x *lexicon) read(text string) {
	x.pass++
	var window, bits uint32
	patience := 1024 + len(text) // in comparisons, which a made-up text could multiply
	for i := 0; i < len(text) && patience > 0; i++ {
		window = window<<8 | uint32(text[i]|fold)
		bits |= window
		for w := x.byHash[hashTrigram(window)]; w != nil && i >= minLiteral-1; w = w.next {
			if patience--; w.starts(text[i-minLiteral+1:]) {
				x.note(w)
			}
		}
	}
	if x.unsure = patience <= 0; bits&utf8.RuneSelf != 0 {
		x.note(x.words[notASCII])
		// The Kelvin sign and the long s are other cases of k and s.
		x.unsure = x.unsure || strings.Contains(text, "\u212a") || strings.Contains(text, "\u017f")
	}
}

func (w *word) starts(text string) bool {
	n := 0
	for n < len(w.text) && n < len(text) && text[n]|fold == w.text[n] {
		n++
	}
	return n == len(w.text)
}

func (x *lexicon) note(w *word) {
	if w != nil && w.pass != x.pass {
		w.pass = x.pass
		for _, set := range w.sets {
			x.found[set] = x.pass
		}
	}
}

// meets reports whether the text last read may meet n.
func (x *lexicon) meets(n *need) bool {
	if n.literals != nil {
		return x.unsure || x.found[n.set] == x.pass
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
