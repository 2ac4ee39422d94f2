package guess

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/programs"
)

// A Meaning is what a word of a command says that it does. It is zero where none says anything.
type Meaning struct {
	Does effect.Consequence
	Word string
	// Objects are the operands after the word, without those that may be a flag's value.
	Objects []string
}

// Verb finds the word that says what a program does: in its name, its subcommands or its flags.
func Verb(program string, args *programs.Call) Meaning {
	if onlyRehearses(args) {
		return Meaning{}
	}
	s := sentence{args: args}
	if name := terms(strings.TrimSuffix(program, ".sh")); len(name) > 1 && (!among(destroyingVerbs, name[0]) || anyAmong(resources, name)) {
		if does := s.meaning(name, 0); does == effect.Destroy {
			return Meaning{does, program, objects(args.Operands)}
		}
	}
	if match.Any(destroyingNames, program) && !match.Any("*undelete|*unerase|*swipe", program) && len(args.Operands) > 0 {
		return Meaning{effect.Destroy, program, objects(args.Operands)}
	}
	if match.Any("*-uninstall.sh", program) {
		return Meaning{Does: effect.Destroy, Word: program}
	}
	depth := 0
	for i, operand := range args.Operands {
		if depth == maxDepth || i == args.Dashes {
			break
		}
		word := subcommandTerms(operand.Text)
		// Only a bare verb after a flag is taken for a subcommand, not a value as in `--rule no-delete`.
		if operand.MaybeValue && (len(word) != 1 || among(publishingVerbs, word[0])) {
			continue
		}
		if does := s.meaning(word, i+1); does != "" && !isValue(args, operand) {
			return Meaning{does, operand.Text, objects(args.Operands[i+1:])}
		}
		if !operand.MaybeValue {
			if len(word) > 0 && among(otherVerbs, word[0]) {
				return Meaning{}
			}
			s.before = append(s.before, word...)
			depth++
		}
	}
	if said := s.flagMeaning(); said.Does != "" || args.Described {
		return said
	}
	return deviceMeaning(program, args)
}

// deviceMeaning takes a program that is given a disk to change it, unless one of its words says that it only looks.
func deviceMeaning(program string, args *programs.Call) Meaning {
	words := []string{program}
	for _, flag := range args.Flags {
		words = append(words, strings.TrimLeft(flag.Spellings[0], "-"))
	}
	words = append(words, args.Texts()...)
	isDisk := func(word string) bool { return match.Any(diskDevices, word) }
	looks := func(word string) bool { return !strings.Contains(word, "/") && match.Any(lookingWords, word) }
	if at := slices.IndexFunc(words, isDisk); at > 0 && !slices.ContainsFunc(words, looks) {
		return Meaning{Does: effect.ChangeSystem, Word: words[at]}
	}
	return Meaning{}
}

// unglued splits a word such as deletetable or rrpurge at its verb.
func unglued(word []string) []string {
	if len(word) != 1 || among(destroyingVerbs, word[0]) {
		return word
	}
	for verb := range strings.FieldsSeq(gluedVerbs) {
		if noun, ok := strings.CutPrefix(word[0], verb); ok && (anyAmong(resources, []string{noun}) || strings.HasPrefix(noun, "all")) {
			return []string{verb, noun}
		}
		if prefix, ok := strings.CutSuffix(word[0], verb); ok && len(verb) > 4 && len(prefix) == 2 && !among("un no is", prefix) {
			return []string{prefix, verb}
		}
	}
	return word
}

// subcommandTerms is [terms] for an operand, which may also be spelled as vm.destroy, or as /delete on Windows.
func subcommandTerms(text string) []string {
	if at := strings.LastIndexAny(text, "./"); at >= 0 && among(destroyingFlags, text[at+1:]) {
		return terms(strings.ReplaceAll(strings.TrimLeft(text, "/"), ".", "-"))
	}
	return unglued(terms(text))
}

// A sentence is a command whose words are being read from the left.
type sentence struct {
	args *programs.Call
	// before has the terms of the subcommands so far.
	before []string
}

// meaning returns what a word says, given those before it and the operand at next.
func (s sentence) meaning(word []string, next int) effect.Consequence {
	if len(word) == 0 {
		return ""
	}
	near := slices.Concat(s.before, word)
	// What follows may be a noun, as in `delete cache`, but not the end of a name, as in `delete shop-cache`.
	if after := terms(s.args.Operand(next)); len(after) == 1 && (len(s.before) == 0 || after[0] == "all") {
		near = append(near, after...)
	}
	switch {
	case anyAmong(revealingVerbs, word[:1]) && anyAmong(secretNouns, word[len(word)-1:]),
		slices.Equal(s.before, []string{"auth"}) && slices.Equal(word, []string{"token"}):
		return effect.PrintSecret
	case among(otherVerbs, word[0]), isTrifling(near):
		return ""
	case hasVerb(destroyingVerbs, word),
		hasVerb(doubtfulVerbs, word) && (anyAmong(resources, near) || s.namesDevice()),
		hasVerb(forceableVerbs, word) && s.hasFlag(forcingFlags):
		return effect.Destroy
	case len(s.before) < 2 && among(publishingVerbs, word[len(word)-1]) && len(word) < 3 && !s.staysLocal():
		return effect.Publish
	case hasVerb(disruptingVerbs, word) && anyAmong(sharedResources, near) && !s.staysLocal():
		return effect.DisruptCloud
	case len(word) == 1 && among(haltingVerbs, word[0]),
		slices.Contains(s.before, "power") && among("off cycle reset soft", word[0]):
		return effect.ChangeSystem
	}
	return ""
}

func (s sentence) flagMeaning() Meaning {
	for _, flag := range s.args.Flags {
		name := flag.Spellings[0]
		word := unglued(terms(name))
		if match.Any(confessingFlags, name) {
			return Meaning{Does: effect.Destroy, Word: name}
		}
		if len(word) == 0 || isTrifling(slices.Concat(s.before, word)) || !s.args.Has(name) {
			continue
		}
		if name == "--reboot" || name == "--poweroff" {
			return Meaning{Does: effect.ChangeSystem, Word: name}
		}
		verb, rest := word[0], word[1:]
		removes := among(destroyingVerbs, verb) || among("remove prune", verb)
		if len(rest) == 0 && among(destroyingFlags, strings.TrimRight(verb, "12")) || name == "--factory-reset" ||
			removes && (anyAmong(resources+" "+destroyingFlags, rest) || len(rest) == 0 && s.hasFlag(resources)) {
			return Meaning{Does: effect.Destroy, Word: name}
		}
	}
	return Meaning{}
}

// hasFlag reports a flag whose first word is in a list.
func (s sentence) hasFlag(list string) bool {
	return slices.ContainsFunc(s.args.Flags, func(flag programs.Flag) bool {
		word := terms(flag.Spellings[0])
		return len(word) > 0 && among(list, word[0])
	})
}

func hasVerb(list string, word []string) bool {
	return slices.ContainsFunc(word, func(term string) bool { return among(list, term) })
}

// isTrifling reports words that name something of no lasting worth, and nothing else that is.
func isTrifling(words []string) bool {
	words = slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word == "all" })
	return anyAmong(trifles, words) && !anyAmong(resources, words)
}

// isValue reports an operand that follows a flag which surely takes it, as in `--filter delete`.
func isValue(args *programs.Call, operand programs.Arg) bool {
	return operand.MaybeValue && slices.ContainsFunc(args.Flags, func(flag programs.Flag) bool {
		return flag.Index == operand.Index-1 && among(selectingFlags, strings.TrimLeft(flag.Spellings[0], "-"))
	})
}

func (s sentence) namesDevice() bool {
	return slices.ContainsFunc(s.args.Operands, func(a programs.Arg) bool { return match.Any(diskDevices, a.Text) })
}

func (s sentence) staysLocal() bool {
	return s.args.Has("--local") || slices.ContainsFunc(s.args.Arguments(), func(a programs.Arg) bool {
		return match.Any("local|*localhost*|*127.0.0.1*", a.Text)
	})
}

func objects(operands []programs.Arg) (texts []string) {
	for _, operand := range operands {
		if !operand.MaybeValue {
			texts = append(texts, operand.Text)
		}
	}
	return texts
}

// RemovesCredential reports subcommands such as `logout`, `auth revoke` and `credential erase`.
func RemovesCredential(args *programs.Call) bool {
	var words []string
	for _, sub := range args.Subcommands {
		words = append(words, sub.Names[0])
	}
	for _, operand := range args.Operands[:min(len(args.Operands), maxDepth)] {
		if operand.Role == programs.Text || operand.Role == programs.Guess {
			words = append(words, strings.Split(operand.Text, ":")...)
		}
	}
	if len(words) == 0 {
		return false
	}
	first, next := words[0], words[1:min(len(words), 3)]
	says := func(verbs string) bool { return !anyAmong(otherVerbs, next) && hasVerb(verbs, next) }
	return (among(leavingVerbs, first) ||
		among(accountNouns, first) && says(leavingVerbs) ||
		match.Any("auth|credential*", first) && says("revoke remove rm delete erase reject clear reset")) &&
		!onlyRehearses(args)
}
