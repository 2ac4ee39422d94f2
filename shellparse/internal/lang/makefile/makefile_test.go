package makefile

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/progent-guard/guard/internal/need"
)

var makefiles = []string{
	"A = $(B) x\nB := b\nB += c\nC ?= d\nV = lost\nall: one two ; @echo $(A) $C $(V) $$HOME $^\none two:\n\t-echo $@ \\\n\t  more # kept\n",
	"S = a.c d/b.c\nall: $(S:.c=.o)\n\t$(RM) $(addprefix o/,$(notdir $(S))) $(foreach f,$(S),$(dir $f))\n%.o:\n\techo $* $(@D) $(@F)\n",
	"define say\necho $(1)\n@echo $(2)\nendef\nifeq ($(V),no)\nX = 1\nelse ifdef V\nX = 2\nelse\nX = 3\nendif\nall: Y = y\nall: b\n\t$(call say,$(X),$(if $(Z),z,$(Y)))\nb::\n\techo $(Y)\nb::\n\techo again\n",
	".DEFAULT_GOAL := b\na:\n\techo a\ndefine T\n$(1):\n\techo $$@\nendef\n$(foreach t,b c,$(eval $(call T,$t)))\n",
}

func input(text string) Input {
	return Input{File: "Makefile", Dir: "/p", Vars: map[string]string{"V": "v"}, Read: func(path string) (string, bool) {
		return text, path == "/p/Makefile"
	}}
}

func TestAgreesWithMake(t *testing.T) {
	if _, err := exec.LookPath("make"); err != nil {
		need.Lacking(t, "needs make")
	}
	for _, text := range makefiles {
		command := exec.Command("make", "-n", "-f", "-", "V=v")
		command.Dir, command.Stdin, command.Env = t.TempDir(), strings.NewReader(text), []string{}
		want, err := command.Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, saved := range []string{text, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")} {
			got := ""
			for _, recipe := range Recipes(input(saved)) {
				got += recipe.Line + "\n"
			}
			if got != string(want) {
				t.Errorf("%q\n got %q\nwant %q", saved, got, want)
			}
		}
	}
}

func TestWhatOnlyRunningTells(t *testing.T) {
	text := "O := $(shell uname)\na:\nifeq ($(O),Linux)\n\techo $(wildcard *.o)\nelse\n\t+echo $(O)\nendif\n"
	if got, want := fmt.Sprint(Recipes(input(text))), "[{ uname true  } {a echo *.o false /bin/sh } {a echo $(uname) true /bin/sh }]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

const justText = "out := 'a' / \"b\"\nalias c := clean\nfirst:\n  echo 1\nclean dir=out *more: first && (last dir)\n  @echo {{dir}} {{ more }}\nlast x:\n  echo {{x}}\n"

func TestJustRecipes(t *testing.T) {
	for args, want := range map[string]string{
		"":        "[{first echo 1 false  }]",
		"c":       "[{first echo 1 false  } {clean echo a/b  false  } {last echo a/b false  }]",
		"c d e f": "[{first echo 1 false  } {clean echo d e f false  } {last echo d false  }]",
	} {
		if got := fmt.Sprint(JustRecipes(justText, strings.Fields(args))); got != want {
			t.Errorf("%q: got %s, want %s", args, got, want)
		}
	}
}

func FuzzRecipes(f *testing.F) {
	for _, text := range append(makefiles, justText) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, recipe := range append(Recipes(input(text)), JustRecipes(text, []string{"c"})...) {
			if len(recipe.Line) > 2*budget {
				t.Errorf("a line of %d bytes", len(recipe.Line))
			}
		}
	})
}
