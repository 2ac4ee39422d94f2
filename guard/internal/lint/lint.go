// Package lint finds the policies to lint, and lints each in the scope of its own folder. Examples are
// analysed exactly as `guard check` would analyse them there. The checks themselves are in package rules.
package lint

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/progent-guard/guard/guard/internal/invocation"
	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// A Report lists the problems of one file.
type Report struct {
	File     string
	Problems []rules.Problem
}

// Run lints the named policy files, or else all the policies in force in the working directory.
func Run(inv *invocation.Context, files []string, tools []rules.Tool) ([]Report, error) {
	here, err := inv.Here()
	if err != nil {
		return nil, err
	}
	l := linter{here, tools}
	if len(files) == 0 {
		return l.lintInForce()
	}
	var reports []Report
	for _, file := range files {
		switch policy, err := rules.Load(inv.Operand(file)); {
		case errors.Is(err, fs.ErrNotExist):
			return nil, err
		case err != nil:
			reports = append(reports, loadFailure(file, err))
		default:
			reports = append(reports, l.lint(policy, l.folderOf(file)))
		}
	}
	return reports, nil
}

type linter struct {
	invocation.Here
	tools []rules.Tool
}

func (l linter) lintInForce() (reports []Report, err error) {
	stack, err := l.Policies()
	if err != nil {
		return []Report{loadFailure("", err)}, nil
	}
	if len(stack) == 0 {
		return nil, fmt.Errorf("there is no %s here or above, and no other policy; `guard init` writes one", rules.FileName)
	}
	for _, layer := range stack {
		dir := l.Dir
		if layer.Kind != rules.Machine && layer.Kind != rules.User {
			dir = l.folderOf(layer.Policy.Name())
		}
		reports = append(reports, l.lint(layer.Policy, dir))
	}
	return reports, nil
}

// lint checks a policy, with dir as the working directory of its examples.
func (l linter) lint(policy *rules.Policy, dir string) Report {
	ws := workspace.Open(dir, l.Workspace.Environ())
	loader := &scope.Loader{Workspace: ws, StateDir: l.StateDir, PolicyFiles: l.PolicyFiles}
	there, err := loader.Open(scope.Request{Dirs: []string{dir}})
	problems := policy.Lint(rules.Surroundings{
		Stack: there.Stack, Facts: there.Facts, Tools: l.tools,
		Effects: func(line string) ([]shellparse.Effect, error) { return shellparse.Line(there.World, dir, line) },
	})
	// Another policy that is broken matters here only as a possible cause of these problems.
	if err != nil && len(problems) > 0 {
		const note = "the examples were judged without reading any script, because a policy in force is broken: "
		problems = append(problems, rules.Problem{Check: "load", Message: note + err.Error(), Warning: true})
	}
	return Report{policy.Name(), problems}
}

func (l linter) folderOf(file string) string {
	if !filepath.IsAbs(file) {
		file = filepath.Join(l.Dir, file)
	}
	return workspace.Resolve(filepath.Dir(file))
}

func loadFailure(file string, err error) Report {
	return Report{file, []rules.Problem{{Check: "load", Message: err.Error()}}}
}
