package checkpoint

import (
	"io/fs"
	"time"

	"github.com/progent-guard/guard/guard/internal/content"
	"github.com/progent-guard/guard/guard/internal/gitstate"
	"github.com/progent-guard/guard/guard/internal/state"
)

const formatVersion = 2

// The members of an archive, in their order. Only version 1 has packs and files as members.
const (
	summaryMember  = "checkpoint.json"
	manifestMember = "manifest.json"
	packPrefix     = "packs/"
	filePrefix     = "files"
	// The trailer follows the end of the tar data and holds its CRC-32.
	trailerFormat = "crc32 %08x\n"
	trailerSize   = int64(len("crc32 00000000\n"))
)

// text is short for the type of every stored name.
type text = state.Text

// A Summary is the part of a checkpoint that `guard undo --list` shows.
type Summary struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	// Action is the command before which the checkpoint was taken.
	Action string `json:"action"`
	// Session is the session that the action belonged to.
	Session text `json:"session,omitempty"`
	// Names are the first few of the Count things that were saved.
	Names []string `json:"names"`
	Count int      `json:"count"`
}

// A manifest holds everything in a checkpoint except content. [manifest.paths] must know each absolute path in it.
type manifest struct {
	Project text `json:"project"`
	// Files are the saved files, symlinks and folders.
	Files []savedFile `json:"files,omitempty"`
	// Packs hold git objects, by the index of their repository in Repos.
	Packs map[int]savedContent `json:"packs,omitempty"`
	// Absent lists paths that did not exist: uncommitted deletions, and files that an undo then created.
	Absent []text       `json:"absent,omitempty"`
	Blobs  []blobFile   `json:"blobs,omitempty"`
	Repos  []*repoState `json:"repos,omitempty"`
	// Parents holds the modes of the folders above the saved paths, in case those are deleted too.
	Parents []parent `json:"parents,omitempty"`
}

// paths returns every absolute path in the manifest.
func (m *manifest) paths() []*text {
	paths := []*text{&m.Project}
	addAll := func(list []text) {
		for i := range list {
			paths = append(paths, &list[i])
		}
	}
	addBlobs := func(blobs []blobFile) {
		for i := range blobs {
			paths = append(paths, &blobs[i].Path, &blobs[i].Top)
		}
	}
	addAll(m.Absent)
	addBlobs(m.Blobs)
	for i := range m.Files {
		paths = append(paths, &m.Files[i].Path)
	}
	for i := range m.Parents {
		paths = append(paths, &m.Parents[i].Path)
	}
	for _, repo := range m.Repos {
		paths = append(paths, &repo.Top, &repo.GitDir)
		addAll(repo.Operation)
		addBlobs(repo.Modes)
	}
	return paths
}

// respell converts the paths, which are stored with slashes on every system.
func (m *manifest) respell(convert func(string) string) {
	for _, path := range m.paths() {
		*path = text(convert(string(*path)))
	}
}

type savedFile struct {
	Path   text        `json:"path"`
	Mode   fs.FileMode `json:"mode"`
	UID    int         `json:"uid"`
	GID    int         `json:"gid"`
	Target text        `json:"target,omitempty"`
	savedContent
}

// savedContent refers to the content store.
type savedContent struct {
	ID   content.ID `json:"content,omitzero"`
	Size int64      `json:"size,omitempty"`
}

type parent struct {
	Path text        `json:"path"`
	Mode fs.FileMode `json:"mode"`
}

// A blobFile is a committed file. Its content is not copied, but read from git when it is restored.
type blobFile struct {
	Path   text   `json:"path"`
	Top    text   `json:"top"`
	Object string `json:"object"`
	Perm   uint32 `json:"perm"`
	// Verbatim says that the file was identical to the blob. Otherwise it is restored by a checkout.
	Verbatim bool `json:"verbatim,omitempty"`
}

// A repoState is the part of a repository's state that an action puts at risk.
type repoState struct {
	Top  text           `json:"top"`
	Head *headState     `json:"head,omitempty"`
	Refs []gitstate.Ref `json:"refs,omitempty"`
	// Named are the other branches and tags that the action names. They are restored only if they have been deleted.
	Named []gitstate.Ref `json:"named,omitempty"`
	// Stashes is the whole stash list, the newest first, if any entry is at risk.
	Stashes []gitstate.Stash `json:"stashes,omitempty"`
	// AddedStashes lists the commits that an undo then added to the list.
	AddedStashes []string `json:"added_stashes,omitempty"`
	// Index holds all entries at and under the paths of IndexScope, which are relative to Top.
	IndexScope []text                `json:"index_scope,omitempty"`
	Index      []gitstate.IndexEntry `json:"index,omitempty"`
	// Staged lists the paths in that scope where the index differed from HEAD.
	Staged []text `json:"staged,omitempty"`
	// OtherStaged lists the paths outside that scope with a staged change, and OtherIndex holds their entries.
	OtherStaged []text                `json:"other_staged,omitempty"`
	OtherIndex  []gitstate.IndexEntry `json:"other_index,omitempty"`
	// Modes are the tracked files with permissions that git does not keep.
	Modes []blobFile `json:"modes,omitempty"`
	// Operation lists the saved files and folders in which git records a merge or rebase in progress.
	Operation []text `json:"operation,omitempty"`
	// GitDir is set for a linked work tree or a submodule that is deleted. It is the folder with its index and HEAD.
	GitDir text `json:"git_dir,omitempty"`
	// Submodule tells which of the two it is, and Settings are then those in the superproject's configuration.
	Submodule bool   `json:"submodule,omitempty"`
	Settings  []text `json:"settings,omitempty"`

	// deleted are the tracked files in that scope whose deletion is not committed.
	deleted []text
}

type headState struct {
	// Ref is the branch that was checked out, or "HEAD" if none was.
	Ref    text   `json:"ref"`
	Commit string `json:"commit"`
	// AtRisk says that HEAD is restored whatever has happened since. Otherwise it is restored only if the
	// action moved it: every reflog entry after the first Moves went to one of Targets, or HEAD is at one of
	// Commits, which are what Targets named at the time.
	AtRisk  bool     `json:"at_stake,omitempty"`
	Moves   int      `json:"moves,omitempty"`
	Targets []text   `json:"targets,omitempty"`
	Commits []string `json:"commits,omitempty"`
}
