package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/checkpoint"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/shellparse"
)

func (a *app) undo(c *cli.Context) error {
	here, err := a.inv.Here()
	if err != nil {
		return err
	}
	ws, store := here.Workspace, checkpoint.NewStore(here.StateDir, checkpoint.Limits{})
	if c.Bool("list") {
		if err := atMost(0)(c); err != nil {
			return err
		}
		return a.listCheckpoints(store, ws)
	}
	paths, diff, err := undoOperands(c, workspace.Resolve(here.Dir))
	if err != nil {
		return err
	}
	chosen, err := store.Find(ws, c.Args().First())
	if err != nil {
		return err
	}
	undo, err := store.Plan(ws, chosen, paths)
	if err != nil {
		return err
	}
	defer undo.Close()
	for _, note := range undo.Notes {
		a.warn("%s", display.Line(note))
	}
	if len(slices.Concat(undo.Names())) == 0 {
		a.warn("nothing to restore: all is as checkpoint %s has it", chosen.ID)
		return nil
	}
	engine, err := a.inv.Engine(guard.Options{Via: "undo"})
	if err != nil {
		return err
	}
	if diff {
		return a.showUndo(engine, undo)
	}
	return a.applyUndo(engine, undo, chosen.ID)
}

// undoOperands reads what follows the id. The flag library stops there, and
// `guard undo ID --diff` must not restore anything.
func undoOperands(c *cli.Context, dir string) (paths []string, diff bool, err error) {
	literal := false
	for _, arg := range c.Args().Tail() {
		switch {
		case filepath.IsAbs(arg):
			paths = append(paths, filepath.Clean(arg))
		case literal || !strings.HasPrefix(arg, "-"):
			paths = append(paths, filepath.Join(dir, arg))
		case arg == "--":
			literal = true
		case arg == "--diff":
			diff = true
		default:
			return nil, false, usageError(c, "unexpected flag %q", arg)
		}
	}
	return paths, diff || c.Bool("diff"), nil
}

func (a *app) listCheckpoints(store checkpoint.Store, ws *workspace.Workspace) error {
	list, err := store.List(ws)
	if len(list) == 0 && err == nil {
		a.warn("%s has no checkpoint", display.Line(ws.Root))
	}
	for _, c := range list {
		summary, err := c.Summary()
		if errors.Is(err, os.ErrNotExist) {
			continue // it has just expired
		}
		if err != nil {
			a.warn("%v", err)
			continue
		}
		if c.Unfinished {
			summary.Action += " (interrupted)"
		}
		names := display.List(summary.Names, len(summary.Names))
		if more := summary.Count - len(summary.Names); more > 0 {
			names = fmt.Sprintf("%s and %d more", strings.Join(summary.Names, ", "), more)
		}
		a.printf("%s  %s  %s\n        %s\n",
			display.Line(c.ID), summary.Time.Local().Format(time.DateTime), display.Line(summary.Action), display.Line(names))
	}
	return err
}

func (a *app) applyUndo(engine *guard.Engine, undo *checkpoint.Undo, id string) error {
	effects := undo.Effects()
	action := guard.Action{Argv: []string{"guard", "undo", id}, Effects: effects, NoCheckpoint: true}
	if outcome := a.admitAtTerminal(engine, action); !outcome.Admitted {
		if outcome.Decision == guard.Deny && len(effects) > 1 {
			fmt.Fprintf(a.stderr, "  To restore only other paths: guard undo %s PATH...\n", id)
		}
		return exitRefused
	}
	before, err := undo.Apply()
	if err != nil {
		return err
	}
	a.warn("%s; to take that back: guard undo %s", display.Line(describeUndo(undo, id)), before)
	return nil
}

func describeUndo(undo *checkpoint.Undo, id string) string {
	restored, removed := undo.Names()
	if len(restored) == 0 {
		return fmt.Sprintf("removed %s, which checkpoint %s does not have", display.List(removed, 5), id)
	}
	text := fmt.Sprintf("restored %s from checkpoint %s", display.List(restored, 5), id)
	if len(removed) > 0 {
		text += ", and removed " + display.List(removed, 5)
	}
	return text
}

// showUndo prints the diff of the files that the policy allows reading, and records those reads in the session.
func (a *app) showUndo(engine *guard.Engine, undo *checkpoint.Undo) error {
	readable := map[string]bool{}
	var reads []shellparse.Effect
	for _, finding := range engine.Check(guard.Action{Effects: undo.Reads()}).Effects {
		if finding.Decision == guard.Allow {
			readable[finding.Resolved], reads = true, append(reads, finding.Effect)
		}
	}
	if len(reads) > 0 && !a.admitAtTerminal(engine, guard.Action{Effects: reads}).Admitted {
		return exitRefused
	}
	out := bufio.NewWriter(a.stdout)
	return errors.Join(undo.Diff(out, func(path string) bool { return !readable[path] }), out.Flush())
}
