package bash

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/shellparse/internal/address"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/secrets"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A redirection is the state of a command's streams after its redirections.
type redirection struct {
	frame
	files []outputFile
	sends bool
	// shows and passesOn are set where zsh copies the output to the terminal, or to where it went before.
	shows, passesOn bool
	// hasOutput and hasInput are set once a redirection has given the command that stream.
	hasOutput, hasInput bool
	// elsewhere is set for output to a descriptor that is not followed.
	elsewhere bool
	// alwaysOpens is set if the only redirection is from a here-string or a process substitution.
	alwaysOpens bool
}

type outputFile struct {
	path    string
	appends bool
}

// redirected runs a statement's command under its redirections.
func (sh *Interpreter) redirected(f *frame, s *state, stmt *syntax.Stmt) flow {
	x := point{sh, f, s, sourceOf(f, stmt)}.expander()
	call, simple := stmt.Cmd.(*syntax.CallExpr)
	var words []process.Word
	if simple {
		words = x.commandWords(call, stmt.Redirs)
	}
	if simple && (!sh.MayChange || f.proc.Script == "") {
		sh.reached[call] = true
	}
	if len(stmt.Redirs) == 0 {
		return x.run(stmt, words)
	}
	r, start := redirection{frame: *f, hasInput: f.readsPipe == stmt}, sh.Log.Position()
	for _, redirect := range stmt.Redirs {
		x.redirect(&r, redirect, f.writesPipe == stmt)
		_, isProcess := redirect.Word.Parts[0].(*syntax.ProcSubst)
		fromProcess := redirect.Op == syntax.RdrIn && isProcess && len(redirect.Word.Parts) == 1
		r.alwaysOpens = len(stmt.Redirs) == 1 && (redirect.Op == syntax.WordHdoc || fromProcess)
	}
	opened, before := x.state, x.state.out
	if x.frame = &r.frame; r.captures() {
		x.state = x.state.withOutput("")
	}
	p, result := x.point, x.run(stmt, words)
	if simple && r.proc.Stdout == process.Dropped && r.proc.Stdin != f.proc.Stdin {
		p.excuseTest(sh.Log.Contained(start), result)
	}
	if len(words) == 1 && words[0].Text == "exec" && r.proc.Stdin != f.proc.Stdin {
		*f.proc.Stdin = process.Stream{Text: p.unknown(value.Any, f.proc.Stdin.Text, r.proc.Stdin.Text)}
	}
	if r.captures() || r.elsewhere {
		result = p.collect(r, result, before, f)
	}
	if r.captures() || r.proc.Stdin.Text != "" && !r.alwaysOpens { // opening it may fail
		result.fail = sh.join(result.fail, opened)
	}
	return result
}

// run runs a statement's command, whose words and redirections have been expanded.
func (x *expander) run(stmt *syntax.Stmt, words []process.Word) (result flow) {
	if call, simple := stmt.Cmd.(*syntax.CallExpr); simple {
		result = x.simpleCommand(call.Assigns, words, x.substituted)
	} else if stmt.Cmd == nil && x.isZsh {
		result = x.simpleCommand(nil, x.nullCommand(stmt.Redirs), false)
	} else {
		result = x.command(stmt.Cmd)
	}
	if x.mayFail {
		result.fail = x.join(result.fail, x.state)
	}
	return result
}

// excuseTest takes the disclosure off the input of a search whose output is dropped, so that only its status tells.
func (p point) excuseTest(effects []*effect.Effect, result flow) {
	runs := slices.DeleteFunc(slices.Clone(effects), func(e *effect.Effect) bool { return e.Kind != effect.Run })
	stores := func(s *state) bool {
		for name := range s.variables.differences(p.state.variables) {
			if !value.Known(p.variable(s, name).String()) {
				return true
			}
		}
		return false
	}
	if len(runs) == 1 && runs[0].Command.KeepsLines && !slices.ContainsFunc(p.both(result), stores) {
		secrets.Defer(p.proc(), effects)
	}
}

// captures reports whether the output goes to a file, a socket or several places.
func (r redirection) captures() bool { return len(r.files) > 0 || r.sends || r.shows || r.passesOn }

// collect stores what a command printed in its files, and gives the branches their own output back.
func (p point) collect(r redirection, result flow, before string, outer *frame) flow {
	outputs := p.outputs(p.frame.proc, result)
	if r.sends {
		p.proc().Disclose(strings.Join(outputs, ""))
	}
	for _, file := range r.files {
		p.proc().Store(file.path, p.Values.OneOf(outputs), file.appends)
	}
	if r.shows {
		p.frame = outer.with(func(f *frame) { f.proc.Stdout = process.Shown })
		p.deliver(strings.Join(outputs, ""))
	}
	if r.passesOn {
		p.frame, p.state = outer, p.state.withOutput(before)
		before = p.deliver(p.Values.OneOf(outputs)).out
	}
	if r.elsewhere && outer.proc.Stdout == process.Captured {
		before += p.unknown(value.Any)
	}
	return p.mapFlow(result, func(s *state) *state { return s.withOutput(before) })
}

// hasMultios reports whether a second redirection of a stream adds to the first, instead of replacing it.
func (p point) hasMultios() bool { return p.isZsh && !p.state.has(noMultios) }

// redirect applies a redirection to a command, whose output is piped if it is a stage of a zsh pipeline.
func (x *expander) redirect(r *redirection, redirect *syntax.Redirect, piped bool) {
	fd := -1
	if redirect.N != nil {
		var err error
		if fd, err = strconv.Atoi(redirect.N.Value); err != nil {
			fd = 10 // {name}>file
			x.store(strings.Trim(redirect.N.Value, "{}"), text(x.unknown(value.Name)))
		}
	}
	feed := func(text string) {
		if fd <= 0 && r.hasInput && x.hasMultios() {
			text = r.proc.Stdin.Text + text
		}
		if fd <= 0 {
			r.proc.Stdin, r.hasInput = &process.Stream{Text: text}, true
		}
	}
	switch redirect.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		feed(x.hereDocument(redirect))
		return
	case syntax.WordHdoc:
		feed(x.literal(redirect.Word) + "\n")
		return
	}
	if x.outputStep(redirect) {
		x.logs, x.RanOther = append(x.logs, redirect), true
	}
	x.noGlob = x.isZsh && !x.hasMultios()
	targets := process.Texts(x.fields(redirect.Word))
	x.noGlob = false
	for _, target := range targets {
		switch redirect.Op {
		case syntax.DplIn:
			feed(x.unknown(value.Any))
		case syntax.RdrIn:
			feed(x.open(target))
		case syntax.RdrInOut:
			feed(x.open(target))
			x.proc().Touch(process.Write, target)
		default:
			if next, changes := x.redirectOutput(r.frame, redirect.Op, fd, target); fd <= 1 && x.hasMultios() {
				r.addOutput(next, changes, piped)
			} else if fd <= 1 && changes {
				*r = next
			}
		}
	}
}

// open reads a file for a command's input.
func (x *expander) open(path string) string {
	if host, ok := socketHost(path); ok {
		x.proc().Emit(effect.Effect{Kind: effect.Connect, Host: address.Host(host)})
		return x.Downloaded()
	}
	if path == "/dev/stdin" {
		return x.proc().Input()
	}
	x.proc().Touch(process.Read, path)
	return x.proc().Content(path)
}

// addOutput sends the output to one more place. Unless changes is set, that is where it goes already.
func (r *redirection) addOutput(next redirection, changes, piped bool) {
	if !r.hasOutput && (!piped || !changes) {
		next.hasOutput, next.hasInput, next.passesOn = true, r.hasInput, !changes
		if *r = next; !changes {
			r.proc.Stdout = process.Captured
		}
		return
	}
	r.shows = r.shows || r.hasOutput && r.proc.Stdout == process.Shown || changes && next.proc.Stdout == process.Shown
	r.files, r.sends, r.elsewhere = append(r.files, next.files...), r.sends || next.sends, r.elsewhere || next.elsewhere
	r.hasOutput, r.passesOn = true, r.passesOn || piped || !changes
	if r.captures() {
		r.proc.Stdout = process.Captured
	}
}

// redirectOutput opens a target. It returns the streams with that as the output, and false if it is the output already.
func (x *expander) redirectOutput(f frame, op syntax.RedirOperator, fd int, target string) (next redirection, changes bool) {
	next = redirection{frame: f}
	_, notDescriptor := strconv.Atoi(strings.TrimSuffix(target, "-"))
	host, isSocket := socketHost(target)
	switch {
	case op == syntax.DplOut && target == "1" || target == "/dev/stdout" || target == "/dev/fd/1":
		return next, false
	case op == syntax.DplOut && target == "-" || target == "/dev/null":
		next.proc.Stdout = process.Dropped
	case op == syntax.DplOut && target == "2" || target == "/dev/stderr" || target == "/dev/tty":
		next.proc.Stdout = process.Shown
	case op == syntax.DplOut && (notDescriptor == nil || x.isZsh && target == "p" || x.Values.Shape(target) == value.Name),
		strings.HasPrefix(target, "/dev/fd/"):
		next.proc.Stdout, next.elsewhere = process.Shown, true
	case isSocket:
		x.proc().Emit(effect.Effect{Kind: effect.Connect, Host: address.Host(host), Sends: true})
		next.proc.Stdout, next.sends = process.Captured, true
	default:
		appends := op == syntax.AppOut || op == syntax.AppAll || op == syntax.AppClob || op == syntax.AppAllClob
		next.proc.Stdout = process.Dropped
		for _, path := range x.proc().Touch(process.Access{Kind: effect.Write, Keeps: appends, OneWord: true}, target) {
			next.proc.Stdout, next.files = process.Captured, append(next.files, outputFile{path, appends})
			if fd > 1 {
				x.proc().Store(path, x.unknown(value.Any), appends)
			}
		}
	}
	return next, true
}

// socketHost returns the host of Bash's /dev/tcp/HOST/PORT.
func socketHost(path string) (string, bool) {
	parts := strings.Split(path, "/")
	if len(parts) == 5 && (strings.HasPrefix(path, "/dev/tcp/") || strings.HasPrefix(path, "/dev/udp/")) {
		return parts[3], true
	}
	return "", false
}

// sourceOf returns a statement as it was written, without here-documents' bodies.
func sourceOf(f *frame, stmt *syntax.Stmt) string {
	start, end := int(stmt.Pos().Offset()), 0
	if stmt.Cmd != nil {
		start, end = int(stmt.Cmd.Pos().Offset()), int(stmt.Cmd.End().Offset())
	}
	for _, redirect := range stmt.Redirs {
		start, end = min(start, int(redirect.Pos().Offset())), max(end, int(redirect.Word.End().Offset()))
	}
	return value.Excerpt(unmask(f.text[min(start, end, len(f.text)):min(end, len(f.text), start+4*limit.SourceBytes)]))
}
