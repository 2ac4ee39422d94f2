package task

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"github.com/progent-guard/guard/guard/internal/agents"
	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/invocation"
	"github.com/progent-guard/guard/guard/internal/mcp"
	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

// These bound what is stored and sent, and how often the model is asked.
const (
	maxPrompts   = 8
	maxResults   = 8
	maxText      = 4 << 10
	maxRevisions = 20
)

// A follower keeps a task up to date with the prompts and results that reach guard through a hook or the
// MCP proxy. It only queues them. A detached `guard task --work` asks the model, so no agent waits for it.
type follower struct {
	inv    *invocation.Context
	store  Store
	config Config
}

func newFollower(inv *invocation.Context, id, project string) (follower, error) {
	store, ws, err := Open(inv, id, project)
	if err != nil {
		return follower{}, err
	}
	config, err := LoadConfig(ws)
	return follower{inv, store, config}, err
}

// queue has add put something into the queue of the session's task, and starts a worker if it did.
func (f follower) queue(add func(Store) (queued bool, err error)) {
	store := f.store.Effective()
	queued, err := add(store)
	if queued {
		err = store.startWorker(f.inv.Env)
	}
	reportFailure(f.inv, err)
}

func (f follower) queuePrompt(prompt string) {
	f.queue(func(s Store) (bool, error) { return s.QueuePrompt(prompt) })
}

func (f follower) queueResult(tool, args, output string) {
	f.queue(func(s Store) (bool, error) { return s.QueueResult(Result{tool, args, output}) })
}

// startWorker starts guard with none of this process's streams, which an agent would wait on.
func (s Store) startWorker(env []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, "task", "--work", "--session", s.Session)
	cmd.Dir, cmd.Env = s.Project, env
	if err := system.StartDetached(cmd); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }() // the task's record has the outcome
	return nil
}

// reportFailure stays silent if the user has named no model, which is the usual case.
func reportFailure(inv *invocation.Context, err error) {
	if err != nil && !errors.Is(err, ErrNoModel) {
		inv.Warn("the task policy is not revised: %v", err)
	}
}

// FollowCall queues the prompt or the tool result in a hook call, if the user has opted in to that.
func FollowCall(inv *invocation.Context, call *agents.Call) {
	f, err := newFollower(inv, call.Action.Session, call.Project)
	switch {
	case err != nil:
		reportFailure(inv, err)
	case call.Event == agents.Prompt && f.config.OnPrompt:
		f.queuePrompt(call.Prompt())
	case call.Event == agents.PostTool && f.config.OnResult:
		f.queueResult(call.Result())
	}
}

// FollowProxy makes a proxy record its server's tools and queue their results. If prompt is not empty, it
// is queued once the tools are known. flush waits until all of that has been written.
func FollowProxy(inv *invocation.Context, proxy *mcp.Proxy, prompt string) (flush func(), err error) {
	f, err := newFollower(inv, "", "")
	switch {
	case err != nil && prompt != "":
		return nil, fmt.Errorf("--task: %w", err)
	case err != nil:
		reportFailure(inv, err)
		return func() {}, nil
	}
	var queuing sync.WaitGroup
	var drafted sync.Once
	server := cmp.Or(proxy.Name, strings.Join(append([]string{proxy.Server.URL}, proxy.Server.Argv...), " "))
	proxy.Listed = func(listed []mcp.Tool) {
		var tools []Tool
		for _, tool := range listed {
			tools = append(tools, Tool{
				Name: tool.Name, Description: tool.Description, Schema: tool.InputSchema, Host: proxy.Server.Host(),
			})
		}
		queuing.Go(func() {
			if err := f.store.NoteTools(server, tools); err != nil {
				inv.Warn("cannot note the server's tools: %v", err)
			}
			drafted.Do(func() { f.queuePrompt(prompt) })
		})
	}
	if f.config.OnResult {
		proxy.Returned = func(tool string, args json.RawMessage, output string) {
			queuing.Go(func() { f.queueResult(tool, string(args), output) })
		}
	}
	return queuing.Wait, nil
}

// Effective returns the store of the task that a session follows: its own, or else the project's if that has one.
func (s Store) Effective() Store {
	if own, _ := s.record().Read(); own.ID == "" {
		shared := Store{s.StateDir, s.Project, s.Project}
		if task, _ := shared.record().Read(); task.ID != "" {
			return shared
		}
	}
	return s
}

// Clean returns text as it may be stored and sent to a model.
func Clean(text string) string {
	return display.Clip(audit.Redact(display.Clip(strings.TrimSpace(text), 8*maxText)), maxText)
}

// QueuePrompt queues what the user has asked for, and reports whether there is work for [Store.Work].
func (s Store) QueuePrompt(prompt string) (queued bool, err error) {
	if prompt = Clean(prompt); prompt == "" {
		return false, nil
	}
	err = s.record().Update(func(t *Task) error {
		if t.ID == "" {
			*t = s.newTask()
		}
		// A user's hook and a project's may both report it.
		if last := len(t.Prompts) - 1; last < 0 || t.Prompts[last] != prompt {
			if t.Prompts = append(t.Prompts, prompt); len(t.Prompts) > maxPrompts {
				t.Prompts = slices.Delete(t.Prompts, 1, 2)
			}
			t.Prompted, t.Revisions = true, 0
		}
		t.Prompted = t.Prompted || t.Failure != ""
		queued = t.Prompted
		return nil
	})
	return queued && err == nil, err
}

// QueueResult is like QueuePrompt for a tool's result, which can revise a task but starts none.
func (s Store) QueueResult(result Result) (queued bool, err error) {
	if task, err := s.record().Read(); task.ID == "" || task.Revisions >= maxRevisions {
		return false, err
	}
	result = Result{Clean(result.Tool), Clean(result.Args), Clean(result.Output)}
	err = s.record().Update(func(t *Task) error {
		if queued = t.ID != ""; queued && !slices.Contains(t.Results, result) {
			t.Results = append(t.Results[max(0, len(t.Results)+1-maxResults):], result)
		}
		return nil
	})
	return queued && err == nil, err
}

// lockWorker takes the lock of the task's one worker, if it is free.
func (s Store) lockWorker() (lock *os.File, err error) {
	if lock, err = state.OpenFile(session.In(s.StateDir).TaskRecord(s.Session)+"-worker", os.O_RDWR); err != nil {
		return nil, err
	}
	if err = system.Lock(lock, system.Exclusive, system.AtMost(0)); err == nil {
		return lock, nil
	}
	if lock.Close(); errors.Is(err, system.ErrBusy) {
		return nil, nil
	}
	return nil, err
}

// Work sends the queued prompts and results to the model until the queue is empty. It returns at once
// if another worker is running.
func (s Store) Work(ctx context.Context, config Config, ws *workspace.Workspace) error {
	for {
		// Check the queue after each unlock: another worker may have found the lock taken, and left.
		if task, err := s.record().Read(); !task.Prompted && len(task.Results) == 0 {
			return err
		}
		lock, err := s.lockWorker()
		if lock == nil {
			return err
		}
		err = s.revise(ctx, config, ws)
		if system.Unlock(lock); err != nil || ctx.Err() != nil {
			return err
		}
	}
}

// revise asks the model once. A failure of the model is recorded, and leaves the policy as it is.
func (s Store) revise(ctx context.Context, config Config, ws *workspace.Workspace) error {
	var taken Task
	err := s.record().Update(func(t *Task) error {
		// A draft for a prompt is shown no results. They wait for the next turn.
		if taken = *t; t.Prompted {
			t.Prompted, taken.Results = false, nil
		} else if len(t.Results) > 0 {
			t.Results, t.Revisions = nil, t.Revisions+1
		}
		return nil
	})
	if err != nil {
		return err
	}
	brief := Brief{Workspace: ws, Prompts: taken.Prompts, Results: taken.Results}
	if brief.Policy, err = s.policy(); err != nil {
		return err
	}
	if !taken.Prompted && (brief.Policy == "" || len(brief.Results) == 0 || taken.Revisions >= maxRevisions) {
		return nil
	}
	failure := s.redraft(ctx, config, taken, brief)
	return s.record().Update(func(t *Task) error {
		if t.ID != taken.ID {
			return nil
		}
		if t.Failure = ""; failure != nil {
			t.Failure = failure.Error()
		}
		return nil
	})
}

func (s Store) redraft(ctx context.Context, config Config, taken Task, brief Brief) (err error) {
	if brief.Tools, err = s.Tools(); err != nil {
		return err
	}
	policy, err := config.Draft(ctx, brief)
	if err != nil || policy == brief.Policy {
		return err
	}
	_, err = s.Propose(taken.ID, Proposal{Policy: policy, FromResults: !taken.Prompted})
	return err
}
