// Gen compiles the descriptions of programs into package catalog. `go generate` runs it there.
package main

import (
	"log"
	"os"
	"reflect"

	"github.com/progent-guard/guard/internal/generated"
	"github.com/progent-guard/guard/shellparse/internal/programs/data"
)

const header = `package catalog

import "github.com/progent-guard/guard/shellparse/internal/programs"

// Programs has every description, without its examples.
var Programs = `

const targetsHeader = `package catalog

import "github.com/progent-guard/guard/shellparse/internal/programs"

// Targets has every description of targets, without its examples.
var Targets = `

const cmdletsHeader = `package catalog

import "github.com/progent-guard/guard/shellparse/internal/programs"

// Cmdlets has the description of every cmdlet and .NET member, without its examples.
var Cmdlets = `

const packagesHeader = `package catalog

import "github.com/progent-guard/guard/shellparse/internal/programs"

// Packages has the files of every package manager, without the examples.
var Packages = `

func main() {
	write("packages_generated.go", generatePackages)
	write("cmdlets_generated.go", generateCmdlets)
	write("catalog_generated.go", generate)
	write("targets_generated.go", generateTargets)
}

func write(name string, generate func() (string, error)) {
	source, err := generate()
	if err == nil {
		err = os.WriteFile(name, []byte(source), 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func generate() (string, error) {
	descriptions, err := data.All()
	if err != nil {
		return "", err
	}
	catalog, err := data.Compile(descriptions)
	if err != nil {
		return "", err
	}
	return generated.Format("../data", header+generated.Writer{Package: "catalog"}.Literal(reflect.ValueOf(catalog)))
}

func generateCmdlets() (string, error) {
	descriptions, err := data.Cmdlets()
	if err != nil {
		return "", err
	}
	catalog, err := data.CompileCmdlets(descriptions)
	if err != nil {
		return "", err
	}
	return generated.Format("../data/cmdlets", cmdletsHeader+generated.Writer{Package: "catalog"}.Literal(reflect.ValueOf(catalog)))
}

func generateTargets() (string, error) {
	targets, err := data.Targets()
	if err != nil {
		return "", err
	}
	for i := range targets.Programs {
		targets.Programs[i].Examples = nil
	}
	writer := generated.Writer{Package: "catalog", Width: 400}
	return generated.Format("../data/targets", targetsHeader+writer.Literal(reflect.ValueOf(targets)))
}

func generatePackages() (string, error) {
	packages, err := data.Packages()
	if err != nil {
		return "", err
	}
	for i := range packages.Managers {
		packages.Managers[i].Examples = nil
	}
	writer := generated.Writer{Package: "catalog", Width: 400}
	return generated.Format("../data/packages", packagesHeader+writer.Literal(reflect.ValueOf(packages)))
}
