package mcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/internal/spelling"
	"github.com/progent-guard/guard/shellparse"
)

const maxPath = 4096

// These operations exist only in MCP file servers.
const (
	opList  shellparse.Op = "look" // shows names and sizes, but no content
	opMkdir shellparse.Op = "mkdir"
)

// A fileTool says what a tool does with the path, or paths, in one argument.
type fileTool struct {
	name string
	op   shellparse.Op
	path string
	// to is the argument with a move's destination. unless is a boolean argument that skips the operation.
	to, unless string
}

// fileTools describes @modelcontextprotocol/server-filesystem. Other servers use the same tool names.
var fileTools = []fileTool{
	{name: "read_file", op: shellparse.OpRead, path: "path"},
	{name: "read_text_file", op: shellparse.OpRead, path: "path"},
	{name: "read_media_file", op: shellparse.OpRead, path: "path"},
	{name: "read_multiple_files", op: shellparse.OpRead, path: "paths"},
	{name: "write_file", op: shellparse.OpWrite, path: "path"},
	{name: "edit_file", op: shellparse.OpRead, path: "path"}, // it answers with a diff
	{name: "edit_file", op: shellparse.OpEdit, path: "path", unless: "dryRun"},
	{name: "move_file", op: shellparse.OpMove, path: "source", to: "destination"},
	{name: "create_directory", op: opMkdir, path: "path"},
	{name: "list_directory", op: opList, path: "path"},
	{name: "list_directory_with_sizes", op: opList, path: "path"},
	{name: "directory_tree", op: opList, path: "path"},
	{name: "search_files", op: opList, path: "path"},
	{name: "get_file_info", op: opList, path: "path"},
}

// addFiles adds the file operations of a call to action, if its tool is a known file tool.
func (r *relay) addFiles(action *guard.Action, c *call) error {
	for _, t := range fileTools {
		if t.name != c.tool {
			continue
		}
		args, _ := parseObject(action.Args)
		if err := args.checkExactKeys(t.path, t.to, t.unless); err != nil {
			return err
		}
		if t.unless != "" && string(args.get(t.unless)) == "true" {
			continue
		}
		paths, err := r.pathsIn(c, args, t.path)
		if err != nil {
			return err
		}
		targets, err := r.pathsIn(c, args, t.to)
		if err != nil {
			return err
		}
		for _, path := range paths {
			addOperation(action, t.op, path, targets)
		}
	}
	return nil
}

func addOperation(action *guard.Action, op shellparse.Op, path string, targets []string) {
	effect := shellparse.Effect{Source: action.Tool + " " + path, Path: path, Resolved: workspace.Resolve(path)}
	switch op {
	case opList:
		effect.Kind, effect.Quiet = shellparse.Read, true
		action.Effects = append(action.Effects, effect)
	case opMkdir:
		if _, err := os.Stat(path); err != nil {
			effect.Kind = shellparse.Create
			action.Effects = append(action.Effects, effect)
		}
	case shellparse.OpMove:
		// The server moves what a symlink points to, and not the link.
		for _, to := range targets {
			action.Files = append(action.Files, shellparse.FileOp{
				Op: op, Path: effect.Resolved, To: workspace.Resolve(to),
			})
		}
	default:
		action.Files = append(action.Files, shellparse.FileOp{Op: op, Path: path})
	}
}

// pathsIn returns the absolute paths that an argument may resolve to.
func (r *relay) pathsIn(c *call, args object, key string) ([]string, error) {
	value := args.get(key)
	if key == "" || value == nil || string(value) == "null" {
		return nil, nil
	}
	if value[0] != '[' {
		value = array(value)
	}
	var written, paths []string
	if json.Unmarshal(value, &written) != nil {
		return nil, fmt.Errorf("%q is not a path", key)
	}
	for _, path := range written {
		if len(path) > maxPath {
			return nil, fmt.Errorf("a path in %q is longer than %d bytes", key, maxPath)
		}
		if path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/") {
			path = r.Home + path[1:]
		}
		if strings.HasPrefix(path, "/") {
			path = system.NativePath(path, os.Getenv)
		}
		bases := [][]string{{""}}
		if !filepath.IsAbs(path) {
			var err error
			if bases, err = r.bases(c); err != nil {
				return nil, fmt.Errorf("the folder that %q starts from is not known (%w); give an absolute path",
					path, err)
			}
		}
		for _, allowed := range bases {
			paths = append(paths, asStored(joinAllowed(allowed, path)))
		}
	}
	return slices.Compact(paths), nil
}

// joinAllowed joins path to the first allowed folder for which the result is inside any allowed folder.
func joinAllowed(allowed []string, path string) string {
	for _, base := range allowed {
		joined := filepath.Join(base, path)
		if slices.ContainsFunc(allowed, func(dir string) bool { return spelling.OnHost().Within(joined, dir) }) {
			return joined
		}
	}
	return filepath.Join(allowed[0], path)
}

// asStored returns path in the Unicode form that is on disk. The server treats composed and decomposed names as equal.
func asStored(path string) string {
	if _, err := os.Lstat(path); err == nil || filepath.Dir(path) == path {
		return path
	}
	dir, name := asStored(filepath.Dir(path)), filepath.Base(path)
	entries, _ := os.ReadDir(dir)
	found := name
	for _, entry := range entries {
		if entry.Name() == name {
			return filepath.Join(dir, name)
		}
		if norm.NFC.String(entry.Name()) == norm.NFC.String(name) {
			found = entry.Name()
		}
	}
	return filepath.Join(dir, found)
}

const (
	foldersTool = "list_allowed_directories"
	foldersWait = 5 * time.Second
)

// bases returns the lists of folders against which the server may resolve a relative path. A server takes them
// from its arguments or from the client's roots, so guard asks it. The client's latest roots are included too,
// because the server may adopt them between its answer and the call.
func (r *relay) bases(c *call) ([][]string, error) {
	r.mu.Lock()
	canList, roots := r.listed[foldersTool] || len(r.listed) == 0, r.roots
	r.mu.Unlock()
	if !canList {
		return [][]string{{r.Dir}}, nil
	}
	allowed, err := r.allowedFolders(c)
	switch {
	case err != nil:
		return nil, err
	case allowed == nil:
		allowed = []string{r.Dir}
	}
	if roots == nil {
		return [][]string{allowed}, nil
	}
	return [][]string{allowed, roots}, nil
}

// allowedFolders calls the server's list_allowed_directories. It returns nil if there is no such tool.
func (r *relay) allowedFolders(c *call) (folders []string, err error) {
	if c.folders != nil {
		return c.folders, nil
	}
	params := object{{"name", quote(foldersTool)}, {"arguments", object{}.json()}}
	if c.stateless {
		params = params.with("_meta", c.params.child("_meta").with("progressToken", nil).json())
	}
	answers := make(chan message, 1)
	r.forward(request(quote(r.newID()), methodCall, params), func(m message) { answers <- m })
	select {
	case m := <-answers:
		for line := range strings.SplitSeq(textOf(m.child("result")), "\n") {
			if filepath.IsAbs(line) {
				c.folders = append(c.folders, filepath.Clean(line))
			}
		}
		return c.folders, nil
	case <-time.After(foldersWait):
		return nil, errors.New("the server does not list its folders")
	}
}

// noteRoots records the client's roots, if result is its answer to roots/list.
func (r *relay) noteRoots(result object) {
	var listed []struct{ URI string }
	if json.Unmarshal(result.get("roots"), &listed) != nil {
		return
	}
	var roots []string
	for _, root := range listed {
		if address, err := url.Parse(root.URI); err == nil && address.Scheme == "file" {
			if info, err := os.Stat(address.Path); err == nil && info.IsDir() {
				roots = append(roots, workspace.Resolve(address.Path))
			}
		}
	}
	if roots != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.roots = roots
	}
}
