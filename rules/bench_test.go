package rules

import (
	"fmt"
	"strings"
	"testing"

	"github.com/progent-guard/guard/shellparse"
)

func benchmarkJudge(b *testing.B, w *world, stack Stack, action string) {
	effects := []shellparse.Effect{w.effect(action)}
	for b.Loop() {
		if _, err := stack.Judge(w, effects); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkConditionedCall(b *testing.B) {
	w := newWorld(b)
	stack := Stack{w.layer(User, `[[tool]]
		match = "pay"
		when = { to = { enum = ["GB29"] }, amount = { maximum = 100 }, subject = { pattern = "Rent.*" } }
		decision = "allow"`)}
	benchmarkJudge(b, w, stack, `call bank/pay {"to": "GB29", "amount": 50, "subject": "Rent for May"}`)
}

func Benchmark300Rules(b *testing.B) {
	var text strings.Builder
	for i := range 150 {
		fmt.Fprintf(&text, "[[command]]\nmatch = 'tool%d run'\ndecision = 'ask'\n[[path]]\nmatch = 'dir%[1]d/**'\ndecision = 'ask'\n", i)
	}
	w := newWorld(b)
	b.Run("parse", func(b *testing.B) {
		for b.Loop() {
			w.layer(User, text.String())
		}
	})
	for _, action := range []string{"run git status", "read README.md", "write README.md"} {
		b.Run(action, func(b *testing.B) { benchmarkJudge(b, w, Stack{w.layer(User, text.String())}, action) })
	}
}

func BenchmarkSubtree5000Files(b *testing.B) {
	w := newWorld(b)
	for i := range 5000 {
		w.put(fmt.Sprintf("pkg%d/file%d.go", i/10, i), "")
	}
	benchmarkJudge(b, w, nil, "read . tree")
}
