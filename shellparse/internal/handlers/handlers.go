// Package handlers gathers the Go code for programs whose grammar a description cannot express.
//
// Each package below it handles a family of programs. A handler gets an [invoke.Call] and nothing
// else, so it works under any shell. To add one, list it in its package's table, and name it in the
// program's description.
package handlers

import (
	"github.com/progent-guard/guard/shellparse/internal/handlers/files"
	"github.com/progent-guard/guard/shellparse/internal/handlers/filters"
	"github.com/progent-guard/guard/shellparse/internal/handlers/foreach"
	"github.com/progent-guard/guard/shellparse/internal/handlers/git"
	"github.com/progent-guard/guard/shellparse/internal/handlers/network"
	"github.com/progent-guard/guard/shellparse/internal/handlers/processes"
	"github.com/progent-guard/guard/shellparse/internal/handlers/runners"
	"github.com/progent-guard/guard/shellparse/internal/handlers/search"
	"github.com/progent-guard/guard/shellparse/internal/handlers/windows"
	"github.com/progent-guard/guard/shellparse/internal/handlers/wrappers"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs/catalog"
)

// Install gives an analysis all descriptions and handlers, and returns the launcher that uses them.
func Install(a *process.Analysis) *invoke.Launcher {
	memory := &git.Memory{}
	launcher := &invoke.Launcher{Catalog: catalog.Programs, Targets: catalog.Targets, Packages: catalog.Packages, Handler: func(name string) invoke.Handler {
		for _, family := range [][]invoke.Named{
			files.Handlers, filters.Handlers, foreach.Handlers, git.Handlers,
			network.Handlers, processes.Handlers, runners.Handlers, search.Handlers, windows.Handlers, wrappers.Handlers,
		} {
			for _, handler := range family {
				if handler.Name == name {
					return handler.Handle
				}
			}
		}
		return memory.Handler(name)
	}}
	a.Launcher, a.OnDestroy, a.CheckedOut = launcher, git.OnDestroy, memory.CheckedOut
	return launcher
}
