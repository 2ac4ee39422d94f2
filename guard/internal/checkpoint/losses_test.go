package checkpoint

import (
	"maps"
	"strings"
	"testing"

	"github.com/progent-guard/guard/guard/internal/scratch"
)

// comesBack has guard save and run a command, and checks that undo takes describe back to what it was.
func (f fixture) comesBack(command string, describe func() map[string]string) {
	f.TB.Helper()
	before := describe()
	out, status := f.guard("-c", command)
	if !strings.Contains(out, "guard: saved ") {
		f.TB.Fatalf("%s\nwas not saved first, and exited %d:\n%s", command, status, out)
	}
	if maps.Equal(before, describe()) {
		f.TB.Fatalf("%s\ndestroyed nothing, and exited %d:\n%s", command, status, out)
	}
	if _, inGit := before["git HEAD"]; inGit {
		f.Collect()
	}
	f.mustGuard("undo")
	f.same(command, before, withoutAdditions(before, describe()))
}

const (
	conflict = `git commit -qam ours; git checkout -q feature; echo theirs >src/app.py; git commit -qam theirs; `
	resolved = ` >/dev/null 2>&1 || echo 'half resolved' >>src/app.py`
	// Of so many committed files, only some are copied.
	manyCommitted = `mkdir m; for n in {1..1020}; do printf "$line" $n >m/$n; done; touch -t 200001010000 m/*; git add m; git commit -qm m; touch m/new`
	submodule     = `git -c protocol.file.allow=always submodule -q add -b main "$HOME/../origin.git" sub; git commit -qm sub
		echo edit >sub/README.md; echo new >sub/new`
	// On the branch ahead, the submodule is one commit further, and a second one is added.
	twoSubmoduleCommits = `git config --global protocol.file.allow always; git stash -qu
		git submodule -q add -b main "$HOME/../origin.git" sub; git commit -qm sub; git checkout -qb ahead
		echo ahead >sub/Makefile; git -C sub commit -qam ahead; git -C sub push -q origin HEAD:ahead; git commit -qam ahead
		git checkout -q main; git -C sub reset -q --hard HEAD~1; `
	stagedInSubmodule = `echo staged >sub/README.md; echo new >sub/new; git -C sub add -A; echo edit >sub/README.md`
	submoduleState    = `git submodule status; git config --get-regexp ^submodule; cd sub; git status -sb; git diff --cached; git config core.worktree`
	// README.md has content that only the index holds. The other changes are in their files too.
	severalStaged = `echo staged >README.md; echo new >new; echo intent >intent; git add README.md new src; git add -N intent
		git rm -q Makefile; echo edit >README.md`
	stripped = `git config filter.strip.clean 'sed /^output/d'; git config filter.strip.smudge cat; echo '*.ipynb filter=strip' >.gitattributes
		printf 'code\noutput\n' >run.ipynb; touch -t 200001010000 run.ipynb; git add run.ipynb .gitattributes; git commit -qm run`
	worktree = `git worktree add -q wt feature; echo staged >wt/README.md; git -C wt add README.md; echo edit >wt/README.md; echo new >wt/new`
)

func TestLossesComeBack(t *testing.T) {
	t.Parallel()
	// also is a script whose output must be as before too.
	for name, test := range map[string]struct{ setup, command, also string }{
		"odd names": {setup: `mkdir odd; cd odd; for name in $'\xff\xfe' $'a\nb' $'\t' ' ' -rf '*' '\' '"' :top $'e\xcc\x81' é … "$(printf 'x%.0s' {1..255})"; do echo "$name" >"./$name"; done`,
			command: "rm -r odd"},
		"odd staged names":   {setup: `for name in $'\xff' $'a\nb' '*' :top …; do echo 1 >"./$name"; git --literal-pathspecs add "./$name"; echo 2 >"./$name"; done`, command: "git reset --hard"},
		"deep":               {setup: `d=$(printf 'folder-name/%.0s' {1..100}); mkdir -p $d; echo x >$d/f`, command: "rm -r folder-name"},
		"odd parent":         {setup: `mkdir $'\xff\n"'; echo x >$'\xff\n"/f'`, command: "rm ./*/f"},
		"modes":              {setup: `mkdir -m 1777 d; mkdir -m 2750 d/g; for mode in 400 600 755 4711 2644; do echo x >d/g/$mode; chmod $mode d/g/$mode; done`, command: "rm -rf d"},
		"read-only folder":   {setup: `mkdir d; echo x >d/f; chmod 555 d`, command: "echo y >d/f"},
		"emptied parents":    {setup: `mkdir -p a/b; chmod 700 a a/b; echo x >a/b/f; git add a; git commit -qm a; echo y >a/b/f`, command: "git rm -qf a/b/f"},
		"links":              {setup: `mkdir d; ln -s nowhere d/broken; ln -s loop d/loop; ln -s ../docs d/folder; ln -s /etc/passwd d/far`, command: "rm -r d"},
		"through a link":     {setup: `ln -s notes.txt link; git add link; git commit -qm link`, command: "echo x >link"},
		"in a linked folder": {setup: `ln -s src link`, command: "rm -r link/*"},
		"hard links":         {setup: `ln notes.txt twin`, command: "echo x >notes.txt"},
		"file to folder":     {command: "rm notes.txt; mkdir notes.txt; touch notes.txt/x"},
		"folder to link":     {command: "rm -r src; ln -s docs src"},
		"moved, then gone":   {command: "mv notes.txt build/n; rm -rf build"},
		"moved over":         {command: "mv notes.txt src/app.py"},
		"edited, then gone":  {command: "echo more >>README.md; sed -i s/work/play/ src/app.py; rm notes.txt"},
		"hidden edits":       {setup: `git update-index --skip-worktree README.md; git update-index --assume-unchanged Makefile; echo x >README.md; echo x >Makefile`, command: "rm README.md Makefile"},

		"line endings":         {setup: `git config core.autocrlf true; line='%s\n'; ` + manyCommitted, command: "rm -r m"},
		"filtered":             {setup: `git config filter.f.clean 'sed s/^/stored/'; git config filter.f.smudge 'sed s/^stored//'; echo 'm/* filter=f' >.gitattributes; line='%s\n'; ` + manyCommitted, command: "rm -r m"},
		"stripped by a filter": {setup: stripped, command: "rm run.ipynb"},

		"nested repository":          {setup: `git init -q in; cd in; echo 1 >f; git add f; git commit -qm 1; echo 2 >f; git stash -q; echo 3 >f; git add f`, command: "rm -rf in"},
		"in a nested repository":     {setup: `git init -q in; cd in; echo 1 >f; git add f; git commit -qm 1; echo 2 >f; git add f; echo 3 >f`, command: "git -C in reset --hard", also: "git -C in ls-files -s"},
		"cleaned repository":         {setup: `git init -q in; cd in; echo 1 >f; git add f; git commit -qm 1`, command: "git clean -ffd"},
		"submodule":                  {setup: submodule, command: "rm -rf sub", also: "git -C sub status -s"},
		"submodule reset":            {setup: submodule + "; git -C sub add new", command: "git reset --hard --recurse-submodules", also: "git -C sub status -s"},
		"submodule foreach":          {setup: submodule, command: "git submodule foreach git clean -fd", also: "git -C sub status -s"},
		"submodule deinit":           {setup: submodule, command: "git submodule deinit -f sub", also: submoduleState},
		"submodule removed":          {setup: submodule + "; " + stagedInSubmodule, command: "git rm -qf sub", also: submoduleState},
		"submodule moved, then gone": {setup: submodule, command: "git mv sub old && git rm -qf old; rm notes.txt", also: submoduleState},
		"submodule checked out":      {setup: submodule + "; " + stagedInSubmodule, command: "git checkout --recurse-submodules -f", also: submoduleState},
		"submodule switched":         {setup: twoSubmoduleCommits + stagedInSubmodule, command: "git checkout --recurse-submodules -f ahead", also: submoduleState},
		"submodule follows":          {setup: twoSubmoduleCommits + "git config submodule.recurse true; echo edit >README.md", command: "git switch -f ahead", also: submoduleState},
		"submodule updated":          {setup: twoSubmoduleCommits + "git checkout -q ahead; " + stagedInSubmodule, command: "git submodule update -f", also: submoduleState},
		"submodule left behind":      {setup: submodule + "; " + stagedInSubmodule, command: "git checkout --recurse-submodules -f feature", also: submoduleState},
		"submodule unstaged":         {setup: twoSubmoduleCommits + "git -C sub merge -q origin/ahead; git add sub; echo edit >README.md", command: "git reset --hard", also: submoduleState},
		"worktree":                   {setup: worktree, command: "rm -rf wt", also: "git -C wt status -sb"},
		"in a worktree":              {setup: worktree, command: "cd wt && git reset --hard", also: "git -C wt status -sb"},
		"worktree removed":           {setup: worktree, command: "git worktree remove -f wt", also: "git -C wt status -sb; git -C wt show :README.md"},
		"worktree beside":            {setup: worktree + "; git worktree move wt ..", command: "git worktree remove --force ../wt", also: "cd ../wt; git status -sb; git diff; cat new"},
		"worktree and its branch":    {setup: "git worktree add -q ../wt -b merged; echo new >../wt/new", command: "git worktree remove -f ../wt; git branch -d merged", also: "git -C ../wt status -sb"},
		"worktree and its commits":   {setup: worktree, command: "git worktree remove -f wt; git branch -D feature", also: "git -C wt status -sb"},
		"worktree beside deleted":    {setup: worktree + "; git worktree move wt ..", command: "rm -rf ../wt", also: "cd ../wt; git status -sb; git diff; cat new"},

		"merge reset":       {setup: conflict + "git merge main" + resolved, command: "git reset --hard", also: "git status"},
		"merge abort":       {setup: conflict + "git merge main" + resolved, command: "git merge --abort", also: "git status"},
		"one side taken":    {setup: conflict + "git merge main" + resolved, command: "git checkout --theirs src/app.py", also: "git status"},
		"cherry-pick abort": {setup: conflict + "git cherry-pick main" + resolved, command: "git cherry-pick --abort", also: "git status"},
		"rebase abort":      {setup: conflict + "git rebase main" + resolved, command: "git rebase --abort", also: "git status"},

		"added, then reset":      {command: "git add -A && git reset --hard"},
		"committed, then reset":  {command: "git add -A && git commit -qm wip && git reset --hard HEAD~1"},
		"stashed, then dropped":  {setup: "mkdir -p src/empty/too", command: "git stash -u && git stash drop"},
		"staged only":            {setup: "echo staged >README.md; git add README.md; git show HEAD:README.md >README.md", command: "git restore --staged README.md"},
		"mixed reset":            {setup: severalStaged, command: "git reset"},
		"mixed reset back":       {setup: severalStaged, command: "git reset HEAD~1"},
		"unstaged by path":       {setup: severalStaged, command: "git restore --staged ."},
		"unstaged, then deleted": {setup: "git add src; git rm -q --cached Makefile", command: "git reset && rm notes.txt"},
		"index emptied":          {setup: severalStaged, command: "git rm -qrf --cached ."},
		"intended, then deleted": {setup: "touch intent; git add -N intent; rm intent", command: "git reset --hard"},
		"staged rename":          {setup: "git mv README.md READ.md; git rm -q Makefile", command: "git reset --hard"},
		"branch from inside":     {setup: "git checkout -q feature", command: "git checkout -f main && git branch -D feature"},
		"merged and unmerged":    {setup: "git branch -q merged origin/main; git tag v1", command: "git branch -D merged feature; git tag -d v1"},
		"private and committed":  {setup: "git commit -qm more --allow-empty; chmod 600 README.md docs/guide.md", command: "git reset --hard HEAD~2"},
		"branch made anew":       {command: "git checkout -B feature"},
		"no reflog":              {setup: "git config core.logAllRefUpdates false; rm .git/logs/HEAD", command: "git checkout -f feature"},
		"renamed over":           {setup: "git branch other", command: "git branch -M other feature", also: "git rev-parse feature"},
	} {
		t.Run(name, func(t *testing.T) {
			sample(t, 16)
			t.Parallel()
			f := inBox(scratch.New(t))
			f.Sh(test.setup)
			f.comesBack(test.command, func() map[string]string {
				state := f.WorkAndGit()
				state["also"] = f.Sh("export GIT_OPTIONAL_LOCKS=0; (" + test.also + "\n:) 2>&1 || true")
				maps.DeleteFunc(state, func(name, _ string) bool { return test.also != "" && strings.Contains(name, "/.git/") })
				return state
			})
		})
	}
}

func TestLossesComeBackWithoutHistory(t *testing.T) {
	if testing.Short() {
		t.Skip("builds several repositories")
	}
	t.Parallel()
	const files = `mkdir -p a/b empty; echo 1 >a/b/c; echo 2 >top; ln -s top link; `
	for name, test := range map[string]struct{ setup, command string }{
		"no repository":     {"", "rm -r ./*"},
		"from a subfolder":  {"", "cd a && rm -r b"},
		"no commit yet":     {"git init -q; git add -A", "git rm -qrf ."},
		"broken repository": {"git init -q; git add -A; git commit -qm 1; echo junk >.git/index", "rm -r a top"},
		"SHA-256":           {"git init -q --object-format=sha256; git add -A; git commit -qm 1; echo 3 >top; git add top; echo 4 >top", "git reset --hard"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := inBox(scratch.Empty(t))
			f.Sh(files + test.setup)
			f.comesBack(test.command, func() map[string]string {
				state := f.Files()
				state["index"] = f.Sh("git ls-files --stage 2>&1 || true")
				return state
			})
		})
	}
}

func TestUndoWithoutGitInstalled(t *testing.T) {
	t.Parallel()
	f := inBox(scratch.New(t))
	before := f.WorkAndGit()
	out, status := f.Confined(nil, `mkdir /tmp/bin; ln -s $(command -v guard rm) /tmp/bin; PATH=/tmp/bin
		guard -c 'rm -r src docs' && test ! -e src && guard undo`)
	if status != 0 {
		t.Fatalf("exited %d:\n%s", status, out)
	}
	f.same("after undo", before, f.WorkAndGit())
}
