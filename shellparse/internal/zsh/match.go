package zsh

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/progent-guard/guard/shellparse/internal/value"
)

// maxSteps bounds the backtracking of one match, and stepBytes is what a step costs the budget.
const (
	maxSteps  = 20_000
	stepBytes = 4
)

// A matcher matches one text, by backtracking.
type matcher struct {
	text  string
	steps int
	// hidesDot is set for a file's name, whose leading dot no wildcard matches.
	hidesDot bool
	unsure   bool
	// captures has what each group matched, if that is wanted.
	captures []string
}

// run offers accept each end of a match that starts at an offset, until it takes one.
func (p *Pattern) run(m *matcher, start int, accept func(end int) bool) value.Truth {
	if p.invalid || p.unsure {
		return value.Maybe
	}
	found := m.match(&p.root, start, accept)
	p.budget.Spend(min(m.steps, maxSteps) * stepBytes)
	return value.Decide(!m.unsure, found)
}

func (p *Pattern) whole(m *matcher) value.Truth {
	return p.run(m, 0, func(end int) bool { return end == len(m.text) })
}

// Match tests a whole text.
func (p *Pattern) Match(text string) value.Truth {
	if !value.Known(text) {
		return value.Maybe
	}
	return p.whole(&matcher{text: text})
}

// Captures returns what each pair of brackets matches in a text. It reports false unless the text surely matches.
func (p *Pattern) Captures(text string) ([]string, bool) {
	m := &matcher{text: text, captures: make([]string, p.groups)}
	return m.captures, p.whole(m) == value.Yes
}

// Prefix returns the end of the longest or shortest match that starts at an offset, or -1.
func (p *Pattern) Prefix(text string, start int, longest bool) (end int, sure bool) {
	end = -1
	outcome := p.run(&matcher{text: text}, start, func(at int) bool {
		if end < 0 || (at > end) == longest {
			end = at
		}
		return false
	})
	return end, outcome != value.Maybe
}

// Suffix returns the start of the longest or shortest match that ends the text, or -1.
func (p *Pattern) Suffix(text string, longest bool) (start int, sure bool) {
	for i := range len(text) + 1 {
		if start = i; !longest {
			start = len(text) - i
		}
		if start < len(text) && !utf8.RuneStart(text[start]) {
			continue
		}
		if outcome := p.run(&matcher{text: text}, start, func(end int) bool { return end == len(text) }); outcome != value.No {
			return start, outcome == value.Yes
		}
	}
	return -1, true
}

// Replace replaces the first match in a text, or all.
func (p *Pattern) Replace(text, with string, all bool) (_ string, sure bool) {
	var b strings.Builder
	for at := 0; at < len(text) || at == 0; {
		end, sure := p.Prefix(text, at, true)
		if !sure {
			return "", false
		}
		if end >= 0 {
			p.budget.Spend(len(with))
			if b.WriteString(with); !all {
				return b.String() + text[end:], true
			}
		}
		if end <= at {
			_, size := utf8.DecodeRuneInString(text[at:])
			b.WriteString(text[at : at+size])
			end = at + max(1, size)
		}
		at = end
	}
	return b.String(), true
}

func (m *matcher) match(n *node, at int, next func(int) bool) bool {
	if m.steps++; m.steps > maxSteps {
		m.unsure = true
		return false
	}
	rest := m.text[at:]
	r, size := utf8.DecodeRuneInString(rest)
	hidden := m.hidesDot && at == 0 && r == '.'
	switch n.kind {
	case letter:
		return size > 0 && (rest[:size] == n.text || n.ignoresCase && strings.EqualFold(rest[:size], n.text)) && next(at+size)
	case anyLetter:
		return size > 0 && !hidden && next(at+size)
	case class:
		return size > 0 && !hidden && m.inClass(n, r) && next(at+size)
	case anyText:
		for end := len(m.text); end >= at && !hidden && m.steps <= maxSteps; end-- {
			if m.steps++; (end == len(m.text) || utf8.RuneStart(m.text[end])) && next(end) {
				return true
			}
		}
		m.unsure = m.unsure || m.steps > maxSteps
	case number:
		for length := len(rest) - len(strings.TrimLeft(rest, digits)); length > 0 && !m.unsure; length-- {
			m.steps += length
			m.unsure = m.steps > maxSteps
			if v, _ := strconv.Atoi(rest[:length]); v >= n.least && v <= n.most && next(at+length) {
				return true
			}
		}
	case sequence:
		return m.sequence(n.nodes, at, next)
	case choice:
		return m.choice(n, at, next)
	case repetition:
		return m.repeat(n, 0, at, next)
	case exclusion:
		return m.match(&n.nodes[0], at, func(end int) bool { return !m.excludes(n.nodes[1:], at, end) && next(end) })
	case atStart:
		return at == 0 && next(at)
	case atEnd:
		return rest == "" && next(at)
	}
	return false
}

func (m *matcher) sequence(nodes []node, at int, next func(int) bool) bool {
	if len(nodes) == 0 {
		return next(at)
	}
	return m.match(&nodes[0], at, func(end int) bool { return m.sequence(nodes[1:], end, next) })
}

func (m *matcher) choice(n *node, at int, next func(int) bool) bool {
	for i := range n.nodes {
		found := m.match(&n.nodes[i], at, func(end int) bool {
			if n.group > 0 && m.captures != nil {
				m.captures[n.group-1] = m.text[at:end]
			}
			return next(end)
		})
		if found {
			return true
		}
	}
	return false
}

func (m *matcher) repeat(n *node, count, at int, next func(int) bool) bool {
	again := func(end int) bool { return (end > at || count < n.least) && m.repeat(n, count+1, end, next) }
	return count < n.most && m.match(&n.nodes[0], at, again) || count >= n.least && next(at)
}

func (m *matcher) excludes(nodes []node, start, end int) bool {
	defer func(was bool) { m.hidesDot = was }(m.hidesDot)
	m.hidesDot = false
	return slices.ContainsFunc(nodes, func(n node) bool { return m.match(&n, start, func(at int) bool { return at == end }) })
}

func (m *matcher) inClass(n *node, r rune) bool {
	set, negated := n.text, n.text[0] == '!' || n.text[0] == '^'
	if negated {
		set = set[1:]
	}
	m.steps += len(set) / 8
	found := m.inSet(set, r)
	if n.ignoresCase && !found && (m.inSet(set, unicode.ToLower(r)) || m.inSet(set, unicode.ToUpper(r))) {
		m.unsure = true // (#i) leaves a class alone, and NO_CASE_GLOB may not
	}
	return found != negated
}

func (m *matcher) inSet(set string, r rune) bool {
	take := func() rune {
		if len(set) > 1 && set[0] == '\\' {
			set = set[1:]
		}
		first, size := utf8.DecodeRuneInString(set)
		set = set[size:]
		return first
	}
	for set != "" {
		if rest, opens := strings.CutPrefix(set, "[:"); opens && strings.Contains(rest, ":]") {
			var name string
			if name, set, _ = strings.Cut(rest, ":]"); m.inNamedClass(name, r) {
				return true
			}
			continue
		}
		low := take()
		high := low
		if len(set) > 1 && set[0] == '-' {
			set = set[1:]
			high = take()
		}
		if r >= low && r <= high {
			return true
		}
	}
	return false
}

func (m *matcher) inNamedClass(name string, r rune) bool {
	switch name {
	case "alpha":
		return unicode.IsLetter(r)
	case "digit":
		return r >= '0' && r <= '9'
	case "alnum":
		return unicode.IsLetter(r) || unicode.IsDigit(r)
	case "upper":
		return unicode.IsUpper(r)
	case "lower":
		return unicode.IsLower(r)
	case "space":
		return unicode.IsSpace(r)
	case "blank":
		return r == ' ' || r == '\t'
	}
	m.unsure = true
	return false
}
