package inline

import (
	"slices"
	"strings"

	abstract "github.com/progent-guard/guard/shellparse/internal/value"
)

// This file follows the variables that code sets for the programs it starts. A copy of the environment is not
// told apart from the environment itself, since it is mostly made to be passed on.

// holdsEnvironment reports the environment, or a copy of it.
func (v value) holdsEnvironment() bool { return slices.Contains(v.envTaint, "*") }

// field returns the item of a record with a key, or the zero value.
func (v value) field(key string) value {
	if at := slices.IndexFunc(v.items, func(item value) bool { return item.key == key }); at >= 0 {
		return v.items[at]
	}
	return value{}
}

func (s *scanner) setVariable(name string, v value) {
	if abstract.Known(name) && name != "" {
		for _, text := range v.candidates() {
			s.add(Call{Role: "set-env", Value: name, To: v.plain(text)})
		}
	}
}

// changeEnvironment evaluates a method of the environment, and reports whether it is one that only sets variables.
func (s *scanner) changeEnvironment(method string, args []value) bool {
	switch {
	case oneOf(method, "update merge!"):
		for _, field := range fieldsOf(args) {
			s.setVariable(field.key, field)
		}
		return true
	case oneOf(method, "setdefault set store"):
		s.setVariable(at(args, 0).first(), at(args, 1))
	}
	return false
}

// putenv takes a name and a value, or NAME=value.
func (s *scanner) putenv(args []value) {
	if name, text, joined := strings.Cut(at(args, 0).first(), "="); joined {
		s.setVariable(name, literal(text))
	} else {
		s.setVariable(name, at(args, 1))
	}
}

// fieldsOf returns the values that have a key, also those in a record among them.
func fieldsOf(values []value) (fields []value) {
	for _, v := range values {
		if v.key != "" {
			fields = append(fields, v)
		} else {
			fields = append(fields, fieldsOf(v.items)...)
		}
	}
	return fields
}

// passEnvironment gives the calls from a position on the variables that a process's arguments set.
func (s *scanner) passEnvironment(from int, args []value) {
	env, found := option(args, "env")
	if !found && s.language == ruby {
		env = at(args, 0)
	}
	var pairs []string
	for _, field := range fieldsOf(env.items) {
		text := field.plain(field.first())
		if len(field.texts) > 1 {
			text = unknown
		}
		pairs = append(pairs, field.key+"="+text)
	}
	for i := from; i < len(s.calls); i++ {
		s.calls[i].Env = pairs
	}
}
