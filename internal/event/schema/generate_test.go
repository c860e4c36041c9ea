// Package schema generates the event's JSON Schema and its page of the manual from the Go type.
// It holds only tests, so that nothing of it is in the binary.
package schema

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/goccy/go-json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/clawtrail/clawtrail/internal/event"
)

// source holds what only the source of package event tells.
type source struct {
	comments  map[string]string // of "Type" and "Type.Field"
	constants map[string][]any  // by the name of their type
}

func readSource(t *testing.T) *source {
	s := &source{map[string]string{}, map[string][]any{}}
	paths, err := filepath.Glob("../*.go")
	must(t, err)
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		must(t, err)
		for _, declaration := range file.Decls {
			if group, ok := declaration.(*ast.GenDecl); ok {
				s.add(group)
			}
		}
	}
	return s
}

func (s *source) add(group *ast.GenDecl) {
	oneLine := func(c *ast.CommentGroup) string { return strings.Join(strings.Fields(c.Text()), " ") }
	for _, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			if fields, ok := spec.Type.(*ast.StructType); ok {
				for _, field := range fields.Fields.List {
					for _, name := range field.Names {
						s.comments[spec.Name.Name+"."+name.Name] = oneLine(field.Comment)
					}
				}
			}
		case *ast.ValueSpec:
			if kind, typed := spec.Type.(*ast.Ident); typed && group.Tok == token.CONST {
				if literal, ok := spec.Values[0].(*ast.BasicLit); ok && literal.Kind == token.STRING {
					value, _ := strconv.Unquote(literal.Value) // it was parsed
					s.constants[kind.Name] = append(s.constants[kind.Name], value)
				}
			}
		}
	}
}

func generate(t *testing.T) *jsonschema.Schema {
	sources := &jsonschema.Schema{Type: "string"}
	for _, name := range slices.Backward(event.SourceNames) {
		sources.Enum = append(sources.Enum, name)
	}
	root, err := jsonschema.For[event.Event](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[event.Time]():     {Type: "string", Format: "date-time", Pattern: `^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$`},
		reflect.TypeFor[event.ID]():       {Type: "string", Pattern: `^[0-9a-f]{32}$`},
		reflect.TypeFor[event.Source]():   {Type: "array", Items: sources},
		reflect.TypeFor[jsontext.Value](): {},
	}})
	must(t, err)
	readSource(t).describe(root, reflect.TypeFor[event.Event]())
	root.Schema, root.Title = "https://json-schema.org/draft/2020-12/schema", "clawtrail event "+event.SchemaVersion
	root.Required = []string{"timestamp", "sequence", "vendor", "product", "schema_version", "event", "severity", "harness", "evidence"}
	root.Properties["event"].Required = []string{"id", "kind", "action", "category", "fidelity"}
	return root
}

// describe adds the comments and constants below kind to its schema, and takes out null, which no event has.
func (s *source) describe(schema *jsonschema.Schema, kind reflect.Type) {
	if len(schema.Types) > 0 {
		schema.Type, schema.Types = schema.Types[len(schema.Types)-1], nil
	}
	switch kind.Kind() {
	case reflect.Pointer:
		s.describe(schema, kind.Elem())
	case reflect.Slice:
		if schema.Items != nil {
			s.describe(schema.Items, kind.Elem())
		}
	case reflect.String:
		schema.Enum = s.constants[kind.Name()]
	case reflect.Struct:
		for field := range kind.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			schema.Properties[name].Description = s.comments[kind.Name()+"."+field.Name]
			s.describe(schema.Properties[name], field.Type)
		}
	default:
	}
}

const pageHead = `# Event schema

Every field of an event, as ` + "`events --json`" + ` prints it. [event.schema.json](event.schema.json) is the same as a JSON Schema. [Events](events.md) explains the actions, senders and ids, and a sink's lines [add a few fields](sinks.md#what-a-sink-gets).

A field without a value is left out. A time is RFC 3339 in UTC, to the millisecond, and an id is 32 hex digits. Both files are generated from the Go type by ` + "`go test ./internal/event/schema -update`" + `.

| Field | Type | Holds |
|---|---|---|
`

// page lists each field that holds a value. One without a comment takes that of its object.
func page(t *testing.T, root *jsonschema.Schema) string {
	rows := pageHead
	var list func(path, about string, s *jsonschema.Schema)
	list = func(path, about string, s *jsonschema.Schema) {
		about = cmp.Or(s.Description, about)
		switch {
		case path == "approval.by":
			rows += fmt.Sprintf("| `%s` | as `sender` | %s |\n", path, about)
		case s.Items != nil && s.Items.Properties != nil:
			list(path+"[]", about, s.Items)
		case s.Properties != nil:
			for _, name := range s.PropertyOrder {
				list(strings.TrimPrefix(path+"."+name, "."), about, s.Properties[name])
			}
		case about == "":
			t.Errorf("the field %s needs a comment at the end of its line", path)
		default:
			rows += fmt.Sprintf("| `%s` | %s | %s |\n", path, typeOf(s), about+choices(cmp.Or(s.Items, s).Enum))
		}
	}
	list("", "", root)
	return rows
}

func typeOf(s *jsonschema.Schema) string {
	switch {
	case s.Items != nil:
		return "list of " + typeOf(s.Items) + "s"
	case s.Format != "":
		return "time"
	case s.Pattern != "":
		return "id"
	default:
		return cmp.Or(s.Type, "any JSON")
	}
}

func choices(values []any) (text string) {
	separator := ": "
	for _, value := range values {
		text, separator = fmt.Sprintf("%s%s`%s`", text, separator, value), ", "
	}
	return text
}
