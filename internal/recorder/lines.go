package recorder

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/clawtrail/clawtrail/internal/openclaw"
)

// The limits on envelopes, as in docs/protocol.md.
const (
	maxEnvelope     = 16 << 20
	maxNesting      = 128
	maxValues       = 100_000
	lineBuffer      = 256 << 10 // for each connection; a longer line waits its turn
	longLineTimeout = 10 * time.Second
	stepEnvelopes   = 4096
)

// The memory that envelopes take from when they are parsed until they are committed, by estimate.
const (
	sharedBudget = 64 << 20
	costOfByte   = 4
	costOfValue  = 256
	costOfLine   = 2048
)

var (
	errTooLong = fmt.Errorf("it is longer than %d MiB", maxEnvelope>>20)
	errTooDeep = fmt.Errorf("it is nested more than %d deep", maxNesting)
	errTooMany = fmt.Errorf("it has more than %d values", maxValues)
)

// A budget bounds the memory of all connections together.
type budget struct {
	long   chan struct{} // held by the one connection that is reading a long line
	parsed *semaphore.Weighted
}

func newBudget() budget { return budget{make(chan struct{}, 1), semaphore.NewWeighted(sharedBudget)} }

// reserve waits for cost to fit, and returns the function that gives it back.
func (b budget) reserve(cost int64) (release func()) {
	cost = min(cost, sharedBudget)
	_ = b.parsed.Acquire(context.Background(), cost) // others hold theirs only until a commit
	return func() { b.parsed.Release(cost) }
}

// A lineReader reads one connection's envelopes within a budget.
type lineReader struct {
	budget
	conn  io.Closer
	lines *bufio.Reader
	see   func(line []byte) // gets each line that is within the limits
}

type rawLine struct {
	text []byte
	err  error // why it is refused
}

// next waits for one envelope, and returns it with all that have arrived behind it.
// The caller calls release, once, when it has finished with them.
func (r *lineReader) next() (envelopes []received, release func(), err error) {
	var first rawLine
	if first.text, err = r.lines.ReadSlice('\n'); errors.Is(err, bufio.ErrBufferFull) {
		r.long <- struct{}{}
		defer func() { <-r.long }()
		first, err = r.finishLong(first.text)
	}
	if err != nil {
		return nil, nil, err
	}
	// These stay valid, since nothing more is read into the buffer.
	raw := []rawLine{first}
	for buffered, _ := r.lines.Peek(r.lines.Buffered()); len(raw) < stepEnvelopes; {
		end := bytes.IndexByte(buffered, '\n') + 1
		if end == 0 {
			break
		}
		raw, buffered = append(raw, rawLine{text: buffered[:end]}), buffered[end:]
		_, _ = r.lines.Discard(end) // it is buffered
	}
	var cost int64
	for i := range raw {
		if line := &raw[i]; line.err == nil {
			var values int
			if values, line.err = countValues(line.text); line.err == nil {
				cost += int64(costOfByte*len(line.text) + costOfValue*values)
			}
		}
	}
	release = r.reserve(cost + int64(costOfLine*len(raw)))
	for _, line := range raw {
		if line.err != nil {
			envelopes = append(envelopes, received{new(openclaw.Envelope), line.err})
		} else if len(bytes.TrimSpace(line.text)) > 0 {
			r.see(line.text)
			envelope, err := openclaw.ParseEnvelope(line.text)
			envelopes = append(envelopes, received{envelope, err})
		}
	}
	return envelopes, release, nil
}

// finishLong reads the rest of a line that does not fit the buffer. Past the limit it keeps none of it.
func (r *lineReader) finishLong(piece []byte) (rawLine, error) {
	defer time.AfterFunc(longLineTimeout, func() { r.conn.Close() }).Stop()
	var pieces [][]byte
	size, err := 0, bufio.ErrBufferFull
	for ; errors.Is(err, bufio.ErrBufferFull); piece, err = r.lines.ReadSlice('\n') {
		if size += len(piece); size > maxEnvelope {
			pieces = nil
		} else {
			pieces = append(pieces, bytes.Clone(piece))
		}
	}
	if err != nil || size+len(piece) > maxEnvelope {
		return rawLine{err: errTooLong}, err
	}
	return rawLine{text: bytes.Join(append(pieces, piece), nil)}, nil
}

// countValues returns at least the number of values inside a JSON text, and checks that and its nesting.
func countValues(text []byte) (int, error) {
	opens := bytes.Count(text, []byte("{")) + bytes.Count(text, []byte("["))
	if most := opens + bytes.Count(text, []byte(",")); opens <= maxNesting && most <= maxValues {
		return most, nil // even with those in strings
	}
	values, depth, quoted := 0, 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\':
			i++
		case quoted:
		case c == '}' || c == ']':
			depth--
		case c == '{' || c == '[':
			if depth++; depth > maxNesting {
				return 0, errTooDeep
			}
			fallthrough
		case c == ',':
			if values++; values > maxValues {
				return 0, errTooMany
			}
		}
	}
	return values, nil
}
