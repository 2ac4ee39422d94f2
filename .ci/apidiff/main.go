// Command apidiff compares the exported API of two copies of a module, and fails on an incompatible change.
//
//	apidiff OLD_DIR NEW_DIR
//
// It differs from golang.org/x/exp/cmd/apidiff in following a type that has moved to another package and
// left an alias behind. That command calls every use of such a type a change, and does not look inside it.
package main

import (
	"fmt"
	"go/types"
	"log"
	"os"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: apidiff OLD_DIR NEW_DIR")
	}
	changes, err := incompatibleChanges(os.Args[1], os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	if len(changes) > 0 {
		log.Fatal("incompatible changes to the exported API:\n  ", strings.Join(changes, "\n  "))
	}
	fmt.Println("the exported API is compatible")
}

func incompatibleChanges(oldDir, newDir string) (messages []string, err error) {
	before, err := load(oldDir)
	if err != nil {
		return nil, err
	}
	after, err := load(newDir)
	if err != nil {
		return nil, err
	}
	for _, old := range before.Packages {
		if i := slices.IndexFunc(after.Packages, func(p *types.Package) bool { return p.Path() == old.Path() }); i >= 0 {
			undoMoves(old, after.Packages[i])
		}
	}
	for _, change := range apidiff.ModuleChanges(before, after).Changes {
		if !change.Compatible {
			messages = append(messages, change.Message)
		}
	}
	return messages, nil
}

// load returns the packages that another module can import.
func load(dir string) (*apidiff.Module, error) {
	loaded, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes | packages.NeedModule}, "./...")
	if err != nil {
		return nil, err
	}
	if packages.PrintErrors(loaded) > 0 || len(loaded) == 0 {
		return nil, fmt.Errorf("cannot load the packages of %s", dir)
	}
	module := &apidiff.Module{Path: loaded[0].Module.Path}
	for _, p := range loaded {
		if p.Name != "main" && !strings.Contains(p.PkgPath+"/", "/internal/") && len(p.Types.Scope().Names()) > 0 {
			module.Packages = append(module.Packages, p.Types)
		}
	}
	return module, nil
}

// undoMoves finds the types that old defined and now has as aliases, and gives them their old package and name.
// All loaded packages share a type's object, so its uses elsewhere follow.
func undoMoves(old, now *types.Package) {
	for _, name := range old.Scope().Names() {
		was, _ := old.Scope().Lookup(name).(*types.TypeName)
		alias, _ := now.Scope().Lookup(name).(*types.TypeName)
		if was == nil || !was.Exported() || was.IsAlias() || alias == nil || !alias.IsAlias() {
			continue
		}
		if moved, ok := types.Unalias(alias.Type()).(*types.Named); ok && moved.Obj().Pkg() != nil {
			*moved.Obj() = *types.NewTypeName(moved.Obj().Pos(), now, name, moved)
		}
	}
}
