package rawjson

import (
	"encoding/json"
	"fmt"
	"testing"
)

func TestMembersKeepsOrderCaseAndRepeats(t *testing.T) {
	var got string
	err := Members([]byte(` {"b": 1.50, "B": [ ], "\u0062": "x"} `), func(key string, value json.RawMessage) {
		got += fmt.Sprintf("%s=%s;", key, value)
	})
	if want := `b=1.50;B=[ ];b="x";`; got != want || err != nil {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestCheckUniqueKeys(t *testing.T) {
	for text, repeated := range map[string]string{
		`{"a":1,"a":2}`:                       "a",
		`{"x":[0,{"a/~b":1,"a\/~\u0062":2}]}`: "a/~b",
		`{"\ud800":1,"\udc00":2}`:             "\ufffd", // most decoders replace both lone surrogates with this
	} {
		want := fmt.Sprintf("the key %q is repeated", repeated)
		if err := CheckUniqueKeys([]byte(text)); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
	for _, text := range []string{`{"a":1,"A":2}`, `{"a":{"a":1},"b":[{"a":1},{"a":1}]}`, `{"a":"\ud800","n":1e999}`} {
		if err := CheckUniqueKeys([]byte(text)); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
}
