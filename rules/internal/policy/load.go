package policy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/tomlmap"
	"github.com/progent-guard/guard/rules/internal/when"
)

const maxFileSize = 1 << 20

// A Source holds what the policy in a file depends on, so equal sources give equal policies unless one is [Policy.Stale].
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
	text, err := ReadText(path)
	if err != nil {
		return Source{}, err
	}
	dir, err := filepath.EvalSymlinks(filepath.Dir(abs))
	if err != nil {
		return Source{}, err
	}
	return Source{path, abs, dir, string(text)}, nil
}

// ReadText is the [Reader] for files on disk.
func ReadText(path string) ([]byte, error) {
	// Without O_NONBLOCK, opening a FIFO waits for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: a policy must be a regular file", path)
	}
	text := bytes.NewBuffer(make([]byte, 0, min(info.Size(), maxFileSize)+bytes.MinRead))
	_, err = text.ReadFrom(io.LimitReader(file, maxFileSize+1))
	return text.Bytes(), err
}

// Decode returns the policy in the file.
func (s Source) Decode() (*Policy, error) {
	file := filepath.Join(s.dir, filepath.Base(s.abs))
	p := &Policy{Name: s.name, File: fspath.Slashed(file)}
	p.Dirs = slices.Compact([]string{fspath.Slashed(s.dir), fspath.Slashed(filepath.Dir(s.abs))})
	if err := p.parse(s.text, false); err != nil {
		return nil, err
	}
	return assemble(p, file, ReadText)
}

// Parse decodes a user's policy, whose relative patterns start from dir.
func Parse(name, dir string, data []byte) (*Policy, error) {
	return ParseWith(name, dir, data, ReadText)
}

// ParseWith is like Parse, and gets the files that the policy extends from read.
func ParseWith(name, dir string, data []byte, read Reader) (*Policy, error) {
	if !path.IsAbs(fspath.Slashed(dir)) {
		return nil, fmt.Errorf("%s: the policy's folder %q is not absolute", name, dir)
	}
	p := &Policy{Name: name, Dirs: []string{path.Clean(fspath.Slashed(dir))}}
	if err := p.parse(string(data), false); err != nil {
		return nil, err
	}
	return assemble(p, filepath.Join(dir, filepath.Base(name)), read)
}

// ParsePack decodes a file of built-in rules.
func ParsePack(name string, data []byte) ([]*Rule, error) {
	p := &Policy{Name: name}
	err := p.parse(string(data), true)
	return p.Rules, err
}

func (p *Policy) parse(data string, builtin bool) error {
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
	p.sortRules()
	return nil
}

func (p *Policy) sortRules() {
	slices.SortStableFunc(p.Rules, func(a, b *Rule) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(b.Decision, a.Decision))
	})
}

// decode fills p from a file's top-level table.
func (p *Policy) decode(top tomlmap.Table, builtin bool) error {
	kinds := []Kind{CommandKind, PathKind, NetworkKind, ToolKind}
	if builtin {
		kinds = append(kinds, EffectKind)
	}
	err := tomlmap.Read(top, func(keys *tomlmap.Reader) {
		p.readSettings(keys)
		for _, kind := range kinds {
			keys.Key(string(kind), func(any) error { return nil }) // decoded below, where errors can name the rule
		}
	})
	if err != nil {
		return err
	}
	p.Written = top
	ids, patterns := map[string]bool{}, 0
	for _, kind := range kinds {
		value, ok := top[string(kind)]
		if !ok {
			continue
		}
		if _, single := value.(tomlmap.Table); single {
			return fmt.Errorf("write [[%s]], with two brackets, above each %[1]s rule", kind)
		}
		for i, entry := range tomlmap.List(value) {
			r := newRule(kind, p.Name+":"+string(kind)+"["+strconv.Itoa(i+1)+"]")
			if builtin {
				r.Builtin = new(Builtin)
			} else {
				r.Policy = p
			}
			err := r.decode(entry)
			if patterns += r.NumPatterns(); r.Path != nil {
				patterns += len(r.Path.Except)
			}
			if patterns > glob.MaxPatterns {
				err = fmt.Errorf("the policy has more than %d patterns", glob.MaxPatterns)
			}
			if err == nil && ids[r.ID] {
				err = errors.New("another rule has this id")
			}
			if err != nil {
				return fmt.Errorf("%s: %w", r.describe(i), err)
			}
			ids[r.ID] = true
			p.Rules = append(p.Rules, r)
		}
	}
	return nil
}

func newRule(kind Kind, id string) *Rule {
	r := &Rule{Kind: kind, ID: id}
	switch kind {
	case CommandKind:
		r.Command = new(CommandRule)
	case PathKind:
		r.Path = new(PathRule)
	case NetworkKind:
		r.Network = new(NetworkRule)
	case ToolKind:
		r.Tool = new(ToolRule)
	}
	return r
}

// describe names the rule at index i of its kind for an error message, by whatever has been decoded so far.
func (r *Rule) describe(i int) string {
	position := fmt.Sprintf("%s[%d]", r.Kind, i+1)
	switch {
	case r.Named:
		return fmt.Sprintf("%s (id %q)", position, r.ID)
	case len(r.Match) > 0:
		return fmt.Sprintf("%s (match %q)", position, r.Match[0])
	}
	return position
}

func (r *Rule) readKeys(keys *tomlmap.Reader) {
	keys.Hint = hintFor
	keys.Key("id", r.setID)
	keys.Key("match", r.setMatch)
	tomlmap.Field(keys, "decision", &r.Decision, decodeDecision)
	tomlmap.Field(keys, "reason", &r.Reason, tomlmap.Text)
	tomlmap.Field(keys, "priority", &r.Priority, tomlmap.Int)
	tomlmap.Field(keys, "after", &r.After, decodeGlobs)
	tomlmap.Field(keys, "disable", &r.Disable, decodeGlobs)
	tomlmap.Field(keys, "examples", &r.Examples, decodeExamples)
	tomlmap.Field(keys, "counterexamples", &r.Counterexamples, decodeExamples)
	tomlmap.Field(keys, "observe", &r.Observe, tomlmap.Bool)
	tomlmap.Field(keys, "approve", &r.Approve, tomlmap.Bool)
	r.Only.readKeys(keys, r.Kind)
	switch r.Kind {
	case CommandKind:
		tomlmap.Field(keys, "with", &r.With, tomlmap.Text)
		tomlmap.Field(keys, "flags", &r.Command.Flags, decodeFlags)
		tomlmap.Field(keys, "args", &r.Command.Args, decodeOptionalGlobs)
		tomlmap.Field(keys, "dir", &r.Command.Dirs, r.decodePaths)
	case PathKind:
		tomlmap.Field(keys, "except", &r.Path.Except, r.decodeExceptions)
		tomlmap.Choices(keys, "access", &r.Path.Access, "read", "reveal", "create", "write", "delete")
	case ToolKind:
		tomlmap.Field(keys, "when", &r.Tool.When, func(value any) (*when.Arguments, error) {
			return when.Decode(value, r.Permits())
		})
		tomlmap.Field(keys, "judge", &r.Tool.Judge, decodeArguments)
	case EffectKind:
		tomlmap.Field(keys, "with", &r.With, tomlmap.Text)
	}
	if r.Builtin != nil {
		r.readBuiltinKeys(keys)
	}
}

func (r *Rule) decode(entry any) error {
	if err := tomlmap.Read(entry, r.readKeys); err != nil {
		return err
	}
	r.Written = entry.(tomlmap.Table)
	switch {
	case r.Written["match"] == nil && r.Builtin == nil:
		return errors.New("match is missing")
	case r.Written["decision"] == nil:
		return errors.New("decision is missing")
	case r.Decision == Substitute && r.Kind != CommandKind && r.Builtin == nil:
		return errors.New("only a [[command]] rule can substitute")
	case r.Decision == Substitute && strings.TrimSpace(r.With) == "":
		return errors.New(`decision "substitute" needs the replacement in with`)
	case r.Decision != Substitute && r.With != "":
		return errors.New(`with needs decision = "substitute"`)
	case r.Command != nil && r.Command.Args != nil && r.Command.Args.Empty() && !r.Permits():
		return errors.New("args: a restriction with an empty list would never match")
	case r.Approve && r.Decision != Allow:
		return errors.New(`approve needs decision = "allow"`)
	case r.Builtin != nil, r.With == "" && r.Disable.Empty() && !r.Approve:
		return nil
	}
	// The rule needs trust. Its grant includes what it matches, or else an edit could widen a trusted rule.
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(tomlmap.Without(r.Written, "id", "reason", "priority", "examples", "counterexamples"))
	r.grant = fmt.Sprintf("%s rule %s", r.Kind, strings.TrimSpace(text.String()))
	return err
}

func (r *Rule) setID(value any) (err error) {
	if value == "" {
		return errors.New("is empty")
	}
	r.ID, err = tomlmap.Text(value)
	r.Named = err == nil
	return err
}

func (r *Rule) setMatch(value any) (err error) {
	if r.Match, err = decodeNonBlank(value); err != nil {
		return err
	}
	switch r.Kind {
	case CommandKind:
		r.Command.Patterns, err = r.compileCommands(r.Match)
	case PathKind:
		r.Path.Patterns, err = r.compilePaths(r.Match)
	case NetworkKind:
		r.Network.Hosts, err = compileHosts(r.Match)
	case ToolKind:
		r.Tool.Names, err = decodeToolNames(value)
	case EffectKind:
		err = errors.New("an effect rule matches by does")
	}
	return err
}

func decodeDecision(value any) (d Decision, err error) {
	text, err := tomlmap.Text(value)
	if err == nil {
		err = d.Set(text)
	}
	return d, err
}

func decodeGlobs(value any) (list glob.List, err error) {
	for _, item := range tomlmap.List(value) {
		pattern, err := tomlmap.Text(item)
		if err == nil {
			err = list.Add(pattern)
		}
		if err != nil {
			return list, err
		}
	}
	return list, nil
}

func decodeOptionalGlobs(value any) (*glob.List, error) {
	list, err := decodeGlobs(value)
	return &list, err
}

func decodeExamples(value any) (examples []Example, err error) {
	for _, item := range tomlmap.List(value) {
		var x Example
		if line, ok := item.(string); ok {
			x.Command = line
		} else if err := tomlmap.Read(item, x.readKeys); err != nil {
			return nil, fmt.Errorf("an example is a shell line or { tool = …, args = { … } }: %w", err)
		}
		examples = append(examples, x)
	}
	return examples, nil
}

func (x *Example) readKeys(keys *tomlmap.Reader) {
	tomlmap.Field(keys, "tool", &x.Tool, tomlmap.Text)
	tomlmap.Field(keys, "args", &x.Args, json.Marshal)
}
