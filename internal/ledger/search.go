package ledger

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/charlievieth/strcase/bytcase"
	"github.com/go-json-experiment/json/jsontext"
)

// A search looks for text in the records themselves, a block at a time and each block once.
type search struct {
	text       []byte
	head, tail []byte // text as it is spelled inside a JSON string, split before its rarest character

	scanned bitset
	mu      sync.Mutex
	hits    bitset
}

func newSearch(text string) *search {
	if text == "" {
		return nil
	}
	quoted, _ := jsontext.AppendQuote(nil, text) // broken UTF-8 is replaced, as it was in the records
	quoted = quoted[1 : len(quoted)-1]
	at := rarest(quoted)
	return &search{text: []byte(text), head: quoted[:at], tail: quoted[at:]}
}

// rarest returns the place of the ASCII character in text that is quickest to scan for.
func rarest(text []byte) (at int) {
	// S and k are slow since each has a third form, outside ASCII.
	const slowFirst = `sk"\ etaoinrcdl0123456789-_.:,umphfgbywvxjqz`
	speed := func(c byte) int { return strings.IndexRune(slowFirst, unicode.ToLower(rune(c))) }
	for i := 1; i < len(text) && speed(text[at]) >= 0; i++ {
		if speed(text[i]) > speed(text[at]) {
			at = i
		}
	}
	return at
}

// cut returns what follows the first occurrence of the quoted text in data.
func (s *search) cut(data []byte) (rest []byte, found bool) {
	for at := 0; ; at++ {
		skipped, rest, found := bytcase.Cut(data[at:], s.tail)
		if at += len(skipped); !found || bytcase.HasSuffix(data[:at], s.head) {
			return rest, found
		}
	}
}

// keep returns the rows whose records hold the text.
func (s *search) keep(c conn, rows []row) ([]row, error) {
	pool := newBlockPool()
	for i := range rows {
		if s.scanned.has(rows[i][colPos]) {
			continue
		}
		b, err := c.blockAt(rows[i][colPos])
		if err != nil {
			return nil, errors.Join(err, pool.Wait())
		}
		for n := range b.count {
			s.scanned.set(b.first + n)
		}
		pool.unpack(b, func(data []byte, records []record) error {
			if _, found := s.cut(data); found {
				s.scan(b.first, records)
			}
			return nil
		})
	}
	if err := pool.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(rows, func(r row) bool { return !s.hits.has(r[colPos]) }), nil
}

func (s *search) scan(first int64, records []record) {
	for i, r := range records {
		if s.inValues(r.body.json()) || s.inValues(r.header.json()) {
			s.mu.Lock()
			s.hits.set(first + int64(i))
			s.mu.Unlock()
		}
	}
}

// inValues reports whether a string value in the JSON data holds the text. Field names do not count.
func (s *search) inValues(data []byte) bool {
	// A word such as "output" is a name in every record, and those need no parsing.
	for rest, found := data, false; ; {
		if rest, found = s.cut(rest); !found {
			return false
		} else if !bytes.HasPrefix(bytes.TrimLeft(rest, "abcdefghijklmnopqrstuvwxyz_"), []byte(`":`)) {
			break
		}
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(data), ownJSON)
	for {
		token, err := dec.ReadToken()
		if err != nil {
			return false
		}
		parent, seen := dec.StackIndex(dec.StackDepth())
		isName := parent == '{' && seen%2 == 1
		if token.Kind() == '"' && !isName && bytcase.Contains([]byte(token.String()), s.text) {
			return true
		}
	}
}

type bitset []uint64

func (b bitset) has(n int64) bool { return n/64 < int64(len(b)) && n >= 0 && b[n/64]>>(n%64)&1 == 1 }

func (b *bitset) set(n int64) {
	if short := int(n/64) + 1 - len(*b); short > 0 {
		*b = append(*b, make(bitset, short)...)
	}
	(*b)[n/64] |= 1 << (n % 64)
}
