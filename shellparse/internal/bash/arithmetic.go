package bash

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// arithmetic returns the value of an expression, or an unknown number.
func (x *expander) arithmetic(expr syntax.ArithmExpr) string {
	if expr == nil {
		return "0"
	}
	sure := true
	var assigned []string
	prepared := x.prepareArithmetic(expr, &sure, &assigned)
	if sure {
		if n, err := expand.Arithm(x.config(), prepared); err == nil {
			return strconv.Itoa(n)
		}
	}
	number := x.unknown(value.Name)
	for _, name := range assigned {
		x.state = x.assign(x.state, name, text(number))
	}
	return number
}

// prepareArithmetic expands the words of an expression. It clears sure where one is unknown.
func (x *expander) prepareArithmetic(expr syntax.ArithmExpr, sure *bool, assigned *[]string) syntax.ArithmExpr {
	defer x.budget.Descend()()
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
		if assigns := strings.HasSuffix(op, "=") && !strings.Contains(" == != <= >= ", " "+op+" "); assigns && target(expr.X) && op == "=" {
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
		return &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: val}}}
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
				for _, name := range strings.FieldsFunc(term, func(r rune) bool { return strings.ContainsRune(" +-*/%()<>=!&|^?:,[]$", r) }) {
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
		p.opaque(effect.UnknownCode, "a command inside an array subscript", "")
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
