package guard_test

import (
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Each script runs where case is ignored, and must leave the work and git's state as they were.
func TestUndoAndRewindWhereCaseIsIgnored(t *testing.T) {
	t.Parallel()
	// GNU mv refuses a rename that only changes case, where that of macOS makes it. This one is like the latter.
	const prelude = `set -e; mkdir ~/.bin; PATH=~/.bin:$PATH
		printf '#!/bin/sh\nPATH=${PATH#*:}; mv "$1" "$1.tmp" && mv "$1.tmp" "$2"\n' >~/.bin/mv; chmod +x ~/.bin/mv
		printf '#!/bin/sh\nexec "$@"\n' >~/.bin/unseen; chmod +x ~/.bin/*
		`
	for i, script := range []string{
		`guard -c 'rm NOTES.TXT'; test ! -e notes.txt; guard undo`,
		`guard -c 'echo > SRC/App.py'; guard undo`,
		`guard -c 'rm -r ~/PROJECT/Src'; guard undo`,
		`guard -c 'git branch -D Feature'; guard undo`,
		`mv src/app.py src/APP.py; guard -c 'git reset --hard'; guard undo; mv src/app.py src/app.py`,
		`mv src SRC; guard -c 'rm -r src'; guard undo; mv SRC src`,
		`guard -c 'rm NOTES.TXT'; guard rewind`,
		`guard -c 'mv notes.txt Notes.txt'; ls | grep -x Notes.txt; guard rewind`,
		`guard -c 'mv notes.txt tmp; mv tmp NOTES.txt'; guard rewind`,
		`guard -c 'rm notes.txt; echo new > NOTES.txt'; guard rewind`,
		`guard -c 'git mv README.md readme.md'; guard rewind`,
		`guard -c 'unseen mv src Src; echo new > src/new; echo edit >> SRC/util.py'; guard rewind`,
		`guard -c 'git branch -M feature other; git branch -M other Feature'; guard rewind`,
		`guard -c 'unseen mv notes.txt Notes.txt'; guard rewind; guard rewind; ls | grep -x Notes.txt; guard rewind`,
		// What someone else has put under another spelling stays.
		`cp notes.txt ~/kept; guard -c 'rm notes.txt'; guard -c true; echo theirs > NOTES.txt; guard rewind || true
			grep theirs notes.txt; rm notes.txt; cp ~/kept notes.txt`,
	} {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			t.Parallel()
			box := goldenBox(t)
			box.Sh("git config core.ignorecase true")
			before := box.WorkAndGit()
			box.Wrapper = box.IgnoringCase(box.Dir)
			out, status := box.Confined(nil, prelude+script)
			if diff := cmp.Diff(before, box.WorkAndGit()); diff != "" || status != 0 {
				t.Errorf("%s\nexited %d:\n%s%s", script, status, out, diff)
			}
		})
	}
}
