// Package secrets adds and removes the taint by which the analysis follows a secret.
//
// A secret counts as disclosed where it is read. Only where it plainly goes no further, into a
// variable or a login, is that deferred: the read becomes quiet, and the value that holds the secret
// is tainted, so that the disclosure is reported if the value is shown or sent after all.
package secrets

import (
	"slices"

	"github.com/progent-guard/guard/internal/dotenv"
	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// Defer marks effects as not disclosing their secrets, and returns the taints for the value that now holds them.
func Defer(p process.Process, effects []*effect.Effect) (taints []value.Taint) {
	for _, e := range effects {
		switch {
		case e.Kind == effect.Run && e.Does.Has(effect.PrintSecret):
			e.Does.Remove(effect.PrintSecret)
			taints = append(taints, value.Taint{Kind: value.DeferredOutput, Name: e.Source})
		case e.Path != "" && !e.Quiet && e.Reach == "" && p.World.Confidential(e.Resolved) && !ShowsNone(p, e, e.Resolved):
			e.Quiet = true
			taints = append(taints, value.Taint{Kind: value.DeferredFile, Name: e.Resolved})
		}
	}
	return taints
}

// Untainted returns an unknown value that is made from another, and holds none of its secrets.
func Untainted(p process.Process, from string) string {
	u := p.Values.Summary(p.Unknown(value.Any, from))
	u.Taints = nil
	return p.Values.New(u)
}

// Environment is the taint of a dump of all variables.
var Environment = value.Taint{Kind: value.FromEnvironment}

// DumpEnvironment returns the output of a command that prints all variables.
func DumpEnvironment(p process.Process) string {
	return p.Values.New(value.Unknown{Shape: value.Any, FromLine: p.Script == "", Taints: []value.Taint{Environment}})
}

// HoldsEnvironment reports whether a value is made from a dump of all variables.
func HoldsEnvironment(p process.Process, text string) bool {
	return slices.Contains(p.Values.Summary(text).Taints, Environment)
}

// EnvironmentLines returns the lines of such a dump that must not get through a filter.
func EnvironmentLines(p process.Process) (lines []string) {
	for _, name := range wellknown.TypicalSecretVariables {
		lines = append(lines, name+"=")
	}
	for name, text := range p.Environ {
		if wellknown.IsSecretVariable(name) {
			lines = append(lines, name+"="+text)
		}
	}
	for _, name := range p.Env.Names() {
		if v, _ := p.Env.Lookup(name); len(p.Values.Summary(v.Value).Taints) > 0 {
			lines = append(lines, name+"=")
		}
	}
	return lines
}

// ReadDotenv describes a dotenv file on disk. If that cannot be read, it sets nothing and is not regular.
func ReadDotenv(p process.Process, path string) dotenv.File {
	content, err := p.World.ReadFile(path, limit.ScriptBytes)
	if err != nil {
		return dotenv.File{}
	}
	return dotenv.Parse(string(content))
}

// ValueFrom returns the value of a variable that a confidential file sets.
func ValueFrom(p process.Process, path, name string, file dotenv.File) string {
	taints := []value.Taint{{Kind: value.FromFile, Name: path, Plain: isPlainVariable(p, path, name, file)}}
	return p.Values.New(value.Unknown{Shape: value.Variable, Taints: taints, Address: value.AddressIn(name, file.Values[name])})
}
