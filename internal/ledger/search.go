package ledger

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"
	"regexp"
	"slices"
	"sync"

	"github.com/charlievieth/strcase/bytcase"
	"github.com/goccy/go-json/jsontext"
)

// A search looks for text in the records themselves, a block at a time and each block once.
type search struct {
	text       []byte
	head, tail []byte // text as it is spelled inside a JSON string, split before its longest plain run
	plain      int    // the length of that run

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
	s := &search{text: []byte(text), tail: quoted}
	for _, run := range plainRun.FindAllIndex(quoted, -1) {
		if size := run[1] - run[0]; size > s.plain {
			s.head, s.tail, s.plain = quoted[:run[0]], quoted[run[0]:], size
		}
	}
	return s
}

// plainRun matches characters whose forms are one byte long and differ in one bit at most. S and k each have a third, outside ASCII.
var plainRun = regexp.MustCompile(`[^sSkK[:^ascii:]]+`)

// cut returns what follows the first occurrence of the quoted text in data.
func (s *search) cut(data []byte) (rest []byte, found bool) {
	if s.plain == 0 {
		_, rest, found = bytcase.Cut(data, s.tail)
		return rest, found
	}
	for at := 0; at < len(data); at++ {
		at += skipUnlike(data[at:], s.tail[:s.plain])
		if bytcase.HasPrefix(data[at:], s.tail) && bytcase.HasSuffix(data[:at], s.head) {
			return bytcase.CutPrefix(data[at:], s.tail) // which alone would also pass data that ends too soon
		}
	}
	return nil, false
}

// skipUnlike returns a place in data before which run does not start, in any letter case.
// It tries 16 places at a time, for run's first, middle and last byte.
func skipUnlike(data, run []byte) (at int) {
	const each, anyCase = 0x0101010101010101, 0x2020202020202020
	middle, last := len(run)/2, len(run)-1
	a, b, c := each*uint64(run[0]), each*uint64(run[middle]), each*uint64(run[last])
	// Of the bytes in which all three agree, alike marks at least the first, and none before it.
	alike := func(x, y, z []byte) uint64 {
		le := binary.LittleEndian
		differ := ((le.Uint64(x) ^ a) | (le.Uint64(y) ^ b) | (le.Uint64(z) ^ c)) &^ anyCase
		return (differ - each) &^ differ & (each << 7)
	}
	for ; at+last+16 <= len(data); at += 16 {
		x, y, z := data[at:at+16], data[at+middle:at+middle+16], data[at+last:at+last+16]
		if low, high := alike(x, y, z), alike(x[8:], y[8:], z[8:]); low != 0 {
			return at + bits.TrailingZeros64(low)/8
		} else if high != 0 {
			return at + 8 + bits.TrailingZeros64(high)/8
		}
	}
	return at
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
