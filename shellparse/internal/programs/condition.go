package programs

import (
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/match"
)

// holds evaluates a condition: alternatives joined by " or ", each a list of terms that must all hold.
func (c *Call) holds(condition string) bool {
	for alternative := range strings.SplitSeq(condition, " or ") {
		if !slices.ContainsFunc(strings.Fields(alternative), func(term string) bool {
			term, negated := strings.CutPrefix(term, "!")
			return c.termHolds(term) == negated
		}) {
			return true
		}
	}
	return false
}

func (c *Call) termHolds(term string) bool {
	if count, ok := strings.CutPrefix(term, "#>"); ok {
		n, _ := strconv.Atoi(count)
		return len(c.Operands) > n
	}
	subject, patterns, compared := strings.Cut(term, "=")
	switch {
	case subject == "#":
		return patterns == strconv.Itoa(len(c.Operands))
	case subject == "$*":
		return slices.ContainsFunc(c.Operands, func(a Arg) bool { return match.Any(patterns, a.Text) })
	case strings.HasPrefix(subject, "$"):
		n, _ := strconv.Atoi(subject[1:])
		return c.operandMatches(n, patterns)
	case strings.HasPrefix(subject, "env:"):
		value := c.getenv(subject[len("env:"):])
		return value != "" && (!compared || match.Any(patterns, value))
	case compared:
		return slices.ContainsFunc(c.Values(subject), func(value string) bool { return match.Any(patterns, value) })
	}
	return c.Has(subject)
}

// operandMatches tests the nth operand, counting those that may be a flag's value both ways.
func (c *Call) operandMatches(n int, patterns string) bool {
	certain := 0
	for i, operand := range c.Operands {
		if certain < n && i >= n-1 && match.Any(patterns, operand.Text) {
			return true
		}
		if !operand.MaybeValue {
			certain++
		}
	}
	return false
}
