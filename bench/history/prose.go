package history

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// prose makes text that compresses about as well as logs, listings and source code do.
type prose struct {
	*rand.Rand
	words []string
	rank  *rand.Zipf
}

func newProse(r *rand.Rand) *prose {
	words := strings.Fields(`the to of and a in is for error file with not on return if from test build server user data config
		request value name path failed found running update service key token package version status result client cache time`)
	syllables := strings.Fields("an ar be ca co de di el en er fi ge in is la le li lo ma mo ne no or pa po ra re ri se si st ta te ti to un ve")
	for len(words) < 5000 {
		word := ""
		for range 2 + r.IntN(3) {
			word += pick(r, syllables)
		}
		words = append(words, word)
	}
	return &prose{r, words, rand.NewZipf(r, 1.2, 2, uint64(len(words)-1))}
}

func (p *prose) word() string { return p.words[p.rank.Uint64()] }

func (p *prose) sentence(words int) string {
	list := make([]string, words)
	for i := range list {
		list[i] = p.word()
	}
	return strings.Join(list, " ")
}

func (p *prose) path() string {
	return fmt.Sprintf("%s/%s/%s.%s", pick(p.Rand, []string{"src", "docs", "lib", "test"}), p.words[40+p.IntN(12)], p.word(),
		pick(p.Rand, []string{"ts", "go", "md", "py", "json"}))
}

func (p *prose) command() string {
	return fmt.Sprintf(pick(p.Rand, []string{"grep -rn %s %s", "git log --grep %s -- %s", "npm test -- -t %s %s", "ls -la %s %s",
		"docker logs %s | tee %s", "sed -n '/%s/,+40p' %s"}), p.word(), p.path())
}

// The kinds of output.
const (
	logLines = iota
	listing
	commits
	testRun
	sourceCode
	kinds
)

func (p *prose) output(kind, size int) string {
	var b strings.Builder
	for second := p.IntN(3000); b.Len() < size; second += p.IntN(3) {
		switch kind {
		case logLines:
			fmt.Fprintf(&b, "2026-09-14T10:%02d:%02d.%03dZ %s %s id=%x took=%dms\n", second/60%60, second%60, p.IntN(1000),
				pick(p.Rand, []string{"INFO", "INFO", "DEBUG", "WARN"}), p.sentence(3+p.IntN(6)), p.Uint32(), p.IntN(900))
		case listing:
			fmt.Fprintf(&b, "-rw-r--r-- 1 op op %7d Sep %2d %02d:%02d %s\n", p.IntN(90_000), 1+p.IntN(28), p.IntN(24), p.IntN(60), p.path())
		case commits:
			fmt.Fprintf(&b, "%07x %s\n", p.IntN(1<<28), p.sentence(4+p.IntN(7)))
		case testRun:
			fmt.Fprintf(&b, "  %s %s > %s (%d ms)\n", pick(p.Rand, []string{"✓", "✓", "✓", "✗"}), p.path(), p.sentence(3+p.IntN(4)), p.IntN(400))
		default:
			fmt.Fprintf(&b, "%sconst %s = %s.%s(%q, %d); // %s\n", strings.Repeat("  ", p.IntN(4)), p.word(), p.word(), p.word(), p.word(), p.IntN(100), p.sentence(p.IntN(6)))
		}
	}
	return b.String()
}
