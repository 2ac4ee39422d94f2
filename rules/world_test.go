package rules

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse"
)

// A world is a scratch machine: root/home/project, with root/tmp as its temp folder.
type world struct {
	t                   testing.TB
	root, home, project string
	woken               []string
	listed              []string
	person              bool
}

func newWorld(t testing.TB, files ...string) *world {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	// The brackets would break a matcher that took the folder's name for a glob.
	w := &world{t: t, root: root, home: root + "/home", project: root + "/home/[pro] {jé}"}
	for _, file := range append(files, "README.md") {
		w.put(file, "")
	}
	return w
}

func within(path, dir string) bool { return fspath.Host().Within(path, dir) }

// abs reads ~/x as in the home folder, tmp:x as in the temp folder, and x as in the project.
func (w *world) abs(name string) string {
	if rest, ok := strings.CutPrefix(name, "~"); ok {
		return filepath.Join(w.home, rest)
	}
	if rest, ok := strings.CutPrefix(name, "tmp:"); ok {
		return filepath.Join(w.root, "tmp", rest)
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(w.project, name)
}

// put writes a file, or a symlink for "name -> target".
func (w *world) put(name, content string) {
	name, target, isLink := strings.Cut(name, " -> ")
	err := os.MkdirAll(filepath.Dir(w.abs(name)), 0o755)
	if err == nil && isLink {
		err = os.Symlink(w.abs(target), w.abs(name))
	} else if err == nil {
		err = os.WriteFile(w.abs(name), []byte(content), 0o644)
	}
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) Folders() Folders {
	return Folders{Project: w.project, Home: w.home, Config: w.home + "/.config", State: w.home + "/.local/state"}
}

func (w *world) Place(path string) Place {
	switch {
	case within(path, w.project):
		return Project
	case within(path, w.root+"/tmp"):
		return Temp
	case path == "/dev/sda":
		return Disk
	}
	return Outside
}

func (w *world) Loses(e shellparse.Effect) bool         { return within(w.abs("notes.txt"), e.Resolved) }
func (w *world) Ignored(dir string) bool                { return within(dir, w.abs("build")) }
func (w *world) Lstat(path string) (fs.FileInfo, error) { return os.Lstat(path) }
func (w *world) ByPerson() bool                         { return w.person }
func (w *world) Woken() []string                        { return w.woken }

func (w *world) ReadDir(path string) ([]fs.DirEntry, error) {
	w.listed = append(w.listed, path)
	return os.ReadDir(path)
}

func (w *world) Resolve(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	return filepath.Join(w.Resolve(filepath.Dir(path)), filepath.Base(path))
}

func (w *world) LayersAbove(path string) (layers []Layer, err error) {
	for dir := filepath.Dir(path); within(dir, w.root); dir = filepath.Dir(dir) {
		policy, err := Load(filepath.Join(dir, FileName))
		if err == nil {
			layers = append(layers, Layer{Policy: policy, Kind: Repository})
		} else if !os.IsNotExist(err) && !errors.Is(err, syscall.ENOTDIR) {
			return nil, err
		}
	}
	return layers, nil
}

func (w *world) layer(kind LayerKind, text string) Layer {
	w.t.Helper()
	policy, err := Parse(string(kind), w.project, []byte(text))
	if err != nil {
		w.t.Fatal(err)
	}
	return Layer{Policy: policy, Kind: kind}
}

// effect reads "KIND SUBJECT OPTION…". A run takes a command instead, in which $x is an unknown word,
// $@ a wild one, and ?x one that may be a flag's value. A call takes a tool and JSON.
// After " @ " come its circumstances.
func (w *world) effect(text string) shellparse.Effect {
	text, circumstances, _ := strings.Cut(text, " @ ")
	e := w.bareEffect(text)
	for option := range strings.FieldsSeq(circumstances) {
		switch name, value, _ := strings.Cut(option, "="); name {
		case "branch":
			e.Onto = strings.Split(value, ",")
		case "context", "namespace":
			e.Targets = append(e.Targets, shellparse.Target{Kind: name, Name: value, Production: value == "live"})
		case "script":
			e.Script = "build.sh"
		case "hook":
			e.Guessed = true
		default:
			e.Env = append(e.Env, option)
		}
	}
	return e
}

func (w *world) bareEffect(text string) shellparse.Effect {
	words := strings.Fields(text)
	e := shellparse.Effect{Kind: shellparse.Kind(words[0]), Dir: w.project}
	switch e.Kind {
	case shellparse.Run:
		e.Command = w.command(words[1:])
		return e
	case shellparse.Call:
		e.Tool, e.Args = words[1], []byte(strings.Join(words[2:], " "))
		return e
	case shellparse.Connect:
		e.Host = words[1]
	case shellparse.Opaque, shellparse.Discard:
		e.Does = []shellparse.Consequence{shellparse.Consequence(words[1])}
	case shellparse.Delete:
		e.Path = w.abs(words[1])
		e.Resolved = filepath.Join(w.Resolve(filepath.Dir(e.Path)), filepath.Base(e.Path))
	default:
		e.Path = w.abs(words[1])
		e.Resolved = w.Resolve(e.Path)
	}
	for _, option := range words[2:] {
		switch option, value, _ := strings.Cut(option, "="); option {
		case "tree", "somewhere":
			e.Reach = shellparse.Reach(option)
		case "to":
			e.To = w.abs(value)
		case "dir":
			e.Dir = w.abs(value)
		case "keeps":
			e.Keeps = true
		case "quiet":
			e.Quiet = true
		case "guessed":
			e.Guessed = true
		case "sends":
			e.Sends = true
		case "remote":
			e.Remote = "example.com"
		case "script":
			e.Script = "build.sh"
		default:
			w.t.Fatalf("unknown option %q", option)
		}
	}
	return e
}

func (w *world) command(argv []string) *shellparse.Command {
	c := &shellparse.Command{Argv: argv, Program: filepath.Base(argv[0]), OnPath: !strings.Contains(argv[0], "/")}
	if !c.OnPath {
		c.File = w.abs(argv[0])
	}
	for _, arg := range argv[1:] {
		if flag, ok := strings.CutPrefix(arg, "--"); ok {
			name, value, _ := strings.Cut(flag, "=")
			c.Flags = append(c.Flags, shellparse.Flag{Names: []string{name[:1], name}, Value: value,
				Unknown: value == "$x"})
			continue
		}
		word := shellparse.Word{Unknown: arg[0] == '$', Wild: arg == "$@"}
		word.Text, word.MaybeValue = strings.CutPrefix(arg, "?")
		if arg == "i" {
			word.Aliases = []string{"install"}
		}
		c.Words = append(c.Words, word)
	}
	return c
}

// judge takes the effects of an action, separated by semicolons.
func (w *world) judge(stack Stack, action string) Judgement {
	w.t.Helper()
	var effects []shellparse.Effect
	for text := range strings.SplitSeq(action, ";") {
		effects = append(effects, w.effect(text))
	}
	judgement, err := stack.Judge(w, effects)
	if err != nil {
		w.t.Fatal(err)
	}
	return judgement
}

// check takes lines of "ACTION => DECISION [RULE]", which are about the action's first effect.
func (w *world) check(stack Stack, cases string) {
	w.t.Helper()
	for line := range strings.Lines(strings.TrimSpace(cases)) {
		action, want, _ := strings.Cut(strings.TrimSpace(line), " => ")
		result := w.judge(stack, action).Results[0]
		got := result.Decision.String()
		if strings.Contains(want, " ") {
			got += " " + result.Rule
		}
		if got != want {
			w.t.Errorf("%s: got %s by %q on %q, want %s", action, result.Decision, result.Rule, result.Path, want)
		}
	}
}
