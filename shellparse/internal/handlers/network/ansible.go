package network

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// runAnsible records what one module does on the hosts.
func runAnsible(c *invoke.Call) {
	module, text := cmp.Or(c.Args.Value("--module-name"), "command"), c.Args.Value("--args")
	module = module[strings.LastIndexByte(module, '.')+1:]
	args, hosts := moduleArguments(text), value.Show(c.Args.Operand(0))
	there := c.Proc.On(&process.Remote{Name: hosts}, "")
	path := there.ExpandHome(cmp.Or(args["dest"], args["path"], args["name"]))
	switch {
	case match.Any("command|shell|raw|win_shell|win_command", module) || !value.Known(module):
		if strings.HasPrefix(text, "{") || strings.HasPrefix(text, "cmd=") {
			text = cmp.Or(args["cmd"], text)
		}
		c.Apply(programs.Shell, text)
	case module == "script":
		file, _, _ := strings.Cut(cmp.Or(args["cmd"], text), " ")
		c.Apply(programs.Load, file)
		c.Apply(programs.Shell, c.Proc.Content(file))
	case module == "file" && args["state"] == "absent":
		there.Touch(process.DeleteTree, path)
	case args["state"] == "absent" && !match.Any("*infile", module):
		c.Does(effect.DestroyCloud, "")
	case match.Any("copy|template|unarchive|synchronize|assemble|get_url|git", module):
		if source := args["src"]; source != "" && !match.Any("yes|true", args["remote_src"]) {
			c.Apply(programs.SendTree, c.Proc.ExpandHome(source))
		}
		writeUpload(c, there, cmp.Or(args["src"], "."), path)
	case module == "file" && match.Any("directory|touch", args["state"]) && args["mode"]+args["owner"]+args["group"] == "":
		there.Touch(process.Create, path)
	case match.Any("file|lineinfile|blockinfile|replace|ini_file|xml|acl|patch", module):
		there.Touch(process.Edit, path)
	case match.Any("slurp|fetch", module):
		there.Touch(process.Read, there.ExpandHome(cmp.Or(args["src"], path)))
	case match.Any("cron|at|authorized_key", module):
		c.Does(effect.Persistence, "")
	case match.Any("reboot|shutdown|user|group|mount|sysctl|iptables|ufw|firewalld|selinux|hostname|parted|filesystem|lvol", module),
		match.Any("service|systemd*|sysvinit", module) && (match.Any("stopped|restarted", args["state"]) || args["enabled"]+args["masked"] != ""):
		c.Does(effect.ChangeSystem, "")
	}
}

// moduleArguments reads NAME=value pairs, or a flat JSON object.
func moduleArguments(text string) map[string]string {
	args := map[string]string{}
	for _, pair := range regexp.MustCompile(`(?:^|[\s{,])(?:(\w+)=|"(\w+)"\s*:\s*)("(?:[^"\\]|\\.)*"|'[^']*'|[^\s,}]*)`).FindAllStringSubmatch(text, -1) {
		args[pair[1]+pair[2]] = unquoted(pair[3])
	}
	return args
}
