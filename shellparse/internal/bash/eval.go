package bash

import (
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/lang/dotenv"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/script"
	"github.com/progent-guard/guard/shellparse/internal/secrets"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// eval runs code in this shell.
func (p point) eval(code string) flow {
	defer p.budget.Descend()()
	var result flow
	versions := p.values.Alternatives(code)
	if len(versions) > limit.Unrolled {
		versions = []string{p.unknown(value.Any, code)}
	}
	for _, code := range versions {
		p.add(&result, p.evalVersion(code))
	}
	return result
}

func (p point) evalVersion(code string) flow {
	// Any unknown text may hold a command of its own, whatever it looks like where it stands.
	if p.values.Shape(code) == value.Any {
		p.opaque(effect.UnknownCode, "runs code that cannot be determined", code)
		if len(strings.TrimSpace(code)) == len(value.Top) {
			return eitherWay(p.state)
		}
	}
	f := p.frame.with(func(f *frame) { f.text, f.proc.InLine = code, false })
	file, err := p.parse(f, p.state)
	if err != nil {
		p.opaque(effect.UnknownCode, "runs code that does not parse: "+value.Show(err.Error()), code)
		// The shell runs what comes before the error.
		if file == nil {
			return eitherWay(p.state)
		}
	}
	return p.list(f, states{p.state}, file.Stmts)
}

// source runs `source` and `.`.
func source(p point, words []process.Word) flow {
	args := process.AfterDashes(words[1:])
	if len(args) == 0 {
		return fail(p.state)
	}
	name, proc := args[0].Text, p.proc()
	if path, local := proc.Local(name, true); local && p.files.Made(path) == nil && proc.World.Confidential(path) {
		proc.Touch(process.Access{Kind: effect.Read, Quiet: true}, name)
		return eitherWay(sourceSecrets(p, path))
	}
	code, proc, ok := script.Open(proc, name)
	if !ok {
		return eitherWay(p.state)
	}
	var result flow
	inside, outer := p.at(p.state.bind("BASH_SOURCE", text(name))), p.variable(p.state, "BASH_SOURCE")
	inside.frame = p.frame.with(func(f *frame) { f.proc, f.returns = proc, &result })
	if len(args) > 1 {
		inside.state = inside.state.withArgs(args[1:])
	}
	p.add(&result, inside.eval(code))
	return p.mapFlow(result, func(s *state) *state {
		if s = s.bind("BASH_SOURCE", outer); len(args) > 1 {
			s.args, s.moreArgs = p.state.args, p.state.moreArgs
		}
		return s
	})
}

// sourceSecrets sources a confidential file: its variables are set, and their values stay unknown.
func sourceSecrets(p point, path string) *state {
	s, proc := p.state, p.proc()
	content, _ := proc.World.ReadFile(path, limit.ScriptBytes) // if it cannot be read, nothing is set
	code, secret := string(content), secrets.ValueFrom(proc, path)
	for _, name := range dotenv.Parse(code).Names {
		s = s.export(name, secret)
	}
	if strings.Contains(code, "$(") || strings.Contains(code, "`") {
		proc.InScript(path).Opaque(effect.UnknownCode, "the commands in a confidential file", "")
	}
	return s
}
