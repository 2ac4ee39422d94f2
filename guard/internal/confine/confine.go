// Package confine connects the engine to the sandbox. It turns the findings of an admitted action into
// a sandbox request, chooses this system's back end, and runs the command.
//
// `guard -c` runs the command at once, with [Run]. A hook cannot run anything: it has the agent run a
// rewritten line ([Rewrite]), which starts a second guard with a ticket ([RunTicket]).
package confine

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
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/hookpath"
	"github.com/progent-guard/guard/guard/internal/hostrules"
	"github.com/progent-guard/guard/guard/internal/invocation"
	"github.com/progent-guard/guard/guard/internal/launch"
	"github.com/progent-guard/guard/guard/internal/realshell"
	"github.com/progent-guard/guard/guard/internal/sandbox"
	"github.com/progent-guard/guard/guard/internal/sandbox/ticket"
	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// ErrRefused is wrapped by the errors that refuse a command, as opposed to failures of guard.
var ErrRefused = errors.New("not run")

// newRequest returns the sandbox request for an admitted action, and the state folder. The call supplies the
// project, folder and session, which have the same defaults as in the engine.
func newRequest(inv *invocation.Context, call *agents.Call, findings []guard.Finding) (sandbox.Request, string, error) {
	stateDir, err := inv.StateDir()
	if err != nil {
		return sandbox.Request{}, "", err
	}
	id, started := scope.Session(stateDir, call.Action.Session, inv.Getenv)
	project, projectErr := inv.Abs(cmp.Or(call.Project, started))
	dir, err := inv.Abs(call.Action.Dir)
	request := sandbox.Request{Project: project, Dirs: []string{dir}, Session: id, PolicyFiles: inv.PolicyFiles}
	request.Line, request.ForAgent = describe(findings, inv.Getenv), call.Agent != nil
	for _, f := range findings {
		if f.Kind == shellparse.Connect && f.Decision == guard.Ask && !slices.Contains(request.Hosts, f.Host) {
			request.Hosts = append(request.Hosts, f.Host)
		}
		if f.Remote != "" {
			continue
		}
		if f.Dir != "" && !slices.Contains(request.Dirs, f.Dir) {
			request.Dirs = append(request.Dirs, f.Dir)
		}
		if isGrant(f) {
			approval := rules.Approval{Kind: f.Kind, Path: f.Resolved, Reach: f.Reach, Rule: strings.TrimSuffix(f.Rule, ":waived")}
			request.Approved = append(request.Approved, approval)
		}
	}
	return request, stateDir, cmp.Or(projectErr, err)
}

// isGrant reports whether a finding widens the sandbox: it is an access to a known path, which a
// person has been asked about. The action was admitted, so the answer was yes. An earlier yes and a new work tree count too.
func isGrant(f guard.Finding) bool {
	waived := slices.Contains(f.Facts, shellparse.Approved) || slices.Contains(f.Facts, shellparse.NewWorktree)
	return (f.Decision == guard.Ask || waived) && f.Resolved != "" && f.Kind != shellparse.Opaque && f.Kind != shellparse.Discard
}

// Open returns the sandbox that a command with these findings would run in.
func Open(inv *invocation.Context, findings []guard.Finding) (*sandbox.Sandbox, error) {
	request, stateDir, err := newRequest(inv, &agents.Call{}, findings)
	if err != nil {
		return nil, err
	}
	return sandbox.New(backend(), request, stateDir, inv.Env)
}

// Run runs an admitted command in the sandbox, and returns its exit status. If the policy lets it run
// unconfined instead, the command replaces guard.
func Run(inv *invocation.Context, findings []guard.Finding, command sandbox.Command) (status int, err error) {
	request, stateDir, err := newRequest(inv, &agents.Call{}, findings)
	if err != nil {
		return 0, err
	}
	return run(inv, request, stateDir, command, nil)
}

func canRewrite(call *agents.Call) bool {
	return backend() != nil && !call.Action.NoRewrite && call.Action.IsPOSIX()
}

// Obstacle fails if an agent's line cannot be rewritten for the sandbox, and may not run outside it.
func Obstacle(inv *invocation.Context, call *agents.Call, findings []guard.Finding, line string) error {
	if canRewrite(call) || isExempt(line) {
		return nil
	}
	request, stateDir, err := newRequest(inv, call, findings)
	if err != nil {
		return err
	}
	if box, err := sandbox.New(backend(), request, stateDir, inv.Env); err != nil || box.BestEffort {
		return err
	}
	why := cmp.Or(call.Unconfinable, "this hook of "+call.Agent.Name+" cannot rewrite one")
	if backend() == nil {
		why = sandbox.Unsupported
	} else if !call.Action.NoRewrite {
		why = "a hook can arrange that only for Bash and zsh"
	}
	return fmt.Errorf("commands are to run confined, and %s; the user can set sandbox.best_effort = true in the policy", why)
}

// Rewrite returns the line that an agent must run in place of an admitted one, so that it runs in the
// sandbox. It returns "" if the line is to run as it is. The line must have passed [Obstacle].
// examine returns the findings of a part of the line.
func Rewrite(
	inv *invocation.Context, call *agents.Call, findings []guard.Finding, line string, examine func(part string) []guard.Finding,
) (string, error) {
	if !canRewrite(call) || isExempt(line) {
		return "", nil
	}
	request, stateDir, err := newRequest(inv, call, findings)
	if err != nil {
		return "", err
	}
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	issued := ticket.Ticket{Request: request, KeepsDir: call.Agent.KeepsDir}
	if len(call.Action.Shells) > 0 {
		issued.Shell = call.Action.Shells[0]
	}
	if exempt := exemptWords(line); exempt != nil && exempt[0] == "guard" {
		// guard's advice uses that name, but PATH may lead to npm's script or to nothing. Only this guard may run unconfined.
		return ticket.Replace(line, issued.Shell, append([]string{self}, exempt[1:]...)), nil
	}
	var stages []ticket.Stage
	if whole := request.Line; needsMore(whole) && !whole.OnlyInstalls && (!whole.Known || whole.RemovesWorkTree && !whole.Plain) {
		stages = stagesOf(whole, ticket.Steps(line, issued.Shell), func(part string) sandbox.Line { return describe(examine(part), inv.Getenv) })
	}
	return ticket.Wrap(stateDir, self, issued, line, stages...)
}

// exemptWords returns the words of a line that runs outside the sandbox if its program is guard, or else nil. Only four
// do, and only as plain words: `guard undo`, `rewind` and `report`, which use guard's state and judge their own changes,
// and `guard explain`, which must see the real machine.
func exemptWords(line string) []string {
	argv := strings.Fields(line)
	if len(argv) < 2 || !slices.Contains([]string{"undo", "rewind", "report", "explain"}, argv[1]) ||
		shellparse.Quote(argv) != strings.TrimSpace(line) {
		return nil
	}
	return argv
}

// isExempt reports whether a line has [exemptWords], and its program is this guard.
func isExempt(line string) bool {
	words := exemptWords(line)
	if words == nil {
		return false
	}
	program, err := launch.Find(words[0])
	return err == nil && filepath.IsAbs(program) && hookpath.IsSelf(program)
}

// RunTicket is [Run] for a line that a hook has admitted, under the ticket with the given id.
func RunTicket(inv *invocation.Context, id, line string) (status int, err error) {
	stateDir, err := inv.StateDir()
	if err != nil {
		return 0, err
	}
	if sandbox.Inside(backend(), stateDir) {
		return 0, fmt.Errorf("%w: %w", ErrRefused, ticket.ErrInvalid)
	}
	redeemed, err := ticket.Redeem(stateDir, id, line)
	if err != nil {
		return 0, fmt.Errorf("%w: %w", ErrRefused, err)
	}
	var finish func(status int) error
	if redeemed.KeepsDir {
		if line, finish, err = redeemed.FollowDir(line); err != nil {
			return 0, err
		}
	}
	command := sandbox.Command{Argv: realshell.Argv(cmp.Or(redeemed.Shell, shellparse.Bash), nil, line), Env: realshell.Env(inv.Env)}
	return run(inv, redeemed.Request, stateDir, command, finish)
}

// run calls finish, if that is set, with the command's exit status before it returns.
func run(
	inv *invocation.Context, request sandbox.Request, stateDir string, c sandbox.Command, finish func(status int) error,
) (int, error) {
	box, err := sandbox.New(backend(), request, stateDir, c.Env)
	if err != nil {
		return 0, err
	}
	status, err := runWithProxy(inv, box, &hostrules.Gate{Request: box.Request(), StateDir: stateDir, Env: inv.Env}, c)
	if errors.Is(err, sandbox.ErrUnconfined) {
		if finish == nil {
			return 0, launch.Exec(c.Argv, c.Env)
		}
		status, err = launch.Run(c.Argv, c.Env)
	}
	code := status.Code()
	if _, refused := errors.AsType[sandbox.Refusal](err); refused {
		code, err = launch.StatusNotRun, fmt.Errorf("%w: %s", ErrRefused, display.Line(err.Error()))
	} else if err != nil {
		code = launch.StatusNotRun
		const advice = "To run with what this machine can enforce, the user can set sandbox.best_effort = true in the policy."
		err = fmt.Errorf("%w, since it cannot be confined: %w\n  %s", ErrRefused, err, strings.Join(append(box.Remedies(err.Error()), advice), "\n  "))
	}
	if finish != nil {
		if err := finish(code); err != nil {
			inv.Warn("cannot keep the working directory: %v", err)
		}
	}
	return status.Exit(), err
}
