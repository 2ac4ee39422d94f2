package guard

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/phrase"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// decidePrompt sets whether the agent may skip its own prompt, if a policy has approve_reads or approve.
func (ev *evaluation) decidePrompt() {
	if stack := ev.scope.Stack; ev.Decision != Allow || !stack.ApprovesReads() && !stack.HasApprovals() {
		return
	}
	check := promptCheck{evaluation: ev}
	if err := check.run(); err != nil {
		ev.WhyPrompt = printable(err.Error())
	} else {
		ev.SkipsPrompt = true
	}
}

// A promptCheck looks for a part of an allowed action that is neither approved nor a read in the project.
// A description tells what matters to the rules, not all that a program does, so a lack of effects is not enough.
type promptCheck struct {
	*evaluation
	// approved is set once a rule has approved a part.
	approved bool
	// logs are the new files that take the output of an approved line.
	logs []string
}

func (c *promptCheck) run() error {
	hasLine := c.action.line() != ""
	switch {
	case c.action.Git != "" || !hasLine && len(c.Effects) == 0:
		return errors.New("it has nothing to approve")
	case !c.inProject(c.scope.Facts.Resolve(c.dir)):
		return errors.New("it starts outside the project")
	case hasLine:
		if err := c.checkLine(); err != nil {
			return err
		}
	}
	for _, f := range c.Effects {
		if !c.passes(f) {
			return fmt.Errorf("it %s", phrase.Effect(c.scope.Workspace, f.Effect))
		}
	}
	if !c.approved && !c.scope.Stack.ApprovesReads() {
		return errors.New("no rule approves any of it, and approve_reads is off")
	}
	return nil
}

func (c *promptCheck) checkLine() error {
	items, err := c.command.Itemize()
	if err != nil {
		return err
	}
	for _, run := range items.Commands {
		if !c.approves(run) {
			return fmt.Errorf("no rule approves `%s`", shellparse.Quote(run.Command.Argv))
		}
	}
	if c.logs = items.Logs; c.logs != nil && !c.approved {
		return errors.New("it writes a log, and no rule approves any of its commands")
	}
	// A folder that is named may be read whole, so a rule with exceptions does not approve it.
	for i, path := range slices.Concat(items.Read, items.Used) {
		info, err := c.scope.Facts.Lstat(path)
		read := shellparse.Effect{Kind: shellparse.Read, Path: path, Resolved: path}
		if err == nil && info.IsDir() {
			read.Reach = shellparse.Tree
		}
		if !c.inProject(path) && (i >= len(items.Read) || !slices.Contains(c.logs, path) && !c.approves(read)) {
			return fmt.Errorf("it names %s, outside the project", phrase.Path(c.scope.Workspace, path))
		}
		if err == nil && !info.IsDir() && c.scope.World.Confidential(path) {
			return fmt.Errorf("it names %s, which may hold a secret", phrase.Path(c.scope.Workspace, path))
		}
	}
	return nil
}

// passes reports whether an effect may go with the action. [shellparse.Result.Itemize] has seen to it that
// those of a line, reads apart, come from its approved commands.
func (c *promptCheck) passes(f Finding) bool {
	// Code that the line spells out is the line's own.
	inScript := f.inCommand && f.Script != "" && !strings.HasPrefix(f.Script, "inline ")
	switch {
	case f.Kind == shellparse.Opaque:
		return inScript || slices.Contains(f.Facts, shellparse.Installed)
	case len(f.Does) > 0:
		return false
	case inScript:
		return true
	case f.Kind == shellparse.Run, f.Kind == shellparse.Connect:
		return f.inCommand || c.approves(f.Effect)
	case f.Kind == shellparse.Call:
		return c.approves(f.Effect)
	case f.Remote != "" || f.Resolved == "" || strings.Contains(f.Resolved, shellparse.Unknown):
		return false
	case f.Kind == shellparse.Read && !f.Quiet && f.Reach == "" && c.scope.World.Confidential(f.Resolved):
		return false
	}
	return slices.Contains(c.logs, f.Resolved) || (f.inCommand || f.Kind == shellparse.Read) && c.inProject(f.Resolved) || c.approves(f.Effect)
}

func (c *promptCheck) approves(e shellparse.Effect) bool {
	approves := c.scope.Stack.Approves(c.scope.Facts, e)
	c.approved = c.approved || approves
	return approves
}

func (c *promptCheck) inProject(resolved string) bool {
	return c.scope.Workspace.Place(resolved) == rules.Project
}
