package timeline

import (
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/progent-guard/guard/guard/internal/retention"
	"github.com/progent-guard/guard/guard/internal/snapshot"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/workspace"
)

// An archive keeps git objects that a repository may lose. It is an empty bare repository, with one more object
// folder for each of the project's repositories. Objects are only ever added. So that old ones expire, a new archive
// is started after max_age, and the old one goes with the last entry that needs it.

const (
	// A repository up to this size is archived whole. Of a larger one, what a remote has is left out.
	smallRepo = 32 << 20
	// Fewer objects than this are stored loose, as git fetch does, because each pack slows every lookup.
	unpackLimit = 100
)

func (f folder) archive(started int64) string {
	return f.path("objects-" + strconv.FormatInt(started, 10))
}

func (f folder) objectsOf(archive int64, repo state.Text) string {
	return filepath.Join(f.archive(archive), "of-"+state.Key(string(Common(repo))))
}

// renewArchive starts a new archive if the present one is too old, and returns the git folders to archive again.
func (t *Timeline) renewArchive(table *snapshot.Table) (repos []string) {
	n := len(t.head.Archives)
	if n == 0 || time.Since(time.Unix(0, t.head.Archives[n-1])) < t.limits.MaxAge {
		return nil
	}
	t.head.Archives = append(t.head.Archives, time.Now().UnixNano())
	table.Reread(t.store.Has) // what was left to git may no longer be committed
	for name := range t.head.Repos {
		repos = append(repos, string(name))
	}
	return repos
}

// archiveObjects copies the objects that a repository's state needs, and reports whether all are now safe.
func (t *Timeline) archiveObjects(name state.Text, git workspace.Runner, repo *Repo, last, now RepoState) bool {
	if len(t.head.Archives) == 0 {
		t.head.Archives = []int64{time.Now().UnixNano()}
	}
	archive, complete := t.head.Archives[len(t.head.Archives)-1], true
	var remotes, bases []string
	for ref, object := range now.Refs {
		if strings.HasPrefix(string(ref), RemotePrefix) {
			remotes = append(remotes, string(object))
		}
	}
	switch {
	case repo.Archive == archive:
		bases = last.Tips()
	case Common(name) == name:
		size := objectsSize(git)
		repo.Whole = size <= smallRepo || remotes == nil && size <= t.limits.MaxSize
		if !repo.Whole && remotes == nil {
			bases, complete = []string{"HEAD"}, false
		}
	}
	if Common(name) != name {
		_, common, _ := t.Repo(Common(name))
		bases = append(bases, common.Tips()...)
	} else if !repo.Whole {
		bases = append(bases, remotes...)
	}
	repo.Archive = archive
	slices.Sort(bases)
	tips := slices.DeleteFunc(now.Tips(), func(tip string) bool { _, known := slices.BinarySearch(bases, tip); return known })
	objects := t.folder.objectsOf(archive, name)
	err := t.makeArchive(archive, objects)
	if err == nil && len(tips) > 0 {
		var added int64
		added, err = t.transfer(t.withArchives(git, name), git.WithEnv("GIT_OBJECT_DIRECTORY="+objects), tips, bases)
		retention.Added(t.stateDir, added)
	}
	if err != nil {
		repo.Whole = false
		// Try again at the next change, unless that would only take as long to fail.
		if _, failed := errors.AsType[*workspace.GitError](err); failed || errors.As(err, new(*fs.PathError)) {
			repo.Archive = 0
		}
	}
	return complete && err == nil
}

// objectsSize returns the bytes that a repository's objects take.
func objectsSize(git workspace.Runner) (size int64) {
	out, _ := git.Run("count-objects", "-v") // if this fails, so does the copy
	for line := range strings.Lines(out) {
		if key, value, _ := strings.Cut(strings.TrimSpace(line), ": "); key == "size" || key == "size-pack" {
			kib, _ := strconv.ParseInt(value, 10, 64)
			size += kib << 10
		}
	}
	return size
}

func (t *Timeline) makeArchive(archive int64, objects string) error {
	dir := t.folder.archive(archive)
	if workspace.Exists(objects) {
		return nil
	}
	return errors.Join(
		state.MkdirAll(dir+"/refs"), state.MkdirAll(dir+"/objects"),
		state.WriteFile(dir+"/HEAD", []byte("ref: refs/heads/none\n"), 0o600), state.MkdirAll(objects))
}

// withArchives returns a runner that also finds the archived objects of a repository.
func (t *Timeline) withArchives(git workspace.Runner, repo state.Text) workspace.Runner {
	return git.WithAlternates(t.archivesOf(repo)...)
}

func (t *Timeline) archivesOf(repo state.Text) (dirs []string) {
	for _, archive := range t.head.Archives {
		if dir := t.folder.objectsOf(archive, repo); workspace.Exists(dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// transfer copies the objects that tips reach and bases do not, and returns their size.
func (t *Timeline) transfer(from, to workspace.Runner, tips, bases []string) (int64, error) {
	objects, err := t.runToFile(from.WithLines(excluding(tips, bases)...),
		"rev-list", "--objects", "--ignore-missing", "--missing=allow-any", "--stdin")
	if err != nil || objects.Size() == 0 {
		return 0, err
	}
	pack, err := t.runToFile(from.WithInput(objects),
		"pack-objects", "--quiet", "--stdout", "--window=0", "--compression=1", "--delta-base-offset")
	if err != nil {
		return 0, err
	}
	var count [4]byte // it follows the signature and the version
	if _, err := pack.ReadAt(count[:], 8); err != nil {
		return 0, err
	}
	if binary.BigEndian.Uint32(count[:]) < unpackLimit {
		_, err = to.WithInput(pack).Run("unpack-objects", "-q")
	} else {
		_, err = to.WithInput(pack).Run("index-pack", "--stdin")
	}
	return pack.Size(), err
}

// ImportObjects gives a repository the objects that tips reach, where it has lost them. It fails if some are in
// neither the repository nor the archive.
func (t *Timeline) ImportObjects(repo state.Text, tips []string) error {
	git := t.Git(Common(repo))
	_, present, err := t.Repo(Common(repo))
	if err != nil || len(tips) == 0 {
		return err
	}
	present.Staged = nil
	check := func() error {
		_, err := git.WithLines(excluding(tips, present.Tips())...).
			Run("rev-list", "--quiet", "--objects", "--missing=allow-promisor", "--stdin")
		return err
	}
	if check() == nil {
		return nil
	}
	if _, err := t.transfer(t.withArchives(git, repo), git, tips, present.Tips()); err != nil {
		return err
	}
	return check()
}

// CopyArchive copies all archived objects of a repository into it. It needs no git, since the repository may
// not work without them.
func (t *Timeline) CopyArchive(repo state.Text) error {
	objects := t.Abs(repo + "/objects")
	if err := os.MkdirAll(objects+"/pack", 0o777); err != nil {
		return err
	}
	for _, dir := range t.archivesOf(repo) {
		// A pack counts only once its index is there, and ".idx" sorts before ".pack".
		files, _ := fs.Glob(os.DirFS(dir), "*/*")
		for _, name := range slices.Backward(files) {
			if err := copyObject(filepath.Join(dir, name), filepath.Join(objects, name)); err != nil {
				return err
			}
		}
	}
	return nil
}

func copyObject(from, to string) error {
	if workspace.Exists(to) || strings.HasPrefix(filepath.Base(from), "tmp_") {
		return nil
	}
	source, err := state.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(to), "tmp_obj_")
	if err != nil {
		return err
	}
	return state.Commit(temp, to, false, func() error {
		_, err := io.Copy(temp, source)
		return errors.Join(err, temp.Chmod(0o444))
	})
}

// anyObject returns a runner that finds the objects of every repository and archive, even if no repository works.
func (t *Timeline) anyObject() (git workspace.Runner, ok bool) {
	var dirs []string
	for _, repo := range t.RepoNames() {
		if own := t.Abs(repo + "/objects"); workspace.Exists(own) {
			dirs = append(dirs, own)
		}
		dirs = append(dirs, t.archivesOf(repo)...)
	}
	for _, archive := range t.head.Archives {
		if dir := t.folder.archive(archive); workspace.Exists(dir + "/HEAD") {
			return t.ws.GitIn(dir).WithEnv("GIT_DIR=" + dir).WithAlternates(dirs...), true
		}
	}
	return git, false
}
