package lint

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/shellparse"
)

// checkCommand checks a command rule against the shell's syntax and the descriptions of programs.
func (l *linter) checkCommand(r *policy.Rule) {
	var flags []string
	for _, c := range r.Command.Flags {
		if l.checkCondition(r, "flags", c) {
			flags = append(flags, c.Name)
		}
	}
	for _, c := range r.Only.Env {
		l.checkCondition(r, "env", c)
	}
	var proofs []shellparse.Proof
	for _, pattern := range r.Match {
		if !l.checkShellSyntax(r, pattern) || !l.checkGlob(r, "match", pattern, aCommand) {
			continue
		}
		alternatives, _ := glob.Expand(pattern)
		for _, text := range alternatives {
			words := strings.Fields(text)
			proofs = append(proofs, shellparse.Proofread(words, flags))
			l.checkWords(r, words, proofs[len(proofs)-1])
		}
	}
	for _, c := range r.Command.Flags {
		l.checkFlag(r, c, proofs)
	}
	for _, pattern := range l.checkGlobs(r, "args", r.Command.Args, aValue) {
		l.checkOperand(r, pattern)
	}
	l.checkPaths(r, "dir", r.Command.Dirs)
}

// checkShellSyntax reports whether a pattern is only a program and its subcommands.
func (l *linter) checkShellSyntax(r *policy.Rule, pattern string) bool {
	words := strings.Fields(pattern)
	name, value, assigns := strings.Cut(words[0], "=")
	switch operator := slices.IndexFunc(words, isOperator); {
	case syntax.Get().permission.MatchString(pattern):
		return true
	case assigns:
		l.fail(r.ID, "pattern", "%q: match takes no variable; write match = %q and env = { %s = %q }",
			pattern, strings.Join(words[1:], " "), name, strings.Trim(value, `"'`))
	case operator >= 0 && strings.ContainsAny(words[operator], "<>"):
		l.fail(r.ID, "pattern", "%q: a redirection is no word of a command; match its file in a [[path]] rule", pattern)
	case operator >= 0, strings.Contains(pattern, "|") && !strings.ContainsAny(pattern, "(^"):
		l.fail(r.ID, "pattern", "%q: each command of a line is judged alone; name one, or several in a list, and use after for a sequence", pattern)
	case strings.ContainsAny(pattern, "\"'`") || strings.Contains(pattern, " $") || strings.Contains(pattern, " ~/"):
		l.warn(r.ID, "pattern", "%q: words are matched after the shell has expanded and unquoted them; put a glob for the result in args", pattern)
	default:
		return true
	}
	return false
}

func isOperator(word string) bool {
	return strings.Trim(word, "|&") == "" || strings.HasSuffix(word, ";") || strings.Contains(word, "&&") ||
		strings.IndexAny(strings.TrimLeft(word, "12&"), "<>") == 0
}

// checkWords checks one program with its subcommands.
func (l *linter) checkWords(r *policy.Rule, words []string, proof shellparse.Proof) {
	text, last := strings.Join(words, " "), len(words)-1
	restricts := r.Decision != policy.Allow
	isCmdlet := func(p policy.CommandPattern) bool { return p.Program.Match(policy.PathStyle().Fold(proof.Cmdlet)) }
	switch {
	case vouchesFor(r, text):
	case !slices.Equal(words, proof.Words):
		l.warn(r.ID, "spelling", "%q looks misspelt; write %q, or give it an example if it is right", text, strings.Join(proof.Words, " "))
	case restricts && l.neverRuns(words[0]):
		l.fail(r.ID, "pattern", "%q is a wrapper or a part of the shell, and never counts as a command; "+
			"match what it runs, or the files that it touches in a [[path]] rule", words[0])
	case restricts && proof.Cmdlet != "" && !slices.ContainsFunc(r.Command.Patterns, isCmdlet):
		l.warn(r.ID, "spelling", "in PowerShell %q counts as %q; add that to match", words[0], proof.Cmdlet)
	case restricts && last > 1 && words[last] == "*" && !slices.Contains([]string{"run", "exec"}, words[last-1]) &&
		shellparse.Proofread(words[:last], nil).Complete:
		l.warn(r.ID, "pattern", "%q misses a call with no operand; write %q, which covers any", text, strings.Join(words[:last], " "))
	case restricts && strings.HasPrefix(text, "git push ") && slices.ContainsFunc(words[2:], isMainBranch):
		l.warnOfPush(r, words[slices.IndexFunc(words, isMainBranch)])
	case proof.NoTargets && r.Only.Target != nil && !vouchesFor(r, words[0]):
		l.warn(r.ID, "pattern", "target: %s chooses none, so it matches only under a program that does, such as ssh; use args, env or branch", words[0])
	case !r.Permits() && last == 1 && proof.TakesTasks:
		l.warn(r.ID, "pattern", "%q misses `%s other %s`; write match = %[2]q and args = [%[3]q]", text, words[0], words[1])
	}
}

// neverRuns reports a name that the analysis sees through or carries out itself.
func (l *linter) neverRuns(program string) bool {
	if l.around.Effects == nil || strings.ContainsFunc(program, func(c rune) bool { return (c < 'a' || c > 'z') && c != '.' }) {
		return false
	}
	effects, err := l.around.Effects(program + " a b")
	return err == nil && !slices.ContainsFunc(effects, func(e shellparse.Effect) bool {
		return e.Command != nil && e.Command.Program == program
	})
}

func isMainBranch(name string) bool { return name == "main" || name == "master" }

func (l *linter) warnOfPush(r *policy.Rule, branch string) {
	if r.Only.Branch == nil {
		l.warn(r.ID, "pattern", "this misses `git push` on %s, and `git push origin HEAD:%[1]s`; write match = \"git push\" and branch = %[1]q", branch)
	}
}

// checkCondition checks a condition on a flag or a variable, and reports whether its name is one.
func (l *linter) checkCondition(r *policy.Rule, key string, c policy.FlagCondition) bool {
	at := strings.IndexAny(c.Name, "= ")
	switch {
	case at >= 0:
		l.fail(r.ID, "pattern", "%s: %q is no name; write %s = %q", key, c.Name, c.Name[:at], c.Name[at+1:])
	case strings.ContainsAny(c.Name, "*{|,"):
		l.fail(r.ID, "pattern", "%s: the name %q is no glob; give each flag a rule of its own", key, c.Name)
	case c.Values != nil && c.Values.Empty():
		l.fail(r.ID, "pattern", "%s: no value is in an empty list; write %s = true for any", key, c.Name)
	default:
		l.checkGlobs(r, key, c.Values, aValue)
		return true
	}
	return false
}

// checkFlag reports what holds of a flag for all of the rule's programs.
func (l *linter) checkFlag(r *policy.Rule, c policy.FlagCondition, proofs []shellparse.Proof) {
	forAll := func(holds func(shellparse.Proof) bool) bool {
		return proofs != nil && !slices.ContainsFunc(proofs, func(p shellparse.Proof) bool { return !holds(p) })
	}
	misspelt := slices.IndexFunc(proofs, func(p shellparse.Proof) bool { return p.Flags[c.Name] != nil })
	switch {
	case misspelt >= 0 && vouchesFor(r, "-"+c.Name):
	case misspelt >= 0 && len(proofs[misspelt].Flags[c.Name]) > 1:
		l.warn(r.ID, "spelling", "flags: %q is several flags; write { %s = true }", c.Name, strings.Join(proofs[misspelt].Flags[c.Name], " = true, "))
	case misspelt >= 0:
		l.warn(r.ID, "spelling", "flags: %q looks misspelt; write %q, or give it an example if it is right", c.Name, proofs[misspelt].Flags[c.Name][0])
	case c.Values == nil || c.Values.Empty():
	case slices.Equal(c.Values.Written, []string{"true"}) && forAll(func(p shellparse.Proof) bool { return slices.Contains(p.Switches, c.Name) }):
		l.warn(r.ID, "pattern", "flags: the text \"true\" misses the flag with no value; write %s = true", c.Name)
	case !r.Permits() && r.Only.Target == nil && forAll(func(p shellparse.Proof) bool { return slices.Contains(p.TargetFlags, c.Name) }):
		l.warn(r.ID, "pattern", "flags: this misses a %s that a variable, a settings file or an earlier command chooses; write target = %s",
			c.Name, asList(c.Values.Written))
	}
}

func (l *linter) checkOperand(r *policy.Rule, pattern string) {
	isPush := func(text string) bool { return text == "git push" }
	switch name := strings.TrimLeft(pattern, "-"); {
	case vouchesFor(r, pattern):
	case name != pattern && name != "" && !r.Permits():
		name, _, _ = strings.Cut(name, "=")
		l.warn(r.ID, "pattern", "args: a flag is no operand; write flags = { %s = true }", strings.TrimRight(name, "*"))
	case strings.HasPrefix(pattern, "~/"), strings.HasPrefix(pattern, "$"):
		l.warn(r.ID, "pattern", "args: operands are matched after the shell has expanded them, so %q misses; match a file in a [[path]] rule", pattern)
	case !r.Permits() && isMainBranch(pattern) && slices.ContainsFunc(r.Match, isPush):
		l.warnOfPush(r, pattern)
	}
}
