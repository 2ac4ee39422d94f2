package timeline_test

import (
	"strings"
	"testing"
)

func TestOnlyWhatGitKeepsIsNoLoss(t *testing.T) {
	p := newProject(t, "")
	p.Sh(`git init -q -b main; git config user.name test; git config user.email test@example.com
		for name in committed staged earlier stashed dangling private; do echo "the $name one" >$name; done
		git add committed earlier; git commit -qm one; git rm -q --cached earlier; git commit -qm two
		git stash -qu -- stashed; git stash apply -q
		git add private; git update-ref refs/tool/checkpoint "$(git commit-tree -m copy "$(git write-tree)")"
		git add dangling; git reset -q; git add staged`)
	p.act("s", func() { p.Sh(`rm committed staged earlier stashed dangling private`) })
	if told := p.told.String(); !strings.Contains(told, "deleted dangling and private, which") {
		t.Errorf("the agent is told %q", told)
	}
}
