package bash

import (
	"cmp"
	"strconv"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// matches tests a text against a shell pattern.
func (x *expander) matches(subject string, w *syntax.Word) value.Truth {
	glob := x.expandWith(expand.Pattern, w)
	if glob == "*" {
		return value.Yes
	}
	if !value.Known(subject) || !value.Known(glob) || x.state.has(noCaseMatch) {
		return value.Maybe
	}
	return match.Glob(glob, subject, match.Extended)
}

// test evaluates the inside of `[[ ]]`.
func (x *expander) test(expr syntax.TestExpr) value.Truth {
	defer x.budget.Descend()()
	switch expr := expr.(type) {
	case *syntax.Word:
		return x.unaryTest("-n", x.literal(expr))
	case *syntax.ParenTest:
		return x.test(expr.X)
	case *syntax.UnaryTest:
		if operand, ok := expr.X.(*syntax.Word); ok && expr.Op != syntax.TsNot {
			return x.unaryTest(expr.Op.String(), x.literal(operand))
		}
		return x.test(expr.X).Not()
	case *syntax.BinaryTest:
		left, isWord := expr.X.(*syntax.Word)
		right, _ := expr.Y.(*syntax.Word)
		switch op := expr.Op.String(); {
		case op == "&&":
			return min(x.test(expr.X), x.test(expr.Y))
		case op == "||":
			return max(x.test(expr.X), x.test(expr.Y))
		case !isWord || right == nil:
			x.failed(expr)
		case op == "==" || op == "=":
			return x.matches(x.literal(left), right)
		case op == "!=":
			return x.matches(x.literal(left), right).Not()
		default:
			a, b := x.literal(left), x.literal(right)
			if op[0] == '-' {
				_, _ = x.isNumber(a), x.isNumber(b) // they are evaluated, with any command in them
			}
			return binaryTest(a, op, b)
		}
	}
	return value.Maybe
}

// unaryTest never decides a test of a file, since the line may change it.
func (p point) unaryTest(op, operand string) value.Truth {
	switch op {
	case "-n", "-z":
		certain := value.Fill(operand, "")
		return value.Decide(value.Known(operand) || certain != "", (operand != "") == (op == "-n"))
	case "-v":
		p.checkSubscript(operand)
	}
	return value.Maybe
}

func binaryTest(a, op, b string) value.Truth {
	if op == "=" || op == "==" || op == "!=" {
		return value.Decide(value.Known(a+b), (a == b) == (op != "!="))
	}
	m, errM := strconv.Atoi(a)
	n, errN := strconv.Atoi(b)
	order := cmp.Compare(m, n)
	decimal := errM == nil && errN == nil && strconv.Itoa(m) == a && strconv.Itoa(n) == b
	switch op {
	case "-eq", "-ne":
		return value.Decide(decimal, (order == 0) == (op == "-eq"))
	case "-lt", "-ge":
		return value.Decide(decimal, (order < 0) == (op == "-lt"))
	case "-gt", "-le":
		return value.Decide(decimal, (order > 0) == (op == "-gt"))
	}
	return value.Maybe
}

// testArguments evaluates `test`.
func (p point) testArguments(args []process.Word) value.Truth {
	for _, arg := range args {
		if arg.Splits {
			return value.Maybe
		}
	}
	switch {
	case len(args) == 0:
		return value.No
	case len(args) == 1:
		return p.unaryTest("-n", args[0].Text)
	case len(args) == 3 && binaryTest(args[0].Text, args[1].Text, args[2].Text) != value.Maybe:
		return binaryTest(args[0].Text, args[1].Text, args[2].Text)
	case args[0].Text == "!" && (len(args) == 2 || len(args) == 4):
		return p.testArguments(args[1:]).Not()
	case len(args) == 2:
		return p.unaryTest(args[0].Text, args[1].Text)
	}
	for _, arg := range args {
		p.checkSubscript(arg.Text)
	}
	return value.Maybe
}
