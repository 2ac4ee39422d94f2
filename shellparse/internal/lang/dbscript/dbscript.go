// Package dbscript analyses the text that is given to a database client. [Destructive] finds SQL, Redis and
// MongoDB statements that destroy data, and [Escapes] finds client commands that touch files or run a shell.
//
// It matches keywords in a stream of tokens, and has no grammar. SQL servers disagree about quotes and
// comments, so SQL is tokenized once in each server's way, and a match in any of them counts.
package dbscript

import (
	"slices"
	"strings"
)

const maxExcerpt = 80

// Destructive returns an excerpt of the first statement in text that destroys
// data. The dialect is "sql", "redis" or "mongo".
func Destructive(dialect, text string) (statement string, found bool) {
	text = strings.TrimPrefix(text, "\uFEFF")
	switch dialect {
	case "sql":
		statement = destructiveSQL(text)
	case "redis":
		statement = destructiveRedis(text)
	case "mongo":
		statement = destructiveMongo(text)
	}
	return excerpt(statement), statement != ""
}

func excerpt(statement string) string {
	runes := []rune(strings.Join(strings.Fields(statement), " "))
	if len(runes) > maxExcerpt {
		return string(runes[:maxExcerpt]) + "…"
	}
	return string(runes)
}

// oneOf reports whether word is in a list of words separated by spaces.
func oneOf(word, list string) bool {
	for candidate := range strings.SplitSeq(list, " ") {
		if candidate == word {
			return true
		}
	}
	return false
}

const redisDeletions = "FLUSHALL FLUSHDB DEL UNLINK GETDEL HDEL XTRIM SWAPDB REPLICAOF SLAVEOF JSON.DEL FT.DROP"

func destructiveRedis(text string) string {
	for line := range strings.Lines(text) {
		words := strings.Fields(strings.ToUpper(strings.NewReplacer(`"`, "", "'", "").Replace(line)))
		if len(words) > 1 && strings.Trim(words[0], "0123456789") == "" {
			words = words[1:] // a repeat count
		}
		switch {
		case len(words) == 0:
		case oneOf(words[0], "REPLICAOF SLAVEOF") && slices.Contains(words, "NO"):
		case oneOf(words[0], redisDeletions),
			words[0] == "SHUTDOWN" && slices.Contains(words, "NOSAVE"),
			words[0] == "CLUSTER" && slices.Contains(words, "RESET"),
			words[0] == "FT.DROPINDEX" && slices.Contains(words, "DD"):
			return line
		}
	}
	if upper := strings.ToUpper(text); strings.Contains(upper, "EVAL") {
		for _, call := range strings.Split(upper, "CALL")[1:] {
			name := strings.TrimLeft(call, "( \t\n'\"\\[")
			if end := strings.IndexAny(name, `'"\]`); end > 0 && oneOf(name[:end], redisDeletions) {
				return text
			}
		}
	}
	return ""
}

const mongoDeletions = "dropDatabase drop dropCollection deleteMany deleteOne remove findOneAndDelete dropAllUsers"

func destructiveMongo(text string) string {
	tokens := tokenize(text, lexRules{backslashes: true, javascript: true})
	for i := 1; i+1 < len(tokens); i++ {
		before, name, rest := tokens[i-1].word, tokens[i].content(text), tokens[i+1:]
		if before == "[" && rest[0].word == "]" {
			before, rest = ".", rest[1:]
		}
		switch {
		case before == "." && oneOf(name, mongoDeletions) && startsWith(rest, "("),
			before == "." && name == "updateMany" && startsWith(rest, "( { }"),
			before == "{" && oneOf(name, "deleteMany deleteOne") && startsWith(rest, ":"),
			oneOf(name, "runCommand adminCommand") && startsWith(rest, "(") && isDestructiveCommand(text, rest[1:]):
			start := strings.LastIndexAny(text[:tokens[i].start], ";\n") + 1
			statement, _, _ := strings.Cut(text[start:], "\n")
			return statement
		}
	}
	return ""
}

// isDestructiveCommand inspects the argument of runCommand or adminCommand.
func isDestructiveCommand(text string, command []token) bool {
	if startsWith(command, "{") {
		command = command[1:]
	}
	return len(command) > 0 && oneOf(command[0].content(text), "drop dropDatabase delete")
}
