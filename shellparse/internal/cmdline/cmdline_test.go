package cmdline

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/progent-guard/guard/internal/need"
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
		args := randomArguments(random)
		if line := Join(process.Words(args...)); !slices.Equal(process.Texts(Split(line)), args) {
			t.Errorf("%q gives %s, and that %q", args, line, process.Texts(Split(line)))
		}
	}
}

// TestLegacyAgainstPowerShell has pwsh pass random arguments in the legacy way. Outside Windows too
// it writes a command line, which .NET splits again by Windows' rules.
func TestLegacyAgainstPowerShell(t *testing.T) {
	if testing.Short() {
		t.Skip("runs pwsh")
	}
	random, script := rand.New(rand.NewPCG(2, 0)), "$PSNativeCommandArgumentPassing = 'Legacy'\n"
	calls := make([][]string, 300)
	for i := range calls {
		calls[i] = randomArguments(random)
		script += "$a = @('" + strings.Join(calls[i], "','") + "'); printf '<%s>' start @a; printf '\\n'\n"
	}
	file := filepath.Join(t.TempDir(), "calls.ps1")
	if err := os.WriteFile(file, []byte(script), 0o644); err != nil {
		t.Fatal(err)
	}
	pwsh := exec.Command(need.Program(t, "pwsh"), "-NoProfile", "-File", file)
	pwsh.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off"}
	output, err := pwsh.Output()
	lines := strings.Split(string(output), "\n")
	if err != nil || len(lines) < len(calls) {
		t.Fatalf("pwsh printed %d lines: %v", len(lines), err)
	}
	for i, args := range calls {
		words := append([]string{"start"}, process.Texts(Legacy(process.Words(args...)))...)
		if got := "<" + strings.Join(words, "><") + ">"; got != lines[i] {
			t.Errorf("%q: got %s, and pwsh %s", args, got, lines[i])
		}
	}
}

func randomArguments(random *rand.Rand) []string {
	args := make([]string, 1+random.IntN(3))
	for i := range args {
		for range random.IntN(6) {
			args[i] += string(`a \\""`[random.IntN(6)])
		}
	}
	return args
}
