package githooks

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/history"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/internal/lazy"
	"github.com/progent-guard/guard/shellparse"
)

// A push is the set of ref updates that git has resolved the command line to.
type push struct {
	// remote is the remote's name, or else its URL.
	remote, url string
	updates     []update
}

// An update moves a ref of the remote. from or to is zero if the ref is created or deleted.
type update struct{ ref, from, to string }

// updatePattern matches the end of a line of input. The line starts with the local name, which can contain spaces.
var updatePattern = lazy.Regexp{Expression: ` ([0-9a-f]{40,64}) (\S+) ([0-9a-f]{40,64})$`}

func readPush(call Call) (push, error) {
	env := func(name string) string { return workspace.Getenv(call.Env, name) }
	if len(call.Args) == 0 && env("PRE_COMMIT_REMOTE_NAME") != "" {
		// The pre-commit tool consumes git's input, and passes on one ref in variables.
		to := cmp.Or(env("PRE_COMMIT_TO_REF"), env("PRE_COMMIT_LOCAL_BRANCH"))
		only := update{env("PRE_COMMIT_REMOTE_BRANCH"), env("PRE_COMMIT_FROM_REF"), to}
		return push{env("PRE_COMMIT_REMOTE_NAME"), env("PRE_COMMIT_REMOTE_URL"), []update{only}}, nil
	}
	if len(call.Args) != 2 {
		return push{}, errors.New(`pre-push needs git's two arguments, the remote and its URL: pass on "$@"`)
	}
	input, err := io.ReadAll(call.Stdin)
	if err != nil {
		return push{}, err
	}
	p := push{remote: call.Args[0], url: call.Args[1]}
	for line := range strings.Lines(string(input)) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		fields := updatePattern.Get().FindStringSubmatch(line)
		if fields == nil {
			return push{}, fmt.Errorf("%q is not one of git's lines for pre-push", display.Clip(line, 200))
		}
		p.updates = append(p.updates, update{ref: fields[2], from: fields[3], to: fields[1]})
	}
	return p, nil
}

func (p push) effects(repo *history.Repo, call Call) ([]shellparse.Effect, error) {
	remotes, err := readRemotes(repo)
	if err != nil {
		return nil, err
	}
	// A URL can hold a password, so it is never shown.
	source, target := "git push", remotes.find(p.remote, p.url)
	if target.name != "" {
		source += " " + target.name
	}
	effects, err := p.rewrites(repo, target, source)
	if err != nil {
		return nil, err
	}
	changes, err := p.changes(repo, target, remotes, source)
	return call.withPushes(repo, append(effects, changes...), p, cmp.Or(target.name, "URL")), err
}

// rewrites returns an effect for each update that drops commits from one of the remote's default branches.
func (p push) rewrites(repo *history.Repo, target remote, source string) ([]shellparse.Effect, error) {
	var effects []shellparse.Effect
	if branch := p.mirrorDeletion(repo, target); branch != "" {
		ref, commit := "refs/heads/"+branch, target.branches[branch]
		effects = append(effects, rewrite(repo, source+" --mirror", ref, commit, wholeBranch+branch))
	}
	var defaults []string
	for _, u := range p.updates {
		branch, isBranch := strings.CutPrefix(u.ref, "refs/heads/")
		if !isBranch || history.IsZero(u.from) {
			continue
		}
		loss, err := u.loss(repo, branch)
		if err != nil {
			return nil, err
		}
		if loss == "" {
			continue
		}
		if defaults == nil {
			if target.head == "" {
				target.head = remoteDefaultBranch(repo, p.url)
			}
			defaults = target.defaultBranches()
		}
		if slices.Contains(defaults, branch) {
			effects = append(effects, rewrite(repo, source+" "+short(u.to)+":"+branch, u.ref, u.from, loss))
		}
	}
	return effects, nil
}

const wholeBranch = "the remote's whole branch "

// loss says what the remote's branch would lose, or "".
func (u update) loss(repo *history.Repo, branch string) (string, error) {
	if history.IsZero(u.to) {
		return wholeBranch + branch, nil
	}
	lost, err := repo.Commits(u.from, "^"+u.to)
	if err != nil || len(lost) > 0 {
		return display.Count(len(lost), "commit") + " of the remote's " + branch, err
	}
	if _, err := repo.Commit(u.from); err != nil {
		// git calls the hook for such a push even if it is not forced and will be rejected.
		return "commits of the remote's " + branch + " that are not fetched yet, if the push is forced: pull first", nil
	}
	return "", nil
}

// changes returns the effects of each commit that the remote lacks. A commit that came from another remote
// counts only as a disclosure: its changes were not made here, but it can still carry a secret.
func (p push) changes(repo *history.Repo, target remote, all remotes, source string) ([]shellparse.Effect, error) {
	var revisions []string
	for _, u := range p.updates {
		if !history.IsZero(u.to) {
			revisions = append(revisions, u.to)
		}
		if !history.IsZero(u.from) {
			revisions = append(revisions, "^"+u.from)
		}
	}
	sent, err := repo.Commits(append(revisions, remotes{target}.exclusions()...)...)
	if err != nil {
		return nil, err
	}
	own, err := repo.Commits(append(revisions, all.exclusions()...)...)
	if err != nil {
		return nil, err
	}
	slices.Sort(own)
	changes, err := repo.Made(sent)
	if err == nil {
		err = repo.FindTokens(changes)
	}
	if err != nil {
		return nil, err
	}
	type access struct {
		kind     shellparse.Kind
		path     string
		hasToken bool
	}
	var effects []shellparse.Effect
	positions := map[access]int{}
	add := func(e shellparse.Effect, ok bool) {
		key := access{e.Kind, e.Path, e.Does != nil}
		if at, seen := positions[key]; ok && !seen {
			effects, positions[key] = append(effects, e), len(effects)
		} else if ok && e.Kind != shellparse.Read {
			effects[at].Detail += " " + e.Detail // an approval must cover each version
		}
	}
	for _, change := range changes {
		part := source + " (commit " + short(change.Commit) + ")"
		_, isOwn := slices.BinarySearch(own, change.Commit)
		add(change.Effect(repo.Top, part), isOwn)
		add(change.Disclosure(repo.Top, part))
	}
	return effects, nil
}

func short(id string) string {
	if history.IsZero(id) {
		return ""
	}
	return id[:min(len(id), 10)]
}

// mirrorDeletion returns the remote's default branch if a mirror push is about to delete it. git passes every
// other update to the hook, but not these deletions.
func (p push) mirrorDeletion(repo *history.Repo, target remote) (branch string) {
	if !slices.ContainsFunc(pushArguments(), isMirrorFlag) {
		if set, _ := repo.Run("config", "--bool", "--get", "remote."+p.remote+".mirror"); set != "true\n" {
			return ""
		}
	}
	if branch = target.head; branch == "" {
		branch = remoteDefaultBranch(repo, p.url)
	}
	if _, err := repo.Commit("refs/heads/" + branch); err == nil {
		return ""
	}
	return branch
}

func isMirrorFlag(arg string) bool {
	return len(arg) > len("--") && strings.HasPrefix("--mirror", arg)
}

// pushArguments returns the arguments of the nearest ancestor process that is git, or nil if the system does not tell.
func pushArguments() []string {
	for p := range system.Ancestors() {
		if len(p.Argv) > 0 && slices.Contains([]string{"git", "git-push"}, filepath.Base(p.Argv[0])) {
			return p.Argv[1:]
		}
	}
	return nil
}
