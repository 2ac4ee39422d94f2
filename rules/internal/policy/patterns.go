package policy

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/progent-guard/guard/rules/internal/glob"
	"github.com/progent-guard/guard/rules/internal/tomlmap"
)

func (r *Rule) compileCommands(patterns []string) (commands []CommandPattern, err error) {
	for _, pattern := range patterns {
		alternatives, err := glob.Expand(pattern)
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
			return hosts, fmt.Errorf("%q: write the host alone, without scheme, port or path", host)
		}
		if err := hosts.Add(CanonicalHost(host)); err != nil {
			return hosts, err
		}
	}
	return hosts, nil
}

// CanonicalHost returns a host in lower case, without a final dot or the brackets of an IPv6 address.
func CanonicalHost(host string) string {
	if strings.Contains(host, ":") {
		host = strings.Trim(host, "[]")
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
