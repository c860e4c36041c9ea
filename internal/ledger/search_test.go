package ledger

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/charlievieth/strcase/bytcase"
)

func TestScanOfManyPlacesAtATimeFindsWhatAPlainOneDoes(t *testing.T) {
	t.Parallel()
	rng, letters := rand.New(rand.NewPCG(3, 4)), []rune("sSſkK\u212aeEeExX@`  éÉ本/")
	text := func(n int) (s string) {
		for range n {
			s += string(letters[rng.IntN(len(letters))])
		}
		return s
	}
	for range 50_000 {
		wanted, data := text(1+rng.IntN(5)), []byte(text(rng.IntN(60)))
		_, wantRest, want := bytcase.Cut(data, []byte(wanted))
		if rest, found := newSearch(wanted).cut(data); found != want || !bytes.Equal(rest, wantRest) {
			t.Fatalf("%q in %q: got %q, %v; want %q, %v", wanted, data, rest, found, wantRest, want)
		}
	}
}
