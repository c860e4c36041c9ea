package fleet

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clawtrail/clawtrail/internal/event"
	"github.com/clawtrail/clawtrail/internal/ledger"
)

// translate returns the OpenSearch query for the events that q matches in a ledger.
func translate(q *ledger.Query) object {
	terms := []object{period(q.Since, q.Until)}
	add := func(values []string, term func(string) object) {
		if len(values) > 0 {
			terms = append(terms, anyOf(values, term))
		}
	}
	exactly := func(values []string, fields ...string) {
		if len(values) > 0 {
			terms = append(terms, anyOf(fields, func(field string) object { return among(field, values) }))
		}
	}
	inAnyCase := func(values []string, field string) {
		add(values, func(value string) object { return isInAnyCase(field, value) })
	}
	add(q.Gateways, isGateway)
	inAnyCase(q.Senders, "index.senders")
	inAnyCase(q.Channels, "index.channel")
	inAnyCase(q.Agents, "gen_ai.agent.id")
	inAnyCase(q.Triggers, "turn.trigger")
	inAnyCase(q.Models, "index.models")
	exactly(q.Chats, "index.chats")
	exactly(q.Sessions, "session.id", "gen_ai.conversation.id")
	exactly(q.Jobs, "turn.job")
	exactly(q.Runs, "turn.id")
	if len(q.IDs) > 0 {
		terms = append(terms, among("event.id", q.IDs))
	}
	add(q.Actions, func(action string) object { return matches("event.action", glob(action)+`(\..*)?`, true) })
	add(q.Tools, func(tool string) object { return matches("tool.name", literal(tool)+"|"+glob(tool), true) })
	add(q.CleanPaths(), func(path string) object { return matches("index.paths", pathPattern(path), false) })
	if rank := q.Severity.Rank(); rank > 0 {
		terms = append(terms, among("severity", event.Severities[rank:]))
	}
	if q.Sources != 0 {
		var sets []int
		for set := range 1 << len(event.SourceNames) {
			if event.Source(set)&q.Sources != 0 {
				sets = append(sets, set)
			}
		}
		terms = append(terms, among("index.sources", sets))
	}
	if text := fold(q.Search); utf8.RuneCountInString(text) >= gram {
		terms = append(terms, object{"match_phrase": object{"index.text": text}})
	} else if text != "" {
		terms = append(terms, startsWith("index.text", text))
	}
	return allOf(terms...)
}

func isGateway(ref string) object {
	return either(isInAnyCase("gateway.id", ledgerPrefix+strings.TrimPrefix(ref, ledgerPrefix)), isInAnyCase("gateway.name", ref))
}

func allOf(terms ...object) object { return object{"bool": object{"filter": terms}} }

func either(terms ...object) object {
	return object{"bool": object{"should": terms, "minimum_should_match": 1}}
}

func anyOf[T any](values []T, term func(T) object) object {
	terms := make([]object, len(values))
	for i, value := range values {
		terms[i] = term(value)
	}
	return either(terms...)
}

func is(field string, value any) object { return object{"term": object{field: value}} }

func isInAnyCase(field, value string) object {
	return is(field, object{"value": value, "case_insensitive": true})
}

func among[T any](field string, values []T) object { return object{"terms": object{field: values}} }

func startsWith(field, prefix string) object { return object{"prefix": object{field: prefix}} }

func between(field string, bounds object) object { return object{"range": object{field: bounds}} }

// period takes zero for no bound, and leaves until out.
func period(since, until event.Time) object {
	if since == 0 && until == 0 {
		return object{"match_all": object{}}
	}
	bounds := object{"format": "epoch_millis", "gte": int64(since)}
	if until != 0 {
		bounds["lt"] = int64(until)
	}
	return between("timestamp", bounds)
}

// matches requires the whole of a value to match one of Lucene's regular expressions.
func matches(field, pattern string, anyCase bool) object {
	return object{"regexp": object{field: object{"value": pattern, "flags": "NONE", "case_insensitive": anyCase}}}
}

// pathPattern finds a run of whole path elements, from the root if it starts with a slash, or else a pattern for the last ones.
func pathPattern(path string) string {
	elements := "(.*/)?" + literal(path)
	if path == "" {
		elements = ".*" // the root
	} else if path[0] == '/' {
		elements = "/?" + literal(path[1:])
	}
	return elements + "(/.*)?|(.*/)?" + glob(path)
}

func literal(text string) string {
	var pattern strings.Builder
	for _, r := range text {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			pattern.WriteByte('\\')
		}
		pattern.WriteRune(r)
	}
	return pattern.String()
}

// never is an expression that nothing matches.
const never = "[^\x00-\U0010ffff]"

// glob translates a pattern of SQLite's, in which a set that is not closed matches nothing.
func glob(pattern string) string {
	var out strings.Builder
	for rest := pattern; rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		switch rest = rest[size:]; r {
		case '*':
			out.WriteString(".*")
		case '?':
			out.WriteString(".")
		case '[':
			members, negated := strings.CutPrefix(rest, "^")
			end := strings.IndexByte(members[min(1, len(members)):], ']') + 1 // the first member may be a ]
			if end == 0 {
				return never
			}
			out.WriteString(set([]rune(members[:end]), negated))
			rest = members[end+1:]
		default:
			out.WriteString(literal(string(r)))
		}
	}
	return out.String()
}

func set(members []rune, negated bool) string {
	out := "["
	if negated {
		out += "^"
	}
	for i := 0; i < len(members); i++ {
		out += literal(string(members[i]))
		if i+2 < len(members) && members[i+1] == '-' && members[i] != ']' {
			if members[i] < members[i+2] {
				out += "-" + literal(string(members[i+2]))
			}
			i += 2
		}
	}
	return out + "]"
}
