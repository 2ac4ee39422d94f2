// Package starter drafts the first policy for `guard init`. It looks for lockfiles, migrations and CI workflows
// in a project, and writes a rule for each kind that it finds. It then adds the agents' own permission rules
// (translate.go), each of which must first pass the linter with an example (imports.go).
package starter

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/permissions"
	"github.com/progent-guard/guard/rules"
)

const header = `# What coding agents may do here, on top of guard's built-in rules.
# To see what a command would meet: guard explain -c 'COMMAND'
version = 1
default = "allow" # where no rule below matches: allow, ask or deny
`

const observing = "observe = true # log what these rules would stop; delete this line to enforce them\n"

const managerRule = `
[[command]]
id = "use-%s"
match = %s
decision = "deny"
reason = "This repository uses %[1]s."
`

const examples = `
# [[command]]
# match = "make"
# args = ["deploy"]
# decision = "ask" # or allow, checkpoint, substitute, deny, terminate

# [[path]]
# match = "data/**"
# access = ["write", "delete"] # also read, create
# decision = "deny"
# reason = "Tell the agent what to do instead."
`

// A manager is a package manager, recognised by its lockfile.
type manager struct {
	name      string
	lockfiles []string
	// bypasses are other managers' commands, which would ignore the lockfile.
	bypasses []string
}

var managers = []manager{
	{"pnpm", []string{"pnpm-lock.yaml"}, []string{"npm install", "yarn install", "yarn add"}},
	{"yarn", []string{"yarn.lock"}, []string{"npm install", "pnpm install", "pnpm add"}},
	{"bun", []string{"bun.lock", "bun.lockb"}, []string{"npm install", "yarn install", "yarn add"}},
	{"npm", []string{"package-lock.json"}, []string{"pnpm install", "pnpm add", "yarn install", "yarn add"}},
	{"uv", []string{"uv.lock"}, []string{"pip install", "poetry add"}},
	{"poetry", []string{"poetry.lock"}, []string{"pip install", "uv add"}},
}

// A pathRule is added to the draft if one of its globs matches a file.
type pathRule struct {
	id, about        string
	globs            []string
	access           []string
	decision, reason string
}

var pathRules = []pathRule{{
	"migrations", "migrations", []string{"migrations", "*/migrations", "db/migrate", "alembic/versions"},
	[]string{"write", "delete"}, "ask", "A migration may already have been applied: add a new one instead.",
}, {
	"ci", "CI workflows", []string{".github/workflows", ".gitlab-ci.yml", ".circleci"},
	[]string{"create", "write", "delete"}, "ask", "CI runs with the repository's secrets.",
}}

// draftFor drafts a policy for the project whose files are given, and names what its rules cover. The draft only
// restricts, so it needs no trust and works the same in every clone.
func draftFor(project fs.FS) (text string, covers []string) {
	text = header
	unused := func(m manager) bool { return len(existing(project, m.lockfiles)) == 0 }
	used := slices.DeleteFunc(slices.Clone(managers), unused)
	for _, m := range used {
		// If competing managers both have lockfiles, it is unclear which one the project uses.
		competes := func(other manager) bool { return other.competesWith(m) || m.competesWith(other) }
		if slices.ContainsFunc(used, competes) {
			continue
		}
		covers = append(covers, m.name)
		text += fmt.Sprintf(managerRule, m.name, list(m.bypasses))
	}
	for _, paths := range pathRules {
		if found := existing(project, paths.globs); len(found) > 0 {
			covers = append(covers, paths.about)
			text += fmt.Sprintf("\n[[path]]\nid = %q\nmatch = %s\naccess = %s\ndecision = %q\nreason = %q\n",
				paths.id, list(found), list(paths.access), paths.decision, paths.reason)
		}
	}
	return text, covers
}

func (m manager) competesWith(other manager) bool {
	return slices.ContainsFunc(m.bypasses, func(command string) bool {
		return strings.HasPrefix(command, other.name+" ")
	})
}

// existing returns the globs that match something. It does not return the matches, so that no untrusted file
// name ends up in a policy.
func existing(project fs.FS, globs []string) []string {
	return slices.DeleteFunc(slices.Clone(globs), func(glob string) bool {
		found, _ := fs.Glob(project, glob)
		return len(found) == 0
	})
}

func list(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = quote(item)
	}
	const width = 100
	if line := strings.Join(quoted, ", "); len(line) <= width {
		return "[" + line + "]"
	}
	return "[\n  " + strings.Join(quoted, ",\n  ") + ",\n]"
}

// A Result says what a new policy holds.
type Result struct {
	Path string
	// Covers names the tools and folders that it has rules for.
	Covers []string
	*Import
}

// Write creates a project's first policy. With observe, its rules are only logged.
func Write(root string, observe bool, lint Linter) (Result, error) {
	project := os.DirFS(root)
	text, covers := draftFor(project)
	result := Result{filepath.Join(root, rules.FileName), covers, importRules(permissions.Read(project), ranked(text), lint)}
	if len(result.kept) > 0 {
		text = ranked(text)
	}
	if observe {
		text = header + observing + strings.TrimPrefix(text, header)
	}
	file, err := os.OpenFile(result.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		err = fmt.Errorf("%s already exists, and is left as it is", result.Path)
	}
	if err != nil {
		return Result{}, err
	}
	_, err = file.WriteString(text + result.text() + examples)
	if err = errors.Join(err, file.Close()); err != nil {
		os.Remove(result.Path)
	}
	return result, err
}
