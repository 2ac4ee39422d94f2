package policy

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/progent-guard/guard/rules/internal/tomlmap"
)

const maxFileSize = 1 << 20

// A Source holds everything that the policy in a file depends on, so equal sources give equal policies.
type Source struct {
	name, abs string
	dir       string // the file's folder, with symlinks resolved
	text      string
}

// ReadFile reads a policy file without decoding it.
func ReadFile(path string) (Source, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return Source{}, err
	}
	// Without O_NONBLOCK, opening a FIFO waits for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return Source{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return Source{}, err
	}
	if !info.Mode().IsRegular() {
		return Source{}, fmt.Errorf("%s: a policy must be a regular file", path)
	}
	text, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return Source{}, err
	}
	dir, err := filepath.EvalSymlinks(filepath.Dir(abs))
	if err != nil {
		return Source{}, err
	}
	return Source{path, abs, dir, string(text)}, nil
}

// Decode returns the policy in the file.
func (s Source) Decode() (*Policy, error) {
	p, err := Parse(s.name, s.dir, []byte(s.text))
	if err != nil {
		return nil, err
	}
	p.File = filepath.Join(s.dir, filepath.Base(s.abs))
	p.Dirs = slices.Compact([]string{s.dir, filepath.Dir(s.abs)})
	return p, nil
}

// Parse decodes a user's policy, whose relative patterns start from dir.
func Parse(name, dir string, data []byte) (*Policy, error) {
	if !filepath.IsAbs(dir) {
		return nil, fmt.Errorf("%s: the policy's folder %q is not absolute", name, dir)
	}
	p := &Policy{Name: name, Dirs: []string{filepath.Clean(dir)}}
	if err := p.parse(data, false); err != nil {
		return nil, err
	}
	return p, nil
}

// ParsePack decodes a file of built-in rules.
func ParsePack(name string, data []byte) ([]*Rule, error) {
	p := &Policy{Name: name}
	err := p.parse(data, true)
	return p.Rules, err
}

func (p *Policy) parse(data []byte, builtin bool) error {
	if len(data) > maxFileSize {
		return fmt.Errorf("%s: a policy may have at most %d bytes", p.Name, maxFileSize)
	}
	top, err := tomlmap.Parse(p.Name, data)
	if err != nil {
		return err
	}
	if err := p.decode(top, builtin); err != nil {
		return fmt.Errorf("%s: %w", p.Name, err)
	}
	slices.SortStableFunc(p.Rules, func(a, b *Rule) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(b.Decision, a.Decision))
	})
	return nil
}
