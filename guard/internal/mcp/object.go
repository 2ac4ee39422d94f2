package mcp

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/rawjson"
)

// An object is a JSON object that keeps its members' order and raw values. Keys are matched exactly.
type object []member

type member struct {
	key   string
	value json.RawMessage
}

// parseObject splits valid JSON into its members, repeated ones included.
func parseObject(raw []byte) (object, error) {
	var o object
	add := func(key string, value json.RawMessage) { o = append(o, member{key, value}) }
	if err := rawjson.Members(raw, add); err != nil {
		return nil, err
	}
	return o, nil
}

func (o object) get(key string) json.RawMessage {
	for _, m := range o {
		if m.key == key {
			return m.value
		}
	}
	return nil
}

// text returns a member that is a string, or else "".
func (o object) text(key string) string {
	text, _ := rawjson.String(o.get(key))
	return text
}

// child returns a member that is an object, or else an empty one.
func (o object) child(key string) object {
	child, _ := parseObject(o.get(key))
	return child
}

// with returns a copy in which key has the value. A nil value removes the key.
func (o object) with(key string, value json.RawMessage) object {
	changed := slices.Clone(o)
	switch i := slices.IndexFunc(o, func(m member) bool { return m.key == key }); {
	case i >= 0 && value == nil:
		return slices.Delete(changed, i, i+1)
	case i >= 0:
		changed[i].value = value
	case value != nil:
		changed = append(changed, member{key, value})
	}
	return changed
}

func (o object) json() json.RawMessage {
	out := []byte{'{'}
	for i, m := range o {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(append(out, quote(m.key)...), ':'), m.value...)
	}
	return append(out, '}')
}

// checkExactKeys fails if one of the keys is repeated, or appears in a different case. Of two equal keys, some
// servers use the first and some the last, and some accept "Name" for "name".
func (o object) checkExactKeys(keys ...string) error {
	for _, key := range keys {
		seen := false
		for _, m := range o {
			switch {
			case !strings.EqualFold(m.key, key):
			case m.key != key:
				return fmt.Errorf("the key %q could be taken for %q", m.key, key)
			case seen:
				return fmt.Errorf("the key %q is repeated", key)
			default:
				seen = true
			}
		}
	}
	return nil
}

func quote(text string) json.RawMessage {
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}

func array(items ...json.RawMessage) json.RawMessage {
	out := []byte{'['}
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, item...)
	}
	return append(out, ']')
}
