package zsh

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/overlay"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A Globber generates file names.
type Globber struct {
	Syntax
	Dots      bool // GLOB_DOTS
	ShortStar bool // GLOB_STAR_SHORT
	Budget    *limit.Budget
	// Entries lists a folder, and Mode returns a file's type or [overlay.Missing]. Names may be relative.
	Entries func(dir string) []fs.DirEntry
	Mode    func(name string, followLast bool) fs.FileMode
}

// A segment is the pattern for one name of a path, or for any number of folders.
type segment struct {
	name    string // where there is no pattern
	pattern *Pattern
	// repeats is set for **/ and (pattern/)#, and follows for ***/, which enters links.
	repeats, follows bool
}

// A search is one run of a globber.
type search struct {
	Globber
	found  []string
	unsure bool
}

// Glob returns the paths that a pattern matches and its qualifiers select. Unless exact, any may be left out.
func (g Globber) Glob(word string, q Qualifiers) (paths []string, exact bool) {
	g.Dots = g.Dots || q.dots
	s := search{Globber: g, unsure: q.unsure}
	pieces := []string{word}
	if g.Extended && !strings.HasSuffix(word, "~") {
		pieces = splitOutside(word, '~', '(', ')')
	}
	branches := []string{pieces[0]}
	if !g.NoGroups {
		branches = splitOutside(pieces[0], '|', '(', ')')
	}
	for _, branch := range branches {
		if segments, valid := g.segments(branch); valid {
			s.walk("", segments, 0)
		}
	}
	s.IgnoreCase = false
	for _, piece := range pieces[1:] {
		excluded := s.Compile(piece, g.Budget)
		s.keep(func(path string) value.Truth { return excluded.Match(path).Not() })
	}
	s.keep(func(path string) value.Truth { return q.selects(g, path) })
	slices.Sort(s.found)
	return slices.Compact(s.found), !s.unsure
}

func (s *search) keep(test func(path string) value.Truth) {
	s.found = slices.DeleteFunc(s.found, func(path string) bool { return !s.passes(test(path)) })
}

func (s *search) passes(outcome value.Truth) bool {
	s.unsure = s.unsure || outcome == value.Maybe
	return outcome != value.No
}

func (g Globber) segments(word string) (segments []segment, valid bool) {
	syntax := g.Syntax
	add := func(s segment, source string) bool {
		s.pattern = syntax.Compile(source, g.Budget)
		syntax.IgnoreCase = s.pattern.ignoresCase
		segments = append(segments, s)
		return !s.pattern.invalid
	}
	names := splitOutside(strings.ReplaceAll(word, `\/`, "/"), '/', '(', ')')
	for i, name := range names {
		valid = true
		for g.Extended && valid && strings.HasPrefix(name, "(") {
			end := closing(name, '(', ')')
			if end < 0 || !strings.HasPrefix(name[end-1:], "/)#") {
				break
			}
			if strings.HasPrefix(name[end:], ")##") {
				add(segment{}, name[1:end-1])
			}
			valid, name = add(segment{repeats: true}, name[1:end-1]), strings.TrimLeft(name[end+1:], "#")
		}
		switch {
		case (name == "**" || name == "***") && i < len(names)-1:
			add(segment{repeats: true, follows: name == "***"}, "*")
		case g.ShortStar && strings.HasPrefix(name, "**"):
			add(segment{repeats: true, follows: strings.HasPrefix(name, "***")}, "*")
			valid = add(segment{}, name)
		case syntax.IsPattern(name) || syntax.IgnoreCase && strings.Trim(name, ".") != "":
			valid = valid && add(segment{}, name)
		default:
			segments = append(segments, segment{name: Unescape(name)})
		}
		if !valid {
			return nil, false
		}
	}
	return segments, true
}

// maxLinks is how many links a search follows below one another, as the kernel does.
const maxLinks = 40

// walk matches segments in a folder, whose name is empty or ends in a slash.
func (s *search) walk(dir string, segments []segment, links int) {
	first, rest := segments[0], segments[1:]
	s.Budget.Spend(len(dir))
	if first.pattern == nil {
		path := dir + first.name
		if len(rest) > 0 {
			s.walk(path+"/", rest, links)
		} else if mode := s.Mode(path, first.name == ""); mode != overlay.Missing && (first.name != "" || mode.IsDir()) {
			s.found = append(s.found, path)
		}
		return
	}
	if first.repeats {
		s.walk(dir, rest, links)
	}
	for _, entry := range s.Entries(dir) {
		path, isLink := dir+entry.Name(), entry.Type()&fs.ModeSymlink != 0
		if len(rest) > 0 && !entry.IsDir() && (!isLink || !s.Mode(path, true).IsDir()) ||
			!s.passes(first.pattern.whole(&matcher{text: entry.Name(), hidesDot: !s.Dots})) {
			continue
		}
		switch {
		case len(rest) == 0:
			s.found = append(s.found, path)
		case !first.repeats:
			s.walk(path+"/", rest, links)
		case !isLink:
			s.walk(path+"/", segments, links)
		case first.follows && links < maxLinks:
			s.walk(path+"/", segments, links+1)
		}
	}
}

// Outline returns a value that covers the matches of a pattern which cannot be searched for, because a part
// of it is unknown. A plain star stays, as it does in Bash.
func (g Globber) Outline(word string, q Qualifiers, unknown func(value.Shape) string) string {
	if q.dots || g.Dots || q.Changes() || IndexActive(word, "(|") >= 0 || g.Extended && IndexActive(word, "~#") >= 0 {
		return unknown(value.Any)
	}
	names := strings.Split(word, "/")
	for i, name := range names {
		switch {
		case strings.HasPrefix(name, "**") && (g.ShortStar || i < len(names)-1):
			names[i] = unknown(value.Subpath)
		case g.IsPattern(strings.ReplaceAll(name, "*", "")) && value.Known(name) && name[0] != '.':
			names[i] = unknown(value.Name)
		default:
			names[i] = Unescape(name)
		}
	}
	return strings.Join(names, "/")
}
