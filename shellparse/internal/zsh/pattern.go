package zsh

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// Syntax has the options that decide how a pattern is read.
type Syntax struct {
	Extended   bool // EXTENDED_GLOB: ^ ~ # and (#flags)
	Ksh        bool // KSH_GLOB: @(…) and its like
	NoGroups   bool // SH_GLOB: brackets and | are plain
	IgnoreCase bool
}

// IsPattern reports whether a word has a wildcard.
func (s Syntax) IsPattern(word string) bool {
	chars := "*?[(<|"
	switch {
	case s.Extended:
		chars += "^#"
	case s.NoGroups && !s.Ksh:
		chars = "*?["
	}
	return word != "[" && IndexActive(word, chars) >= 0
}

// A Pattern is a compiled pattern.
type Pattern struct {
	root   node
	groups int
	budget *limit.Budget
	// invalid is set for one that zsh rejects, and unsure for one that is not modelled.
	invalid, unsure bool
	// ignoresCase is the state of (#i) at its end, which holds on in the next segment of a path.
	ignoresCase bool
}

type nodeKind int

const (
	letter     nodeKind = iota
	anyLetter           // ?
	anyText             // *
	class               // [a-z]
	number              // <1-9>
	sequence            // of nodes
	choice              // (a|b)
	repetition          // a#
	exclusion           // a~b, and ^b as *~b
	atStart             // (#s)
	atEnd               // (#e)
)

type node struct {
	kind nodeKind
	// text is a letter, or the inside of a class.
	text        string
	ignoresCase bool
	nodes       []node
	least, most int
	// group numbers a choice in brackets, from 1.
	group int
}

// maxGroups is how deep brackets may nest, and maxPatternBytes how long a pattern may be.
const (
	maxGroups       = 50
	maxPatternBytes = 16 << 10
)

// Compile reads a word in pattern form. Matching it is charged to the budget.
func (s Syntax) Compile(word string, budget *limit.Budget) *Pattern {
	if !value.Known(word) || len(word) > maxPatternBytes {
		return &Pattern{budget: budget, unsure: true}
	}
	budget.Spend(len(word))
	r := patternReader{Syntax: s, rest: word, Pattern: &Pattern{budget: budget}}
	r.root = r.choice(0)
	r.invalid, r.ignoresCase = r.invalid || r.rest != "", r.IgnoreCase
	return r.Pattern
}

type patternReader struct {
	Syntax
	*Pattern
	rest string
}

func (r *patternReader) take(prefix string) (found bool) {
	r.rest, found = strings.CutPrefix(r.rest, prefix)
	return found
}

func (r *patternReader) choice(depth int) node {
	n := node{kind: choice}
	for more := true; more; more = r.take("|") {
		branch := node{kind: exclusion, nodes: []node{r.sequence(depth)}}
		for r.Extended && r.take("~") {
			branch.nodes = append(branch.nodes, r.sequence(depth))
		}
		n.nodes = append(n.nodes, branch)
	}
	return n
}

func (r *patternReader) endsSequence(depth int) bool {
	if r.rest == "" || r.invalid || depth > maxGroups {
		return true
	}
	c := r.rest[0]
	return (c == '|' || c == ')') && (!r.NoGroups || depth > 0) ||
		c == '~' && r.Extended && len(r.rest) > 1 && !strings.ContainsAny(r.rest[1:2], "|)~")
}

func (r *patternReader) sequence(depth int) node {
	n := node{kind: sequence}
	if depth > maxGroups {
		r.unsure = true
	}
	for !r.endsSequence(depth) {
		switch last := len(n.nodes) - 1; {
		case r.Extended && r.take("^"):
			n.nodes = append(n.nodes, node{kind: exclusion, nodes: []node{{kind: anyText}, r.sequence(depth + 1)}})
		case r.Extended && r.take("(#"):
			n.nodes = r.flags(n.nodes)
		case r.Extended && r.take("#"):
			if r.invalid = last < 0; r.invalid {
				break
			}
			repeated := node{kind: repetition, nodes: []node{n.nodes[last]}, most: math.MaxInt}
			if r.take("#") {
				repeated.least = 1
			}
			n.nodes[last] = repeated
		default:
			n.nodes = append(n.nodes, r.atom(depth))
		}
	}
	return n
}

// flags reads the rest of (#…), which follows the nodes.
func (r *patternReader) flags(nodes []node) []node {
	flags, rest, closed := strings.Cut(r.rest, ")")
	r.rest, r.invalid = rest, !closed
	if strings.HasPrefix(flags, "q") {
		return nodes
	}
	for _, flag := range flags {
		switch flag {
		case 'i', 'I':
			r.IgnoreCase = flag == 'i'
		case 's':
			nodes = append(nodes, node{kind: atStart})
		case 'e':
			nodes = append(nodes, node{kind: atEnd})
		case 'b', 'B', 'm', 'M':
		default:
			r.unsure = true
		}
	}
	return nodes
}

func (r *patternReader) atom(depth int) node {
	c := r.rest[0]
	switch {
	case r.Ksh && strings.HasPrefix(r.rest[1:], "(") && strings.IndexByte("@*+?!", c) >= 0:
		r.rest = r.rest[2:]
		return kshGroup(c, r.group(depth))
	case r.take("*"):
		r.rest = strings.TrimLeft(r.rest, "*")
		return node{kind: anyText}
	case r.take("?"):
		return node{kind: anyLetter}
	case !r.NoGroups && r.take("("):
		return r.group(depth)
	case c == '[':
		length := classLength(r.rest)
		if r.invalid = length == 0; r.invalid {
			return node{}
		}
		n := node{kind: class, text: r.rest[1 : length-1], ignoresCase: r.IgnoreCase}
		r.rest = r.rest[length:]
		return n
	case c == '<' && !r.NoGroups:
		if n, ok := r.number(); ok {
			return n
		}
	case c == '\\' && len(r.rest) > 1:
		r.rest = r.rest[1:]
	}
	_, size := utf8.DecodeRuneInString(r.rest)
	n := node{kind: letter, text: r.rest[:size], ignoresCase: r.IgnoreCase}
	r.rest = r.rest[size:]
	return n
}

func (r *patternReader) group(depth int) node {
	r.groups++
	index, ignoredCase := r.groups, r.IgnoreCase
	n := r.choice(depth + 1)
	n.group, r.IgnoreCase = index, ignoredCase
	r.invalid = r.invalid || !r.take(")")
	return n
}

func kshGroup(operator byte, group node) node {
	switch operator {
	case '*':
		return node{kind: repetition, nodes: []node{group}, most: math.MaxInt}
	case '+':
		return node{kind: repetition, nodes: []node{group}, least: 1, most: math.MaxInt}
	case '?':
		return node{kind: repetition, nodes: []node{group}, most: 1}
	case '!':
		return node{kind: exclusion, nodes: []node{{kind: anyText}, group}}
	}
	return group
}

func (r *patternReader) number() (node, bool) {
	inside, rest, closed := strings.Cut(r.rest[1:], ">")
	least, most, isRange := strings.Cut(inside, "-")
	if !closed || !isRange || strings.Trim(least+most, digits) != "" {
		return node{}, false
	}
	n := node{kind: number, most: math.MaxInt}
	n.least, _ = strconv.Atoi(least) // an open end is 0, and one that is too large gives the largest
	if r.rest = rest; most != "" {
		n.most, _ = strconv.Atoi(most)
	}
	return n, true
}

const digits = "0123456789"

// classLength returns the length of the […] that a word starts with, or 0 if it is not closed.
func classLength(word string) int {
	first := 1
	if len(word) > 1 && (word[1] == '!' || word[1] == '^') {
		first = 2
	}
	for i := first; i < len(word); i++ {
		switch {
		case word[i] == '\\':
			i++
		case strings.HasPrefix(word[i:], "[:") && strings.Contains(word[i+2:min(len(word), i+16)], ":]"):
			i += 2 + strings.Index(word[i+2:], ":]") + 1
		case word[i] == ']' && i > first:
			return i + 1
		}
	}
	return 0
}
