package cli

import (
	"context"
	"errors"
	"fmt"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/prompt"
	"github.com/progent-guard/guard/guard/internal/task"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

func (a *app) runTask(c *cli.Context) error {
	modes := []string{"accept", "reject", "drop", "work"}
	modes = slices.DeleteFunc(modes, func(flag string) bool { return !c.Bool(flag) })
	if i := slices.IndexFunc(c.Args().Tail(), isFlag); i >= 0 {
		return usageError(c, "put %s before the task, or the task in quotes", c.Args().Tail()[i])
	}
	if c.Args().Present() || c.IsSet("dry-run") || c.IsSet("tools") {
		modes = append(modes, "draft")
	}
	if len(modes) > 1 {
		return usageError(c, "give a task or one of --accept, --reject and --drop")
	}
	store, ws, err := task.Open(a.inv, c.String("session"), "")
	if err != nil {
		return err
	}
	switch mode := strings.Join(modes, ""); mode {
	case "":
		return a.showTasks(store, c.IsSet("session"))
	case "work":
		return workOnTask(c.Context, store, ws)
	case "draft":
		return a.draftTask(c, store, ws)
	default:
		return a.reviewTask(mode, store, c.IsSet("session"))
	}
}

func (a *app) draftTask(c *cli.Context, store task.Store, ws *workspace.Workspace) error {
	words := task.Clean(strings.Join(c.Args().Slice(), " "))
	if words == "" {
		return usageError(c, "say what the task is")
	}
	if err := a.requirePerson("task"); err != nil {
		return err
	}
	config, err := task.LoadConfig(ws)
	if err != nil {
		return err
	}
	brief := task.Brief{Workspace: ws, Prompts: []string{words}}
	if brief.Tools, err = a.toolsForTask(store, c.StringSlice("tools")); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(c.Context, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	policy, err := config.Draft(ctx, brief)
	if stop(); err != nil {
		return fmt.Errorf("nothing is installed: %w", err)
	}
	if fmt.Fprint(a.stdout, display.Text(policy)); c.Bool("dry-run") {
		return nil
	}
	installed, err := store.Propose("", task.Proposal{Policy: policy, Prompt: words})
	switch {
	case err != nil:
		return err
	case installed:
		a.warn("this is now the task policy of %s; to lift it: guard task --drop", owner(store))
		return nil
	}
	terminal, err := prompt.Open(a.inv.Getenv)
	if err != nil {
		a.warn("this may permit more than the task policy in force, so it waits; to review it: guard task --accept")
		return exitNo
	}
	defer terminal.Close()
	return a.acceptDraft(terminal, store, policy)
}

func (a *app) toolsForTask(store task.Store, files []string) ([]task.Tool, error) {
	tools, err := store.Tools()
	if err != nil {
		return nil, err
	}
	listed, err := a.readTools(files)
	for _, tool := range listed {
		tools = append(tools, task.Tool{Name: tool.Name, Schema: tool.Schema})
	}
	return tools, err
}

func workOnTask(ctx context.Context, store task.Store, ws *workspace.Workspace) error {
	config, err := task.LoadConfig(ws)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	return store.Work(ctx, config, ws)
}

// owner names the sessions that a task applies to.
func owner(store task.Store) string {
	if store.Session == store.Project {
		return "every session in " + display.Line(store.Project)
	}
	return "session " + display.Line(store.Session)
}

// candidateTasks returns this session's store and, unless it was named, those of the project's other tasks.
func candidateTasks(own task.Store, named bool) ([]task.Store, error) {
	if named {
		return []task.Store{own}, nil
	}
	others, err := task.InProject(own.StateDir, own.Project)
	return append([]task.Store{own}, slices.DeleteFunc(others, func(s task.Store) bool { return s == own })...), err
}

func (a *app) showTasks(own task.Store, named bool) error {
	stores, failed := candidateTasks(own, named)
	if named && own.Session != own.Project {
		project := own
		project.Session = own.Project
		stores = append(stores, project) // the project's task applies to that session too
	}
	shown := 0
	for _, store := range stores {
		current, policy, err := store.Read()
		if failed = errors.Join(failed, err); current.ID == "" && policy == "" {
			continue
		}
		shown++
		a.println("task of " + owner(store))
		for _, words := range current.Prompts {
			a.println("  asked: " + display.Line(display.Clip(words, 300)))
		}
		if current.Failure != "" {
			a.println("  the last draft failed: " + display.Line(current.Failure))
		}
		if policy == "" {
			a.println("  no policy is in force yet")
		} else {
			a.println("  in force:\n" + indented(policy))
		}
		if current.Waiting != nil {
			description, err := describeDraft(store, policy, *current.Waiting, true)
			failed = errors.Join(failed, err)
			a.println("  waiting for `guard task --accept` or `--reject`:\n" + description)
		}
	}
	if shown == 0 && failed == nil {
		a.warn("there is no task here; to start one: guard task 'WHAT TO DO'")
	}
	return failed
}

func indented(text string) string {
	return "    " + strings.ReplaceAll(display.Text(strings.TrimSpace(text)), "\n", "\n    ")
}

// describeDraft ends with what the draft permits beyond the policy. guard computes that, not the model.
func describeDraft(store task.Store, policy string, draft task.Proposal, inFull bool) (string, error) {
	var lines []string
	if inFull {
		lines = append(lines, indented(draft.Policy))
	}
	if draft.FromResults {
		lines = append(lines,
			"  The model wrote this after reading tools' results, which can hold an attacker's instructions.")
	}
	widenings, err := store.Widenings(policy, draft.Policy)
	for _, widening := range widenings {
		lines = append(lines, "  wider: "+strings.TrimSpace(indented(widening.String())))
	}
	return strings.Join(lines, "\n"), err
}

// reviewTask is --accept, --reject and --drop, which are for a person at a terminal.
func (a *app) reviewTask(mode string, own task.Store, named bool) error {
	if err := a.requirePerson("task --" + mode); err != nil {
		return err
	}
	store, err := taskToReview(mode, own, named)
	if err != nil {
		return err
	}
	terminal, err := prompt.Open(a.inv.Getenv)
	if err != nil {
		a.warn("--%s needs a person at a terminal, and %v", mode, err)
		return exitRefused
	}
	defer terminal.Close()
	switch mode {
	case "accept":
		return a.acceptDraft(terminal, store, "")
	case "reject":
		if err := store.Reject(prompt.User()); err != nil {
			return err
		}
		a.warn("the draft is discarded")
		return nil
	}
	if !agrees(terminal, "guard: lift the task policy of "+owner(store)+"? [y] yes, [N] no: ") {
		a.warn("not lifted")
		return exitNo
	}
	if err := store.Drop(prompt.User()); err != nil {
		return err
	}
	a.warn("the task policy is lifted")
	return nil
}

// taskToReview picks this session's task, or else the project's only one that the mode applies to.
func taskToReview(mode string, own task.Store, named bool) (task.Store, error) {
	stores, _ := candidateTasks(own, named) // ignore a damaged record of another session
	stores = slices.DeleteFunc(stores, func(s task.Store) bool {
		current, policy, err := s.Read()
		if mode == "drop" {
			return err == nil && current.ID == "" && policy == ""
		}
		return err == nil && current.Waiting == nil
	})
	switch {
	case len(stores) == 0:
		return own, fmt.Errorf("there is nothing to %s here", mode)
	case len(stores) > 1 && stores[0] != own:
		return own, errors.New("several sessions have a task: `guard task` lists them, and --session names one")
	}
	return stores[0], nil
}

// acceptDraft asks a person to accept the waiting draft. It shows the text unless that equals seen.
func (a *app) acceptDraft(terminal *prompt.Terminal, store task.Store, seen string) error {
	current, policy, err := store.Read()
	if err != nil {
		return err
	}
	if current.Waiting == nil {
		return errors.New("no draft waits any more")
	}
	description, err := describeDraft(store, policy, *current.Waiting, seen != current.Waiting.Policy)
	if err != nil {
		return err
	}
	question := "guard: a new task policy for " + owner(store) + "\n" + description + "\n  Install it? [y] yes, [N] no: "
	if !agrees(terminal, question) {
		a.warn("not installed; to discard it: guard task --reject")
		return exitNo
	}
	if err := store.Accept(policy, *current.Waiting, prompt.User()); err != nil {
		return err
	}
	a.warn("installed")
	return nil
}

func agrees(terminal *prompt.Terminal, question string) bool {
	answer := terminal.Ask(question)
	return answer == "y" || answer == "yes"
}
