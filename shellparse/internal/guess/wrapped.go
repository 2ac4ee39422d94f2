package guess

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/programs"
)

// Wrapped returns the position in the argv of a described command that a program probably runs, or 0.
//
// Any described name counts after "--" or a word such as `exec`. Otherwise it must have arguments, follow at
// most one other word, such as a profile's name, and be no everyday word. A program that has a description
// runs only what that says, unless it has a subcommand `exec` of which the description says nothing.
func Wrapped(catalog *programs.Catalog, argv []string, args *programs.Call) int {
	if !args.Described {
		return firstCommand(catalog, argv, args)
	}
	if verb := undescribedExec(args); verb > 0 {
		argv = slices.Clone(argv)
		argv[verb] = "exec"
		if at := firstCommand(catalog, argv, catalog.Parse("", argv, nil)); at > verb {
			return at
		}
	}
	return 0
}

func firstCommand(catalog *programs.Catalog, argv []string, args *programs.Call) int {
	announced, others := false, 0
	for i, operand := range args.Operands {
		name := catalog.NameOf(path.Base(argv[operand.Index]))
		hasArguments := operand.Index < len(argv)-1
		isProgram := catalog.Describes(name) && (!strings.Contains(operand.Text, "/") || strings.Contains(operand.Text, "bin/"))
		switch _, notNumber := strconv.ParseFloat(operand.Text, 64); {
		case others == 0 && i != args.Dashes && isProfile(catalog, name, argv[operand.Index+1:]):
			others++
		case isProgram && i == args.Dashes,
			isProgram && announced && others == 0 && !operand.MaybeValue,
			isProgram && hasArguments && others <= 1 && standsOut(name, argv[operand.Index+1], others):
			return operand.Index
		case operand.MaybeValue && !among(runningVerbs, operand.Text), notNumber == nil, strings.Contains(operand.Text, "="):
		case among(runningVerbs, operand.Text):
			announced, others = true, 0
		case !announced && among(otherVerbs, operand.Text):
			return 0
		case i >= 2*maxDepth && args.Dashes < i:
			return 0
		default:
			others++
		}
	}
	return 0
}

// undescribedExec returns the position in the argv of a subcommand `exec` that the program's description says nothing of, or 0.
func undescribedExec(args *programs.Call) int {
	hasRole := func(operand programs.Arg) bool { return operand.Role != "" && operand.Role != programs.Text }
	if args.Handler != "" || slices.ContainsFunc(args.Operands, hasRole) {
		return 0
	}
	for _, operand := range args.Operands[:min(len(args.Operands), 2)] {
		if match.Any("exec|*:exec|local:run", operand.Text) && (args.TakesSubcommands() || args.Dashes >= 0) {
			return operand.Index
		}
	}
	return 0
}

// isProfile reports a program's name that only names a profile, as the first word does in `aws terraform plan` and `npm npm publish`.
func isProfile(catalog *programs.Catalog, name string, rest []string) bool {
	return len(rest) > 1 && (among(profileNames, name) || rest[0] == name) && catalog.Find(name, rest[0]) == nil &&
		catalog.Describes(rest[0]) && standsOut(rest[0], "", 1)
}

// standsOut reports whether a described name with this first argument is unlikely to be a mere word.
func standsOut(name, argument string, wordsBefore int) bool {
	switch {
	case among(fileTools, name):
		return wordsBefore == 0 || strings.HasPrefix(argument, "-")
	case name == "node": // also a member of a cluster, as in `knife node delete`
		return wordsBefore == 0 && strings.ContainsAny(argument, "-./")
	case name == "cmd":
		return strings.HasPrefix(argument, "/") && match.Any("c|k|d|s|q", strings.TrimLeft(argument, "/"))
	case among(interpreters, name):
		return wordsBefore == 0
	}
	return !among(everydayNames, name)
}

// ShellLines returns the arguments that are probably shell lines, as in `box exec "git push"`.
func ShellLines(catalog *programs.Catalog, args *programs.Call) (lines []string) {
	for _, flag := range args.Flags {
		if among(commandFlags, flag.Spellings[0]) {
			lines = append(lines, flag.Text)
		}
	}
	announces := func(a programs.Arg) bool { return among(runningVerbs, a.Text) || a.Text == "ssh" }
	if at := slices.IndexFunc(args.Operands, announces); at >= 0 && at < 2 {
		lines = append(lines, objects(args.Operands[at+1:])...)
	}
	return slices.DeleteFunc(lines, func(line string) bool { return !IsShellLine(catalog, line) })
}

// IsShellLine reports a text that starts as a known command with arguments, and is unlikely to be a sentence.
func IsShellLine(catalog *programs.Catalog, line string) bool {
	name, rest, several := strings.Cut(strings.TrimSpace(line), " ")
	if name = path.Base(name); among(everydayNames+" make just go find echo printf export", name) || strings.Contains(name, "=") {
		return several && (strings.HasPrefix(rest, "-") || strings.ContainsAny(rest, "|>;&~$"))
	}
	return several && (name == "cd" || catalog.Describes(catalog.NameOf(name)))
}
