package projects

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// setUp makes a project whose folder holds a file named work.
func setUp(t *testing.T) (stateDir, root string, folder Folder) {
	stateDir, root = filepath.Join(t.TempDir(), "state"), filepath.Join(t.TempDir(), "project")
	check(t, os.Mkdir(root, 0o700))
	if _, exists := Find(stateDir, root); exists {
		t.Fatal("a new project has a folder")
	}
	folder, err := Make(stateDir, root)
	check(t, errors.Join(err, os.WriteFile(filepath.Join(folder.Dir, "work"), nil, 0o600)))
	return stateDir, root, folder
}

func hasWork(t *testing.T, stateDir, root string) bool {
	t.Helper()
	folder, err := Make(stateDir, root)
	check(t, err)
	_, err = os.Stat(filepath.Join(folder.Dir, "work"))
	return err == nil
}

func TestFolderFollowsARename(t *testing.T) {
	stateDir, root, folder := setUp(t)
	if identify(root) == (identity{}) {
		t.Skip("this disk keeps no birth times")
	}
	renamed := root + " renamed"
	check(t, errors.Join(os.Rename(root, renamed), os.Mkdir(root, 0o700)))
	if found, exists := Find(stateDir, renamed); !exists || found != (Folder{folder.Dir, renamed}) {
		t.Errorf("found %v, %t", found, exists)
	}
	if !hasWork(t, stateDir, renamed) {
		t.Error("the work was left behind")
	}
	if all, err := All(stateDir); err != nil || len(all) != 1 || all[0].Root != renamed {
		t.Errorf("all are %v, %v", all, err)
	}
	if hasWork(t, stateDir, root) {
		t.Error("a new project at the old path has the work")
	}
}

func TestFolderStaysWithItsPath(t *testing.T) {
	stateDir, root, folder := setUp(t)
	time.Sleep(20 * time.Millisecond) // birth times are as coarse as the kernel's tick
	check(t, errors.Join(os.Remove(root), os.Mkdir(root+"2", 0o700), os.Mkdir(root, 0o700)))
	if hasWork(t, stateDir, root+"2") {
		t.Error("another project, perhaps with the same inode, has the work")
	}
	if !hasWork(t, stateDir, root) {
		t.Error("a project that was made again lost the work")
	}
	check(t, os.WriteFile(recordIn(folder.Dir).Path, nil, 0o600))
	if !hasWork(t, stateDir, root) {
		t.Error("a damaged record lost the work")
	}
}

func TestPruneRemovesOnlyOldEmptyFolders(t *testing.T) {
	stateDir, root, folder := setUp(t)
	hasWork(t, stateDir, root+"\xff")
	Prune(stateDir, time.Now().Add(-time.Hour))
	if all, _ := All(stateDir); len(all) != 2 || all[0].Root != root+"\xff" && all[1].Root != root+"\xff" {
		t.Errorf("%q are left", all)
	}
	Prune(stateDir, time.Now().Add(time.Hour))
	if all, _ := All(stateDir); len(all) != 1 || all[0] != folder {
		t.Errorf("%q are left", all)
	}
}
