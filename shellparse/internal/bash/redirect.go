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
	files   []string // that take the output
	appends bool
	sends   bool
	// elsewhere is set for output to a descriptor that is not followed.
	elsewhere bool
	// alwaysOpens is set if the only redirection is from a here-string or a process substitution.
	alwaysOpens bool
}

// redirected runs a statement's command under its redirections.
func (sh *Interpreter) redirected(f *frame, s *state, stmt *syntax.Stmt) flow {
	x := point{sh, f, s, sourceOf(f, stmt)}.expander()
	call, simple := stmt.Cmd.(*syntax.CallExpr)
	var words []process.Word
	if simple {
		words = x.commandWords(call, stmt.Redirs)
	}
	if simple && !sh.MayChange {
		sh.reached[call] = true
	}
	r, start := redirection{frame: *f}, sh.Log.Position()
	for _, redirect := range stmt.Redirs {
		x.redirect(&r, redirect)
		_, isProcess := redirect.Word.Parts[0].(*syntax.ProcSubst)
		fromProcess := redirect.Op == syntax.RdrIn && isProcess && len(redirect.Word.Parts) == 1
		r.alwaysOpens = len(stmt.Redirs) == 1 && (redirect.Op == syntax.WordHdoc || fromProcess)
	}
	p, before := x.point, x.state.out
	if p.frame = &r.frame; r.captures() {
		p.state = p.state.withOutput("")
	}
	var result flow
	if simple {
		result = p.simpleCommand(call.Assigns, words, x.substituted)
	} else {
		result = p.command(stmt.Cmd)
	}
	if len(stmt.Redirs) == 0 {
		return result
	}
	if simple && r.proc.Stdout == process.Dropped && r.proc.Stdin != f.proc.Stdin {
		p.excuseTest(sh.Log.Contained(start), result)
	}
	if len(words) == 1 && words[0].Text == "exec" && r.proc.Stdin != f.proc.Stdin {
		*f.proc.Stdin = process.Stream{Text: p.unknown(value.Any, f.proc.Stdin.Text, r.proc.Stdin.Text)}
	}
	if r.captures() || r.elsewhere {
		result = p.collect(r, result, before, f.proc.Stdout)
	}
	if r.captures() || r.proc.Stdin.Text != "" && !r.alwaysOpens { // opening it may fail
		result.fail = sh.join(result.fail, x.state)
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

// captures reports whether the output goes to a file or a socket.
func (r redirection) captures() bool { return len(r.files) > 0 || r.sends }

// collect stores what a command printed in its files, and gives the branches their own output back.
func (p point) collect(r redirection, result flow, before string, outer process.Sink) flow {
	outputs := p.outputs(p.frame.proc, result)
	if r.sends {
		p.proc().Disclose(strings.Join(outputs, ""))
	}
	for _, file := range r.files {
		p.proc().Store(file, p.Values.OneOf(outputs), r.appends)
	}
	if r.elsewhere && outer == process.Captured {
		before += p.unknown(value.Any)
	}
	return p.mapFlow(result, func(s *state) *state { return s.withOutput(before) })
}

func (x *expander) redirect(r *redirection, redirect *syntax.Redirect) {
	fd := -1
	if redirect.N != nil {
		var err error
		if fd, err = strconv.Atoi(redirect.N.Value); err != nil {
			fd = 10 // {name}>file
			x.store(strings.Trim(redirect.N.Value, "{}"), text(x.unknown(value.Name)))
		}
	}
	feed := func(text string) {
		if fd <= 0 {
			r.proc.Stdin = &process.Stream{Text: text}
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
	for _, target := range process.Texts(x.fields(redirect.Word)) {
		switch redirect.Op {
		case syntax.DplIn:
			feed(x.unknown(value.Any))
		case syntax.RdrIn:
			feed(x.open(target))
		case syntax.RdrInOut:
			feed(x.open(target))
			x.proc().Touch(process.Write, target)
		default:
			x.redirectOutput(r, redirect.Op, fd, target)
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

func (x *expander) redirectOutput(r *redirection, op syntax.RedirOperator, fd int, target string) {
	next := redirection{frame: r.frame}
	_, notDescriptor := strconv.Atoi(strings.TrimSuffix(target, "-"))
	host, isSocket := socketHost(target)
	switch {
	case op == syntax.DplOut && target == "1" || target == "/dev/stdout" || target == "/dev/fd/1":
		return
	case op == syntax.DplOut && target == "-" || target == "/dev/null":
		next.proc.Stdout = process.Dropped
	case op == syntax.DplOut && target == "2" || target == "/dev/stderr" || target == "/dev/tty":
		next.proc.Stdout = process.Shown
	case op == syntax.DplOut && (notDescriptor == nil || x.Values.Shape(target) == value.Name),
		strings.HasPrefix(target, "/dev/fd/"):
		next.proc.Stdout, next.elsewhere = process.Shown, true
	case isSocket:
		x.proc().Emit(effect.Effect{Kind: effect.Connect, Host: address.Host(host), Sends: true})
		next.proc.Stdout, next.sends = process.Captured, true
	default:
		next.proc.Stdout, next.appends = process.Captured, op == syntax.AppOut || op == syntax.AppAll
		next.files = x.proc().Touch(process.Access{Kind: effect.Write, Keeps: next.appends, OneWord: true}, target)
		if len(next.files) == 0 {
			next.proc.Stdout = process.Dropped
		}
		if fd > 1 {
			for _, file := range next.files {
				x.proc().Store(file, x.unknown(value.Any), next.appends)
			}
		}
	}
	if fd <= 1 {
		*r = next
	}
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
