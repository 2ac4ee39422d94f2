package sandbox

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/shellparse"
)

// ConnectCommand is the hidden subcommand through which ssh reaches the proxy.
const ConnectCommand = "proxy-connect"

const systemSSHConfig = "/etc/ssh/ssh_config"

// An Overlay is a text that the command sees in place of a file's own.
type Overlay struct{ File, Text string }

// sshSettings has the files that ssh reads and the command can read, by their resolved paths.
type sshSettings struct {
	*planner
	texts map[string]string
	// stopsSharing is set if a file names a socket for shared connections that ssh could not create, at which it
	// would give up, or that would lead round the proxy.
	stopsSharing bool
}

// adaptSSH overlays those of ssh's settings that would not work in the sandbox. ssh takes the first
// value that it finds for an option, and reads the user's file before the system's.
func (p *planner) adaptSSH() {
	settings := &sshSettings{planner: p, texts: map[string]string{}}
	userFile := settings.read(p.ws.Home+"/.ssh/config", p.ws.Home+"/.ssh")
	systemFile := settings.read(systemSSHConfig, filepath.Dir(systemSSHConfig))
	option := p.routeSSH(systemFile != "")
	for _, file := range slices.Sorted(maps.Keys(settings.texts)) {
		text := settings.texts[file]
		if file == userFile && settings.stopsSharing && p.at(file).Access == ReadOnly && !p.inTrees(file) { // git would commit it
			text = "ControlPath none\n" + text
		}
		if file == systemFile && option != "" {
			text += "\nHost *\n" + option + "\n"
		}
		// In an ordinary user's namespace root's files seem to be nobody's, and ssh refuses them. A copy is the user's.
		if text != settings.texts[file] || file != systemFile && os.Geteuid() != 0 && onlyRootWrites(file) {
			p.plan.Overlays = append(p.plan.Overlays, Overlay{file, text})
		}
	}
}

// read adds a file and those that it includes, whose relative names start in dir. It returns the
// resolved path, or "" if the command cannot read the file.
func (s *sshSettings) read(name, dir string) string {
	file := s.facts.Resolve(name)
	if _, known := s.texts[file]; known {
		return file
	}
	text, err := state.ReadFile(file)
	if err != nil || s.at(file).Access == Hidden || slices.Contains(text, 0) {
		return ""
	}
	s.texts[file] = string(text)
	for line := range strings.Lines(string(text)) {
		words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n=\"'", r) })
		switch {
		case len(words) < 2:
		case strings.EqualFold(words[0], "ControlPath"):
			works := words[1] == "none" || s.plan.Network == nil && filepath.IsAbs(words[1]) && s.at(words[1]).Access == Writable
			s.stopsSharing = s.stopsSharing || !works
		case strings.EqualFold(words[0], "Include"):
			for _, pattern := range words[1:] {
				s.include(pattern, dir)
			}
		}
	}
	return file
}

func (s *sshSettings) include(pattern, dir string) {
	if rest, inHome := strings.CutPrefix(pattern, "~/"); inHome {
		pattern = filepath.Join(s.ws.Home, rest)
	} else if !filepath.IsAbs(pattern) {
		pattern = filepath.Join(dir, pattern)
	}
	names, _ := filepath.Glob(pattern) // a malformed pattern names no file
	for _, name := range names {
		s.read(name, dir)
	}
}

// routeSSH returns the option that leads ssh to the proxy, if there is one. It also gives that to git's ssh,
// if that will not find it in the system's file.
func (p *planner) routeSSH(hasSystemFile bool) (option string) {
	n := p.plan.Network
	self, err := os.Executable()
	if n == nil || err != nil {
		return ""
	}
	connect := strings.ReplaceAll(shellparse.Quote([]string{self, ConnectCommand, n.Proxy.String()}), "%", "%%")
	option = "ProxyCommand=" + connect + " '%h' %p"
	own := p.ws.Getenv("GIT_SSH_COMMAND")
	if own == "" && !hasSystemFile && p.ws.Getenv("GIT_SSH") == "" {
		own = "ssh"
	}
	if own != "" && (!hasSystemFile || strings.Contains(own, " -F")) {
		n.variables = append(n.variables, "GIT_SSH_COMMAND="+own+" "+shellparse.Quote([]string{"-o", option}))
	}
	return option
}

// onlyRootWrites reports whether ssh would accept a file as root's.
func onlyRootWrites(file string) bool {
	info, err := os.Stat(file)
	if err != nil {
		return false
	}
	uid, _ := system.Owner(info)
	return uid == 0 && info.Mode()&0o022 == 0
}
