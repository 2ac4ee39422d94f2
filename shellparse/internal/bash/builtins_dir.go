package bash

import (
	"strings"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// cd runs cd and pushd. It may fail unless the folder is there.
func cd(p point, words []process.Word) flow {
	flags, args := options(words[1:], "")
	s, pushes := p.state, words[0].Text == "pushd"
	var target string
	switch {
	case len(args) > 1 && !process.MaySplit(args):
		return fail(s)
	case pushes && (len(args) == 0 || len(flags) > 0 || strings.HasPrefix(args[0].Text, "+")):
		lost := s.changeDir(p.Values.OneOf(append([]string{s.dir}, s.dirs...)))
		lost.dirs = []string{p.unknown(value.Any)}
		return flow{ok: states{lost}, fail: states{s}}
	case len(args) == 0:
		target = p.proc().Home()
	case args[0].Text == "-":
		target = p.parameter("OLDPWD").String()
	default:
		target = args[0].Text
	}
	var result flow
	for _, target := range p.searchDirs(target) {
		dir := p.proc().Abs(target)
		followsLinks := flags.has("P") || s.has(physical)
		if value.Known(dir) && p.isLocal() && (followsLinks || !p.Files.IsDir(p.Paths.Clean(dir))) {
			dir = p.Files.Resolve(dir, true)
		}
		if value.Known(dir) || !strings.Contains(dir, "..") {
			dir = p.proc().Clean(dir)
		}
		moved := s.changeDir(dir)
		if pushes {
			moved.dirs = append([]string{s.dir}, s.dirs...)
		}
		if pushes || len(args) > 0 && args[0].Text == "-" {
			moved = p.at(moved).deliver(dir + "\n")
		}
		if value.Known(dir) && p.isLocal() && p.Files.IsSurelyDir(dir) {
			p.assumed++
			p.add(&result, succeed(moved))
		} else {
			p.add(&result, flow{ok: states{moved}, fail: states{s}})
		}
	}
	return result
}

// searchDirs returns each folder that cd may go to, CDPATH considered.
func (p point) searchDirs(target string) []string {
	targets := p.Values.Alternatives(target)
	if len(targets) > limit.States {
		return []string{target}
	}
	if p.Paths.IsAbs(target) || strings.HasPrefix(target, ".") {
		return targets
	}
	for _, base := range fspath.SplitList(p.variable(p.state, "CDPATH").String()) {
		if candidate := p.Paths.Join(base, target); !value.Known(base) || p.Files.IsDir(p.proc().Abs(candidate)) {
			targets = append(targets, candidate)
		}
	}
	return targets
}

func popd(p point, words []process.Word) flow {
	s := p.state
	switch {
	case len(s.dirs) == 0:
		return fail(s)
	case len(words) > 1 || !value.Known(s.dirs[0]) && len(s.dirs) == 1:
		lost := s.changeDir(p.unknown(value.Any))
		lost.dirs = []string{lost.dir}
		return flow{ok: states{lost}, fail: states{s}}
	}
	moved := s.changeDir(s.dirs[0])
	moved.dirs = s.dirs[1:]
	p.assumed++
	return succeed(moved)
}

func pwd(p point, words []process.Word) flow {
	dir := p.state.dir
	if flags, _ := options(words[1:], ""); flags.has("P") && value.Known(dir) && p.isLocal() {
		dir = p.Files.Resolve(dir, true)
	}
	return succeed(p.deliver(dir + "\n"))
}
