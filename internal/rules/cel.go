package rules

import (
	"errors"
	"fmt"
	"reflect"
	"regexp/syntax"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"
)

// variable is the event's name in a condition.
const variable = "e"

var environment = sync.OnceValues(func() (*cel.Env, error) {
	registry, err := types.NewRegistry()
	if err != nil {
		return nil, err
	}
	return cel.NewEnv(cel.CustomTypeProvider(provider{registry}), cel.Variable(variable, fields()[""].celType))
})

// provider tells the type checker of the schema.
type provider struct{ types.Provider }

func groupNamed(typeName string) *field {
	if path, ours := strings.CutPrefix(typeName, groupType); ours {
		return fields()[path]
	}
	return nil
}

func (p provider) FindStructType(name string) (*types.Type, bool) {
	if f := groupNamed(name); f != nil {
		return types.NewTypeTypeWithParam(f.celType), true
	}
	return p.Provider.FindStructType(name)
}

func (p provider) FindStructFieldType(name, member string) (*types.FieldType, bool) {
	if f := groupNamed(name); f != nil && f.members[member] != nil {
		return &types.FieldType{Type: f.members[member].celType}, true
	}
	return p.Provider.FindStructFieldType(name, member)
}

// check compiles a condition. With an error it returns the line of source at fault, from 1.
func check(source string) (checked *cel.Ast, line int, err error) {
	env, err := environment()
	if err != nil {
		return nil, 1, err
	}
	checked, issues := env.Compile(source)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, max(1, first.Location.Line()), errors.New(first.Message)
	}
	if !checked.OutputType().IsExactType(types.BoolType) {
		return nil, 1, fmt.Errorf("the condition gives a %s, not true or false", checked.OutputType())
	}
	for _, call := range ast.MatchDescendants(ast.NavigateAST(checked.NativeRep()), ast.FunctionMatcher(overloads.Matches)) {
		if pattern, constant := stringOf(operands(call)[1]); constant {
			if _, err := syntax.Parse(pattern, syntax.Perl); err != nil {
				return nil, checked.NativeRep().SourceInfo().GetStartLocation(call.ID()).Line(), err
			}
		}
	}
	return checked, 0, nil
}

// operands returns a call's arguments, its receiver first.
func operands(e ast.Expr) []ast.Expr {
	call := e.AsCall()
	if call.IsMemberFunction() {
		return append([]ast.Expr{call.Target()}, call.Args()...)
	}
	return call.Args()
}

func stringOf(e ast.Expr) (text string, constant bool) {
	value, constant := e.AsLiteral().(types.String)
	return string(value), constant
}

// fieldOf returns the field that e names, or nil.
func fieldOf(e ast.Expr) *field {
	if e.Kind() == ast.IdentKind && e.AsIdent() == variable {
		return fields()[""]
	}
	if e.Kind() == ast.SelectKind && !e.AsSelect().IsTestOnly() {
		if parent := fieldOf(e.AsSelect().Operand()); parent != nil {
			return parent.members[e.AsSelect().FieldName()]
		}
	}
	return nil
}

// A group is the CEL value of a group of a subject's fields.
type group struct {
	subject *subject
	field   *field
}

func (s *subject) ResolveName(name string) (any, bool) {
	return group{s, fields()[""]}, name == variable
}

func (s *subject) Parent() interpreter.Activation { return nil }

func (g group) Get(name ref.Val) ref.Val {
	f, failure := g.member(name)
	switch {
	case f == nil:
		return failure
	case f.members != nil:
		return group{g.subject, f}
	}
	return types.DefaultTypeAdapter.NativeToValue(g.subject.value(f))
}

func (g group) IsSet(name ref.Val) ref.Val {
	f, failure := g.member(name)
	if f == nil {
		return failure
	}
	return types.Bool(g.subject.has(f))
}

func (g group) member(name ref.Val) (*field, ref.Val) {
	text, _ := name.(types.String)
	f := g.field.members[string(text)]
	if f == nil || g.subject.partial && !g.subject.has(f) {
		return nil, types.NewErr("unknown field")
	}
	return f, nil
}

// Equal holds only of a group and itself, since no two have one type.
func (g group) Equal(other ref.Val) ref.Val { return types.Bool(other == g) }

func (g group) ConvertToNative(reflect.Type) (any, error) { return nil, errors.ErrUnsupported }

func (g group) ConvertToType(to ref.Type) ref.Val {
	if to == types.TypeType {
		return g.field.celType
	}
	return types.WrapErr(errors.ErrUnsupported)
}

func (g group) Type() ref.Type { return g.field.celType }

func (g group) Value() any { return g }
