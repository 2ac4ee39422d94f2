package powershell

import (
	"slices"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/powershell/syntax"
	"github.com/progent-guard/guard/shellparse/internal/process"
)

// A feed is what a pipeline's earlier stages hand to the next.
type feed struct {
	objects *object
	// start is where the effects of those stages begin.
	start effect.Position
}

func (s *session) pipeline(n *syntax.Pipeline) {
	if s.stages(n) {
		// A later stage runs between the items of an earlier one, which then sees its changes.
		s.settle()
		s.repeat(func() { s.stages(n) })
	}
}

// stages runs each stage on the output of the one before. It reports whether one of them has changed
// the session after an earlier one had run a loop.
func (s *session) stages(n *syntax.Pipeline) (interleaves bool) {
	in, looped := feed{start: s.Log.Position()}, false
	for i, stage := range n.Stages {
		iterations, writes := s.iterations, s.writes
		if i == len(n.Stages)-1 {
			s.stage(stage, in)
		} else {
			s.streams++
			in.objects = new(s.capture(func() { s.stage(stage, in) }))
			s.streams--
		}
		interleaves = interleaves || looped && s.writes != writes
		looped = looped || s.iterations > iterations+1
	}
	return interleaves
}

// stage runs a command or an expression under its redirections.
func (s *session) stage(n syntax.Stage, in feed) {
	if s.now.unreachable {
		return
	}
	s.at(n.Span)
	var outputs []syntax.Redirect
	var targets []object
	for _, r := range n.Redirects {
		if r.Target == nil {
			continue
		}
		if to := s.eval(r.Target); r.Stream == '1' || r.Stream == '*' {
			outputs, targets = append(outputs, r), append(targets, to)
		} else {
			s.redirect(to, s.unknown(), r.Appends)
		}
	}
	if outputs == nil {
		s.element(n, in)
		return
	}
	written := s.capture(func() { s.element(n, in) })
	s.at(n.Span)
	for i, r := range outputs {
		s.redirect(targets[i], written, r.Appends)
	}
}

func (s *session) element(n syntax.Stage, in feed) {
	if command, ok := n.Node.(*syntax.Command); ok {
		s.command(n, command, in)
		return
	}
	o := s.eval(n.Node)
	if step, ok := n.Node.(*syntax.Unary); !ok || step.Operator != "++" && step.Operator != "--" {
		s.at(n.Span)
		s.emit(o)
	}
}

func (s *session) redirect(to, written object, appends bool) {
	if to.isNull() {
		return
	}
	s.eachPlace(func() {
		paths, _ := s.resolve([]object{to}, selection{})
		if slices.ContainsFunc(paths, func(path string) bool { return path == "/dev/stdout" || path == "/dev/stderr" || path == "/dev/tty" }) {
			s.show(written)
		}
		s.writeFiles(paths, s.printed(written), appends)
	})
	s.settle()
}

// writeFiles records that files get a content, or get it added.
func (s *session) writeFiles(paths []string, content string, appends bool) {
	p := s.process()
	if p.Remote != nil {
		p.Disclose(content)
	}
	for _, path := range paths {
		stored := p.Touch(process.Access{Kind: effect.Write, Keeps: appends, OneWord: true}, path)
		for _, resolved := range stored {
			p.Store(resolved, content, appends)
		}
		if len(stored) == 0 && path != "/dev/null" {
			p.DiscloseDeferred(content)
		}
	}
}
