package invoke

import (
	"cmp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/lang/dbscript"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// runStatements records what a database client would do with a text. An empty dialect is SQL.
func runStatements(c *Call, dialect, text string) {
	for _, text := range c.Values.Alternatives(text) {
		process.RequireRead(c.Proc, text, "statements")
		if c.Values.Summary(text).Downloaded && value.StartsUnknown(text) {
			c.Proc.Opaque(effect.UnknownCode, "runs statements that cannot be determined", text)
		}
		if statement, found := dbscript.Destructive(cmp.Or(dialect, "sql"), text); found {
			destroyDatabase(c, statement, changesScratchDatabase(c))
		}
		if dialect != "" {
			continue
		}
		leave := c.Proc.Budget.Descend()
		for _, escape := range dbscript.Escapes(text) {
			c.Apply(programs.Role(escape.Role), escape.Value)
		}
		leave()
	}
}

// destroyDatabase records a statement that destroys data. The command is a scratch one only if all such are.
func destroyDatabase(c *Call, statement string, scratch bool) {
	e := c.run.effect
	scratch = scratch && e != nil && (!e.Does.Has(effect.DestroyDatabase) || e.Facts.Has(effect.ScratchDatabase))
	if c.Does(effect.DestroyDatabase, statement); scratch {
		e.Facts.Add(effect.ScratchDatabase)
	}
}

// reportUnknownStatements records a text that starts with an unknown value of one of these shapes.
func reportUnknownStatements(c *Call, text string, shapes ...value.Shape) {
	for _, text := range c.Values.Alternatives(text) {
		if text = strings.TrimSpace(text); slices.Contains(shapes, c.Values.First(text).Shape) {
			c.Proc.Opaque(effect.UnknownCode, "runs statements that cannot be determined", text)
		}
	}
}

// changesScratchDatabase reports that the client works on a database in memory or in a temp file, and
// opens no other. The change to such a file is recorded as a write, for the rules on paths to judge.
func changesScratchDatabase(c *Call) bool {
	args := c.Args.Arguments()
	at := slices.IndexFunc(args, func(arg programs.Arg) bool { return arg.Role == programs.Database })
	if at < 0 {
		return false
	}
	given := strings.Join(process.Texts(c.Words), " ") + c.Values.Force(c.Proc.Stdin.Text)
	readsFile := slices.ContainsFunc(args, func(arg programs.Arg) bool { return arg.Role == programs.SQLFile })
	if readsFile || match.Any("*attach*|*.op*|*.read*", given) {
		return false
	}
	if args[at].Text == ":memory:" {
		return true
	}
	path, ok := c.Proc.Local(args[at].Text, true)
	if !ok || !process.IsScratch(c.Proc, c.Paths.Dir(path)) {
		return false
	}
	c.Proc.Touch(process.Access{Kind: effect.Write}, path)
	return true
}
