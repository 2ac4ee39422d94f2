package sedscript

import (
	"regexp"
	"strconv"
	"strings"
)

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
	if !ok || len(commands) > maxSteps || len(script) > maxScript || strings.ContainsFunc(script+input, isPlaceholder) {
		return "", false
	}
	lines := strings.Split(strings.TrimSuffix(input, "\n"), "\n")
	if input == "" {
		lines = nil
	}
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
