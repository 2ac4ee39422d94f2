package dbscript

import (
	"slices"
	"strings"
)

// A Step is a statement that creates or destroys one database, schema or table. Without a name, it may destroy anything.
type Step struct {
	// Creates is set for a statement that fails if the object exists.
	Creates    bool
	What, Name string
}

// Steps returns the statements of text that create or destroy something, in order.
func Steps(dialect, text string) (steps []Step) {
	// Servers split such text differently, and a switch or a new name changes what later names mean.
	isDoubtful := dialect != "sql" || strings.ContainsAny(text, `\#$[`) || strings.Contains(text, "/*") || strings.Contains(text, "--")
	if _, destroys := Destructive(dialect, text); isDoubtful && destroys {
		return []Step{{}}
	} else if isDoubtful {
		return nil
	}
	for _, s := range (lexRules{}).statementsOf(text) {
		s.tokens = slices.DeleteFunc(s.tokens, func(t token) bool { return t.word == ";" })
		switch source := text[s.tokens[0].start:s.tokens[len(s.tokens)-1].end]; {
		case s.has("USE RENAME ATTACH SEARCH_PATH"):
			steps = append(steps, Step{})
		case destructiveSQL(source) != "":
			steps = append(steps, s.removal())
		case s.word(0) == "CREATE" && oneOf(s.word(1), "DATABASE SCHEMA TABLE") && s.word(2) != "IF" && s.word(3) != ".":
			steps = append(steps, Step{true, strings.ToLower(s.word(1)), s.name(2)})
		}
	}
	return steps
}

// removal reads a destructive statement that is on one object alone.
func (s statement) removal() Step {
	what, at := "TABLE", 1
	if s.word(0) == "DROP" {
		what, at = s.word(1), 2
	}
	for oneOf(s.word(at), "IF EXISTS TABLE FROM") {
		at++
	}
	ends := at == len(s.tokens)-1 || s.word(0) == "DELETE" && s.word(at+1) == "WHERE" ||
		what != "TABLE" && at+5 >= len(s.tokens) && oneOf(s.word(at+1), "CASCADE WITH")
	if !oneOf(s.word(0), "DROP TRUNCATE DELETE") || !ends {
		return Step{}
	}
	return Step{What: strings.ToLower(what), Name: s.name(at)}
}

// name returns a name as it is written. One in quotes is the same as the bare one only in lower case.
func (s statement) name(i int) string {
	if i >= len(s.tokens) {
		return ""
	}
	if name := s.tokens[i].content(s.text); name == strings.ToLower(name) {
		return name
	}
	return "as written " + s.text[s.tokens[i].start:s.tokens[i].end]
}
