package guard

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/prompt"
	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// This file keeps git's hooks from repeating a question. A yes to a change holds for the file's new content, in the
// whole project. A yes to a line that commits, pushes or rebases holds for the hooks that the line itself sets off.

// maxEdits bounds the changes of one action that are remembered.
const maxEdits = 32

// changeKey identifies a rule's question about a file's content, as git's hooks report it. It is empty for any
// other effect: a yes to committing a secret is no yes to publishing it.
func changeKey(e shellparse.Effect, rule string) string {
	if !isChange(e) || e.Kind != shellparse.Delete && e.Detail == "" {
		return ""
	}
	return state.Key("committed", rule, e.Path, e.Detail)
}

func isChange(e shellparse.Effect) bool {
	return e.Kind == shellparse.Create || e.Kind == shellparse.Write || e.Kind == shellparse.Delete
}

func changeApproval(e shellparse.Effect, rule, by string) session.Approval {
	return session.Approval{Key: changeKey(e, rule), Action: "the change to " + printable(e.Path) + ", in git's hooks", By: by}
}

// approveChanges records approvals in the project's own session, since a person may commit what an agent has changed.
func (e *Engine) approveChanges(project string, approvals []session.Approval) error {
	if approvals = slices.DeleteFunc(approvals, func(a session.Approval) bool { return a.Key == "" }); len(approvals) == 0 {
		return nil
	}
	return session.In(e.stateDir).Update(project, func(s *session.State) {
		s.Project = project
		for _, approval := range approvals {
			s.Approve(approval)
		}
	})
}

// rememberCommit records the changes that a person has agreed to commit, so that the push does not ask again.
func (a *admission) rememberCommit() {
	if a.action.Git != "git commit" {
		return
	}
	approvals := a.answeredInLine
	for _, f := range a.Effects {
		if f.Decision == Ask && a.outcome.ApprovedBy != "" {
			approvals = append(approvals, changeApproval(f.Effect, f.Rule, a.outcome.ApprovedBy))
		}
	}
	if err := a.engine.approveChanges(a.project, approvals); err != nil {
		a.warn("the push will ask again", err)
	}
}

// rememberForHooks records what an action has asked, and ends what held for the session's last action.
func (a *admission) rememberForHooks(goesAhead bool) {
	if a.action.Git != "" {
		return
	}
	var running *session.Running
	var edits []session.Edit
	// The answer to a delegated question shows only in that the action runs, so its end must be told.
	hasEnd := a.action.Key != "" && a.session.ID != a.project
	if goesAhead && a.scope != nil && a.Decision == Ask && (hasEnd || !a.outcome.Delegated) {
		if questions := a.questionsForHooks(); questions != nil && hasEnd {
			running = &session.Running{Key: a.action.Key, Questions: questions}
		} else if questions != nil {
			running = &session.Running{Process: os.Getpid(), Questions: questions}
		}
		if hasEnd {
			edits = a.editsAskedAbout()
		}
	}
	if running == nil && edits == nil && a.session.Running == nil {
		return
	}
	err := session.In(a.engine.stateDir).Update(a.session.ID, func(s *session.State) {
		if s.Project, s.Running = a.project, running; edits != nil {
			s.AwaitEdits(a.action.Key, edits)
		}
	})
	if err != nil {
		a.warn("cannot record the question for git's hooks", err)
	}
}

func (a *admission) editsAskedAbout() (edits []session.Edit) {
	for _, f := range a.Effects {
		inProject := f.Remote == "" && system.Paths().Within(f.Resolved, a.project) && !strings.Contains(f.Resolved, shellparse.Unknown)
		if f.Decision == Ask && isChange(f.Effect) && f.Reach == "" && inProject && len(edits) < maxEdits {
			edits = append(edits, session.Edit{Rule: f.Rule, Path: f.Resolved})
		}
	}
	return edits
}

// approveEdits records the contents that an action has left in the files that were asked about.
// After a failure, git's hooks only ask again.
func (e *Engine) approveEdits(project string, edits []session.Edit) {
	var approvals []session.Approval
	git := e.newLoader(project).Workspace.GitIn(project)
	for _, edit := range edits {
		change := shellparse.Effect{Kind: shellparse.Delete, Path: edit.Path}
		if info, err := os.Lstat(edit.Path); err == nil && info.Mode().IsRegular() {
			id, _ := git.Run("hash-object", "--no-filters", "--", edit.Path)
			change.Kind, change.Detail = shellparse.Write, strings.TrimSpace(id)
		} else if !os.IsNotExist(err) {
			continue
		}
		approvals = append(approvals, changeApproval(change, edit.Rule, prompt.User()))
	}
	_ = e.approveChanges(project, approvals)
}

// hookQuestion identifies what a rule asks in the hook of a git command: about a file, or else about a branch.
func hookQuestion(command, top, rule string, e shellparse.Effect, branch string) string {
	switch {
	case isChange(e):
		return state.Key(command, top, rule, "change", e.Resolved)
	case e.Kind == shellparse.Read:
		return state.Key(command, top, rule, "read", e.Resolved)
	}
	return state.Key(command, top, rule, "branch", branch)
}

// questionsForHooks returns the action's questions that the hooks of its own git commands would ask again.
func (a *admission) questionsForHooks() (questions []string) {
	for _, run := range a.Effects {
		c := run.Command
		if c == nil || c.Program != "git" || len(c.Words) == 0 || run.Remote != "" || !filepath.IsAbs(run.Dir) ||
			!slices.Contains([]string{"commit", "push", "rebase"}, c.Words[0].Text) {
			continue
		}
		command, repo := "git "+c.Words[0].Text, a.scope.Workspace.RepoOf(workspace.Resolve(run.Dir))
		for _, f := range a.Effects {
			isOwn := f.Source == run.Source && !isChange(f.Effect)
			if repo == nil || f.Decision != Ask || !isOwn && (command != "git commit" || !isChange(f.Effect)) {
				continue
			}
			for _, branch := range f.Branches() {
				questions = append(questions, hookQuestion(command, repo.Top, f.Rule, f.Effect, branch))
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(questions)))
}

// unlessAnswered lifts a question of git's hooks that a person has answered already.
func (ev *evaluation) unlessAnswered(e shellparse.Effect, result rules.Result) rules.Result {
	switch {
	case result.Decision != Ask:
		return result
	case ev.isAnsweredInLine(e, result.Rule):
		ev.answeredInLine = append(ev.answeredInLine, changeApproval(e, result.Rule, prompt.User()))
		return rules.Result{}
	}
	if ev.ofProject == nil {
		stored, _ := session.In(ev.engine.stateDir).Read(ev.project) // what cannot be read approves nothing
		ev.ofProject = &stored
	}
	for e.Detail = range strings.SplitSeq(e.Detail, " ") { // each version that a push holds
		if key := changeKey(e, result.Rule); key == "" || cmp.Or(ev.session.Approver(key), ev.ofProject.Approver(key)) == "" {
			return result
		}
	}
	return rules.Result{}
}

func (ev *evaluation) isAnsweredInLine(e shellparse.Effect, rule string) bool {
	running := ev.session.Running
	if running == nil || running.Key == "" && !runsUnder(running.Process) || len(e.Onto) == 0 {
		return false
	}
	asked := func(branch string) bool {
		return slices.Contains(running.Questions, hookQuestion(ev.action.Git, ev.project, rule, e, branch))
	}
	return asked(shellparse.Unknown) || !slices.ContainsFunc(e.Onto, func(branch string) bool { return !asked(branch) })
}

func runsUnder(process int) bool {
	for p := range system.Ancestors() {
		if p.ID == process {
			return true
		}
	}
	return false
}
