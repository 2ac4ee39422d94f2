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

func main() {
	source, err := generate()
	if err == nil {
		err = os.WriteFile("catalog_generated.go", []byte(source), 0o644)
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
