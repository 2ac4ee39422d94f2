package policy

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/tomlmap"
)

// PathStyle returns the style of the paths that rules are matched with. They are in the slash form on every system.
func PathStyle() fspath.Style { return fspath.SlashForm() }

// An Anchor stands for the folder that a path pattern starts from.
type Anchor string

// The anchors. Of those that start with $, a user's rule can use only $PROJECT.
const (
	AtPolicy    Anchor = "." // the policy's folder; the root for a built-in rule
	AtRoot      Anchor = "/"
	AtHome      Anchor = "~"
	AtProject   Anchor = "$PROJECT"
	AtConfig    Anchor = "$CONFIG"
	AtState     Anchor = "$STATE"
	AtDrive     Anchor = "$DRIVE"     // the root of each Windows drive or share that the action touches
	AtProtected Anchor = "$PROTECTED" // each of [Folders.Protected], and the file of each policy in force
)

// Folders says where the anchors are on a machine. It has the fields of rules.Folders.
type Folders struct {
	Project, Home, Config, State string
	Protected                    []string
	Moved                        map[string]string
}

// A PathPattern is Anchor/Stem/Rest. The anchor is kept apart so that a folder's name is never read as a glob.
type PathPattern struct {
	Anchor Anchor
	Stem   string      // the leading elements that have no wildcards
	Rest   []glob.Glob // one for each further element, with its case folded
}

// AnyDepth reports whether the pattern starts with **, so that it matches at any depth under its anchor.
func (p PathPattern) AnyDepth() bool {
	return p.Stem == "" && len(p.Rest) > 1 && p.Rest[0].IsDoubleStar()
}

// Sample returns a path that the pattern is likely to match, with filler in place of each star.
// It starts with the anchor as a policy writes it.
func (p PathPattern) Sample(filler string) string {
	file := path.Join(string(p.Anchor), p.Stem)
	for _, g := range p.Rest {
		if !g.IsDoubleStar() {
			file = path.Join(file, g.Sample(filler))
		}
	}
	return file
}

func (r *Rule) decodeExceptions(value any) ([]PathPattern, error) {
	if list, ok := value.([]any); ok && len(list) == 0 {
		return nil, nil
	}
	return r.decodePaths(value)
}

func (r *Rule) decodePaths(value any) ([]PathPattern, error) {
	written, err := tomlmap.Texts[string](value)
	if err != nil {
		return nil, err
	}
	return r.compilePaths(written)
}

func (r *Rule) compilePaths(written []string) (patterns []PathPattern, err error) {
	for _, pattern := range written {
		alternatives, err := glob.Expand(withSlashes(pattern))
		if err != nil {
			return patterns, err
		}
		// An accented letter has two Unicode forms, which look the same and on macOS name the same file.
		for _, text := range alternatives {
			for _, form := range []norm.Form{norm.NFC, norm.NFD} {
				if normalized := form.String(text); normalized != text {
					alternatives = append(alternatives, normalized)
				}
			}
		}
		for _, text := range alternatives {
			compiled, err := compilePath(withoutDrive(text), r.Builtin != nil)
			if err != nil {
				return patterns, err
			}
			patterns = append(patterns, compiled)
		}
		if len(patterns) > glob.MaxPatterns {
			return patterns, fmt.Errorf("more than %d patterns", glob.MaxPatterns)
		}
	}
	return patterns, nil
}

// withSlashes reads backslashes as separators, and not as escapes, in a pattern that starts as only a Windows path does.
func withSlashes(pattern string) string {
	first, _, _ := strings.Cut(pattern, `\`)
	first, _, _ = strings.Cut(first, "/")
	isDrive := len(first) == len("C:") && first[1] == ':' || strings.HasPrefix(first, "{") && strings.HasSuffix(first, "}:")
	switch {
	case strings.HasPrefix(pattern, `\\`) && strings.Count(pattern, `\`) > 2:
		return fspath.FromWindows(pattern)
	case isDrive, strings.HasPrefix(pattern, `~\`), strings.HasPrefix(pattern, `.\`):
		return strings.ReplaceAll(pattern, `\`, "/")
	}
	return pattern
}

// EscapesSeparator reports whether a path pattern has a backslash that is likely meant as a separator, and is not one.
func EscapesSeparator(pattern string) bool {
	for rest := withSlashes(pattern); ; rest = rest[1:] {
		var before string
		if before, rest, _ = strings.Cut(rest, `\`); rest == "" {
			return false
		}
		next, _ := utf8.DecodeRuneInString(rest)
		if unicode.IsLetter(next) || unicode.IsDigit(next) || (next == '*' || next == '.') && before != "" && !strings.HasSuffix(before, "*") {
			return true
		}
	}
}

// CompilePath compiles one path pattern of a user's rule.
func CompilePath(pattern string) ([]PathPattern, error) {
	return new(Rule).compilePaths([]string{pattern})
}

// withoutDrive puts a pattern that starts at a drive in the slash form. *: is any drive.
func withoutDrive(pattern string) string {
	if rest, ok := strings.CutPrefix(pattern, "*:/"); ok {
		return "/mnt/?/" + rest
	}
	if fspath.StartsWithDrive(pattern) && strings.HasPrefix(pattern[2:], "/") {
		return fspath.FromWindows(pattern[:2]) + pattern[2:]
	}
	return pattern
}

func compilePath(text string, builtin bool) (PathPattern, error) {
	elements := strings.Split(text, "/")
	p := PathPattern{Anchor: AtPolicy}
	switch first := elements[0]; {
	case text == "":
		return p, errors.New("a pattern is empty")
	case first == "":
		p.Anchor = AtRoot
	case first == "~", builtin && first[0] == '$', Anchor(first) == AtProject && len(elements) > 1:
		p.Anchor, elements = Anchor(first), elements[1:]
	case len(elements) > 1 && (first[0] == '~' || first[0] == '$'):
		return p, fmt.Errorf("%q: only ~/ and $PROJECT/ are expanded; for a folder of that name, start with ./", text)
	case len(elements) == 1 && first != ".":
		p.Rest = []glob.Glob{glob.New("**")} // a bare name matches at any depth
	}
	for _, element := range elements {
		g := glob.New(PathStyle().Fold(element))
		switch {
		case element == "" || element == ".":
		case element == "..":
			return p, fmt.Errorf("%q: a pattern cannot go up with ..; start it with / or ~/", text)
		case g.Literal && p.Rest == nil:
			p.Stem = path.Join(p.Stem, element)
		case !g.IsDoubleStar() || p.Rest == nil || p.Rest[len(p.Rest)-1] != g:
			p.Rest = append(p.Rest, g)
		}
	}
	// A final ** adds nothing, because a pattern that matches a folder also covers its contents.
	if n := len(p.Rest); n > 0 && p.Rest[n-1].IsDoubleStar() {
		p.Rest = p.Rest[:n-1]
	}
	return p, nil
}

func (r *Rule) compileCommands(patterns []string) (commands []CommandPattern, err error) {
	for _, pattern := range patterns {
		alternatives, err := glob.Expand(withSlashes(pattern))
		if err != nil {
			return commands, err
		}
		for _, text := range alternatives {
			words := strings.Fields(text)
			if len(words) == 0 {
				return commands, fmt.Errorf("%q names no program", pattern)
			}
			command := CommandPattern{Program: glob.New(PathStyle().Fold(path.Base(words[0])))}
			if strings.Contains(words[0], "/") {
				if command.File, err = r.compilePaths(words[:1]); err != nil {
					return commands, err
				}
			}
			for _, word := range words[1:] {
				if word[0] == '-' && word != "-" {
					return commands, fmt.Errorf("%q: match takes a program and its subcommands; "+
						"put %q in flags, as in flags = { force = true }", pattern, word)
				}
				command.Words = append(command.Words, glob.New(word))
			}
			commands = append(commands, command)
		}
	}
	return commands, nil
}

func decodeFlags(value any) (conditions []FlagCondition, err error) {
	flags, err := tomlmap.As[tomlmap.Table](value, "a table")
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		condition := FlagCondition{Name: strings.TrimLeft(name, "-"), Present: true}
		if present, ok := flags[name].(bool); ok {
			condition.Present = present
		} else if condition.Values, err = decodeOptionalGlobs(flags[name]); err != nil {
			return nil, fmt.Errorf("%q takes true, false or globs: %w", name, err)
		}
		conditions = append(conditions, condition)
	}
	return conditions, nil
}

func compileHosts(patterns []string) (hosts glob.List, err error) {
	for _, host := range patterns {
		if strings.Contains(host, "/") || strings.Count(host, ":") == 1 {
			return hosts, fmt.Errorf("%q: write the host alone, without scheme, port or path%s", host, hostHint(host))
		}
		if err := hosts.Add(CanonicalHost(host)); err != nil {
			return hosts, err
		}
	}
	return hosts, nil
}

func hostHint(address string) string {
	_, rest, _ := strings.Cut(address, "/")
	if host := HostIn(address); host != "" && !strings.Contains(host, "(") && (rest == "" || strings.Trim(rest, "0123456789") != "") {
		return fmt.Sprintf(", as in %q", host)
	}
	return "" // a range of addresses, or an agent's own syntax
}

// HostIn returns the host of a URL or of user@host:port.
func HostIn(address string) string {
	if _, rest, ok := strings.Cut(address, "://"); ok {
		address = rest
	}
	address, _, _ = strings.Cut(address, "/")
	host, _, _ := strings.Cut(address[strings.LastIndexByte(address, '@')+1:], ":")
	return host
}

// CanonicalHost returns a host in lower case, without a final dot. An IPv6 address gets its shortest form, without
// brackets, and becomes the IPv4 address that it maps, if any.
func CanonicalHost(host string) string {
	if strings.Contains(host, ":") {
		host = strings.Trim(host, "[]")
		if address, err := netip.ParseAddr(host); err == nil {
			host = address.Unmap().String()
		}
	}
	return strings.TrimSuffix(strings.ToLower(host), ".")
}

const toolSeparators = "-. "

// CanonicalTool replaces the separators in a tool's name with underscores. Names are compared in this form
// because agents rename tools: Codex turns my-bank/send.money into my_bank/send_money.
func CanonicalTool(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(toolSeparators, r) {
			return '_'
		}
		return r
	}, name)
}

// WithoutServer returns the last part of a name of the form "server/tool".
func WithoutServer(tool string) string { return tool[strings.LastIndexByte(tool, '/')+1:] }

// decodeToolNames applies [CanonicalTool] to each pattern, except inside a class, where a hyphen is a range.
func decodeToolNames(value any) (glob.List, error) {
	names, err := decodeGlobs(value)
	for n, g := range names.Globs {
		text, inClass := []byte(g.String()), false
		for i, c := range text {
			switch escaped := i > 0 && text[i-1] == '\\'; {
			case c == '[' && !escaped, c == ']' && !escaped:
				inClass = c == '['
			case !inClass && strings.IndexByte(toolSeparators, c) >= 0:
				text[i] = '_'
			}
		}
		names.Globs[n] = glob.New(string(text))
	}
	return names, err
}
