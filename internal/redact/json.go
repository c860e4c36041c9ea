package redact

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/goccy/go-json/jsontext"

	"github.com/clawtrail/clawtrail/internal/event"
)

// container is an object or an array that is being read.
type container struct {
	isObject bool
	class    class  // of the name that holds it
	key      string // of the member being read, or the one that holds an array
	named    class  // of the name in a {name, value} pair
	value    int    // 1 plus the index of the piece that holds such a pair's value
	command  string // the first words of an argument list
	hasUsage bool   // its program is one of usages
	previous string // the argument before
}

var (
	pairNames   = words(`name key header`)
	commandKeys = words(`command cmd script`)
	numberChars = chars(decimal + "+-.eE")
)

// appendJSON appends a piece for each string in v, keys included, and for each
// number that a secret's name holds. A v that is not JSON, or is nested too deep, is one piece.
func appendJSON(pieces []piece, v jsontext.Value) []piece {
	if len(v) == 0 {
		return pieces
	}
	text, before := string(v), len(pieces)
	whole := piece{text: text, place: span{0, len(text)}, changed: true}
	if !v.IsValid(event.Lenient) {
		return append(pieces, whole)
	}
	stack := make([]container, 1, 8)
	for i := 0; i < len(text); i++ {
		in := &stack[len(stack)-1]
		switch c := text[i]; {
		case c == '{' || c == '[':
			if len(stack) > nestingLimit {
				clear(pieces[before:])
				return append(pieces[:before], whole)
			}
			stack = append(stack, container{isObject: c == '{', class: in.classOfValue(), key: in.key, command: in.command})
		case c == '}' || c == ']':
			stack = stack[:len(stack)-1]
		case c == '"':
			p := stringAt(v, text, i)
			if i = p.place.end - 1; at(text, skip(text, i+1, whitespace)) == ':' {
				p.role, in.key = objectKey, p.text
			} else {
				in.read(&p, pieces)
			}
			pieces = append(pieces, p)
		case digits[c] || c == '-':
			end := skip(text, i, numberChars)
			if end-i >= 4 && in.classOfValue() == certain {
				pieces = append(pieces, piece{text: text[i:end], place: span{i, end}, class: certain})
			}
			i = end - 1
		}
	}
	return pieces
}

// stringAt returns the string that opens at i in valid JSON, of which text is a copy.
func stringAt(v jsontext.Value, text string, i int) piece {
	end := i
	for {
		end += 1 + strings.IndexByte(text[end+1:], '"')
		if (end-skipBack(text, end, end, backslashes))%2 == 0 {
			break
		}
	}
	p := piece{text: text[i+1 : end], place: span{i, end + 1}}
	if strings.Contains(p.text, `\`) {
		p.text = event.Unquote(v[i : end+1])
	}
	return p
}

// classOfValue returns the class of the name that holds the next value in c.
func (c *container) classOfValue() class {
	switch {
	case !c.isObject:
		return c.class
	case strings.EqualFold(c.key, "value"):
		return max(c.named, c.class)
	}
	own := classOfKey(c.key)
	if _, word := lastWord(c.key); own == ordinary && c.class != ordinary && !about.has(word) {
		return vague
	}
	return own
}

// classOfKey is a faster [classify] for names that are mostly ordinary.
func classOfKey(key string) class {
	if len(key) > 128 || nextGate(key, 0) < 0 && !hasSuffixFold(key, "pw", "pat") || key == "PWD" || key == "OLDPWD" {
		return ordinary
	}
	return classify(key)
}

// read tells p, the next string value in c, what its place says of it.
func (c *container) read(p *piece, earlier []piece) {
	p.class = c.classOfValue()
	if !c.isObject {
		c.readArgument(p)
		return
	}
	switch {
	case commandKeys.has(c.key):
		p.role, c.command = script, upTo(p.text, 128)
	case strings.EqualFold(c.key, "value"):
		c.value = len(earlier) + 1
	case pairNames.has(c.key):
		if c.named = max(c.named, classOfKey(p.text)); c.value > 0 {
			earlier[c.value-1].class = max(earlier[c.value-1].class, c.named)
		}
	}
	if p.class == vague && strings.EqualFold(c.key, "key") && all(p.text, hexDigits) {
		p.class = ordinary // a hash
	}
}

func (c *container) readArgument(p *piece) {
	isFlag := at(p.text, 0) == '-'
	if c.previous == "" {
		c.hasUsage = usages[cmp.Or(c.command, p.text)] != nil
	}
	switch named := classOfKey(c.previous); {
	case c.previous == "-c" || c.previous == "-lc":
		p.role = script
	case named != ordinary && !isFlag && all(c.previous, nameChars) &&
		(c.previous[0] == '-' || named >= authorization || standsOut(named, p.text)):
		p.class = named
	case secretFlags[c.previous] != nil:
		p.context = c.command + " " + c.previous + " "
	case isFlag && secretFlags[upTo(p.text, 2)] != nil:
		p.context = c.command + " "
	case !isFlag && c.hasUsage:
		p.context = c.command + " "
	}
	if c.previous = p.text; !isFlag && len(c.command) < 64 && all(p.text, termChars) {
		c.command += " " + upTo(p.text, 64)
	}
}

// rewriteJSON returns v with the new text of its pieces. It leaves v itself alone.
func rewriteJSON(v jsontext.Value, pieces []piece) jsontext.Value {
	var out []byte
	done := 0
	for i := range pieces {
		p := &pieces[i]
		if !p.changed {
			continue
		}
		text := p.text
		if p.role == objectKey { // two masked keys must still differ
			text += "#" + strconv.Itoa(i)
		}
		out, done = appendQuoted(append(out, v[done:p.place.start]...), text), p.place.end
	}
	if out == nil {
		return v
	}
	return append(out, v[done:]...)
}

func appendQuoted(out []byte, text string) []byte {
	out, _ = jsontext.AppendQuote(out, text) // broken UTF-8 is replaced
	return out
}
