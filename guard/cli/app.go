package cli

import (
	"fmt"
	"os"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/prompt"
	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

// app is what all subcommands share.
type app struct {
	// policyFiles are the absolute paths given with --policy.
	policyFiles []string
	sandbox     bool
	// ticket stands for a line that a hook has admitted.
	ticket string
	// command is the `-c LINE` or `-- ARGV…` of check and explain.
	command []string
}

// engine returns an engine with the global flags applied.
func (a *app) engine(options guard.Options) (*guard.Engine, error) {
	options.PolicyFiles = a.policyFiles
	return guard.New(options)
}

// finder finds the policies in force in a workspace, those of --policy included.
func (a *app) finder(ws *workspace.Workspace) (*scope.Loader, error) {
	dir, err := stateDir()
	if err != nil {
		return nil, err
	}
	return &scope.Loader{Workspace: ws, StateDir: dir, PolicyFiles: a.policyFiles}, nil
}

// here returns the working directory and its workspace.
func here() (string, *workspace.Workspace, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", nil, fmt.Errorf("cannot tell the working directory: %w", err)
	}
	return dir, workspace.Open(dir, os.Environ()), nil
}

func stateDir() (string, error) {
	return state.Dir(os.Getenv)
}

// personOnly refuses what an agent must not do for itself.
func personOnly(command string) error {
	if marker := session.Agent(os.Getenv); marker != "" {
		warn("only a person may run `guard %s`, and this is an agent's shell (%s is set)\n  Ask the user to run it in a terminal of their own.", command, marker)
		return exitRefused
	}
	return nil
}

// record logs something that a person did to guard.
func record(stateDir string, entry audit.Entry) {
	entry.Outcome, entry.ApprovedBy = audit.Recorded, prompt.User()
	if err := audit.In(stateDir).Append(entry); err != nil {
		warn("cannot write the audit log: %v", err)
	}
}
