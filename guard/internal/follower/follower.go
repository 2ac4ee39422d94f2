// Package follower keeps a session's task up to date with the user's prompts and the tools' results,
// which reach guard through a hook or the MCP proxy.
//
// It only queues them in the task's record. A detached `guard task --work` then asks the model to draft
// or revise the policy, so that no agent ever waits for the model.
package follower

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"

	"github.com/progent-guard/guard/guard/internal/agents"
	"github.com/progent-guard/guard/guard/internal/invocation"
	"github.com/progent-guard/guard/guard/internal/mcp"
	"github.com/progent-guard/guard/guard/internal/task"
)

type follower struct {
	inv    *invocation.Context
	store  task.Store
	config task.Config
}

func newFollower(inv *invocation.Context, id, project string) (follower, error) {
	store, ws, err := task.Open(inv, id, project)
	if err != nil {
		return follower{}, err
	}
	config, err := task.LoadConfig(ws)
	return follower{inv, store, config}, err
}

func (f follower) queuePrompt(prompt string) {
	store := f.store.Effective()
	queued, err := store.QueuePrompt(prompt)
	f.startWorker(store, queued, err)
}

func (f follower) queueResult(result task.Result) {
	store := f.store.Effective()
	queued, err := store.QueueResult(result)
	f.startWorker(store, queued, err)
}

// startWorker starts a worker if something was queued, and reports any error so far.
func (f follower) startWorker(store task.Store, queued bool, err error) {
	if queued {
		err = f.detach(store.Project, "task", "--work", "--session", store.Session)
	}
	reportFailure(f.inv, err)
}

// reportFailure stays silent if the user has named no model, which is the usual case.
func reportFailure(inv *invocation.Context, err error) {
	if err != nil && !errors.Is(err, task.ErrNoModel) {
		inv.Warn("the task policy is not revised: %v", err)
	}
}

// detach starts guard with none of this process's streams, which an agent would wait on.
func (f follower) detach(dir string, args ...string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = dir, f.inv.Env, &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }() // the task's record has the outcome
	return nil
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
		tool, args, output := call.Result()
		f.queueResult(task.Result{Tool: tool, Args: args, Output: output})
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
	server := strings.Join(append([]string{proxy.Server.URL}, proxy.Server.Argv...), " ")
	if proxy.Name != "" {
		server = proxy.Name
	}
	proxy.Listed = func(listed []mcp.Tool) {
		var tools []task.Tool
		for _, tool := range listed {
			tools = append(tools, task.Tool{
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
			queuing.Go(func() { f.queueResult(task.Result{Tool: tool, Args: string(args), Output: output}) })
		}
	}
	return queuing.Wait, nil
}
