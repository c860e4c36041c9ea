package fleet

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/gzip"
	"github.com/tidwall/gjson"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// Items for which the cluster is too busy go again this often, after a pause that doubles.
const (
	busyRetries = 5
	busyPause   = 100 * time.Millisecond
)

// Writer keeps one gateway's part of a fleet. The methods that encode may run beside the others.
type Writer struct {
	cluster *Cluster
	gateway event.Gateway
	content bool
	epochs  epochs

	installed bool
	zipper    *gzip.Writer
	owed      removal
}

// Writer returns the writer for a gateway whose ledger has these epochs. With content, its events come with their text.
func (c *Cluster) Writer(gateway event.Gateway, content bool, ledgerEpochs []ledger.Epoch) *Writer {
	return &Writer{cluster: c, gateway: gateway, content: content, epochs: ledgerEpochs}
}

// A target is the line of a bulk request that names a document.
type target struct {
	Index       string `json:"_index"`
	ID          string `json:"_id"`
	Routing     string `json:"routing,omitzero"` // a gateway's bulk requests then go to one shard of each index
	Version     int64  `json:"version,omitzero"`
	VersionType string `json:"version_type,omitzero"`
}

type operation struct {
	Index  target `json:"index,omitzero"`
	Delete target `json:"delete,omitzero"`
}

// target finds an event's document by its id alone. An amendment may change an event's
// time, but not the time in its id, so every version of it goes to the same index.
func (w *Writer) target(id event.ID, version int64) target {
	return target{w.cluster.monthly(eventsIndex, id.Anchor()), w.key() + "/" + id.String(), w.key(), version, "external_gte"}
}

func (w *Writer) key() string { return strings.TrimPrefix(w.gateway.ID, ledgerPrefix) }

// ledgerPrefix starts the name of every ledger.
const ledgerPrefix = "clawtrail/"

func appendLines(b []byte, values ...any) ([]byte, error) {
	buffer := bytes.NewBuffer(b)
	for _, value := range values {
		if err := json.MarshalWrite(buffer, value, event.Lenient); err != nil {
			return b, err
		}
		buffer.WriteByte('\n')
	}
	return buffer.Bytes(), nil
}

// AppendEvent encodes the operations that bring e's document up to the record with that
// sequence number, which holds or confirms e. If e has been superseded, it is not sent.
func (w *Writer) AppendEvent(b []byte, e *event.Event, now ledger.Standing, sequence int64) (_ []byte, err error) {
	version := w.epochs.position(sequence)
	if !e.Info.Replaces.IsZero() && e.Info.Replaces != e.Info.ID && sequence == e.Sequence {
		b, err = appendLines(b, operation{Delete: w.target(e.Info.Replaces, version)})
	}
	if err != nil || now.Latest != e.Sequence {
		return b, err
	}
	current := *e
	current.Gateway, current.Evidence.Sources = w.gateway, now.Sources
	current.Complete()
	at := place{w.epochs.position(e.Sequence), orderOf(w.gateway.ID, w.epochs.position(now.First)), w.content}
	return w.appendDocument(b, &current, at, version)
}

func (w *Writer) appendDocument(b []byte, e *event.Event, at place, version int64) ([]byte, error) {
	d, err := newDocument(e, at)
	if err != nil {
		return b, err
	}
	return appendLines(b, operation{Index: w.target(e.Info.ID, version)}, d)
}

// AppendCheckpoint encodes a checkpoint of size records, which is also the gateway's sign of life.
func (w *Writer) AppendCheckpoint(b []byte, e *event.Event, size int64, note string) ([]byte, error) {
	id := w.key() + "/" + e.Info.ID.String()
	word := &word{e.Time, w.gateway, w.content, checkpoint{id, size, note}}
	return appendLines(b,
		operation{Index: target{Index: w.cluster.monthly(checkpointsIndex, e.Time), ID: id, Routing: w.key()}}, word,
		operation{Index: target{Index: w.cluster.index(gatewaysIndex), ID: w.key()}}, word)
}

// Send delivers encodings, and returns by their index those that the cluster will never take. After an error all must come again.
func (w *Writer) Send(ctx context.Context, encodings [][]byte) (refused map[int]*AnswerError, err error) {
	if !w.installed {
		if err := w.cluster.install(ctx); err != nil {
			return nil, w.cluster.explain(err)
		}
		w.installed = true
	}
	if refused, err = w.bulk(ctx, encodings); err != nil {
		return nil, w.cluster.explain(err)
	}
	return refused, nil
}

// A pending operation is its line, followed by its document's if it has one.
type pending struct {
	encoding int
	lines    []byte
}

func split(encodings [][]byte) (operations []pending) {
	for i, rest := range encodings {
		for len(rest) > 0 {
			end := bytes.IndexByte(rest, '\n') + 1
			if !bytes.HasPrefix(rest, []byte(`{"delete"`)) {
				end += bytes.IndexByte(rest[end:], '\n') + 1
			}
			operations, rest = append(operations, pending{i, rest[:end]}), rest[end:]
		}
	}
	return operations
}

func (w *Writer) bulk(ctx context.Context, encodings [][]byte) (map[int]*AnswerError, error) {
	refused := map[int]*AnswerError{}
	for try, operations := 0, split(encodings); ; try++ {
		faults, err := w.post(ctx, operations)
		if err != nil {
			return nil, err
		}
		var again []pending
		for i, fault := range faults {
			switch {
			case fault == nil, fault.Status == http.StatusConflict: // a later version is there
			case fault.blamesDocument():
				refused[operations[i].encoding] = fault
			case fault.Status == http.StatusTooManyRequests && try < busyRetries:
				again = append(again, operations[i])
			default:
				return nil, &itemError{fault}
			}
		}
		if operations = again; len(again) == 0 {
			return refused, nil
		}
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

// post makes one bulk request. If any operation failed, it returns what became of each.
func (w *Writer) post(ctx context.Context, operations []pending) (faults []*AnswerError, err error) {
	var body bytes.Buffer
	if w.zipper == nil {
		w.zipper, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	}
	w.zipper.Reset(&body)
	for _, o := range operations {
		_, _ = w.zipper.Write(o.lines) // memory takes every write
	}
	w.zipper.Close()
	text, err := w.cluster.send(ctx, http.MethodPost, "_bulk?timeout=30s&filter_path=items.*.status,items.*.error",
		http.Header{"Content-Type": {"application/x-ndjson"}, "Content-Encoding": {"gzip"}}, body.Bytes())
	if err != nil {
		return nil, err
	}
	type outcome struct {
		Status int            `json:"status"`
		Error  jsontext.Value `json:"error"`
	}
	var answer struct {
		Items []map[string]outcome `json:"items"`
	}
	if json.Unmarshal(text, &answer, event.Lenient) != nil || len(answer.Items) != len(operations) {
		return nil, errNotOpenSearch
	}
	faults = make([]*AnswerError, len(operations))
	for i, item := range answer.Items {
		for _, o := range item {
			if o.Error != nil {
				faults[i] = answerError(o.Status, gjson.ParseBytes(o.Error))
			}
		}
	}
	return faults, nil
}
