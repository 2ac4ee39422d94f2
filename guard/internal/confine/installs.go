package confine

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/launch"
	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse"
)

// An installer is a command that installs programs for the user, outside the project.
type installer struct {
	// words has the choices for each subcommand, and one of flags must be given, if there are any.
	program string
	words   []string
	flags   string
	// folders are where it writes. The first holds the programs.
	folders func(m machine) []string
}

func installers() []installer {
	return []installer{
		{"go", []string{"install"}, "", func(m machine) []string {
			first, _, _ := strings.Cut(m.folder("GOPATH", "go"), string(filepath.ListSeparator))
			return []string{cmp.Or(m("GOBIN"), first+"/bin")}
		}},
		{"npm", []string{"install i in add uninstall un remove rm r update up"}, "g global", func(m machine) []string {
			prefix := cmp.Or(m("npm_config_prefix"), m("NPM_CONFIG_PREFIX"), nodePrefix())
			return []string{prefix + "/bin", prefix + "/lib/node_modules", prefix + "/share/man"}
		}},
		{"cargo", []string{"install uninstall"}, "", func(m machine) []string {
			root := cmp.Or(m("CARGO_INSTALL_ROOT"), m.folder("CARGO_HOME", ".cargo"))
			return []string{root + "/bin", root + "/.crates.toml", root + "/.crates2.json"}
		}},
		{"uv", []string{"tool", "install uninstall upgrade"}, "", func(m machine) []string {
			return []string{m.folder("UV_TOOL_BIN_DIR", ".local/bin"), cmp.Or(m("UV_TOOL_DIR"), m.folder("XDG_DATA_HOME", ".local/share")+"/uv/tools")}
		}},
		{"pipx", []string{"install uninstall upgrade inject reinstall"}, "", func(m machine) []string {
			data := m.folder("XDG_DATA_HOME", ".local/share")
			return []string{m.folder("PIPX_BIN_DIR", ".local/bin"), cmp.Or(m("PIPX_HOME"), data+"/pipx"), data + "/man", m.folder("XDG_STATE_HOME", ".local/state") + "/pipx"}
		}},
	}
}

// A machine is the environment that guard was started with. A line's own variables must not choose what is opened.
type machine func(variable string) string

func (m machine) folder(variable, inHome string) string {
	return cmp.Or(m(variable), filepath.Join(m("HOME"), inHome))
}

// nodePrefix returns the folder that holds bin/node. For the system's own node, Debian's npm uses /usr/local.
func nodePrefix() string {
	node, _ := launch.Find("node")
	node, _ = filepath.EvalSymlinks(node)
	if prefix := filepath.Dir(filepath.Dir(node)); filepath.IsAbs(prefix) && prefix != "/usr" && prefix != "/" {
		return prefix
	}
	return "/usr/local"
}

// installFolders returns where a command installs programs, or nil if it does not.
func installFolders(c *shellparse.Command, getenv func(string) string) []string {
	for _, known := range installers() {
		if c.Program == known.program && len(c.Words) >= len(known.words) && (known.flags == "" || hasFlag(c, known.flags)) &&
			slices.EqualFunc(known.words, c.Words[:len(known.words)], func(choices string, w shellparse.Word) bool { return wellknown.ListHas(choices, w.Text) }) {
			return known.folders(getenv)
		}
	}
	return nil
}
