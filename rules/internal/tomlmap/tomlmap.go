// Package tomlmap decodes untrusted TOML strictly, with errors that a person can act on.
//
// The TOML library matches keys to struct fields in any case and has no limit on nesting. So [Parse] checks the
// nesting and decodes into maps, and a [Reader] takes typed values out of one map and rejects unknown keys.
package tomlmap

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/xrash/smetrics"

	"github.com/progent-guard/guard/internal/spelling"
)

// A Table is a decoded TOML table.
type Table = map[string]any

// A Reader reads the keys of one table in the order of the calls, so a key can depend on an earlier one.
// It skips keys that the table lacks, and all keys after the first error.
type Reader struct {
	// Hint, if set, explains an unknown key that is no misspelling, or returns "".
	Hint func(key string, known []string) string

	table Table
	found int
	err   error
	// asked collects the names of the keys, in a reader without a table.
	asked []string
}

// Known returns the names of the keys that a function reads.
func Known(keys func(*Reader)) []string {
	r := new(Reader)
	keys(r)
	return r.asked
}

// Read checks that value is a table and calls keys to read it. It fails if the table has any other key.
func Read(value any, keys func(*Reader)) error {
	table, ok := value.(Table)
	if !ok {
		return WrongType("a table", value)
	}
	r := &Reader{table: table}
	keys(r)
	if r.err != nil || r.found == len(table) {
		return r.err
	}
	known := Known(keys)
	unknown := slices.Min(slices.Collect(maps.Keys(Without(table, known...))))
	meant := spelling.Meant(unknown, known)
	extends := func(key string) bool { return len(unknown) > 2 && strings.HasPrefix(key, unknown) }
	if at := slices.IndexFunc(known, extends); meant == "" && at >= 0 {
		meant = known[at]
	}
	if meant != "" {
		return fmt.Errorf("unknown key %q; the nearest known key is %q", unknown, meant)
	}
	if r.Hint != nil {
		if hint := r.Hint(unknown, known); hint != "" {
			return fmt.Errorf("unknown key %q; %s", unknown, hint)
		}
	}
	return fmt.Errorf("unknown key %q", unknown)
}

// Key calls set with the value of a key.
func (r *Reader) Key(name string, set func(value any) error) {
	if r.table == nil {
		r.asked = append(r.asked, name)
	}
	value, ok := r.table[name]
	if !ok || r.err != nil {
		return
	}
	r.found++
	if err := set(value); err != nil {
		r.err = fmt.Errorf("%s: %w", name, err)
	}
}

// Field reads a key into a variable, with a function such as [Text].
func Field[T any](r *Reader, name string, into *T, convert func(value any) (T, error)) {
	r.Key(name, func(value any) (err error) {
		*into, err = convert(value)
		return err
	})
}

// Text converts a value that must be a string.
func Text(value any) (string, error) { return As[string](value, "a string") }

// Bool converts a value that must be a boolean.
func Bool(value any) (bool, error) { return As[bool](value, "true or false") }

// Int converts a value that must be an integer.
func Int(value any) (int64, error) { return As[int64](value, "a whole number") }

// As converts a value that must be a T, which the error describes as want.
func As[T string | bool | int64 | Table](value any, want string) (T, error) {
	typed, ok := value.(T)
	if !ok {
		return typed, WrongType(want, value)
	}
	return typed, nil
}

// List returns the items of a list. Any other value counts as a list of one.
func List(value any) []any {
	switch value := value.(type) {
	case []any:
		return value
	case []Table:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = item
		}
		return list
	}
	return []any{value}
}

// NonEmpty converts each item of a [List], which must have at least one.
func NonEmpty[T any](value any, convert func(item any) (T, error)) (converted []T, err error) {
	list := List(value)
	if len(list) == 0 {
		return nil, errors.New("the list is empty")
	}
	converted = make([]T, len(list))
	for i, item := range list {
		if converted[i], err = convert(item); err != nil {
			return nil, err
		}
	}
	return converted, nil
}

// Texts converts a string, or a list of at least one string.
func Texts[T ~string](value any) ([]T, error) {
	return NonEmpty(value, func(item any) (T, error) {
		text, err := Text(item)
		return T(text), err
	})
}

// Choices reads a key that takes one or more of the given strings.
func Choices[T ~string](r *Reader, name string, into *[]T, choices ...string) {
	r.Key(name, func(value any) (err error) {
		*into, err = Texts[T](value)
		for _, text := range *into {
			if !slices.Contains(choices, string(text)) {
				return fmt.Errorf("%q is not one of %s", text, strings.Join(choices, ", "))
			}
		}
		return err
	})
}

// Without returns a copy of a table that lacks the given keys.
func Without(table Table, keys ...string) Table {
	rest := maps.Clone(table)
	for _, key := range keys {
		delete(rest, key)
	}
	return rest
}

// Nearest returns the known word that a misspelt one is closest to.
func Nearest(word string, known []string) string {
	word = strings.ToLower(word[:min(len(word), 64)])
	distance := func(name string) int { return smetrics.WagnerFischer(word, strings.ToLower(name), 1, 1, 2) }
	return slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
}

// WrongType returns the error for a value that is not what want describes.
func WrongType(want string, value any) error {
	found := "a date"
	switch value.(type) {
	case string:
		found = "a string"
	case int64, float64:
		found = "a number"
	case bool:
		found = "a boolean"
	case Table:
		found = "a table"
	case []any, []Table:
		found = "a list"
	}
	return fmt.Errorf("expected %s, found %s", want, found)
}

const maxNesting = 24

// Parse decodes a TOML document. Its errors start with name, and with the line if that is known.
func Parse(name, data string) (Table, error) {
	if at := tooDeep(data); at >= 0 {
		line := 1 + strings.Count(data[:at], "\n")
		return nil, fmt.Errorf("%s:%d: nested more than %d levels deep", name, line, maxNesting)
	}
	var top Table
	if _, err := toml.Decode(strings.ReplaceAll(data, "\r\n", "\n"), &top); err != nil {
		if syntax, ok := errors.AsType[toml.ParseError](err); ok {
			return nil, fmt.Errorf("%s:%d: %s", name, syntax.Position.Line, syntax.Message)
		}
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return top, nil
}

// tooDeep returns the offset at which brackets or a dotted key nest too deeply, or -1.
// The decoder has no such limit, and takes gigabytes or overflows the stack without one.
func tooDeep(data string) int {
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
func stringEnd(data string, start int) int {
	quote := data[start]
	closing := data[start : start+1]
	if strings.HasPrefix(data[start+1:], closing+closing) {
		closing = data[start : start+3]
	}
	for i := start + len(closing); i < len(data); i++ {
		if data[i] == '\\' && quote == '"' {
			i++
		} else if strings.HasPrefix(data[i:], closing) {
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
