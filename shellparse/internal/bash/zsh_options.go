package bash

import (
	"strings"

	"mvdan.cc/sh/v3/expand"

	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// The options that only zsh has. Each is off by default.
const (
	inZsh option = physical << (iota + 1)
	extendedGlob
	kshGlob
	shGlob
	shortStar
	noBareQualifiers
	markDirs
	numericSort
	globSubst
	wordSplit
	rcExpand
	kshArrays
	noBraces
	noEquals
	magicEquals
	noMultios
	bsdEcho
	promptSubst
	plainZero
	posixBuiltins
	shLetters
	localOptions
	// sticky is set under `emulate -c`, whose functions keep its options.
	sticky
	// unmodelled is set by an option that changes the meaning of commands in a way that is not followed.
	unmodelled
)

const (
	zshDefaults = inZsh | lastPipe
	// wordOptions decide what a word expands to.
	wordOptions = extendedGlob | kshGlob | shGlob | shortStar | noBareQualifiers | markDirs | globSubst | wordSplit |
		rcExpand | kshArrays | noBraces | noEquals | magicEquals
	posixOptions = shGlob | noBareQualifiers | globSubst | wordSplit | kshArrays | noEquals | noMultios | promptSubst |
		posixBuiltins | shLetters
)

// zshOption returns the bit for one of zsh's options, and whether that is set when the option is off.
func zshOption(name string) (o option, inverted bool) {
	switch name {
	case "errexit":
		return errExit, false
	case "xtrace":
		return xTrace, false
	case "verbose":
		return verbose, false
	case "allexport":
		return allExport, false
	case "nullglob", "cshnullglob":
		return nullGlob, false
	case "globdots", "dotglob":
		return dotGlob, false
	case "chaselinks", "chasedots", "physical":
		return physical, false
	case "extendedglob":
		return extendedGlob, false
	case "kshglob":
		return kshGlob, false
	case "shglob":
		return shGlob, false
	case "globstarshort":
		return shortStar, false
	case "markdirs":
		return markDirs, false
	case "numericglobsort":
		return numericSort, false
	case "globsubst":
		return globSubst, false
	case "shwordsplit":
		return wordSplit, false
	case "rcexpandparam":
		return rcExpand, false
	case "ksharrays":
		return kshArrays, false
	case "ignorebraces", "braceexpand":
		return noBraces, name == "braceexpand"
	case "magicequalsubst":
		return magicEquals, false
	case "bsdecho":
		return bsdEcho, false
	case "promptsubst", "promptvars":
		return promptSubst, false
	case "posixargzero", "functionargzero":
		return plainZero, name == "functionargzero"
	case "posixbuiltins":
		return posixBuiltins, false
	case "shoptionletters":
		return shLetters, false
	case "localoptions":
		return localOptions, false
	case "glob":
		return noGlob, true
	case "caseglob":
		return noCaseGlob, true
	case "bareglobqual":
		return noBareQualifiers, true
	case "equals":
		return noEquals, true
	case "multios":
		return noMultios, true
	case "rcquotes", "braceccl", "globassign", "kshzerosubscript", "histsubstpattern", "cdablevars", "autocd", "pathdirs",
		"autopushd", "pushdtohome", "ignoreclosebraces", "cshjunkiequotes", "cshjunkieloops", "shfileexpansion":
		return unmodelled, false
	}
	return 0, false
}

// zshLetter returns the option that a letter of `set` stands for.
func (s *state) zshLetter(letter rune) string {
	if letter == 'f' && s.has(shLetters) {
		return "noglob"
	}
	return map[rune]string{
		'e': "errexit", 'a': "allexport", 'F': "noglob", 'G': "nullglob", '4': "globdots", '8': "markdirs", 'I': "ignorebraces",
		'J': "autocd", 'N': "autopushd", 'D': "pushdtohome", 'P': "rcexpandparam", 'Q': "pathdirs", 'T': "cdablevars",
		'w': "chaselinks", 'y': "shwordsplit", 'x': "xtrace", 'v': "verbose",
	}[letter]
}

// zshSwitched sets an option by its name, in which case and underscores do not count and "no" inverts.
func (s *state) zshSwitched(name string, on bool) *state {
	o, inverted := unmodelled, !on
	if value.Known(name) {
		name = strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(name))
		if o, inverted = zshOption(name); o == 0 && strings.HasPrefix(name, "no") {
			o, inverted = zshOption(name[len("no"):])
			on = !on
		}
	}
	return s.with(func(s *state) {
		if s.doubtful &^= o; on != inverted {
			s.options |= o
		} else if o != unmodelled {
			s.options &^= o
		}
	})
}

// emulating resets the options to those of another shell.
func (s *state) emulating(shell string) *state {
	options := zshDefaults | s.options&(sticky|localOptions|physical|magicEquals|markDirs|shortStar|noCaseGlob|promptSubst)
	switch name := strings.TrimPrefix(shell, "r"); {
	case !value.Known(name) || strings.HasPrefix(name, "c"):
		options |= unmodelled
	case strings.HasPrefix(name, "k"):
		options |= posixOptions | kshGlob | localOptions | plainZero
	case strings.HasPrefix(name, "s") || strings.HasPrefix(name, "b"):
		options |= posixOptions | noBraces | bsdEcho | plainZero
	}
	return s.with(func(s *state) { s.options, s.doubtful = options, 0 })
}

func setopt(p point, words []process.Word) flow {
	on, s := words[0].Text == "setopt", p.state
	if len(words) == 1 {
		return succeed(p.deliver(p.unknown(value.Any)))
	}
	for _, w := range words[1:] {
		switch {
		case w.Text == "-o" || w.Text == "--":
		case strings.HasPrefix(w.Text, "-") || strings.HasPrefix(w.Text, "+"):
			for _, letter := range w.Text[1:] {
				if s = s.zshSwitched(s.zshLetter(letter), on == (w.Text[0] == '-')); letter == 'm' || letter == 'o' {
					s = s.zshSwitched(value.Top, true)
				}
			}
		default:
			s = s.zshSwitched(w.Text, on)
		}
	}
	return succeed(s)
}

func emulate(p point, words []process.Word) flow {
	flags, args := options(words[1:], "")
	if len(args) == 0 || flags.has("l") {
		return succeed(p.deliver(p.unknown(value.Name) + "\n"))
	}
	s, rest, letters := setOptions(p.state.emulating(args[0].Text), args[1:])
	if flags.has("L") {
		s = s.zshSwitched("localoptions", true)
	}
	if !strings.Contains(letters, "c") || len(rest) == 0 {
		return succeed(s)
	}
	result := evalBuiltin(p.at(s.with(func(s *state) { s.options |= sticky })), process.Words("eval", "--", rest[0].Text))
	return p.mapFlow(result, p.state.lendOptions)
}

// lendOptions gives another state the options of this one.
func (s *state) lendOptions(to *state) *state {
	return to.with(func(to *state) { to.options, to.doubtful = s.options, s.doubtful })
}

// zshSet runs `set`, which also assigns to an array.
func zshSet(p point, words []process.Word) flow {
	if len(words) < 3 || words[1].Text != "-A" && words[1].Text != "+A" {
		if len(words) > 1 && words[1].Text == "-" {
			words = append(process.Words("set", "--"), words[2:]...)
		}
		return set(p, words)
	}
	name, items := words[2].Text, process.Texts(process.AfterDashes(words[3:]))
	switch x, old := p.expander(), p.variable(p.state, name); {
	case old.Kind == expand.Associative:
		return succeed(p.setNamed(p.state, name, x.withPairs(old, items, false)))
	case words[1].Text == "+A":
		items = append(items, old.List[min(len(items), len(old.List)):]...)
	}
	return succeed(p.setNamed(p.state, name, array(items)))
}
