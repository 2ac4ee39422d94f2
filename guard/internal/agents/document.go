package agents

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"
)

// A document is a JSON settings file that is edited as text, so that its order, layout,
// comments, line ends and byte order mark stay as they are.
type document struct {
	bom, text string
	root      hujson.Value
}

// A node is a value in a document, valid until the next edit. nil is a missing value.
type node = *hujson.Value

const blanks = " \t\r\n"

func parseDocument(data []byte) (*document, error) {
	if !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return nil, errors.New("it is not UTF-8 text")
	}
	text := strings.TrimPrefix(string(data), byteOrderMark)
	d := &document{bom: string(data[:len(data)-len(text)])}
	if strings.Trim(text, blanks) == "" {
		text = "{}\n"
	}
	if err := d.set(text); err != nil {
		return nil, fmt.Errorf("it is not JSON: %s", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	if d.root.Value.Kind() != '{' {
		return nil, errors.New("it does not hold a JSON object")
	}
	return d, nil
}

func (d *document) set(text string) (err error) {
	d.text = text
	// hujson needs a line end after a final comment.
	d.root, err = hujson.Parse([]byte(text + "\n"))
	return err
}

func (d *document) bytes() []byte { return []byte(d.bom + d.text) }

// member returns the last value under a key, as the agents do.
func member(of node, key string) node {
	if of == nil {
		return nil
	}
	if o, ok := of.Value.(*hujson.Object); ok {
		for i := range slices.Backward(o.Members) {
			if o.Members[i].Name.Value.(hujson.Literal).String() == key {
				return &o.Members[i].Value
			}
		}
	}
	return nil
}

// plain returns an object as standard JSON, and nil for any other value.
func plain(of node) object {
	if of == nil {
		return nil
	}
	value := of.Clone()
	value.Minimize()
	o, _ := parseObject(value.Pack())
	return o
}

// An item is an array's element or an object's member.
type item struct {
	value node
	// start is the offset of the element, or of the member's name. comma is that of the following comma, or 0.
	start, comma int
}

func (d *document) items(of node) []item {
	if of == nil {
		return nil
	}
	var items []item
	add := func(start int, value node) {
		comma := value.EndOffset + len(value.AfterExtra)
		if d.text[comma] != ',' {
			comma = 0
		}
		items = append(items, item{value, start, comma})
	}
	switch v := of.Value.(type) {
	case *hujson.Object:
		for i := range v.Members {
			add(v.Members[i].Name.StartOffset, &v.Members[i].Value)
		}
	case *hujson.Array:
		for i := range v.Elements {
			add(v.Elements[i].StartOffset, &v.Elements[i])
		}
	}
	return items
}

// indentAt returns the indentation of the line that contains offset.
func (d *document) indentAt(offset int) string {
	line := d.text[strings.LastIndexByte(d.text[:offset], '\n')+1:]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// add appends a value to an array or, with a key, to an object, laid out like its neighbours.
func (d *document) add(to node, key string, value json.RawMessage) error {
	newline, step, outer := "\n", "  ", d.indentAt(to.StartOffset)
	if strings.Contains(d.text, "\r\n") {
		newline = "\r\n"
	}
	if top := d.items(&d.root); len(top) > 0 && d.indentAt(top[0].start) != "" {
		step = d.indentAt(top[0].start)
	}
	items, closer := d.items(to), to.EndOffset-1
	at := len(strings.TrimRight(d.text[:closer], blanks))
	var entry bytes.Buffer
	label, rest := textIf(key != "", string(encode(key))+": "), d.text[at:]
	if len(items) > 0 && !strings.Contains(d.text[to.StartOffset:closer], "\n") {
		entry.WriteString(" " + label + string(value))
	} else {
		entry.WriteString("\n" + outer + step + label)
		if err := json.Indent(&entry, value, outer+step, step); err != nil {
			return err
		}
		if len(items) == 0 {
			rest = newline + outer + d.text[closer:]
		}
	}
	head := d.text[:at]
	if n := len(items); n > 0 && items[n-1].comma == 0 {
		end := items[n-1].value.EndOffset
		head = head[:end] + "," + head[end:]
	} else if n > 0 {
		entry.WriteByte(',')
	}
	return d.set(head + strings.ReplaceAll(entry.String(), "\n", newline) + rest)
}

// remove is the reverse of add. It keeps the comments around the item.
func (d *document) remove(from, value node) error {
	items := d.items(from)
	i := slices.IndexFunc(items, func(it item) bool { return it.value == value })
	head, tail := d.text[:items[i].start], d.text[value.EndOffset:]
	if comma := items[i].comma; comma != 0 {
		tail = d.text[value.EndOffset:comma] + d.text[comma+1:]
	} else if i > 0 {
		head = head[:items[i-1].comma] + head[items[i-1].comma+1:]
	}
	// Keep the line end before the item if it may terminate a comment.
	trimmed := strings.TrimRight(head, blanks)
	switch rest := strings.TrimLeft(tail, blanks); {
	case len(items) == 1 && len(trimmed) == from.StartOffset+1 && len(rest) == len(d.text)-from.EndOffset+1:
		head, tail = trimmed, rest
	case strings.HasPrefix(strings.TrimLeft(tail, " \t\r"), "\n") || !strings.Contains(head[len(trimmed):], "\n"):
		head = trimmed
	}
	return d.set(head + tail)
}
