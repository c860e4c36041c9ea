package rules

import (
	"encoding"
	"reflect"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/common/types"
	"github.com/goccy/go-json/jsontext"
	"github.com/goccy/go-json/v2"

	"github.com/clawtrail/clawtrail/internal/event"
)

// A field is something that a rule can name: a value, or a group of fields.
type field struct {
	celType *types.Type
	members map[string]*field // of a group
	index   []int             // its place in an Event, if it has one
}

// unrecorded lists, by type, the format's fields that an Event has no place for.
var unrecorded = []struct {
	celType *types.Type
	paths   string
}{
	{types.StringType, `branch origin destination.mode destination.status destination.type endpoint.agent_version
		file.diff_hash gen_ai.agent.description gen_ai.agent.name gen_ai.agent.version gen_ai.data_source.id
		gen_ai.evaluation.explanation gen_ai.evaluation.name gen_ai.evaluation.score.label gen_ai.operation.name
		gen_ai.output.type gen_ai.prompt.name gen_ai.retrieval.query_text gen_ai.token.type gen_ai.tool.description
		gen_ai.tool.type gen_ai.workflow.name harness.config_path harness.executable_path health.status
		jsonrpc.protocol.version jsonrpc.request.id mcp.method.name mcp.protocol.version mcp.resource.uri
		mcp.session.id network.protocol.name network.protocol.version network.transport rpc.response.status_code
		run.actor run.branch run.commit run.event_name run.job run.pr run.pr_number run.provider run.repository
		run.run_attempt run.run_id run.workflow server.address trace.id trace.parent_span_id trace.span_id user.name
		user.uid`},
	{types.IntType, `file.diff_bytes gen_ai.embeddings.dimension_count gen_ai.request.choice_count
		gen_ai.request.max_tokens gen_ai.request.seed server.port`},
	{types.DoubleType, `gen_ai.evaluation.score.value gen_ai.request.frequency_penalty gen_ai.request.presence_penalty
		gen_ai.request.temperature gen_ai.request.top_k gen_ai.request.top_p gen_ai.response.time_to_first_chunk`},
	{types.BoolType, `gen_ai.request.stream run.ephemeral`},
	{types.NewListType(types.StringType), `gen_ai.request.encoding_formats gen_ai.request.stop_sequences
		gen_ai.response.finish_reasons`},
}

// groupType starts the name of each group's CEL type.
const groupType = "event:"

// A schema holds the fields by their paths. The event itself has the empty one.
type schema map[string]*field

var fields = sync.OnceValue(func() schema {
	s := schema{}
	s.addStruct("", reflect.TypeFor[event.Event](), nil)
	for _, kind := range unrecorded {
		for path := range strings.FieldsSeq(kind.paths) {
			s.add(path, kind.celType)
		}
	}
	return s
})

// add returns the field at path, which it makes if need be: a group, if it is given no type.
func (s schema) add(path string, celType *types.Type) *field {
	if s[path] != nil {
		return s[path]
	}
	f := &field{celType: celType}
	if s[path] = f; celType == nil {
		f.celType, f.members = types.NewObjectType(groupType+path), map[string]*field{}
	}
	if dot := strings.LastIndexByte(path, '.'); path != "" {
		s.add(path[:max(dot, 0)], nil).members[path[dot+1:]] = f
	}
	return f
}

func (s schema) addStruct(prefix string, t reflect.Type, index []int) {
	for member := range t.Fields() {
		name, _, _ := strings.Cut(member.Tag.Get("json"), ",")
		at, inner := slices.Concat(index, member.Index), member.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		if inner.Kind() == reflect.Struct {
			s.addStruct(prefix+name+".", inner, at)
		} else {
			s.add(prefix+name, celTypeOf(inner)).index = at
		}
	}
}

func celTypeOf(t reflect.Type) *types.Type {
	switch kind := t.Kind(); {
	case kind == reflect.String, t == reflect.TypeFor[jsontext.Value](), t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return types.StringType
	case t == reflect.TypeFor[event.Source]():
		return types.NewListType(types.StringType)
	case kind == reflect.Bool:
		return types.BoolType
	case kind == reflect.Float64:
		return types.DoubleType
	case kind == reflect.Int, kind == reflect.Int64:
		return types.IntType
	case kind == reflect.Slice:
		return types.NewListType(celTypeOf(t.Elem()))
	default:
		return types.DynType
	}
}

// A subject is an event as a rule reads it.
type subject struct {
	event event.Event
	given map[*field]reflect.Value // the fields of a rule's test, in place of an event
	// partial says that an absent field is unknown, rather than zero.
	partial bool
}

// lookup returns f's value, which is valid unless it is absent. A zero is absent unless a pointer holds it.
func (s *subject) lookup(f *field) reflect.Value {
	if s.given != nil || f.index == nil {
		return s.given[f]
	}
	v, err := reflect.ValueOf(&s.event).Elem().FieldByIndexErr(f.index)
	if err != nil || v.IsZero() {
		return reflect.Value{}
	}
	return reflect.Indirect(v)
}

func (s *subject) has(f *field) bool {
	for _, member := range f.members {
		if s.has(member) {
			return true
		}
	}
	return s.lookup(f).IsValid()
}

// text returns the value of a string field. JSON, such as a call's arguments, is read as its text.
func (s *subject) text(f *field) string {
	switch v := s.lookup(f); v.Kind() {
	case reflect.Invalid:
		return ""
	case reflect.String:
		return v.String()
	case reflect.Slice:
		return string(v.Bytes())
	default:
		marshaler, _ := reflect.TypeAssert[encoding.TextMarshaler](v)
		text, _ := marshaler.MarshalText() // times and ids cannot fail
		return string(text)
	}
}

// value returns the value of any field but a group, in a type that CEL knows.
func (s *subject) value(f *field) any {
	v := s.lookup(f)
	switch kind := f.celType.Kind(); {
	case kind == types.StringKind:
		return s.text(f)
	case kind == types.BoolKind:
		return v.IsValid() && v.Bool()
	case kind == types.IntKind && !v.IsValid():
		return 0
	case kind == types.DoubleKind && !v.IsValid():
		return 0.0
	case kind == types.IntKind, kind == types.DoubleKind:
		return v.Interface()
	}
	var list any = []any{}
	if v.IsValid() {
		text, _ := json.Marshal(v.Interface(), event.Lenient) // it is part of an event, or was read as JSON
		_ = json.Unmarshal(text, &list)
	}
	return list
}
