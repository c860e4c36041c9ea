package redact

import (
	"slices"
	"strings"
)

// piece is one string of an event: a field, or a string inside its JSON.
type piece struct {
	text    string
	spans   []span
	field   *string // nil in JSON
	place   span    // in its JSON text
	context string  // the command line that leads up to an argument in a list
	role    role
	class   class // of the name that holds it
	changed bool
}

func (p *piece) set(text string) {
	if text == p.text {
		return
	}
	if p.text, p.changed = text, true; p.field != nil {
		*p.field = text
	}
}

// cut shortens p to limit, and reports whether it was longer.
func (p *piece) cut(limit int) bool {
	if len(p.text) <= limit {
		return false
	}
	p.set(cut(p.text, limit))
	return true
}

// scan finds the secrets that p shows by itself.
func (p *piece) scan() {
	s := scanner{text: p.text}
	if p.context != "" {
		s.text = p.context + p.text
	}
	if p.class != ordinary {
		s.literal(p.class, len(p.context), len(s.text))
	}
	s.run()
	for _, found := range s.spans {
		if start := found.start - len(p.context); start >= 0 {
			p.spans = append(p.spans, span{start, found.end - len(p.context)})
		}
	}
	p.order()
}

// order sorts p's spans, and keeps them off a command line's operators.
func (p *piece) order() {
	if len(p.spans) == 0 {
		return
	}
	slices.SortFunc(p.spans, func(a, b span) int { return a.start - b.start })
	if p.role == script {
		keepOperators(p.text, p.spans)
	}
}

// masked returns p's text with one mask for each run of spans.
func (p *piece) masked() string {
	if len(p.spans) == 0 {
		return p.text
	}
	var b strings.Builder
	b.Grow(len(p.text) + len(Mask))
	done := -1
	for _, s := range p.spans {
		if s.start == s.end {
			continue
		}
		if s.start > done {
			b.WriteString(p.text[max(0, done):s.start])
			b.WriteString(Mask)
		}
		done = max(done, s.end)
	}
	b.WriteString(p.text[max(0, done):])
	return b.String()
}

const (
	shortestCopy = 6   // a shorter secret would match too much else
	wholeCopy    = 12  // a shorter one must be a word by itself
	longestCopy  = 256 // a longer one is sought in parts, which bounds each comparison
)

// secretSet holds the secrets of one event.
type secretSet struct {
	sorted []string
	starts [1 << 10]uint64 // a bit for the hash of each secret's first three bytes
}

func secretsOf(pieces []piece) *secretSet {
	set := &secretSet{}
	for i := range pieces {
		for _, s := range pieces[i].spans {
			secret := pieces[i].text[s.start:s.end]
			for ; len(secret) > longestCopy; secret = secret[longestCopy/2:] {
				set.add(secret[:longestCopy/2])
			}
			set.add(secret)
		}
	}
	slices.Sort(set.sorted)
	set.sorted = slices.Compact(set.sorted)
	return set
}

func (set *secretSet) add(secret string) {
	if len(strings.TrimSpace(secret)) >= shortestCopy && !strings.Contains(Mask, secret) {
		slot := slotAt(secret, 0) >> (gateBits - 16)
		set.starts[slot/64] |= 1 << (slot % 64)
		set.sorted = append(set.sorted, secret)
	}
}

// match returns the length of the longest secret that text begins with, or 0.
func (set *secretSet) match(text string) int {
	text = upTo(text, longestCopy)
	for range 8 { // each round passes over secrets that share a start with the one sought
		i, found := slices.BinarySearch(set.sorted, text)
		if found {
			return len(text)
		}
		if i == 0 {
			break
		}
		nearest, shared := set.sorted[i-1], 0
		if strings.HasPrefix(text, nearest) {
			return len(nearest)
		}
		for nearest[shared] == text[shared] {
			shared++
		}
		if text = text[:shared]; shared < shortestCopy {
			break
		}
	}
	return 0
}

// findCopies adds the places in p of secrets that were found anywhere. An
// agent can call anything a password, so this spares the ids and names that
// say who did what, and the programs in a command line.
func (p *piece) findCopies(set *secretSet) {
	t := p.text
	if p.role == given || p.role == person || (p.role == reference || p.role == term) && p.role.isPlain(t) ||
		p.role == objectKey && isProgram(t) {
		return
	}
	words := scanner{text: t}
	for i := 0; i+shortestCopy <= len(t); i++ {
		if slot := slotAt(t, i) >> (gateBits - 16); set.starts[slot/64]>>(slot%64)&1 == 0 {
			continue
		}
		n := set.match(t[i:])
		if n == 0 || n < wholeCopy && (!words.startsWord(i) || alnums[at(t, i+n)]) || p.role == script && isCommand(t, i) {
			continue
		}
		p.spans = append(p.spans, span{i, i + n})
		i += n - 1
	}
	p.order()
}
