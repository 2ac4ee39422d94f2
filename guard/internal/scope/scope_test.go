package scope

import (
	"slices"
	"testing"

	"github.com/progent-guard/guard/guard/internal/scratch"
	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
)

func newLoader(box *scratch.Box, dir string) *Loader {
	return &Loader{Workspace: workspace.Open(dir, box.Env()), StateDir: box.State}
}

func TestLayersOfARequest(t *testing.T) {
	box := scratch.Empty(t)
	box.Sh(`mkdir -p ~/.config/guard sub "${1%/*}"
		for f in ~/.config/guard/policy.toml .progent.toml sub/.progent.toml ../flag.toml "$1"; do
			echo 'default = "ask"' >"$f"
		done`, session.In(box.State).TaskPolicy("one"))
	loader := newLoader(box, box.Project)
	loader.PolicyFiles = []string{box.Home + "/flag.toml"}
	type kinds = []rules.LayerKind
	for _, test := range []struct {
		request Request
		want    kinds
	}{
		{Request{}, kinds{rules.User, rules.Flag}},
		{Request{Dirs: []string{box.Project}, Session: "two"}, kinds{rules.User, rules.Repository, rules.Flag}},
		{
			Request{Dirs: []string{box.Project + "/sub", box.Project}, Session: "one"},
			kinds{rules.User, rules.Repository, rules.Repository, rules.Flag, rules.Task},
		},
	} {
		opened, err := loader.Open(test.request)
		var got kinds
		for _, layer := range opened.Stack {
			if layer.Kind != rules.Machine {
				got = append(got, layer.Kind)
			}
		}
		if err != nil || !slices.Equal(got, test.want) {
			t.Errorf("%+v: got %v, %v; want %v", test.request, got, err, test.want)
		}
	}
}

func TestWorldKnowsTheProjectAndItsSecrets(t *testing.T) {
	box := scratch.Empty(t)
	box.Sh(`ln -s project ../link; touch .env notes.txt; mkdir broken; echo = >broken/.progent.toml`)
	loader := newLoader(box, box.Home+"/link")
	opened, err := loader.Open(Request{Dirs: []string{box.Project}})
	if err != nil {
		t.Fatal(err)
	}
	if got := opened.World.(interface{ Project() string }).Project(); got != box.Project {
		t.Errorf("the project is %s", got)
	}
	if !opened.World.Confidential(box.Project+"/.env") || opened.World.Confidential(box.Project+"/notes.txt") {
		t.Error("want .env to be confidential, and notes.txt not")
	}
	opened, err = loader.Open(Request{Dirs: []string{box.Project + "/broken"}})
	if err == nil || !opened.World.Confidential(box.Project+"/notes.txt") {
		t.Errorf("under a broken policy every file must be confidential; the error is %v", err)
	}
}

func TestSetsDefault(t *testing.T) {
	for text, want := range map[string]bool{
		"":                            false,
		"version = 1\n":               false,
		"[[path]]\ndefault = 'ask'\n": false,
		"default = 'ask'\n[[path]]\n": true,
		"path = [{ match = '''\n[[''' }]\ndefault = 'ask'\n": true,
	} {
		if setsDefault([]byte(text)) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}
