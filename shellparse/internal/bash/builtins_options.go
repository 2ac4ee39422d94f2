package bash

import (
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/secrets"
)

func optionNamed(name string) option {
	switch name {
	case "e", "errexit":
		return errExit
	case "a", "allexport":
		return allExport
	case "f", "noglob":
		return noGlob
	case "P", "physical":
		return physical
	case "nullglob":
		return nullGlob
	case "dotglob":
		return dotGlob
	case "globstar":
		return globStar
	case "nocaseglob":
		return noCaseGlob
	case "nocasematch":
		return noCaseMatch
	case "expand_aliases", "posix":
		return expandAliases
	case "lastpipe":
		return lastPipe
	}
	return 0
}

func (s *state) switched(name string, on bool) *state {
	o := optionNamed(name)
	if s.has(o) == on || o == 0 {
		return s
	}
	return s.with(func(s *state) { s.options ^= o })
}

// setOptions applies leading words such as -eu, +e and -o pipefail. It returns the rest, and the letters that were on.
func setOptions(s *state, args []process.Word) (_ *state, rest []process.Word, letters string) {
	for len(args) > 0 && len(args[0].Text) > 1 && strings.ContainsAny(args[0].Text[:1], "-+") && args[0].Text != "--" {
		cluster := args[0].Text
		if args = args[1:]; strings.HasPrefix(cluster, "--") {
			if (cluster == "--rcfile" || cluster == "--init-file") && len(args) > 0 {
				args = args[1:]
			}
			continue
		}
		for _, letter := range cluster[1:] {
			name := string(letter)
			if (letter == 'o' || letter == 'O') && len(args) > 0 {
				name, args = args[0].Text, args[1:]
			}
			if s = s.switched(name, cluster[0] == '-'); cluster[0] == '-' {
				letters += string(letter)
			}
		}
	}
	return s, args, letters
}

func set(p point, words []process.Word) flow {
	if len(words) == 1 {
		return succeed(p.deliver(secrets.DumpEnvironment(p.proc())))
	}
	s, rest, _ := setOptions(p.state, words[1:])
	if len(rest) > 0 {
		s = s.withArgs(process.AfterDashes(rest))
	}
	return succeed(s)
}

func shopt(p point, words []process.Word) flow {
	flags, names := options(words[1:], "")
	s := p.state
	for _, name := range names {
		if hasAny(flags, "su") {
			s = s.switched(name.Text, hasAny(flags, "s"))
		}
		if name.Text == "expand_aliases" && hasAny(flags, "s") && strings.Contains(p.frame.text, "alias ") {
			p.opaque(effect.UnknownCode, "aliases change what a name runs", "")
		}
	}
	return eitherWay(s)
}
