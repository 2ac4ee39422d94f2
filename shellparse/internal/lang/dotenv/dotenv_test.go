package dotenv

import (
	"reflect"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	long := strings.Repeat("Q", 60)
	for content, want := range map[string]File{
		"A=1\n\n# a comment\n#B=2\n#export C=3\n": {[]string{"A"}, true, true},
		"\uFEFFA=1\r\nB=2\r\n":                    {[]string{"A", "B"}, true, true},
		"export A=1\n":                            {[]string{"A"}, true, false},
		"A=\"two words\"\n":                       {[]string{"A"}, true, false},
		"KEY=\"first\nsecond\"\n":                 {[]string{"KEY"}, false, false},
		"KEY=first\n" + long + "==\n":             {[]string{"KEY", long}, false, true},
		"# the key is abc=def\n":                  {nil, false, true},
	} {
		if got := Parse(content); !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, want %+v", content, got, want)
		}
	}
}
