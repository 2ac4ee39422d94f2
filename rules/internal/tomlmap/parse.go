package tomlmap

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/BurntSushi/toml"
)

const maxNesting = 24

// Parse decodes a TOML document. Its errors start with name, and with the line if that is known.
func Parse(name string, data []byte) (Table, error) {
	if at := tooDeep(data); at >= 0 {
		line := 1 + bytes.Count(data[:at], []byte("\n"))
		return nil, fmt.Errorf("%s:%d: nested more than %d levels deep", name, line, maxNesting)
	}
	var top Table
	if err := toml.Unmarshal(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), &top); err != nil {
		if syntax, ok := errors.AsType[toml.ParseError](err); ok {
			return nil, fmt.Errorf("%s:%d: %s", name, syntax.Position.Line, syntax.Message)
		}
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return top, nil
}

// tooDeep returns the offset at which brackets or a dotted key nest too deeply, or -1.
// The decoder has no such limit, and takes gigabytes or overflows the stack without one.
func tooDeep(data []byte) int {
	depth, dots := 0, 0
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '#':
			for i+1 < len(data) && data[i+1] != '\n' {
				i++
			}
		case '"', '\'':
			i = stringEnd(data, i)
		case '[', '{':
			depth++
		case ']', '}':
			depth = max(depth-1, 0)
		case '.':
			dots++
		case '\n', ',', '=':
			dots = 0
		}
		if depth+dots > maxNesting {
			return i
		}
	}
	return -1
}

// stringEnd returns the offset of the last byte of the TOML string that opens at start.
func stringEnd(data []byte, start int) int {
	quote := data[start]
	closing := data[start : start+1]
	if bytes.HasPrefix(data[start:], []byte{quote, quote, quote}) {
		closing = data[start : start+3]
	}
	for i := start + len(closing); i < len(data); i++ {
		if data[i] == '\\' && quote == '"' {
			i++
		} else if bytes.HasPrefix(data[i:], closing) {
			i += len(closing) - 1
			// A multi-line string may end in quotes of its own.
			for len(closing) > 1 && i+1 < len(data) && data[i+1] == quote {
				i++
			}
			return i
		}
	}
	return len(data)
}
