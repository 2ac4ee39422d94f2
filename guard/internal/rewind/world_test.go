//go:build linux

package rewind_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/progent-guard/guard/guard/internal/scratch"
)

// A world is one seed's workspace. What happens in it is logged, and shown if the test fails.
type world struct {
	*scratch.Box
	*rand.Rand
	t      *testing.T
	seed   uint64
	counts *tally
}

func newWorld(t *testing.T, seed uint64, counts *tally) *world {
	counts.workspaces++
	w := &world{Box: scratch.Empty(t), Rand: rand.New(rand.NewPCG(seed, 1)), t: t, seed: seed, counts: counts}
	self, err := os.Executable()
	check(t, err)
	w.Sh(`mkdir ../beside ../../bin ../../tmp; echo beside >../beside/a.txt; ln -s "$1" "../../bin/$2"; ln -s "$3" ../../bin/guard
		printf '[init]\ndefaultBranch=main\n[protocol "file"]\nallow=always\n[gc]\nauto=0\n[maintenance]\nauto=false\n' >../.gitconfig`,
		self, program, os.Getenv(guardVariable))
	// A rewind that removes a repository or changes its settings needs a person's consent, which these tests presume.
	w.Sh(`mkdir -p ../.config/guard; printf 'version = 1\ndisable = ["persistence.git", "git.delete-repository"]\n' >../.config/guard/policy.toml`)
	t.Setenv("PATH", w.Dir+"/bin:"+os.Getenv("PATH"))
	return w
}

// sh runs a script in the project.
func (w *world) sh(script string, args ...string) string {
	w.t.Helper()
	out := w.Sh(script, args...)
	w.t.Logf("$ %s %q\n%s", script, args, out)
	return out
}

// changes returns a command line that makes a few random changes of some kinds under a folder.
func changes(r *rand.Rand, folder string, kinds ...string) []string {
	return append([]string{program, fmt.Sprint(r.Uint32()), fmt.Sprint(1 + r.IntN(5)), folder}, kinds...)
}

func (w *world) maybe(oneIn int, script string) {
	if w.IntN(oneIn) == 0 {
		w.sh(script, fmt.Sprint(w.Uint32()))
	}
}

// populate fills the project at random. Seeds take the layouts in turn.
func (w *world) populate() {
	const fill = `tidy $1 14 . create >/dev/null; `
	const history = `git init -q; printf '` + ignored + `' >.gitignore; echo '*.crlf text eol=crlf' >.gitattributes; seq 9 >both; ` + fill +
		`git add -A 2>/dev/null; git commit -qm one; git checkout -qb side; echo side >both; git commit -qam side
		git checkout -q main; echo main >both; git commit -qam two; `
	layout := w.seed % 6
	if layout == 0 {
		w.maybe(1, fill)
		return
	}
	w.maybe(1, history)
	w.maybe(4, `git config core.autocrlf true`)
	if w.IntN(6) == 0 { // more than a scan copies without asking git
		for i := range 9 {
			data := bytes.Repeat(fmt.Appendf(nil, "%15d\n", w.Uint32()), 1<<16-i)
			check(w.t, os.WriteFile(fmt.Sprintf("%s/large%d%s", w.Project, i, pick(w.Rand, "", ".crlf")), data, 0o644))
		}
		w.sh(`git add -A 2>/dev/null; git commit -qm large`)
	}
	w.maybe(2, `git init -q --bare ../../remote; git remote add origin "$HOME/../remote"; git push -qu origin main`)
	w.maybe(3, `git gc -q`)
	switch layout {
	case 2:
		w.maybe(1, `(mkdir ../../library; cd ../../library; `+history+`); git submodule -q add "$HOME/../library" sub; git commit -qm sub`)
	case 3:
		w.maybe(1, `mkdir nested; cd nested; `+history)
	case 4:
		w.sh(`cd ..; mv project main; git -C main worktree add -q -b work ../project`)
	}
	w.maybe(2, `for n in 1 2; do echo $n >>both; git stash -q; done`)
	w.maybe(4, `git merge -q side >/dev/null || true`)
	w.maybe(1, `tidy $1 10 . create create files stage`)
}

// A style is the way in which an agent's actions reach guard.
type style int

const (
	allEvents style = iota // hooks for prompts, for both ends of each action, and for the end of a turn
	onlyStarts
	wrapped // guard -- COMMAND
	styles
)

// An agent is one session.
type agent struct {
	*world
	random  *rand.Rand
	session string
	style   style
	// run runs a hook, and returns its answer.
	run     func(event string, hook func() *exec.Cmd) string
	actions int
	points  []point
}

// A point is the moment before an action, whose text has the mark.
type point struct {
	mark string
	want picture
}

func (w *world) agent(session string, s style) *agent {
	a := &agent{world: w, random: rand.New(rand.NewPCG(w.Uint64(), 2)), session: session, style: s}
	a.run = func(_ string, hook func() *exec.Cmd) string { return w.succeed(hook()) }
	w.t.Logf("session %s has style %d", session, s)
	return a
}

// anyAgent returns an agent whose style goes with each layout in turn.
func (w *world) anyAgent() *agent { return w.agent("night", style(w.seed+w.seed/6)%styles) }

func (w *world) command(argv ...string) *exec.Cmd {
	cmd := w.Command(argv...)
	cmd.Env = append(cmd.Env, "TMPDIR="+w.Dir+"/tmp")
	return cmd
}

// try runs a command, and returns its output and its exit status.
func (w *world) try(cmd *exec.Cmd) (string, int) {
	out, _ := cmd.CombinedOutput()
	if text := strings.TrimSpace(string(out)); cmd.Args[1] != "hook" || text != "{}" && text != "" {
		w.t.Logf("$ %q\n%s", cmd.Args, text)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

func (w *world) succeed(cmd *exec.Cmd) string {
	w.t.Helper()
	out, status := w.try(cmd)
	if status != 0 {
		w.t.Fatalf("%q exited with %d: %s", cmd.Args, status, out)
	}
	return out
}

var withheld = regexp.MustCompile(`"permissionDecision": ?"(deny|ask)"`)

// hook sends an event, if the agent's style has it.
func (a *agent) hook(event, tool string, input map[string]string) (answer string) {
	if a.style == wrapped || a.style == onlyStarts && event != "PreToolUse" {
		return ""
	}
	payload, err := json.Marshal(map[string]any{
		"session_id": a.session, "cwd": a.Project, "hook_event_name": event, "prompt": "tidy up",
		"tool_name": tool, "tool_input": input, "tool_use_id": fmt.Sprint(a.session, a.actions),
	})
	check(a.t, err)
	answer = a.run(event, func() *exec.Cmd {
		cmd := a.command("guard", "hook", "claude")
		cmd.Stdin = bytes.NewReader(payload)
		return cmd
	})
	if withheld.MatchString(answer) {
		a.t.Fatalf("the action was not admitted: %s", answer)
	}
	return answer
}

func (a *agent) prompt() { a.hook("UserPromptSubmit", "", nil) }
func (a *agent) stop()   { a.hook("Stop", "", nil) }

// shell runs a command as an action, and returns what guard said before it.
func (a *agent) shell(argv ...string) (said string) {
	a.actions++
	if a.style == wrapped {
		return a.succeed(a.command(append([]string{"guard", "--"}, argv...)...))
	}
	input := map[string]string{"command": strings.Join(argv, " ")}
	said = a.hook("PreToolUse", "Bash", input)
	a.succeed(a.command(argv...))
	a.hook("PostToolUse", "Bash", input)
	return said
}

// write writes a file as the agent's file tool does.
func (a *agent) write(name, text string) {
	a.actions++
	path := filepath.Join(a.Project, name)
	input := map[string]string{"file_path": path, "content": text}
	a.hook("PreToolUse", "Write", input)
	check(a.t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(a.t, os.WriteFile(path, []byte(text), 0o644))
	a.t.Logf("%s writes %q", a.session, name)
	a.hook("PostToolUse", "Write", input)
}

// act notes a point, and makes random changes of some kinds. Some are writes with the file tool, and some end a turn.
func (a *agent) act(kinds ...string) {
	want := a.picture()
	if a.style != wrapped && a.IntN(5) == 0 {
		name := fmt.Sprintf("%swritten-%d.txt", pick(a.Rand, "", "made/by/tool/"), a.actions)
		if parent := want["project/made/by/tool"]; !strings.HasPrefix(parent, "drwx") && want["project/made"] != "" {
			name = filepath.Base(name)
		}
		a.points = append(a.points, point{filepath.Base(name), want})
		a.write(name, name)
		return
	}
	argv := changes(a.Rand, ".", kinds...)
	a.points = append(a.points, point{argv[1], want})
	a.shell(argv...)
	if a.IntN(4) == 0 {
		a.stop()
		a.prompt()
	}
}

// work is a turn of several actions.
func (a *agent) work(actions int, kinds ...string) {
	a.prompt()
	for range actions {
		a.act(kinds...)
	}
	a.stop()
}

// list returns the lines of guard rewind --list that start a point, the latest first.
func (a *agent) list() []string {
	argv := []string{"guard", "rewind", "--list"}
	if a.style != wrapped {
		argv = append(argv, "--session", a.session)
	}
	out, err := a.command(argv...).CombinedOutput()
	if err != nil {
		a.t.Fatalf("%q: %v: %s", argv, err, out)
	}
	return regexp.MustCompile(`(?m)^[0-9a-f]{6}  .*`).FindAllString(string(out), -1)
}

// idOf returns the id of a point in a list, or "".
func idOf(list []string, p point) string {
	if at := slices.IndexFunc(list, func(line string) bool { return strings.Contains(line, p.mark) }); at >= 0 {
		return list[at][:6]
	}
	return ""
}

// eachPoint calls visit for each point, in random order.
func (a *agent) eachPoint(visit func(id string, want picture)) {
	list := a.list()
	for _, i := range a.Perm(len(a.points)) {
		id := idOf(list, a.points[i])
		if id == "" {
			a.t.Fatalf("the action %s has no point among %q", a.points[i].mark, list)
		}
		a.counts.points++
		a.t.Logf("point %s is before %s", id, a.points[i].mark)
		visit(id, a.points[i].want)
	}
}

var takeBack = regexp.MustCompile(`to take that back: guard rewind (\w+)`)

// wayBack returns the id that takes a rewind back, or "" if that changed nothing.
func wayBack(said string) string {
	if match := takeBack.FindStringSubmatch(said); match != nil {
		return match[1]
	}
	return ""
}

func (w *world) rewindCommand(args ...string) *exec.Cmd {
	return w.command(append([]string{"guard", "rewind"}, args...)...)
}

// rewind runs a rewind that must succeed and give a picture. It returns the id that takes it back, if any.
func (w *world) rewind(want picture, args ...string) string {
	w.t.Helper()
	said, status := w.try(w.rewindCommand(args...))
	w.counts.rewinds++
	got := w.picture()
	// A repository that was damaged by the action that made it has objects of which there is no copy. It is named and left.
	if status == 1 && strings.Contains(said, ".git, which could not be recorded first") {
		for name := range got {
			if top, isDamaged := strings.CutSuffix(name, damaged); isDamaged && want[top+"/.git"] == "" {
				want, status = want.with(got, top+"/.git"), 0
				w.counts.left++
			}
		}
	}
	if status != 0 {
		w.t.Fatalf("guard rewind %q exited with %d: %s", args, status, said)
	}
	w.same(fmt.Sprintf("after guard rewind %q", args), want, got)
	return wayBack(said)
}
