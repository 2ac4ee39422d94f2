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

func taskCommand(a *app) *cli.Command {
	return &cli.Command{
		Usage: "have a model draft a policy for one task; with no task, show those in force",
		UsageText: "guard task [--session ID] [--dry-run] [--tools FILE] TASK\n" +
			"guard task [--session ID] [--accept | --reject | --drop]",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "session", Usage: "mean the session `ID`, and not this one"},
			&cli.BoolFlag{Name: "dry-run", Usage: "print the draft, and install nothing"},
			&cli.StringSliceFlag{Name: "tools", Usage: "tell the model of the tools listed in the JSON `FILE`"},
			&cli.BoolFlag{Name: "accept", Usage: "review the draft that waits, and install it"},
			&cli.BoolFlag{Name: "reject", Usage: "discard the draft that waits"},
			&cli.BoolFlag{Name: "drop", Usage: "end the task, and lift its policy"},
			&cli.BoolFlag{Name: "work", Hidden: true},
		},
		Action: a.runTask,
	}
}

func (a *app) runTask(c *cli.Context) error {
	modes := []string{"accept", "reject", "drop", "work"}
	modes = slices.DeleteFunc(modes, func(flag string) bool { return !c.Bool(flag) })
	if i := slices.IndexFunc(c.Args().Tail(), isFlag); i >= 0 {
		return usageError(c, fmt.Errorf("put %s before the task, or the task in quotes", c.Args().Tail()[i]), true)
	}
	if c.Args().Present() || c.IsSet("dry-run") || c.IsSet("tools") {
		modes = append(modes, "draft")
	}
	if len(modes) > 1 {
		return usageError(c, errors.New("give a task or one of --accept, --reject and --drop"), true)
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
		return usageError(c, errors.New("say what the task is"), true)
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
