package fleet

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"reflect"
	"strings"
	"unicode"

	"github.com/goccy/go-json/jsontext"
	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// A document is an event as the cluster holds it.
type document struct {
	event.Event

	Verbatim verbatim `json:"verbatim,omitzero"`
	Index    listing  `json:"index"`
}

// verbatim holds an event's recorded JSON as strings, since OpenSearch refuses some of it, such as a repeated name.
type verbatim struct {
	Arguments string `json:"arguments,omitzero"`
	Raw       string `json:"raw,omitzero"`
}

// A place is where a document stands among the others.
type place struct {
	Position int64 `json:"position"` // of the record that holds this version
	Order    int64 `json:"order"`    // among the events of one millisecond, whichever their gateway
	Content  bool  `json:"content"`  // the sink sent what text the ledger had
}

// A listing holds what queries ask of an event, where no field of the event's says just that.
type listing struct {
	place

	Scope   string           `json:"scope"`  // a ledger.Scope without its session, in JSON
	Totals  map[string]int64 `json:"totals"` // those of a ledger.Totals that are not zero
	Sources uint8            `json:"sources"`
	Short   []string         `json:"short"`
	Asker   string           `json:"asker,omitzero"`
	Senders []string         `json:"senders,omitzero"`
	Channel string           `json:"channel,omitzero"`
	Chats   []string         `json:"chats,omitzero"`
	Models  []string         `json:"models,omitzero"`
	Paths   []string         `json:"paths,omitzero"`
	Text    string           `json:"text,omitzero"`
}

var compact = json.JoinOptions(event.Lenient, json.OmitZeroStructFields(true))

func newDocument(e *event.Event, at place) (*document, error) {
	slice := ledger.SliceOf(e)
	s := slice.Scope
	s.Session, s.SessionKey = "", ""
	scope, err := json.Marshal(s, compact)
	d := &document{Event: *e, Index: listing{
		place: at, Scope: string(scope), Totals: map[string]int64{}, Sources: uint8(e.Evidence.Sources),
		Short: []string{e.Info.ID.Short()}, Asker: s.Sender, Channel: s.Channel,
	}}
	l := &d.Index
	for i, totals := 0, reflect.ValueOf(&slice.Totals).Elem(); i < len(sums); i++ {
		if n := totals.Field(i).Int(); n != 0 {
			l.Totals[sums[i].Name] = n
		}
	}
	if !e.Info.Replaces.IsZero() {
		l.Short = append(l.Short, e.Info.Replaces.Short())
	}
	if s.Sender != "" {
		l.Senders = []string{s.Sender, s.Sender[strings.Index(s.Sender, ":")+1:]}
	}
	if s.Chat != "" {
		l.Chats = []string{s.Chat, s.Channel + ":" + s.Chat}
	}
	if s.Model != "" {
		l.Models = []string{s.Model, s.Provider + "/" + s.Model}
	}
	if at.Content && err == nil {
		l.Paths = ledger.PathsOf(e)
		l.Text, err = textOf(*e)
	}
	call := &d.GenAI.Tool.Call
	d.Verbatim, call.Arguments, d.Raw.OpenClaw = verbatim{string(call.Arguments), string(d.Raw.OpenClaw)}, nil, nil
	return d, err
}

// A hit is what is read back of a document.
type hit struct {
	Version int64 `json:"_version"`
	Source  struct {
		*event.Event

		Verbatim verbatim `json:"verbatim"`
		Index    place    `json:"index"`
	} `json:"_source"`
}

func (h *hit) found() ledger.Found {
	e, kept := h.Source.Event, h.Source.Verbatim
	if kept.Arguments != "" {
		e.GenAI.Tool.Call.Arguments = jsontext.Value(kept.Arguments)
	}
	if kept.Raw != "" {
		e.Raw.OpenClaw = jsontext.Value(kept.Raw)
	}
	return ledger.Found{Event: e, Cursor: ledger.Cursor{Time: e.Time, First: h.Source.Index.Order}}
}

// orderOf puts a gateway's events in the order of their first versions, far from any other gateway's.
func orderOf(gateway string, first int64) int64 {
	sum := sha256.Sum256([]byte(gateway))
	return int64(binary.BigEndian.Uint64(sum[:])) + first
}

// gram is the length of the pieces in which text is indexed. A phrase of them is an exact substring.
const gram = 3

// textOf returns each string value of e that a search of its ledger would see, folded.
// Behind each come NULs, so that its last characters start a piece too.
func textOf(e event.Event) (string, error) {
	// These are not recorded, but filled in by Complete.
	e.Vendor, e.Product, e.SchemaVersion, e.Gateway = "", "", "", event.Gateway{}
	e.Info.Kind, e.Info.Category, e.Info.Fidelity, e.Harness.Name, e.Harness.Method = "", "", "", "", ""
	if e.Severity == event.SeverityInfo {
		e.Severity = ""
	}
	if e.Evidence.Attestation == event.Native {
		e.Evidence.Attestation = ""
	}
	if e.Evidence.Confidence == event.ConfidenceExact {
		e.Evidence.Confidence = ""
	}
	data, err := json.Marshal(&e, event.Lenient)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	seen := map[string]bool{}
	for dec := jsontext.NewDecoder(bytes.NewBuffer(data), event.Lenient); ; {
		token, err := dec.ReadToken()
		if errors.Is(err, io.EOF) {
			return text.String(), nil
		} else if err != nil {
			return "", err
		}
		if parent, n := dec.StackIndex(dec.StackDepth()); token.Kind() != '"' || parent == '{' && n%2 == 1 {
			continue
		}
		if value := token.String(); !seen[value] {
			seen[value] = true
			text.WriteString(fold(value))
			text.WriteString("\x00\x00")
		}
	}
}

// fold gives all the forms of a letter one spelling.
func fold(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.SimpleFold(r) == r { // such as the dotless i, whose upper case belongs to another letter
			return r
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, text)
}
