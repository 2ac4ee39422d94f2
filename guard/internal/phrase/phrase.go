// Package phrase describes effects in a few words, for guard's messages. A description is a verb, an object and
// a qualifier, as in "deletes 3 files in ../data, outside this project". Results contain untrusted text, so
// pass them through package display before printing.
package phrase

import (
	"cmp"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// countLimit bounds the walk that counts files, so that a question about / is not delayed.
const countLimit = 2000

// Path abbreviates a path: relative to the project if it is inside, or else with ~ for the home folder.
func Path(ws *workspace.Workspace, path string) string {
	style := fspath.Host()
	switch rel, _ := style.Rel(path, ws.Root); {
	case path == ws.Home:
		return "~"
	case rel != "" && !style.IsRoot(ws.Root):
		return rel
	case !style.IsRoot(ws.Home) && style.Within(path, ws.Home):
		return "~" + path[len(ws.Home):]
	}
	return path
}

// ShortenPolicy drops the folder from each mention of the project's own policy, as in the name of a rule with no id.
func ShortenPolicy(project, text string) string {
	return strings.ReplaceAll(text, filepath.Join(project, rules.FileName), rules.FileName)
}

// HowToLoad gives the rule under which a confined program can load a file that a built-in rule keeps secret.
func HowToLoad(ws *workspace.Workspace, path, rule string) string {
	return fmt.Sprintf("For a confined program to load it, the user can add a [[path]] rule with "+
		`match = %q, access = ["reveal"], decision = "ask", disable = [%q].`, Path(ws, path), rule)
}

// Effect says what one effect does.
func Effect(ws *workspace.Workspace, e shellparse.Effect) string {
	return verb(e) + " " + object(ws, e) + qualifier(ws, e)
}

// Effects summarises several effects of one command, with the number of files that they destroy.
func Effects(ws *workspace.Workspace, effects []shellparse.Effect) string {
	var clauses []string
	for len(effects) > 0 {
		first := effects[0]
		alike := func(e shellparse.Effect) bool {
			return verb(e) == verb(first) && qualifier(ws, e) == qualifier(ws, first)
		}
		var names []string
		files, folders := 0, false
		for _, e := range effects {
			if name := object(ws, e); alike(e) && !slices.Contains(names, name) {
				names = append(names, name)
				if workspace.Destroys(e) && e.Reach != shellparse.Somewhere {
					n, folder := countFiles(e, countLimit-files)
					files, folders = files+n, folders || folder
				}
			}
		}
		what := display.List(names, 3)
		if files >= countLimit {
			what = fmt.Sprintf("%d files or more in %s", countLimit, what)
		} else if folders && files > 0 {
			what = display.Count(files, "file") + " in " + what
		}
		clauses = append(clauses, verb(first)+" "+what+qualifier(ws, first))
		effects = slices.DeleteFunc(slices.Clone(effects), alike)
	}
	return display.List(clauses, 3)
}

func verb(e shellparse.Effect) string {
	switch {
	case e.Kind == shellparse.Opaque:
		return "cannot be judged:"
	case e.Kind == shellparse.Delete && e.To != "":
		return "moves"
	case e.Kind == shellparse.Write && e.Keeps:
		return "changes"
	case e.Kind == shellparse.Write:
		return "overwrites"
	case e.Kind == shellparse.Read && e.Sends:
		return "shares"
	case e.Kind == shellparse.Connect && e.Sends:
		return "sends data to"
	case e.Kind == shellparse.Connect:
		return "connects to"
	}
	return string(e.Kind) + "s"
}

func object(ws *workspace.Workspace, e shellparse.Effect) string {
	switch {
	case e.Kind == shellparse.Opaque:
		return cmp.Or(e.Detail, consequences(e))
	case e.Kind == shellparse.Discard:
		return cmp.Or(e.Detail, e.Ref)
	case e.Command != nil && (e.Detail != "" || e.Does != nil):
		return e.Command.Program + ": " + cmp.Or(e.Detail, consequences(e))
	case e.Command != nil:
		return e.Command.Program
	case slices.Contains(e.Does, shellparse.CommitSecret):
		return e.Detail + " in " + Path(ws, e.Resolved)
	case slices.Contains(e.Does, shellparse.WritePlaceholder):
		return cmp.Or(e.Tool, Path(ws, e.Resolved)) + " with " + e.Detail
	case e.Tool != "" && e.Does != nil:
		return e.Tool + ": " + cmp.Or(e.Detail, consequences(e))
	case e.Variable == "*":
		return "the whole environment"
	case e.Variable != "":
		return "$" + e.Variable
	case e.Host == shellparse.Unknown:
		return "a host that cannot be determined"
	case e.Reach == shellparse.Somewhere:
		return "files somewhere in " + Path(ws, e.Resolved)
	}
	return cmp.Or(e.Host, e.Tool, Path(ws, e.Resolved))
}

func consequences(e shellparse.Effect) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(e.Does), "[]"), "-", " ")
}

// qualifier says where an effect happens, and which script causes it.
func qualifier(ws *workspace.Workspace, e shellparse.Effect) string {
	var text string
	switch {
	case e.Remote != "":
		text = " on " + e.Remote
	case e.Resolved != "" && e.Kind != shellparse.Read && !strings.Contains(e.Resolved, shellparse.Unknown) &&
		ws.Place(e.Resolved) == rules.Outside:
		text = ", outside this project"
	}
	if len(e.Targets) > 0 {
		text += ", in " + targets(e)
	}
	if e.Script != "" {
		text += ", through " + Path(ws, e.Script)
	}
	return text
}

// targets lists what a command acts on, production first, with what chose each where the line does not show it.
func targets(e shellparse.Effect) string {
	var production, others []string
	for _, t := range e.Targets {
		text := t.Kind + " " + t.Name
		if t.From != "" && !strings.HasPrefix(t.From, "-") {
			text += " (from " + t.From + ")"
		}
		if t.Production {
			production = append(production, text)
		} else {
			others = append(others, text)
		}
	}
	return display.List(append(production, others...), 4)
}

// countFiles counts what an effect reaches, looking at about limit entries at most.
func countFiles(e shellparse.Effect, limit int) (files int, folder bool) {
	folders := 0
	_ = filepath.WalkDir(e.Resolved, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case files >= limit || folders > 4*countLimit:
			return fs.SkipAll
		case !entry.IsDir():
			if e.Reaches(path, false) {
				files++
			}
		case e.Reach == "" || path != e.Resolved && !e.Reaches(path, true):
			return fs.SkipDir
		default:
			folders++
		}
		return nil
	})
	return files, folders > 0
}
