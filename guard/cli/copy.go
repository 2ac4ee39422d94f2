package cli

import (
	"fmt"
	"path/filepath"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/hookpath"
	"github.com/progent-guard/guard/guard/internal/phrase"
	"github.com/progent-guard/guard/guard/internal/session"
)

// keepCopy makes the copy that hooks call, if this guard needs one. An agent may make the first, and replace none.
// No other command writes it: git's hooks and npm's scripts may run a project's own guard, which nobody chose for this.
func (in *installation) keepCopy() error {
	path := hookpath.Copy(in.site.Home)
	if path == "" {
		return nil
	}
	name, replaced := display.Line(phrase.Path(in.ws, path)), ""
	if hookpath.Differs(path) {
		if session.UnderAgent(in.app.inv.Getenv) {
			in.app.warn("hooks call another guard, in %s, which only a person may replace", name)
			return nil
		}
		replaced = "; the last copy was " + display.Line(hookpath.VersionOf(path))
	}
	if err := hookpath.WriteCopy(path); err != nil {
		return fmt.Errorf("cannot make the copy of guard that hooks call: %w", err)
	}
	in.app.warn("hooks call a copy of guard %s in %s%s", version(), name, replaced)
	if in.app.inv.Getenv("npm_config_user_agent") != "" { // npx and its like put guard on PATH for this call only
		in.app.warn("for `guard undo` and `guard approve` to work by those names, add %s to the end of PATH", display.Line(filepath.Dir(path)))
	}
	return nil
}
