package git

import (
	"cmp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/address"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// connectTo records the connection to a remote, which is a name, a URL or a path.
func connectTo(g *command, remote string, pushes bool) {
	settings := g.allSettings()
	urls := valuesOf(settings, "remote."+remote+".url")
	if pushURLs := valuesOf(settings, "remote."+remote+".pushurl"); pushes && len(pushURLs) > 0 {
		urls = pushURLs
	}
	if len(urls) == 0 {
		if urls = []string{remote}; g.repo().unseen && !strings.ContainsAny(remote, ":/") {
			urls = []string{g.proc.Unknown(value.Any)}
		}
	}
	for _, url := range urls {
		url = rewriteURL(settings, url, pushes)
		_, _, isRemote := address.SplitRemote(g.paths, url)
		if strings.HasPrefix(url, "ext::") {
			g.proc.UnknownCode("a remote that is a command", url)
		} else if isRemote && !strings.HasPrefix(url, "file:") || value.StartsUnknown(url) {
			g.call.Apply(programs.URL, url)
		}
	}
}

// rewriteURL applies the longest url.*.insteadOf.
func rewriteURL(settings []setting, url string, pushes bool) string {
	rewritten, longest := url, 0
	for _, s := range settings {
		base, isURL := strings.CutPrefix(s.key, "url.")
		base, applies := strings.CutSuffix(base, ".insteadof")
		weight := len(s.value)
		if !applies && pushes {
			base, applies = strings.CutSuffix(base, ".pushinsteadof")
			weight += len(url)
		}
		if rest, matches := strings.CutPrefix(url, s.value); isURL && applies && matches && weight > longest {
			rewritten, longest = base+rest, weight
		}
	}
	return rewritten
}

func runFetch(g *command) {
	operands := g.args.Texts()
	if len(operands) > 0 && !g.args.Has("--all", "--multiple", "--dry-run") {
		fetchInto(g, operands[1:])
	}
	if replacesTags(g) && !g.args.Has("--dry-run") {
		dropRefs(g, tagPrefix, []string{g.proc.Unknown(value.Subpath)}, "")
	}
	runLsRemote(g)
	g.repo().refsChanged = true
}

// replacesTags reports a fetch that deletes the tags which the remote lacks, or overwrites those that differ.
func replacesTags(g *command) bool {
	namesTags := slices.ContainsFunc(g.args.Texts(), func(spec string) bool { return strings.HasSuffix(spec, ":"+tagPrefix+"*") })
	return g.args.Has("--prune") && (g.args.Has("--prune-tags") || namesTags) || g.args.Has("--force") && g.args.Has("--tags")
}

func runPull(g *command) {
	runFetch(g)
	// Only what has been fetched already can be foreseen.
	incoming := "@{upstream}"
	if len(g.args.Operands) > 1 {
		incoming = remotePrefix + g.args.Operand(0) + "/" + g.args.Operand(1)
		var revisions []string
		for _, branch := range g.args.Texts()[1:] {
			revisions = append(revisions, g.args.Operand(0)+"/"+branch)
		}
		noteMerge(g, revisions)
	}
	overwriteIgnored(g, incoming)
	addCommits(g)
}

func runRemoteUpdate(g *command) {
	connectToEach(g, allRemotes(g))
	g.repo().refsChanged = true
}

// runLsRemote connects to the remotes that a fetch with these arguments would.
func runLsRemote(g *command) {
	remotes := g.args.Texts()
	switch {
	case g.args.Has("--all"):
		remotes = allRemotes(g)
	case len(remotes) == 0:
		for _, branch := range g.branches() {
			remotes = append(remotes, cmp.Or(g.config("branch."+branch+".remote"), "origin"))
		}
	case !g.args.Has("--multiple"):
		remotes = remotes[:1]
	}
	connectToEach(g, remotes)
}

func connectToEach(g *command, remotes []string) {
	for _, remote := range g.values.Each(remotes...) {
		connectTo(g, remote, false)
	}
}

func allRemotes(g *command) (remotes []string) {
	for _, s := range g.allSettings() {
		if name, ok := strings.CutSuffix(s.key, ".url"); ok && strings.HasPrefix(name, "remote.") {
			remotes = append(remotes, name[len("remote."):])
		}
	}
	return remotes
}

// fetchInto records the local branches that forced refspecs overwrite.
func fetchInto(g *command, refspecs []string) {
	for _, spec := range refspecs {
		_, target, _ := strings.Cut(spec, ":")
		name := strings.TrimPrefix(strings.TrimPrefix(target, "refs/"), "heads/")
		if name != "" && !strings.HasPrefix(name, "remotes/") && (g.args.Has("--force") || strings.HasPrefix(spec, "+")) {
			dropRefs(g, branchPrefix, []string{strings.Replace(name, "*", g.proc.Unknown(value.Subpath), 1)}, "")
		}
	}
}

func runRemoteRemove(g *command) {
	g.repo().dropped = append(g.repo().dropped, remotePrefix+value.Fill(g.args.Operand(0), "*")+"/*")
}

// runRemoteSet is `git remote add` and `set-url`.
func runRemoteSet(g *command) {
	name := g.args.Operand(0)
	rememberSetting(g, "remote."+name+".url", g.args.Operand(1))
	if g.args.Has("--mirror") && g.args.Value("--mirror") != "fetch" {
		rememberSetting(g, "remote."+name+".mirror", "true")
	}
	if g.args.Has("--fetch") {
		connectTo(g, name, false)
	}
}
