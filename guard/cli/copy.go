package cli

import (
	"fmt"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/hookpath"
	"github.com/progent-guard/guard/guard/internal/phrase"
	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/guard/internal/system"
)

// keepCopy makes the copy that hooks call, if this guard needs one. An agent may make the first, and replace none.
func (in *installation) keepCopy() error {
	path := hookpath.Copy(in.site.Home)
	if path == "" {
		return nil
	}
	name := display.Line(phrase.Path(in.ws, path))
	if hookpath.VersionOf(path) != "" && session.UnderAgent(in.app.inv.Getenv) {
		in.app.warn("hooks call the guard in %s, which only a person may replace", name)
		return nil
	}
	if err := hookpath.WriteCopy(path); err != nil {
		return fmt.Errorf("cannot make the copy of guard that hooks call: %w", err)
	}
	in.app.warn("hooks call a copy of this guard in %s, which outlasts npm's folders", name)
	return nil
}

// upgradeCopy brings that copy up to date when a person runs a newer guard. The packages have no install script
// that could.
func (a *app) upgradeCopy() {
	path := hookpath.Copy(a.inv.Getenv(system.HomeVariable))
	if path == "" || !hookpath.IsOlder(path, version()) || session.UnderAgent(a.inv.Getenv) {
		return
	}
	if err := hookpath.WriteCopy(path); err != nil {
		a.warn("the hooks still call an older guard: %v", err)
	} else {
		a.warn("the hooks now call %s", version())
	}
}
