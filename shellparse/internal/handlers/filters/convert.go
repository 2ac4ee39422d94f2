package filters

import (
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/handlers/search"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// printConverted prints what a filter makes of its input. convert reports false where it cannot tell.
func printConverted(c *invoke.Call, input string, convert func(text string) (string, bool)) {
	c.Print(c.Proc.Lazy(input, func() string {
		text := c.Values.Force(input)
		if value.Known(text) {
			if output, ok := convert(text); ok {
				return output
			}
			return c.Proc.Unknown(value.Any)
		}
		lines, _ := c.Values.Items(text, "\n")
		var converted []string
		for _, line := range lines {
			output, ok := convert(line + "\n")
			if !ok || !value.Known(line) {
				return c.Proc.Unknown(value.Any, text)
			}
			converted = append(converted, value.Split(output, value.RecordEnd(output))...)
		}
		return c.Values.SomeLines(converted)
	}))
}

// eachLine makes a filter from a function of one line.
func eachLine(convert func(line string) string) func(string) (string, bool) {
	return func(text string) (string, bool) {
		lines := value.Split(text, "\n")
		for i, line := range lines {
			lines[i] = convert(line)
		}
		return value.JoinLines(lines), true
	}
}

// hidesValues reports a filter that keeps of NAME=value lines only the names.
func hidesValues(convert func(string) (string, bool)) bool {
	output, ok := convert("API_TOKEN=\x01\nexport A=\"\x01 \x01\"\n# b=\x01=\x01\n")
	return ok && !strings.Contains(output, "\x01") && strings.Contains(output, "API_TOKEN")
}

// filterWith prints what convert makes of the input, which is no secret if only names are left of it.
func filterWith(c *invoke.Call, convert func(string) (string, bool)) {
	input := c.Input()
	if !value.Known(input) && hidesValues(convert) {
		input = search.WithoutValues(c, input)
	}
	printConverted(c, input, convert)
}
