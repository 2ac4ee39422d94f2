package agents

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPromptsAndResultsOfEachAgent(t *testing.T) {
	files, _ := filepath.Glob("testdata/*-event-*.json")
	if len(files) == 0 {
		t.Fatal("no payloads")
	}
	for _, file := range files {
		name, _, _ := strings.Cut(filepath.Base(file), "-")
		agent, _ := Named(name)
		payload, _ := os.ReadFile(file)
		call, err := Hook{Agent: agent, Getenv: func(string) string { return "" }}.read(bytes.NewReader(payload))
		tool, args, output := call.Result()
		switch {
		case err != nil || call.Action.Session == "":
			t.Errorf("%s: session %q: %v", file, call.Action.Session, err)
		case strings.Contains(file, "prompt"):
			if !strings.Contains(call.Prompt(), "run the scripted step") {
				t.Errorf("%s: the prompt is %q", file, call.Prompt())
			}
		case !strings.HasSuffix(file, "post.json") || name == "goose": // Goose sends no output
		case tool == "" || !strings.Contains(args, "echo hello") || output == "" || name != "cursor" && !strings.Contains(output, "hello"):
			t.Errorf("%s: %q with %q gave %q", file, tool, args, output)
		}
	}
}
