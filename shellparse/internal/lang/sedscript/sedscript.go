// Package sedscript analyses GNU sed scripts without running sed. It parses a script into commands. [Scan] then
// lists the files and shell commands that they name, and [Apply] computes the output of simple scripts by
// translating their patterns to package regexp.
package sedscript

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/value"
)

// Result is what a script does besides editing its input.
type Result struct {
	Reads, Writes, Commands []string
	RunsInput               bool // it runs the text it is editing as a command
}

// Scan lists the files and commands that script names. It stops at a syntax error, but reports what came
// before: sed has already truncated the output files by then.
func Scan(script string) Result {
	var result Result
	commands, _ := parse(script)
	for _, c := range commands {
		switch {
		case c.name == 'e' && c.text == "", c.name == 's' && strings.Contains(c.flags, "e"):
			result.RunsInput = true
		case c.name == 'e':
			result.Commands = append(result.Commands, c.text)
		}
		switch {
		case c.file == "" || c.file == "/dev/stdout" || c.file == "/dev/stderr" || c.file == "/dev/stdin":
		case c.name == 'r' || c.name == 'R':
			result.Reads = append(result.Reads, c.file)
		default:
			result.Writes = append(result.Writes, c.file)
		}
	}
	return result
}

// OnlyPrints reports whether a script is known in full, and neither writes a file nor runs a command.
func OnlyPrints(script string) bool {
	commands, ok := parse(script)
	return ok && value.Known(script) && !slices.ContainsFunc(commands, func(c command) bool {
		return c.name == 'e' || strings.Contains(c.flags, "e") || c.file != "" && c.name != 'r' && c.name != 'R'
	})
}

type command struct {
	addresses      []string // a regex starts with a slash
	complexAddress bool     // an address has a modifier or its own delimiter
	negated        bool
	name           byte
	pattern, text  string
	flags, file    string
	delimiter      byte
}

type parser struct {
	rest   string
	failed bool
}

// advance consumes n bytes, and returns them.
func (p *parser) advance(n int) (taken string) {
	taken, p.rest = p.rest[:n], p.rest[n:]
	return taken
}

// take consumes the leading bytes that are in set.
func (p *parser) take(set string) string {
	return p.advance(len(p.rest) - len(strings.TrimLeft(p.rest, set)))
}

// upTo consumes the leading bytes that are not in set.
func (p *parser) upTo(set string) string {
	end := strings.IndexAny(p.rest, set)
	if end < 0 {
		end = len(p.rest)
	}
	return p.advance(end)
}

func (p *parser) next() byte {
	if p.rest == "" {
		p.failed = true
		return 0
	}
	return p.advance(1)[0]
}

func parse(script string) (commands []command, ok bool) {
	p := &parser{rest: script}
	for p.take(" \t\r\n;"); p.rest != ""; p.take(" \t\r\n;") {
		c := p.command()
		if p.failed {
			return commands, false
		}
		commands = append(commands, c)
	}
	return commands, true
}

func (p *parser) command() command {
	var c command
	for more := true; more; more = p.take(",") != "" {
		p.address(&c)
	}
	c.negated = strings.Contains(p.take("! \t"), "!")
	if len(c.addresses) > 0 && !value.Known(c.addresses[0]) && (p.rest == "" || p.rest[0] == ';') {
		return c // the unknown value was the command, not an address
	}
	switch c.name = p.next(); c.name {
	case '#':
		p.upTo("\n")
	case ':', 'b', 't', 'T', 'v':
		p.take(" \t")
		p.upTo("; \t\n}")
	case 'a', 'i', 'c', 'e':
		c.text = p.text()
	case 'r', 'R', 'w', 'W':
		c.file = p.fileName()
	case 's', 'y':
		c.delimiter = p.next()
		c.pattern = p.delimited(c.delimiter, c.name == 's')
		c.text = p.delimited(c.delimiter, false)
		c.flags = p.take("gpiImMe0123456789 \t")
		if strings.HasPrefix(p.rest, "w") {
			p.next()
			c.file = p.fileName()
		}
	case 'q', 'Q', 'l', 'L':
		p.take(" \t0123456789")
	default:
		p.failed = p.failed || strings.IndexByte("{}=dDFgGhHnNpPxz", c.name) < 0
	}
	return c
}

func (p *parser) address(c *command) {
	p.take(" \t")
	if strings.HasPrefix(p.rest, "/") || strings.HasPrefix(p.rest, `\`) {
		delimiter := p.next()
		if delimiter == '\\' {
			delimiter, c.complexAddress = p.next(), true
		}
		c.addresses = append(c.addresses, "/"+p.delimited(delimiter, true))
		c.complexAddress = strings.TrimSpace(p.take("IM \t")) != "" || c.complexAddress
		return
	}
	rest := strings.TrimLeftFunc(p.rest, func(r rune) bool {
		return !value.Known(string(r)) || strings.ContainsRune("0123456789$~+ \t", r)
	})
	if address := strings.TrimSpace(p.advance(len(p.rest) - len(rest))); address != "" {
		c.addresses = append(c.addresses, address)
	}
}

func (p *parser) fileName() string {
	p.take(" \t")
	return strings.TrimSuffix(p.upTo("\n"), "\r")
}

// text reads to the end of the line. A backslash continues the line.
func (p *parser) text() string {
	p.take(" \t")
	end := 0
	for ; end < len(p.rest) && p.rest[end] != '\n'; end++ {
		if strings.HasPrefix(p.rest[end:], "\\\r\n") {
			end += 2
		} else if p.rest[end] == '\\' && end+1 < len(p.rest) {
			end++
		}
	}
	return strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(p.advance(end), `\`), "\\\n", "\n"))
}

// delimited reads up to and including the delimiter, which in a regex does not count inside brackets.
func (p *parser) delimited(delimiter byte, regex bool) string {
	for i := 0; i < len(p.rest); i++ {
		switch c := p.rest[i]; {
		case c == delimiter:
			return p.advance(i + 1)[:i]
		case c == '\\':
			i++
		case c == '[' && regex:
			i += bracketLength(p.rest[i:]) - 1
		}
	}
	p.failed = true
	return ""
}

// bracketLength returns the length of the bracket expression that text starts with.
func bracketLength(text string) int {
	i := len(text) - len(strings.TrimPrefix(strings.TrimPrefix(text[1:], "^"), "]"))
	for ; i < len(text); i++ {
		if text[i] == ']' {
			return i + 1
		}
		if text[i] == '[' && i+1 < len(text) && strings.IndexByte(":.=", text[i+1]) >= 0 {
			end := strings.Index(text[i+2:], text[i+1:i+2]+"]")
			if end < 0 {
				break
			}
			i += end + 3
		}
	}
	return len(text)
}

const (
	maxSteps  = 32
	maxScript = 4096
	maxOutput = 1 << 22
)

// A step is a compiled command.
type step struct {
	command
	selectors   []selector
	regex       *regexp.Regexp
	replacement string
	inRange     bool
}

// A selector is a compiled address. It matches by regex if it has one, and otherwise by line number.
type selector struct {
	regex *regexp.Regexp
	line  int
}

func (s selector) matches(line string, number int) bool {
	if s.regex != nil {
		return s.regex.MatchString(line)
	}
	return s.line == number
}

// Apply returns what sed prints for a script of s, d and p commands. It returns false for any other script, and
// when the script or the input contains an unknown value.
func Apply(script string, extended, quiet bool, input string) (string, bool) {
	commands, ok := parse(script)
	if !ok || len(commands) > maxSteps || len(script) > maxScript || !value.Known(script+input) {
		return "", false
	}
	lines := value.Split(input, "\n")
	steps := make([]step, len(commands))
	for i, c := range commands {
		if steps[i], ok = prepare(c, extended, len(lines)); !ok {
			return "", false
		}
	}
	var out strings.Builder
	lastPrinted := 0
	for n, line := range lines {
		before, deleted := out.Len(), false
		for i := 0; i < len(steps) && !deleted; i++ {
			s := &steps[i]
			if s.selects(line, n+1) == s.negated {
				continue
			}
			if out.Len()+(len(line)+1)*(len(s.replacement)+1) > maxOutput {
				return "", false
			}
			prints := s.name == 'p'
			if deleted = s.name == 'd'; s.name == 's' && s.regex.MatchString(line) {
				line, prints = s.substitute(line), strings.Contains(s.flags, "p")
			}
			if prints {
				out.WriteString(line + "\n")
			}
		}
		if !quiet && !deleted {
			out.WriteString(line + "\n")
		}
		if out.Len() > before {
			lastPrinted = n + 1
		}
	}
	if lastPrinted == len(lines) && !strings.HasSuffix(input, "\n") {
		return strings.TrimSuffix(out.String(), "\n"), true
	}
	return out.String(), true
}

// selects reports whether the command's addresses match a line. It tracks ranges, so call it once for each line.
func (s *step) selects(line string, number int) bool {
	switch len(s.selectors) {
	case 0:
		return true
	case 1:
		return s.selectors[0].matches(line, number)
	}
	first, last := s.selectors[0], s.selectors[1]
	if first.regex == nil && last.regex == nil {
		return number == first.line || number > first.line && number <= last.line
	}
	if s.inRange {
		s.inRange = !last.matches(line, number) && (last.regex != nil || number < last.line)
		return last.regex != nil || number <= last.line
	}
	started := first.matches(line, number)
	s.inRange = started && (last.regex != nil || number < last.line)
	return started
}

func (s *step) substitute(line string) string {
	if strings.Contains(s.flags, "g") {
		return s.regex.ReplaceAllString(line, s.replacement)
	}
	match := s.regex.FindStringSubmatchIndex(line)
	return line[:match[0]] + string(s.regex.ExpandString(nil, s.replacement, line, match)) + line[match[1]:]
}

// prepare compiles a command, and reports whether Apply supports it.
func prepare(c command, extended bool, lastLine int) (step, bool) {
	s := step{command: c}
	if c.complexAddress || c.file != "" || len(c.addresses) > 2 || strings.Trim(c.flags, "gp ") != "" {
		return s, false
	}
	for _, address := range c.addresses {
		var sel selector
		if address[0] == '/' {
			sel.regex = compile(address[1:], '/', extended)
		} else if address == "$" {
			sel.line = max(lastLine, 1)
		} else if address[0] != '+' {
			sel.line, _ = strconv.Atoi(address)
		}
		if sel.regex == nil && sel.line == 0 {
			return s, false
		}
		s.selectors = append(s.selectors, sel)
	}
	if c.name != 's' {
		return s, c.name == 'd' || c.name == 'p'
	}
	var ok bool
	s.regex = compile(c.pattern, c.delimiter, extended)
	s.replacement, ok = template(c.text)
	return s, ok && s.regex != nil
}

// compile translates a POSIX regex. It returns nil if Go's regexp might read it differently.
func compile(pattern string, delimiter byte, extended bool) *regexp.Regexp {
	const operators = "(){}+?|"
	var out strings.Builder
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '[':
			class := pattern[i : i+bracketLength(pattern[i:])]
			if strings.Contains(class, `\`) {
				return nil
			}
			out.WriteString(class)
			i += len(class) - 1
		case c == '\\' && i+1 < len(pattern):
			i++
			switch c = pattern[i]; {
			case c == delimiter && c != '/', strings.IndexByte("<>`'dDAzQEpP0123456789", c) >= 0:
				return nil
			case extended || strings.IndexByte(operators, c) < 0:
				out.WriteByte('\\')
			}
			out.WriteByte(c)
		case !extended && (c == '^' && i > 0 || c == '$' && i < len(pattern)-1):
			return nil
		case !extended && strings.IndexByte(operators, c) >= 0:
			out.WriteString(`\` + string(c))
		default:
			out.WriteByte(c)
		}
	}
	regex, err := regexp.Compile(out.String())
	if err != nil || pattern == "" {
		return nil
	}
	regex.Longest()
	return regex
}

// template translates a replacement for regexp.Expand.
func template(text string) (string, bool) {
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		c, escaped := text[i], false
		if c == '\\' && i+1 < len(text) {
			i++
			c, escaped = text[i], true
		}
		switch {
		case c == '$':
			out.WriteString("$$")
		case c == '&' && !escaped:
			out.WriteString("${0}")
		case escaped && c >= '0' && c <= '9':
			out.WriteString("${" + string(c) + "}")
		case escaped && c == 'n':
			out.WriteByte('\n')
		case escaped && c|0x20 >= 'a' && c|0x20 <= 'z':
			return "", false
		default:
			out.WriteByte(c)
		}
	}
	return out.String(), true
}
