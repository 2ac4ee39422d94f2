// Package sedscript analyses GNU sed scripts without running sed. It parses a script into commands. [Scan] then
// lists the files and shell commands that they name, and [Apply] computes the output of simple scripts by
// translating their patterns to package regexp.
package sedscript

import "strings"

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

// isPlaceholder reports whether r is in the private-use plane that shellparse reserves for unknown values.
func isPlaceholder(r rune) bool { return r >= 0x100000 && r <= 0x10FFFD }

// take consumes the leading bytes that are in set.
func (p *parser) take(set string) string {
	rest := strings.TrimLeft(p.rest, set)
	taken := p.rest[:len(p.rest)-len(rest)]
	p.rest = rest
	return taken
}

// upTo consumes the leading bytes that are not in set.
func (p *parser) upTo(set string) string {
	end := strings.IndexAny(p.rest, set)
	if end < 0 {
		end = len(p.rest)
	}
	taken := p.rest[:end]
	p.rest = p.rest[end:]
	return taken
}

func (p *parser) next() byte {
	if p.rest == "" {
		p.failed = true
		return 0
	}
	c := p.rest[0]
	p.rest = p.rest[1:]
	return c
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
	if len(c.addresses) > 0 && strings.ContainsFunc(c.addresses[0], isPlaceholder) &&
		(p.rest == "" || p.rest[0] == ';') {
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
		return isPlaceholder(r) || strings.ContainsRune("0123456789$~+ \t", r)
	})
	if address := strings.TrimSpace(p.rest[:len(p.rest)-len(rest)]); address != "" {
		c.addresses = append(c.addresses, address)
	}
	p.rest = rest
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
	text := p.rest[:end]
	p.rest = p.rest[end:]
	return strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(text, `\`), "\\\n", "\n"))
}

// delimited reads up to and including the delimiter, which in a regex does not count inside brackets.
func (p *parser) delimited(delimiter byte, regex bool) string {
	for i := 0; i < len(p.rest); i++ {
		switch c := p.rest[i]; {
		case c == delimiter:
			text := p.rest[:i]
			p.rest = p.rest[i+1:]
			return text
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
