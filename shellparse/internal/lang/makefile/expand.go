package makefile

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/value"
)

// isDynamic reports whether text depends on something that is known only when make runs: an unknown value, a
// command's output or a wildcard's matches.
func isDynamic(text string) bool {
	return !value.Known(text) || strings.Contains(text, "$(") || strings.Contains(text, "*")
}

// referenceLength returns the length of the $… reference that text starts with.
func referenceLength(text string) int {
	if len(text) < 2 || text[1] != '(' && text[1] != '{' {
		return min(2, len(text))
	}
	open, end := text[1], ")}"[strings.IndexByte("({", text[1])]
	for i, depth := 1, 0; i < len(text); i++ {
		switch text[i] {
		case open:
			depth++
		case end:
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

func splitArguments(text string, limit int) []string {
	var args []string
	start, depth := 0, 0
	for i := 0; i < len(text) && len(args) != limit-1; i++ {
		switch text[i] {
		case '(', '{':
			depth++
		case ')', '}':
			depth--
		case ',':
			if depth == 0 {
				args, start = append(args, text[start:i]), i+1
			}
		}
	}
	return append(args, text[start:])
}

// expand replaces the variable references and function calls in text.
func (r *evaluator) expand(text string) string {
	defer func() { r.depth-- }()
	if !r.descend() || !r.spend(len(text)) {
		return unknown
	}
	var out strings.Builder
	for {
		i := strings.IndexByte(text, '$')
		if i < 0 {
			return out.String() + text
		}
		reference := text[i : i+referenceLength(text[i:])]
		out.WriteString(text[:i])
		text = text[i+len(reference):]
		var value string
		switch {
		case reference == "$$" || reference == "$":
			value = "$"
		case len(reference) > 2:
			value = r.reference(reference[2 : len(reference)-1])
		case reference[1] >= 0x80: // not a name: keep the rune whole
			value = reference[1:]
		default:
			value = r.value(reference[1:])
		}
		if !r.spend(len(value)) {
			return unknown
		}
		out.WriteString(value)
	}
}

func (r *evaluator) reference(inside string) string {
	if i := indexOutside(inside, " \t"); i > 0 && indexOutside(inside[:i], ":") < 0 {
		return r.function(inside[:i], strings.TrimLeft(inside[i:], " \t"))
	}
	name, substitution, _ := strings.Cut(r.expand(inside), ":")
	from, to, substitutes := strings.Cut(substitution, "=")
	if !substitutes {
		return r.value(name)
	}
	if !strings.Contains(from, "%") {
		from, to = "%"+from, "%"+to
	}
	return r.apply("patsubst", []string{from, to, r.value(name)})
}

func (r *evaluator) lookup(name string) (variable, bool) {
	if v, found := r.vars[name]; found {
		return v, true
	}
	switch name {
	case "CURDIR":
		return variable{text: r.Dir, expanded: true}, true
	case "MAKECMDGOALS":
		return variable{text: strings.Join(r.Targets, " ")}, true
	case "MAKEFILE_LIST":
		return variable{text: strings.Join(r.included, " ")}, true
	case "MAKE":
		return variable{text: "make"}, true
	case "SHELL":
		return variable{text: "/bin/sh"}, true
	}
	if r.Getenv != nil && !strings.HasPrefix(name, ".") {
		if text, found := r.Getenv(name); found {
			return variable{text: text, expanded: true}, true
		}
	}
	defaults := map[string]string{
		"RM": "rm -f", "CC": "cc", "CXX": "g++", "AR": "ar", "AS": "as", "LD": "ld", "CPP": "cc -E",
	}
	text, found := defaults[name]
	return variable{text: text}, found
}

func (r *evaluator) value(name string) string {
	if len(name) == 2 && strings.Contains("@<^*?+", name[:1]) {
		switch name[1] {
		case 'D':
			return r.eachWord(r.value(name[:1]), path.Dir)
		case 'F':
			return r.eachWord(r.value(name[:1]), path.Base)
		}
	}
	v, _ := r.lookup(name)
	switch {
	case !value.Known(name) || r.expanding[name]:
		return unknown
	case v.expanded:
		return v.text
	}
	r.expanding[name] = true
	defer delete(r.expanding, name)
	return r.expand(v.text)
}

// shell records the command of $(shell …). Its output is left as a command substitution, for the shell analysis.
func (r *evaluator) shell(command string) string {
	// The command runs even under make -n.
	r.recipes = append(r.recipes, Recipe{Line: command, Always: true})
	if command == "pwd" && r.Dir != "" {
		return r.Dir
	}
	if strings.HasPrefix(command, "(") {
		command = " " + command
	}
	return "$(" + command + ")"
}

// function evaluates a function call. It handles the functions that expand their arguments lazily, and leaves
// the rest to apply.
func (r *evaluator) function(name, text string) string {
	limit := 1
	switch name {
	case "call", "or", "and":
		limit = -1
	case "if", "foreach", "subst", "patsubst", "wordlist":
		limit = 3
	case "addprefix", "addsuffix", "filter", "filter-out", "findstring", "word":
		limit = 2
	}
	args := splitArguments(text, limit)
	for len(args) < limit {
		args = append(args, "")
	}
	switch name {
	case "if":
		switch condition := strings.TrimSpace(r.expand(args[0])); {
		case isDynamic(condition):
			then, otherwise := r.expand(args[1]), r.expand(args[2])
			if then == "" || otherwise == "" || then == otherwise {
				return max(then, otherwise)
			}
			return unknown
		case condition != "":
			return r.expand(args[1])
		}
		return r.expand(args[2])
	case "or", "and":
		result := ""
		for _, arg := range args {
			if result = strings.TrimSpace(r.expand(arg)); (result == "") == (name == "and") {
				break
			}
		}
		return result
	case "foreach":
		loop := strings.TrimSpace(r.expand(args[0]))
		return r.eachWord(r.expand(args[1]), func(word string) string {
			defer r.shadow(loop, variable{text: word, expanded: true})()
			return r.expand(args[2])
		})
	}
	for i := range args {
		args[i] = r.expand(args[i])
	}
	if name != "call" {
		return r.apply(name, args)
	}
	for len(args) < 10 {
		args = append(args, "")
	}
	for i, arg := range args {
		defer r.shadow(strconv.Itoa(i), variable{text: arg, expanded: true})()
	}
	return r.value(strings.TrimSpace(args[0]))
}

// words splits text, keeping a command substitution whole.
func words(text string) []string { return fields(text, " \t\n", cutOutside) }

// fields splits text wherever cut finds one of the separators, and drops the empty pieces.
func fields(text, separators string, cut func(text, set string) (before, after string, found bool)) (list []string) {
	for text != "" {
		field, rest, _ := cut(text, separators)
		if text = rest; field != "" {
			list = append(list, field)
		}
	}
	return list
}

func (r *evaluator) eachWord(text string, change func(string) string) string {
	var changed []string
	for _, word := range words(text) {
		if word = change(word); !r.spend(len(word)) {
			return unknown
		} else if word != "" {
			changed = append(changed, word)
		}
	}
	return strings.Join(changed, " ")
}

// apply evaluates a function whose arguments are already expanded.
func (r *evaluator) apply(name string, args []string) string {
	first, last := args[0], args[len(args)-1]
	switch name {
	case "shell":
		return r.shell(first)
	case "eval":
		r.parse(first)
		return ""
	case "info", "warning", "error":
		return ""
	case "wildcard", "strip":
		return strings.Join(words(first), " ")
	case "value":
		v, _ := r.lookup(first)
		return v.text
	case "subst":
		if first == "" {
			return last + args[1]
		}
		if !r.spend(strings.Count(last, first) * len(args[1])) {
			return unknown
		}
		return strings.ReplaceAll(last, first, args[1])
	case "sort":
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(words(first)))), " ")
	case "findstring":
		if strings.Contains(last, first) {
			return first
		}
		if !isDynamic(first + last) {
			return ""
		}
	case "firstword", "lastword", "word", "wordlist", "words":
		return selectWords(name, args)
	case "addprefix":
		return r.eachWord(last, func(word string) string { return first + word })
	case "addsuffix":
		return r.eachWord(last, func(word string) string { return word + first })
	case "patsubst", "filter", "filter-out", "dir", "notdir", "basename", "suffix", "abspath", "realpath":
		return r.eachWord(last, func(word string) string { return r.changeWord(name, args, word) })
	}
	return unknown
}

// selectWords evaluates firstword, lastword, word, wordlist and words.
func selectWords(name string, args []string) string {
	list := words(args[len(args)-1])
	from, _ := strconv.Atoi(strings.TrimSpace(args[0]))
	to := from
	switch name {
	case "firstword":
		from, to = 1, 1
	case "lastword":
		from, to = len(list), len(list)
	case "wordlist":
		to, _ = strconv.Atoi(strings.TrimSpace(args[1]))
	}
	switch to = min(to, len(list)); {
	case isDynamic(strings.Join(args, "")):
		return unknown
	case name == "words":
		return strconv.Itoa(len(list))
	case from < 1 || from > to:
		return ""
	}
	return strings.Join(list[from-1:to], " ")
}

// changeWord applies to one word a function that works word by word.
func (r *evaluator) changeWord(name string, args []string, word string) string {
	if !r.spend(len(args[0])*(len(args)-1)) || strings.Contains(word, "$(") ||
		!value.Known(path.Base(word)) && name != "abspath" {
		return unknown
	}
	dir, file := path.Split(word)
	switch name {
	case "patsubst":
		if stem, found := match(strings.TrimSpace(args[0]), word); found {
			return strings.Replace(strings.TrimSpace(args[1]), "%", stem, 1)
		}
	case "filter", "filter-out":
		if name == "filter" && isDynamic(args[0]) {
			return unknown
		}
		matched := slices.ContainsFunc(words(args[0]), func(pattern string) bool {
			_, found := match(pattern, word)
			return found
		})
		if matched != (name == "filter") {
			return ""
		}
	case "dir":
		return cmp.Or(dir, "./")
	case "notdir":
		return file
	case "basename":
		return strings.TrimSuffix(word, path.Ext(word))
	case "suffix":
		return path.Ext(word)
	case "abspath", "realpath":
		if !path.IsAbs(word) && value.Known(word) {
			return path.Join(r.Dir, word)
		}
	}
	return word
}
