package bash

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
	"github.com/progent-guard/guard/shellparse/internal/zsh"
)

// The library expands no zsh. Here each part of a word gives a piece, the pieces are put together as fields in
// pattern form, and each field then goes through braces, tildes and globbing (zsh_names.go).

// A field is one word in the making.
type field struct {
	pattern string
	// kept is set if it stays a word when it is empty, and loose if an unknown part of it may be several words.
	kept, loose bool
}

func (f field) plus(g field) field {
	return field{f.pattern + g.pattern, f.kept || g.kept, f.loose || g.loose}
}

// A piece is what one part of a word expands to.
type piece struct {
	fields []field
	// crosses is set if each field is joined to all of the word around it, as in ${^name}.
	crosses bool
}

func pieceOf(pattern string, kept bool) piece {
	return piece{fields: []field{{pattern: pattern, kept: kept}}}
}

// A context says where the parts of a word stand.
type context struct {
	quoted bool
	// single is set where the word stays one, as in an assignment.
	single bool
	// escapable are the characters that a backslash quotes in a quoted context.
	escapable string
	// splitsText is set in the operand of an expansion whose result is split.
	splitsText bool
}

const (
	inDocument = "$`\\"
	inQuotes   = inDocument + `"`
)

// zshCommandWords expands the words of a command, without globbing after a noglob among its modifiers.
func (x *expander) zshCommandWords(source []*syntax.Word) (words []process.Word) {
	isCommand := func(w process.Word) bool { return !isPrecommand(w.Text) }
	for len(source) > 0 && !slices.ContainsFunc(words, isCommand) {
		words, source = append(words, x.fields(source[0])...), source[1:]
		x.noGlob = slices.ContainsFunc(words, func(w process.Word) bool { return w.Text == "noglob" })
	}
	words = append(words, x.fields(source...)...)
	x.noGlob = false
	return words
}

func isPrecommand(name string) bool {
	return strings.HasPrefix(name, "-") || slices.Contains([]string{"noglob", "nocorrect", "builtin", "command", "exec"}, name)
}

// isPlainInZsh reports whether a word that has nothing for Bash to expand has nothing for zsh either.
func (x *expander) isPlainInZsh(w *syntax.Word) bool {
	lit, ok := w.Parts[0].(*syntax.Lit)
	return !ok || !strings.ContainsAny(lit.Value, "(<|^#") && !strings.HasPrefix(lit.Value, "=") && !x.state.has(magicEquals)
}

func (x *expander) appendZshFields(words []process.Word, w *syntax.Word) []process.Word {
	doubtful := x.state.doubtful
	if doubtful == 0 || x.doubting {
		return x.appendExpanded(words, w)
	}
	// Merged branches disagree about some options, so the word is read with and without them.
	other := *x
	other.state = x.state.with(func(s *state) { s.options ^= doubtful })
	x.doubting, other.doubting = true, true
	one, another := x.appendExpanded(nil, w), other.appendExpanded(nil, w)
	if x.doubting = false; slices.Equal(process.Texts(one), process.Texts(another)) {
		return append(words, one...)
	}
	return append(words, x.someOf(process.Texts(append(one, another...))))
}

func (x *expander) someOf(texts []string) process.Word {
	return process.Word{Text: x.Values.SomeOf(slices.Compact(slices.Sorted(slices.Values(texts)))), Splits: true}
}

func (x *expander) appendExpanded(words []process.Word, w *syntax.Word) []process.Word {
	first := len(words)
	for _, f := range x.assemble(x.pieces(nil, x.withTempDir(w.Parts), context{})) {
		if f.pattern == "" && !f.kept {
			continue
		}
		patterns := []string{f.pattern}
		if !x.state.has(noBraces) {
			patterns = zsh.Braces(f.pattern, x.Budget, func(from string) string {
				return x.Values.SomeOf([]string{x.unknown(value.Name, from)})
			})
		}
		for _, pattern := range patterns {
			x.Budget.Spend(len(pattern) + 1)
			for _, word := range x.generate(x.withDirectories(pattern)) {
				if f.loose && x.Values.Shape(word.Text) > value.Name {
					word = process.Word{Text: x.Values.AsSeveralWords(word.Text), Splits: true}
				}
				words = append(words, word)
			}
			if len(words) > limit.Fields {
				tooManyWords()
			}
		}
	}
	if _, isCommand := w.Parts[0].(*syntax.CmdSubst); isCommand && len(w.Parts) == 1 && len(words) == first+1 {
		words[first].Origin = x.origin
	}
	return words
}

// assemble joins the last field of each piece to the first of the next.
func (x *expander) assemble(pieces []piece) (fields []field) {
	var open field
	var text strings.Builder
	closed := func() field {
		f := open
		f.pattern, open = text.String(), field{}
		text.Reset()
		return f
	}
	for i, p := range pieces {
		if p.crosses {
			return x.cross(fields, closed(), p.fields, pieces[i+1:])
		}
		for j, f := range p.fields {
			if j > 0 {
				fields = append(fields, closed())
			}
			x.Budget.Spend(len(f.pattern))
			text.WriteString(f.pattern)
			open.kept, open.loose = open.kept || f.kept, open.loose || f.loose
		}
	}
	return append(fields, closed())
}

func (x *expander) cross(fields []field, before field, each []field, after []piece) []field {
	defer x.Budget.Descend()()
	ends := x.assemble(after)
	for _, f := range each {
		for _, end := range ends {
			whole := before.plus(f).plus(end)
			x.Budget.Spend(len(whole.pattern))
			if fields = append(fields, whole); len(fields) > limit.Fields {
				tooManyWords()
			}
		}
	}
	return fields
}

// pieces expands the parts of a word, in order.
func (x *expander) pieces(pieces []piece, parts []syntax.WordPart, c context) []piece {
	defer x.Budget.Descend()()
	for i := 0; i < len(parts); i++ {
		switch part := parts[i].(type) {
		case *syntax.Lit:
			if next, ok := partAt(parts, 1).(*syntax.Lit); ok && i == 0 && part.Value == "=" && !c.quoted && strings.HasPrefix(next.Value, "(") {
				pieces, i = append(pieces, pieceOf(x.temporaryFile(next.Value), false)), 1
				continue
			}
			pieces = x.textPieces(pieces, part.Value, c)
		case *syntax.SglQuoted:
			pieces = append(pieces, pieceOf(zsh.Escape(x.singleQuoted(part, c)), true))
		case *syntax.DblQuoted:
			pieces = x.quotedPieces(pieces, part, c)
		case *syntax.ParamExp:
			e := expansion{ParamExp: part}
			var rest string
			if next, ok := partAt(parts, i+1).(*syntax.Lit); ok {
				e, rest = x.withSuffix(part, next.Value, i+2 < len(parts))
				i++
			}
			if pieces = x.parameterPieces(pieces, e, c); rest != "" {
				pieces = x.textPieces(pieces, rest, c)
			}
		case *syntax.CmdSubst:
			pieces = append(pieces, x.pieceFrom(x.output(part, c), c, x.state.has(globSubst), false))
		case *syntax.ArithmExp:
			pieces = append(pieces, pieceOf(x.arithmetic(part.X), false))
		case *syntax.ProcSubst:
			path, _ := x.processSubstitution(part) // it has no errors
			pieces = append(pieces, pieceOf(path, false))
		default:
			pieces = append(pieces, pieceOf(x.failed(part), false))
		}
	}
	return pieces
}

func partAt(parts []syntax.WordPart, i int) syntax.WordPart {
	if i < len(parts) {
		return parts[i]
	}
	return nil
}

func (x *expander) textPieces(pieces []piece, text string, c context) []piece {
	switch {
	case c.quoted:
		return append(pieces, pieceOf(zsh.Escape(withoutEscapes(text, c.escapable)), false))
	case strings.HasPrefix(text, "(") && strings.ContainsAny(text, "$'\"`;&\n<>"):
		return x.groupPieces(pieces, text, c)
	case c.splitsText && !strings.Contains(text, `\`):
		var p piece
		for _, item := range x.splitWords(text).items {
			p.fields = append(p.fields, field{pattern: item})
		}
		return append(pieces, p)
	}
	return append(pieces, pieceOf(text, false))
}

// withoutEscapes removes each backslash that stands before one of the characters.
func withoutEscapes(text, escapable string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var b strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && strings.IndexByte(escapable, text[i+1]) >= 0 {
			i++
		}
		b.WriteByte(text[i])
	}
	return b.String()
}

func (x *expander) singleQuoted(part *syntax.SglQuoted, c context) string {
	switch {
	case part.Dollar && c.quoted:
		return "$" + x.expandText("'"+part.Value+"'")
	case part.Dollar:
		text, _ := x.zshEscapes(part.Value, true)
		return text
	case c.quoted: // in "${name:-'text'}" the quotes are letters
		return x.expandText("'" + part.Value + "'")
	}
	return part.Value
}

func (x *expander) quotedPieces(pieces []piece, part *syntax.DblQuoted, c context) []piece {
	if part.Dollar {
		pieces = append(pieces, pieceOf("$", true))
	}
	inside := x.pieces(nil, part.Parts, context{quoted: true, single: c.single, escapable: inQuotes})
	if slices.ContainsFunc(inside, func(p piece) bool { return len(p.fields) == 0 }) {
		return append(pieces, inside...) // an empty "$@" is no word
	}
	quote := pieceOf("", true)
	return append(append(append(pieces, quote), inside...), quote)
}

// temporaryFile runs the =(…) of an assignment, which the parser keeps as text.
func (x *expander) temporaryFile(subshell string) string {
	p := x.point
	p.frame = p.frame.with(func(f *frame) { f.proc.Stdout = process.Captured })
	p.state = p.state.withOutput("")
	return x.Files.NewPipe(x.Values.OneOf(x.outputs(p.frame.proc, p.eval(subshell))))
}

// output runs a command substitution.
func (x *expander) output(sub *syntax.CmdSubst, c context) zshValue {
	var b strings.Builder
	_ = x.commandSubstitution(&b, sub) // only writing could fail
	text := strings.TrimRight(b.String(), "\n")
	if c.quoted || c.single {
		return scalar(text)
	}
	return x.splitWords(text)
}

// pieceFrom turns the value of an expansion into fields. wild leaves its wildcards active.
func (x *expander) pieceFrom(v zshValue, c context, wild, crosses bool) piece {
	if c.single {
		v = x.joined(v, x.separator())
	}
	p := piece{fields: make([]field, len(v.items)), crosses: crosses && v.isArray}
	for i, item := range v.items {
		f := field{pattern: zsh.Escape(item), kept: v.keeps(i) || c.quoted && !v.dropsEmpty, loose: !c.quoted || v.isArray}
		if wild && !c.quoted {
			f.pattern = x.asPattern(item)
		}
		p.fields[i] = f
	}
	return p
}

func (x *expander) asPattern(text string) string {
	isWild := func(choice string) bool { return x.syntax().IsPattern(choice) || strings.HasPrefix(choice, "~") }
	pattern := zsh.AsPattern(text)
	if strings.HasPrefix(pattern, "~") && x.state.has(posixBuiltins) {
		pattern = `\` + pattern // sh has expanded tildes by now
	}
	return value.ReplaceUnknown(pattern, func(part string) string {
		if slices.ContainsFunc(x.Values.Alternatives(part), isWild) {
			return x.unknown(value.Any, part)
		}
		return part
	})
}

// joinedPattern expands parts to one word in pattern form.
func (x *expander) joinedPattern(parts []syntax.WordPart, c context) string {
	c.single, c.splitsText = true, false
	var patterns []string
	for _, f := range x.assemble(x.pieces(nil, parts, c)) {
		patterns = append(patterns, f.pattern)
	}
	pattern := strings.Join(patterns, " ")
	x.Budget.Spend(len(pattern))
	return pattern
}

// zshPattern expands a word that is a pattern.
func (x *expander) zshPattern(w *syntax.Word) string {
	if w == nil {
		return ""
	}
	return x.withDirectory(x.joinedPattern(x.withTempDir(w.Parts), context{}))
}

// zshLiteral expands a word that stays one.
func (x *expander) zshLiteral(w *syntax.Word) string {
	pattern := x.zshPattern(w)
	if x.state.has(extendedGlob) && strings.Contains(pattern, "(#q") { // this asks for globbing, even in [[ ]]
		return x.unknown(value.Any, process.Texts(x.generate(pattern))...)
	}
	return zsh.Unescape(pattern)
}

// quotedText expands parts as if they stood in double quotes.
func (x *expander) quotedText(parts []syntax.WordPart, escapable string) string {
	return zsh.Unescape(x.joinedPattern(parts, context{quoted: true, escapable: escapable}))
}

// expandText performs the substitutions in a text that the parser has not looked into.
func (x *expander) expandText(text string) (expanded string) {
	if x.Values.Shape(text) == value.Any {
		x.unknownCode("expands text that cannot be determined", text)
	}
	if !strings.ContainsAny(text, inDocument) {
		return text
	}
	x.Budget.Spend(len(text))
	w, err := newParser(syntax.LangZsh).Document(strings.NewReader(maskBytes(text)))
	if err != nil || w == nil {
		return x.unreadableText(text)
	}
	unmaskTree(w)
	x.inText(maskBytes(text), func() { expanded = x.quotedText(w.Parts, inDocument) })
	return expanded
}

func (x *expander) unreadableText(text string) string {
	x.unknownCode("a word that cannot be read: "+value.Excerpt(text), text)
	return x.unknown(value.Any, text)
}

// inText expands words that were parsed from another text than the frame's.
func (x *expander) inText(text string, expand func()) {
	outer := x.frame
	x.frame = outer.with(func(f *frame) { f.text, f.proc.InLine = text, false })
	expand()
	x.frame = outer
}

// groupPieces expands the (…) of a glob, which the parser keeps as text with its quotes and substitutions.
func (x *expander) groupPieces(pieces []piece, group string, c context) []piece {
	x.Budget.Spend(len(group))
	text, ok := maskGroup(maskBytes(group))
	var words []*syntax.Word
	for w, err := range newParser(syntax.LangZsh).WordsSeq(strings.NewReader(text)) {
		if ok = ok && err == nil; !ok {
			break
		}
		words = append(words, w)
	}
	if !ok || len(words) != 1 {
		return append(pieces, pieceOf(x.unreadableText(group), false))
	}
	unmaskTree(words[0])
	parts := words[0].Parts
	if first, isText := parts[0].(*syntax.Lit); isText {
		pieces, parts = append(pieces, pieceOf(first.Value, false)), parts[1:]
	}
	x.inText(text, func() { pieces = x.pieces(pieces, parts, c) })
	return pieces
}

// maskGroup makes one word of a group. It reports false if zsh would end the word inside it.
func maskGroup(group string) (string, bool) {
	var b strings.Builder
	for i := 0; i < len(group); {
		rest, n := group[i:], 1
		switch c := rest[0]; {
		case c == '\\':
			n = min(2, len(rest))
			b.WriteString(rest[:n])
		case c == '"' || c == '\'' || opensExpansion(rest):
			if n = constructLength(rest); n == 0 {
				return "", false
			}
			b.WriteString(rest[:n])
		case c == '<' && strings.HasPrefix(strings.TrimLeft(rest[1:], "-0123456789"), ">"):
			n = strings.IndexByte(rest, '>') + 1
			b.WriteString(mask(rest[:n]))
		case strings.IndexByte(";&\n<>", c) >= 0:
			return "", false
		case isDelimiter(c) || c == '}':
			b.WriteString(mask(rest[:1]))
		default:
			b.WriteByte(c)
		}
		i += n
	}
	return b.String(), true
}
