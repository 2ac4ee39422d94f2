package guard_test

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/progent-guard/guard/guard"
)

func Example() {
	home, err := os.MkdirTemp("", "home")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(home)
	project := filepath.Join(home, "project")
	if err := os.Mkdir(project, 0o755); err != nil {
		log.Fatal(err)
	}

	// guard.Options{} would stand for this process's own folder and environment.
	engine, err := guard.New(guard.Options{Dir: project, Env: []string{"HOME=" + home}})
	if err != nil {
		log.Fatal(err)
	}
	for _, line := range []string{"echo done > notes.txt", "echo done > ../notes.txt", "rm -rf ~"} {
		fmt.Println(engine.Check(guard.Action{Command: line}).Decision)
	}

	// Admit goes just before running an action, and calls back where a person must decide.
	outcome := engine.Admit(guard.Action{Argv: []string{"touch", "../notes.txt"}}, func(guard.Question) guard.Answer {
		return guard.Once
	})
	fmt.Println(outcome.Decision, outcome.Admitted)
	// Output:
	// allow
	// ask
	// deny
	// ask true
}

func ExampleEngine_Undo() {
	home, err := os.MkdirTemp("", "home")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(home)
	notes := filepath.Join(home, "project", "notes.txt")
	if err := errors.Join(os.Mkdir(filepath.Dir(notes), 0o755), os.WriteFile(notes, []byte("ideas"), 0o644)); err != nil {
		log.Fatal(err)
	}
	engine, err := guard.New(guard.Options{Dir: filepath.Dir(notes), Env: []string{"HOME=" + home}})
	if err != nil {
		log.Fatal(err)
	}

	// Admit saves what the action would destroy. The caller then runs it.
	if engine.Admit(guard.Action{Command: "rm notes.txt"}, nil).Admitted {
		os.Remove(notes)
	}

	list, err := engine.Checkpoints()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("before", list[0].Action, "guard saved", list[0].Names)

	outcome, err := engine.Undo(guard.UndoRequest{ID: list[0].ID}, nil)
	if err != nil || !outcome.Admitted {
		log.Fatal(outcome.Notice, err)
	}
	content, _ := os.ReadFile(notes)
	fmt.Println("restored", outcome.Restored, "with", string(content))
	// Output:
	// before rm notes.txt guard saved [notes.txt]
	// restored [notes.txt] with ideas
}

func ExampleEngine_Rewind() {
	home, err := os.MkdirTemp("", "home")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(home)
	notes := filepath.Join(home, "project", "notes.txt")
	if err := errors.Join(os.Mkdir(filepath.Dir(notes), 0o755), os.WriteFile(notes, []byte("ideas"), 0o644)); err != nil {
		log.Fatal(err)
	}
	engine, err := guard.New(guard.Options{Dir: filepath.Dir(notes), Env: []string{"HOME=" + home}})
	if err != nil {
		log.Fatal(err)
	}

	// Admit records a point, whatever the action turns out to do. Observe marks its end.
	if engine.Admit(guard.Action{Command: "./tidy", Key: "call 1"}, nil).Admitted {
		os.Remove(notes)
	}
	told, _, _ := strings.Cut(engine.Observe(guard.Event{Kind: guard.ActionEnded, Key: "call 1"}), ";")
	fmt.Println(told)

	points, err := engine.Points("")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(points[0].Action, "changed", points[0].Changed)

	outcome, err := engine.Rewind(guard.RewindRequest{Point: points[0].ID}, nil)
	if err != nil || !outcome.Admitted {
		log.Fatal(outcome.Notice, err)
	}
	content, _ := os.ReadFile(notes)
	fmt.Println("restored", outcome.Restored, "with", string(content))
	// Output:
	// guard: `./tidy` deleted notes.txt, which git cannot give back
	// ./tidy changed [notes.txt]
	// restored [notes.txt] with ideas
}
