package fleet

import (
	"bytes"
	"strings"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// Writer keeps one gateway's part of a fleet. The methods that encode may run beside the others.
type Writer struct {
	cluster *Cluster
	gateway event.Gateway
	content bool
	epochs  epochs

	installed bool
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
