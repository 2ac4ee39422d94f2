package dotenv

import (
	"reflect"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	long := strings.Repeat("Q", 60)
	for content, want := range map[string]File{
		"A=1\n\n# a comment\n#B=2\n#export C=3\n": {[]string{"A"}, nil, true, true},
		"\uFEFFA=1\r\nB=2\r\n":                    {[]string{"A", "B"}, nil, true, true},
		"export A=1\n":                            {[]string{"A"}, nil, true, false},
		"A=\"two words\"\n":                       {[]string{"A"}, nil, true, false},
		"KEY=\"first\nsecond\"\n":                 {[]string{"KEY"}, nil, false, false},
		"KEY=first\n" + long + "==\n":             {[]string{"KEY", long}, nil, false, true},
		"# the key is abc=def\n":                  {nil, nil, false, true},
	} {
		got := Parse(content)
		if got.Values = nil; !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, want %+v", content, got, want)
		}
	}
}

func TestValues(t *testing.T) {
	got := Parse("A=old\nexport A=db # main\nB=\"x://${A}/$C\"\nD='$A'\n").Values
	if want := map[string]string{"A": "db", "B": "x://db/$C", "D": "$A"}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
