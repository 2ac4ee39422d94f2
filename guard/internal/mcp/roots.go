package mcp

import (
	"encoding/json"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/progent-guard/guard/guard/internal/workspace"
)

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
	r.forward(request(quote(r.newID()), methodCall, params), func(m message) (message, bool) {
		answers <- m
		return m, false
	})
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
