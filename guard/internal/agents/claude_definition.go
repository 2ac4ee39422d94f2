package agents

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
)

// A definition is a Markdown file that defines a skill, a custom command or a subagent of Claude Code.
type definition struct {
	path, pluginRoot string
	// front holds the YAML front matter: whole, or else each entry that parses on its own.
	front []object
	body  string
	// err says why a part that can run something was not read.
	err error
}

func parseDefinition(path, text string) *definition {
	d := &definition{path: path, body: text}
	head, rest, _ := strings.Cut(strings.TrimPrefix(text, byteOrderMark), "\n")
	end := strings.Index("\n"+rest, "\n---")
	if strings.TrimSpace(head) != "---" || end < 0 {
		return d
	}
	// Claude Code may end the front matter at dashes within a line, so a command after those counts too.
	front := rest[:end]
	d.body = rest[strings.Index(rest, "---")+len("---"):]
	if whole, err := parseYAML(front); err == nil {
		d.front = []object{whole}
		return d
	}
	// Claude Code accepts values that YAML would want quoted, as descriptions often are.
	for _, entry := range topLevelEntries(front) {
		parsed, err := parseYAML(entry)
		key, value, _ := strings.Cut(entry, ":")
		if key = strings.Trim(key, `"' `); err != nil && (key == "hooks" || key == "mcpServers") {
			d.err = fmt.Errorf("its %s are not valid YAML", key)
		} else if err != nil {
			parsed = object{key: encode(strings.TrimSpace(value))}
		}
		d.front = append(d.front, parsed)
	}
	return d
}

func parseYAML(text string) (object, error) {
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return nil, err
	}
	return parseObject(data)
}

// topLevelEntries splits YAML at each line that starts with a key.
func topLevelEntries(text string) (entries []string) {
	for line := range strings.Lines(text) {
		if len(entries) == 0 || !strings.ContainsAny(line[:1], " \t\r\n#-]}") {
			entries = append(entries, "")
		}
		entries[len(entries)-1] += line
	}
	return entries
}

// texts returns a key's value in the front matter, or the items of its list.
func (d *definition) texts(key string) (texts []string) {
	for _, front := range d.front {
		texts = append(texts, front.list(key)...)
	}
	return texts
}

// words is texts for a list that may also be written with commas or spaces.
func (d *definition) words(key string) []string {
	return strings.Fields(strings.ReplaceAll(strings.Join(d.texts(key), " "), ",", " "))
}

// fileName returns the name that the definition has by its place.
func (d *definition) fileName() string {
	if isSkillFile(d.path) {
		return filepath.Base(filepath.Dir(d.path))
	}
	return strings.TrimSuffix(filepath.Base(d.path), filepath.Ext(d.path))
}

func (d *definition) isNamed(name string) bool {
	return d.fileName() == name || slices.Contains(d.texts("name"), name)
}

// withArguments returns the body with $ARGUMENTS, $ARGUMENTS[0], $0 and the declared names filled in.
func (d *definition) withArguments(args string) string {
	words, names := splitArguments(args), d.words("arguments")
	// Claude Code keeps an argument from starting a command of its own.
	defuse := func(text string) string {
		text = strings.ReplaceAll(strings.ReplaceAll(text, "`!", "` !"), "!`", "! `")
		return regexp.MustCompile(`(^|\s)!`).ReplaceAllString(text, `$1\!`)
	}
	choices := []string{`ARGUMENTS\[\d+\]`, "ARGUMENTS", `\d+\b`}
	for _, name := range slices.SortedFunc(slices.Values(names), func(a, b string) int { return len(b) - len(a) }) {
		choices = append(choices, regexp.QuoteMeta(name)+`\b`)
	}
	return regexp.MustCompile(`\\*\$(`+strings.Join(choices, "|")+`)`).ReplaceAllStringFunc(d.body, func(match string) string {
		slashes, name, _ := strings.Cut(match, "$")
		index, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(name, "ARGUMENTS["), "]"))
		switch {
		case slashes == `\`:
			return match[1:]
		case name == "ARGUMENTS":
			return slashes + defuse(args)
		case err != nil:
			if index = slices.Index(names, name); index < 0 || index >= len(words) {
				return slashes
			}
		case index >= len(words):
			return match
		}
		return slashes + defuse(words[index])
	})
}

// splitArguments splits at white space outside quotes. Where a quote is left open, quotes are plain characters.
func splitArguments(args string) (words []string) {
	const word = `(?s)(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s"'\\])+`
	pattern := regexp.MustCompile(word)
	if strings.TrimSpace(pattern.ReplaceAllString(args, "")) != "" {
		return strings.Fields(args)
	}
	quoted := regexp.MustCompile(`(?s)"((?:\\.|[^"\\])*)"|'([^']*)'|\\([\s"'])`)
	for _, text := range pattern.FindAllString(args, -1) {
		words = append(words, quoted.ReplaceAllString(text, "$1$2$3"))
	}
	return words
}

// inlineCommands returns the commands in a skill's text: !`line` after white space, and blocks fenced with ```!.
// A mark counts also within a code span or another command.
func inlineCommands(text string) (lines []string) {
	for at := range len(text) {
		if text[at] != '!' {
			continue
		}
		before, _ := utf8.DecodeLastRuneInString(text[:at])
		line, closed := "", false
		if strings.HasSuffix(text[:at], "```") {
			line, _, closed = strings.Cut(text[at+1:], "```")
		} else if strings.HasPrefix(text[at:], "!`") && (at == 0 || unicode.IsSpace(before) || before == '\ufeff') {
			line, _, closed = strings.Cut(text[at+2:], "`")
		}
		if line = trimBlank(line); closed && line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// withVariables fills in the ${CLAUDE_…} placeholders, which Claude Code does also within quotes.
func (d *definition) withVariables(text, project, session string) string {
	return strings.NewReplacer(
		"${CLAUDE_SKILL_DIR}", filepath.ToSlash(filepath.Dir(d.path)), "${CLAUDE_PROJECT_DIR}", filepath.ToSlash(project),
		"${CLAUDE_PLUGIN_ROOT}", cmp.Or(filepath.ToSlash(d.pluginRoot), "${CLAUDE_PLUGIN_ROOT}"), "${CLAUDE_SESSION_ID}", session,
	).Replace(text)
}
