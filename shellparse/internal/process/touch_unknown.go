package process

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// touchUnknown narrows a partly unknown path down to what its shape allows.
func touchUnknown(p Process, ac Access, name string) []string {
	slashed := p.Paths.ToSlash(name)
	dir, _ := path.Split(slashed[:value.IndexUnknown(name)])
	rest, shape := slashed[len(dir):], p.Values.Shape(name)
	switch {
	case ac.Guessed && shape > value.Name:
		touchByName(p, ac, name)
	case ac.OneWord && dir != "" && shape == value.Any && staysInTemp(p, dir, rest):
		return touchMatches(p, ac, dir, rest)
	case dir == "" || shape == value.Any || strings.Contains(rest+"/", "/../"):
		touchUndetermined(p, ac, name)
	case p.Values.Shape(withoutVariables(p, rest)) == value.Subpath:
		touchByName(p, ac, name)
		ac.Reach, ac.To = effect.Somewhere, ""
		touchAbsolute(p, ac, dir)
	case shape == value.Variable:
		return append(touchAbsolute(p, ac, withoutVariables(p, name)), touchMatches(p, ac, dir, rest)...)
	default:
		return touchMatches(p, ac, dir, rest)
	}
	return nil
}

// withoutVariables returns a value as it is if the missing variables in it are empty.
func withoutVariables(p Process, text string) string {
	return value.ReplaceUnknown(text, func(part string) string {
		if p.Values.First(part).Shape == value.Variable {
			return ""
		}
		return part
	})
}

// touchMatches touches every existing path that an unknown name could make, and one that does not exist.
func touchMatches(p Process, ac Access, dir, rest string) (resolved []string) {
	matches := []string{p.Files.Resolve(dir, true)}
	for name := range strings.SplitSeq(strings.Trim(rest, "/"), "/") {
		glob := value.Fill(name, "*")
		var next []string
		for _, parent := range matches {
			entries, _ := p.Files.Entries(p.Files.Resolve(parent, true))
			for _, entry := range entries {
				if match.Any(glob, entry.Name()) && (entry.Name()[0] != '.' || glob[0] == '.') {
					next = append(next, p.Paths.Join(parent, entry.Name()))
				}
			}
		}
		matches = next
	}
	for _, path := range matches {
		resolved = append(resolved, touchAbsolute(p, ac, path)...)
	}
	if len(matches) == 0 || ac.Kind == effect.Write || ac.Kind == effect.Create {
		resolved = append(resolved, touchAbsolute(p, ac, value.Show(dir+rest))...)
	}
	return resolved
}

// touchUndetermined records an access to a path that could be anywhere.
func touchUndetermined(p Process, ac Access, path string) {
	switch {
	case ac.Kind == effect.Write:
		p.Opaque(effect.UnknownTarget, "writes to a path that cannot be determined", path)
	case ac.Kind == effect.Delete:
		p.Opaque(effect.UnknownTarget, "deletes a path that cannot be determined", path)
	case !ac.Guessed:
		p.Opaque(effect.UnknownPath, "uses a path that cannot be determined", path)
	}
	touchByName(p, ac, path)
}

// touchByName lets the rules see a read of a file whose name is known, wherever it may be.
func touchByName(p Process, ac Access, path string) {
	if name := p.Paths.Base(path); ac.Kind == effect.Read && value.Known(name) && name != ".." {
		somewhere := "/" + effect.Unknown + "/" + name
		p.Emit(effect.Effect{Kind: effect.Read, Path: somewhere, Resolved: somewhere, Quiet: ac.Quiet, Guessed: ac.Guessed})
	}
}

// staysInTemp reports that a name such as run-$id.log cannot lead out of a temp folder: a slash in the
// unknown part would need a folder or a link there whose name starts the same way.
func staysInTemp(p Process, dir, name string) bool {
	start := strings.ToLower(name[:value.IndexUnknown(name)])
	if start == "" || start[0] == '.' || strings.Contains(name, "/") || p.Files.MadeUnknownDir {
		return false
	}
	dir = p.Files.Resolve(dir, true)
	if !IsScratch(p, dir) {
		return false
	}
	entries, err := p.Files.Entries(dir)
	return err == nil && !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return !entry.Type().IsRegular() && strings.HasPrefix(strings.ToLower(entry.Name()), start)
	})
}

// IsScratch reports whether a resolved folder lies in a temp folder, and in no repository there.
func IsScratch(p Process, dir string) bool {
	temps := append(wellknown.TempFolders(), cmp.Or(p.Getenv("TMPDIR"), wellknown.DefaultTempFolder))
	inTemp := slices.ContainsFunc(temps, func(temp string) bool {
		return p.Paths.IsAbs(temp) && p.Paths.Within(dir, p.Files.Resolve(temp, true))
	})
	if !inTemp {
		return false
	}
	p.Remote = nil
	_, inRepository := p.WithDir(dir).FindUp(".git")
	return !inRepository
}
