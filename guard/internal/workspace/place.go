package workspace

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// A region is a folder whose contents belong to one place.
type region struct {
	dir   string
	place rules.Place
}

var (
	// cacheFolders are relative to the home folder. Folders that also hold credentials or installed programs
	// are left out.
	cacheFolders = []string{
		".cache", "Library/Caches", "Library/Developer/Xcode/DerivedData",
		".npm", ".pnpm-store", ".local/share/pnpm/store", "Library/pnpm/store", ".yarn/cache", ".yarn/berry/cache",
		".bun/install/cache", ".node-gyp", "go/pkg", ".cargo/registry", ".cargo/git", ".rustup/downloads",
		".rustup/tmp", ".m2/repository", ".gradle/caches", ".gradle/daemon", ".gradle/wrapper", ".ivy2/cache",
		".nuget/packages", ".composer/cache", ".bundle/cache", ".gem/specs", ".pub-cache", ".ccache", ".conda/pkgs",
		".hex/packages", ".cabal/packages", ".cocoapods/repos", ".terraform.d/plugin-cache",
	}
	harmlessDevices = []string{"null", "zero", "full", "random", "urandom", "stdin", "stdout", "stderr", "tty"}
	diskPrefixes    = []string{
		"sd", "hd", "vd", "xvd", "nvme", "mmcblk", "md", "dm-", "loop", "nbd", "rbd", "zd", "mtd", "pmem",
		"mapper/", "disk", "rdisk", "block/", "root", "mem", "kmem",
	}
)

// PlaceOf returns the place of an effect's resolved path. A path in a temp folder is Temp, with two exceptions
// that are Outside: deleting the temp folder itself, and deleting or overwriting a tree that contains the
// project or the home folder.
func (w *Workspace) PlaceOf(e shellparse.Effect) rules.Place {
	found := w.regionOf(e.Resolved)
	if found.place != rules.Temp {
		return found.place
	}
	holdsWork := slices.ContainsFunc(w.regions(), func(r region) bool {
		return (r.place == rules.Project || r.place == rules.Outside) && system.Paths().Within(r.dir, e.Resolved)
	})
	switch {
	case e.Kind == shellparse.Delete && (holdsWork || e.Resolved == found.dir && e.Reach != shellparse.Somewhere),
		e.Kind == shellparse.Write && holdsWork && e.Reach == shellparse.Tree:
		return rules.Outside
	}
	return rules.Temp
}

// Place returns the class of location that a path is in. The path's symlinks must be resolved.
func (w *Workspace) Place(path string) rules.Place { return w.regionOf(path).place }

// Folders returns the folders that make up a place, whether or not they exist.
func (w *Workspace) Folders(place rules.Place) (dirs []string) {
	for _, r := range w.regions() {
		if r.place == place {
			dirs = append(dirs, r.dir)
		}
	}
	return dirs
}

// regionOf returns the region that contains path. The project takes precedence, then the innermost region.
func (w *Workspace) regionOf(path string) region {
	if system.Paths().Within(path, w.Root) && !w.containsHome(w.Root) {
		return region{w.Root, rules.Project} // most paths are, and need no other region looked up
	}
	best := region{place: rules.Outside}
	if found, ok := windowsRegion(path); ok && !w.containsHome(found.dir) {
		best = found
	}
	for _, r := range w.regions() {
		if !system.Paths().Within(path, r.dir) {
			continue
		}
		if r.place == rules.Project {
			return r
		}
		if len(r.dir) > len(best.dir) {
			best = r
		}
	}
	if best.place != rules.Outside {
		return best
	}
	if w.Root == w.Home && isLooseFile(path, w.Home) {
		return region{w.Home, rules.Project}
	}
	return region{place: devicePlace(fspath.Slashed(path))}
}

// windowsRegion returns the temp folder or the cache of a Windows profile that holds a path.
// It goes by their usual places, since under WSL no variable names them.
func windowsRegion(path string) (region, bool) {
	slashed := fspath.Slashed(path)
	profile := wellknown.WindowsProfile(slashed)
	if profile == "" {
		return region{}, false
	}
	holds := func(dir string, place rules.Place) (region, bool) {
		rel, ok := fspath.MacOS.Rel(slashed, dir)
		if !ok {
			return region{}, false
		}
		return region{filepath.Clean(path[:len(path)-len(rel)]), place}, true
	}
	for _, dir := range slices.Concat(cacheFolders, wellknown.WindowsCacheFolders) {
		if found, ok := holds(profile+"/"+dir, rules.Cache); ok {
			return found, true
		}
	}
	return holds(wellknown.WindowsTempFolder(slashed), rules.Temp)
}

func (w *Workspace) findRegions() []region {
	var regions []region
	if !w.containsHome(w.Root) {
		for _, top := range w.Worktrees() {
			regions = append(regions, region{top, rules.Project})
		}
	}
	if w.Home != "" {
		regions = append(regions, region{w.Home, rules.Outside})
		caches := cacheFolders
		if runtime.GOOS == "windows" {
			caches = slices.Concat(caches, wellknown.WindowsCacheFolders)
		}
		for _, dir := range caches {
			regions = append(regions, region{filepath.Join(w.Home, dir), rules.Cache})
		}
	}
	addFromEnv := func(variable string, place rules.Place) {
		if dir := w.Getenv(variable); filepath.IsAbs(dir) {
			if dir = w.Resolve(dir); !w.containsHome(dir) {
				regions = append(regions, region{dir, place})
			}
		}
	}
	addFromEnv("TMPDIR", rules.Temp)
	if runtime.GOOS == "windows" {
		addFromEnv("TEMP", rules.Temp)
		addFromEnv("TMP", rules.Temp)
	}
	for _, variable := range []string{"XDG_CACHE_HOME", "GOCACHE", "GOMODCACHE"} {
		addFromEnv(variable, rules.Cache)
	}
	for _, dir := range wellknown.TempFolders() {
		regions = append(regions, region{w.Resolve(dir), rules.Temp})
	}
	return regions
}

// isLooseFile reports whether path is a non-hidden file directly in the home folder. For a session that started
// there, only such files count as the project.
func isLooseFile(path, home string) bool {
	if path == home || filepath.Dir(path) != home || strings.HasPrefix(filepath.Base(path), ".") {
		return false
	}
	info, err := os.Lstat(path)
	return err != nil || !info.IsDir()
}

// IsVirtual reports whether a path is in a file system that shows the kernel's state, and holds no data.
func IsVirtual(path string) bool {
	return fspath.POSIX.Within(path, "/proc") || fspath.POSIX.Within(path, "/sys")
}

func devicePlace(path string) rules.Place {
	if isDescriptor, _ := filepath.Match("/proc/*/fd/[0-2]", path); isDescriptor {
		return rules.Device
	}
	name, ok := strings.CutPrefix(path, "/dev/")
	if !ok {
		return rules.Outside
	}
	if slices.Contains(harmlessDevices, name) || strings.HasPrefix(name, "fd/") || strings.HasPrefix(name, "pts/") ||
		strings.HasPrefix(name, "ttys") {
		return rules.Device
	}
	if slices.ContainsFunc(diskPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
		return rules.Disk
	}
	if info, err := os.Stat(path); err == nil && info.Mode().Type() == os.ModeDevice {
		return rules.Disk
	}
	return rules.Outside
}
