package workspace_test

import (
	"testing"

	"github.com/progent-guard/guard/guard/internal/scratch"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/shellparse"
)

func TestOnlyWhatAFilterMayStripIsLost(t *testing.T) {
	t.Parallel()
	box := scratch.Empty(t)
	box.Sh(`git init -q; git config filter.nb.strip.clean 'sed /^output/d'; git config filter.nb.strip.smudge cat
		git config filter.lfs.clean 'sed s/.*/pointer/'
		printf '%s\n' '*.ipynb filter=nb.strip' '*.bin filter=lfs' '*.bat text eol=crlf' '*.txt filter=undefined' >.gitattributes
		printf 'code\noutput\n' | tee $'odd\n.ipynb' large.bin plain.txt >run.ipynb; echo code >fresh.ipynb
		printf 'line\r\n' >run.bat; ln -s run.ipynb link.ipynb
		touch -h -t 200001010000 ./*; git add -A; git commit -qm first; test -z "$(git status --porcelain)"`)
	ws := workspace.Open(box.Project, box.Env())
	for name, want := range map[string]bool{
		"run.ipynb": true, "odd\n.ipynb": true,
		"fresh.ipynb": false, "link.ipynb": false, "large.bin": false, "run.bat": false, "plain.txt": false,
	} {
		if got := ws.Loses(shellparse.Effect{Kind: shellparse.Delete, Resolved: box.Project + "/" + name}); got != want {
			t.Errorf("deleting %q loses work: %v, want %v", name, got, want)
		}
	}
}
