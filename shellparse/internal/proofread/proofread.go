// Package proofread compares the words and flags that a rule names with the descriptions of programs.
//
// No description lists all that its program takes, so an unknown word proves nothing. A word counts as misspelt
// only if it is close to one that its program has, and no program has it.
package proofread

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/lazy"
	"github.com/progent-guard/guard/internal/spelling"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/programs/catalog"
	"github.com/progent-guard/guard/shellparse/internal/target"
)

// A Report has the fields of shellparse.Proof.
type Report struct {
	Words                 []string
	Cmdlet                string
	Complete, NoTargets   bool
	Flags                 map[string][]string
	Switches, TargetFlags []string
	TakesTasks            bool
}

// Command checks a program with its subcommands, and the names of flags without their dashes.
func Command(words, flags []string) Report {
	r := Report{Words: slices.Clone(words), Flags: map[string][]string{}}
	specs := catalog.Targets.For(catalog.Programs.NameOf(words[0]))
	if !catalog.Programs.Knows(words[0]) && specs == nil {
		if section, name := catalog.Cmdlets.Cmdlet(words[0]); section != nil && name != words[0] {
			r.Cmdlet = name
		} else if section == nil {
			r.Words[0] = meantProgram(words[0])
		}
		return r
	}
	call := r.correctSubcommands()
	r.Complete = len(call.Subcommands) > 0 && len(call.Operands) == 0 && len(call.NextWords()) == 0
	r.NoTargets = call.Described && !slices.ContainsFunc(specs, func(s *programs.TargetSpec) bool { return s.Targets != nil || s.Passes })
	if own := catalog.Programs.Find(catalog.Programs.NameOf(words[0])); own != nil {
		r.TakesTasks = own.Spec.Tasks
	}
	known := call.KnownFlags()
	for _, flag := range known {
		r.NoTargets = r.NoTargets && !slices.ContainsFunc(flag.Names, usuallyChoosesTarget)
	}
	for _, name := range flags {
		names := []string{name}
		if at := slices.IndexFunc(known, func(f programs.Parameter) bool { return slices.Contains(f.Names, name) }); at >= 0 {
			if names = known[at].Names; known[at].IsSwitch {
				r.Switches = append(r.Switches, name)
			}
		} else if meant := meantFlags(name, known); meant != nil {
			r.Flags[name] = meant
		}
		if slices.ContainsFunc(specs, func(s *programs.TargetSpec) bool { return hasOtherSources(s, names) }) {
			r.TargetFlags = append(r.TargetFlags, name)
		}
	}
	return r
}

// meantProgram is wary: many programs that have no description are a letter away from one that has.
func meantProgram(name string) string {
	if alike := catalog.Programs.Alike(name); alike != "" {
		return alike
	}
	var known []string
	for _, entry := range catalog.Programs.Index {
		known = append(known, entry.Name)
	}
	meant := spelling.Meant(name, known)
	if len(meant) < 6 || strings.HasPrefix(name, meant) || name[0] != meant[0] || strings.ContainsAny(name, ".-_") ||
		len(name) == len(meant) && !slices.Equal(slices.Sorted(slices.Values([]byte(name))), slices.Sorted(slices.Values([]byte(meant)))) {
		return name
	}
	return meant
}

// correctSubcommands corrects the words that stand where a subcommand may, and returns the call that they make.
func (r *Report) correctSubcommands() *programs.Call {
	parse := func(words []string) *programs.Call {
		return catalog.Programs.Parse(words[0], words, nil)
	}
	for i := 1; i < len(r.Words); i++ {
		before, word := parse(r.Words[:i]), r.Words[i]
		next := before.NextWords()
		if len(next) == 0 {
			break
		}
		// A package's scripts may have any name.
		takesScripts := strings.HasPrefix(before.Behaviour.Operands, string(programs.PackageScript))
		if bare, ok := strings.CutSuffix(word, ":*"); ok && !takesScripts && len(parse(append(r.Words[:i:i], bare)).Subcommands) == i {
			r.Words[i] = bare
		}
		if strings.ContainsAny(word, `*?[\:./`) || slices.Contains(next, word) || isWord.Get()[word] || takesScripts && len(word) < 6 {
			continue
		}
		if !takesScripts && len(before.Operands) == 0 {
			next = append(next, strings.Fields(commonSubcommands)...)
		}
		if meant := spelling.Meant(word, next); meant != "" && !isRelated(word, meant) {
			r.Words[i] = meant
		}
	}
	return parse(r.Words)
}

// meantFlags returns the flag that a name misspells, or the short flags that it runs together, or nil.
func meantFlags(name string, known []programs.Parameter) []string {
	var names []string
	for _, flag := range known {
		names = append(names, flag.Names...)
	}
	if len(name) < 2 || len(name) > 2 && isWord.Get()[name] {
		return nil
	}
	letters := strings.Split(name, "")
	if len(name) <= 3 && !slices.ContainsFunc(letters, func(letter string) bool { return !slices.Contains(names, letter) }) {
		return letters
	}
	meant := spelling.Meant(name, names)
	if len(meant) < 3 || isRelated(name, meant) {
		return nil
	}
	return []string{meant}
}

// isRelated reports two words that are likely both real, as check and checks are, or get-item and put-item.
func isRelated(a, b string) bool {
	return a == b+"s" || b == a+"s" || !strings.EqualFold(a[:1], b[:1])
}

// hasOtherSources reports whether a flag chooses a target that a variable or a settings file may choose instead.
func hasOtherSources(spec *programs.TargetSpec, names []string) bool {
	return slices.ContainsFunc(spec.Targets, func(entry string) bool {
		sources := strings.Fields(entry)
		chooses := func(name string) bool {
			return strings.TrimPrefix(name, "kube-") == sources[0] || slices.Contains(sources, "--"+name) || slices.Contains(sources, "-"+name)
		}
		isSetting := func(source string) bool {
			where, _, found := strings.Cut(source, ":")
			return found && where != "is" && !strings.ContainsAny(where, "$=")
		}
		return slices.ContainsFunc(names, chooses) && slices.ContainsFunc(sources, isSetting)
	})
}

// isWord has every flag and subcommand of any program.
var isWord = lazy.Value[map[string]bool]{Make: func() map[string]bool {
	words := map[string]bool{}
	for _, word := range append(catalog.Programs.Vocabulary(), strings.Fields(commonSubcommands+" "+otherWords)...) {
		words[word] = true
	}
	return words
}}

// commonSubcommands are those that descriptions leave out, because they do nothing that a built-in rule minds.
const commonSubcommands = `annotate apply attach audit build check checkout clean clone close comment compile config create delete deploy describe
	download edit exec export fetch format generate history import init inspect install label lint list login logout logs merge migrate
	package plan port-forward publish pull push ready refresh release remove reopen restart restore review rollback rollout search serve
	show start status stop sync template test uninstall update upgrade upload validate verify version view watch`

// otherWords are real subcommands and flags that are a letter away from a described one.
const otherWords = `bash blame call cherry context contexts cordon date diff docs envs events fast file files fill find fork graph head help hook
	host images info jobs keys kill last line link live load lock main mode name names node nodes note pack pass path pause ping pods port
	ports post prod proxy range read repos rest role root rule save scan secrets send services sets sign site size slow sort stage stat
	state stats step tags tail taint task tasks text tidy time tree type uncordon unlink unlock unpause unset untaint user wait work`

func usuallyChoosesTarget(flag string) bool {
	_, chooses := target.ByConvention(flag, "name")
	return chooses
}

// Synonyms returns the names of each of cmd's own commands that has several.
func Synonyms() (sets [][]string) {
	for _, s := range catalog.Programs.Sections {
		if name, isBuiltin := strings.CutPrefix(s.Names[0], programs.BuiltinPrefix); isBuiltin && len(s.Names) > 1 {
			sets = append(sets, catalog.Programs.BuiltinNames(name))
		}
	}
	return sets
}
