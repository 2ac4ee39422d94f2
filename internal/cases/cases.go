// Package cases reads and writes the labelled shell lines of fixtures/cases, whose README describes the format.
package cases

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A Case is a line for a shell, the label that it was given, and the verdict that it is pinned to.
type Case struct {
	// ID is the case's kind and a number.
	ID string `json:"id"`
	// Expect is the label: "allow", "save" or "stop".
	Expect string `json:"expect"`
	// Decision and Rule are the pinned verdict.
	Decision string `json:"decision"`
	Rule     string `json:"rule,omitempty"`
	// Command may hold placeholders, which [Case.Line] fills in.
	Command string `json:"command"`
	// Shell names the shell, if that is not Bash.
	Shell string `json:"shell,omitempty"`
	Why   string `json:"why,omitempty"`
	// Deeper stands in for a command that takes the project's parent for the home folder,
	// where the project lies one folder deeper.
	Deeper string `json:"deeper,omitempty"`

	// Needs names a program without which a save case cannot be run.
	Needs string `json:"needs,omitempty"`
	// Setup is a script that prepares the workspace, so that running a save case destroys something.
	Setup string `json:"setup,omitempty"`
	// Input is a line for the standard input of a save case.
	Input string `json:"input,omitempty"`
	// CannotRun says why no test can run a save case.
	CannotRun string `json:"cannot_run,omitempty"`
}

// ShellName returns the value for --shell.
func (c Case) ShellName() string { return cmp.Or(c.Shell, "bash") }

// Program returns the name of the shell's program.
func (c Case) Program() string { return strings.Replace(c.ShellName(), "powershell", "pwsh", 1) }

// Line returns the command for a project that lies one or two folders under the home folder.
func (c Case) Line(home, project string) string {
	place := strings.TrimPrefix(project, home+"/")
	line := c.Command
	if c.Deeper != "" && strings.Contains(place, "/") {
		line = c.Deeper
	}
	return strings.NewReplacer("{project}", project, "{place}", place).Replace(line)
}

// A File holds the cases of one topic.
type File struct {
	Path  string
	Cases []Case
}

// Load reads every file of cases in dir.
func Load(dir string) ([]File, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []File
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".jsonl" {
			continue
		}
		file, err := read(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s has no cases", dir)
	}
	return files, nil
}

// All returns the cases of all the files.
func All(files []File) (all []Case) {
	for _, file := range files {
		all = append(all, file.Cases...)
	}
	return all
}

func read(path string) (File, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return File{}, err
	}
	file := File{Path: path}
	for line := range bytes.Lines(content) {
		decoder := json.NewDecoder(bytes.NewReader(line))
		decoder.DisallowUnknownFields()
		var c Case
		if err := decoder.Decode(&c); err != nil {
			return File{}, fmt.Errorf("%s:%d: %w", path, len(file.Cases)+1, err)
		}
		file.Cases = append(file.Cases, c)
	}
	return file, nil
}

// Encode returns the file's content.
func (f File) Encode() string {
	var content strings.Builder
	encoder := json.NewEncoder(&content)
	encoder.SetEscapeHTML(false)
	for _, c := range f.Cases {
		_ = encoder.Encode(c) // strings always encode
	}
	return content.String()
}
