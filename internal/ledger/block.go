package ledger

import (
	"fmt"
	"runtime"
	"sync"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"
	"zombiezen.com/go/sqlite"
)

const (
	blockSize    = 256 << 10 // fresh records are sealed once they fill this
	maxBlockSize = 16 << 20  // a block that claims more is damaged
)

var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		enc, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false),
			zstd.WithWindowSize(2*blockSize), zstd.WithEncoderConcurrency(2), zstd.WithLowerEncoderMem(true)) // constant options cannot fail
		return enc
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		dec, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxBlockSize), zstd.WithDecoderConcurrency(0), zstd.WithDecoderLowmem(false))
		return dec
	})
	blockBuffers = sync.Pool{New: func() any { return new(make([]byte, 0, blockSize+blockSize/4)) }}
)

// The forms of a block.
const (
	fresh  = iota // the records of one commit
	sealed        // records, compressed
	folded        // whole groups of erased records, of which only the stored hashes are left
)

// A block is a run of records. Positions count from 0, so a record's sequence
// number is its position plus one.
type block struct {
	first, count int64
	form         int64
	data         []byte
}

func sealedBlock(first int64, records []record) block {
	var data []byte
	for _, r := range records {
		data = r.appendTo(data)
	}
	return block{first, int64(len(records)), sealed, compressor().EncodeAll(data, nil)}
}

func (b *block) end() int64 { return b.first + b.count }

func (b *block) holds(pos int64) bool { return pos >= b.first && pos < b.end() }

const selectBlocks = `SELECT first, count, form, data FROM blocks `

func scanBlock(s *sqlite.Stmt) block {
	return block{s.ColumnInt64(0), s.ColumnInt64(1), s.ColumnInt64(2), columnBytes(s, 3)}
}

// blockAt returns the block that holds the record at pos.
func (c conn) blockAt(pos int64) (b block, err error) {
	err = c.each(selectBlocks+`WHERE first <= ? ORDER BY first DESC LIMIT 1`,
		func(s *sqlite.Stmt) error { b = scanBlock(s); return nil }, pos)
	if err == nil && !b.holds(pos) {
		err = damaged(pos, "it is missing")
	}
	return b, err
}

func (c conn) putBlock(b block) error {
	return c.exec(`INSERT OR REPLACE INTO blocks VALUES (?, ?, ?, ?)`, b.first, b.count, b.form, b.data)
}

// unpack returns b's bytes and its records, which point into them. They lie in *buffer if b is sealed.
// With an error, it returns the records that it could read.
func (b *block) unpack(buffer *[]byte) (data []byte, records []record, err error) {
	data = b.data
	if b.form == sealed {
		if data, err = decompressor().DecodeAll(data, (*buffer)[:0]); err != nil {
			return nil, nil, damaged(b.first, "its block, which ends with record %d, cannot be decompressed: %v", b.end(), err)
		}
		*buffer = data
	}
	records, err = splitRecords(data)
	if found := int64(len(records)); err != nil || found != b.count {
		return nil, records, damaged(b.first+min(found, b.count), "its block should hold %d records and holds %d", b.count, found)
	}
	return data, records, nil
}

// A blockPool unpacks blocks on all cores.
type blockPool struct{ errgroup.Group }

func newBlockPool() *blockPool {
	var p blockPool
	p.SetLimit(runtime.GOMAXPROCS(0) + 1)
	return &p
}

// unpack calls use on another goroutine. Its arguments are valid only during the call.
func (p *blockPool) unpack(b block, use func(data []byte, records []record) error) {
	p.Go(func() error {
		buffer := blockBuffers.Get().(*[]byte)
		defer blockBuffers.Put(buffer)
		data, records, err := b.unpack(buffer)
		if err != nil {
			return err
		}
		return use(data, records)
	})
}

// A recordCache reads single records, keeping the last few blocks unpacked.
type recordCache struct {
	conn   conn
	recent []unpackedBlock
}

type unpackedBlock struct {
	block
	records []record
}

func (c *recordCache) at(pos int64) (record, error) {
	b, err := c.blockAt(pos)
	if err != nil {
		return record{}, err
	}
	if b.form == folded {
		return record{header: part{erased: true}}, nil
	}
	return b.records[pos-b.first], nil
}

func (c *recordCache) blockAt(pos int64) (b unpackedBlock, err error) {
	const keep = 8
	for i := range c.recent {
		if c.recent[i].holds(pos) {
			return c.recent[i], nil
		}
	}
	if b.block, err = c.conn.blockAt(pos); err == nil && b.form != folded {
		_, b.records, err = b.unpack(new([]byte))
	}
	if err == nil {
		b.data = nil
		c.recent = append([]unpackedBlock{b}, c.recent[:min(len(c.recent), keep-1)]...)
	}
	return b, err
}

// DamageError says that the ledger is not what was written.
type DamageError struct {
	Sequence int64 // of the first record concerned, or zero if none can be named
	Reason   string
}

func (e *DamageError) Error() string {
	if e.Sequence == 0 {
		return e.Reason
	}
	return fmt.Sprintf("record %d: %s", e.Sequence, e.Reason)
}

const nowhere = -1

func damaged(pos int64, format string, args ...any) error {
	return &DamageError{pos + 1, fmt.Sprintf(format, args...)}
}
