package powershell

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/powershell/syntax"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// operate applies a binary operator whose sides have both been evaluated.
func (s *session) operate(operator string, left, right object) object {
	name, exact := syntax.Comparison(operator)
	switch cmp.Or(name, operator) {
	case "+":
		return s.each(left, func(left object) object { return s.plus(left, right) })
	case "-", "*", "/", "%", "band", "bor", "bxor", "shl", "shr":
		return s.arithmetic(operator, left, right)
	case "..":
		return s.numbers(left, right)
	case "??":
		return s.each(left, func(o object) object {
			if o.isNull() {
				return right
			} else if o.kind == opaque || o.kind == text && s.truth(o) != value.Yes {
				return s.join(o, right)
			}
			return o
		})
	case "f":
		return s.format(left, right)
	case "join":
		return s.joinItems(left, s.text(right))
	case "replace":
		return s.replace(left, right, exact)
	case "split":
		return s.splitByPattern(left, right, exact)
	case "as":
		return s.join(s.cast(value.Show(right.text), left), object{})
	case "is", "isnot", "xor":
		return s.boolean(value.Maybe)
	case "contains", "notcontains":
		return s.boolean(negated(name, s.contains(left, right, exact)))
	case "in", "notin":
		return s.boolean(negated(name, s.contains(right, left, exact)))
	}
	// With an array on its left, a comparison picks items.
	return s.each(left, func(left object) object {
		switch left.kind {
		case list:
			return s.filter(left, func(item object) value.Truth { return s.compare(name, exact, item.withoutParts(), right) })
		case opaque:
			s.compare(name, exact, left, right)
			return s.derived(left)
		}
		return s.boolean(s.compare(name, exact, left, right))
	})
}

func negated(operator string, t value.Truth) value.Truth {
	if strings.HasPrefix(operator, "n") {
		return t.Not()
	}
	return t
}

// filter returns the items that may pass a test.
func (s *session) filter(o object, passes func(object) value.Truth) object {
	items, exact := s.items(o)
	var kept []object
	for _, item := range items {
		outcome := passes(item)
		if exact = exact && outcome != value.Maybe; outcome != value.No {
			kept = append(kept, item)
		}
	}
	return s.list(kept, exact)
}

func (s *session) plus(left, right object) object {
	switch left.kind {
	case null, nothing:
		return right
	case text:
		return str(s.concat([]string{left.text, s.text(right)}, ""))
	case number:
		return s.arithmetic("+", left, right)
	case list:
		items, exact := s.flatten([]object{left, right})
		if !exact {
			items = s.distinct(items)
		}
		sum := s.list(items, exact)
		// What a pipeline gave may be one string.
		if own := left.cell.items; left.class == outputClass && left.cell.inexact && right.kind == text && len(own) > 0 && own[0].kind == text {
			return s.join(sum, str(s.text(left)+right.text))
		}
		return sum
	case table:
		if right.kind == table {
			sum := s.record(slices.Concat(left.cell.keys, right.cell.keys), slices.Concat(left.cell.items, right.cell.items)...)
			sum.class, sum.cell.inexact = hashtableClass, left.cell.inexact || right.cell.inexact
			s.Budget.Spend(entryCost * len(sum.cell.keys))
			return sum
		}
	case opaque:
		if right.kind == text && s.Values.Shape(left.text) == value.Name {
			return str(left.text + right.text)
		}
	}
	return s.derived(left, right)
}

func (s *session) arithmetic(operator string, left, right object) object {
	a, leftKnown := left.int()
	b, rightKnown := right.int()
	switch {
	case operator == "*" && left.kind == text && rightKnown && b >= 0 && b*len(left.text) <= maxEdited:
		return str(strings.Repeat(left.text, b))
	case operator == "*" && left.kind != number:
		return s.derived(left)
	case !leftKnown || !rightKnown:
	case operator == "+":
		return integer(a + b)
	case operator == "-":
		return integer(a - b)
	case operator == "*":
		return integer(a * b)
	case operator == "%" && b != 0:
		return integer(a % b)
	}
	return object{kind: number, text: s.unknownText(value.Name, s.trace(left, right))}
}

// numbers returns a range.
func (s *session) numbers(first, last object) object {
	from, fromKnown := first.int()
	to, toKnown := last.int()
	if !fromKnown || !toKnown || max(from-to, to-from) >= limit.Unrolled {
		return s.list([]object{s.someNumber()}, false)
	}
	items := []object{integer(from)}
	for from != to {
		from += cmp.Compare(to, from)
		items = append(items, integer(from))
	}
	return s.list(items, true)
}

func (s *session) contains(in, wanted object, exact bool) value.Truth {
	items, sure := s.items(in)
	found := value.No
	for _, item := range items {
		found = max(found, s.compare("eq", exact, item.withoutParts(), wanted))
	}
	if !sure {
		return value.Maybe
	}
	return found
}

// compare applies a comparison to one object. -match also sets $Matches.
func (s *session) compare(operator string, exact bool, left, right object) value.Truth {
	if strings.HasSuffix(operator, "match") {
		return negated(operator, s.matchPattern(s.text(left), s.text(right), exact))
	}
	return agree(left.options(), func(left object) value.Truth {
		return agree(right.options(), func(right object) value.Truth { return s.compareOne(operator, exact, left, right) })
	})
}

func (s *session) compareOne(operator string, exact bool, left, right object) value.Truth {
	isEquality := operator == "eq" || operator == "ne"
	switch {
	case left.kind == opaque || right.kind == opaque || left.kind == lines || right.kind == lines:
		return value.Maybe
	case isEquality && (left.isNull() || right.isNull()):
		// An environment variable that is not set is null, and a pipeline may give nothing.
		if other := s.join(left, right); s.mayBeEmpty(left) || s.mayBeEmpty(right) || other.isNull() {
			return negated(operator, value.Decide(other.isNull(), true))
		}
		return negated(operator, value.No)
	case isEquality && left.kind == boolean:
		a, b := s.truth(left), s.truth(right)
		return negated(operator, value.Decide(a != value.Maybe && b != value.Maybe, a == b))
	case left.kind != text && left.kind != number && (left.kind != file || left.listed && s.legacy != value.No), right.kind != text && right.kind != number:
		return value.Maybe
	}
	return s.test(left.text, func(a string) value.Truth {
		return s.test(right.text, func(b string) value.Truth {
			s.Budget.Spend(1 + len(a)*len(b)/64)
			if !isCertain(a) || !isCertain(b) {
				return value.Maybe
			}
			if strings.HasSuffix(operator, "like") {
				if strings.ContainsAny(a, `/\`) && strings.ContainsAny(b, `/\`) {
					return negated(operator, s.eitherSpelling(a, func(a string) bool { return matchWildcard(b, a, exact) }))
				}
				return negated(operator, value.Decide(true, matchWildcard(b, a, exact)))
			}
			return compareTexts(operator, exact, left.kind, a, b)
		})
	})
}

func (s *session) mayBeEmpty(o object) bool {
	return o.kind == text && s.truth(o) != value.Yes || o.kind == list && o.cell.inexact || o.kind == file && !isCertain(o.text)
}

// isCertain reports a text with no unknown part, that is not the name of a stand-in either.
func isCertain(t string) bool { return value.Known(t) && !strings.Contains(t, effect.Unknown) }

// eitherSpelling tests a path with either separator, since the analysis does not keep the one that the system uses.
func (s *session) eitherSpelling(path string, holds func(string) bool) value.Truth {
	backward := holds(withBackslashes(path))
	if s.windows && strings.HasPrefix(path, "/") {
		return value.Decide(true, backward)
	}
	return value.Decide(holds(path) == backward, backward)
}

func compareTexts(operator string, exact bool, of kind, a, b string) value.Truth {
	if of != number {
		isEquality := (operator == "eq" || operator == "ne") && isASCII(a+b) && (of == text || a == b)
		if a != b && strings.ContainsAny(a, `/\`) && strings.ContainsAny(b, `/\`) && strings.EqualFold(withBackslashes(a), withBackslashes(b)) {
			return value.Maybe
		}
		return negated(operator, value.Decide(isEquality, a == b || !exact && strings.EqualFold(a, b)))
	}
	x, errX := strconv.Atoi(a)
	y, errY := strconv.Atoi(b)
	var holds bool
	switch order := cmp.Compare(x, y); operator {
	case "eq", "ne":
		holds = order == 0 == (operator == "eq")
	case "lt", "ge":
		holds = order < 0 == (operator == "lt")
	default:
		holds = order > 0 == (operator == "gt")
	}
	return value.Decide(errX == nil && errY == nil, holds)
}

// regexp compiles a pattern of .NET's, or returns nil where Go's would not mean the same.
func (s *session) regexp(pattern string, exact bool) *regexp.Regexp {
	if !isASCII(pattern) || len(pattern) > limit.SourceBytes || strings.Contains(pattern, "-[") || strings.Contains(pattern, "[:") {
		return nil
	}
	if !exact {
		pattern = "(?i)" + pattern
	}
	expr, ok := s.patterns[pattern]
	if !ok {
		s.Budget.Spend(limit.PreciseBytes)
		expr, _ = regexp.Compile(pattern)
		s.patterns[pattern] = expr
	}
	return expr
}

// isPlainSubject reports a text on which Go's patterns and .NET's agree.
func isPlainSubject(t string) bool {
	return isASCII(t) && len(t) <= maxEdited && !strings.HasSuffix(t, "\n")
}

func (s *session) matchPattern(subject, pattern string, exact bool) value.Truth {
	expr, groups := s.regexp(pattern, exact), s.unknown(subject)
	matches := s.test(subject, func(t string) value.Truth {
		if s.Budget.Spend(len(t) * (1 + len(pattern)/8)); expr == nil || !isPlainSubject(t) {
			return value.Maybe
		}
		if strings.HasPrefix(t, "/") {
			return s.eitherSpelling(t, expr.MatchString)
		}
		return value.Decide(true, expr.MatchString(t))
	})
	if matches == value.Yes && value.Known(subject) && !slices.ContainsFunc(expr.SubexpNames(), func(name string) bool { return name != "" }) {
		if found := expr.FindStringSubmatch(subject); found != nil {
			groups = s.newTable(hashtableClass)
			for i, group := range found {
				s.putNew(groups.cell, strconv.Itoa(i), str(group))
			}
		}
	} else if earlier, ok := lookUp(s.now.scopes, "matches"); ok && matches == value.Maybe {
		groups = s.derived(groups, earlier)
	}
	if writes := s.writes; matches != value.No {
		s.set("", "matches", groups)
		s.writes = writes
	}
	return matches
}

func (s *session) replace(subject, with object, exact bool) object {
	parts, _ := s.items(with)
	parts = append(parts, str(""), str(""))
	pattern, replacement := s.text(parts[0]), s.text(parts[1])
	if parts[1].kind == block {
		replacement = s.derived(s.mayRun(s.derived(subject), parts[1])...).text
	}
	if subject.kind == lines && len(s.Values.Force(subject.text)) > maxEdited {
		return s.derived(subject, with)
	}
	template := s.regexp(`\$(\d+)`, true)
	return s.mapItems(subject, func(o object) object {
		if o.class == settingClass && slices.Contains([]string{"=.*", "=.*$", "=.+", "=.+$"}, pattern) && !strings.Contains(replacement, "$") {
			return str(s.settingName(o) + replacement)
		}
		edited := s.mapText(s.text(o), func(t string) (string, bool) {
			expr := s.regexp(pattern, exact)
			if expr == nil || !isPlainSubject(t) || !value.Known(replacement) || len(t)*len(replacement) > limit.ScriptBytes ||
				strings.Contains(template.ReplaceAllString(replacement, ""), "$") || strings.Count(replacement, "$") > expr.NumSubexp() {
				return "", false
			}
			return expr.ReplaceAllString(t, template.ReplaceAllString(replacement, "$${$1}")), true
		}, replacement)
		return s.edited(o, edited, replacement)
	})
}

// edited returns the result of editing a string. A plain name stays one, unless what is put in may have a separator.
func (s *session) edited(original object, result, added string) object {
	before := s.text(original)
	if !value.Known(result) && s.Values.First(result).Choices == nil && isPlainName(s, before) && isPlainName(s, added) {
		return str(s.unknownText(value.Name, result))
	}
	if original.kind == opaque {
		return object{kind: opaque, text: result}
	}
	return str(result)
}

func isPlainName(s *session, t string) bool {
	return s.Values.Shape(t) <= value.Name && !strings.ContainsAny(t, `/\`) && !strings.Contains(t, "..")
}

func (s *session) splitByPattern(subject, by object, exact bool) object {
	if parts, _ := s.items(by); subject.class == settingClass && len(parts) > 0 && parts[0].text == "=" && (len(parts) == 1 || parts[1].text == "2") {
		return s.list([]object{str(s.settingName(subject)), str(subject.text)}, true)
	} else if by.kind != text {
		s.mayRun(s.derived(subject), by)
		return s.list([]object{str(s.derived(subject).text)}, false)
	}
	return s.split(subject, func(t string) ([]string, bool) {
		expr := s.regexp(by.text, exact)
		if expr == nil || expr.NumSubexp() > 0 || expr.MatchString("") || !isASCII(t) {
			return nil, false
		}
		return expr.Split(t, -1), true
	})
}

// split cuts each item of an object into parts.
func (s *session) split(subject object, cut func(string) ([]string, bool)) object {
	items, exact := s.items(subject)
	var parts []object
	for _, item := range items {
		options := s.Values.Alternatives(s.text(item))
		for _, t := range options {
			s.Budget.Spend(len(t))
			texts, ok := cut(t)
			if ok = ok && value.Known(t) && len(t) <= maxEdited; !ok {
				texts = []string{s.unknownText(value.Any, t)}
			}
			parts, exact = append(parts, strs(texts)...), exact && ok && len(options) == 1
		}
	}
	return s.list(parts, exact)
}

func (s *session) joinItems(o object, separator string) object {
	items, exact := s.items(o)
	if !exact {
		return str(s.unknownText(value.Any, s.trace(o), separator))
	}
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = s.text(item)
	}
	return str(s.concat(texts, separator))
}

// format fills in {0} and its like. What has an alignment or a format of its own is unknown.
func (s *session) format(template, with object) object {
	args, exact := s.items(with)
	if with.kind != list {
		args, exact = []object{with}, with.kind != opaque || s.Values.Shape(with.text) == value.Name
	}
	return str(s.mapText(s.text(template), func(t string) (string, bool) {
		var parts []string
		for exact && value.Known(t) {
			before, rest, found := strings.Cut(t, "{")
			if parts = append(parts, strings.ReplaceAll(before, "}}", "}")); !found {
				return s.concat(parts, ""), true
			}
			if after, isEscaped := strings.CutPrefix(rest, "{"); isEscaped {
				parts, t = append(parts, "{"), after
				continue
			}
			field, after, _ := strings.Cut(rest, "}")
			position := field[:strings.IndexAny(field+",", ",:")]
			i, err := strconv.Atoi(position)
			if err != nil || i < 0 || i >= len(args) {
				break
			}
			filled := s.text(args[i])
			if position != field && isPlainName(s, filled+field) {
				filled = s.unknownText(value.Name, filled)
			} else if position != field {
				filled = s.unknownText(value.Any, filled)
			}
			parts, t = append(parts, filled), after
		}
		return "", false
	}, s.trace(with)))
}

func withBackslashes(path string) string { return strings.ReplaceAll(fspath.ToWindows(path), "/", `\`) }
