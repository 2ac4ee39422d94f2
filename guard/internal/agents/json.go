package agents

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/progent-guard/guard/guard/internal/rawjson"
)

const byteOrderMark = "\ufeff"

// An object is a JSON object. Unlike a struct, it distinguishes "command" from "Command", as the agents do.
type object map[string]json.RawMessage

// parseObject splits a JSON object. Of a repeated key it keeps the last value, as the agents do.
func parseObject(data []byte) (object, error) {
	o := object{}
	if err := rawjson.Members(data, func(key string, value json.RawMessage) { o[key] = value }); err != nil {
		return nil, err
	}
	return o, nil
}

// leadingMembers returns the members of an object that is cut short. The one that is cut has the value true.
func leadingMembers(data []byte) object {
	o, decoder := object{}, json.NewDecoder(bytes.NewReader(data))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return o
	}
	for {
		token, _ := decoder.Token()
		key, ok := token.(string)
		if !ok {
			return o
		}
		var value json.RawMessage
		if decoder.Decode(&value) != nil {
			o[key] = encode(true)
			return o
		}
		o[key] = value
	}
}

func (o object) has(key string) bool {
	return len(o[key]) > 0 && string(o[key]) != "null"
}

// optional returns a string member, or "" if the key is missing. Any other type is an error.
func (o object) optional(key string) (string, error) {
	text, ok := rawjson.String(o[key])
	if !ok && o.has(key) {
		return "", fmt.Errorf("%s is not a string", key)
	}
	return text, nil
}

func (o object) required(key string) (string, error) {
	text, err := o.optional(key)
	if err == nil && text == "" {
		err = fmt.Errorf("%s is missing", key)
	}
	return text, err
}

// text, list and child are lenient: a value of the wrong type counts as missing. Use them only for members that
// refine a call, not for those that define it.
func (o object) text(key string) string {
	text, _ := o.optional(key)
	return text
}

// list also accepts a single string.
func (o object) list(key string) []string {
	var texts []string
	if text := o.text(key); text != "" {
		return []string{text}
	} else if json.Unmarshal(o[key], &texts) != nil {
		return nil
	}
	return texts
}

func (o object) child(key string) object {
	child, _ := parseObject(o[key])
	return child
}

// items returns the items of a list, or else the member itself.
func (o object) items(key string) (items []json.RawMessage) {
	if o.has(key) && (o[key][0] != '[' || json.Unmarshal(o[key], &items) != nil) {
		return []json.RawMessage{o[key]}
	}
	return items
}

// children returns those of the items that are objects.
func (o object) children(key string) (found []object) {
	for _, item := range o.items(key) {
		if child, err := parseObject(item); err == nil {
			found = append(found, child)
		}
	}
	return found
}

// first returns the value of the first key that is present: a string's text, or else its JSON.
func (o object) first(keys ...string) string {
	if i := slices.IndexFunc(keys, o.has); i >= 0 {
		return cmp.Or(o.text(keys[i]), string(o[keys[i]]))
	}
	return ""
}

func (o object) isTrue(key string) bool { return string(o[key]) == "true" }

// rewritten returns the tool's arguments with the command replaced, or nil if the reply does not replace it.
func (c *Call) rewritten(reply Reply) object {
	if reply.Command == "" {
		return nil
	}
	input := object{}
	maps.Copy(input, c.input)
	input[c.Agent.commandKey] = encode(reply.Command)
	return input
}

// encode returns value as JSON. It panics if the type cannot be encoded.
func encode[T any](value T) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}
