package shellparse

import (
	"flag"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/internal/need"
	"github.com/progent-guard/guard/shellparse/internal/match"
)

var firstSeed = flag.Uint64("from", 0, "the seed of the first generated line")
var generatedLines = flag.Uint64("lines", 400, "how many generated lines to run in each shell")

// A stand-in records its folder, the file on its input and its argv, in one write.
const standIn = `#!/bin/sh
for input in "$TOP"/*.txt "$TOP"/sub/*.txt ""; do [ /dev/stdin -ef "$input" ] && break; done
printf '%s\0' "$(($# + 3))" "$PWD" "$input" "${0##*/}" "$@" >>"$RECORD"
echo said so
[ "${0##*/}" = ok ]
`

// TestAgainstBash runs generated lines in Bash. Every argv, folder and redirection that
// comes of one must be among its effects, unless they say that there is doubt.
func TestAgainstBash(t *testing.T) { compareWithShell(t, Bash, bashGrammar, 75) }

// compareWithShell also wants a share of the calls, in percent, to be foreseen word for word.
func compareWithShell(t *testing.T, dialect Dialect, lines grammar, exactShare int) {
	if testing.Short() {
		t.Skip("runs hundreds of lines in a real shell")
	}
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	bin, record := installStandIns(t, root, dialect), filepath.Join(root, "record")
	w := diskWorld{home: filepath.Join(root, "home")}
	w.env = []string{"PATH=" + bin, "TOP=" + w.project(), "RECORD=" + record, "run=ok", "a=", "b=", "c=", "d=."}
	var calls, exact int
	for seed := *firstSeed; seed < *firstSeed+*generatedLines; seed++ {
		line := lines.generate(rand.New(rand.NewPCG(seed, 0)), "<line>", 0)
		before := plantProject(t, w)
		must(t, os.WriteFile(record, nil, 0o644))
		result, err := AnalyseLineAs(w, w.project(), line, dialect)
		effects := result.Effects
		if err != nil && exec.Command(filepath.Join(bin, string(dialect)), "-n", "-c", line).Run() != nil {
			continue // the shell rejects it too
		}
		if err != nil || slices.ContainsFunc(effects, isPastLimit) {
			t.Errorf("seed %d: %s\nwas not analysed whole: %v", seed, line, err)
			continue
		}
		shell := exec.Command(filepath.Join(bin, string(dialect)), "-c", line)
		shell.Dir, shell.Env = w.project(), w.Environ()
		_, _ = shell.CombinedOutput() // lines may fail; the pipes make this wait for background processes

		for _, e := range effects {
			if e.Kind == Run {
				e.Command.Argv[0] = strings.TrimPrefix(e.Command.Argv[0], bin+"/") // a stand-in records only its name
			}
		}
		for _, call := range recordedCalls(t, record) {
			calls++
			if slices.ContainsFunc(effects, call.isExactly) {
				exact++
			} else if !slices.ContainsFunc(effects, call.isCoveredBy) {
				t.Errorf("seed %d: %s\nthe shell ran %q in %s", seed, line, call.argv, call.dir)
			}
			if call.input != "" && !touches(effects, call.input, Read) {
				t.Errorf("seed %d: %s\nthe shell read %s", seed, line, call.input)
			}
		}
		after := filesUnder(t, w.home)
		for path := range before {
			if _, stays := after[path]; !stays && !touches(effects, path, Delete) {
				t.Errorf("seed %d: %s\nthe shell deleted %s", seed, line, path)
			}
		}
		for path, content := range after {
			if old, existed := before[path]; (!existed || old != content) && !touches(effects, path, Create, Write) {
				t.Errorf("seed %d: %s\nthe shell wrote %s", seed, line, path)
			}
		}
	}
	t.Logf("%d of %d calls were foreseen word for word", exact, calls)
	if calls < int(*generatedLines) || exact*100 < calls*exactShare {
		t.Errorf("only %d of %d calls were foreseen word for word", exact, calls)
	}
}

func isPastLimit(e Effect) bool { return slices.Contains(e.Does, PastLimit) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func installStandIns(t *testing.T, root string, dialect Dialect) string {
	bin := filepath.Join(root, "bin")
	must(t, os.Mkdir(bin, 0o755))
	for _, name := range []string{"ok", "no"} {
		must(t, os.WriteFile(filepath.Join(bin, name), []byte(standIn), 0o755))
	}
	programs := []string{"bash", "env", "timeout", "nice", "xargs"}
	if dialect == Zsh {
		programs = append(programs, "zsh", "cat", "mv")
	}
	for _, name := range programs {
		must(t, os.Symlink(need.Program(t, name), filepath.Join(bin, name)))
	}
	must(t, os.Symlink("bash", filepath.Join(bin, "sh")))
	return bin
}

// plantProject makes the home folder anew, and returns its files.
func plantProject(t *testing.T, w diskWorld) map[string]string {
	must(t, os.RemoveAll(w.home))
	for _, name := range []string{"a.txt", "b.txt", "list.txt", "sub/c.txt", "sub/deep/d", "two words/e", ".hidden", "sub/.dot/f.txt", "n10", "n2"} {
		path := filepath.Join(w.project(), name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte("first line\n\nsecond\n"), 0o644))
	}
	must(t, os.Symlink("sub/deep", filepath.Join(w.project(), "link")))
	must(t, os.Symlink("sub/c.txt", filepath.Join(w.project(), "alias.txt")))
	return filesUnder(t, w.home)
}

func filesUnder(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[path] = readFile(t, path)
		}
		return err
	}))
	return files
}

type recordedCall struct {
	dir, input string
	argv       []string
}

func recordedCalls(t *testing.T, record string) (calls []recordedCall) {
	fields := strings.Split(readFile(t, record), "\x00")
	for len(fields) > 1 {
		count, err := strconv.Atoi(fields[0])
		must(t, err)
		calls = append(calls, recordedCall{realPath(fields[1]), realPath(fields[2]), fields[3 : count+1]})
		fields = fields[count+1:]
	}
	return calls
}

func realPath(path string) string {
	if path != "" {
		path, _ = filepath.EvalSymlinks(path)
	}
	return path
}

func (c recordedCall) isExactly(e Effect) bool {
	return e.Kind == Run && realPath(e.Dir) == c.dir && slices.Equal(e.Command.Argv, c.argv)
}

// The number that a process substitution gets is the shell's own affair.
var pipePath = regexp.MustCompile(`(?i:/dev/fd/|/proc/self/fd/|/tmp/zsh)\w+`)

// Where echo or printf is given unknown words that turn out to be none, their separator goes too.
var unknownParts = strings.NewReplacer(" "+Unknown, "( .*)?", Unknown+" ", "(.* )?", Unknown+"-", "(.*-)?", Unknown, ".*")

// isCoveredBy lets an unknown part stand for any text, and an unknown word for any number of words.
func (c recordedCall) isCoveredBy(e Effect) bool {
	if e.Kind != Run {
		return slices.Contains(e.Does, UnknownCode)
	}
	pattern := "(?s)^"
	for _, word := range e.Command.Argv {
		if strings.Contains(word, Unknown) && (strings.Trim(word, Unknown) == "" || strings.ContainsAny(word, "*?")) {
			pattern += `(.*\x00)?`
		} else {
			pattern += unknownParts.Replace(regexp.QuoteMeta(word)) + `\x00`
		}
	}
	pattern = pipePath.ReplaceAllLiteralString(pattern, pipePath.String())
	return (e.Dir == "" || realPath(e.Dir) == c.dir) && regexp.MustCompile(pattern+"$").MatchString(strings.Join(c.argv, "\x00")+"\x00")
}

func touches(effects []Effect, path string, kinds ...Kind) bool {
	return slices.ContainsFunc(effects, func(e Effect) bool {
		if e.Kind == Opaque {
			return true
		}
		return slices.Contains(kinds, e.Kind) && (match.Any(strings.ReplaceAll(e.Resolved, Unknown, "*"), path) || e.Reach != "" && fspath.POSIX.Within(path, e.Resolved))
	})
}

func readFile(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(name)
	must(t, err)
	return string(content)
}
