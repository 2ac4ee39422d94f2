package bash

import (
	"slices"
	"strconv"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// zshEscapes replaces backslash escapes as echo does, or with keys as print and $'…' do. stops reports a \c.
func (p point) zshEscapes(text string, keys bool) (_ string, stops bool) {
	var b strings.Builder
	for {
		before, rest, found := strings.Cut(text, `\`)
		if b.WriteString(before); !found || rest == "" {
			return b.String() + text[len(before):], false
		}
		code := func(from, most, base int) int {
			digits, valid := rest[from:min(len(rest), from+most)], "01234567"
			if base == 16 {
				valid += "89abcdefABCDEF"
			}
			digits = digits[:len(digits)-len(strings.TrimLeft(digits, valid))]
			n, _ := strconv.ParseInt(digits, base, 32) // no digits are 0
			text = rest[from+len(digits):]
			return int(n)
		}
		text = rest[1:]
		switch c := rest[0]; {
		case strings.IndexByte(`abefnrtv\`, c) >= 0:
			b.WriteByte("\a\b\x1b\f\n\r\t\v\\"[strings.IndexByte(`abefnrtv\`, c)])
		case c == 'c':
			return b.String(), true
		case c == 'x':
			b.WriteByte(byte(code(1, 2, 16)))
		case c == 'u':
			b.WriteRune(rune(code(1, 4, 16)))
		case c == 'U':
			b.WriteRune(rune(code(1, 8, 16)))
		case c == '0' && !keys:
			b.WriteByte(byte(code(1, 3, 8)))
		case c >= '0' && c <= '7' && keys:
			b.WriteByte(byte(code(0, 3, 8)))
		case keys && strings.IndexByte("CME", c) >= 0:
			b.WriteString(p.unknown(value.Any))
		case keys:
			text = rest
		default:
			b.WriteByte('\\')
			text = rest
		}
	}
}

// printed is what echo or print makes of its arguments.
func (p point) printed(args []string, separator, end string, escapes, keys bool) string {
	if !escapes {
		return strings.Join(args, separator) + end
	}
	texts := make([]string, len(args))
	for i, arg := range args {
		var stops bool
		hasEscape := func(choice string) bool { return strings.Contains(choice, `\`) }
		arg = value.ReplaceUnknown(arg, func(part string) string {
			if slices.ContainsFunc(p.Values.First(part).Choices, hasEscape) {
				return p.unknown(value.Any, part)
			}
			return part
		})
		if texts[i], stops = p.zshEscapes(arg, keys); stops {
			return strings.Join(texts[:i+1], separator)
		}
	}
	return strings.Join(texts, separator) + end
}

func zshEcho(p point, words []process.Word) flow {
	args, end, escapes := echoOptions(process.Texts(words[1:]), !p.state.has(bsdEcho))
	if len(args) > 0 && args[0] == "-" {
		args = args[1:]
	}
	return succeed(p.deliver(p.printed(args, " ", end, escapes, false)))
}

func zshPrint(p point, words []process.Word) flow {
	flags, rest := options(words[1:], "ufvCxX")
	args, separator, end := process.Texts(rest), " ", "\n"
	if len(args) > 0 && args[0] == "-" && words[len(words)-len(args)-1].Text != "--" {
		args = args[1:]
	}
	if flags.has("N") {
		separator, end = "\x00", "\x00"
	}
	if flags.has("l") {
		separator = "\n"
	}
	if flags.has("n") || flags.has("v") && !flags.has("l") {
		end = ""
	}
	output := p.printed(args, separator, end, !flags.has("rR"), true)
	if format, formats := flags['f']; formats {
		output = p.printf(append([]string{format}, args...))
	}
	x := p.expander()
	if flags.has("P") {
		output = x.prompt(output)
	}
	if flags.has("RabcCDimoOxX0123456789") && !flags.has("u") {
		output = p.unknown(value.Any, process.Texts(words)...)
	}
	switch name, assigns := flags['v']; {
	case assigns:
		return succeed(p.setNamed(x.state, name, text(output)))
	case flags.has("sSz"):
		return succeed(x.state)
	case flags.has("p") || flags.has("u") && flags['u'] != "1":
		p.proc().Disclose(output)
		if flags['u'] == "2" {
			return succeed(x.state)
		}
		output = p.unknown(value.Any, output)
	}
	return succeed(x.deliver(output))
}

// zshRead runs `read` with the flags that mean the same to Bash.
func zshRead(p point, words []process.Word) flow {
	flags, args := options(words[1:], "du")
	names := process.Texts(args)
	if len(names) > 0 && flags.has("tk") && strings.Trim(names[0], ".0123456789") == "" {
		names = names[1:]
	}
	if len(names) > 0 {
		if names[0], _, _ = strings.Cut(names[0], "?"); names[0] == "" { // the rest is a prompt
			names = names[1:]
		}
	}
	same := flagSet{}
	for _, letter := range []byte("rdu") {
		if text, given := flags[letter]; given {
			same[letter] = text
		}
	}
	if flags.has("kqpzcln") || flags.has("t") && p.frame.proc.Stdin.Inherited {
		same['n'] = ""
	}
	if flags.has("A") {
		same['a'] = value.OrElse(names, "reply")[0]
	}
	if flags.has("eE") {
		if p.state = p.deliver(p.unknown(value.Any, p.frame.proc.Stdin.Text)); flags.has("e") {
			p.proc().Input()
			return eitherWay(p.state)
		}
	}
	return p.read(same, value.OrElse(names, "REPLY"))
}
