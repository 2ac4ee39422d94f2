package rules

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/progent-guard/guard/internal/need"
)

var badPolicies = []struct{ text, want string }{
	{"version = 1\ndefault = deny", "p.toml:2: "},
	{"version = 2\nnovelty = 1", "needs a newer guard"},
	{"defaul = 'deny'", `the nearest known key is "default"`},
	{"default = 'terminate'", `expected "allow", "ask" or "deny"`},
	{"[[path]]\nenv.A = 'b'", `unknown key "env"; only a [[command]] rule has it`},
	{"[[path]]\naction = 'deny'", `the key for that is "decision"`},
	{"[[tool]]\ndefault = 'ask'", `put it above the first rule`},
	{"[[commands]]", `the nearest known key is "command"`},
	{"[[effect]]", `unknown key "effect"`},
	{"[command]\nmatch = 'a'", "two brackets"},
	{"[[command]]\nmatch = 'a'\nDecision = 'deny'",
		`p.toml: command[1] (match "a"): unknown key "Decision"; the nearest known key is "decision"`},
	{"[[command]]\nid = 'x'\nmatch = 'a'\ndecision = 'block'", `command[1] (id "x"): decision: "block" is not one of`},
	{"[[command]]\nmatch = 'a'", "decision is missing"},
	{"[[command]]\ndecision = 'deny'", "match is missing"},
	{"[[command]]\nmatch = 'rm -rf'", "in flags"},
	{"[[command]]\nmatch = 'a'\ndecision = 'substitute'", "needs the replacement"},
	{"[[command]]\nmatch = 'a'\ndecision = 'ask'\nwith = 'b'", "with needs"},
	{"[[command]]\nmatch = 'a'\npriority = 'high'", "priority: expected a whole number, found a string"},
	{"path = [{id='a', match='a', decision='ask'}, {id='a', match='b', decision='ask'}]", "another rule has this id"},
	{"[[path]]\nmatch = 'a'\nplace = 'outside'", `unknown key "place"`},
	{"[[path]]\nmatch = '$HOME/a'", "only ~/ and $PROJECT/ are expanded"},
	{"[[path]]\nmatch = '../a'", "cannot go up"},
	{"[[path]]\nmatch = 'a['", "not a valid glob"},
	{"[[path]]\nmatch = []", "empty"},
	{"[[path]]\nmatch = 'a'\naccess = ['edit']", `"edit" is not one of read`},
	{"[[path]]\nmatch = '" + strings.Repeat("{a,a}", 30) + "'", "alternatives"},
	{"[[network]]\nmatch = 'https://example.com'", "the host alone"},
	{"[[tool]]\nwhen.n.maximun = 1", `the nearest known key is "maximum"`},
	{"[[tool]]\nwhen.n.format = 'email'", `unknown key "format"`},
	{"[[tool]]\nwhen.n = 1", "a table of keywords"},
	{"[[tool]]\nwhen.n.pattern = 'a)|(b'", "regexp"},
	{"[[tool]]\nwhen.n.maximum = nan", "must lie between"},
	{"[[tool]]\nwhen.n = { type = 'string', maximum = 1 }", "any string would pass"},
	{"extends = 'https://example.com/p.toml'", "only a local file"},
	{"[[command]]\nmatch = 'a'\ndecision = 'ask'\napprove = true", `approve needs decision = "allow"`},
	{"[[command]]\nwho = 'robot'", `expected "agent" or "person"`},
	{"[[command]]\nbranch = []", "branch: the list is empty"},
	{"[[command]]\ntarget = ' '", "target: a pattern is empty"},
	{"[[command]]\nenv = 'STAGE=live'", `as in env = { STAGE = "live" }`},
	{"[[command]]\nenv = { '$STAGE' = 'live' }", "without $"},
	{"[[tool]]\njudge = { script = 'bash' }", `"script" takes one of shell`},
	{"[checkpoints]\nmax_age = 'soon'", "expected an age"},
	{"[checkpoints]\nmax_size = 5", "expected a size"},
	{"\n" + strings.Repeat("a.", 10_000) + "a = 1", "p.toml:2: nested"},
	{`a = ["""x"""", ` + strings.Repeat("[", 100), "nested"},
	{strings.Repeat("#", 1<<20+1), "at most"},
}

func TestErrorsNameTheCause(t *testing.T) {
	for _, c := range badPolicies {
		if _, err := Parse("p.toml", "/", []byte(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80q: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestLoad(t *testing.T) {
	w := newWorld(t)
	deep := strings.Repeat("[.", 50)
	w.put("p.toml", "\ufeff# it's "+deep+"\r\n[[path]]\r\nmatch = 'é'\r\nreason = \"\\\""+deep+"\"\r\ndecision = 'deny'\r\n")
	policy, err := Load(w.abs("p.toml"))
	if err != nil {
		t.Fatal(err)
	}
	w.check(Stack{{Policy: policy, Kind: Flag}},
		"read é => deny\nread e\u0301 => deny\nwrite p.toml => deny guard.own-files")

	if _, err := Load(w.abs("none")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file: got %v", err)
	}
	need.FIFO(t, w.abs("fifo"))
	for _, name := range []string{"fifo", "."} {
		if _, err := Load(w.abs(name)); err == nil || !strings.Contains(err.Error(), "regular file") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestLoadNoticesAChangeToAnExtendedFile(t *testing.T) {
	dir := t.TempDir()
	for _, step := range []struct {
		file, text string
		grants     int
	}{{"base.toml", "", 0}, {FileName, "extends = 'base.toml'", 0}, {"base.toml", "disable = 'git.*'", 1}} {
		if err := os.WriteFile(filepath.Join(dir, step.file), []byte(step.text), 0o644); err != nil {
			t.Fatal(err)
		}
		if p, err := Load(filepath.Join(dir, FileName)); step.text != "" && (err != nil || len(p.Grants()) != step.grants) {
			t.Errorf("after writing %s: %v, %v", step.file, p.Grants(), err)
		}
	}
}

func TestTrustDigest(t *testing.T) {
	w := newWorld(t)
	digest := func(text string) string { return w.layer(Repository, text).Policy.TrustDigest() }
	const policy = "disable = ['git.no-verify']\n[[path]]\nmatch = 'a'\ndecision = 'allow'\ndisable = ['secrets.*']\n"
	const plain = "[[command]]\nmatch = 'b'\ndecision = 'deny'\n"
	if digest(plain) != "" || digest(strings.Replace(plain, "deny", "terminate", 1)) == "" {
		t.Error("terminate needs trust, and deny does not")
	}
	const approves = "[[command]]\nmatch = 'b'\ndecision = 'allow'\napprove = true\n"
	if digest(approves) == "" || digest(approves) == digest(approves+"branch = 'x'") {
		t.Error("approve needs trust, for just what it matches")
	}
	if digest(policy) != digest(policy+"reason = 'Why.'\n"+plain) {
		t.Error("other edits must keep the trust")
	}
	for _, edit := range [][2]string{{"no-verify", "*"}, {"'a'", "'**'"}, {"secrets.*", "*"}} {
		if digest(policy) == digest(strings.Replace(policy, edit[0], edit[1], 1)) {
			t.Errorf("widening %s keeps the trust", edit[0])
		}
	}
}

func TestCheckpointSettings(t *testing.T) {
	w := newWorld(t)
	repository := w.layer(Repository, "checkpoints.max_age = '1h'")
	repository.Trusted = true
	got := Stack{
		w.layer(Machine, "checkpoints = { max_size = '1 GB', max_total = '2GiB' }"),
		w.layer(User, "checkpoints = { max_size = '1.5MB', max_age = '14d' }"),
		repository,
	}.Checkpoints()
	if want := (Checkpoints{1_500_000, 2 << 30, 14 * 24 * time.Hour}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range badPolicies {
		f.Add(c.text[:min(len(c.text), 200)])
	}
	for _, block := range documentedPolicies(f) {
		f.Add(block)
	}
	w := newWorld(f, "a/b/c")
	f.Fuzz(func(t *testing.T, text string) {
		policy, err := Parse("p.toml", w.project, []byte(text))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "p.toml:") {
				t.Errorf("the error does not name the file: %v", err)
			}
			return
		}
		policy.Lint(Surroundings{})
		if widenings := Compare(policy, policy); widenings != nil {
			t.Errorf("a policy is wider than itself: %v", widenings)
		}
		Compare(policy, nil)
		w := *w
		w.t = t
		got := w.judge(Stack{{Policy: policy, Kind: User}},
			`create .progent.toml; delete a tree; run git push $x; connect a; call t {"n":1}`)
		if got.Results[0].Decision < Deny {
			t.Error("a policy disables guard's protection of itself")
		}
	})
}
