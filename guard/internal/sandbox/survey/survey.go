// Package survey finds the few folders of a large tree that hold certain names.
//
// Listing every folder at each start of the sandbox would be slow, so a survey keeps an index of the folders in
// guard's state. Adding, removing or renaming an entry updates its folder's change time, which no program can set
// back. A folder whose inode and change time are as recorded is therefore not listed again.
package survey

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/progent-guard/guard/guard/internal/state"
)

const (
	header = "guard survey 1\x00"
	// A tree with fewer folders than minIndexed needs no index, and one with more than maxFolders is given up.
	minIndexed, maxFolders = 200, 500_000
	// lifetime is how long an index is kept after its last change.
	lifetime = 30 * 24 * time.Hour
)

// A Query says what to look for. Its functions are called from several goroutines.
type Query struct {
	Root string
	// Key differs between queries whose functions differ.
	Key string
	// Wanted and Skipped take an entry's name. A skipped folder is not entered.
	Wanted, Skipped func(name string) bool
}

type folder struct {
	// path is empty for the root, and else starts with a separator.
	path string
	// stamp is empty if the folder must be listed again next time.
	stamp string
	// marked is set if the folder has a wanted entry, or cannot be listed.
	marked bool

	gone, listed bool
	subfolders   []string
}

// Folders returns the folders that have a wanted entry or cannot be listed, and those above them up to the root.
// It returns nil if the tree is too large.
func Folders(stateDir string, q Query) map[string]bool {
	file := filepath.Join(stateDir, "surveys", state.Key(q.Root, q.Key))
	folders := load(file)
	known := make(map[string]bool, len(folders))
	for _, f := range folders {
		known[f.path] = true
	}
	stamp := stamper(q.Root)
	for done := 0; done < len(folders); {
		batch := folders[done:]
		var workers sync.WaitGroup
		for part := range slices.Chunk(batch, len(batch)/runtime.GOMAXPROCS(0)+16) {
			refresh := func() {
				for i := range part {
					part[i].refresh(q, stamp)
				}
			}
			if len(part) == len(batch) {
				refresh() // another thread would take longer to wake
			} else {
				workers.Go(refresh)
			}
		}
		workers.Wait()
		done = len(folders)
		for _, f := range batch {
			for _, path := range f.subfolders {
				if !known[path] {
					folders = append(folders, folder{path: path})
				}
			}
		}
		if len(folders) > maxFolders {
			return nil
		}
	}
	folders = slices.DeleteFunc(folders, func(f folder) bool { return f.gone })
	if len(folders) >= minIndexed && slices.ContainsFunc(folders, func(f folder) bool { return f.listed && f.stamp != "" }) {
		save(file, folders)
	}
	found := map[string]bool{q.Root: true}
	for _, f := range folders {
		if f.marked {
			for dir := q.Root + f.path; !found[dir] && len(dir) > len(q.Root); dir = filepath.Dir(dir) {
				found[dir] = true
			}
		}
	}
	return found
}

// refresh lists the folder, unless it is unchanged. The stamp is taken first, so that no change falls between the two.
func (f *folder) refresh(q Query, stamp func(path string) (stamp string, isLink bool)) {
	dir := q.Root + f.path
	now, isLink := stamp(dir)
	if f.gone = isLink; isLink || now != "" && now == f.stamp {
		return
	}
	entries, err := os.ReadDir(dir)
	f.gone = errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
	if f.stamp, f.marked, f.listed = now, err != nil, true; err != nil {
		f.stamp = ""
	}
	for _, entry := range entries {
		f.marked = f.marked || q.Wanted(entry.Name())
		if entry.IsDir() && !q.Skipped(entry.Name()) {
			f.subfolders = append(f.subfolders, f.path+string(filepath.Separator)+entry.Name())
		}
	}
}

// load returns the folders of an index. If that is missing, damaged or of another version, it returns the root alone.
func load(file string) []folder {
	data, _ := state.ReadFile(file)
	text, hasHeader := strings.CutPrefix(string(data), header)
	text, isWhole := strings.CutSuffix(text, header)
	if !hasHeader || !isWhole {
		return []folder{{}}
	}
	folders := make([]folder, 0, strings.Count(text, "\x00"))
	for record := range strings.SplitSeq(strings.TrimSuffix(text, "\x00"), "\x00") {
		stamp, path, valid := strings.Cut(record, " ")
		if !valid || len(folders) == 0 && path != "" {
			return []folder{{}}
		}
		stamp, marked := strings.CutPrefix(stamp, "*")
		folders = append(folders, folder{path: path, stamp: stamp, marked: marked})
	}
	return folders
}

// save writes an index, and removes old ones. Errors are ignored, since they only cost time.
func save(file string, folders []folder) {
	text := []byte(header)
	for _, f := range folders {
		if f.marked {
			text = append(text, '*')
		}
		text = append(text, f.stamp+" "+f.path+"\x00"...)
	}
	dir := filepath.Dir(file)
	others, _ := os.ReadDir(dir)
	for _, other := range others {
		if info, err := other.Info(); err == nil && time.Since(info.ModTime()) > lifetime {
			os.Remove(filepath.Join(dir, other.Name()))
		}
	}
	if state.MkdirAll(dir) != nil {
		return
	}
	if temp, err := os.CreateTemp(dir, "new"); err == nil {
		_ = state.Commit(temp, file, false, func() error {
			_, err := temp.Write(append(text, header...))
			return err
		})
	}
}
