package cmdline

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/progent-guard/guard/shellparse/internal/process"
)

func TestSplit(t *testing.T) {
	for line, want := range map[string][]string{
		`"a b c" d e`:      {"a b c", "d", "e"},
		`"ab\"c" "\\" d`:   {`ab"c`, `\`, "d"},
		`a\\\b d"e f"g h`:  {`a\\\b`, "de fg", "h"},
		`a\\\"b c d`:       {`a\"b`, "c", "d"},
		`a\\\\"b c" d e`:   {`a\\b c`, "d", "e"},
		`a"b"" c d`:        {`ab" c d`},
		`"C:\a b\" /mir`:   {`C:\a b" /mir`},
		` "" 'a b'` + "\t": {"", "'a", "b'"},
	} {
		if got := process.Texts(Split(line)); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestSplitUndoesJoin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		args := make([]string, 1+random.IntN(3))
		for i := range args {
			for range random.IntN(6) {
				args[i] += string(`a \\""`[random.IntN(6)])
			}
		}
		if line := Join(process.Words(args...)); !slices.Equal(process.Texts(Split(line)), args) {
			t.Errorf("%q gives %s, and that %q", args, line, process.Texts(Split(line)))
		}
	}
}
