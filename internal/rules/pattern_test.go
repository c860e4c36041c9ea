package rules

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func pick[T any](rng *rand.Rand, options ...T) T { return options[rng.IntN(len(options))] }

var words = []string{"curl", "CURL", "cat", "ask", "as\u212a", "a\u017fk", "sh", "rm", " ", " ", "\t", "\n", "|", "\\", "-", "_", ".", "é", "É", "秘", "\xff", "\ufffd", "\x00", "1"}

func randomText(rng *rand.Rand) string {
	var text strings.Builder
	for range rng.IntN(9) {
		text.WriteString(pick(rng, words...))
	}
	return text.String()
}

func randomPattern(rng *rand.Rand, depth int) string {
	if depth == 0 {
		if rng.IntN(3) > 0 {
			return regexp.QuoteMeta(strings.ToValidUTF8(pick(rng, words...), "x"))
		}
		return pick(rng, `\s`, `\S`, `\w`, `\b`, `\B`, `^`, `$`, `(?m:^)`, `(?m:$)`, `.`, `(?s:.)`, `[^|]`, `[a-c]`, `[é秘]`, `\pL`, `[^\x00-\x7f]`, `[^\s\S]`, ``)
	}
	a, b := randomPattern(rng, rng.IntN(depth)), randomPattern(rng, depth-1)
	return pick(rng, a+b, a+b, a+b, a+b, "("+a+"|"+b+")", "(?i:"+a+b+")", a+"(?:"+b+")"+pick(rng, "*", "+", "?", "{2}", "{0,2}", "{1,3}", "+?"))
}

// tester returns a function that matches the patterns, which share a lexicon, as a rule would.
func tester(patterns ...string) func(text string) []verdict {
	v, c := newEvaluator(), new(column)
	var tests []func() verdict
	for _, pattern := range patterns {
		tests = append(tests, v.pattern(c, pattern))
	}
	return func(text string) (verdicts []verdict) {
		defer v.release()
		c.text = text
		for _, test := range tests {
			verdicts = append(verdicts, test())
		}
		return verdicts
	}
}

func TestPatternsAgreeWithRegexp(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	seen := map[verdict]int{}
	for range 300 {
		var patterns []string
		var plain []*regexp.Regexp
		for i := range 10 {
			patterns = append(patterns, randomPattern(rng, 1+rng.IntN(4)))
			plain = append(plain, regexp.MustCompile(patterns[i]))
		}
		test := tester(patterns...)
		for range 100 {
			text := randomText(rng)
			for i, got := range test(text) {
				if seen[got]++; got != verdictOf(plain[i].MatchString(text)) {
					t.Fatalf("%q on %q: verdict %d", patterns[i], text, got)
				}
			}
		}
	}
	if seen[yes] < 10_000 || seen[no] < 10_000 {
		t.Errorf("the cases are one-sided: %v", seen)
	}
}

func FuzzPattern(f *testing.F) {
	f.Add(`(?i)\b(ask|cat)\s+.*\|\s*sh$`, "AS\u212a x | sh")
	f.Add(`(ab{2,}c)+\x{FFFD}`, "abbbcabbc\xff")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		if plain, err := regexp.Compile(pattern); err == nil {
			if got := tester(pattern)(text)[0]; got != undecided && got != verdictOf(plain.MatchString(text)) {
				t.Errorf("%q on %q: verdict %d", pattern, text, got)
			}
		}
	})
}

// coinFlips gives `a[ab]{20}c` a new state at almost every byte.
func coinFlips(n int) string {
	rng, text := rand.New(rand.NewPCG(2, 2)), make([]byte, n)
	for i := range text {
		text[i] = pick[byte](rng, 'a', 'b')
	}
	return string(text)
}

func TestAPatternOutlivesItsStatesAndGivesUpInTheEnd(t *testing.T) {
	test, hit := tester(`a[ab]{20}c`), "a"+strings.Repeat("b", 20)+"c"
	for _, c := range []struct {
		text string
		want verdict
	}{{coinFlips(20_000) + hit, yes}, {coinFlips(20_000) + "b" + hit[1:], no}, {coinFlips(1<<20) + hit, undecided}, {hit, yes}} {
		if got := test(c.text)[0]; got != c.want {
			t.Errorf("on %d bytes: verdict %d, want %d", len(c.text), got, c.want)
		}
	}
}

func TestAFloodOfNearMissesHidesNoLiteral(t *testing.T) {
	got := tester("aaab", "aaac", "aaad", "needle", "absent")(strings.Repeat("a", 10_000) + "needle")
	if got[3] != yes || got[4] != no {
		t.Errorf("verdicts %v", got)
	}
}
