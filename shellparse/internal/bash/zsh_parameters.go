package bash

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/shellparse/internal/lookup"
	"github.com/progent-guard/guard/shellparse/internal/value"
	"github.com/progent-guard/guard/shellparse/internal/zsh"
)

// An expansion is a parameter expansion, with what the parser left in the text after it.
// Its steps are taken in the order of "Rules" in zshexpn(1).
type expansion struct {
	*syntax.ParamExp
	modifiers []zsh.Modifier
	flags     zsh.Flags
	// unsure is set where the parser may have ended it at another place than zsh does.
	unsure bool
}

// withSuffix takes the digits, subscript and modifiers of $10, $@[1] and $name:t from the text that follows.
// more reports that other parts follow that text.
func (x *expander) withSuffix(source *syntax.ParamExp, text string, more bool) (e expansion, rest string) {
	p := *source
	e.ParamExp = &p
	if !p.Short || p.Param == nil {
		if p.Exp != nil && p.Exp.Word != nil && strings.Contains(text, "}") && slices.ContainsFunc(p.Exp.Word.Parts, opensBrace) {
			e.unsure, text = true, text[strings.IndexByte(text, '}')+1:]
		}
		return e, text
	}
	if x.state.has(kshArrays) {
		if index, ok := p.Index.(*syntax.Word); ok && index.Lit() != "" {
			p.Index, text = nil, "["+index.Lit()+"]"+text
		}
		return e, text
	}
	name := p.Param.Value
	if rest = strings.TrimLeft(text, "0123456789"); name[0] >= '0' && name[0] <= '9' {
		p.Param, text = &syntax.Lit{Value: name + text[:len(text)-len(rest)]}, rest
	}
	if strings.HasPrefix(text, "[") && (name == "@" || name == "*" || p.Index != nil) {
		subscript, rest, closed := strings.Cut(text[1:], "]")
		if e.unsure = !closed || strings.Contains(subscript, "("); !e.unsure && p.Index == nil {
			p.Index, text = wordOf(&syntax.Lit{Value: subscript}), rest
		}
	}
	e.modifiers, rest = zsh.CutModifiers(text, false)
	e.unsure = e.unsure || more && len(e.modifiers) > 0 && e.modifiers[len(e.modifiers)-1].Open
	return e, rest
}

func opensBrace(part syntax.WordPart) bool {
	lit, ok := part.(*syntax.Lit)
	return ok && strings.Count(lit.Value, "{") > strings.Count(lit.Value, "}")
}

func isOn(given syntax.OptState, byDefault bool) bool {
	return given == syntax.OptOn || given == syntax.OptUnset && byDefault
}

func (x *expander) parameterPieces(pieces []piece, e expansion, c context) []piece {
	if x.state.has(kshArrays) && e.Short && (e.Index != nil || e.Length) {
		e.unsure = true
	}
	v, operand := x.evaluate(&e, c, true)
	if operand == nil {
		return append(pieces, x.pieceFrom(v, c, isOn(e.GlobSubst, x.state.has(globSubst)), isOn(e.RcExpand, x.state.has(rcExpand))))
	}
	if c.splitsText = x.splits(&e, c); c.quoted {
		c.escapable = inQuotes + "}"
	}
	inside := x.pieces(nil, operand.Parts, c)
	if len(inside) > 0 && len(inside[0].fields) > 0 && strings.HasPrefix(inside[0].fields[0].pattern, "~") {
		first := &inside[0].fields[0]
		if len(inside) == 1 || strings.Contains(first.pattern, "/") {
			first.pattern = x.withDirectory(first.pattern)
		}
	}
	return append(pieces, inside...)
}

func (x *expander) splits(e *expansion, c context) bool {
	return !c.single && isOn(e.Split, x.state.has(wordSplit) && !c.quoted)
}

// evaluate returns an expansion's value. If that is just its operand, and inPlace allows, it returns the operand instead.
func (x *expander) evaluate(e *expansion, c context, inPlace bool) (v zshValue, operand *syntax.Word) {
	defer x.Budget.Descend()()
	if e.Flags != nil {
		x.checkSubscript("[" + e.Flags.Value)
		e.flags = zsh.ParseFlags(e.Flags.Value)
	}
	v, spreads := x.selected(e, c)
	if e.IsSet {
		if !value.Known(v.whole()) || v.unset && e.Index == nil {
			return scalar(x.unknown(value.Name)), nil // the real shell may have more variables
		}
		return scalar(strconv.Itoa(int(value.Decide(true, !v.unset) / value.Yes))), nil
	}
	if e.Slice != nil {
		v = x.offset(e, v)
	}
	uses := value.No
	if testsPresence(e.ParamExp) {
		uses = x.usesOperand(e.Exp.Op, v)
	}
	if c.quoted && !spreads && !e.Length {
		v = x.joined(v, e.joiner(x))
	}
	isFallback := uses == value.Yes && e.Exp.Op <= syntax.DefaultUnsetOrNull && e.Exp.Word != nil
	if isFallback && inPlace && e.Flags == nil && !e.unsure && e.Split != syntax.OptOn && e.RcExpand != syntax.OptOn {
		if slices.ContainsFunc(e.Exp.Word.Parts, hidesZshProcess) {
			x.unknownCode("a process substitution inside an expansion", "")
		}
		return v, e.Exp.Word
	}
	v = x.operated(e, v, uses, c)
	if e.Length {
		v = x.length(v)
	}
	if v = x.flagged(e, x.resplit(e, v, c, spreads)); e.unsure || e.flags.Unsure || e.Excl {
		return x.unknownValue(v.items...), nil
	}
	return v, nil
}

func hidesZshProcess(part syntax.WordPart) bool {
	lit, ok := part.(*syntax.Lit)
	return hidesProcess(part) || ok && strings.HasPrefix(lit.Value, "=(")
}

func (e *expansion) joiner(x *expander) string {
	if e.flags.Has("j") {
		return e.flags.Joiner
	}
	return x.separator()
}

// selected returns the value that an expansion starts from, after subscripts. spreads is set if quotes do not join it.
func (x *expander) selected(e *expansion, c context) (v zshValue, spreads bool) {
	indexes := e.Subscripts
	if e.Index != nil {
		indexes = append([]syntax.ArithmExpr{e.Index}, indexes...)
	}
	switch {
	case e.NestedParam != nil:
		if v = x.nested(e.NestedParam, c); e.flags.Has("P") {
			v = x.indirect(v, e)
		}
	case e.Param == nil:
		v = zshValue{items: []string{""}, unset: true}
	case e.Param.Value == "commands" && len(indexes) == 1 && !e.IsSet:
		name, _ := x.subscriptText(e.Index)
		return scalar(x.Values.SomeOf([]string{strings.TrimSuffix(lookup.Which(x.proc(), name), "\n")})), false
	default:
		v, spreads = x.named(e.Param.Value, e), e.Param.Value == "@"
		if x.state.has(kshArrays) && v.isArray && len(indexes) == 0 && syntax.ValidName(e.Param.Value) {
			indexes = []syntax.ArithmExpr{wordOf(&syntax.Lit{Value: "0"})}
		}
	}
	for _, index := range indexes {
		if w, ok := index.(*syntax.Word); ok && (w.Lit() == "@" || w.Lit() == "*") {
			spreads = spreads || w.Lit() == "@"
			v.isArray = v.isArray || !x.isCounted(v)
		} else {
			v = x.subscripted(v, index, e.flags)
		}
	}
	if e.flags.Has("P") && e.NestedParam == nil {
		v = x.indirect(v, e)
	}
	if e.flags.Has("@") {
		v.isArray = v.isArray || !x.isCounted(v)
	}
	return v, spreads || e.flags.Has("@")
}

func (x *expander) named(name string, e *expansion) zshValue {
	v := x.parameter(name)
	hasFallback := testsPresence(e.ParamExp) && e.Exp.Op != syntax.ErrorUnset && e.Exp.Op != syntax.ErrorUnsetOrNull
	if hasFallback && x.Values.Shape(v.Str) == value.Variable && x.isLocal() && syntax.ValidName(name) && !x.variable(x.state, name).Set {
		v = expand.Variable{}
	}
	if x.Budget.Spend(len(v.List) + len(v.Map)); e.Length && v.Kind == expand.Associative && e.Index == nil {
		return listOf(make([]string, len(v.Map)))
	}
	flags := e.flags
	if flags.Has("P") && e.NestedParam == nil && v.Kind == expand.Associative && e.Index != nil {
		flags = zsh.Flags{}
	}
	return x.valueOf(v, flags)
}

func (x *expander) nested(part syntax.WordPart, c context) zshValue {
	switch part := part.(type) {
	case *syntax.DblQuoted:
		return x.nested(part.Parts[0], context{quoted: true})
	case *syntax.CmdSubst:
		return withoutEmpty(x.output(part, context{quoted: c.quoted}))
	case *syntax.ParamExp:
		v, _ := x.evaluate(&expansion{ParamExp: part}, context{quoted: c.quoted}, false)
		if v.table, v.unset = nil, false; !c.quoted || v.dropsEmpty {
			return withoutEmpty(v)
		}
		return v
	}
	return x.unknownValue(x.failed(part))
}

func withoutEmpty(v zshValue) zshValue {
	if !v.isArray {
		return v
	}
	var items []string
	for i, item := range v.items {
		if item != "" || v.keeps(i) {
			items = append(items, item)
		}
	}
	return listOf(items)
}

// indirect takes a value for a parameter's name.
func (x *expander) indirect(v zshValue, e *expansion) zshValue {
	name := v.whole()
	x.checkSubscript(name)
	switch {
	case name == "":
		return zshValue{items: []string{""}, unset: true}
	case len(v.items) == 1 && syntax.ValidName(name):
		return x.named(name, e)
	}
	from := []string{name}
	for _, choice := range x.Values.Alternatives(name) {
		if choice, _, _ = strings.Cut(choice, "["); syntax.ValidName(choice) {
			from = append(from, x.named(choice, e).items...)
		}
	}
	return x.unknownValue(from...)
}

// offset applies ${name:offset:length}.
func (x *expander) offset(e *expansion, v zshValue) zshValue {
	if e.Param != nil && e.Index == nil && (e.Param.Value == "@" || e.Param.Value == "*") {
		v = listOf(append([]string{x.state.name}, v.items...))
		if start := x.arithmetic(e.Slice.Offset); start == "1" && e.Slice.Length == nil {
			return listOf(v.items[1:])
		}
	}
	count := len(v.items)
	if !v.isArray {
		count = utf8.RuneCountInString(v.items[0])
	}
	start, err := strconv.Atoi(x.arithmetic(e.Slice.Offset))
	if start < 0 {
		start = max(0, start+count)
	}
	end, sure := count, err == nil
	if e.Slice.Length != nil {
		length, err := strconv.Atoi(x.arithmetic(e.Slice.Length))
		if end, sure = min(start, count)+min(length, count), sure && err == nil; length < 0 {
			end = count + length
		}
	}
	return x.sliced(v, start, end, sure)
}

// usesOperand reports whether ${name:-word} and its like give their word.
func (x *expander) usesOperand(op syntax.ParExpOperator, v zshValue) value.Truth {
	whole := v.whole()
	missing := value.Decide(value.Known(whole) || value.Fill(whole, "") != "", whole == "" && len(v.items) < 2)
	switch op {
	case syntax.AlternateUnset, syntax.DefaultUnset, syntax.AssignUnset:
		if missing != value.Maybe {
			missing = value.Decide(true, v.unset)
		}
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		return value.No
	}
	if op == syntax.AlternateUnset || op == syntax.AlternateUnsetOrNull {
		return missing.Not()
	}
	return missing
}

// operated applies an expansion's operator or modifiers.
func (x *expander) operated(e *expansion, v zshValue, uses value.Truth, c context) zshValue {
	switch {
	case testsPresence(e.ParamExp):
		return x.withFallback(e, v, uses, c)
	case e.Exp != nil:
		return x.withoutMatches(e, v)
	case e.Repl != nil:
		return x.replaced(e, v, c)
	}
	modifiers := e.modifiers
	if len(e.Modifiers) > 0 {
		var text, rest string
		for _, m := range e.Modifiers {
			text += ":" + m.Value
		}
		if strings.ContainsAny(text, "$`") {
			text = x.expandText(text)
		}
		modifiers, rest = zsh.CutModifiers(text, true)
		e.unsure = e.unsure || rest != ""
	}
	for _, m := range modifiers {
		v = x.mapped(v, func(item string) string { return m.Apply(x.proc(), item) })
	}
	return v
}

func (x *expander) withFallback(e *expansion, v zshValue, uses value.Truth, c context) zshValue {
	op, w := e.Exp.Op, e.Exp.Word
	if op <= syntax.AlternateUnsetOrNull {
		v = scalar("")
	}
	if w != nil && slices.ContainsFunc(w.Parts, hidesZshProcess) {
		x.unknownCode("a process substitution inside an expansion", "")
	}
	if uses == value.No {
		if w != nil && (op == syntax.ErrorUnset || op == syntax.ErrorUnsetOrNull) {
			x.failed(w) // the message is expanded too
		}
		return v
	}
	assigns, operand := op >= syntax.AssignUnset, scalar("")
	switch {
	case w == nil:
	case c.quoted:
		operand = scalar(x.quotedText(w.Parts, inQuotes+"}"))
	case assigns || c.single:
		operand = scalar(x.zshLiteral(w))
	default:
		operand = listOf(nil)
		for _, word := range x.appendExpanded(nil, w) {
			operand.items = append(operand.items, word.Text)
		}
		operand.isArray = len(operand.items) != 1
	}
	if uses == value.Maybe {
		if operand.isArray || v.isArray {
			operand = x.anyOf(slices.Concat(v.items, operand.items))
		} else {
			operand = scalar(x.Values.OneOf([]string{v.items[0], operand.items[0]}))
		}
	}
	if assigns && e.Param != nil {
		stored := operand.whole()
		if e.Index != nil || e.flags.Unsure {
			stored = x.unknown(value.Any, stored)
			operand = scalar(stored)
		}
		if e.flags.Has("P") {
			x.unknownCode("assigns to a variable by another's value", "")
		}
		x.state = x.setNamed(x.state, e.Param.Value, text(stored))
	}
	return operand
}

// withoutMatches applies the operators # % :# :| and :*.
func (x *expander) withoutMatches(e *expansion, v zshValue) zshValue {
	op, source := e.Exp.Op, x.zshPattern(e.Exp.Word)
	pattern, keeps := x.syntax().Compile(source, x.Budget), e.flags.Has("M")
	if op == syntax.MatchEmpty || op == syntax.ArrayExclude || op == syntax.ArrayIntersect {
		matches := pattern.Match
		if op != syntax.MatchEmpty {
			other := x.valueOf(x.parameter(source), zsh.Flags{}).items
			matches, keeps = func(item string) value.Truth {
				x.Budget.Spend(len(other))
				return value.Decide(value.Known(item) && value.AllKnown(other), slices.Contains(other, item))
			}, op == syntax.ArrayIntersect
		}
		return x.filtered(v, func(item string) value.Truth {
			if keeps {
				return matches(item)
			}
			return matches(item).Not()
		})
	}
	return x.mapped(v, func(item string) string {
		start, end, sure := 0, len(item), false
		switch {
		case !value.Known(item):
			return x.unknownWithout(op, source, item)
		case op == syntax.RemSmallPrefix || op == syntax.RemLargePrefix:
			end, sure = pattern.Prefix(item, 0, op == syntax.RemLargePrefix)
		case op == syntax.RemSmallSuffix || op == syntax.RemLargeSuffix:
			start, sure = pattern.Suffix(item, op == syntax.RemLargeSuffix)
		}
		if !sure {
			return x.unknown(value.Any, item, source)
		} else if start < 0 || end < 0 {
			start, end = 0, 0
		}
		if keeps {
			return item[start:end]
		}
		return item[:start] + item[end:]
	})
}

// unknownWithout covers what is left of an unknown value without a prefix or a suffix.
func (x *expander) unknownWithout(op syntax.ParExpOperator, pattern, item string) string {
	switch {
	case op == syntax.RemLargePrefix && pattern == "*/":
		return x.unknown(value.Name, item)
	case op == syntax.RemSmallSuffix && x.Values.Shape(item) <= value.Subpath && strings.HasPrefix(pattern, "."):
		// Dropping an extension stays in the folder.
		if start, sure := x.syntax().Compile(pattern, x.Budget).Suffix(item, false); sure && start >= 0 {
			return item[:start]
		} else if sure {
			return item
		}
	}
	return x.unknown(value.Any, item, pattern)
}

// replaced applies ${name/pattern/text}.
func (x *expander) replaced(e *expansion, v zshValue, c context) zshValue {
	source, atStart := strings.CutPrefix(x.zshPattern(e.Repl.Orig), "#")
	source, atEnd := strings.CutPrefix(source, "%")
	pattern, with := x.syntax().Compile(source, x.Budget), ""
	if w := e.Repl.With; w != nil && c.quoted {
		with = x.quotedText(w.Parts, inQuotes+"}")
	} else {
		with = x.zshLiteral(w)
	}
	return x.mapped(v, func(item string) string {
		result, start, end, sure := item, 0, len(item), false
		switch {
		case !value.Known(item):
		case atStart:
			if end, sure = pattern.Prefix(item, 0, true); atEnd && end < len(item) {
				end = -1
			}
		case atEnd:
			start, sure = pattern.Suffix(item, true)
		default:
			result, sure = pattern.Replace(item, with, e.Repl.All)
			start = -1
		}
		if !sure {
			return x.unknown(value.Any, item, source, with)
		} else if start >= 0 && end >= 0 {
			return item[:start] + with + item[end:]
		}
		return result
	})
}

func (x *expander) length(v zshValue) zshValue {
	switch {
	case v.isArray && x.isCounted(v):
		return scalar(strconv.Itoa(len(v.items)))
	case !v.isArray && value.Known(v.items[0]):
		return scalar(strconv.Itoa(utf8.RuneCountInString(v.items[0])))
	}
	return scalar(x.unknown(value.Name))
}
