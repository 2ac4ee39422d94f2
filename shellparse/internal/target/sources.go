package target

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/internal/dotenv"
	"github.com/progent-guard/guard/shellparse/internal/lang/settings"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A found is a value that a source gives, and how users know that source.
type found struct{ text, from string }

// first returns the possible values of the first source that has any. Those of the sources before it
// that only may apply are added.
func (u *Use) first(sources string) (all []found) {
	for source := range strings.FieldsSeq(sources) {
		source, filter, _ := strings.Cut(source, "~=")
		values, certain := u.read(source)
		settled := false
		for _, f := range values {
			for _, text := range u.proc.Values.Alternatives(f.text) {
				revealed := u.proc.Values.Reveal(text)
				if text != "" && (filter == "" || len(revealed) == len(value.Top) && !value.Known(revealed) || match.Any(filter, revealed)) {
					all, settled = append(all, found{text, f.from}), certain
				}
			}
		}
		if settled {
			break
		}
	}
	return all
}

// read returns the values of one source. If they are not certain, later sources may apply instead.
func (u *Use) read(source string) (values []found, certain bool) {
	scheme, rest, _ := strings.Cut(source, ":")
	switch {
	case source[0] == '-':
		return u.flag(source), true
	case source[0] == '$':
		return u.operands(source[1:]), true
	case scheme == "line":
		return u.chosen(rest)
	case scheme == "env":
		return u.variable(rest), true
	case scheme == "role":
		return u.withRole(programs.Role(rest)), true
	case scheme == "set":
		return u.assignment(rest), true
	case scheme == "is":
		return []found{{u.expand(rest), ""}}, true
	case scheme == "stdin":
		return []found{{u.input(), ""}}, false
	case scheme == "manifests":
		return u.manifestNamespaces(), true
	case scheme == "stateless":
		return u.statelessManifests(), true
	case scheme == "unknown":
		return []found{{value.Top, ""}}, true
	case scheme == "dir":
		return []found{{u.proc.Dir, "the folder"}}, true
	case scheme == "file":
		name, key, _ := strings.Cut(u.expand(rest), "#")
		return u.setting(name, func(content string) string { return settings.Value(content, key) }), true
	case scheme == "unread":
		return u.setting(rest, func(string) string { return value.Top }), true
	case scheme == "ssh":
		return u.sshHostName(), true
	}
	return u.kubeconfig(rest), true
}

// flag returns every value of a flag, since some programs take the last and others all.
func (u *Use) flag(spelling string) (values []found) {
	for _, text := range u.args.Values(spelling) {
		values = append(values, found{text, spelling})
	}
	for _, f := range u.args.Flags {
		if name := f.Spellings[0]; u.spec.Abbreviates && !f.Described && len(name) > len("--") && name != spelling && strings.HasPrefix(spelling, name) {
			values = append(values, found{f.Text, spelling})
		}
	}
	return values
}

// operands reads "*", "last", "N", or "N+" for the Nth and all after it.
func (u *Use) operands(which string) (values []found) {
	number, onward := strings.CutSuffix(which, "+")
	n, _ := strconv.Atoi(number)
	operands := u.args.Operands
	// What follows a flag that is not described is taken for its value, if there are enough operands without it.
	certain := slices.DeleteFunc(slices.Clone(operands), func(a programs.Arg) bool { return a.MaybeValue })
	if n > 0 && len(certain) >= n && !onward {
		operands = certain
	}
	for i, operand := range operands {
		if which == "*" || which == "last" && i == len(operands)-1 || i == n-1 || onward && i >= n {
			values = append(values, found{operand.Text, ""})
		}
	}
	return values
}

func (u *Use) withRole(role programs.Role) (values []found) {
	for _, arg := range u.args.Arguments() {
		if arg.Role == role {
			values = append(values, found{arg.Text, ""})
		}
	}
	return values
}

// assignment reads an operand NAME=value.
func (u *Use) assignment(name string) (values []found) {
	for _, operand := range u.args.Operands {
		if text, ok := strings.CutPrefix(operand.Text, name+"="); ok {
			values = []found{{text, name}}
		}
	}
	return values
}

// variable looks in the environment, then in the dotenv files that a wrapper loads, then in the program's own.
func (u *Use) variable(name string) []found {
	if text := u.proc.Getenv(name); text != "" {
		return []found{{text, "$" + name}}
	}
	var files []string
	for _, t := range slices.Concat(u.proc.Targets, u.own) {
		if t.Kind == envFile {
			files = append(files, t.Name)
		}
	}
	for choices := range strings.FieldsSeq(u.spec.EnvFiles) {
		for choice := range strings.SplitSeq(choices, "|") {
			if _, exists := u.content(u.expand(choice)); exists {
				files = append(files, u.expand(choice))
				break
			}
		}
	}
	for _, file := range files {
		if values := u.setting(file, func(content string) string { return dotenv.Parse(content).Values[name] }); values != nil {
			return values
		}
	}
	return nil
}

// expand replaces ${KIND} with an earlier target, and ${NAME} or ${NAME-default} with a variable.
// It returns "" if one has no value.
func (u *Use) expand(template string) string {
	complete := true
	text := os.Expand(template, func(name string) string {
		name, fallback, _ := strings.Cut(name, "-")
		text := cmp.Or(u.named(name), u.proc.Getenv(name), fallback)
		complete = complete && text != ""
		return text
	})
	if !complete {
		return ""
	}
	return text
}

// setting returns what find makes of a file, if that exists.
func (u *Use) setting(name string, find func(content string) string) []found {
	content, exists := u.content(name)
	if !exists {
		return nil
	}
	text := find(content)
	if text == "" && !value.Known(content) {
		text = value.Top
	}
	if text == "" {
		return nil
	}
	name = u.proc.ExpandHome(name)
	if path, ok := u.proc.Local(name, true); ok && u.proc.Files.Written(path) {
		name = cmp.Or(u.proc.Files.Made(path).Source, name)
	}
	return []found{{text, value.Show(u.shortPath(name))}}
}

// content returns a file as the line has left it. Unlike the rest of the analysis it reads a confidential
// one too, since only the name of a target is taken from it.
func (u *Use) content(name string) (content string, exists bool) {
	p := u.proc
	path, local := p.Local(p.ExpandHome(name), true)
	switch {
	case !local:
		return value.Top, p.Remote == nil && !value.Known(name)
	case p.Files.Written(path) && p.Files.Made(path).Source != "":
		path = p.Files.Made(path).Source
	case p.Files.Written(path):
		return p.Values.Force(p.Stored(path)), true
	case !p.Files.Exists(path):
		return "", false
	}
	data, err := p.World.ReadFile(p.Files.Original(path), limit.ScriptBytes)
	if err != nil {
		return value.Top, true
	}
	return string(data), true
}

// kubeconfigs returns the files that Kubernetes clients merge.
func (u *Use) kubeconfigs() string {
	return cmp.Or(u.args.Value("--kubeconfig"), u.proc.Getenv("KUBECONFIG"), "~/.kube/config")
}

// kubeconfig returns the current context, or a field of the call's contexts or of their clusters.
func (u *Use) kubeconfig(field string) (values []found) {
	search := func(find func(content string) string) []found {
		for name := range strings.SplitSeq(u.kubeconfigs(), ":") {
			if values := u.setting(name, find); values != nil {
				return values
			}
		}
		return nil
	}
	if field == kubeContext {
		return search(func(content string) string { return u.memory.kubeconfig(content).Current })
	}
	owner := kubeContext
	if field == server {
		owner = cluster
	}
	for _, t := range u.own {
		if t.Kind == owner {
			values = append(values, search(func(content string) string { return u.memory.kubeconfig(content).Field(t.Name, field) })...)
		}
	}
	return values
}

// kubeconfig parses each file once, however many fields and commands need it.
func (m *Memory) kubeconfig(content string) settings.Kubeconfig {
	config, parsed := m.kubeconfigs[content]
	if !parsed {
		if m.kubeconfigs == nil {
			m.kubeconfigs = map[string]settings.Kubeconfig{}
		}
		config = settings.ParseKubeconfig(content)
		m.kubeconfigs[content] = config
	}
	return config
}

// sshHostName returns the host that ssh's options, or else its configuration, put in place of the call's.
func (u *Use) sshHostName() []found {
	options := u.args.Values("-o")
	for _, command := range slices.Concat(u.args.Values("--rsh"), u.args.Values("--ssh")) { // as rsync and mosh are given it
		words, _ := u.proc.Shell.Fields(u.proc, command)
		for _, word := range words {
			options = append(options, strings.TrimPrefix(word, "-o"))
		}
	}
	hostName := func(content string) string { return settings.HostName(content, u.named(host)) }
	if name := hostName(strings.Join(options, "\n")); name != "" {
		return []found{{name, "-o HostName"}}
	}
	return u.setting(cmp.Or(u.args.Value("-F"), "~/.ssh/config"), hostName)
}

// Check holds a description to the kinds and the sources that the code knows.
func Check(spec *programs.TargetSpec) error {
	sources := strings.Fields(spec.Console)
	for _, entry := range spec.Targets {
		kind, list, _ := strings.Cut(entry, " ")
		if !slices.Contains(kinds, kind) {
			return fmt.Errorf("unknown kind of target %q", kind)
		}
		sources = append(sources, strings.Fields(list)...)
	}
	for _, c := range slices.Concat(spec.Chooses, spec.Makes, spec.Removes) {
		if !slices.Contains([]programs.Proof{programs.BySuccess, programs.ByAttempt, programs.ByName}, c.Proof) {
			return fmt.Errorf("unknown proof %q", c.Proof)
		}
		sources = append(sources, strings.Fields(c.From)...)
	}
	for _, source := range sources {
		if !match.Any("-*|$*|line:*|env:*|role:*|set:*|is:*|dir|stdin|manifests|stateless|unknown|file:*|unread:*|ssh|kubeconfig:*", source) {
			return fmt.Errorf("unknown source %q", source)
		}
	}
	return nil
}
