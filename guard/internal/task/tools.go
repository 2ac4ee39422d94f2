package task

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/progent-guard/guard/guard/internal/state"
)

// toolsRecord holds, by server, the tools that proxies have seen in a project.
func (s Store) toolsRecord() state.Record[map[string][]Tool] {
	path := filepath.Join(s.StateDir, "tools", state.Key(s.Project)+".json")
	return state.Record[map[string][]Tool]{Path: path, Version: 1, NoSync: true}
}

// NoteTools keeps a server's tools for the project's later drafts.
func (s Store) NoteTools(server string, tools []Tool) error {
	return s.toolsRecord().Update(func(known *map[string][]Tool) error {
		if *known == nil {
			*known = map[string][]Tool{}
		}
		(*known)[state.Key(server)] = tools
		return nil
	})
}

// Tools returns the tools that have been noted for the project.
func (s Store) Tools() (tools []Tool, err error) {
	known, err := s.toolsRecord().Read()
	for _, server := range slices.Sorted(maps.Keys(known)) {
		tools = append(tools, known[server]...)
	}
	return tools, err
}
