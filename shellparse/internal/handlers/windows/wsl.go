package windows

import (
	"cmp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse/internal/cmdline"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// runWSL runs a command in Linux. Without --exec, the rest of the command line goes as it is to the
// user's shell there, which expands a dollar sign between the double quotes that the caller has added.
func runWSL(c *invoke.Call) {
	words, dir := c.OperandWords(), c.Args.Value("--cd")
	if len(words) > 0 && words[0].Text == "~" { // wsl's own flags may follow
		c.Reparse(slices.Concat(c.Words[:c.Args.Operands[0].Index], process.Words("--cd", "~"), words[1:]))
		return
	}
	p := inLinux(c)
	switch {
	case strings.HasPrefix(dir, "~"):
		p = p.InDir(p.ExpandHome(dir))
	case strings.HasPrefix(dir, "/"):
		p = p.InDir(dir)
	case dir != "":
		p = p.InDir(linuxName(c.Proc.Abs(name(c, dir))))
	}
	switch {
	case len(words) == 0:
		c.Print(p.Shell.Main(p, process.Words("sh")))
	case c.Args.Has("--exec") || c.Args.Value("--shell-type") == "none":
		c.Print(p.Exec(asWritten(words)))
	default:
		c.Print(p.RunShell(cmdline.Join(words)))
	}
}

// asWritten undoes the respelling of paths, since Linux gets them as they are.
func asWritten(words []process.Word) []process.Word {
	return process.Detached(cmdline.Split(cmdline.Join(words)))
}

// inLinux returns the process on the Linux side. Seen from Windows that is another
// machine, on which the drives are mounted. Seen from Linux it is this one.
func inLinux(c *invoke.Call) process.Process {
	p := c.Proc
	if p.InLine, p.IsWindowsProgram = false, false; !p.Paths.OnWindows() || p.Remote != nil {
		return p
	}
	linux := &process.Remote{Name: cmp.Or(value.Show(c.Args.Value("--distribution")), "wsl")}
	for letter := 'a'; letter <= 'z'; letter++ {
		drive := fspath.FromWindows(string(letter) + ":")
		linux.Mounts = append(linux.Mounts, process.Mount{Source: drive, Target: drive, Binds: true})
	}
	if _, _, inShare := fspath.FromWSLShare(p.Dir); inShare { // the project itself lies in Linux
		project := linuxName(p.Project())
		linux.Mounts = append(linux.Mounts, process.Mount{Source: p.Project(), Target: project, Binds: true})
	}
	p = p.On(linux, linuxName(p.Dir))
	p.Env = p.Env.Export("HOME", "/home/"+effect.Unknown)
	return p
}

// linuxName returns the name in Linux of a path of this machine.
func linuxName(path string) string {
	if _, inside, inShare := fspath.FromWSLShare(path); inShare {
		return inside
	}
	return path
}

// runConvertPath is for wslpath and cygpath, which respell a path for the other side.
func runConvertPath(c *invoke.Call) {
	if c.Args.Has("--path", "--file") {
		return
	}
	for _, operand := range c.Args.Texts() {
		c.Print(c.Values.Map(c.Values.Alternatives(operand), func(text string) string { return convertPath(c, text) }) + "\n")
	}
}

func convertPath(c *invoke.Call, text string) string {
	path := text
	if !strings.HasPrefix(text, "/") {
		path = linuxName(fspath.FromWindows(text))
	}
	if c.Args.Has("--absolute") || strings.HasPrefix(path, "/") && c.Proc.Remote == nil {
		path = c.Proc.Abs(path)
	}
	if !c.Args.Has("--windows", "--mixed", "--dos") {
		return path
	}
	if c.Proc.Remote != nil && strings.HasPrefix(path, "/") && fspath.Volume(path) == "" {
		path = fspath.FromWindows(`\\wsl.localhost\` + c.Proc.Remote.Name + path)
	}
	if c.Args.Has("--mixed") {
		return strings.ReplaceAll(fspath.ToWindows(path), `\`, "/")
	}
	return fspath.ToWindows(path)
}
