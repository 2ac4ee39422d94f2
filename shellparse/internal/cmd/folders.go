package cmd

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/value"
	"github.com/progent-guard/guard/shellparse/internal/wildcard"
)

// cd takes all that follows it for one name. Without /d, a folder on another drive only becomes that drive's own.
func (p point) cd(rest string) (ends []state) {
	rest = strings.Trim(rest, delimiters)
	changesDrive := match.Any(`/d|/d *|/d"*`, rest)
	if changesDrive {
		rest = rest[len("/d"):]
	}
	name := strings.TrimSpace(unquote(rest))
	drive, current := driveOf(name), p.drive()
	if name == "" || len(name) == len(drive) && !changesDrive {
		return p.printing(p.fullName(".") + "\n").done()
	}
	if drive != "" && drive != current && !changesDrive {
		if ends = p.setting("="+drive, name).done(); current != "" {
			return ends
		}
	}
	return append(ends, p.enter(name)...)
}

// drive returns that of the working directory, or "" where it has none, as outside Windows.
func (p point) drive() string { return driveOf(fspath.ToWindows(p.dir)) }

// changeDrive goes to a drive's own folder, as the command "D:" does.
func (p point) changeDrive(drive string) []state {
	if dir := p.variables["="+drive]; dir.Set {
		return p.enter(dir.Value)
	}
	if drive == p.drive() {
		return p.done()
	}
	return p.enter(drive + `\`)
}

// enter returns the branch on which the shell has changed to a folder, and then any on which it could not.
func (p point) enter(name string) []state {
	proc, there, path := p.process(), p, p.path(name)
	if wildcard.In(name) {
		matches := slices.DeleteFunc(wildcard.Existing(proc, path), func(name string) bool { return !proc.IsDir(name) })
		path = proc.Values.OneOf(value.OrElse(matches, path))
	}
	if drive := p.drive(); drive != "" {
		there = p.setting("="+drive, p.dir)
	}
	// Windows takes ".." off the name, and does not follow a link first.
	if there.dir = proc.Abs(path); value.Known(there.dir) {
		there.dir = proc.Paths.Clean(there.dir)
	}
	there.errorLevel, p.errorLevel = "0", "1"
	if dir, ok := proc.Local(there.dir, true); ok && proc.Files.IsSurelyDir(dir) {
		return there.done()
	}
	return append(there.done(), p.ending(value.No)...)
}

func (p point) pushd(rest string) []state {
	name := strings.TrimSpace(unquote(rest))
	if name == "" {
		return p.done()
	}
	ends := p.enter(name)
	ends[0].pushed = append(slices.Clip(p.pushed), p.dir)
	return ends
}

func (p point) popd(string) []state {
	if last := len(p.pushed) - 1; last >= 0 {
		p.dir, p.pushed = p.pushed[last], p.pushed[:last]
	}
	return p.done()
}
