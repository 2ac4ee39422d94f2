package git

import (
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/process"
)

// extras has, for each command of git-extras that can lose work, a shell line that loses the same.
var extras = []struct{ name, line string }{
	{"abort", `git merge --abort; git rebase --abort`},
	{"clear", `git clean -dfx; git reset --hard`},
	{"clear-soft", `git clean -df; git reset --hard`},
	{"delete-branch", `git branch -D "$@"; git push origin --delete "$@"`},
	{"delete-squashed-branches", `git branch -D $(git branch)`},
	{"delete-submodule", `git submodule deinit -f "$1"; git rm -f "$1"`},
	{"delete-tag", `git tag -d "$@"; git push origin --delete "refs/tags/$1"`},
	{"fresh-branch", `git reset --hard; git clean -dfx`},
	{"rename-tag", `git push origin --delete "refs/tags/$1"`},
	{"reset-file", `git checkout "${2:-HEAD}" -- "$1"`},
	{"sync", `git reset --hard '@{upstream}'; git clean -dfx`},
	{"undo", `case $1 in -h | --hard) git reset --hard "HEAD~${2:-1}" ;; esac`},
}

func runExtra(c *invoke.Call) {
	name := strings.TrimPrefix(c.Paths.Base(c.Words[0].Text), "git-")
	for _, extra := range extras {
		if extra.name == name {
			c.Proc.RunShell(extra.line, process.Detached(c.Words[1:])...)
		}
	}
}

// runDashed is a subcommand that is started by its own file, as git-push is. send-pack takes the arguments of a push.
func runDashed(c *invoke.Call) {
	name := strings.TrimSuffix(strings.TrimPrefix(c.Paths.Base(c.Words[0].Text), "git-"), ".exe")
	if name == "send-pack" {
		name = "push"
	}
	c.Print(c.Proc.Exec(append(process.Words("git", name), process.Detached(c.Words[1:])...)))
}

// runSubtreePush is `git subtree push REMOTE [+][COMMIT:]BRANCH`, which ends in such a push.
func runSubtreePush(c *invoke.Call) {
	branch, forced := strings.CutPrefix(c.Args.Operand(2), "+")
	refspec := "HEAD:" + branch[strings.LastIndex(branch, ":")+1:]
	if forced {
		refspec = "+" + refspec
	}
	c.Proc.Exec(process.Words("git", "push", c.Args.Operand(1), refspec))
}
