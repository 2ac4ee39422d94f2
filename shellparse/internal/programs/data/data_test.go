package data

import (
	"strings"
	"testing"
)

func TestMistakesAreReported(t *testing.T) {
	for content, want := range map[string]string{
		`a.flags = "--pidfile=default"`:                        `unknown role "default"`,
		`a.operands = "read wirte..."`:                         `unknown role "wirte"`,
		`a.when = [{ if = "-x", effects = "remove=." }]`:       `unknown role "remove"`,
		`a.flags = "-e=code"`:                                  `cannot have the language ""`,
		`a.flags = "-e=sql:oracle"`:                            `cannot have the language "oracle"`,
		`a.stdin = "read"`:                                     `stdin: unknown role "read"`,
		`a.does = "destroy-clouds"`:                            `unknown consequence`,
		`a.prints = "names"`:                                   `unknown output`,
		`a.style = "gnu"`:                                      `unknown style`,
		`a.language = "cobol"`:                                 `unknown language`,
		`a.operand = "read"`:                                   `unknown key`,
		"[a]\n[\"b|a\"]":                                       `a is described twice`,
		"[a]\n[b]\n[\"a sub\"]":                                `must follow the section of a`,
		"[a]\nlike = \"b\"":                                    `which is not described`,
		"[a]\n[\"a sub\"]\nflags = \"-f=load\"\n[\"a sub|s\"]": `described twice`,
	} {
		if rest, dotted := strings.CutPrefix(content, "a."); dotted {
			content = "[a]\n" + rest
		}
		descriptions, err := Decode(content)
		if err == nil {
			_, err = Compile(descriptions)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got: %v\nwant: %s", content, err, want)
		}
	}
}
