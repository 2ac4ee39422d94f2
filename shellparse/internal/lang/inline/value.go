package inline

import (
	"slices"
	"strings"
)

type valueKind uint8

const (
	unknownKind valueKind = iota
	textKind
	pathKind         // pathlib.Path, Pathname, Bun.file
	listKind         // also a record, whose items have keys
	nameKind         // a module, function or constant, not yet looked up
	environKind      // the whole environment
	variableNameKind // each name in the environment in turn
	falseKind        // a test of the arguments that does not hold
	functionKind     // a function that the program defines
)

// An origin is the taint that says where data came from. Greater values are less trusted.
type origin uint8

const (
	fromSource      origin = iota // the program's own text
	fromHiddenInput               // standard input, or the result of decoding
	fromNetwork
)

// A value is an abstract value. The zero value is completely unknown.
type value struct {
	kind     valueKind
	texts    []string // the strings that it may hold; none means unknown
	glob     bool     // texts are patterns for the files it may name
	given    bool     // it is an argument of a source file, or a list of them, and all are known
	items    []value
	key      string // its name as an argument or a record's field
	name     string // of a nameKind, or of the variable that holds a list
	variable string // the environment variable that an assignment to it would set
	function *function
	origin   origin
	envTaint []string // environment variables that printing it would show
}

func literal(text string) value { return value{kind: textKind, texts: []string{text}} }

func listOf(items ...value) value {
	list := derived(items...)
	list.kind, list.items = listKind, items
	if len(items) > maxItems {
		list.items = append(slices.Clone(items[:maxItems]), value{})
	}
	return list
}

func literals(texts []string) value {
	var items []value
	for _, text := range texts[:min(len(texts), maxItems+1)] {
		items = append(items, literal(text))
	}
	return listOf(items...)
}

// derived returns an unknown value that carries the taint of sources.
func derived(sources ...value) value {
	var v value
	for _, source := range sources {
		v.origin = max(v.origin, source.origin)
		for _, name := range source.envTaint {
			if len(v.envTaint) < maxCandidates && !slices.Contains(v.envTaint, name) {
				v.envTaint = append(v.envTaint, name)
			}
		}
	}
	return v
}

// candidates returns the strings that v may hold. There is always at least one.
func (v value) candidates() []string {
	if len(v.texts) == 0 {
		return []string{unknown}
	}
	return v.texts
}

func (v value) first() string { return v.candidates()[0] }

// plain returns one of v's strings as a name. If v is a glob, its wildcards become unknown.
func (v value) plain(text string) string {
	if !v.glob {
		return text
	}
	return strings.NewReplacer("**/*", unknown, "**", unknown, "*", unknown, "?", unknown).Replace(text)
}

func (v value) as(kind valueKind) value {
	v.kind = kind
	return v
}

// join returns a value that may be any of options. Past maxCandidates, the other strings widen to unknown.
func join(options ...value) value {
	if len(options) == 1 {
		return options[0]
	}
	if len(options) > 0 && options[0].kind == listKind {
		return joinLists(options)
	}
	v := derived(options...)
	for _, option := range options {
		v.glob = v.glob || option.glob
		if option.kind == textKind || option.kind == pathKind {
			v.kind = max(v.kind, option.kind)
		}
		for _, text := range option.candidates() {
			if len(v.texts) >= maxCandidates {
				text = unknown
			}
			if !slices.Contains(v.texts, text) {
				v.texts = append(v.texts, text)
			}
		}
	}
	return v
}

// joinLists joins lists element by element.
func joinLists(options []value) value {
	var columns []value
	for i, head := range options[0].items[:min(len(options[0].items), maxCandidates)] {
		var column []value
		for _, option := range options {
			cell := at(option.items, i)
			if cell.kind == listKind {
				cell = derived(cell)
			}
			column = append(column, cell)
		}
		merged := join(column...)
		merged.key = head.key
		columns = append(columns, merged)
	}
	return listOf(columns...)
}

// element returns the value of the variable in a loop over v.
func (v value) element() value {
	switch v.kind {
	case listKind:
		return join(v.items...)
	case environKind:
		return value{kind: variableNameKind}
	}
	return derived(v)
}

// at returns values[i], or an unknown value if there is none.
func at(values []value, i int) value {
	if i < 0 || i >= len(values) {
		return value{}
	}
	return values[i]
}

// option finds a named argument, or a field of a record among args.
func option(args []value, keys string) (value, bool) {
	for _, arg := range args {
		if arg.key != "" && oneOf(arg.key, keys) {
			return arg, true
		}
		for _, field := range arg.items {
			if field.key != "" && oneOf(field.key, keys) {
				return field, true
			}
		}
	}
	return value{}, false
}

// enabled reports whether a named argument is present and not false.
func enabled(args []value, key string) bool {
	v, found := option(args, key)
	return found && !oneOf(v.name, "false False None") && v.first() != "0"
}

// argument returns the i-th argument, or else the one named by any of keys.
func argument(args []value, i int, keys string) value {
	if i < len(args) && args[i].key == "" {
		return args[i]
	}
	v, _ := option(args, keys)
	return v
}

func positional(args []value) []value {
	return slices.DeleteFunc(slices.Clone(args), func(v value) bool { return v.key != "" })
}

// combine applies op to each pair of strings that a and b may hold.
func (s *scanner) combine(a, b value, op func(a, b string) string) value {
	v := derived(a, b)
	v.kind, v.glob = textKind, a.glob || b.glob
	for _, left := range a.candidates() {
		for _, right := range b.candidates() {
			size := len(left) + len(right)
			if len(v.texts) >= maxCandidates || size > maxValueLen || size > 256 && !s.spend(size) {
				v.texts = append(v.texts, unknown)
				return v
			}
			v.texts = append(v.texts, op(left, right))
		}
	}
	return v
}

func (s *scanner) concat(a, b value) value {
	return s.combine(a, b, func(a, b string) string { return a + b })
}

func (s *scanner) transform(v value, change func(string) string) value {
	if len(v.texts) == 0 {
		return derived(v)
	}
	return s.combine(v, literal(""), func(text, _ string) string { return change(text) }).as(v.kind)
}

// joinPath joins path elements. With restart, an absolute element discards those before it.
func (s *scanner) joinPath(parts []value, restart bool) value {
	if len(parts) == 0 {
		return literal(".")
	}
	joined := parts[0].as(textKind)
	for _, part := range parts[1:] {
		joined = s.combine(joined, part, func(dir, name string) string {
			if dir == "" || restart && strings.HasPrefix(name, "/") {
				return name
			}
			return strings.TrimSuffix(dir, "/") + "/" + strings.TrimPrefix(name, "/")
		})
	}
	return joined
}

func (s *scanner) joinWith(items []value, separator value) value {
	joined := literal("")
	for i, item := range items {
		if i > 0 {
			joined = s.concat(joined, separator)
		}
		joined = s.concat(joined, item)
	}
	return joined
}

// format fills in a template whose fields start with open: printf verbs such as %s, or {name}.
func (s *scanner) format(template value, args []value, open string) value {
	filled, rest := literal(""), template.first()
	for n := 0; n < maxCandidates && s.spend(len(rest)); n++ {
		before, after, found := strings.Cut(rest, open)
		end := strings.IndexAny(after, "sdrfiqx%")
		if open == "{" {
			end = strings.IndexByte(after, '}')
		}
		if !found || end < 0 {
			break
		}
		field := strings.Trim(after[:end], "()")
		arg, named := option(args, field)
		switch {
		case after[end] == '%':
			arg, args = literal("%"), append([]value{{}}, args...)
		case open == "{" && len(field) == 1 && isDigit(field[0]):
			arg = at(args, int(field[0]-'0'))
		case !named:
			arg = at(args, n)
		}
		filled, rest = s.concat(s.concat(filled, literal(before)), arg), after[end+1:]
	}
	return s.concat(filled, literal(rest))
}
