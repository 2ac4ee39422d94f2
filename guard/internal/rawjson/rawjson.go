// Package rawjson reads JSON objects without decoding their values, on top of jsontext.
//
// Hook payloads and MCP messages must mean the same to guard as to the program that acts on them.
// Decoding into a struct does not ensure that: encoding/json matches "Command" to a field named
// command, and hides repeated keys. This package reports every key exactly as it was sent.
package rawjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// newDecoder accepts what encoding/json accepts, and reads long strings several times faster.
func newDecoder(data []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(data),
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// Members calls visit for each member of the object in data, in order, including repeated keys.
// The values share data's memory. It fails unless data is exactly one object.
func Members(data []byte, visit func(key string, value json.RawMessage)) error {
	decoder := newDecoder(data)
	if first, err := decoder.ReadToken(); err != nil || first.Kind() != '{' {
		return errors.New("expected a JSON object")
	}
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return err
		} else if token.Kind() == '}' {
			break
		}
		key := token.String()
		value, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		end := int(decoder.InputOffset())
		visit(key, data[end-len(value):end:end])
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("expected nothing after the JSON object")
	}
	return nil
}

// String decodes a value, and reports whether it is a string.
func String(value json.RawMessage) (string, bool) {
	token, err := newDecoder(value).ReadToken()
	if err != nil || token.Kind() != '"' {
		return "", false
	}
	return token.String(), true
}

// CheckUniqueKeys fails if an object at any depth of value repeats a key, however the key is escaped.
func CheckUniqueKeys(value json.RawMessage) error {
	_, err := jsontext.NewDecoder(bytes.NewBuffer(value), jsontext.AllowInvalidUTF8(true)).ReadValue()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok && errors.Is(err, jsontext.ErrDuplicateName) {
		return fmt.Errorf("the key %q is repeated", syntax.JSONPointer.LastToken())
	}
	return err
}
