package ledger

import (
	"runtime"

	"golang.org/x/mod/sumdb/tlog"
	"zombiezen.com/go/sqlite"
)

// A digested record is all that checking or indexing needs of it.
type digested struct {
	pos    int64
	folded int64 // if not zero, it stands for a folded block of that many records
	leaf   tlog.Hash
	Header

	erased    bool
	withText  bool  // its event has its text
	malformed error // why it has no header, though it is not erased
}

// replay calls visit with every record in order, decoding blocks ahead on all
// cores. Since visit runs on the caller's goroutine, it may use c. An event
// gets its text if wantsText, which may be nil, says so.
func (c conn) replay(wantsText func(record) bool, visit func(*digested) error) error {
	type result struct {
		records []digested
		err     error
	}
	var queue []chan result
	next := func() error {
		r := <-queue[0]
		queue = queue[1:]
		for i := range r.records {
			if err := visit(&r.records[i]); err != nil {
				return err
			}
		}
		return r.err
	}
	var last block
	err := c.each(selectBlocks+`ORDER BY first`, func(s *sqlite.Stmt) error {
		b, done := scanBlock(s), make(chan result, 1)
		if err := b.follows(last); err != nil {
			done <- result{err: err}
		} else {
			go func() {
				records, err := digestBlock(b, wantsText)
				done <- result{records, err}
			}()
		}
		last = b
		if queue = append(queue, done); len(queue) > 2*runtime.GOMAXPROCS(0) {
			return next()
		}
		return nil
	})
	for err == nil && len(queue) > 0 {
		err = next()
	}
	return err
}

// follows checks b's place and form, given the block before it.
func (b *block) follows(last block) error {
	switch pos := last.end(); {
	case b.first > pos:
		return damaged(pos, "it is missing: the next record is %d", b.first+1)
	case b.first < pos:
		return damaged(max(b.first, 0), "two blocks claim it")
	case b.count <= 0 || b.count > maxRecords-pos || b.form < fresh || b.form > folded,
		b.form != fresh && last.form == fresh && last.count > 0,
		b.form == folded && (b.first%groupSize != 0 || b.count%groupSize != 0 || len(b.data) > 0):
		return damaged(pos, "its block has an impossible form or count")
	}
	return nil
}

func digestBlock(b block, wantsText func(record) bool) ([]digested, error) {
	if b.form == folded {
		return []digested{{pos: b.first, folded: b.count}}, nil
	}
	buffer := blockBuffers.Get().(*[]byte)
	defer blockBuffers.Put(buffer)
	_, records, err := b.unpack(buffer)
	all := make([]digested, len(records))
	for i, r := range records {
		d := &all[i]
		d.pos, d.leaf, d.erased = b.first+int64(i), r.leaf(), r.header.erased
		var bad error
		if d.withText = wantsText != nil && wantsText(r); d.withText {
			d.Header, bad = r.decode()
		} else {
			d.Header, bad = r.decodeHeader()
		}
		if bad != nil {
			d.Header, d.malformed = Header{}, damaged(d.pos, "it cannot be decoded: %v", bad)
		} else if len(r.body.data) > 0 && r.body.erased != d.erased {
			d.malformed = damaged(d.pos, "a part of it was erased, which no record can allow")
		}
	}
	return all, err
}
