package sandbox

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/phrase"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/shellparse"
)

// A symptom is how programs report one of the sandbox's limits, in lower case.
type symptom struct {
	phrases []string
	// fits reports whether the plan would cause this for a path.
	fits func(plan *Plan, path string) bool
}

func symptoms() []symptom {
	return []symptom{
		{[]string{"read-only file system", "erofs"}, func(plan *Plan, path string) bool {
			return plan.regions.at(path).Access != Writable || plan.regions.at(filepath.Dir(path)).Access != Writable
		}},
		{[]string{"device or resource busy", "resource busy", "ebusy"}, func(plan *Plan, path string) bool {
			return slices.Contains(plan.Pinned, path) || slices.ContainsFunc(plan.Regions, func(r Region) bool { return r.Path == path })
		}},
		{
			[]string{"permission denied", "eacces", "not found", "no such file", "enoent", "can only add regular", "unsupported file type"},
			func(plan *Plan, path string) bool { return plan.regions.at(path).Access == Hidden && exists(path) },
		},
	}
}

// hints names the limits that a command has run into, going by the end of its output. They count even if it has
// succeeded, since a pipeline hides a failure.
func (s *Sandbox) hints(plan *Plan, output string, failed bool) (hints []string) {
	const maxHints, maxLine = 3, 2000
	var blocked []string
	known := symptoms()
	for line := range strings.Lines(output) {
		if len(line) > maxLine || len(blocked) > 10*maxHints {
			continue
		}
		lower := strings.Map(lowerASCII, line)
		for _, symptom := range known {
			for _, text := range symptom.phrases {
				if at := strings.Index(lower, text); at >= 0 {
					blocked = append(blocked, s.blockedPath(plan, symptom, line, min(at, len(line)))...)
					break
				}
			}
		}
	}
	// A program may say nothing of a file that it could not load.
	for _, a := range s.request.Line.Admitted {
		if failed && a.Kind == shellparse.Read && a.Reach == "" && plan.regions.at(a.Path).Access == Hidden && exists(a.Path) {
			blocked = append(blocked, a.Path)
		}
	}
	for _, path := range blocked {
		if hint := s.hintFor(plan, path); !slices.Contains(hints, hint) && len(hints) < maxHints {
			hints = append(hints, hint)
		}
	}
	says := func(phrases ...string) bool {
		return failed && slices.ContainsFunc(phrases, func(text string) bool { return strings.Contains(output, text) })
	}
	if says(`"no new privileges" flag`, "must be setuid root", "must be owned by uid 0") {
		hints = append(hints, "the sandbox lets no command gain privileges, so the user has to run this one")
	}
	noRoute := says("etwork is unreachable", "ENETUNREACH", "ould not resolve host", "EAI_AGAIN", "failure in name resolution")
	switch {
	case plan.Offline && noRoute:
		hints = append(hints, "the sandbox has no network, since a policy sets sandbox.network = false")
	case plan.Network == nil:
	case noRoute:
		hints = append(hints, "the sandbox's only way out is the proxy in $https_proxy, so a program that ignores it has no route and no DNS")
	case says("onnection refused", "ECONNREFUSED", "ouldn't connect to server", "ould not connect to server"):
		hints = append(hints, "this command had a localhost of its own. The user can open a port of the machine with sandbox.connect_ports, "+
			"or one that another command serves with sandbox.listen_ports")
	}
	return hints
}

func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r + 'a' - 'A'
	}
	return r
}

// blockedPath returns the path, if any, that an error message is about. It tries what is quoted, then the
// last part before the symptom, whole and by its last word, and then the words after it.
func (s *Sandbox) blockedPath(plan *Plan, symptom symptom, line string, at int) []string {
	var names []string
	quoted := strings.Split(strings.NewReplacer(`"`, "'", "`", "'", "‘", "'", "’", "'").Replace(line), "'")
	for i := len(quoted) - 2; i > 0; i-- {
		names = append(names, quoted[i])
	}
	before := strings.Split(strings.TrimRight(line[:at], ": ("), ": ")
	last := before[len(before)-1]
	names = append(names, last, last[strings.LastIndexByte(last, ' ')+1:])
	for word := range strings.FieldsSeq(line[at:]) {
		if word = strings.TrimRight(word, ".,:;)"); strings.ContainsAny(word, "/.") {
			names = append(names, word)
		}
	}
	for _, name := range names {
		for _, dir := range s.request.Dirs {
			path := name
			if !filepath.IsAbs(path) {
				path = filepath.Join(dir, name)
			}
			if path = workspace.Resolve(path); name != "" && symptom.fits(plan, path) {
				return []string{path}
			}
		}
	}
	return nil
}

func (s *Sandbox) hintFor(plan *Plan, path string) string {
	const seeLimits = "To see the limits: guard explain --sandbox"
	name, region := phrase.Path(s.ws, path), plan.regions.at(path)
	if region.Access == Writable {
		region = plan.regions.at(filepath.Dir(path))
	}
	switch {
	case region.Access == Hidden && strings.HasPrefix(region.Rule, "secrets."):
		return fmt.Sprintf("the sandbox hides %s (rule %s). %s", name, region.Rule, phrase.HowToLoad(s.ws, path, region.Rule))
	case region.Access == Hidden:
		return fmt.Sprintf("the sandbox hides %s (rule %s). %s", name, region.Rule, seeLimits)
	case region.Access == Writable:
		return fmt.Sprintf("the sandbox keeps %s in place, since it is or holds a protected path. %s", name, seeLimits)
	case slices.Contains(plan.settings, path):
		return fmt.Sprintf("the sandbox keeps %s read-only (rule %s), unless the line itself has the git command that changes it", name, region.Rule)
	}
	return fmt.Sprintf("the sandbox keeps %s read-only (rule %s). %s", name, region.Rule, seeLimits)
}
