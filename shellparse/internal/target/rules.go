package target

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// This file answers what only users' rules ask.

// Variable returns each value that a process may find in a variable, also through a wrapper's dotenv file.
func Variable(p process.Process, name string) (values []string) {
	if _, changed := p.Env.Lookup(name); !changed && p.Remote != nil || p.Getenv(process.UnknownExport) != "" {
		return []string{value.Top}
	} else if text := p.Environ[name]; !changed && !p.Env.Cleared && text != "" {
		return []string{text}
	}
	u := &Use{proc: p, spec: &programs.TargetSpec{}}
	for _, f := range u.variable(name) {
		for _, text := range p.Values.Alternatives(f.text) {
			values = append(values, p.Values.Reveal(text))
		}
	}
	return value.OrElse(values, "")
}

// ByConvention returns the target that a flag or an argument of this name usually chooses.
func ByConvention(name, text string) (effect.Target, bool) {
	kind := name
	switch name {
	case "env", "stage", "target":
		kind = environment
	case "hostname", "url":
		kind = host
	case "db", "dbname":
		kind = database
	case "account", "tenant":
		kind = "profile"
	}
	if !slices.Contains(kinds, kind) || kind == file || kind == resource || text == "" {
		return effect.Target{}, false
	}
	t := Named(kind, strings.ReplaceAll(text, effect.Unknown, value.Top))
	return t, t.Name != ""
}
