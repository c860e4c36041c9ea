package forward

import (
	"bytes"
	"fmt"

	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/fleet"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// The actions that exist only in sinks.
const (
	Amended      event.Action = "event.amended"
	Checkpointed event.Action = "ledger.checkpoint"
)

// Item is a record on its way to a sink, or a checkpoint. Its Event is never
// nil, and is under the sink's content mode. That of an amendment, which has
// Amends, is the whole merged event under the event's own id. An erasure is an
// amendment that also has Erases, and holds what is left of the event.
type Item struct {
	ledger.Record
	Gateway    string      // the ledger's name, which its checkpoints bear
	Checkpoint *Checkpoint // such an item has no sequence number
	// Unsent marks an erasure that came before the sink got the event.
	Unsent bool

	// Only for a fleet.
	standing    ledger.Standing
	confirmedBy int64       // the later record on whose account it goes again
	bulk        *fleet.Bulk // of the batch that it starts
}

// Checkpoint is the ledger's signed word on its first Size records.
type Checkpoint struct {
	Size int64  `json:"size"`
	Note string `json:"note"`
}

// Line is an item as a sink that can only append gets it.
type Line struct {
	*event.Event

	Gateway    event.Ref   `json:"gateway"`
	Amends     *Amendment  `json:"amends,omitzero"`
	Checkpoint *Checkpoint `json:"checkpoint,omitzero"`
}

// Amendment names the event of which an event.amended is the new version.
type Amendment struct {
	ID       event.ID     `json:"id"`
	Action   event.Action `json:"action"`
	Replaces event.ID     `json:"replaces,omitzero"` // a provisional id under which it was sent before
	Erases   bool         `json:"erases,omitzero"`   // the earlier versions hold something that was erased
}

// Line returns item so that each action and each token is counted once.
func (item *Item) Line() Line {
	line := Line{Event: item.Event, Gateway: event.Ref{ID: item.Gateway}, Checkpoint: item.Checkpoint}
	if len(item.Amends) > 0 && !item.Unsent {
		e := *item.Event
		line.Event, line.Amends = &e, &Amendment{e.Info.ID, e.Info.Action, e.Info.Replaces, len(item.Erases) > 0}
		// The time tells apart records that have one number, before and after a restore.
		e.Info.ID = e.Info.ID.Part(fmt.Sprint(Amended, item.Sequence, int64(item.Recorded)))
		e.Info.Action, e.Info.Category, e.Info.Replaces = Amended, Amended.Category(), event.ID{}
		e.GenAI.Usage = nil
	}
	return line
}

// appendJSON appends value as one line, which a terminal can only display.
func appendJSON(b []byte, value any) ([]byte, error) {
	buffer := bytes.NewBuffer(b)
	err := json.MarshalWrite(buffer, value, event.Lenient)
	all := buffer.Bytes()
	if safe := event.SafeJSON(all[len(b):]); len(b)+len(safe) != len(all) {
		all = append(all[:len(b)], safe...)
	}
	return all, err
}

// jsonLines encodes each item as a line of JSON.
type jsonLines struct{}

func (jsonLines) Encode(b []byte, item *Item) ([]byte, error) {
	b, err := appendJSON(b, new(item.Line()))
	return append(b, '\n'), err
}
