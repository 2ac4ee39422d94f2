package programs

import (
	"slices"
	"strings"
	"unicode"

	"github.com/progent-guard/guard/shellparse/internal/match"
)

// finalVerbs end the name of a command. The words after one are names of resources, whatever they look like.
const finalVerbs = "describe|describe-*|list|list-*|ls|get|get-*|show|show-*|view|read|tail|inspect|search|wait|help|create|start|ssh"

// hasVerb reports whether a word of the command's name matches, for a program that nests groups to any depth.
func (c *Call) hasVerb(patterns string) bool {
	for _, operand := range c.Operands {
		if match.Any(patterns, operand.Text) {
			return true
		}
		if !operand.MaybeValue && match.Any(finalVerbs, operand.Text) {
			break
		}
	}
	return false
}

// nameClasses are the patterns that go by the words of a name, so that "shop-dev" is a preview and "devices" is not.
var nameClasses = []string{"@preview", "@live", "@release"}

// Matches reports whether text matches the patterns of a condition, or is a name of the class that they give.
func Matches(patterns, text string) bool {
	if !slices.Contains(nameClasses, patterns) {
		return match.Any(patterns, text)
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) })
	has := func(patterns string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return match.Any(patterns, word) })
	}
	live := has("prod|production|prd|live")
	switch patterns {
	case "@live":
		return live && !has("non|pre")
	case "@preview":
		return !live && has("dev|develop|development|stag|stage|staging|stg|preview|previews|test|testing|qa|uat|sandbox|local|pr|preprod|nonprod")
	}
	return has("deploy*|redeploy|release|publish*|promote|rollout|rollback|ship|cd|destroy|teardown") && !has("notes|drafter|check|checks|lint")
}
