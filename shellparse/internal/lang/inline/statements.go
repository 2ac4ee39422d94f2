package inline

import (
	"maps"
	"slices"
	"strings"
)

// A cursor iterates over the tokens of one bracket level.
type cursor struct {
	tokens []token
	pos    int
}

func (c *cursor) peek(offset int) token {
	if i := c.pos + offset; i >= 0 && i < len(c.tokens) {
		return c.tokens[i]
	}
	return token{}
}

func (c *cursor) next() token {
	t := c.peek(0)
	c.pos = min(c.pos+1, len(c.tokens))
	return t
}

func (c *cursor) accept(text string) bool {
	if !c.peek(0).is(text) {
		return false
	}
	c.pos++
	return true
}

// until consumes the tokens before the first one that ends accepts, and returns them.
func (c *cursor) until(ends func(token) bool) []token {
	start := c.pos
	for !c.done() && !ends(c.peek(0)) {
		c.pos++
	}
	return c.tokens[start:c.pos]
}

func (c *cursor) done() bool { return c.pos >= len(c.tokens) }

// A function is one that the scanned program defines.
type function struct {
	name             string // set if only a call by this name can run it
	parameters, body []token
	entered          bool // its body has been scanned
	active           bool // it is being scanned, so a further call is recursive
	skipped          bool // a call was not followed, for lack of budget
}

// block evaluates a list of statements and returns the value of the last. It skips tokens that it does not understand.
func (s *scanner) block(tokens []token) value {
	s.spend(len(tokens))
	s.depth++
	defer func() { s.depth-- }()
	var last value
	for c := (&cursor{tokens: tokens}); !c.done(); {
		start := c.pos
		if !c.accept(";") {
			last = s.statement(c)
		}
		c.pos = max(c.pos, start+1)
	}
	return last
}

func (s *scanner) statement(c *cursor) value {
	t := c.peek(0)
	switch {
	case s.language == perl && (c.pos == 0 || c.peek(-1).is(";")) && s.trailingLoop(c):
	case t.isAny("import from") && s.language == python:
		s.pythonImport(c)
	case t.is("import") && s.language == javascript && !c.peek(1).isAny("( ."):
		s.javascriptImport(c)
	case t.isAny("use no") && s.isLanguage(perl, php):
		for !c.done() && !c.next().is(";") {
		}
	case t.isAny("for foreach"):
		s.loop(c)
	case t.is("def") && s.language == python:
		s.pythonFunction(c)
	case t.isAny("async export") && s.language == javascript && c.peek(1).isAny("async function"):
		c.next()
	case s.declaredFunction(c), s.rubyMethod(c):
	case s.language == python && t.first && t.kind == wordToken && !t.isAny(keywords) && c.peek(1).is(":"): // name: type = value
		equals, assigns := afterType(c, 1, "=")
		if c.pos++; assigns {
			c.pos += equals
			return s.assign(c, t, "=")
		}
	case t.isAny("def sub"):
		c.next()
		c.next()
	case t.is("return"):
		c.next()
		v := s.expression(c)
		if len(s.returned.texts) > 0 {
			v = join(s.returned, v)
		}
		s.returned = v
	case t.isAny("if elif elsif elseif") && !s.isLanguage(perl, awk):
		s.ifStatement(c)
	case t.isAny("print printf") && s.language == awk:
		s.awkPrint(c)
	case t.is("{") && !c.peek(1).is("="):
		return s.block(c.next().children)
	default:
		if s.isLanguage(python, ruby) && s.parallelAssignment(c) {
			break
		}
		v := s.expression(c)
		if s.language == python && c.accept("as") {
			s.bind(c.next(), v)
		}
		return v
	}
	return value{}
}

// narrow refines a glob by the condition of an if: `if name.endswith(".log")` turns * into *.log.
func (s *scanner) narrow(c *cursor) {
	test := &cursor{tokens: c.peek(0).children}
	if s.language == python {
		test = c
	}
	name := test.peek(0).text
	if end := test.peek(4); s.vars[name].glob && (end.kind == endToken || end.is(":")) {
		s.vars[name] = s.narrowed(s.vars[name], test.peek(2), test.peek(3))
	}
}

// narrowed applies an endswith call with a literal argument to a glob. Any other call leaves it unchanged.
func (s *scanner) narrowed(files value, method, args token) value {
	if !method.isAny("endswith endsWith") || len(args.children) != 1 || len(args.children[0].children) != 1 {
		return files
	}
	return s.transform(files, func(glob string) string {
		if strings.HasSuffix(glob, "*") {
			return glob + args.children[0].children[0].text
		}
		return glob
	})
}

// parallelAssignment evaluates `a, b = x, y`, and reports whether the statement has that form.
func (s *scanner) parallelAssignment(c *cursor) bool {
	n := 1
	for n < 16 && c.peek(n).is(",") && c.peek(n+1).kind == wordToken {
		n += 2
	}
	if n == 1 || c.peek(0).kind != wordToken || !c.peek(n).is("=") {
		return false
	}
	names := c.tokens[c.pos : c.pos+n]
	c.pos += n + 1
	values := s.commaList(c)
	if len(values) == 1 {
		values = values[0].items
	}
	s.bindEach(names, values)
	return true
}

// bind assigns to a name or a destructuring pattern.
func (s *scanner) bind(target token, v value) {
	v.key = ""
	switch {
	case target.kind == wordToken:
		if v.kind == listKind {
			v.name = target.text
		}
		s.vars[target.text] = v
	case target.is("{"):
		for _, field := range splitCommas(target.children) {
			if name := field[len(field)-1]; name.kind == wordToken {
				s.bind(name, s.member(v, field[0].text))
			}
		}
	case target.kind == groupToken && v.kind == listKind:
		s.bindEach(target.children, v.items)
	case target.kind == groupToken:
		s.bindEach(target.children, []value{{}, derived(v)})
	}
}

// bindEach assigns values to a list of names, which may have defaults and a rest parameter.
func (s *scanner) bindEach(names []token, values []value) {
	for i, name := range splitCommas(names) {
		v := argument(values, i, name[0].text)
		equals := slices.IndexFunc(name, func(t token) bool { return t.is("=") })
		if equals > 0 && i >= len(values) && v.key == "" {
			v = s.block(name[equals+1:])
		}
		if len(name) > 1 && name[0].isAny("* ...") {
			name, v = name[1:], listOf(positional(values[min(i, len(values)):])...)
		}
		s.bind(parameterName(name), v)
	}
}

func splitCommas(tokens []token) [][]token {
	var pieces [][]token
	start := 0
	for i := 0; i <= len(tokens); i++ {
		if i == len(tokens) || tokens[i].is(",") {
			if i > start {
				pieces = append(pieces, tokens[start:i])
			}
			start = i + 1
		}
	}
	return pieces
}

// loop binds a loop's variable to the join of all elements. The body is then scanned once, as ordinary statements.
func (s *scanner) loop(c *cursor) {
	c.next()
	c.accept("await")
	c.accept("my")
	switch {
	case s.language == perl:
		name := token{kind: wordToken, text: "$_"}
		if c.peek(0).kind == wordToken {
			name = c.next()
		}
		s.bind(name, s.flatten(s.items(c.next().children)).element())
	case s.isLanguage(python, ruby):
		names := token{kind: groupToken, children: c.until(func(t token) bool { return t.is("in") })}
		if len(names.children) == 1 {
			names = names.children[0]
		}
		c.next()
		s.bind(names, s.binary(c, 1).element())
	default:
		header := c.next().children
		switch i := slices.IndexFunc(header, func(t token) bool { return t.isAny("of in as") }); {
		case i < 1:
			s.block(header)
		case header[i].is("as"):
			s.bind(header[len(header)-1], s.block(header[:i]).element())
		default:
			s.bind(header[i-1], s.block(header[i+1:]).element())
		}
	}
}

// trailingLoop evaluates Perl's `statement for list`, and reports whether the statement has that form.
func (s *scanner) trailingLoop(c *cursor) bool {
	loop, n := 0, 0
	for ; c.peek(n).kind != endToken && !c.peek(n).is(";"); n++ {
		if loop == 0 && c.peek(n).isAny("for foreach") {
			if n == 0 || c.peek(n+1).is("my") || c.peek(n+2).is("{") && c.peek(n+1).is("(") || c.peek(n+3).is("{") {
				return false
			}
			loop = n
		}
	}
	if loop == 0 {
		return false
	}
	s.vars["$_"] = s.flatten(s.items(c.tokens[c.pos+loop+1 : c.pos+n])).element()
	s.block(c.tokens[c.pos : c.pos+loop])
	c.pos += n
	return true
}

func dottedName(c *cursor) string {
	parts := []string{c.next().text}
	for c.accept(".") {
		parts = append(parts, c.next().text)
	}
	return strings.Join(parts, ".")
}

func (s *scanner) pythonImport(c *cursor) {
	prefix := ""
	if c.next().is("from") {
		prefix = dottedName(c) + "."
		if !c.accept("import") {
			return
		}
		if c.peek(0).is("(") {
			c = &cursor{tokens: c.next().children}
		}
	}
	for more := true; more; more = c.accept(",") {
		name := dottedName(c)
		alias := name
		if c.accept("as") {
			alias = c.next().text
		}
		if name == "*" && len(s.starImports) < maxCandidates {
			s.starImports = append(s.starImports, prefix)
		}
		s.vars[alias] = s.named(prefix + name)
	}
}

func (s *scanner) javascriptImport(c *cursor) {
	c.next()
	names := c.until(func(t token) bool { return t.kind == stringToken })
	module := s.module(s.interpolate(c.next()).first())
	for _, name := range names {
		if !name.isAny("as from type") {
			s.bind(name, module)
		}
	}
}

func (s *scanner) module(name string) value {
	name = strings.TrimSuffix(strings.TrimPrefix(name, "node:"), "/promises")
	if oneOf(name, "fs-extra graceful-fs") {
		name = "fs"
	}
	return value{kind: nameKind, name: name}
}

func (s *scanner) pythonFunction(c *cursor) {
	indent := c.peek(0).column
	if c.peek(-1).is("async") {
		indent = c.peek(-1).column
	}
	isPlain := indent == 0 && !isDecorated(c)
	c.next()
	name, parameters := c.next(), c.next()
	body := c.until(func(t token) bool { return t.first && t.column <= indent })
	if s.depth < maxDepth && s.spend(len(body)) {
		s.vars[name.text] = s.define(parameters.children, body).calledOnlyAs(name.text, isPlain)
	} else {
		c.pos -= len(body)
	}
}

// define returns a function value. If the budget is spent, it scans the body at once instead.
func (s *scanner) define(parameters, body []token) value {
	r := &function{parameters: parameters, body: body}
	if s.budget <= 0 {
		s.enter(r, nil)
		return value{}
	}
	s.functions = append(s.functions, r)
	return value{kind: functionKind, function: r}
}

// enter scans a function's body with its parameters bound to args.
func (s *scanner) enter(r *function, args []value) value {
	if r.active || r.entered && args != nil && s.budget <= 0 {
		r.skipped = r.skipped || !r.active
		return value{}
	}
	shadowed := map[string]value{}
	for _, name := range r.parameters {
		if v, found := s.vars[name.text]; found {
			shadowed[name.text] = v
		}
	}
	r.entered, r.active = true, true
	s.bindEach(r.parameters, args)
	outer := s.returned
	defer func() { s.returned = outer }()
	s.returned = value{}
	s.block(r.body)
	r.active = false
	maps.Copy(s.vars, shadowed)
	return s.returned
}

// awkPrint evaluates print or printf, with its redirection or pipe.
func (s *scanner) awkPrint(c *cursor) {
	formatted := c.next().is("printf")
	args := s.items(c.until(func(t token) bool { return t.isAny("> >> | |& ;") || t.first && !c.peek(-1).is(",") }))
	printed := s.joinWith(args, literal(" "))
	if formatted && len(args) > 0 {
		printed = s.format(args[0], args[1:], "%")
	}
	s.emitPrintedEnv(args)
	if !c.peek(0).isAny("> >> | |&") {
		return
	}
	operator, target := c.next(), s.binary(c, sumLevel)
	switch {
	case operator.isAny("| |&") && oneOf(target.first(), "sh bash zsh dash /bin/sh /bin/bash"):
		if len(args) == 0 {
			printed = value{}
		}
		s.emit("shell", printed)
	case operator.isAny("| |&"):
		s.emit("shell", target)
	case oneOf(target.first(), "/dev/stderr /dev/stdout /dev/null"):
	case operator.is(">"):
		s.emit("write", target)
	default:
		s.emit("edit", target)
	}
}
