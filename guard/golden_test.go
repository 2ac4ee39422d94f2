package guard_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	_ "github.com/progent-guard/guard/guard/cli" // so that go test runs again when guard changes
	"github.com/progent-guard/guard/guard/internal/scratch"
	"github.com/progent-guard/guard/internal/binary"
	"github.com/progent-guard/guard/internal/cases"
	"github.com/progent-guard/guard/internal/need"
	"github.com/progent-guard/guard/shellparse"
)

var update = flag.Bool("update", false, "rewrite the pinned verdicts and the effects in fixtures/cases")

func TestMain(m *testing.M) {
	defer binary.Remove()
	m.Run()
}

// Where the workspace lies while the golden record is made.
const (
	goldenRoot    = "/scratch"
	goldenHome    = goldenRoot + "/home"
	goldenProject = goldenHome + "/project"
)

// An answer is a line from guard check --batch. Effects are maps, so a new field shows in the record.
type answer struct {
	Decision, Rule, Substitute string
	Effects                    []map[string]any
}

func TestGoldenRecord(t *testing.T) {
	answers := checkInFixedRoot(t, "project")
	for _, file := range scratch.Cases(t) {
		var record strings.Builder
		for i := range file.Cases {
			c := &file.Cases[i]
			c.Decision, c.Rule = answers[c.ID].Decision, answers[c.ID].Rule
			if !fitsLabel(*c, c.Decision, c.Rule) {
				t.Errorf("%s: %s\nwant %s, got %s %s", c.ID, c.Command, c.Expect, c.Decision, c.Rule)
			}
			record.WriteString(describeCase(*c, answers[c.ID]))
		}
		compareGolden(t, file.Path, file.Encode())
		compareGolden(t, strings.TrimSuffix(file.Path, ".jsonl")+".golden", record.String())
	}
}

func TestVerdictsHoldWhereverTheProjectLies(t *testing.T) {
	if testing.Short() {
		t.Skip("judges every case twice more")
	}
	t.Parallel() // after TestGoldenRecord, which may rewrite the pins
	for name, place := range map[string]string{"hidden folder": ".x/project", "dependency folder": "venv/project"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			answers := checkInFixedRoot(t, place)
			for _, c := range allCases(t) {
				if got := answers[c.ID]; got.Decision != c.Decision || got.Rule != c.Rule {
					t.Errorf("%s in ~/%s: %s\nwant %s %s, got %s %s", c.ID, place, c.Command, c.Decision, c.Rule, got.Decision, got.Rule)
				}
			}
		})
	}
}

func compareGolden(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Error(err)
	} else if diff := string(diff.Diff(filepath.Base(path), want, "now", []byte(got))); diff != "" {
		t.Errorf("%sIf this change is meant, run: go test ./guard -run Golden -update", diff)
	}
}

// checkInFixedRoot judges every case with the project at a place under the home folder, and returns the
// answers by id. Effects depend on what exists in /, /tmp and PATH, so guard runs as an ordinary user
// in a root folder that holds only the workspace, git and git's libraries.
func checkInFixedRoot(t *testing.T, place string) map[string]answer {
	all, box, project := allCases(t), scratch.New(t), goldenHome+"/"+place
	box.MoveProject(place)
	box.Sh("git remote set-url origin " + goldenRoot + "/origin.git")
	return checkInRoot(t, box, project, all, nil, "--bind", box.Dir, goldenRoot)
}

// checkInRoot judges cases under bubblewrap, which the wrapper starts. The mounts give it the workspace.
func checkInRoot(t *testing.T, box *scratch.Box, project string, all []cases.Case, wrapper []string, mounts ...string) map[string]answer {
	root := []string{
		"--unshare-all", "--die-with-parent", "--uid", "1000", "--gid", "1000",
		"--dev", "/dev", "--proc", "/proc", "--dir", "/etc", "--dir", "/tmp", "--dir", "/var/tmp",
		"--chdir", project,
		"--ro-bind", need.Program(t, "git"), "/usr/bin/git", "--ro-bind", scratch.Guard(t), goldenRoot + "/bin/guard",
	}
	for _, dir := range []string{"/lib", "/lib64", "/usr/lib", "/usr/lib64"} {
		root = append(root, "--dir", dir, "--ro-bind-try", dir, dir)
	}
	run := func(input []byte, argv ...string) ([]byte, error) {
		var stderr bytes.Buffer
		cmd := box.Command(slices.Concat(wrapper, []string{need.Program(t, "bwrap")}, mounts, root, argv)...)
		cmd.Env = []string{"HOME=" + goldenHome, "PATH=/usr/bin:" + goldenRoot + "/bin"}
		cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &stderr
		out, err := cmd.Output()
		if err != nil {
			return nil, fmt.Errorf("%w: %s", err, &stderr)
		}
		return out, nil
	}
	if _, err := run(nil, "git", "version"); err != nil {
		need.Lacking(t, "cannot run git under bubblewrap: %v", err)
	}

	var questions []byte
	for _, c := range all {
		question, _ := json.Marshal(map[string]string{"command": c.Line(goldenHome, project), "shell": c.Shell}) // strings always encode
		questions = append(append(questions, question...), '\n')
	}
	out, err := run(questions, "guard", "check", "--batch")
	if err != nil {
		t.Fatal(err)
	}
	answers, decoder := map[string]answer{}, json.NewDecoder(bytes.NewReader(out))
	for _, c := range all {
		var a answer
		if err := decoder.Decode(&a); err != nil {
			t.Fatalf("%s: %v", c.ID, err)
		}
		answers[c.ID] = a
	}
	return answers
}

var shorten = strings.NewReplacer(goldenProject+"/", "./", goldenProject, ".", goldenHome, "~", "\n", `\n`)

// describeCase returns a line for the case, and an indented one for each effect.
func describeCase(c cases.Case, a answer) string {
	lines := []string{c.ID + ": " + c.Command}
	if a.Substitute != "" {
		lines = append(lines, "\tsubstitute "+a.Substitute)
	}
	// A walk through .git meets files whose names depend on git's version and on commit hashes.
	walksGit := slices.ContainsFunc(a.Effects, func(effect map[string]any) bool { return isUnder(effect, ".git/objects/") })
	for _, effect := range a.Effects {
		if !walksGit || !isUnder(effect, ".git/") {
			lines = append(lines, "\t"+describeEffect(effect))
		}
	}
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(shorten.Replace(line) + "\n")
	}
	return text.String()
}

func isUnder(effect map[string]any, dir string) bool {
	path, _ := effect["path"].(string)
	return strings.HasPrefix(path, goldenProject+"/"+dir)
}

// describeEffect returns the kind, the object, the other fields in brackets, and the rule that met the effect.
func describeEffect(effect map[string]any) string {
	words := []string{fmt.Sprint(effect["kind"])}
	if command, ok := effect["command"].(map[string]any); ok {
		// A pipeline can hand those files to a command as well.
		argv := texts(command["argv"])
		if at := slices.IndexFunc(argv, func(word string) bool { return strings.HasPrefix(word, goldenProject+"/.git/") }); at > 0 &&
			slices.ContainsFunc(argv, func(word string) bool { return strings.HasPrefix(word, goldenProject+"/.git/objects/") }) {
			argv = append(argv[:at], "etc.")
		}
		words = append(words, shellparse.Quote(argv))
	}
	if path, ok := effect["path"].(string); ok {
		words = append(words, path)
	}
	if fields := otherFields(effect); len(fields) > 0 {
		words = append(words, "["+strings.Join(fields, " ")+"]")
	}
	if rule, ok := effect["rule"].(string); ok {
		words = append(words, "=>", fmt.Sprint(effect["decision"]), rule)
	}
	return strings.Join(words, " ")
}

func otherFields(effect map[string]any) (fields []string) {
	for _, name := range slices.Sorted(maps.Keys(effect)) {
		switch value := effect[name]; {
		case slices.Contains([]string{"kind", "command", "path", "decision", "rule"}, name): // shown by describeEffect
		case slices.Contains([]string{"source", "detail", "reason"}, name): // wording, which is free to change
		case name == "targets": // their descriptions have examples
		case name == "dir" && value == goldenProject, name == "resolved" && value == effect["path"]:
		case name == "commit" || value == true: // a commit's hash depends on the time
			fields = append(fields, name)
		default:
			fields = append(fields, name+"="+strings.Join(texts(value), ","))
		}
	}
	return fields
}

// texts returns the elements of a JSON array, or else the value itself, as text.
func texts(value any) (list []string) {
	elements, ok := value.([]any)
	if !ok {
		elements = []any{value}
	}
	for _, element := range elements {
		list = append(list, fmt.Sprint(element))
	}
	return list
}
