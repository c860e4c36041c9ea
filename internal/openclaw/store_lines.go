package openclaw

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/goccy/go-json/jsontext"
	"github.com/goccy/go-json/v2"
	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"

	"github.com/clawtrail/clawtrail/internal/event"
)

const lineBuffer = 64 << 10

var (
	byteOrderMark = []byte("\ufeff")
	faultTooLong  = Fault{gapTooLong, fmt.Sprintf("it is longer than the limit of %d MiB", maxLine>>20)}
)

// A transcriptReader cuts JSONL into chunks.
type transcriptReader struct {
	*pass
	chunk *Chunk   // being filled
	at    Position // after its last line
	stamp string
	final bool // no more will be written

	// describe is called once, with the session's id if the header or the cursor gives it.
	describe func(session string) (id string, hints *Hints)
	check    func(offset int64) string // nil if reading cannot be resumed
}

// readArchive reads a transcript that never changes, from its start.
func (r *transcriptReader) readArchive(in io.Reader, compressed bool) error {
	r.final = true
	if !compressed {
		return r.read(in)
	}
	if r.archive == nil { // without goroutines, it needs no closing
		r.archive, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxLine)) // constant options cannot fail
	}
	if err := r.archive.Reset(in); err != nil {
		return err
	}
	return r.read(r.archive)
}

// read goes on from r.at, which is where in starts.
func (r *transcriptReader) read(in io.Reader) error {
	r.chunk.Restart, r.at.Stamp, r.at.Failure = r.at.Next == 0, "", Fault{}
	if r.lines == nil {
		r.lines = bufio.NewReaderSize(nil, lineBuffer)
	}
	lines, size := r.lines, 0
	lines.Reset(in)
	for more, end := true, lineEnd(lines); more; {
		data, length, err := r.chunk.nextLine(lines, end)
		line := Line{At: r.at.Next, Number: r.at.Lines + 1, Data: bytes.TrimSpace(bytes.TrimPrefix(data, byteOrderMark))}
		if length > maxLine {
			line.Fault = faultTooLong
		}
		switch {
		case err == nil:
			r.at.Lines++
		case !errors.Is(err, io.EOF) && r.check != nil:
			r.flush(false)
			return err
		case !errors.Is(err, io.EOF):
			line = Line{Number: line.Number, Fault: Fault{gapCorrupt, "the archive is damaged from here on: " + err.Error()}}
		case length == 0 || jsontext.Value(line.Data).IsValid(event.Lenient): // only its line end is missing
		case r.final:
			length = 0 // a gap, and yet read again should it grow
		default:
			line, length, r.stamp = Line{}, 0, ""
		}
		r.at.Next += length
		if line.Data = unwrapCold(line.Data); len(line.Data) > 0 || line.Fault.Reason != "" {
			r.chunk.Lines, size = append(r.chunk.Lines, line), size+max(len(line.Data), 256)
		}
		if more = err == nil; !more || size >= ChunkSize {
			more, size = r.flush(!more) && more, 0
		}
	}
	return nil
}

// flush reports whether the pass goes on.
func (r *transcriptReader) flush(last bool) bool {
	c := r.chunk
	r.chunk = &Chunk{Place: c.Place, Whole: c.Whole, Retired: c.Retired}
	if r.describe != nil {
		if c.Restart && len(c.Lines) > 0 && gjson.GetBytes(c.Lines[0].Data, "type").Str == "session" {
			r.at.Session = gjson.GetBytes(c.Lines[0].Data, "id").String()
		}
		r.at.Session, c.Hints = r.describe(r.at.Session)
		r.describe = nil
	}
	if r.check != nil {
		r.at.Check = r.check(r.at.Next)
	}
	if c.Position = r.at; last {
		c.Position.Stamp = r.stamp
	} else {
		c.Whole, c.Retired = false, Ending{}
	}
	if saved := r.cursors[c.Place.Store][c.Place.Name]; c.Hints != nil && len(c.Lines) == 0 &&
		saved.Next == r.at.Next && saved.Stamp == c.Position.Stamp && saved.Failure == (Fault{}) {
		return true // a torn line is still waiting
	}
	return r.send(c)
}

// lineEnd returns the byte that ends r's lines: CR only if it divides the first of them, with no LF in sight.
func lineEnd(r *bufio.Reader) byte {
	head, _ := r.Peek(r.Size()) // reading meets any error again
	if bytes.IndexByte(head, '\n') < 0 && bytes.Contains(head, []byte("}\r")) {
		return '\r'
	}
	return '\n'
}

// nextLine returns a line and its length, with its end. Past maxLine it returns only the length.
func (c *Chunk) nextLine(r *bufio.Reader, end byte) (line []byte, length int64, err error) {
	var pieces [][]byte
	for {
		piece, err := r.ReadSlice(end)
		if length += int64(len(piece)); length > maxLine {
			pieces, piece = nil, nil
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			pieces = append(pieces, bytes.Clone(piece))
		case pieces == nil:
			return c.hold(func(b []byte) []byte { return append(b, piece...) }), length, err
		default:
			return bytes.Join(append(pieces, piece), nil), length, err
		}
	}
}

// unwrapCold returns the entry in a line of a cold archive, nothing for its other lines, and any other line as it is.
func unwrapCold(line []byte) []byte {
	if !bytes.HasPrefix(line, []byte(`{"kind":`)) {
		return line
	}
	var record struct {
		Type string `json:"type"`
		Kind string `json:"kind"`
		Row  struct {
			Entry string `json:"event_json"`
		} `json:"row"`
	}
	if json.Unmarshal(line, &record, event.Lenient) != nil || record.Type != "" {
		return line
	}
	if record.Kind != "event" {
		return nil
	}
	return []byte(cmp.Or(record.Row.Entry, "null"))
}
