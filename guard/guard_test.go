package guard

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/shellparse"
)

// A scratch is an engine for a project that holds notes.txt, in a home folder of its own.
type scratch struct {
	*Engine
	t    testing.TB
	home string
}

const userPolicy = ".config/guard/policy.toml"

func newScratch(t testing.TB, policy string) scratch {
	s := scratch{t: t, home: t.TempDir()}
	s.write("project/notes.txt", "a day's work")
	s.write(userPolicy, "version = 1\n"+policy)
	var err error
	if s.Engine, err = New(Options{Dir: filepath.Join(s.home, "project"), Env: []string{"HOME=" + s.home, "PATH=" + os.Getenv("PATH")}, Timeout: time.Minute}); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s scratch) write(path, text string) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.home, path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		s.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		s.t.Fatal(err)
	}
}

func (s scratch) expect(verdict Verdict, decision Decision, mentions string) {
	s.t.Helper()
	if verdict.Decision != decision || !strings.Contains(verdict.Message, mentions) {
		s.t.Errorf("want %s mentioning %q, got %s", decision, mentions, verdict)
	}
}

// answers gives the replies in turn, and collects the rules that were asked about.
func answers(asked *[]string, replies ...Answer) func(Question) Answer {
	return func(q Question) Answer {
		*asked = append(*asked, q.Rule)
		return replies[len(*asked)-1]
	}
}

const askBeforeLs = "command = [{ id = 'ls', match = 'ls', decision = 'ask' }]\n"

func TestActionHasTheEffectsOfAllItsParts(t *testing.T) {
	s := newScratch(t, `network = [{ match = "bad.example", decision = "deny" }]
tool = [{ match = "pay", when = { amount = { minimum = 100 } }, decision = "deny" }]`)
	policy := filepath.Join(s.home, userPolicy)
	s.expect(s.Check(Action{Tool: "pay", Args: json.RawMessage(`{"amount": 5}`)}), Allow, "")
	s.expect(s.Check(Action{Tool: "pay", Args: json.RawMessage(`{"amount": 500}`)}), Deny, "calls pay")
	s.expect(s.Check(Action{Tool: "get", URLs: []string{"https://bad.example/x"}}), Deny, "bad.example")
	s.expect(s.Check(Action{Tool: "put", Files: []shellparse.FileOp{{Op: shellparse.OpWrite, Path: "notes.txt"}}}), Checkpoint, "overwrites notes.txt")
	s.expect(s.Check(Action{Effects: []shellparse.Effect{{Kind: shellparse.Write, Path: policy, Resolved: policy}}}), Deny, "rule guard.")
	s.expect(s.Check(Action{Tool: "pay", Args: json.RawMessage(`{`)}), Deny, RuleBadInput)
	s.expect(s.Check(Action{Command: "ls", Argv: []string{"ls"}}), Deny, RuleBadInput)
}

func TestSubstitutes(t *testing.T) {
	s := newScratch(t, `command = [{ match = "npm install", decision = "substitute", with = "pnpm install {args}" }]`)
	s.expect(s.Check(Action{Command: "npm install a", NoRewrite: true}), Deny, "Run this instead: pnpm install a")
	s.expect(s.Check(Action{Command: "for c in install test; do npm $c; done"}), Deny, "Run this instead")
	s.expect(s.Check(Action{Command: "npm install $(npm install b)"}), Deny, "")

	// All three happen: the question, the substitution and the checkpoint.
	s.write("project/.progent.toml", "version = 1\ncommand = [{ match = 'npm', decision = 'ask' }]")
	var asked []string
	got := s.Admit(Action{Command: "rm notes.txt; npm install a"}, answers(&asked, Once))
	if !got.Admitted || len(asked) != 1 || got.Substitute != "rm notes.txt; pnpm install a" || got.Checkpoint == "" {
		t.Errorf("asked %q, got %+v", asked, got)
	}
}

func TestDelegatingTakesTheCheckpointFirst(t *testing.T) {
	s := newScratch(t, askBeforeLs)
	got := s.Admit(Action{Command: "ls; rm notes.txt"}, func(Question) Answer { return Delegate })
	if got.Admitted || !got.Delegated || got.Checkpoint == "" || got.Code != "" || !strings.Contains(got.Notice, "rm notes.txt") {
		t.Errorf("got %+v", got)
	}
}

func TestApprovalNeverSkipsACheckpoint(t *testing.T) {
	s := newScratch(t, askBeforeLs)
	s.write(filepath.Join(s.stateDir, "checkpoints"), "in the way")
	for _, second := range []Answer{No, Once} {
		var asked []string
		got := s.Admit(Action{Command: "ls; rm notes.txt"}, answers(&asked, Once, second))
		if got.Admitted != (second == Once) || strings.Join(asked, " ") != "ls "+RuleNotSaved || !strings.Contains(got.Notice, "not a directory") {
			t.Errorf("asked %q, got %+v", asked, got)
		}
	}
}

func TestAnswerIsForWhatWasShown(t *testing.T) {
	s := newScratch(t, askBeforeLs)
	questions := 0
	got := s.Admit(Action{Command: "ls; rm *.txt"}, func(Question) Answer {
		questions++
		s.write("project/more.txt", "written while the question was open")
		return Once
	})
	if !got.Admitted || questions != 2 || !strings.Contains(got.Notice, "more.txt") {
		t.Errorf("%d questions, got %+v", questions, got)
	}
	got = s.Admit(Action{Command: "ls"}, func(Question) Answer {
		s.write(userPolicy, "version = 1\ndefault = 'deny'")
		return Once
	})
	if got.Admitted || got.Decision != Deny {
		t.Errorf("got %+v", got)
	}
}

func TestSessionApprovalOutlastsTheFirstRun(t *testing.T) {
	s := newScratch(t, "")
	action := Action{Command: "echo line >> ../out.log"}
	s.Admit(action, func(Question) Answer { return ForSession })
	s.write("out.log", "line\n")
	if got := s.Admit(action, nil); !got.Admitted || got.ApprovedBy == "" {
		t.Errorf("got %+v", got)
	}
}

func TestTaskPolicyBindsItsSessionOnly(t *testing.T) {
	s := newScratch(t, "")
	s.write(session.In(s.stateDir).TaskPolicy("one"), "version = 1\ndefault = 'ask'\npath = [{ match = 'notes.txt', decision = 'deny' }]")
	s.expect(s.Check(Action{Command: "cat notes.txt", Session: "one"}), Deny, "rule task:")
	s.expect(s.Check(Action{Command: "cat notes.txt", Session: "two"}), Allow, "")
}

func TestLongLivedEngineNoticesANewPolicy(t *testing.T) {
	s := newScratch(t, askBeforeLs)
	for i, decision := range []Decision{Ask, Deny} {
		s.write(userPolicy, "version = 1\ndefault = '"+decision.String()+"'")
		if err := os.Chtimes(filepath.Join(s.home, userPolicy), time.Time{}, time.Unix(int64(1e9+i), 0)); err != nil {
			t.Fatal(err)
		}
		var group sync.WaitGroup
		for range 8 {
			group.Go(func() { s.expect(s.Admit(Action{Command: "ls"}, nil).Verdict, decision, "") })
		}
		group.Wait()
	}
}

func TestTroubleWhileJudgingIsAQuestion(t *testing.T) {
	s := newScratch(t, "")
	broken := s.newEvaluation(s.newLoader(""), Action{Command: "ls"}, session.State{})
	broken.loader.Workspace = nil
	s.expect(broken.run().Verdict, Ask, "A bug in guard")

	s.options.Timeout = time.Nanosecond
	batch := s.Batch()
	s.expect(batch.Check(Action{Command: strings.Repeat("cat notes.txt; ", 5000)}), Ask, "took more than")
	if batch.loader != nil {
		t.Error("the batch shares its caches with a judgement that may still be running")
	}

	s.write(userPolicy, "version = = 1")
	s.expect(s.Check(Action{Command: strings.Repeat("cat notes.txt; ", 5000)}), Deny, "policy.toml")
}

// A panickingWorld makes the analysis of any path panic.
type panickingWorld struct{ shellparse.World }

func (panickingWorld) Lstat(string) (os.FileInfo, error) { panic("boom") }

func TestPanicInTheAnalysisIsReportedAsABug(t *testing.T) {
	s := newScratch(t, "")
	ev := s.newEvaluation(s.newLoader(""), Action{Command: "rm notes.txt"}, session.State{}).run()
	ev.scope.World = panickingWorld{ev.scope.World}
	if err := ev.decide(); err != nil {
		t.Fatal(err)
	}
	s.expect(ev.Verdict, Ask, "A bug in guard")
	if ev.Rule != RuleNotJudged || strings.Contains(ev.Message, "parse") {
		t.Errorf("got %s", ev.Verdict)
	}
	s.expect(s.Check(Action{Command: "echo 'open"}), Ask, "the line does not parse")
}

func BenchmarkCheck(b *testing.B) {
	s := newScratch(b, askBeforeLs)
	action := Action{Command: "cat notes.txt | sort -u | head -5"}
	b.Run("alone", func(b *testing.B) {
		for b.Loop() {
			s.Check(action)
		}
	})
	b.Run("batch", func(b *testing.B) {
		for batch := s.Batch(); b.Loop(); {
			batch.Check(action)
		}
	})
}
