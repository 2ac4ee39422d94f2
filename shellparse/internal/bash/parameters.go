package bash

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// prepare returns a word in which the parts that the library would get wrong are worked out:
// operations on unknown values, and the tildes that it leaves alone.
func (x *expander) prepare(w *syntax.Word, isArgument bool) *syntax.Word {
	var parts []syntax.WordPart
	for i, part := range x.prepareParts(x.withTempDir(w.Parts)) {
		switch part := part.(type) {
		case *syntax.Lit:
			if i == 0 && strings.Contains(part.Value, "~") {
				parts = x.tildes(part, len(w.Parts) == 1, isArgument)
				continue
			}
		case *syntax.ParamExp:
			if operand := x.quotedOperand(part); operand != nil {
				parts = append(parts, operand...)
				continue
			}
		case *syntax.ExtGlob:
			if isArgument {
				parts = append(parts, x.extendedGlob(part, parts))
				continue
			}
		}
		parts = append(parts, part)
	}
	return &syntax.Word{Parts: parts}
}

// extendedGlob returns a pattern by which the library finds the names that Bash would. It globs
// only words that have * ? or [ in them, and lets !(…) match hidden files.
func (x *expander) extendedGlob(glob *syntax.ExtGlob, before []syntax.WordPart) *syntax.ExtGlob {
	pattern, startsName := glob.Pattern.Value+"?()", len(before) == 0
	if !startsName {
		lit, ok := before[len(before)-1].(*syntax.Lit)
		startsName = ok && strings.HasSuffix(lit.Value, "/")
	}
	if glob.Op == syntax.GlobExcept && startsName && !x.state.has(dotGlob) {
		pattern += "|.*"
	}
	return &syntax.ExtGlob{Op: glob.Op, Pattern: &syntax.Lit{Value: pattern}}
}

// quotedOperand returns what stands for ${name:-"a b"} where the operand is used: the library would split it.
func (x *expander) quotedOperand(p *syntax.ParamExp) []syntax.WordPart {
	if !testsPresence(p) || p.Exp.Word == nil || p.Index != nil || !slices.ContainsFunc(p.Exp.Word.Parts, hasQuoting) {
		return nil
	}
	if !usesOperand(p.Exp.Op, x.Get(p.Param.Value)) {
		return nil
	}
	parts := slices.Clone(p.Exp.Word.Parts)
	for i, part := range parts {
		if lit, ok := part.(*syntax.Lit); ok && !hasQuoting(lit) {
			val := lit.Value
			if i == 0 {
				val = x.literal(&syntax.Word{Parts: parts[:1]}) // for its tilde
			}
			parts[i] = x.part(val) // its spaces do split
		}
	}
	return parts
}

func usesOperand(op syntax.ParExpOperator, v expand.Variable) bool {
	switch op {
	case syntax.DefaultUnset:
		return !v.Set
	case syntax.DefaultUnsetOrNull:
		return v.String() == "" && len(v.List) < 2
	case syntax.AlternateUnset:
		return v.Set
	case syntax.AlternateUnsetOrNull:
		return v.String() != ""
	}
	return false
}

func hasQuoting(part syntax.WordPart) bool {
	switch part := part.(type) {
	case *syntax.Lit:
		return strings.Contains(part.Value, `\`)
	case *syntax.SglQuoted, *syntax.DblQuoted:
		return true
	}
	return false
}

// tildes expands `~+`, `~-` and the tilde in an argument such as `name=~/path`.
func (x *expander) tildes(lit *syntax.Lit, alone, isArgument bool) []syntax.WordPart {
	before, rest := "", lit.Value
	if name, val, ok := strings.Cut(rest, "="); ok && isArgument && !x.inArray && syntax.ValidName(name) {
		before, rest = name+"=", val
	}
	tilde, _, ends := strings.Cut(rest, "/")
	variable := map[string]string{"~": "HOME", "~+": "PWD", "~-": "OLDPWD"}[tilde]
	if variable == "" || !ends && !alone || before == "" && tilde == "~" {
		return []syntax.WordPart{lit}
	}
	dir := &syntax.SglQuoted{Value: x.parameter(variable).String()}
	if before != "" && x.state.name == "sh" {
		dir.Value = x.Values.OneOf([]string{dir.Value, tilde}) // of the shells that sh may be, only Bash expands it
	}
	return []syntax.WordPart{&syntax.Lit{Value: before}, dir, &syntax.Lit{Value: rest[len(tilde):]}}
}

func (x *expander) prepareParts(parts []syntax.WordPart) []syntax.WordPart {
	defer x.Budget.Descend()()
	prepared := slices.Clone(parts)
	for i, part := range parts {
		switch part := part.(type) {
		case *syntax.DblQuoted:
			quoted := *part
			quoted.Parts = x.prepareParts(part.Parts)
			prepared[i] = &quoted
		case *syntax.ParamExp:
			prepared[i] = x.prepareParameter(part)
		case *syntax.ArithmExp:
			prepared[i] = x.part(x.arithmetic(part.X))
		case *syntax.ExtGlob:
			// The parser keeps the pattern as text, and zsh runs what follows "e:".
			if pattern := part.Pattern.Value; hasSubstitution(pattern) || strings.Contains(pattern, "e:") {
				x.unknownCode("a command inside a glob", "")
			} else if strings.Contains(pattern, "$") {
				prepared[i] = x.part(x.unknown(value.Any))
			}
		}
	}
	return prepared
}

// hidesProcess reports a process substitution that the parser took for text, as in ${name:-<(command)}.
func hidesProcess(part syntax.WordPart) bool {
	lit, ok := part.(*syntax.Lit)
	return ok && (strings.Contains(lit.Value, "<(") || strings.Contains(lit.Value, ">("))
}

func hasSubstitution(code string) bool {
	return strings.Contains(code, "$(") || strings.Contains(code, "`") ||
		strings.Contains(code, "<(") || strings.Contains(code, ">(")
}

func (x *expander) prepareParameter(source *syntax.ParamExp) syntax.WordPart {
	if source.Param == nil {
		return source
	}
	p, name := *source, source.Param.Value
	v := x.parameter(name)
	if name == "PWD" && v.Kind == expand.String {
		p.Param = x.part(v.Str).Param
	}
	if isPlain(&p) {
		return &p
	}
	if p.Exp != nil && p.Exp.Op == syntax.OtherParamOps && p.Exp.Word.Lit() == "P" {
		x.unknownCode("a value expanded as a prompt", v.String())
	}
	hasFallback := testsPresence(&p) && p.Exp.Op != syntax.ErrorUnset && p.Exp.Op != syntax.ErrorUnsetOrNull
	if hasFallback && syntax.ValidName(name) && x.isLocal() && !x.variable(x.state, name).Set {
		p.Param, v = &syntax.Lit{Value: exactPrefix + name}, expand.Variable{}
	}
	_, v = v.Resolve(x)
	operands := x.prepareOperands(&p, v)
	whole := v.Str + strings.Join(v.List, "") + strings.Join(slices.Collect(maps.Values(v.Map)), "")
	if p.Excl && p.Index == nil {
		x.checkSubscript(whole)
	}
	switch {
	case p.Length && !value.Known(whole+operands):
		return x.part(x.unknown(value.Name))
	case !value.Known(operands) || p.Names != 0:
		return x.part(x.unknown(value.Any, whole, operands))
	case value.Known(whole) && (!x.state.moreArgs || name != "@" && name != "*"):
		return &p
	case isList(&p) && p.Exp == nil && p.Repl == nil && p.Slice == nil && !p.Excl:
		return &p
	case v.Kind != expand.String || p.Excl || p.Index != nil:
		return x.part(x.unknown(value.Any, whole, x.failed(source)))
	}
	return x.part(x.Values.Map(x.Values.Alternatives(v.Str), func(val string) string { return x.operate(p, val) }))
}

// isPlain reports an expansion with no operator and no subscript.
func isPlain(p *syntax.ParamExp) bool {
	return p.Exp == nil && p.Repl == nil && p.Slice == nil && p.Index == nil && !p.Length && !p.Excl &&
		p.Flags == nil && p.Modifiers == nil && !p.IsSet
}

func testsPresence(p *syntax.ParamExp) bool {
	return p.Exp != nil && !p.Excl && p.Exp.Op >= syntax.AlternateUnset && p.Exp.Op <= syntax.AssignUnsetOrNull
}

// prepareOperands works out an expansion's subscript, offsets and patterns, and returns them all in one text.
func (x *expander) prepareOperands(p *syntax.ParamExp, v expand.Variable) string {
	var all string
	number := func(expr syntax.ArithmExpr) syntax.ArithmExpr {
		if expr == nil {
			return nil
		}
		n := x.arithmetic(expr)
		all += n
		return wordOf(x.part(n))
	}
	operand := func(w *syntax.Word) *syntax.Word {
		if w == nil {
			return nil
		}
		all += x.literal(w)
		return x.prepare(w, false)
	}
	if key, isWord := p.Index.(*syntax.Word); isWord && v.Kind == expand.Associative {
		p.Index = operand(key)
	} else if !isWord || key.Lit() != "@" && key.Lit() != "*" {
		p.Index = number(p.Index)
	}
	if p.Slice != nil {
		p.Slice = &syntax.Slice{Offset: number(p.Slice.Offset), Length: number(p.Slice.Length)}
	}
	if p.Repl != nil {
		p.Repl = &syntax.Replace{All: p.Repl.All, Orig: operand(p.Repl.Orig), With: operand(p.Repl.With)}
	}
	if testsPresence(p) && p.Exp.Word != nil {
		if slices.ContainsFunc(p.Exp.Word.Parts, hidesProcess) {
			x.unknownCode("a process substitution inside an expansion", "")
		}
		p.Exp = &syntax.Expansion{Op: p.Exp.Op, Word: x.prepare(p.Exp.Word, false)}
	} else if p.Exp != nil {
		p.Exp = &syntax.Expansion{Op: p.Exp.Op, Word: operand(p.Exp.Word)}
	}
	return all
}

// operate applies an expansion's operator to one value, which may be partly unknown.
func (x *expander) operate(p syntax.ParamExp, val string) string {
	name := p.Param.Value
	on := func(val string) string {
		p.Param = x.part(val).Param
		result, err := expand.Literal(x.config(), wordOf(&p))
		if err != nil {
			return x.unknown(value.Any, val)
		}
		return result
	}
	var op syntax.ParExpOperator
	if p.Exp != nil {
		op = p.Exp.Op
	}
	shape := x.Values.Shape(val)
	switch {
	case op == syntax.AssignUnsetOrNull:
		result := x.Values.OneOf([]string{val, x.literal(p.Exp.Word)})
		x.store(name, text(result))
		return result
	case op == syntax.AssignUnset && val == "": // merged branches do not tell unset from empty
		x.store(name, text(x.literal(p.Exp.Word)))
		return x.parameter(name).String()
	case value.Known(val), op == syntax.ErrorUnset, op == syntax.ErrorUnsetOrNull, op == syntax.AssignUnset:
		return on(val)
	case testsPresence(&p) && len(val) > len(value.Top):
		return on(val)
	case testsPresence(&p):
		return x.Values.OneOf([]string{on(val), on("")})
	case op == syntax.RemLargePrefix && x.literal(p.Exp.Word) == "*/":
		return x.unknown(value.Name, val)
	case op == syntax.RemSmallSuffix && shape <= value.Subpath && strings.HasPrefix(x.literal(p.Exp.Word), "."):
		return on(val) // dropping an extension stays in the folder
	}
	return x.unknown(value.Any, val)
}

// withTempDir reads $TMPDIR/name as /tmp/name where guard's process lacks the variable. The shell
// either has a temp folder in it or nothing, and nothing is harmless as long as there is no /name.
func (x *expander) withTempDir(parts []syntax.WordPart) []syntax.WordPart {
	if len(parts) == 0 {
		return parts
	}
	lead, rest := parts[:1], parts[1:]
	quoted, isQuoted := parts[0].(*syntax.DblQuoted)
	if isQuoted && len(quoted.Parts) > 0 {
		lead = quoted.Parts
	}
	p, ok := lead[0].(*syntax.ParamExp)
	if !ok || p.Param == nil || p.Param.Value != "TMPDIR" || !isPlain(p) {
		return parts
	}
	_, changed := x.state.variables.get("TMPDIR")
	if changed || x.variable(x.state, "TMPDIR").Set || !x.isLocal() || x.mayBeInRoot(slices.Concat(lead[1:], rest)) {
		return parts
	}
	lead = append([]syntax.WordPart{&syntax.Lit{Value: wellknown.DefaultTempFolder}}, lead[1:]...)
	if isQuoted {
		lead = []syntax.WordPart{&syntax.DblQuoted{Parts: lead}}
	}
	return append(lead, rest...)
}

// mayBeInRoot is false only for an absolute path whose first name matches nothing in the root folder.
func (x *expander) mayBeInRoot(parts []syntax.WordPart) bool {
	if len(parts) == 0 {
		return true
	}
	lit, ok := parts[0].(*syntax.Lit)
	if !ok {
		return true
	}
	rest, absolute := strings.CutPrefix(lit.Value, "/")
	glob, _, ended := strings.Cut(rest, "/")
	if !absolute || strings.Trim(glob, ".") == "" || strings.ContainsAny(glob, `[{\`) {
		return true
	}
	if !ended && len(parts) > 1 {
		glob += "*"
	}
	entries, err := x.Files.Entries("/")
	return err != nil || slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		matches, _ := path.Match(strings.ToLower(glob), strings.ToLower(entry.Name())) // without [ and \ it is valid
		return matches
	})
}
