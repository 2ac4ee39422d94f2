package invoke

import (
	"cmp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/dotenv"
	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse/internal/address"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// RunCommand runs the command that a wrapper was given, where the wrapper's arguments say.
func (c *Call) RunCommand(words []process.Word) { runWrapped(c, words, false) }

// runWrapped is RunCommand. If isPackage is set, the name may have a version or be a URL.
func runWrapped(c *Call, words []process.Word, isPackage bool) {
	p := child(c)
	for words = process.AfterDashes(words); len(words) > 0; words = words[1:] {
		name, text, assigns := strings.Cut(words[0].Text, "=")
		if !assigns || !dotenv.IsName(name) {
			break
		}
		p.Env = p.Env.Export(name, text)
	}
	if len(words) == 0 {
		return
	}
	if name := words[0].Text; isPackage && match.Any("*://*|github:*|gist:*|git+*", name) {
		c.Proc.Opaque(effect.DownloadedCode, "runs a package straight from "+value.Show(name), "")
	} else if at := strings.LastIndexAny(name, "@="); isPackage && at > 0 {
		words = append(process.Words(strings.TrimSuffix(name[:at], "=")), words[1:]...)
	}
	if program := programOfScope(c, words[0].Text); isPackage && program != "" {
		words = append(process.Words(program), words[1:]...)
	}
	if p.Remote != c.Proc.Remote {
		words = process.Detached(words)
	}
	if isPackage {
		c.Print(runTool(p, words))
	} else {
		c.Print(p.Exec(words))
	}
}

// programOfScope returns the described program that a package such as @railway/cli stands for, or "".
func programOfScope(c *Call, pkg string) string {
	scope, isCLI := strings.CutSuffix(pkg, "/cli")
	if scope, isScoped := strings.CutPrefix(scope, "@"); isCLI && isScoped {
		for _, name := range []string{scope + "-cli", scope} {
			if c.Catalog.Knows(name) {
				return name
			}
		}
	}
	return ""
}

// child returns the process of a command that the program starts: perhaps on a remote, or with more variables.
func child(c *Call) process.Process {
	p, args := c.Proc, c.Args.Arguments()
	var remote *process.Remote
	var mounts []process.Mount
	var dir string
	for _, arg := range args {
		switch arg.Role {
		case programs.RemoteHost:
			remote = &process.Remote{Name: address.Host(arg.Text)}
		case programs.Machine:
			remote = &process.Remote{Name: value.Show(arg.Text)}
		case programs.Remote, programs.Image:
			remote = &process.Remote{Name: value.Show(arg.Text), Container: true, Fresh: arg.Role == programs.Image}
			dir = cmp.Or(dir, "/"+effect.Unknown)
		case programs.Workdir:
			dir = arg.Text
		case programs.Volumes:
			mounts = append(mounts, process.Mount{Source: arg.Text, Target: "/"}) // they may be anywhere
		case programs.Mount:
			if m := parseMount(p, arg.Text); m.Source != "" && m.Target != "" {
				mounts = append(mounts, m)
			}
		}
	}
	if remote != nil {
		remote.Mounts = mounts
		p = p.On(remote, dir)
	}
	for _, arg := range args {
		if name, text, assigns := strings.Cut(arg.Text, "="); arg.Role == programs.Env && assigns {
			p.Env = p.Env.Export(name, text)
		}
	}
	return c.run.targets.Pass(p)
}

// parseMount reads SOURCE:TARGET[:ro] and type=bind,source=…,target=….
func parseMount(p process.Process, spec string) (m process.Mount) {
	if strings.Contains(spec, "=") && strings.Contains(spec, ",") {
		for field := range strings.SplitSeq(spec, ",") {
			switch key, text, _ := strings.Cut(field, "="); key {
			case "source", "src":
				m.Source = text
			case "target", "dst", "destination":
				m.Target = text
			case "readonly", "ro":
				m.ReadOnly = text != "false"
			}
		}
	} else if parts := splitMount(spec); len(parts) > 1 {
		m.Source, m.Target = parts[0], parts[1]
		m.ReadOnly = len(parts) > 2 && slices.Contains(strings.Split(parts[2], ","), "ro")
	}
	if m.Source = p.ExpandHome(m.Source); strings.HasPrefix(m.Source, ".") || p.Paths.OnWindows() && p.Paths.IsAbs(m.Source) {
		m.Source = p.Abs(m.Source)
	}
	m.Binds = p.Paths.IsAbs(m.Source) || !value.Known(m.Source)
	if m.Target != "" {
		m.Target = fspath.POSIX.Clean(m.Target)
	}
	return m
}

// splitMount splits at colons, but for that of a drive.
func splitMount(spec string) []string {
	if fspath.Windows.IsAbs(spec) && fspath.StartsWithDrive(spec) && strings.Contains(spec[2:], ":/") {
		spec = fspath.FromWindows(spec)
	}
	return strings.Split(spec, ":")
}

// maxValuedFlags is how many flags that are not described may be taken to have a value.
const maxValuedFlags = 4

// hiddenCommand finds what a wrapper runs if its flags that are not described take values, as in
// `nice --new 2 rm x`. It returns the words with those values attached, or nil unless that
// turns an unknown command into a known one.
func (l *Launcher) hiddenCommand(p process.Process, args *programs.Call, words []process.Word) []process.Word {
	for valued := 0; valued <= maxValuedFlags; valued++ {
		at := slices.IndexFunc(args.Operands, func(a programs.Arg) bool {
			return a.Role == programs.Command || a.Role == programs.Tool
		})
		if at < 0 {
			return nil
		}
		name := p.Paths.Base(spellDescribed(p, l.Catalog, args.Operands[at].Text))
		if l.Catalog.Describes(l.Catalog.NameOf(name)) || p.Shell.IsBuiltin(name) {
			if valued == 0 {
				return nil
			}
			return words
		}
		first := slices.IndexFunc(args.Operands[:at+1], func(a programs.Arg) bool { return a.MaybeValue })
		if first < 0 {
			return nil
		}
		i := args.Operands[first].Index
		words = slices.Concat(words[:i-1], process.Words(words[i-1].Text+"="+words[i].Text), words[i+1:])
		args = l.parse(p, words)
	}
	return nil
}
