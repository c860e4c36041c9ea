package openclaw

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/redact"
)

// A shape is an envelope with its values masked. docs/capture.md describes it.
const (
	shapeTime    = event.ValidFrom
	shapeDepth   = 12
	shapeMembers = 8 // of a list, or of an object whose names are masked
	shapeFields  = 200
)

var (
	// trustedIDs are the places where OpenClaw puts an id that names no person.
	trustedIDs = strings.Fields(`event.runId event.sessionId event.agentId event.toolCallId ctx.runId ctx.sessionId ctx.agentId`)
	// trustedObjects are those whose field names OpenClaw chooses. Anywhere else a model, a tool or a person may have.
	trustedObjects = strings.Fields(`event ctx ctx.requester ctx.inputProvenance event.metadata event.requester event.usage event.usage.cost
		event.data event.data.terminalReceipt event.data.terminalReceipt.requested event.data.terminalReceipt.effective
		event.lastAssistant event.lastAssistant.usage event.lastAssistant.usage.cost
		event.message event.message.content[] event.message.usage event.message.usage.cost event.message.provenance
		event.message.__openclaw event.message.__openclaw.transport event.message.__openclaw.senderIdentity`)
	// A tool's result is any JSON, of which only these names are OpenClaw's.
	trustedFields = strings.Fields(`event.result.content event.result.details event.result.isError event.result.content[].type event.result.content[].text`)
	keyWords      = strings.Fields(`agent main direct group channel topic thread cron run subagent slash dashboard`)

	shapeVersion = regexp.MustCompile(`^\d{4}\.\d+\.\d+(-[\w.]{1,24})?$`)
	shapeHook    = regexp.MustCompile(`^@?[a-z_]{1,40}$`)
	shapeName    = regexp.MustCompile(`^[A-Za-z_]\w{0,47}$`)
	shapeID      = regexp.MustCompile(`^[\w|-]{1,128}$`)
)

// Shape returns the line that stands for an envelope in a capture, or nil if it is not one.
func Shape(version string, line []byte) []byte {
	if !jsontext.Value(line).IsValid(event.Lenient) {
		return nil
	}
	envelope := gjson.ParseBytes(line)
	hook := envelope.Get("hook").Str
	if !shapeHook.MatchString(hook) {
		return nil
	}
	if !shapeVersion.MatchString(version) {
		version = "unknown"
	}
	out := fmt.Appendf(nil, `{"openclaw":%q,"seq":%d,"time":%d,"hook":%q`, version, int32(envelope.Get("seq").Int()), shapeTime, hook)
	for _, part := range []string{"event", "ctx"} {
		if value := envelope.Get(part); value.Exists() {
			out = appendShape(fmt.Appendf(out, ",%q:", part), part, value, shapeDepth)
		}
	}
	return append(out, "}\n"...)
}

// appendShape appends the shape of the value at path. Below a masked name, no path is trusted.
func appendShape(out []byte, path string, value gjson.Result, depth int) []byte {
	switch value.Type {
	case gjson.Null:
		return append(out, "null"...)
	case gjson.True, gjson.False:
		return append(out, "false"...)
	case gjson.Number:
		return append(out, '0')
	case gjson.String:
		return strconv.AppendQuote(out, maskedText(path, value.Str))
	default:
	}
	brackets, limit, trusted := "{}", shapeMembers, slices.Contains(trustedObjects, path)
	if value.IsArray() {
		brackets = "[]"
	} else if trusted {
		limit = shapeFields
	}
	var members []string
	value.ForEach(func(key, member gjson.Result) bool {
		if depth == 0 {
			return false
		}
		var shape []byte
		inner := path + "[]"
		if brackets == "{}" {
			name := key.Str
			if !trusted && !slices.Contains(trustedFields, path+"."+name) || !isPlain(shapeName, name) {
				name = "#" + strconv.Itoa(len(members)+1)
			}
			shape, inner = fmt.Appendf(nil, "%q:", name), path+"."+name
		}
		if shape = appendShape(shape, inner, member, depth-1); !slices.Contains(members, string(shape)) {
			members = append(members, string(shape))
		}
		return len(members) < limit
	})
	return append(append(append(out, brackets[0]), strings.Join(members, ",")...), brackets[1])
}

func isPlain(form *regexp.Regexp, s string) bool { return form.MatchString(s) && redact.String(s) == s }

func maskedText(path, s string) string {
	switch {
	case slices.Contains(trustedIDs, path) && isPlain(shapeID, s):
		return s
	case path == "event.sessionKey" || path == "ctx.sessionKey":
		// A key can hold a phone number, so only its agent and its frame are kept.
		key := parseKey(s)
		key = key[:min(len(key), shapeMembers)]
		for i, part := range key {
			if !slices.Contains(keyWords, part) && (i != 1 || !isPlain(shapeID, part)) {
				key[i] = "_"
			}
		}
		return strings.Join(key, ":")
	default:
		return ""
	}
}

// ShapeEvent returns an event with all that a line of a capture tells, by which an erasure can know it.
func ShapeEvent(line []byte) *event.Event {
	id := func(name string) string {
		return cmp.Or(gjson.GetBytes(line, "ctx."+name).Str, gjson.GetBytes(line, "event."+name).Str)
	}
	e := &event.Event{Time: shapeTime, Session: event.Session{ID: id("sessionId")}, Turn: event.Turn{ID: id("runId")}, Prompt: event.Prompt{Text: string(line)}}
	e.GenAI.Conversation.ID = id("sessionKey")
	return e
}

// CheckShape returns the OpenClaw version of a line of a capture. An error, which quotes none of the line, says that it holds more than a shape.
func CheckShape(line []byte) (version string, err error) {
	version = gjson.GetBytes(line, "openclaw").Str
	shape := bytes.TrimSpace(Shape(version, line))
	if shape == nil {
		return "", errors.New("it is not a line of a capture")
	}
	compact := jsontext.Value(bytes.Clone(line))
	if compact.Compact() != nil || !bytes.Equal(compact, shape) {
		return "", errors.New("it holds content")
	}
	return version, nil
}
