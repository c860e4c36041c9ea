package redact

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-json/jsontext"
	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
)

const (
	stringLimit = 16 << 10
	eventLimit  = 64 << 10
	// nestingLimit leaves room for what sinks and bundles put round JSON, within any reader's own limit.
	nestingLimit = 128
	// shortest is the size below which no string is cut to make an event fit.
	shortest = 64
	// headroom is left for what the ledger adds, such as the sequence number.
	headroom = 256
)

// cutMark begins what stands in place of the middle of a long text.
const cutMark = "...[truncated "

// cut returns s in at most limit bytes: its head, a marker and its tail.
func cut(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	const markerSize = 40
	keep := (limit - markerSize) / 2
	head := keep
	// Half of a masked value would read as a new secret, so a space nearby is a better place.
	if from := max(0, head-48); strings.Contains(upTo(s[from:], 80), Mask) {
		head = from + strings.LastIndexAny(s[from:head], " \n") + 1
	}
	tail := len(s) - keep
	for range utf8.UTFMax - 1 {
		if head > 0 && !utf8.RuneStart(s[head]) {
			head--
		}
		if !utf8.RuneStart(s[tail]) {
			tail++
		}
	}
	return s[:head] + " " + cutMark + strconv.Itoa(tail-head) + " bytes]... " + s[tail:]
}

// mayExceedLimit is a quick test that is true of every event over the limit.
func mayExceedLimit(e *event.Event, fields []piece) bool {
	const (
		keysAndNumbers = 6 << 10
		perField       = 32
		worstEscape    = 6
	)
	size := keysAndNumbers + perField*len(fields) + jsonBound(e.GenAI.Tool.Call.Arguments) + jsonBound(e.Raw.OpenClaw)
	for _, m := range e.GenAI.Output.Messages {
		size += perField * (1 + len(m.Parts))
	}
	size += perField * len(e.Sender.Candidates)
	if e.Approval != nil {
		size += perField * len(e.Approval.By.Candidates)
	}
	for i := range fields {
		switch p := &fields[i]; {
		case p.role != prose: // Complete repeats some of these
			size += 2 * worstEscape * len(p.text)
		case len(p.text) < 6<<10:
			size += worstEscape * len(p.text)
		default:
			size += encodedBound(p.text)
		}
	}
	return size > eventLimit
}

// jsonBound allows for broken UTF-8, each byte of which is encoded as three.
func jsonBound(v jsontext.Value) int {
	if utf8.Valid(v) {
		return len(v)
	}
	return 3 * len(v)
}

// encodedWidth holds the most bytes that each byte takes in a JSON string.
var encodedWidth = func() (width [256]uint8) {
	for c := range width {
		switch {
		case c == '"', c == '\\', c == '\n', c == '\r', c == '\t':
			width[c] = 2
		case c < ' ':
			width[c] = 6
		case c >= utf8.RuneSelf:
			width[c] = 3
		default:
			width[c] = 1
		}
	}
	return width
}()

func encodedBound(s string) int {
	n := 0
	for i := range len(s) {
		n += int(encodedWidth[s[i]])
	}
	return n
}

// excess returns by how many bytes e is too long, as a reader gets it.
func excess(e *event.Event) int {
	whole := *e
	whole.Complete()
	encoded, _ := json.Marshal(&whole, event.Lenient) // appendJSON has replaced what is not JSON
	return len(encoded) + headroom - eventLimit
}

// fit shortens e to the limit for an event, giving up the least telling parts first.
func fit(e *event.Event) {
	over := excess(e)
	if over <= 0 {
		return
	}
	e.Truncated = true
	if len(e.Raw.OpenClaw) > 0 {
		e.Raw.OpenClaw = nil
		over = excess(e)
	}
	// shrink calls cutTo with ever lower limits until the event fits.
	shrink := func(size int, cutTo func(limit int)) {
		for limit := min(size, 2*stringLimit); over > 0 && limit > shortest; over = excess(e) {
			limit = max(shortest, limit/2, limit-over-shortest)
			cutTo(limit)
		}
	}
	shrinkText := func(field *string) {
		whole := *field
		shrink(len(whole), func(limit int) { *field = cut(whole, limit) })
	}
	call := &e.GenAI.Tool.Call
	shrinkText(&call.Result)
	shrinkText(&e.Command.Output)
	arguments := call.Arguments
	shrink(len(arguments), func(limit int) { call.Arguments = cutJSON(arguments, limit) })
	shrinkText(&e.File.Diff)
	output := e.GenAI.Output
	shrink(outputSize(output), func(limit int) { e.GenAI.Output = cutOutput(output, limit) })
	shrinkText(&e.Error.Message)
	shrinkText(&e.Prompt.Text)
	shrink(note.limit(), func(limit int) { cutShortFields(e, limit) })
	e.Tool.Command = "" // Complete restores it
	shrinkText(&e.Command.Command)
}

// cutJSON shortens v's strings to fit about limit bytes. Where v has too many
// of them, it becomes an object that holds the head and tail of its text.
func cutJSON(v jsontext.Value, limit int) jsontext.Value {
	for each := limit / 2; each >= 4*shortest; each /= 2 {
		pieces := appendJSON(nil, v)
		for i := range pieces {
			pieces[i].cut(each)
		}
		if short := rewriteJSON(v, pieces); len(short) <= limit {
			return short
		}
	}
	return append(appendQuoted([]byte(`{"truncated":`), cut(string(v), limit)), '}')
}

func outputSize(o event.Output) int {
	size := 0
	for _, m := range o.Messages {
		size += shortest
		for _, p := range m.Parts {
			size += shortest + len(p.Content)
		}
	}
	return size
}

// cutOutput joins all parts into one, of the type of the first.
func cutOutput(o event.Output, limit int) event.Output {
	partType := "text"
	if parts := o.Messages[0].Parts; len(parts) > 0 {
		partType = parts[0].Type
	}
	return event.Said(partType, cut(o.Text(), limit))
}

func cutShortFields(e *event.Event, limit int) {
	most := limit / 16
	e.Sender.Candidates = e.Sender.Candidates[:min(most, len(e.Sender.Candidates))]
	if a := e.Approval; a != nil {
		a.By.Candidates = a.By.Candidates[:min(most, len(a.By.Candidates))]
	}
	eachString(e, func(r role, field *string) {
		if r != script {
			*field = cut(*field, limit)
		}
	})
}
