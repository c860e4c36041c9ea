package ledger

import "zombiezen.com/go/sqlite"

// The tail holds the records that are not sealed yet. The database has them as
// one small block for each commit, until they fill a sealed block.
type tail struct {
	first int64 // position of the first record
	data  []byte
	ends  []int // where each record ends in data
	saved int   // how many of the records the database has

	// Up to ahead sealed blocks may be missing from the database, while they are being compressed.
	ahead   int
	sealing []chan block
}

func (t *tail) load(c conn, size int64) error {
	*t = tail{first: size}
	var blocks []block
	err := c.each(selectBlocks+`WHERE first > coalesce((SELECT first FROM blocks WHERE form != 0 ORDER BY first DESC LIMIT 1), -1)
		ORDER BY first`, func(s *sqlite.Stmt) error { blocks = append(blocks, scanBlock(s)); return nil })
	if err != nil {
		return err
	}
	for _, b := range blocks {
		_, records, err := b.unpack(nil)
		if err != nil {
			return err
		}
		for _, r := range records {
			t.add(r)
		}
	}
	t.saved = len(t.ends)
	t.first -= int64(t.saved)
	if len(blocks) > 0 && blocks[0].first != t.first {
		return damaged(blocks[0].first, "records behind it are missing or repeated")
	}
	return nil
}

func (t *tail) add(r record) {
	t.data = r.appendTo(t.data)
	t.ends = append(t.ends, len(t.data))
}

// from returns the bytes of the nth record and all behind it.
func (t *tail) from(n int) []byte {
	if n == 0 {
		return t.data
	}
	return t.data[t.ends[n-1]:]
}

// at returns the record at pos, which is valid until the tail next changes.
func (t *tail) at(pos int64) (r record, err error) {
	rest := t.from(int(pos - t.first))
	if r.header, rest, err = cutPart(rest); err == nil {
		r.body, _, err = cutPart(rest)
	}
	return r, err
}

func (t *tail) save(c conn) error {
	if t.saved == len(t.ends) {
		return nil
	}
	b := block{first: t.first + int64(t.saved), count: int64(len(t.ends) - t.saved), form: fresh, data: t.from(t.saved)}
	t.saved = len(t.ends)
	return c.putBlock(b)
}

func (t *tail) seal(c conn) error {
	if len(t.ends) == 0 {
		return nil
	}
	if t.saved > 0 {
		if err := c.exec(`DELETE FROM blocks WHERE first >= ?`, t.first); err != nil {
			return err
		}
	}
	b, done := block{t.first, int64(len(t.ends)), sealed, t.data}, make(chan block, 1)
	t.first, t.data, t.ends, t.saved = b.end(), takeBuffer(), t.ends[:0], 0
	go func() {
		plain := b.data
		b.data = compressor().EncodeAll(plain, takeBuffer())
		blockBuffers.Put(&plain)
		done <- b
	}()
	t.sealing = append(t.sealing, done)
	return t.catchUp(c, t.ahead)
}

// catchUp writes the sealed blocks that the database lacks, but for the latest few.
func (t *tail) catchUp(c conn, but int) error {
	for len(t.sealing) > but {
		b := <-t.sealing[0]
		t.sealing = t.sealing[1:]
		if err := c.putBlock(b); err != nil {
			return err
		}
		blockBuffers.Put(&b.data)
	}
	return nil
}

func takeBuffer() []byte { return (*blockBuffers.Get().(*[]byte))[:0] }
