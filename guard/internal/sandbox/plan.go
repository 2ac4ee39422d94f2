package sandbox

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/sandbox/gitconfig"
	"github.com/progent-guard/guard/guard/internal/sandbox/survey"
	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/guard/internal/system"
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
	// Pinned paths must not be renamed or removed, because a rule says so or because they hold a region.
	// The paths of Regions must not be either, and are not listed again.
	Pinned []string
	// Offline turns the network off.
	Offline bool
	// Network is set if the only way out is the proxy.
	Network *Network
	// Overlays adapt the settings of ssh.
	Overlays []Overlay
	// Stubs are tracked files in hidden folders. Each needs a placeholder, or git would see it as deleted.
	Stubs []string
	// Excludes are lines that git should see at the end of ExcludeFile, so that `git add -A` skips hidden files.
	ExcludeFile, Excludes string

	// Copies take the place of git's files of settings. Only [Sandbox.Run] makes them.
	Copies []gitconfig.Copy

	// Watched paths do not exist and must not be created. No back end enforces that: see [Sandbox.Run].
	Watched []Region
	// Committed are secrets that stay readable, since git has the same content.
	Committed []string
	// Problems describe the limits that the policy asks for and that could not be planned.
	Problems []string

	// Refusal says why the command would stop halfway, and what to do instead.
	Refusal string

	bounds  rules.Bounds
	regions regions
	opened  []opening
	// settings are git's files of settings that exist at the start.
	settings  []string
	copiesDir string
}

// regions has the access of the root, and of any other paths.
type regions map[string]Region

// at returns the region that a path lies in. Only systems whose separator is a slash have regions.
func (r regions) at(path string) Region {
	for path = filepath.Clean(path); ; path = path[:max(1, strings.LastIndexByte(path, '/'))] {
		if region, ok := r[path]; ok || len(path) == 1 {
			return region
		}
	}
}

// maxRegions keeps a plan well within what a kernel accepts.
const maxRegions = 20_000

// A planner builds a plan. It records the access of every path that a rule covers, and finally keeps
// only the regions that differ from their parent.
type planner struct {
	*Sandbox
	plan *Plan
	regions
	pinned map[string]bool
	// open holds the folders, such as the project and temp folders, that must keep accepting new entries.
	open map[string]bool
	// admits holds the folders in which a known line makes or removes an entry.
	admits map[string]bool
}

// Plan works out the limits from the files that exist now. It changes nothing but the index of folders.
// A plan has a single root, so on Windows it is empty.
func (s *Sandbox) Plan() *Plan {
	if system.Paths().Volumes {
		return &Plan{Offline: s.Offline}
	}
	folders := slices.Concat([]string{"/", s.ws.Root}, s.ws.Folders(rules.Temp), s.ws.Folders(rules.Cache))
	p := &planner{Sandbox: s, regions: regions{}, pinned: map[string]bool{}, open: map[string]bool{}, admits: map[string]bool{}}
	if s.ws.Home != "" {
		folders = append(folders, s.ws.Home)
	}
	for _, dir := range folders {
		p.open[dir] = true
	}
	p.plan = &Plan{bounds: s.search(s.trees[0], folders), Offline: s.Offline}
	p.plan.regions, p.plan.settings = p.regions, s.settingsFiles()
	p.addWorkTrees()
	if p.plan.bounds.Incomplete {
		p.problem("the rules reach too many files to look for secrets among them all")
	}
	p.applyBounds()
	p.shareRepository()
	p.hideDisks()
	p.openParents()
	p.planNetwork()
	p.grantAdmitted()
	p.grantInstalls()
	p.adaptSSH()
	p.protectAbsent()
	p.prepareCheckouts()
	p.reduce()
	p.hideFromGit()
	if len(p.plan.Regions)+len(p.plan.Pinned) > maxRegions {
		p.problem("the rules single out more than %d paths; name their folders instead", maxRegions)
	}
	return p.plan
}

// search applies the rules to a work tree. If that turns up policies which extend other files, it starts again with those protected.
func (s *Sandbox) search(tree *scope.Scope, folders []string) rules.Bounds {
	facts, extends := surveying{tree.Facts, s.stateDir}, false
	bounds := s.stack.Bounds(facts, folders, s.request.Approved)
	for _, b := range bounds.Paths {
		extends = !b.Absent && filepath.Base(b.Path) == rules.FileName && tree.ProtectExtended(b.Path) || extends
	}
	if extends {
		return s.stack.Bounds(facts, folders, s.request.Approved)
	}
	return bounds
}

// surveying adds a fast search of large trees to the facts. [rules.Stack.Bounds] looks for its method.
type surveying struct {
	rules.Facts
	stateDir string
}

func (s surveying) Survey(root, key string, wanted, skipped func(name string) bool) map[string]bool {
	return survey.Folders(s.stateDir, survey.Query{Root: root, Key: key, Wanted: wanted, Skipped: skipped})
}

func (p *planner) problem(format string, args ...any) {
	p.plan.Problems = append(p.plan.Problems, fmt.Sprintf(format, args...))
}

func (p *planner) refuse(format string, args ...any) {
	p.plan.Refusal = fmt.Sprintf(format, args...)
}

// addWorkTrees adds the bounds of the other work trees that the command uses, each taken as a project.
func (p *planner) addWorkTrees() {
	all := &p.plan.bounds
	for _, tree := range p.trees[1:] {
		known, top := map[string]bool{}, tree.Workspace.Root
		for _, b := range all.Paths {
			known[b.Path] = true
		}
		own := p.search(tree, []string{top})
		all.Paths = append(all.Paths, slices.DeleteFunc(own.Paths, func(b rules.Bound) bool { return known[b.Path] })...)
		all.Incomplete, p.open[top] = all.Incomplete || own.Incomplete, !p.request.Line.deletes(top)
	}
}

// applyBounds sets the access of each existing path that the rules cover.
func (p *planner) applyBounds() {
	committed := p.committedSecrets()
	for _, b := range p.plan.bounds.Paths {
		if committed[b.Path] {
			p.plan.Committed, b.Read = append(p.plan.Committed, b.Path), ""
		}
		switch {
		case b.Absent:
		case b.Type == fs.ModeSymlink:
			// A symlink can only be replaced, not changed. In a hidden folder it stays visible,
			// to keep its target reachable.
			if p.pinned[b.Path] = b.Delete != ""; p.at(filepath.Dir(b.Path)).Access == Hidden {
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
		p.problem("rule %s hides the whole file system, which no program can run without", root.Rule)
		p.set("/", ReadOnly, root.Rule)
	}
}

func (p *planner) set(path string, access Access, rule string) {
	p.regions[path] = Region{path, access, rule}
}

// narrow restricts a path that exists, unless it is restricted already.
func (p *planner) narrow(path string, access Access, rule string) {
	if exists(path) && p.at(path).Access < access {
		p.set(path, access, rule)
	}
}

// hideDisks hides block devices, which would bypass all other limits, and makes kernel settings read-only.
func (p *planner) hideDisks() {
	p.narrow("/proc", ReadOnly, "system.change")
	p.narrow("/sys", ReadOnly, "system.change")
	devices, _ := os.ReadDir("/dev") // without a listing there is no disk to open either
	for _, device := range devices {
		if path := "/dev/" + device.Name(); device.Type() == fs.ModeDevice && system.CheckReadable(path, false) == nil {
			p.set(path, Hidden, "files.disk-device")
		}
	}
}

// openParents makes the folder of each approved path writable, so that the path can be created, removed
// or replaced. The folder's other entries keep their access.
func (p *planner) openParents() {
	for _, a := range p.request.Approved {
		info, err := os.Lstat(a.Path)
		if a.Kind == shellparse.Read || a.Kind == shellparse.Write && err == nil && !info.Mode().IsRegular() {
			continue
		}
		parent := existingParent(a.Path)
		if err == nil && info.Mode().Type() == fs.ModeSymlink {
			p.set(a.Path, Writable, "")
			p.pinned[a.Path] = false
		}
		if p.open[parent] = true; p.at(parent).Access == ReadOnly {
			p.setFolderOnly(parent, Writable, "")
		}
	}
}

// setFolderOnly sets the access of a folder, and keeps that of its present entries.
func (p *planner) setFolderOnly(dir string, access Access, rule string) {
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

// protectAbsent handles the protected paths that a command could create. A folder that only holds
// settings is closed to new entries. In a folder with other uses, such as the project, the path is watched.
func (p *planner) protectAbsent() {
	known := newPresence(p.facts.Lstat)
	for _, b := range p.plan.bounds.Paths {
		if !b.Absent || p.at(b.Path).Access != Writable || p.request.Line.Plain && p.request.Line.deletes(filepath.Dir(b.Path)) ||
			b.Change == gitRule && filepath.Base(b.Path) == worktreeConfig { // keepSettings reads that one
			continue
		}
		parent := filepath.Dir(b.Path)
		onlySettings := strings.HasPrefix(b.Change, "guard.") && !p.open[parent] && !p.admits[parent] && filepath.Base(parent) != ".github"
		if onlySettings && known.has(parent) {
			p.setFolderOnly(parent, ReadOnly, b.Change)
		} else if known.matches(b.Path) == nil {
			p.plan.Watched = append(p.plan.Watched, Region{b.Path, ReadOnly, b.Change})
		}
	}
	if policy := filepath.Join(p.ws.Root, rules.FileName); !exists(policy) && p.at(policy).Access == Writable {
		p.plan.Watched = append(p.plan.Watched, Region{policy, ReadOnly, policyRule})
	}
}

const policyRule = "guard.policy"

// reduce keeps the regions that differ from their parent. It pins the folders above them, since
// renaming a folder would move a region out of its rule's reach.
func (p *planner) reduce() {
	for _, path := range slices.Sorted(maps.Keys(p.regions)) {
		region := p.regions[path]
		needed := path == "/" || region.Access != p.at(filepath.Dir(path)).Access
		if needed {
			p.plan.Regions = append(p.plan.Regions, region)
		} else if p.open[path] && region.Access == Writable {
			p.pinned[path] = true // or the command could replace it with a symlink, which the next run would follow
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
		delete(p.pinned, region.Path)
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
