package report

import (
	"bytes"
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/goccy/go-json/v2"
	"golang.org/x/sync/errgroup"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

var lineBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// WriteJSON writes events as JSON lines that a terminal can only display, encoding them on all cores.
func WriteJSON(w io.Writer, events []ledger.Found) error {
	const share = 128
	for part := range slices.Chunk(events, share*runtime.GOMAXPROCS(0)) {
		var group errgroup.Group
		var texts []*bytes.Buffer
		for some := range slices.Chunk(part, share) {
			text := lineBuffers.Get().(*bytes.Buffer)
			texts = append(texts, text)
			group.Go(func() error { return encodeLines(text, some) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for _, text := range texts {
			if _, err := text.WriteTo(w); err != nil {
				return err
			}
			lineBuffers.Put(text)
		}
	}
	return nil
}

func encodeLines(text *bytes.Buffer, events []ledger.Found) error {
	for _, found := range events {
		start := text.Len()
		if err := json.MarshalWrite(text, found.Event, event.Lenient); err != nil {
			return err
		}
		if safe := event.SafeJSON(text.Bytes()[start:]); start+len(safe) != text.Len() {
			text.Truncate(start)
			text.Write(safe)
		}
		text.WriteByte('\n')
	}
	return nil
}
