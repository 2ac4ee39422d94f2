package git

import (
	"cmp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

const (
	branchPrefix = "refs/heads/"
	tagPrefix    = "refs/tags/"
	remotePrefix = "refs/remotes/"
	stashRef     = "refs/stash"
)

type refEntry struct {
	name, object string
	annotated    bool
}

// object returns the commit or tree that a revision names now.
func (g *command) object(revision, kind string) (string, bool) {
	if revision = g.values.Force(revision); revision == "" || strings.HasPrefix(revision, "-") {
		return "", false
	}
	return g.query("rev-parse", "--quiet", "--verify", revision+"^{"+kind+"}")
}

// refs lists the refs of these full names. A name that is unknown stands for all that it may be.
func (g *command) refs(names ...string) (refs []refEntry) {
	patterns := make([]string, len(names))
	for i, name := range names {
		if patterns[i] = name; !value.Known(name) {
			patterns[i] = name[:strings.LastIndexByte(name[:value.IndexUnknown(name)], '/')+1]
		}
	}
	query := []string{"for-each-ref", "--format=%(refname) %(objectname) %(objecttype)", "--"}
	out, ok := g.query(append(query, patterns...)...)
	if !ok && g.repo().dir != "" {
		g.proc.Opaque(effect.UnknownTarget, "git did not say what its refs hold", "")
	}
	for _, line := range value.Split(out, "\n") {
		fields := strings.Fields(line)
		if slices.ContainsFunc(names, func(name string) bool {
			return name == fields[0] || !value.Known(name) && strings.HasPrefix(fields[0], name[:value.IndexUnknown(name)])
		}) {
			refs = append(refs, refEntry{fields[0], fields[1], fields[2] == "tag"})
		}
	}
	return refs
}

// dropRefs records that refs are deleted, or moved to a revision.
func dropRefs(g *command, prefix string, names []string, revision string) {
	r := g.repo()
	var full []string
	for _, name := range g.values.Each(names...) {
		if prefix == branchPrefix && (name == "-" || strings.HasPrefix(name, "@{")) {
			name = branchNamed(g, expandDash(name))
		}
		if full = append(full, g.spellRef(prefix+name)); r.renamed[prefix+name] != "" {
			full = append(full, r.renamed[prefix+name])
		}
	}
	switch {
	case len(full) == 0:
	case r.unseen:
		discardUnseen(g, full[0])
	default:
		discardUnreachable(g, g.refs(full...), revision)
		if r.committed && r.hasTree && mayHaveBeenOn(g, full) {
			loseSomewhere(g, nil, false)
		}
	}
}

// mayHaveBeenOn reports whether HEAD may have been on one of the refs during the line.
func mayHaveBeenOn(g *command, refs []string) bool {
	return slices.ContainsFunc(append(g.values.Each(g.repo().heads...), branchNow(g)), func(branch string) bool {
		return slices.Contains(refs, branchPrefix+branch) || !value.Known(branch) || !value.AllKnown(refs)
	})
}

// discardUnreachable records the loss of each ref whose commits neither another ref nor the revision holds.
func discardUnreachable(g *command, refs []refEntry, revision string) {
	if len(refs) == 0 {
		return
	}
	r, query := g.repo(), []string{"rev-list"}
	for _, ref := range refs {
		if query = append(query, ref.object); !slices.Contains(r.dropped, ref.name) {
			r.dropped = append(r.dropped, ref.name)
		}
	}
	query = append(query, "--not")
	if commit, ok := g.object(revision, "commit"); ok && !r.refsChanged {
		query = append(query, commit)
	}
	// These do not hold a commit for long, or only point to a ref that may be among the dropped.
	transient := []string{stashRef, "refs/bisect/*", "refs/rewritten/*", "refs/prefetch/*", remotePrefix + "*/HEAD"}
	for _, name := range append(transient, r.dropped...) {
		query = append(query, "--exclude="+name)
	}
	unreachable, ok := g.query(append(query, "--glob=refs/*", "--")...)
	for _, ref := range refs {
		if !ok || ref.annotated || strings.Contains(unreachable, ref.object) {
			emitDiscard(g, ref.name, ref.object)
		}
	}
}

func emitDiscard(g *command, ref, commit string) {
	detail := value.Show(ref)
	for _, kind := range [][2]string{
		{branchPrefix, "the commits of branch "}, {tagPrefix, "tag "},
		{remotePrefix, "the commits of "}, {"HEAD", "the commits of the detached HEAD"},
	} {
		if name, ok := strings.CutPrefix(value.Show(ref), kind[0]); ok {
			detail = kind[1] + name
		}
	}
	g.proc.Emit(effect.Effect{
		Kind: effect.Discard, Dir: g.repo().dir, Ref: value.Show(ref), Commit: commit,
		Does: effect.SetOf(effect.LoseGitState), Detail: detail, Facts: g.proc.Remote.Facts(),
	})
}

func discardUnseen(g *command, ref string) {
	if g.proc.Remote == nil {
		g.proc.Opaque(effect.UnknownTarget, "drops "+value.Show(ref)+" in a repository that cannot be determined", g.proc.Dir)
	} else {
		emitDiscard(g, ref, "")
	}
}

func runBranch(g *command) {
	spellOperands(g, 0)
	names, forced := g.args.Texts(), g.args.Has("--force") || mayHaveUnknownFlag(g) && len(g.args.Operands) > 1
	switch {
	case g.args.Has("-D") || g.args.Has("--delete") && g.args.Has("--force"):
		prefix := branchPrefix
		if g.args.Has("--remotes") {
			prefix = remotePrefix
		}
		dropRefs(g, prefix, names, "")
	case g.args.Has("--delete"):
		// git refuses to lose commits, but the branch holds none for the rest of the line.
		for _, name := range names {
			g.repo().dropped = append(g.repo().dropped, g.spellRef(branchPrefix+value.Fill(name, "*")))
		}
	case g.args.Has("--move", "-M", "--copy", "-C") && len(names) > 0:
		renameBranch(g, names, forced || g.args.Has("-M", "-C"))
	case g.args.Has("--set-upstream-to"):
		rememberUpstream(g, names)
	case g.args.Has("--show-current"):
		printBranch(g, "")
	case len(names) == 0 || g.args.Has("--list", "--merged", "--no-merged", "--contains"):
		listRefs(g)
	case forced:
		dropRefs(g, branchPrefix, names[:1], cmp.Or(g.args.Operand(1), "HEAD"))
		fallthrough
	default:
		g.repo().refsChanged = true
	}
}

func renameBranch(g *command, names []string, replaces bool) {
	r, to, current := g.repo(), lastOf(names), g.branches()
	for _, from := range value.OrElse(names[:len(names)-1], current...) {
		if replaces && from != to && !r.unseen {
			dropRefs(g, branchPrefix, []string{to}, from)
		}
		if g.args.Has("--move", "-M") {
			r.renamed[branchPrefix+to] = cmp.Or(r.renamed[branchPrefix+from], branchPrefix+from)
		}
	}
	switch {
	case g.args.Has("--copy", "-C"):
	case len(names) == 1:
		switchTo(g, to)
	case slices.Contains(current, names[0]):
		mayBeOn(g, to)
	}
	r.refsChanged = true
}

func runTag(g *command) {
	switch names := g.args.Texts(); {
	case g.args.Has("--delete"):
		dropRefs(g, tagPrefix, names, "")
	case g.args.Has("--force") && len(names) > 0:
		dropRefs(g, tagPrefix, names[:1], cmp.Or(g.args.Operand(1), "HEAD"))
		g.repo().refsChanged = true
	case len(names) == 0 || g.args.Has("--list"):
		listRefs(g)
	}
}

func runUpdateRef(g *command) {
	if !g.args.Has("--stdin") {
		revision := g.args.Operand(1)
		if g.args.Has("-d") {
			revision = ""
		}
		setRef(g, g.args.Operand(0), revision)
		return
	}
	lines, exact := g.values.Items(g.proc.Input(), "\n")
	if !exact || g.args.Has("-z") || g.proc.Stdin.Inherited {
		setRef(g, "refs/"+g.proc.Unknown(value.Subpath), "")
		return
	}
	for _, line := range lines {
		if fields := append(strings.Fields(line), "", "", ""); fields[0] == "delete" {
			setRef(g, fields[1], "")
		} else if fields[0] == "update" {
			setRef(g, fields[1], fields[2])
		}
	}
}

func runRefsDelete(g *command) { setRef(g, g.args.Operand(0), "") }

func setRef(g *command, ref, revision string) {
	for _, ref := range g.values.Each(ref) {
		switch {
		case ref == "HEAD":
			dropHead(g, revision)
		case ref == stashRef:
			dropStashes(g, anyStash)
		case !value.Known(ref):
			dropStashes(g, anyStash)
			unknown := ref[value.IndexUnknown(ref):]
			dropRefs(g, "", []string{branchPrefix + unknown, tagPrefix + unknown}, revision)
		case ref != "":
			dropRefs(g, "", []string{ref}, revision)
		}
	}
	g.repo().moveHead()
}
