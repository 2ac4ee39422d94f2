// Package generated helps generators write values as Go source, and lets tests check that generated files are current.
package generated

import (
	"flag"
	"fmt"
	"go/format"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite generated files")

// Check fails unless file has the given content. With -update, it writes the file first.
func Check(t *testing.T, file, content string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(file, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(file); err != nil || string(got) != content {
		t.Errorf("%s is out of date (%v); run: go generate ./...", file, err)
	}
}

// Format formats Go source, and marks it as generated from the files in dir.
func Format(dir, source string) (string, error) {
	header := "// Code generated from " + dir + "/*.toml by go generate. DO NOT EDIT.\n\n"
	formatted, err := format.Source([]byte(header + source))
	return string(formatted), err
}

// A Writer writes values as Go literals. The linker lays those out, so they cost nothing at start-up.
type Writer struct {
	// Package is the one in which the literals will stand.
	Package string
	// Omit names the fields to leave out, as "type.field".
	Omit []string
	// Width, if set, is the length beyond which a struct or slice is written with one element to a line.
	Width int
	// Constant, if set, returns the name of the constant to write for a value, or "" if there is none.
	Constant func(reflect.Value) string
}

// Literal writes a value that is made of structs, slices, pointers and scalars, and has no cycle.
func (w Writer) Literal(value reflect.Value) string {
	switch value.Kind() {
	case reflect.Pointer:
		return "&" + w.Literal(value.Elem())
	case reflect.Struct, reflect.Slice:
		return strings.ReplaceAll(value.Type().String(), w.Package+".", "") + w.untyped(value)
	}
	return w.untyped(value)
}

// untyped writes a value as an element of a slice, where Go infers its type.
func (w Writer) untyped(value reflect.Value) string {
	if w.Constant != nil {
		if name := w.Constant(value); name != "" {
			return name
		}
	}
	var parts []string
	switch value.Kind() {
	case reflect.Pointer:
		return "\n" + w.untyped(value.Elem())
	case reflect.Slice:
		for _, element := range value.Seq2() {
			parts = append(parts, w.untyped(element))
		}
	case reflect.Struct:
		for field, content := range value.Fields() {
			if !content.IsZero() && !slices.Contains(w.Omit, value.Type().Name()+"."+field.Name) {
				parts = append(parts, field.Name+": "+w.Literal(content))
			}
		}
	case reflect.String:
		return fmt.Sprintf("%q", value.String())
	case reflect.Bool:
		return fmt.Sprint(value.Bool())
	default:
		return fmt.Sprint(value.Int())
	}
	line := "{" + strings.Join(parts, ", ") + "}"
	if w.Width == 0 || len(line) <= w.Width {
		return line
	}
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	return "{\n" + strings.Join(parts, ",\n") + ",\n}"
}
