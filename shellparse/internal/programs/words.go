package programs

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse/internal/match"
)

const (
	// finalVerbs end the name of a command. The words after one name resources, whatever they look like.
	finalVerbs = "describe|describe-*|list|list-*|ls|get|get-*|show|show-*|view|read|tail|inspect|search|wait|create|start|ssh|call|invoke|execute|publish"
	// groupVerbs also name groups of commands, so after one only a word with a hyphen is taken for a resource.
	groupVerbs = "run|update|deploy|submit|add|set|enable|resume|logs|export|import|connect|pull"
)

// hasVerb reports whether a word of the command's name matches, for a program that nests groups to any depth.
func (c *Call) hasVerb(patterns string) bool {
	var mayBeName bool
	for i, operand := range c.Operands {
		switch {
		case mayBeName && strings.Contains(operand.Text, "-"):
		case match.Any(patterns, operand.Text):
			return true
		case i == 0 || operand.MaybeValue:
		case match.Any(finalVerbs, operand.Text):
			return false
		case match.Any(groupVerbs, operand.Text):
			mayBeName = true
		}
	}
	return false
}

// values returns the operands and the flags' values.
func (c *Call) values() []string {
	values := c.Texts()
	for _, flag := range c.Flags {
		if flag.Valued {
			values = append(values, flag.Text)
		}
	}
	return values
}

// namesPreview reports whether an argument names a preview stage, and none production.
// A path, an image, a tag or a message says nothing of where the command acts.
func (c *Call) namesPreview() bool {
	values := c.values()
	isPreview := func(text string) bool {
		isIncidental := func(f Flag) bool {
			return f.Text == text && f.Is("--tag", "--version", "--version-label", "--label", "--message", "--source", "--src", "--src-path", "--ref", "--branch")
		}
		return !strings.ContainsAny(text, "/: ") && wellknown.IsPreview(text) && !slices.ContainsFunc(c.Flags, isIncidental)
	}
	return slices.ContainsFunc(values, isPreview) && !slices.ContainsFunc(values, wellknown.IsProduction)
}

// matches reports whether text matches the patterns of a condition, or is a name of the class that they give.
func matches(patterns, text string) bool {
	switch patterns {
	case "@production":
		return wellknown.IsProduction(text)
	case "@preview":
		return wellknown.IsPreview(text)
	case "@throwaway":
		return wellknown.IsThrowaway(text)
	case "@release":
		return wellknown.IsReleaseJob(text)
	}
	return match.Any(patterns, text)
}
