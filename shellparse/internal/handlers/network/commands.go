package network

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
)

// runRemoteCommands follows the shell lines that a cloud's client hands to a machine or container.
func runRemoteCommands(c *invoke.Call) {
	for _, flag := range c.Args.Flags {
		for _, text := range listedValues(c, flag) {
			switch {
			case flag.Is("--parameters"):
				c.Apply(programs.Shell, documentCommands(c, inlined(c, text, "file://"))...)
			case flag.Is("--command", "-c", "--exec-command", "--ssh-command", "--script", "--scripts"):
				c.Apply(programs.Shell, inlined(c, text, "@"))
			}
		}
	}
}

// runInlineParameters judges a call of the AWS CLI again, with the content of each file:// parameter in its place.
func runInlineParameters(c *invoke.Call) {
	words := slices.Clone(c.Words)
	for i, word := range words {
		if flag, _, isFile := strings.Cut(word.Text, "file://"); isFile && (flag == "" || strings.HasSuffix(flag, "=")) {
			content := inlined(c, word.Text[len(flag):], "file://")
			words[i].Text = flag + strings.ReplaceAll(content, "file://", "")
		}
	}
	if !slices.Equal(process.Texts(words), process.Texts(c.Words)) {
		c.Reparse(words)
	}
}

// listedValues returns the values of a flag that takes all words up to the next flag.
func listedValues(c *invoke.Call, flag programs.Flag) (values []string) {
	if flag.Valued {
		return []string{flag.Text}
	}
	for _, word := range c.Words[flag.Index+1:] {
		if strings.HasPrefix(word.Text, "-") {
			break
		}
		values = append(values, word.Text)
	}
	return values
}

// inlined returns a value, or the content of the file that it names after the prefix.
func inlined(c *invoke.Call, text, prefix string) string {
	file, isFile := strings.CutPrefix(text, prefix)
	if !isFile {
		return text
	}
	c.Apply(programs.Load, file)
	return c.Proc.Content(file)
}

// documentCommands returns the lines in the parameters of an SSM document, given as JSON or in the AWS CLI's shorthand.
func documentCommands(c *invoke.Call, parameters string) (scripts []string) {
	key := regexp.MustCompile(`(?:^|[,{])\s*"?commands?"?\s*[=:]\s*(\[?)`)
	item := regexp.MustCompile(`^\s*("(?:[^"\\]|\\.)*"|'[^']*'|[^,\]]*)\s*(,?)`)
	for _, text := range c.Values.Alternatives(parameters) {
		start := key.FindStringIndex(text)
		if start == nil {
			continue
		}
		var lines []string
		for rest, more := text[start[1]:], true; more; {
			found := item.FindStringSubmatch(rest)
			lines = append(lines, unquoted(found[1]))
			rest, more = rest[len(found[0]):], found[2] != ""
		}
		scripts = append(scripts, strings.Join(lines, "\n"))
	}
	return scripts
}

// unquoted removes the quotes of a JSON string, or of one in the shorthand.
func unquoted(item string) string {
	var text string
	switch {
	case json.Unmarshal([]byte(item), &text) == nil:
		return text
	case len(item) > 1 && strings.ContainsAny(item[:1], `"'`) && item[0] == item[len(item)-1]:
		return item[1 : len(item)-1]
	}
	return item
}
