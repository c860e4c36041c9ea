package recorder

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/openclaw"
)

var errNoChunk = errors.New("a line is neither a chunk within the limits nor the end of the pass")

// A frame is a line from the reader of the stores.
type frame struct {
	Begin bool `json:"begin,omitzero"`

	// The bytes of a chunk's recalled entry and of each of its lines follow the frame, with these sizes.
	Chunk *openclaw.Chunk `json:"chunk,omitzero"`
	Sizes []int           `json:"sizes,omitzero"`

	End *passEnd `json:"end,omitzero"`
}

type passEnd struct {
	Through event.Time `json:"through,omitzero"` // all that was stored by then has been sent; absent if not all was
	Backup  bool       `json:"backup,omitzero"`
}

// A notice is a line to the reader of the stores.
type notice struct {
	Reset  bool             `json:"reset,omitzero"` // all the cursors follow
	Place  *openclaw.Place  `json:"place,omitzero"`
	Cursor *openclaw.Cursor `json:"cursor,omitzero"` // absent if the place has none any more
	Ready  bool             `json:"ready,omitzero"`
	Error  string           `json:"error,omitzero"`
}

// writeChunk writes c as one frame or more, each within the limits. It uses c up.
func writeChunk(w *bufio.Writer, c *openclaw.Chunk) error {
	if _, err := entryCost(c.Recall); err != nil {
		c.Recall = nil // it became a gap when it was read
	}
	data := [][]byte{c.Recall}
	for i := range c.Lines {
		line := &c.Lines[i]
		if _, err := entryCost(line.Data); err != nil {
			line.Data, line.Fault = nil, openclaw.TooLarge(err)
		}
		data, line.Data = append(data, line.Data), nil
	}
	c.Recall = nil
	c.Clip()
	return writeFrames(w, c, data)
}

func writeFrames(w *bufio.Writer, c *openclaw.Chunk, data [][]byte) error {
	f := frame{Chunk: c}
	data = data[:1+len(c.Lines)]
	for _, entry := range data {
		f.Sizes = append(f.Sizes, len(entry))
	}
	line, err := json.Marshal(f, event.Lenient)
	if err != nil {
		return err
	}
	line = append(line, '\n')
	if _, why := entryCost(line); why != nil {
		for _, smaller := range c.Smaller(why) {
			if err := writeFrames(w, smaller, data); err != nil {
				return err
			}
		}
		return nil
	}
	_, err = new(append(net.Buffers{line}, data...)).WriteTo(w)
	return err
}

// entryCost estimates the memory that a JSON text takes once it is parsed, if it is within an envelope's limits.
func entryCost(text []byte) (int64, error) {
	if len(text) > maxEnvelope {
		return 0, errTooLong
	}
	values, err := countValues(text)
	return int64(costOfLine + costOfByte*len(text) + costOfValue*values), err
}

// nextFrame reads a frame, with its chunk's entries parsed. Unless it fails, the caller calls release, once.
func (r *lineReader) nextFrame() (f frame, chunk openclaw.Parsed, release func(), err error) {
	var line rawLine
	line.text, err = r.lines.ReadSlice('\n')
	r.long <- struct{}{} // until what follows is in the budget
	defer func() { <-r.long }()
	if errors.Is(err, bufio.ErrBufferFull) {
		line, err = r.finishLong(line.text)
	}
	if err != nil {
		return f, chunk, nil, err
	}
	cost, err := entryCost(line.text)
	if line.err != nil || err != nil || json.Unmarshal(line.text, &f, event.Lenient) != nil {
		return f, chunk, nil, errNoChunk
	}
	if f.Chunk == nil {
		return f, chunk, func() {}, nil
	}
	entriesCost, err := r.readEntries(f.Chunk, f.Sizes)
	if err != nil {
		return f, chunk, nil, err
	}
	f.Chunk.Clip()
	release = r.reserve(cost + entriesCost)
	if err = guarded(func() { chunk = f.Chunk.Parse() }); err != nil {
		release()
	}
	return f, chunk, release, err
}

// readEntries fills c with the bytes that follow its frame, and returns their cost.
func (r *lineReader) readEntries(c *openclaw.Chunk, sizes []int) (cost int64, err error) {
	if len(sizes) != 1+len(c.Lines) || len(c.Lines) > openclaw.MaxChunkLines {
		return 0, errNoChunk
	}
	total := 0
	for i, size := range sizes {
		// A reader ends a chunk with the line that fills it.
		if size < 0 || size > maxEnvelope || i > 0 && total-sizes[0] >= openclaw.ChunkSize {
			return 0, errNoChunk
		}
		total += size
	}
	defer time.AfterFunc(longLineTimeout, func() { r.conn.Close() }).Stop()
	all := make([]byte, total)
	if _, err := io.ReadFull(r.lines, all); err != nil {
		return 0, err
	}
	for i, size := range sizes {
		entry := all[:size:size]
		all = all[size:]
		own, err := entryCost(entry)
		if cost += own; err != nil {
			return 0, fmt.Errorf("an entry is refused: %w", err)
		}
		if i > 0 {
			c.Lines[i-1].Data = entry
		} else if c.Recall = nil; size > 0 {
			c.Recall = entry
		}
	}
	return cost, nil
}

// guarded runs work on input that is not trusted.
func guarded(work func()) (err error) {
	defer func() {
		if recover() != nil {
			err = errPanic
		}
	}()
	work()
	return nil
}
