package lint

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/spelling"
	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/rules/internal/tomlmap"
)

// checkPaths checks the path patterns under a key. A pattern may be for a file that does not exist yet, so one that
// matches nothing is reported only if another spelling of it matches something that the others miss.
func (l *linter) checkPaths(r *policy.Rule, key string, all []policy.PathPattern) {
	if all == nil {
		return
	}
	written, _ := tomlmap.Texts[string](r.Written[key])
	missed := func(file string) bool {
		return !l.paths.Match(l.paths.Bind(r, all, true), path.Join(l.policy.Dirs[0], file), true)
	}
	for _, pattern := range written {
		if !l.checkGlob(r, key, pattern, aPath) || !l.checkPathSyntax(r, key, pattern) || vouchesFor(r, pattern) {
			continue
		}
		if len(l.filesFor(pattern)) > 0 {
			continue
		}
		reported := slices.ContainsFunc(l.otherSpellings(pattern), func(other respelling) bool {
			files := l.filesFor(other.pattern)
			at := slices.IndexFunc(files, missed)
			if at >= 0 {
				l.warn(r.ID, "pattern", "%s: %q misses %s, since %s; write %q", key, pattern, files[at], other.why, other.pattern)
			}
			return at >= 0
		})
		if !reported && l.isUnderNoRoot(pattern) {
			l.warn(r.ID, "pattern", "%s: %q starts from the root of the machine, which has no such entry; write %q", key, pattern, l.inProject("."+pattern))
		}
	}
}

func (l *linter) checkPathSyntax(r *policy.Rule, key, pattern string) bool {
	first, rest, _ := strings.Cut(strings.ReplaceAll(pattern, `\`, "/"), "/")
	hasInnerStars := func(element string) bool { return element != "**" && strings.HasPrefix(element, "**") }
	switch {
	case strings.Contains(pattern, "://"):
		l.fail(r.ID, "pattern", "%s: %q is no path; match its host in a [[network]] rule", key, pattern)
	case first == "$HOME", first == "${HOME}", strings.EqualFold(first, "%USERPROFILE%"):
		l.fail(r.ID, "pattern", "%s: %s is not expanded; write %q", key, first, "~/"+rest)
	case pattern == string(policy.AtProject):
		l.fail(r.ID, "pattern", "%s: alone, %s is a file's name; write \"%[2]s/\"", key, pattern)
	case len(first) > 2 && first[0] == '%' && strings.HasSuffix(first, "%"):
		l.fail(r.ID, "pattern", "%s: %s is not expanded; start from ~/ or from a drive", key, first)
	case policy.EscapesSeparator(pattern):
		l.warn(r.ID, "pattern", "%s: in `%s` a backslash is an escape; write %q", key, pattern, strings.ReplaceAll(pattern, `\`, "/"))
	case rest != "" && slices.ContainsFunc(strings.Split(pattern, "/"), hasInnerStars):
		at := strings.LastIndex(pattern, "**")
		l.warn(r.ID, "pattern", "%s: ** crosses folders only between slashes; write %q", key, pattern[:at]+"**/"+pattern[at+1:])
	case l.isPersonal() && isRelative(pattern):
		l.warn(r.ID, "pattern", "%s: %q starts from this policy's own folder; for every project, write %q", key, pattern, l.inProject(pattern))
	default:
		return true
	}
	return false
}

// isPersonal reports a policy that lies in no project.
func (l *linter) isPersonal() bool { return l.kind == policy.User || l.kind == policy.Machine }

func isRelative(pattern string) bool {
	patterns, _ := policy.CompilePath(pattern)
	return slices.ContainsFunc(patterns, func(p policy.PathPattern) bool { return p.Anchor == policy.AtPolicy })
}

// inProject spells a relative pattern so that it starts from the project.
func (l *linter) inProject(pattern string) string {
	switch {
	case !l.isPersonal():
		return pattern
	case pattern == ".":
		pattern = ""
	case !strings.Contains(pattern, "/"):
		pattern = "**/" + pattern
	}
	return string(policy.AtProject) + "/" + strings.TrimPrefix(pattern, "./")
}

// roots are the entries that the root folder has on some system.
const roots = "Applications Library System Users Volumes app boot data dev etc home media mnt nix opt private proc root run sbin snap srv sys tmp usr var workspace workspaces"

// isUnderNoRoot reports a pattern with a leading slash, as in .gitignore, that leads nowhere on this machine.
func (l *linter) isUnderNoRoot(pattern string) bool {
	rest, rooted := strings.CutPrefix(pattern, "/")
	first, _, _ := strings.Cut(rest, "/")
	if !rooted || len(first) < 2 || first == "**" || strings.Contains(first, "{") || wellknown.ListHas(roots, first) {
		return false
	}
	entries, err := l.around.Facts.ReadDir("/")
	return err == nil && !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return glob.New(first).Match(entry.Name()) })
}

// A respelling is what a pattern may have been meant as, and why it is not that.
type respelling struct{ pattern, why string }

func (l *linter) otherSpellings(pattern string) (others []respelling) {
	if strings.HasPrefix(pattern, "/") && !strings.HasPrefix(pattern, "/**") && strings.Trim(pattern, "/*") != "" {
		// A project may well have a folder tmp or var, and the rule still mean the machine's.
		first, _, _ := strings.Cut(pattern[1:], "/")
		_, err := l.around.Facts.Lstat(strings.TrimRight(pattern, "/*"))
		if err != nil || !wellknown.ListHas(roots, first) {
			return []respelling{{"." + pattern, "a leading slash is the root of the machine"}}
		}
	}
	if !isRelative(pattern) {
		return nil
	}
	if literal := strings.NewReplacer("[", `\[`, "]", `\]`).Replace(pattern); literal != pattern {
		others = append(others, respelling{literal, "brackets match one character"})
	}
	// Try each element as each name in the project that is like it, first all at once by case alone.
	elements, byCase := strings.Split(pattern, "/"), strings.Split(pattern, "/")
	for i, element := range elements {
		stars, name := element[:len(element)-len(strings.TrimLeft(element, "*"))], strings.TrimLeft(element, "*")
		known := l.project().names
		if stars != "" {
			known = l.project().extensions
		}
		if slices.Contains(known, name) {
			continue
		}
		if at := slices.IndexFunc(known, func(other string) bool { return strings.EqualFold(other, name) }); at >= 0 {
			byCase[i] = stars + known[at]
		} else if meant := spelling.Meant(name, known); isSlip(name, meant) && stars == "" {
			others = append(others, respelling{strings.Join(slices.Concat(elements[:i], []string{meant}, elements[i+1:]), "/"), "the names differ"})
		}
	}
	others = append(others, respelling{strings.Join(byCase, "/"), "case counts on this disk"})
	if strings.Contains(pattern, "/") && !strings.HasPrefix(pattern, "./") && !strings.HasPrefix(pattern, "**") {
		others = append(others, respelling{"**/" + pattern, "a pattern with a slash starts from the policy's folder"})
	}
	return others
}

// isSlip leaves out names that are short or have one letter changed, as .npmrc and .nvmrc have: both are real.
func isSlip(name, meant string) bool {
	sorted := func(text string) []byte { return slices.Sorted(slices.Values([]byte(text))) }
	return len(meant) >= 6 && !strings.ContainsAny(name, "*?[{") && (len(name)-len(meant) == 1 || len(meant)-len(name) == 1 || slices.Equal(sorted(name), sorted(meant)))
}

// filesFor returns the project's paths that a relative pattern matches.
func (l *linter) filesFor(pattern string) (files []string) {
	patterns, _ := policy.CompilePath(pattern)
	for _, p := range patterns {
		if p.Anchor != policy.AtPolicy {
			continue
		}
		globs := append(glob.Literals(policy.PathStyle().Fold(p.Stem)), p.Rest...)
		for _, file := range l.project().files {
			if glob.MatchPath(globs, policy.PathStyle().Fold(file), false) {
				files = append(files, file)
			}
		}
	}
	return files
}

// A listing has the paths under a policy's folder, the shallowest first, and the names and extensions among them.
type listing struct{ files, names, extensions []string }

// maxListed bounds the paths that patterns are tried on.
const maxListed = 20_000

func (l *linter) listProject() (all listing) {
	if l.isPersonal() {
		return all
	}
	for todo := []string{"."}; len(todo) > 0 && len(all.files) < maxListed; todo = todo[1:] {
		entries, _ := l.around.Facts.ReadDir(path.Join(l.policy.Dirs[0], todo[0]))
		for _, entry := range entries {
			name, file := entry.Name(), path.Join(todo[0], entry.Name())
			all.files, all.names, all.extensions = append(all.files, file), append(all.names, name), append(all.extensions, path.Ext(name))
			if entry.IsDir() && name != ".git" && !wellknown.IsDependencyFolder(name) {
				todo = append(todo, file)
			}
		}
	}
	all.names, all.extensions = slices.Compact(slices.Sorted(slices.Values(all.names))), slices.Compact(slices.Sorted(slices.Values(all.extensions)))
	return all
}
