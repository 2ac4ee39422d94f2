package invoke

import (
	"slices"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/lang/manifest"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// RunPackageScript runs a script of the nearest package.json, with those before and after it.
// It reports whether there is one of that name.
func (c *Call) RunPackageScript(name string, args []process.Word) (found bool) {
	path, ok := c.Proc.FindUp("package.json")
	if !ok {
		return false
	}
	if !value.Known(name) {
		c.Proc.Opaque(effect.UnknownCode, "runs a package script that cannot be determined", name)
		return true
	}
	for _, content := range c.Values.Alternatives(c.Proc.Stored(c.Files.Resolve(path, true))) {
		process.RequireRead(c.Proc, content, "a package.json")
		scripts := manifest.ParsePackage(content).Scripts
		if _, ok := scripts[name]; !ok {
			continue
		}
		found = true
		for _, step := range []string{"pre" + name, name, "post" + name} {
			line, ok := scripts[step]
			if step == name && len(args) > 0 {
				line += ` "$@"`
			}
			if ok {
				c.RunTask(c.Paths.Dir(path), "package.json: "+step, line, args)
			}
		}
	}
	return found
}

// RunTask runs one line of a task runner's file in dir, unless that task is running already.
func (c *Call) RunTask(dir, name, line string, args []process.Word) {
	if task := dir + "\x00" + name + "\x00" + line; !slices.Contains(c.Proc.Callers, task) {
		c.Print(c.Proc.InDir(dir).InScript(name).CalledBy(task).RunShell(line, args...))
	}
}
