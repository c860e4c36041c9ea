package fleet

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/goccy/go-json/jsontext"
	"github.com/goccy/go-json/v2"
	"github.com/klauspost/compress/gzip"
	"github.com/tidwall/gjson"

	"github.com/clawtrail/clawtrail/internal/event"
)

// Items for which the cluster is too busy go again this often, after a pause that doubles.
const (
	busyRetries = 5
	busyPause   = 100 * time.Millisecond
)

// Send delivers b, and returns by their index the encodings that the cluster will never take. After an error all must come again.
func (w *Writer) Send(ctx context.Context, b *Bulk) (refused map[int]*AnswerError, err error) {
	if !w.installed {
		if err := w.cluster.install(ctx); err != nil {
			return nil, w.cluster.explain(err)
		}
		w.installed = true
	}
	if refused, err = w.bulk(ctx, b); err != nil {
		return nil, w.cluster.explain(err)
	}
	return refused, nil
}

// A pending operation is its line, followed by its document's if it has one.
type pending struct {
	encoding int
	lines    []byte
}

// Bulk is a request that is ready to go.
type Bulk struct {
	operations []pending
	body       []byte
}

// Pack makes one request of a [Writer]'s encodings. It may run while another is on its way.
func Pack(encodings [][]byte) *Bulk {
	var operations []pending
	for i, rest := range encodings {
		for len(rest) > 0 {
			end := bytes.IndexByte(rest, '\n') + 1
			if !bytes.HasPrefix(rest, []byte(`{"delete"`)) {
				end += bytes.IndexByte(rest[end:], '\n') + 1
			}
			operations, rest = append(operations, pending{i, rest[:end]}), rest[end:]
		}
	}
	return pack(operations)
}

func pack(operations []pending) *Bulk {
	var body bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&body, gzip.BestSpeed) // the level is valid
	for _, o := range operations {
		_, _ = zipper.Write(o.lines) // memory takes every write
	}
	zipper.Close()
	return &Bulk{operations, body.Bytes()}
}

func (w *Writer) bulk(ctx context.Context, b *Bulk) (map[int]*AnswerError, error) {
	refused := map[int]*AnswerError{}
	for try := 0; ; try++ {
		faults, err := w.post(ctx, b)
		if err != nil {
			return nil, err
		}
		var again []pending
		for i, fault := range faults {
			switch {
			case fault == nil, fault.Status == http.StatusConflict: // a later version is there
			case fault.blamesDocument():
				refused[b.operations[i].encoding] = fault
			case fault.Status == http.StatusTooManyRequests && try < busyRetries:
				again = append(again, b.operations[i])
			default:
				return nil, &itemError{fault}
			}
		}
		if len(again) == 0 {
			return refused, nil
		}
		b = pack(again)
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(busyPause << try):
		}
	}
}

// blamesDocument tells a document's fault from the cluster's, such as a closed index, which has the same status.
func (e *AnswerError) blamesDocument() bool {
	return e.Type == "mapper_parsing_exception" || e.Type == "illegal_argument_exception" && strings.HasPrefix(e.Reason, "bytes can be at most")
}

// An itemError is the failure of an item that was not to blame for it.
type itemError struct{ cause *AnswerError }

func (e *itemError) Error() string {
	return fmt.Sprintf("the cluster did not take an event (status %d): %v", e.cause.Status, e.cause)
}

// post makes one request, and returns the fault of each operation, if it had one.
func (w *Writer) post(ctx context.Context, b *Bulk) (faults []*AnswerError, err error) {
	text, err := w.cluster.send(ctx, http.MethodPost, "_bulk?timeout=30s&filter_path=items.*.status,items.*.error",
		http.Header{"Content-Type": {"application/x-ndjson"}, "Content-Encoding": {"gzip"}}, b.body)
	if err != nil {
		return nil, err
	}
	type outcome struct {
		Status int            `json:"status"`
		Error  jsontext.Value `json:"error"`
	}
	var answer struct {
		Items []struct {
			Index  outcome `json:"index"`
			Delete outcome `json:"delete"`
		} `json:"items"`
	}
	if json.Unmarshal(text, &answer, event.Lenient) != nil || len(answer.Items) != len(b.operations) {
		return nil, errNotOpenSearch
	}
	faults = make([]*AnswerError, len(b.operations))
	for i, item := range answer.Items {
		for _, o := range [...]outcome{item.Index, item.Delete} {
			if o.Error != nil {
				faults[i] = answerError(o.Status, gjson.ParseBytes(o.Error))
			}
		}
	}
	return faults, nil
}
