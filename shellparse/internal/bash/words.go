package bash

import (
	"io"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/secrets"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// An expander expands words at one point. Its state follows the assignments that they make.
type expander struct {
	point
	// parts were worked out beforehand. The library finds them under names that no variable has.
	parts []expand.Variable
	// substituted reports that a command was run, which then decides the status of an assignment.
	substituted bool
	// sawMade reports that a glob looked into a folder where the line makes something.
	sawMade bool
	// globRoot is the folder that the word spells out before its first wildcard, if the word is all literal.
	globRoot string
	// inArray reports that the words are an array's elements, in which name=~ stays as it is.
	inArray bool
	// storing reports that the words go into variables.
	storing bool
	// noGlob is set after zsh's noglob, and doubting while a word is read under each of its doubtful options.
	noGlob, doubting bool
	// mayFail reports that zsh may give up on the command as it expands the words.
	mayFail bool
	// origin describes the last command substitution, if that was a literal pipeline.
	origin *process.Pipeline
}

func (p point) expander() *expander { return &expander{point: p} }

// These prefixes start the names that the expander makes up for the library.
const (
	partPrefix  = "%" // one of parts
	exactPrefix = "=" // a variable that is unset, not unknown, if it is set nowhere
)

// Get, Each and Set make the expander the library's environment.
func (x *expander) Get(name string) expand.Variable {
	if index, ok := strings.CutPrefix(name, partPrefix); ok {
		i, _ := strconv.Atoi(index)
		return x.parts[i]
	}
	if name, ok := strings.CutPrefix(name, exactPrefix); ok {
		return x.variable(x.state, name)
	}
	return x.parameter(name)
}

func (x *expander) Each(yield func(string, expand.Variable) bool) {
	yield(x.unknown(value.Any), text(""))
}

func (x *expander) Set(name string, val expand.Variable) error {
	x.store(strings.TrimPrefix(name, exactPrefix), val)
	return nil
}

// store assigns to a variable in the expander's own state.
func (x *expander) store(name string, val expand.Variable) { x.state = x.assign(x.state, name, val) }

func wordOf(parts ...syntax.WordPart) *syntax.Word { return &syntax.Word{Parts: parts} }

func tooManyWords() { limit.Exceed("more than %d words in a command", limit.Fields) }

// part returns a part of a word that expands to the given value.
func (x *expander) part(v string) *syntax.ParamExp {
	x.parts = append(x.parts, text(v))
	return &syntax.ParamExp{Param: &syntax.Lit{Value: partPrefix + strconv.Itoa(len(x.parts)-1)}}
}

func (x *expander) config() *expand.Config {
	s := x.state
	cfg := &expand.Config{
		Env: globDir{x}, CmdSubst: x.commandSubstitution, ProcSubst: x.processSubstitution, ExtGlob: true,
		NullGlob: s.has(nullGlob) && value.Known(s.dir) && x.isLocal(),
		DotGlob:  s.has(dotGlob), GlobStar: s.has(globStar), NoCaseGlob: s.has(noCaseGlob),
	}
	if !s.has(noGlob) {
		cfg.ReadDir2 = x.globEntries
	}
	return cfg
}

// commandWords expands a command's words and notes where they stand.
func (x *expander) commandWords(call *syntax.CallExpr, redirects []*syntax.Redirect) []process.Word {
	var words []process.Word
	if x.isZsh {
		words = x.zshCommandWords(call.Args)
	} else {
		words = x.fields(call.Args...)
	}
	amongWords := func(r *syntax.Redirect) bool { return r.Pos().After(call.Args[0].Pos()) && call.End().After(r.Pos()) }
	if len(words) > 0 && slices.ContainsFunc(redirects, amongWords) {
		for i := range words {
			words[i].Start, words[i].End = 0, 0 // replacing them would take the redirection along
		}
	}
	return words
}

func (x *expander) fields(source ...*syntax.Word) []process.Word {
	if len(source) > limit.Fields {
		tooManyWords()
	}
	words := make([]process.Word, 0, len(source))
	for _, w := range source {
		first := len(words)
		if plain, ok := plainText(w); ok && (!x.isZsh || x.isPlainInZsh(w)) {
			words = append(words, process.Word{Text: plain})
		} else if x.isZsh {
			words = x.appendZshFields(words, w)
		} else if text, ok := x.simpleText(w.Parts, inArgument); ok {
			words = append(words, process.Word{Text: text})
		} else {
			x.globRoot = literalRoot(w)
			words = x.appendFields(words, w)
			x.globRoot = ""
		}
		x.locate(words[first:], w)
	}
	return words
}

// plainText is the common case of a word with nothing to expand.
func plainText(w *syntax.Word) (string, bool) {
	if len(w.Parts) == 1 {
		switch part := w.Parts[0].(type) {
		case *syntax.Lit:
			return part.Value, !strings.ContainsAny(part.Value, `\*?[{~`)
		case *syntax.SglQuoted:
			return part.Value, !part.Dollar
		}
	}
	return "", false
}

func (x *expander) appendFields(words []process.Word, w *syntax.Word) []process.Word {
	unquoted := slices.ContainsFunc(w.Parts, func(part syntax.WordPart) bool {
		switch part := part.(type) {
		case *syntax.ParamExp, *syntax.CmdSubst:
			return true
		case *syntax.DblQuoted:
			return slices.ContainsFunc(part.Parts, isList)
		}
		return false
	})
	first, prepared := len(words), x.prepare(w, true)
	if unquoted {
		prepared = x.keepEmptyFields(prepared)
	}
	x.sawMade = false
	for field, err := range expand.FieldsSeq(x.config(), prepared) {
		if err != nil {
			return append(words, process.Word{Text: x.failed(w), Splits: true})
		}
		if len(words) >= limit.Fields {
			tooManyWords()
		}
		x.Budget.Spend(len(field) + 1)
		if unquoted && x.maySplit(field) {
			field = x.unknown(value.Any, field)
		}
		splits := unquoted && x.Values.Shape(field) > value.Name
		if splits {
			field = x.splitChoices(field)
			if _, isVariable := w.Parts[0].(*syntax.ParamExp); !isVariable { // a variable is taken to hold one name
				field = x.Values.AsSeveralWords(field)
			}
		}
		words = append(words, process.Word{Text: field, Splits: splits})
	}
	if x.sawMade {
		return append(words[:first], x.orUnmade(words[first:], prepared)...)
	}
	if _, isCommand := w.Parts[0].(*syntax.CmdSubst); isCommand && len(w.Parts) == 1 && len(words) == first+1 {
		words[first].Origin = x.origin
	}
	return words
}

func isList(part syntax.WordPart) bool {
	p, ok := part.(*syntax.ParamExp)
	if !ok || p.Param == nil {
		return false
	}
	index, _ := p.Index.(*syntax.Word)
	return p.Param.Value == "@" || index != nil && index.Lit() == "@"
}

// locate notes how the fields of one word were written.
func (x *expander) locate(fields []process.Word, w *syntax.Word) {
	start, end := int(w.Pos().Offset()), int(w.End().Offset())
	if !x.frame.proc.InLine || end > len(x.frame.text) {
		return
	}
	for i := range fields {
		f := &fields[i]
		if len(fields) == 1 {
			f.Written = x.frame.text[start:end]
		} else if value.Known(f.Text) {
			f.Written = Quote(f.Text)
		}
		f.Start, f.End = start, end
		start = -1
	}
}

// failed returns the value of a word that the library could not expand. It still runs the commands in it.
func (x *expander) failed(node syntax.Node) string {
	var from []string
	syntax.Walk(node, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CmdSubst:
			from = append(from, x.capture(x.frame, x.state, node.Stmts...)...)
			return false
		case *syntax.ProcSubst:
			_, _ = x.processSubstitution(node) // it has no errors
			return false
		case *syntax.ParamExp:
			if node.Param != nil {
				from = append(from, x.Get(node.Param.Value).String())
			}
		}
		return true
	})
	return x.unknown(value.Any, from...)
}

func (x *expander) expandWith(expansion func(*expand.Config, *syntax.Word) (string, error), w *syntax.Word) string {
	if w == nil {
		return ""
	}
	val, err := expansion(x.config(), x.prepare(w, false))
	if err != nil {
		return x.failed(w)
	}
	x.Budget.Spend(len(val))
	return val
}

// expandValue is expandWith for a word whose quotes leave no trace.
func (x *expander) expandValue(expansion func(*expand.Config, *syntax.Word) (string, error), w *syntax.Word) string {
	if w != nil {
		if text, ok := x.simpleText(w.Parts, inValue); ok {
			return text
		}
	}
	return x.expandWith(expansion, w)
}

// A place is where the parts of a word stand.
type place int

const (
	inArgument place = iota
	inValue
	inDoubleQuotes
)

// simpleText spares the library the most common words: text and plain scalars, with nothing to split or match.
func (x *expander) simpleText(parts []syntax.WordPart, at place) (text string, ok bool) {
	for _, part := range parts {
		var next string
		switch part := part.(type) {
		case *syntax.Lit:
			next, ok = part.Value, !strings.ContainsAny(part.Value, [...]string{`\*?[{~(`, `\~`, `\`}[at])
		case *syntax.SglQuoted:
			next, ok = part.Value, !part.Dollar
		case *syntax.DblQuoted:
			next, ok = x.simpleText(part.Parts, inDoubleQuotes)
		case *syntax.ParamExp:
			if ok = at != inArgument && isPlain(part) && part.Names == 0 && part.Param != nil && !isWorkedOut(part.Param.Value); ok {
				v := x.parameter(part.Param.Value)
				next, ok = v.Str, v.Kind <= expand.String
			}
		default:
			ok = false
		}
		if !ok || len(parts) > maxSimpleParts {
			return "", false
		}
		text += next
	}
	x.Budget.Spend(len(text))
	return text, true
}

// maxSimpleParts keeps the cost of joining the parts low.
const maxSimpleParts = 8

func (x *expander) literal(w *syntax.Word) string {
	if x.isZsh {
		return x.zshLiteral(w)
	}
	return x.expandValue(expand.Literal, w)
}

func (x *expander) hereDocument(r *syntax.Redirect) string {
	if r.Hdoc == nil {
		return ""
	}
	var body string
	if delimiter := r.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
		body = r.Hdoc.Lit()
	} else if x.isZsh {
		body = x.quotedText(r.Hdoc.Parts, inDocument)
	} else if parts, err := expand.Document(x.config(), &syntax.Word{Parts: x.prepareParts(r.Hdoc.Parts)}); err == nil {
		body = parts
	} else {
		return x.failed(r.Hdoc)
	}
	if r.Op != syntax.DashHdoc {
		return body
	}
	var b strings.Builder
	for line := range strings.Lines(body) {
		b.WriteString(strings.TrimLeft(line, "\t"))
	}
	return b.String()
}

func (x *expander) commandSubstitution(w io.Writer, sub *syntax.CmdSubst) error {
	f := x.frame
	if sub.Backquotes {
		f = f.with(func(f *frame) { f.proc.InLine = false }) // its words are escaped differently
	}
	x.substituted, x.origin = true, nil
	stmts := sub.Stmts
	if len(stmts) == 1 && stmts[0].Cmd == nil && len(stmts[0].Redirs) == 1 && stmts[0].Redirs[0].Op == syntax.RdrIn {
		_, err := io.WriteString(w, x.Values.Force(x.open(x.literal(stmts[0].Redirs[0].Word)))) // $(<file)
		return err
	}
	start := x.Log.Position()
	outputs := x.capture(f, x.state, stmts...)
	effects := x.Log.Contained(start)
	if len(stmts) == 1 && effects != nil && f.proc.Stdin.Inherited {
		if commands, ok := literalPipeline(stmts[0]); ok {
			x.origin = &process.Pipeline{Commands: commands, Effects: effects}
		}
	}
	if !x.storing {
		x.Log.NoteEscape()
	} else if taints := secrets.Defer(x.proc(), effects); taints != nil {
		secret := x.Values.New(value.Unknown{Shape: value.Any, Taints: taints})
		outputs = []string{x.unknown(value.Any, append(outputs, secret)...)}
	}
	for i, output := range outputs {
		outputs[i] = x.trimLines(x.Values.Force(output))
	}
	_, err := io.WriteString(w, x.Values.OneOf(outputs))
	return err
}

// trimLines removes the newlines at the end of a text, also from each that it may be.
func (x *expander) trimLines(output string) string {
	output = strings.TrimRight(output, "\n")
	choices := x.Values.Alternatives(output)
	if !slices.ContainsFunc(choices, func(choice string) bool { return strings.HasSuffix(choice, "\n") }) {
		return output
	}
	return x.Values.Map(choices, func(choice string) string { return strings.TrimRight(choice, "\n") })
}

func (x *expander) processSubstitution(sub *syntax.ProcSubst) (string, error) {
	if sub.Op != syntax.CmdOut {
		return x.Files.NewPipe(x.Values.OneOf(x.capture(x.frame, x.state, sub.Stmts...))), nil
	}
	x.coprocess(x.frame, x.state, x.unknown(value.Any, x.frame.proc.Stdin.Text), sub.Stmts...)
	return x.Files.NewPipe(""), nil
}

// isWorkedOut reports a variable whose value depends on where it stands.
func isWorkedOut(name string) bool { return name == "TMPDIR" || name == "LINENO" }
