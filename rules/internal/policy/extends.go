package policy

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/rules/internal/glob"
)

// maxExtended bounds the files of one policy. It also ends a circle that symlinks disguise.
const maxExtended = 32

// A Reader returns the content of an extended file, given its absolute path.
type Reader func(path string) ([]byte, error)

// An ExtendedFile is a file that a policy extends, directly or through another.
type ExtendedFile struct {
	// Path is absolute, and in the system's own form.
	Path string
	Text string
}

// Stale reports whether an extended file has changed on disk since the policy was decoded.
func (p *Policy) Stale() bool {
	return slices.ContainsFunc(p.Extended, func(file ExtendedFile) bool {
		text, err := ReadText(file.Path)
		return err != nil || string(text) != file.Text
	})
}

// A part is one of the files that make up a policy, decoded alone.
type part struct {
	*Policy
	// observed is set if the file has the key observe, or is reached only through files that have it.
	observed bool
}

// An assembler gathers the parts of a policy.
type assembler struct {
	read  Reader
	parts []*part // each comes after those that it extends
	files []ExtendedFile
	known map[string]*part
}

// assemble joins a decoded file with those that it extends, and sets aside what is only observed.
// file is its absolute path, which need not exist.
func assemble(own *Policy, file string, read Reader) (*Policy, error) {
	if own.Extends == nil && !own.Observe && !slices.ContainsFunc(own.Rules, func(r *Rule) bool { return r.Observe }) {
		return own, nil
	}
	root := &part{own, own.Observe}
	a := &assembler{read: read, known: map[string]*part{}}
	if err := a.follow(root, []string{file}); err != nil {
		return nil, err
	}
	a.parts = append(a.parts, root)
	whole, enforced := a.merge(true), a.merge(false)
	if err := whole.checkMerged(); err != nil {
		return nil, err
	}
	if len(enforced.Rules) < len(whole.Rules) || slices.ContainsFunc(a.parts, func(p *part) bool { return p.observed }) {
		enforced.Trial = whole
	}
	return enforced, nil
}

// follow adds the files that a part extends. chain has the paths that lead to it, and its own last.
func (a *assembler) follow(from *part, chain []string) error {
	for _, written := range from.Extends {
		file, err := locate(written, filepath.Dir(chain[len(chain)-1]))
		if err == nil && slices.Contains(chain, file) {
			err = errors.New("the files extend each other in a circle")
		}
		if err == nil {
			err = a.add(from, written, append(slices.Clip(chain), file))
		}
		if err != nil {
			return fmt.Errorf("%s: extends %q: %w", from.Name, written, err)
		}
	}
	return nil
}

// add reads the last file of a chain. One that is reached twice counts once, and is enforced if either way enforces it.
func (a *assembler) add(from *part, written string, chain []string) error {
	file := chain[len(chain)-1]
	if known := a.known[file]; known != nil {
		if !known.observed || known.Observe || from.observed {
			return nil
		}
		known.observed = false
		return a.follow(known, chain)
	}
	if len(a.files) == maxExtended {
		return fmt.Errorf("a policy may extend at most %d files", maxExtended)
	}
	text, err := a.read(file)
	if errors.Is(err, fs.ErrNotExist) { // callers must not take this for the absence of the policy itself
		return fmt.Errorf("there is no file %s", file)
	} else if err != nil {
		return err
	}
	decoded := &Policy{Name: file, Dirs: from.Dirs}
	if !filepath.IsAbs(written) && !strings.HasPrefix(written, "~") {
		decoded.Name = filepath.Join(filepath.Dir(from.Name), written)
	}
	if err := decoded.parse(string(text), false); err != nil {
		return err
	}
	added := &part{decoded, from.observed || decoded.Observe}
	a.known[file], a.files = added, append(a.files, ExtendedFile{file, string(text)})
	err = a.follow(added, chain)
	a.parts = append(a.parts, added)
	return err
}

// locate returns the absolute path of a file that is named in the folder dir.
func locate(written, dir string) (string, error) {
	// The ending lets guard tell which edits need a closer look, and keeps other files out of error messages.
	if !strings.HasSuffix(written, ".toml") {
		return "", errors.New("the file's name must end in .toml")
	}
	if rest, inHome := strings.CutPrefix(filepath.ToSlash(written), "~/"); inHome {
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	}
	if filepath.IsAbs(written) {
		return filepath.Clean(written), nil
	}
	return filepath.Join(dir, written), nil
}

// merge returns the parts as one policy, with or without what is observed. Where two set a key, the stricter wins.
func (a *assembler) merge(withObserved bool) *Policy {
	root := a.parts[len(a.parts)-1]
	p := &Policy{
		Name: root.Name, File: root.File, Dirs: root.Dirs, Extends: root.Extends, Extended: a.files, Observe: root.Observe,
		Written: maps.Clone(root.Written),
	}
	for _, from := range a.parts {
		maps.Copy(p.Written, from.Written)
		p.mergeSettings(from.Policy)
		if withObserved || !from.observed {
			p.Default, p.NoWaiver = max(p.Default, from.Default), append(p.NoWaiver, from.NoWaiver...)
			p.Enable, p.Disable = joinGlobs(p.Enable, from.Enable), joinGlobs(p.Disable, from.Disable)
		}
		for _, written := range from.Rules {
			r := *written
			if r.Policy = p; r.Written["observe"] == nil {
				r.Observe = from.observed
			}
			if from != root {
				r.Origin = from.Name
			}
			if withObserved || !r.Observe {
				p.Rules = append(p.Rules, &r)
			}
		}
	}
	p.sortRules()
	return p
}

// mergeSettings adds the keys that decide no action, and so hold in an observed file too.
func (p *Policy) mergeSettings(from *Policy) {
	p.Unattended = p.Unattended || from.Unattended
	p.ForbidDisable = joinGlobs(p.ForbidDisable, from.ForbidDisable)
	p.Mask = Mask{p.Mask.Required || from.Mask.Required, joinGlobs(p.Mask.Except, from.Mask.Except)}
	if from.ApproveReads != nil && (p.ApproveReads == nil || *p.ApproveReads) {
		p.ApproveReads = from.ApproveReads
	}
	box, limits := from.Sandbox, from.Checkpoints
	p.Sandbox = Sandbox{
		p.Sandbox.Enabled || box.Enabled, p.Sandbox.Offline || box.Offline, p.Sandbox.BestEffort || box.BestEffort,
		slices.Concat(p.Sandbox.ConnectPorts, box.ConnectPorts), slices.Concat(p.Sandbox.ListenPorts, box.ListenPorts),
	}
	p.Checkpoints = Checkpoints{
		cmp.Or(limits.MaxSize, p.Checkpoints.MaxSize), cmp.Or(limits.MaxTotal, p.Checkpoints.MaxTotal),
		cmp.Or(limits.MaxAge, p.Checkpoints.MaxAge), cmp.Or(limits.Timeline, p.Checkpoints.Timeline),
	}
}

func joinGlobs(a, b glob.List) glob.List {
	return glob.List{Written: slices.Concat(a.Written, b.Written), Globs: slices.Concat(a.Globs, b.Globs)}
}

// checkMerged repeats across files the checks that each has passed alone.
func (p *Policy) checkMerged() error {
	origins, patterns := map[string]string{}, 0
	for _, r := range p.Rules {
		origin := cmp.Or(r.Origin, p.Name)
		if other, taken := origins[r.ID]; taken {
			return fmt.Errorf("%s: a rule of %s has the id %q too", origin, other, r.ID)
		}
		origins[r.ID], patterns = origin, patterns+r.NumPatterns()
	}
	if patterns > glob.MaxPatterns {
		return fmt.Errorf("%s: the policy and the files that it extends have more than %d patterns", p.Name, glob.MaxPatterns)
	}
	return nil
}

// Whole returns the policy as it would be if nothing in it were only observed.
func (p *Policy) Whole() *Policy { return cmp.Or(p.Trial, p) }
