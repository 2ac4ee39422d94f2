package audit

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// filled returns a struct in which every string is text.
func filled[T Entry | Observation](text string) (value T) {
	for _, field := range reflect.ValueOf(&value).Elem().Fields() {
		if field.Kind() == reflect.String {
			field.SetString(text)
		}
	}
	return value
}

func TestLineIsWhatTheTagsDescribe(t *testing.T) {
	entries := []Entry{{}, {Observed: &Observation{}, Secrets: []string{}}}
	for _, text := range []string{"a && <b>", "\"\\ \n\r\t\b\f\x00\x1b\x7f", "é 😀 \u2028 \u2029"} {
		entry := filled[Entry](text)
		entry.Version, entry.Time, entry.Args = version, time.UnixMilli(1767225600120).UTC(), json.RawMessage(`{"a":[1]}`)
		entry.Observed, entry.Secrets = new(filled[Observation](text)), []string{text, "B"}
		for field, value := range reflect.ValueOf(entry).Fields() {
			if value.IsZero() {
				t.Fatalf("this test does not set %s", field.Name)
			}
		}
		entries = append(entries, entry)
	}
	for _, entry := range entries {
		var want bytes.Buffer
		encoder := json.NewEncoder(&want)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(entry); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want.String(), string(entry.line())); diff != "" {
			t.Error(diff)
		}
	}
}

func TestLineReplacesInvalidText(t *testing.T) {
	if line := (Entry{Action: "a \xff"}).line(); !bytes.Contains(line, []byte("\"a \ufffd\"")) {
		t.Errorf("got %s", line)
	}
}
