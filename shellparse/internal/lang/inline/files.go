package inline

import (
	"path"
	"slices"
	"strings"
)

// ownPath returns the program's file, or its folder. Inline code has no file, and takes the working directory.
func (s *scanner) ownPath(folder bool) value {
	switch {
	case s.ctx.File == "" && folder:
		return literal(".")
	case s.ctx.File == "":
		return value{}
	case folder:
		return literal(path.Dir(s.ctx.File))
	}
	return literal(s.ctx.File)
}

// isUnused reports a function of a source file that the file never names again, and that no framework would find.
func (s *scanner) isUnused(r *function, code string) bool {
	return s.ctx.File != "" && r.name != "" && !strings.HasPrefix(r.name, "test") &&
		!strings.HasPrefix(r.name, "set") && !strings.HasPrefix(r.name, "tear") &&
		s.spend(len(code)/64) && strings.Count(code, r.name) == 1
}

// setsHome reports whether code gives itself another home folder, as tests do.
func setsHome(code string) bool {
	code = strings.ReplaceAll(code, "'", `"`)
	return slices.ContainsFunc([]string{`env.HOME = `, `["HOME"] = `, `setenv("HOME"`, `stubEnv("HOME"`, `putenv("HOME`, `environ, {"HOME"`},
		func(assignment string) bool { return strings.Contains(code, assignment) })
}

// calledOnlyAs names a function if it is a plain one, at the top level.
func (v value) calledOnlyAs(name string, isPlain bool) value {
	if v.function != nil && isPlain {
		v.function.name = name
	}
	return v
}

// isDecorated reports whether the line before the cursor is a Python decorator.
func isDecorated(c *cursor) bool {
	for i := -1; c.peek(i).kind != endToken; i-- {
		if t := c.peek(i); t.first && !t.is("async") {
			return t.is("@")
		}
	}
	return false
}
