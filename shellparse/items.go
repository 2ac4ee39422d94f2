package shellparse

import (
	"errors"
	"fmt"
	"slices"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/limit"
	"github.com/progent-guard/guard/shellparse/internal/process"
)

// Items are what someone who vouches for a line must check, besides its effects.
type Items struct {
	// Commands are the runs that the line itself names, less those that only read.
	Commands []Effect
	// Read has the resolved paths that its reading commands and its globs name, also where they only list them.
	Read []string
	// Used has the resolved paths that Commands name, and the folders in which any command works.
	Used []string
	// Logs has the resolved paths of the new files, in a temp folder or named *.log, to which the line redirects output.
	Logs []string
}

// Itemize returns the items of a line that is no more than its commands. The error says why a line is more: it
// redirects to a file other than a new log, sets a variable that alters a program, has a word that cannot be determined, or the like.
func (r Result) Itemize() (items Items, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case limit.Exceeded:
			err = errors.New(string(cause))
		default:
			panic(cause)
		}
	}()
	if len(r.analyses) == 0 {
		return items, errors.New("the line was not analysed whole")
	}
	for _, a := range r.analyses {
		if err := items.add(a); err != nil {
			return items, err
		}
	}
	for _, e := range r.Effects {
		if e.Kind == Run && e.Script == "" && !e.Command.accounted {
			items.Commands = append(items.Commands, e)
		}
	}
	return items, nil
}

// add adds the paths of one reading of the line.
func (items *Items) add(a *process.Analysis) error {
	switch {
	case a == nil:
		return errors.New("the line was not analysed whole")
	case a.Intricate != "":
		return fmt.Errorf("the line has %s", a.Intricate)
	case a.MayChange:
		return errors.New("the line may do more than its commands show")
	}
	// The effects of other programs are theirs to answer for. The rest must be steps and reads.
	effects := slices.Clone(a.Log.All())
	var logs []string
	for _, step := range a.Steps {
		if !step.Reader && step.Run == nil {
			return errors.New("a wrapper does more than start a command")
		}
		named, err := step.Inspect()
		if err != nil {
			return err
		}
		logs = append(logs, named.Logs...)
		if items.Used = appendNative(items.Used, a, named.Dirs); step.Reader {
			items.Read = appendNative(items.Read, a, named.Paths)
		} else {
			items.Used = appendNative(items.Used, a, named.Paths)
			clear(effects[step.From:step.To])
		}
	}
	items.Logs = appendNative(items.Logs, a, logs)
	for _, e := range effects {
		switch {
		case e == nil, e.Kind == effect.Run && e.Script == "":
		case (e.Kind == effect.Create || e.Kind == effect.Write) && slices.Contains(logs, e.Resolved):
		case e.Kind != effect.Read:
			return fmt.Errorf("`%s` may do more than read", e.Source)
		case e.Reach == "" && e.Path != "" && a.Files.Mode(e.Resolved).IsDir():
			return fmt.Errorf("`%s` may read any file of a folder", e.Source)
		}
	}
	return nil
}

func appendNative(to []string, a *process.Analysis, paths []string) []string {
	for _, path := range paths {
		if a.Paths.OnWindows() {
			path = a.Paths.Native(path)
		}
		to = append(to, path)
	}
	return to
}
