package bash

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// matches tests a text against a shell pattern.
func (x *expander) matches(subject string, w *syntax.Word) value.Truth {
	if x.isZsh {
		if pattern := x.zshPattern(w); pattern != "*" {
			return x.syntax().Compile(pattern, x.Budget).Match(subject)
		}
		return value.Yes
	}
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
	defer x.Budget.Descend()()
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
	switch {
	case process.MaySplit(args):
		return value.Maybe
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

// arithmetic returns the value of an expression, or an unknown number.
func (x *expander) arithmetic(expr syntax.ArithmExpr) string {
	if expr == nil {
		return "0"
	}
	sure := true
	var assigned []string
	prepared := x.prepareArithmetic(expr, &sure, &assigned)
	if sure && (!x.isZsh || !hasZshArithmetic(prepared)) {
		if n, err := expand.Arithm(x.config(), prepared); err == nil {
			return strconv.Itoa(n)
		}
	}
	number := x.unknown(value.Name)
	for _, name := range assigned {
		x.store(name, text(number))
	}
	return number
}

// prepareArithmetic expands the words of an expression. It clears sure where one is unknown.
func (x *expander) prepareArithmetic(expr syntax.ArithmExpr, sure *bool, assigned *[]string) syntax.ArithmExpr {
	defer x.Budget.Descend()()
	inner := func(expr syntax.ArithmExpr) syntax.ArithmExpr { return x.prepareArithmetic(expr, sure, assigned) }
	target := func(expr syntax.ArithmExpr) (plain bool) {
		w, _ := expr.(*syntax.Word)
		if w == nil || len(w.Parts) != 1 {
			return false
		}
		if element, ok := w.Parts[0].(*syntax.ParamExp); ok && element.Param != nil {
			*assigned, *sure = append(*assigned, element.Param.Value), false
			return false
		}
		*assigned = append(*assigned, w.Lit())
		return true
	}
	switch expr := expr.(type) {
	case *syntax.ParenArithm:
		return &syntax.ParenArithm{X: inner(expr.X)}
	case *syntax.UnaryArithm:
		if expr.Op == syntax.Inc || expr.Op == syntax.Dec {
			target(expr.X)
		}
		return &syntax.UnaryArithm{Op: expr.Op, Post: expr.Post, X: inner(expr.X)}
	case *syntax.BinaryArithm:
		op := expr.Op.String()
		assigns := strings.HasSuffix(op, "=") && !slices.Contains([]string{"==", "!=", "<=", ">="}, op)
		if assigns && target(expr.X) && op == "=" {
			return &syntax.BinaryArithm{Op: expr.Op, X: expr.X, Y: inner(expr.Y)}
		}
		return &syntax.BinaryArithm{Op: expr.Op, X: inner(expr.X), Y: inner(expr.Y)}
	case *syntax.Word:
		val := x.literal(expr)
		if !x.isNumber(val) {
			*sure = false
			if name, _, ok := strings.Cut(val, "="); ok { // let "n = 1"
				*assigned = append(*assigned, strings.Trim(name, " +-*/"))
			}
		}
		return wordOf(&syntax.Lit{Value: val})
	}
	if call, ok := expr.(*syntax.CallArithm); ok {
		for _, arg := range call.Args {
			inner(arg)
		}
	}
	*sure = false
	return expr
}

// isNumber follows a term through variables to a number, and watches for commands on the way.
func (x *expander) isNumber(term string) bool {
	for range 16 {
		x.checkSubscript(term)
		if term = strings.TrimSpace(term); !syntax.ValidName(term) {
			_, err := strconv.ParseInt(term, 0, 64)
			if err != nil && value.Known(term) {
				isOperator := func(r rune) bool { return strings.ContainsRune(" +-*/%()<>=!&|^?:,[]$", r) }
				for _, name := range strings.FieldsFunc(term, isOperator) {
					x.checkSubscript(x.variable(x.state, name).String())
				}
			}
			return err == nil || term == ""
		}
		term = x.parameter(term).String()
	}
	return false
}

// checkSubscript notices a text like `a[$(command)]`, which Bash runs where it takes it for a name or a number.
func (p point) checkSubscript(text string) {
	if _, subscript, ok := strings.Cut(text, "["); ok && hasSubstitution(subscript) {
		p.unknownCode("a command inside an array subscript", "")
	}
}

func (p point) arithmeticCommand(exprs ...syntax.ArithmExpr) flow {
	x, result := p.expander(), value.Maybe
	for _, expr := range exprs {
		val := x.arithmetic(expr)
		result = value.Decide(value.Known(val), val != "0")
	}
	return branch(result, x.state)
}
