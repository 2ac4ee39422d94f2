package rules

import (
	"io/fs"

	"github.com/progent-guard/guard/rules/internal/policy"
	"github.com/progent-guard/guard/shellparse"
)

// Facts answers the judge's questions about the machine and the session. Each is asked only
// when a rule needs it, and may be asked again. Paths are absolute, clean and local.
type Facts interface {
	Folders() Folders
	// Place says where a resolved path lies. A project in a temp folder is still Project.
	Place(path string) Place
	// Loses reports whether a Write or Delete, in or above the project, would lose work
	// that git cannot give back.
	Loses(effect shellparse.Effect) bool
	// Ignored reports whether git ignores a folder of the project.
	Ignored(dir string) bool
	// Resolve follows the symlinks in as much of a path as exists.
	Resolve(path string) string
	Lstat(path string) (fs.FileInfo, error)
	ReadDir(path string) ([]fs.DirEntry, error)
	// Woken returns [Judgement.Matched] of the session's earlier actions that were not refused.
	Woken() []string
	// LayersAbove returns a layer for each .progent.toml in the folders above a path.
	// It may include layers that the stack already has.
	LayersAbove(path string) ([]Layer, error)
}

// Folders are the places that rules are anchored to, with symlinks resolved.
type Folders struct {
	Project string
	Home    string
	// Config and State are $XDG_CONFIG_HOME and $XDG_STATE_HOME, or their defaults.
	Config, State string
	// Protected lists further paths to protect as guard's own, such as its executable
	// or an agent's settings that a variable has moved. The layers' files need not be listed.
	Protected []string
}

// A Place is a class of paths.
type Place string

// The places.
const (
	Project Place = "project"
	Temp    Place = "temp"
	Cache   Place = "cache"  // a toolchain's cache, which can be filled again
	Device  Place = "device" // a harmless device, such as a terminal
	Disk    Place = "disk"   // a disk device
	Outside Place = "outside"
)

// internalFacts adapts Facts to the interface of package judge.
type internalFacts struct{ Facts }

func (f internalFacts) Folders() policy.Folders { return policy.Folders(f.Facts.Folders()) }

func (f internalFacts) Place(path string) policy.Place { return policy.Place(f.Facts.Place(path)) }

func (f internalFacts) LayersAbove(path string) (policy.Stack, error) {
	layers, err := f.Facts.LayersAbove(path)
	return Stack(layers).internal(), err
}
