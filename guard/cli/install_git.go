package cli

import (
	"fmt"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/githooks"
	"github.com/progent-guard/guard/guard/internal/launch"
)

func (in *installation) installGit() error {
	program, _, err := launch.Self()
	if err != nil {
		return err
	}
	hooks, notes, err := githooks.Install(in.ws, program)
	for _, hook := range hooks {
		in.reportFile("git", registered(hook.Changed), hook.File)
	}
	for _, note := range notes {
		in.app.warn("git: %s", display.Line(note))
	}
	if err != nil {
		return fmt.Errorf("git: %w", err)
	}
	return nil
}

func (in *installation) uninstallGit() (changed bool, err error) {
	hooks, err := githooks.Uninstall(in.ws)
	for _, hook := range hooks {
		if hook.Changed {
			changed = true
			in.reportFile("git", "removed from", hook.File)
		}
	}
	return changed, err
}
