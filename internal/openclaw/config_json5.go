package openclaw

import (
	"errors"
	"fmt"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/parser"
	"github.com/dop251/goja/token"
)

// parseJSON5 reads JSON5 as what it is, a subset of JavaScript: the text is parsed, never run,
// and anything but a literal is refused. No setting that we read is a number, so every number
// becomes 0. An error gives a line and none of the text, which holds secrets.
func parseJSON5(text string) (any, error) {
	program, err := parser.ParseFile(nil, "", "("+text+"\n)", 0, parser.WithDisableSourceMaps)
	if faults, ok := errors.AsType[parser.ErrorList](err); ok && len(faults) > 0 {
		return nil, json5Fault(faults[0].File.Position(faults[0].Offset))
	}
	if err == nil && len(program.Body) == 1 {
		if statement, ok := program.Body[0].(*ast.ExpressionStatement); ok {
			value, bad := json5Value(statement.Expression)
			if bad != nil {
				return nil, json5Fault(program.File.Position(int(bad.Idx0()) - program.File.Base()))
			}
			return value, nil
		}
	}
	return nil, errors.New("not valid JSON5")
}

func json5Fault(at file.Position) error { return fmt.Errorf("not valid JSON5 near line %d", at.Line) }

// json5Value returns a literal's value, or the first node that JSON5 does not allow.
func json5Value(node ast.Expression) (value any, bad ast.Node) {
	switch node := node.(type) {
	case *ast.NullLiteral:
		return nil, nil
	case *ast.BooleanLiteral:
		return node.Value, nil
	case *ast.StringLiteral:
		return node.Value.String(), nil
	case *ast.ObjectLiteral:
		return json5Object(node)
	case *ast.ArrayLiteral:
		array := make([]any, len(node.Value))
		for i, element := range node.Value {
			if element == nil { // a hole, as in [1,,2]
				return nil, node
			}
			if array[i], bad = json5Value(element); bad != nil {
				return nil, bad
			}
		}
		return array, nil
	case *ast.UnaryExpression:
		if (node.Operator == token.PLUS || node.Operator == token.MINUS) && isJSON5Number(node.Operand) {
			return 0, nil
		}
	}
	if isJSON5Number(node) {
		return 0, nil
	}
	return nil, node
}

func json5Object(node *ast.ObjectLiteral) (value any, bad ast.Node) {
	object := make(map[string]any, len(node.Value))
	for _, property := range node.Value {
		member, ok := property.(*ast.PropertyKeyed)
		if !ok || member.Computed {
			return nil, property
		}
		key, ok := member.Key.(*ast.StringLiteral)
		if !ok {
			return nil, property
		}
		if object[key.Value.String()], bad = json5Value(member.Value); bad != nil {
			return nil, bad
		}
	}
	return object, nil
}

func isJSON5Number(node ast.Expression) bool {
	if name, ok := node.(*ast.Identifier); ok {
		return name.Name == "Infinity" || name.Name == "NaN"
	}
	_, ok := node.(*ast.NumberLiteral)
	return ok
}
