package bash

import (
	"io/fs"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/shellparse/internal/lookup"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
	"github.com/progent-guard/guard/shellparse/internal/zsh"
)

// namedDirPrefix starts the name under which a state keeps what `hash -d` defines.
const namedDirPrefix = "directory "

// withDirectories expands the ~ or = that starts an argument, or under MAGIC_EQUAL_SUBST its value.
func (x *expander) withDirectories(pattern string) string {
	pattern = x.withDirectory(pattern)
	if at := zsh.IndexActive(pattern, "="); at > 0 && x.state.has(magicEquals) {
		return pattern[:at+1] + x.withDirectoryList(pattern[at+1:])
	}
	return pattern
}

// withDirectoryList expands each ~ or = that starts a value, or follows a colon in it.
func (x *expander) withDirectoryList(pattern string) string {
	if !strings.ContainsAny(pattern, "~=") {
		return pattern
	}
	items := strings.Split(pattern, ":")
	for i, item := range items {
		if trimmed, isQuoted := strings.CutSuffix(item, `\`); isQuoted {
			items[i] = x.withDirectory(trimmed) + `\`
		} else {
			items[i] = x.withDirectory(item)
		}
	}
	return strings.Join(items, ":")
}

// withDirectory expands a leading ~name or =command.
func (x *expander) withDirectory(pattern string) string {
	switch {
	case strings.HasPrefix(pattern, "~"):
		end := strings.IndexAny(pattern+"/", "/(")
		if dir, ok := x.namedDirectory(zsh.Unescape(pattern[1:end])); ok {
			return zsh.Escape(dir) + pattern[end:]
		}
	case len(pattern) > 1 && pattern[0] == '=' && pattern[1] != '(' && !x.state.has(noEquals):
		x.mayFail = true // there may be no such command
		end := strings.IndexByte(pattern+"(", '(')
		if name := zsh.Unescape(pattern[1:end]); !value.Known(name) {
			return x.unknown(value.Any, name)
		} else if !strings.ContainsAny(name, "= ") {
			return zsh.Escape(strings.TrimSuffix(lookup.Which(x.proc(), name), "\n")) + pattern[end:]
		}
	}
	return pattern
}

func (x *expander) namedDirectory(name string) (string, bool) {
	s := x.state
	if named, ok := s.variables.get(namedDirPrefix + name); ok {
		return named.Str, true
	}
	switch v := x.variable(s, name); {
	case name == "":
		return x.parameter("HOME").String(), true
	case name == "+":
		return s.dir, true
	case name == "-":
		return x.parameter("OLDPWD").String(), true
	case !value.Known(name+v.Str) || name[0] == '[':
		return x.unknown(value.Any, name, v.Str), true
	case strings.Trim(name, "+-0123456789") == "":
		return x.Values.OneOf(append([]string{s.dir}, s.dirs...)), true
	case strings.HasPrefix(v.Str, "/"):
		return v.Str, true
	}
	home, err := expand.Literal(x.config(), wordOf(&syntax.Lit{Value: "~" + name}))
	if err != nil || strings.HasPrefix(home, "~") {
		x.mayFail = true
		return x.unknown(value.Any), syntax.ValidName(name) // the user's settings may name it
	}
	return home, true
}

func (p point) syntax() zsh.Syntax {
	return zsh.Syntax{Extended: p.state.has(extendedGlob), Ksh: p.state.has(kshGlob), NoGroups: p.state.has(shGlob)}
}

// globber returns one that sees the disk with what the line has made, or without.
func (x *expander) globber(withMade bool) zsh.Globber {
	proc := x.proc()
	g := zsh.Globber{Syntax: x.syntax(), Dots: x.state.has(dotGlob), ShortStar: x.state.has(shortStar), Budget: x.Budget}
	g.IgnoreCase = x.state.has(noCaseGlob)
	g.Mode = func(name string, followLast bool) fs.FileMode {
		path, local := proc.Local(name, followLast)
		isNew := local && x.Files.Made(path) != nil && !x.Files.WasThere(path)
		if x.sawMade = x.sawMade || isNew; !local || isNew && !withMade {
			return overlay.Missing
		}
		return x.Files.Mode(path)
	}
	g.Entries = func(dir string) []fs.DirEntry {
		entries, _ := x.globEntries(proc.Abs(dir)) // what cannot be listed matches nothing
		if withMade {
			return entries
		}
		return slices.DeleteFunc(slices.Clone(entries), func(e fs.DirEntry) bool {
			return overlay.IsMade(e) && g.Mode(dir+e.Name(), false) == overlay.Missing
		})
	}
	return g
}

// generate returns the words that a field in pattern form stands for.
func (x *expander) generate(word string) []process.Word {
	if x.noGlob || x.state.has(noGlob) || !x.syntax().IsPattern(word) {
		return []process.Word{{Text: zsh.Unescape(word)}}
	}
	pattern, q := x.syntax().CutQualifiers(word, !x.state.has(noBareQualifiers))
	paths, exact := x.search(pattern, q)
	if len(paths) > 0 && (x.runQualifiers(q, paths) || q.Undetermined) {
		return []process.Word{{Text: x.unknown(value.Any, paths...), Splits: true}}
	}
	for i, path := range paths {
		paths[i] = x.qualified(path, q)
	}
	if q.Modifiers != "" {
		slices.Sort(paths)
	}
	// Without a match zsh does not run the command. But an earlier program may make one, and the user's
	// settings may pass the pattern on, so the command is judged with the pattern as it is in Bash.
	x.mayFail = x.mayFail || len(paths) == 0 || !exact
	switch {
	case len(paths) == 0 && (q.Null || x.state.has(nullGlob)):
		return nil
	case len(paths) == 0:
		x.runQualifiers(q, []string{zsh.Unescape(pattern)})
		return process.Words(zsh.Unescape(word))
	case exact, len(paths) == 1 && !value.Known(paths[0]) && len(q.Extra) == 0:
		return process.Words(paths...)
	}
	return []process.Word{x.someOf(append(paths, q.Extra...))}
}

// search finds the matches of a pattern, for each value that it may have.
func (x *expander) search(pattern string, q zsh.Qualifiers) (paths []string, exact bool) {
	patterns := x.Values.Alternatives(value.ReplaceUnknown(pattern, func(part string) string {
		return x.Values.Map(x.Values.Alternatives(part), zsh.Escape)
	}))
	exact = value.Known(pattern) && !x.state.has(numericSort)
	for _, pattern := range patterns {
		g := x.globber(true)
		if !value.Known(x.proc().Abs(pattern)) || !x.isLocal() {
			paths = append(paths, g.Outline(pattern, q, func(shape value.Shape) string { return x.unknown(shape, pattern) }))
			continue
		}
		x.sawMade = false
		found, sure := g.Glob(pattern, q)
		if x.sawMade { // the branch that makes a file may not run
			unmade, _ := x.globber(false).Glob(pattern, q)
			if sure = sure && slices.Equal(unmade, found); len(unmade) == 0 && !q.Null {
				unmade = []string{zsh.Unescape(pattern)}
			}
			if !sure {
				found = append(found, unmade...)
			}
		}
		sure = sure && (!x.MayChange && !x.RanOther || !slices.ContainsFunc(found, x.mayBeGone))
		if len(found) == 0 && len(patterns) > 1 && !q.Null {
			found = []string{zsh.Unescape(pattern)}
		}
		paths, exact = append(paths, found...), exact && sure
	}
	return paths, exact
}

func (x *expander) mayBeGone(name string) bool {
	path, local := x.proc().Local(name, false)
	return local && x.Files.MayBeGone(path)
}

func (x *expander) qualified(path string, q zsh.Qualifiers) string {
	if (q.Marks || x.state.has(markDirs)) && x.proc().Mode(path, false).IsDir() {
		path += "/"
	}
	modifiers, rest := zsh.CutModifiers(q.Modifiers, true)
	if rest != "" {
		return x.unknown(value.Any, path)
	}
	for _, m := range modifiers {
		path = m.Apply(x.proc(), path)
	}
	return path
}

// runQualifiers runs the code of a glob's qualifiers for the files. It reports whether that may replace their names.
func (x *expander) runQualifiers(q zsh.Qualifiers, paths []string) (replaces bool) {
	for _, code := range q.Code {
		name := x.Values.SomeOf(slices.Clone(paths))
		ends := x.fixedPoint(states{x.state}, func(in states) (out states) {
			for _, s := range in {
				start := s.bind("REPLY", text(name)).bind("reply", expand.Variable{})
				for _, end := range x.both(evalBuiltin(x.at(start), process.Words("eval", "--", code))) {
					replaces = replaces || x.variable(end, "REPLY").Str != name || x.variable(end, "reply").Set
					out = x.join(out, end)
				}
			}
			return out
		})
		for _, end := range ends {
			x.state = x.merge(x.state, end, x.Values.Join)
		}
	}
	return replaces
}
