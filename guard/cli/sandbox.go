package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/agents"
	"github.com/progent-guard/guard/guard/internal/launch"
	"github.com/progent-guard/guard/guard/internal/sandbox"
	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// sandboxRequest describes the limits of an action that was admitted with the given findings.
// Without a project it finds one as the engine does.
func (a *app) sandboxRequest(stateDir, project string, action guard.Action, findings []guard.Finding) (sandbox.Request, error) {
	dir, err := os.Getwd()
	if err != nil {
		return sandbox.Request{}, fmt.Errorf("cannot tell the working directory: %w", err)
	}
	abs := func(path string) string {
		if filepath.IsAbs(path) {
			return filepath.Clean(path)
		}
		return filepath.Join(dir, path)
	}
	request := sandbox.Request{Session: cmp.Or(action.Session, session.FromEnv(os.Getenv)), Dirs: []string{abs(action.Dir)}, PolicyFiles: a.policyFiles}
	if project == "" && request.Session != "" {
		project = session.In(stateDir).Project(request.Session)
	}
	request.Project = abs(project)
	for _, f := range findings {
		if f.Remote != "" {
			continue
		}
		if f.Dir != "" && !slices.Contains(request.Dirs, f.Dir) {
			request.Dirs = append(request.Dirs, f.Dir)
		}
		if f.Decision == guard.Ask && f.Resolved != "" && f.Kind != shellparse.Opaque && f.Kind != shellparse.Discard {
			request.Approved = append(request.Approved, rules.Approval{Kind: f.Kind, Path: f.Resolved, Reach: f.Reach, Rule: f.Rule})
		}
	}
	return request, nil
}

// runConfined runs a command that guard has just admitted.
func (a *app) runConfined(action guard.Action, outcome guard.Outcome, command sandbox.Command) error {
	home, err := stateDir()
	if err != nil {
		return err
	}
	request, err := a.sandboxRequest(home, "", action, outcome.Effects)
	if err != nil {
		return err
	}
	return confine(request, home, command, nil)
}

// runTicket runs a line that a hook has admitted.
func (a *app) runTicket(args []string) error {
	if len(args) != 2 || args[0] != "-c" {
		return errors.New("--ticket goes with -c LINE")
	}
	home, err := stateDir()
	if err != nil {
		return err
	}
	line := args[1]
	ticket, err := sandbox.Redeem(home, a.ticket, line)
	if err != nil {
		warn("not run: %v", err)
		return exitRefused
	}
	var finish func(int) error
	if ticket.KeepsDir {
		if line, finish, err = ticket.FollowDir(line); err != nil {
			return err
		}
	}
	return confine(ticket.Request, home, sandbox.Command{Argv: launch.Bash(nil, line), Env: launch.ShellEnv(os.Environ())}, finish)
}

// confine ends as the command does. finish, if set, is told the exit status first.
func confine(request sandbox.Request, stateDir string, command sandbox.Command, finish func(status int) error) error {
	box, err := sandbox.New(request, stateDir, command.Env)
	if err != nil {
		return err
	}
	status, err := box.Run(command, warn)
	if errors.Is(err, sandbox.ErrUnconfined) {
		if finish == nil {
			return launchFailure(launch.Exec(command.Argv, command.Env))
		}
		status, err = sandbox.RunPlain(command)
	}
	code := status.Code()
	if err != nil {
		warn("not run, since it cannot be confined: %v\n  To run with what this machine can enforce, the user can set sandbox.best_effort = true in the policy.", err)
		code = int(exitRefused)
	}
	if finish != nil {
		if err := finish(code); err != nil {
			warn("cannot keep the working directory: %v", err)
		}
	}
	if err != nil {
		return exitRefused
	}
	return exitStatus(status.Exit())
}

// enterSandbox is what guard does when it has started itself to confine a command.
func enterSandbox(args []string) error {
	command := sandbox.Enter(args)
	if len(command.Argv) == 0 {
		return exitOwnError
	}
	return launchFailure(launch.Exec(command.Argv, command.Env))
}

// confineReply has the agent run an admitted line through guard. The stance stays as it is,
// so the agent's own permissions still have their say.
func (a *app) confineReply(call *agents.Call, outcome guard.Outcome, reply agents.Reply) (agents.Reply, error) {
	line := cmp.Or(reply.Command, call.Action.Command)
	if !a.sandbox && !outcome.Confine || reply.Stance < agents.AskUser || line == "" || callsOnlyGuard(line) {
		return reply, nil
	}
	home, err := stateDir()
	if err != nil {
		return reply, err
	}
	request, err := a.sandboxRequest(home, call.Project, actionOf(call), outcome.Effects)
	if err != nil {
		return reply, err
	}
	if call.Action.NoRewrite {
		if box, err := sandbox.New(request, home, os.Environ()); err != nil || box.BestEffort {
			return reply, err
		}
		return reply, fmt.Errorf("commands are to run confined, and this hook of %s cannot rewrite one; the user can set sandbox.best_effort = true in the policy", call.Agent.Name)
	}
	self, err := os.Executable()
	if err != nil {
		return reply, err
	}
	reply.Command, err = sandbox.Wrap(home, self, request, line, call.Agent.KeepsDir)
	return reply, err
}

// callsOnlyGuard picks out `guard undo`, which needs guard's state and judges for itself, and
// `guard explain`, which should see the machine as it is. The line must be plain words and no more.
func callsOnlyGuard(line string) bool {
	argv := strings.Fields(line)
	if len(argv) < 2 || argv[1] != "undo" && argv[1] != "explain" || shellparse.Quote(argv) != strings.TrimSpace(line) {
		return false
	}
	program, err := launch.Find(argv[0])
	return err == nil && filepath.IsAbs(program) && isThisProgram(program)
}
