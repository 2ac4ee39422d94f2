// Package network handles HTTP clients, remote copies and other programs that talk to a host.
package network

import (
	"cmp"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/address"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
)

// Handlers lists the package's handlers.
var Handlers = []invoke.Named{
	{Name: "ansible", Handle: runAnsible},
	{Name: "curl", Handle: runCurl},
	{Name: "download", Handle: runDownload},
	{Name: "file-transfer", Handle: runFileTransfer},
	{Name: "forge-api", Handle: runForgeAPI},
	{Name: "forge-merge", Handle: runForgeMerge},
	{Name: "from-network", Handle: runFromNetwork},
	{Name: "httpie", Handle: runHTTPie},
	{Name: "inline-parameters", Handle: runInlineParameters},
	{Name: "move-away", Handle: runMoveAway},
	{Name: "remote-commands", Handle: runRemoteCommands},
	{Name: "rsync", Handle: runRsync},
	{Name: "s3-upload", Handle: runS3Upload},
	{Name: "scp", Handle: runSCP},
	{Name: "socat", Handle: runSocat},
	{Name: "ssh", Handle: runSSH},
	{Name: "ssh-keygen", Handle: runSSHKeygen},
	{Name: "wget", Handle: runWget},
	{Name: "web-request", Handle: runWebRequest},
}

// runFromNetwork is for a call whose description shows that it runs what another machine provides.
func runFromNetwork(c *invoke.Call) { c.Proc.DownloadedCode() }

// runSocat reads each of the two addresses, TYPE:PARAMETERS,OPTIONS.
func runSocat(c *invoke.Call) {
	var listens, executes bool
	for i, operand := range c.Args.Texts() {
		spec, options, _ := strings.Cut(operand, ",")
		kind, target, typed := strings.Cut(spec, ":")
		if !typed && strings.Contains(spec, "/") {
			kind, target = "file", spec
		}
		switch {
		case match.Any("*-listen|*-l", kind):
			listens = true
		case match.Any("tcp*|udp*|ssl|openssl*|socks*|proxy*", kind):
			c.Apply(programs.Host, target)
		case match.Any("exec|system|shell", kind):
			executes = true
			c.Apply(programs.Shell, target)
		case match.Any("create|creat", kind),
			match.Any("file|open|gopen", kind) && (i == 1 && c.Args.Has("-u") || strings.Contains(options, "trunc")):
			c.Apply(programs.Write, target)
		case match.Any("file|open|gopen", kind):
			c.Apply(programs.Send, target)
		}
	}
	if executes && (listens || c.Connected()) {
		runFromNetwork(c)
	}
}

// runSSH finds the options that run a command on this machine.
func runSSH(c *invoke.Call) {
	for _, option := range c.Args.Values("-o") {
		at := strings.IndexAny(option, "= ")
		if at > 0 && match.Any("HostName|ProxyJump", option[:at]) && !match.Any("none|*%*", option[at+1:]) {
			c.Apply(programs.Host, strings.Split(strings.Trim(option[at+1:], "= "), ",")...)
		}
		if at > 0 && match.Any("ProxyCommand|LocalCommand|KnownHostsCommand", option[:at]) {
			c.Proc.RunShell(option[at+1:])
		}
	}
}

// runFileTransfer finds the uploads and removals among the commands that sftp or ftp reads.
func runFileTransfer(c *invoke.Call) {
	batch := cmp.Or(c.Args.Value("-b"), "-")
	if len(c.Args.Operands) == 0 || batch == "-" && c.Proc.Stdin.Inherited {
		return
	}
	there := c.Proc.On(&process.Remote{Name: address.Host(c.Args.Operand(0))}, "")
	if _, dir, ok := address.SplitRemote(c.Paths, c.Args.Operand(0)); ok && dir != "" {
		there = there.InDir(dir)
	}
	for line := range strings.Lines(c.Values.Force(c.Proc.Content(batch))) {
		var words []string
		for word := range strings.FieldsSeq(strings.TrimLeft(line, "-@")) {
			if !strings.HasPrefix(word, "-") {
				words = append(words, strings.Trim(word, `"'`))
			}
		}
		switch {
		case len(words) < 2:
		case match.Any("put|mput|reput|send", words[0]):
			c.Apply(programs.SendTree, c.Proc.ExpandHome(words[1]))
			writeUpload(c, there, words[1], strings.Join(words[2:], " "))
		case words[0] == "cd":
			there = there.InDir(words[1])
		case match.Any("rm|delete|mdelete|rename", words[0]):
			there.Touch(process.Delete, words[1])
		}
	}
}

// runSSHKeygen tells from the mode whether -f names a file to use, to change or to make.
func runSSHKeygen(c *invoke.Call) {
	file := c.Proc.ExpandHome(c.Args.Value("-f"))
	switch {
	case c.Args.Has("-R"):
		c.Apply(programs.Edit, cmp.Or(file, c.Proc.Home()+"/.ssh/known_hosts"))
	case c.Args.Has("-y", "-l", "-e", "-i", "-F", "-L", "-B", "-Y", "-s"):
		c.Apply(programs.Load, file)
	case c.Args.Has("-p", "-c", "-H"):
		c.Apply(programs.Edit, file)
	default:
		file = cmp.Or(file, c.Proc.Home()+"/.ssh/id_"+cmp.Or(c.Args.Value("-t"), "ed25519"))
		c.Apply(programs.Write, file)
		c.Apply(programs.Write, file+".pub")
	}
}
