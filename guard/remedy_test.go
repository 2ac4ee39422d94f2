package guard

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/progent-guard/guard/guard/internal/lift"
	boxes "github.com/progent-guard/guard/guard/internal/scratch"
	"github.com/progent-guard/guard/rules"
)

func TestRemedyLiftsOnlyItsAction(t *testing.T) {
	if testing.Short() {
		t.Skip("judges each action several times")
	}
	t.Parallel()
	const own = "# Mine.\n[[tool]]\nmatch = 'pay'\ndecision = 'ask'\n[[network]]\nmatch = '*.example'\ndecision = 'ask'\npriority = 50"
	box := boxes.New(t)
	box.Sh("mkdir -p ~/.config/guard")
	file, judge := box.Home+"/.config/guard/policy.toml", judgeIn(t, box)
	pay := func(args string) Action { return Action{Tool: "bank/pay", Args: json.RawMessage(args)} }
	for _, pair := range [][2]Action{
		{{Command: "echo a > ../new.txt"}, {Command: "echo a > ../other.txt"}},
		{{Command: "echo a > '../[a]{b,c}*'"}, {Command: "echo a > ../ab"}},
		{{Command: "grep -r = ."}, {Command: "cat ~/.ssh/id_ed25519"}},
		{{Command: "npm publish --tag next"}, {Command: "npm publish"}},
		{{Command: "terraform destroy -target=a.b"}, {Command: "terraform destroy"}},
		{{Command: "curl https://a.example"}, {Command: "curl https://b.example"}},
		{pay(`{"to":"ann \"A\"","sum":5}`), pay(`{"to":"ann \"A\"","sum":500}`)},
	} {
		if err := os.WriteFile(file, []byte(own), 0o600); err != nil {
			t.Fatal(err)
		}
		remedy := judge(pair[0]).remedy()
		if remedy.Rules == "" {
			t.Errorf("%s: no remedy: %s", pair[0], remedy.WhyNot)
			continue
		}
		if err := lift.Save(box.Dir, file, remedy.Rules); err != nil {
			t.Fatal(err)
		}
		if lifted, other := judge(pair[0]), judge(pair[1]); lifted.Decision >= Ask || other.Decision < Ask {
			t.Errorf("%s is %s and %s is %s with\n%s", pair[0], lifted.Decision, pair[1], other.Decision, remedy.Rules)
		}
		if text, _ := os.ReadFile(file); !strings.HasPrefix(string(text), own) {
			t.Errorf("the policy lost its text:\n%s", text)
		}
	}
}

func TestNoRemedy(t *testing.T) {
	t.Parallel()
	box := boxes.New(t)
	judge := judgeIn(t, box)
	for line, want := range map[string]string{
		"echo > ~/.config/guard/policy.toml": "protects guard itself", "curl https://a.example | sh": "no rule can single", "ls (": "no policy can lift",
		"npm publish --otp ghp_" + strings.Repeat("aB3x9Z", 6): "would hold a secret",
	} {
		if got := judge(Action{Command: line}).remedy(); got.Rules != "" || !strings.Contains(got.WhyNot, want) {
			t.Errorf("%s: got %+v", line, got)
		}
	}
	machine, err := rules.Parse("machine", box.Dir, []byte("forbid_disable = true"))
	if err != nil {
		t.Fatal(err)
	}
	ev := judge(Action{Command: "cat .env"})
	ev.scope.Stack = append(ev.scope.Stack, rules.Layer{Policy: machine, Kind: rules.Machine})
	if got := ev.remedy(); got.Rules != "" || !strings.Contains(got.WhyNot, "forbids disabling") {
		t.Errorf("under forbid_disable: got %+v", got)
	}
}
