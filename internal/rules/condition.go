package rules

import (
	"regexp/syntax"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"
)

// Limits on patterns that a condition computes, and which may so come from an event.
const (
	maxComputedPattern  = 4 << 10
	maxComputedPatterns = 64 // kept compiled
)

// maxEffort bounds, to about a second, what all patterns spend on one event, in bytes read.
const (
	maxEffort    = 256 << 20
	effortOfWork = 4       // a step of building a state, against a byte
	alwaysRead   = 4 << 10 // a text this short is read whatever has been spent
)

// A verdict is the value of a condition. In this order, && is the least of its
// operands and || the greatest, as CEL has it of errors.
type verdict uint8

const (
	no        verdict = iota
	unknown           // it raised an error, or hangs on a field that a patch does not have
	undecided         // it ran out of time
	yes
)

func verdictOf(holds bool) verdict {
	if holds {
		return yes
	}
	return no
}

// A condition gives its verdict on its evaluator's subject.
type condition func() verdict

// An evaluator runs conditions on one subject at a time. It answers the
// common tests of a string field itself, and leaves all else to cel-go.
type evaluator struct {
	subject
	turn     int // counts subjects
	columns  map[*field]*column
	filled   []*column // in this turn
	computed map[string]*dfa
	effort   int  // spent in this turn
	gaveUp   bool // on a pattern, inside a cel-go program
}

// A column holds what is known of one string field of the subject.
type column struct {
	text     string
	turn     int // in which text was read
	lexicon  *lexicon
	readTurn int // in which the lexicon read it
	patterns map[string]func() verdict
}

func newEvaluator() *evaluator { return &evaluator{turn: 1, columns: map[*field]*column{}} }

// release lets go of the subject and its text, and readies v for the next.
func (v *evaluator) release() {
	for _, c := range v.filled {
		c.text = ""
	}
	v.subject, v.filled, v.effort = subject{}, v.filled[:0], 0
	v.turn++
}

func (v *evaluator) compile(checked *cel.Ast) (condition, error) {
	return v.compilePart(checked.NativeRep(), checked.NativeRep().Expr())
}

func (v *evaluator) compilePart(whole *ast.AST, e ast.Expr) (condition, error) {
	if e.Kind() != ast.CallKind {
		return v.interpret(whole, e)
	}
	function, args := e.AsCall().FunctionName(), operands(e)
	if function != operators.LogicalAnd && function != operators.LogicalOr && function != operators.LogicalNot {
		if test := v.stringTest(function, args); test != nil {
			return test, nil
		}
		return v.interpret(whole, e)
	}
	parts := make([]condition, len(args))
	for i, arg := range args {
		var err error
		if parts[i], err = v.compilePart(whole, arg); err != nil {
			return nil, err
		}
	}
	switch function {
	case operators.LogicalAnd:
		return func() verdict {
			least := yes
			for i := 0; i < len(parts) && least != no; i++ {
				least = min(least, parts[i]())
			}
			return least
		}, nil
	case operators.LogicalOr:
		return func() verdict {
			most := no
			for i := 0; i < len(parts) && most != yes; i++ {
				most = max(most, parts[i]())
			}
			return most
		}, nil
	default:
		return func() verdict {
			return [...]verdict{no: yes, unknown: unknown, undecided: undecided, yes: no}[parts[0]()]
		}, nil
	}
}

var comparisons = map[string]func(text, constant string) bool{
	operators.Equals:     func(a, b string) bool { return a == b },
	operators.NotEquals:  func(a, b string) bool { return a != b },
	overloads.Contains:   strings.Contains,
	overloads.StartsWith: strings.HasPrefix,
	overloads.EndsWith:   strings.HasSuffix,
}

// stringTest compiles a test of a string field against constants. For any other call it returns nil.
func (v *evaluator) stringTest(function string, args []ast.Expr) condition {
	f := fieldOf(args[0])
	if f == nil || f.celType != types.StringType || len(args) != 2 {
		return nil
	}
	if v.columns[f] == nil {
		v.columns[f] = new(column)
	}
	c := v.columns[f]
	var test func() verdict
	switch constant, ok := stringOf(args[1]); {
	case ok && function == overloads.Matches:
		test = v.pattern(c, constant)
	case ok && comparisons[function] != nil:
		compare := comparisons[function]
		test = func() verdict { return verdictOf(compare(c.text, constant)) }
	case function == operators.In && args[1].Kind() == ast.ListKind:
		var list []string
		for _, element := range args[1].AsList().Elements() {
			if constant, ok = stringOf(element); !ok {
				return nil
			}
			list = append(list, constant)
		}
		test = func() verdict { return verdictOf(slices.Contains(list, c.text)) }
	default:
		return nil
	}
	return func() verdict {
		if c.turn != v.turn {
			c.text, c.turn, v.filled = v.text(f), v.turn, append(v.filled, c)
		}
		if c.text == "" && v.partial {
			return unknown
		}
		return test()
	}
}

// pattern returns the test of c's text against a valid regular expression.
func (v *evaluator) pattern(c *column, source string) func() verdict {
	if c.lexicon == nil {
		c.lexicon, c.patterns = &lexicon{words: map[string]*word{}}, map[string]func() verdict{}
	}
	if c.patterns[source] != nil {
		return c.patterns[source]
	}
	re, _ := syntax.Parse(source, syntax.Perl) // check has parsed it
	needed := shapeOf(re).need()
	c.lexicon.learn(&needed)
	var machine *dfa
	var last verdict
	lastTurn := 0
	c.patterns[source] = func() verdict {
		if lastTurn == v.turn {
			return last
		}
		if c.readTurn != v.turn {
			c.lexicon.read(c.text)
			c.readTurn = v.turn
		}
		if last, lastTurn = no, v.turn; c.lexicon.meets(&needed) {
			if machine == nil {
				machine = newDFA(re)
			}
			last = v.run(machine, c.text)
		}
		return last
	}
	return c.patterns[source]
}

func (v *evaluator) run(machine *dfa, text string) verdict {
	if v.effort > maxEffort && len(text) > alwaysRead {
		return undecided
	}
	found := machine.match(text)
	v.effort += len(text) + effortOfWork*machine.work
	return found
}

// interpret compiles e with cel-go, but for its patterns.
func (v *evaluator) interpret(whole *ast.AST, e ast.Expr) (condition, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	part := ast.NewCheckedAST(ast.NewAST(e, whole.SourceInfo()), whole.TypeMap(), whole.ReferenceMap())
	program, err := env.PlanProgram(part, cel.CustomDecoratorV2(func(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
		if call, ok := step.(interpreter.InterpretableCall); ok && call.Function() == overloads.Matches {
			return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), v.matches), nil
		}
		return step, nil
	}))
	return func() verdict {
		v.gaveUp = false
		value, _, _ := program.Eval(&v.subject) // an error is no boolean
		if holds, ok := value.(types.Bool); ok {
			return verdictOf(bool(holds))
		} else if v.gaveUp {
			return undecided
		}
		return unknown
	}, err
}

// matches is CEL's function of that name.
func (v *evaluator) matches(args ...ref.Val) ref.Val {
	text, isText := args[0].(types.String)
	source, isSource := args[1].(types.String)
	if !isText || !isSource {
		return types.NoSuchOverloadErr()
	}
	machine := v.computed[string(source)]
	if machine == nil && len(source) <= maxComputedPattern {
		re, err := syntax.Parse(string(source), syntax.Perl)
		if err != nil {
			return types.WrapErr(err)
		}
		if v.computed == nil || len(v.computed) == maxComputedPatterns {
			v.computed = map[string]*dfa{}
		}
		machine = newDFA(re)
		v.computed[strings.Clone(string(source))] = machine
	}
	if machine != nil {
		if found := v.run(machine, string(text)); found != undecided {
			return types.Bool(found == yes)
		}
	}
	v.gaveUp = true
	return types.NewErr("too costly")
}
