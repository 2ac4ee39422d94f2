package sandbox

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// An Access is what a command can do with a path, and with all under it that has no region of its own.
type Access byte

// The accesses, from the widest to the narrowest.
const (
	Writable Access = iota
	ReadOnly
	Hidden
)

// A Region is a path whose access differs from that of the folder it is in.
type Region struct {
	Path   string
	Access Access
	// Rule is the rule behind the access, if one is.
	Rule string
}

// A Plan is the limits of one run.
type Plan struct {
	// Regions are sorted, so that a folder comes before what is in it. The first is the root.
	Regions []Region
	// Pinned paths cannot be renamed or removed: their rule says so, or they hold a region.
	Pinned []string
	// Watched paths do not exist and must not, which the kernel cannot see to.
	Watched []Region
	// Committed are secrets that stay readable, since git has the same content.
	Committed []string
	// Shortfalls are the limits that were asked for and could not be worked out.
	Shortfalls []string

	bounds  rules.Bounds
	offline bool
	// stubs stand for git's files in a hidden folder, which git would otherwise take for deleted.
	stubs []string
	// excludeFile gets the lines in excludes, so that `git add -A` passes over hidden files.
	excludeFile, excludes string
}

// maxRegions stays well below the kernel's limit on mounts.
const maxRegions = 20_000

// A planner holds each path that has been judged, whether or not it will need a region.
type planner struct {
	*Sandbox
	plan    *Plan
	regions map[string]Region
	pinned  map[string]bool
	// open folders are there to be written in, and are never sealed.
	open map[string]bool
}

// Plan works out the limits from the files that exist now. It changes nothing.
func (s *Sandbox) Plan() *Plan {
	folders := slices.Concat([]string{"/", s.ws.Root}, s.ws.Folders(rules.Temp), s.ws.Folders(rules.Cache))
	p := &planner{Sandbox: s, regions: map[string]Region{}, pinned: map[string]bool{}, open: map[string]bool{}}
	if s.ws.Home != "" {
		folders = append(folders, s.ws.Home)
	}
	for _, dir := range folders {
		p.open[dir] = true
	}
	p.plan = &Plan{bounds: s.stack.Bounds(s.facts, folders, s.request.Approved), offline: s.Offline}
	if p.plan.bounds.Incomplete {
		p.plan.Shortfalls = append(p.plan.Shortfalls, "the rules reach too many files to look for secrets among them all")
	}
	p.takeBounds()
	p.shareRepository()
	p.hideDisks()
	p.openParents()
	p.guardAbsent()
	p.reduce()
	p.tellGit()
	if len(p.plan.Regions)+len(p.plan.Pinned) > maxRegions {
		p.plan.Shortfalls = append(p.plan.Shortfalls, fmt.Sprintf("the rules single out more than %d paths; name their folders instead", maxRegions))
	}
	return p.plan
}

func (p *planner) takeBounds() {
	committed := p.committedSecrets()
	for _, b := range p.plan.bounds.Paths {
		if committed[b.Path] {
			p.plan.Committed, b.Read = append(p.plan.Committed, b.Path), ""
		}
		switch {
		case b.Absent:
		case b.Type == fs.ModeSymlink:
			// A link cannot be changed, only replaced. In a hidden folder it is kept, for its target's sake.
			if p.pinned[b.Path] = b.Delete != ""; p.hasHiddenParent(b.Path) {
				p.set(b.Path, ReadOnly, b.Delete)
			}
		case b.Read != "":
			p.set(b.Path, Hidden, b.Read)
		case b.Change != "":
			p.set(b.Path, ReadOnly, b.Change)
		default:
			p.set(b.Path, Writable, "")
			p.pinned[b.Path] = b.Delete != ""
		}
	}
	if root := p.regions["/"]; root.Access == Hidden {
		p.plan.Shortfalls = append(p.plan.Shortfalls, "rule "+root.Rule+" hides the whole file system, which no program can run without")
		p.set("/", ReadOnly, root.Rule)
	}
}

func (p *planner) hasHiddenParent(path string) bool { return p.at(filepath.Dir(path)).Access == Hidden }

func (p *planner) set(path string, access Access, rule string) {
	p.regions[path] = Region{path, access, rule}
}

// narrow restricts a path that exists, unless it is restricted already.
func (p *planner) narrow(path string, access Access, rule string) {
	if exists(path) && p.at(path).Access < access {
		p.set(path, access, rule)
	}
}

// at returns the region that a path lies in.
func (p *planner) at(path string) Region {
	for {
		if region, ok := p.regions[path]; ok || path == "/" {
			return region
		}
		path = filepath.Dir(path)
	}
}

// hideDisks closes the way round all other limits, and keeps the kernel's settings as they are.
func (p *planner) hideDisks() {
	p.narrow("/proc", ReadOnly, "system.change")
	p.narrow("/sys", ReadOnly, "system.change")
	devices, _ := os.ReadDir("/dev") // without a listing there is no disk to open either
	for _, device := range devices {
		if path := "/dev/" + device.Name(); device.Type() == fs.ModeDevice && canRead(path) {
			p.set(path, Hidden, "files.disk-device")
		}
	}
}

// openParents lets an approved path be made, removed or replaced, which takes its folder.
// All else that is in that folder keeps the access it had.
func (p *planner) openParents() {
	for _, a := range p.request.Approved {
		info, err := os.Lstat(a.Path)
		if a.Kind == shellparse.Read || a.Kind == shellparse.Write && err == nil && !info.Mode().IsRegular() {
			continue
		}
		parent := filepath.Dir(a.Path)
		for !exists(parent) {
			parent = filepath.Dir(parent)
		}
		if err == nil && info.Mode().Type() == fs.ModeSymlink {
			p.set(a.Path, Writable, "")
			p.pinned[a.Path] = false
		}
		if p.open[parent] = true; p.at(parent).Access == ReadOnly {
			p.changeFolderAlone(parent, Writable, "")
		}
	}
}

// changeFolderAlone sets the access of a folder, and leaves that of its entries.
func (p *planner) changeFolderAlone(dir string, access Access, rule string) {
	entries, err := os.ReadDir(dir)
	if err != nil && access == Writable {
		return
	}
	was := p.at(dir)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); p.regions[path].Path == "" {
			p.set(path, was.Access, was.Rule)
		}
	}
	p.set(dir, access, rule)
}

// guardAbsent deals with protected paths that a command could create. A folder of settings takes
// no new entries. Where the folder has other uses, as the project has, the path is watched.
func (p *planner) guardAbsent() {
	for _, b := range p.plan.bounds.Paths {
		if !b.Absent || p.at(b.Path).Access != Writable {
			continue
		}
		parent := filepath.Dir(b.Path)
		if strings.HasPrefix(b.Change, "guard.") && !p.open[parent] && filepath.Base(parent) != ".github" && exists(parent) {
			p.changeFolderAlone(parent, ReadOnly, b.Change)
		} else if matches(b.Path) == nil {
			p.plan.Watched = append(p.plan.Watched, Region{b.Path, ReadOnly, b.Change})
		}
	}
	if policy := filepath.Join(p.ws.Root, rules.FileName); !exists(policy) && p.at(policy).Access == Writable {
		p.plan.Watched = append(p.plan.Watched, Region{policy, ReadOnly, policyRule})
	}
}

const policyRule = "guard.policy"

// reduce keeps the regions that make a difference, and pins the folders that could carry one away.
func (p *planner) reduce() {
	for _, path := range slices.Sorted(maps.Keys(p.regions)) {
		region := p.regions[path]
		needed := path == "/" || region.Access != p.at(filepath.Dir(path)).Access
		if needed {
			p.plan.Regions = append(p.plan.Regions, region)
		} else if p.open[path] && region.Access == Writable {
			p.pinned[path] = true // or a link in its place would be opened next time
		}
		if needed || p.pinned[path] {
			p.pinAbove(path)
		}
	}
	for path, pinned := range maps.Clone(p.pinned) {
		if pinned {
			p.pinAbove(path)
		}
	}
	for _, region := range p.plan.Regions {
		delete(p.pinned, region.Path) // a mount point stays where it is anyway
	}
	for _, path := range slices.Sorted(maps.Keys(p.pinned)) {
		if p.pinned[path] && p.at(filepath.Dir(path)).Access == Writable {
			p.plan.Pinned = append(p.plan.Pinned, path)
		}
	}
}

func (p *planner) pinAbove(path string) {
	for dir := filepath.Dir(path); dir != "/"; dir = filepath.Dir(dir) {
		p.pinned[dir] = true
	}
}

// Access returns what a command can do with a path whose symlinks are resolved.
func (p *Plan) Access(path string) Access {
	for {
		i, found := slices.BinarySearchFunc(p.Regions, path, func(r Region, path string) int { return cmp.Compare(r.Path, path) })
		if found || path == "/" {
			return p.Regions[i].Access
		}
		path = filepath.Dir(path)
	}
}
