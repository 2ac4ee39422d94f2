package files

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/fileops"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

func runTar(c *invoke.Call) {
	if len(c.Words) > 1 && !strings.HasPrefix(c.Words[1].Text, "-") && value.Known(c.Words[1].Text) {
		c.Reparse(modernTar(c.Words))
		return
	}
	for _, action := range c.Args.Values("--checkpoint-action") {
		if line, ok := strings.CutPrefix(action, "exec="); ok {
			c.Apply(programs.Shell, line)
		}
	}
	archive := c.Args.Value("--file")
	switch {
	case c.Args.Has("--create"):
		c.Apply(programs.Write, archive)
		pack(c)
	case c.Args.Has("--append", "--update", "--delete"):
		c.Apply(programs.Edit, archive)
		pack(c)
	case c.Args.Has("--extract") && !c.Args.Has("--to-stdout", "--to-command"):
		c.Apply(programs.Load, archive)
		unpack(c, archive)
	default:
		c.Apply(programs.Load, archive)
	}
}

// modernTar rewrites `tar cfz FILE` as `tar -c -f FILE -z`.
func modernTar(words []process.Word) []process.Word {
	modern, rest := []process.Word{{Text: words[0].Text}}, words[2:]
	for _, letter := range words[1].Text {
		modern = append(modern, process.Word{Text: "-" + string(letter)})
		if strings.ContainsRune("fCTXIbHg", letter) && len(rest) > 0 {
			modern, rest = append(modern, rest[0]), rest[1:]
		}
	}
	return process.Detached(append(modern, rest...))
}

// tarDir returns the process after the -C flags that come before an index of the argv.
func tarDir(c *invoke.Call, index int) process.Process {
	p := c.Proc
	for _, flag := range c.Args.Flags {
		if flag.Spellings[0] == "-C" && flag.Index < index {
			p = p.InDir(flag.Text)
		}
	}
	return p
}

func pack(c *invoke.Call) {
	excludes := match.NewExcludes(c.Args.Values("--exclude"))
	members := c.Args.Operands
	if list := c.Args.Value("--files-from"); list != "" {
		names := append(value.Split(c.Values.Force(c.Proc.Content(list)), "\n"), "")
		members = append(members, programs.Arg{Text: c.Values.OneOf(names), Index: len(c.Words)})
	}
	for _, member := range members {
		p := tarDir(c, member.Index)
		root, _ := p.Local(".", true)
		p.Touch(process.ReadTree.Only(fileops.Unless(p, excludes, root)), member.Text)
		if c.Args.Has("--remove-files") {
			p.Touch(process.DeleteTree, member.Text)
		}
	}
}

func unpack(c *invoke.Call, archive string) {
	p := tarDir(c, len(c.Words))
	names, listed := tarMembers(c, archive)
	if !listed || c.Args.Has("--strip-components", "--transform") {
		if c.Args.Has("--absolute-names") {
			c.Proc.Opaque(effect.UnknownTarget, "unpacks to any path that the archive names", "")
		}
		c.Filled(p.Touch(process.WriteInto.Keeping(c.Args.Has("--keep-old-files")), ".")...)
		return
	}
	ac := process.Replace
	if c.Args.Has("--keep-old-files") {
		ac.Kind = effect.Create
	}
	for _, name := range names {
		if !c.Args.Has("--absolute-names") {
			name = fspath.POSIX.Join("/", name)[1:]
		}
		c.Wrote(p.Touch(ac, name)...)
	}
}

// maxArchiveBytes is the size, packed or not, up to which an archive's members are listed.
const maxArchiveBytes = 8 << 20

// tarMembers lists the files of a small plain or gzipped archive that is on disk already.
func tarMembers(c *invoke.Call, archive string) (names []string, listed bool) {
	path, local := c.Proc.Local(archive, true)
	if !local || c.Files.Made(path) != nil {
		return nil, false
	}
	content, err := c.Proc.World.ReadFile(path, maxArchiveBytes)
	if err != nil {
		return nil, false
	}
	var stream io.Reader = bytes.NewReader(content)
	if unzipped, err := gzip.NewReader(bytes.NewReader(content)); err == nil {
		stream = unzipped
	}
	counted := &io.LimitedReader{R: stream, N: maxArchiveBytes}
	for members := tar.NewReader(counted); len(names) < limit.Alternatives; {
		header, err := members.Next()
		if err != nil {
			return names, errors.Is(err, io.EOF) && counted.N > 0
		}
		if header.Typeflag != tar.TypeDir {
			names = append(names, header.Name)
		}
	}
	return nil, false
}

// runZip reads ARCHIVE FILE… -x PATTERN…, where a list of patterns lasts until the next flag.
func runZip(c *invoke.Call) {
	var names, excluded []string
	for _, operand := range c.Args.Operands {
		var before programs.Flag
		for _, flag := range c.Args.Flags {
			if flag.Index < operand.Index {
				before = flag
			}
		}
		switch {
		case before.Described && before.Spellings[0] == "-x":
			excluded = append(excluded, operand.Text)
		case !before.Described || before.Spellings[0] != "-i":
			names = append(names, operand.Text)
		}
	}
	if len(names) == 0 {
		return
	}
	if names[0] != "-" && path.Ext(names[0]) == "" {
		names[0] += ".zip"
	}
	c.Apply(programs.Edit, names[0])
	root, _ := c.Proc.Local(".", true)
	patterns := strings.ReplaceAll("|"+strings.Join(append(excluded, c.Args.Values("-x")...), "|"), "|./", "|")
	ac := process.Access{Kind: effect.Read, Filter: func(path string, _ bool) bool {
		return !match.Any(patterns, fileops.Relative(c.Proc, path, root))
	}}
	if c.Args.Has("--recurse-paths") {
		ac.Reach = effect.Tree
	}
	for _, name := range names[1:] {
		c.Proc.Touch(ac, name)
		if c.Args.Has("--move") {
			c.Proc.Touch(process.Access{Kind: effect.Delete, Reach: ac.Reach}, name)
		}
	}
}
