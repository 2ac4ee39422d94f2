package bash

import (
	"math/rand/v2"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"
)

// TestRepairsEndOnAnyText joins pieces of syntax at random. A repair must not panic, nor touch code that parses.
func TestRepairsEndOnAnyText(t *testing.T) {
	pieces := strings.Split("${ } $( ) (( )) $[ [ ] [[ ]] ` ' \" \\ << <<- E \n \n ; a . = =( ! if else { for let function time $ \xe9 \r \t", " ")
	pieces = append(pieces, " ", " ", " ")
	for seed := range uint64(4000) {
		random, code := rand.New(rand.NewPCG(seed, 0)), ""
		for range 1 + random.IntN(12) {
			code += pieces[random.IntN(len(pieces))]
		}
		masked := maskBytes(code)
		if unmask(masked) != code {
			t.Fatalf("masking changed %q", code)
		}
		for _, language := range []syntax.LangVariant{syntax.LangBash, syntax.LangZsh} {
			better := repaired(language, masked)
			if _, fault := parseStatements(language, masked); fault == nil && better != masked {
				t.Fatalf("%q became %q in %s", code, better, language)
			}
		}
	}
}
