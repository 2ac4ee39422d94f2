package git

import (
	"cmp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A pushedRef is one ref of the remote that a push may change.
type pushedRef struct {
	// name is a full ref name, perhaps with a "*".
	name            string
	forced, deleted bool
}

func runPush(g *command) {
	spellOperands(g, 1)
	dryRun := g.args.Has("--dry-run")
	if !dryRun {
		checkHookBypass(g)
		sharePushed(g)
	}
	for _, remote := range pushRemotes(g) {
		g.onto = append(g.onto, pushedBranches(g, remote)...)
		if connectTo(g, remote, true); !dryRun {
			pushTo(g, remote)
			notePush(g, remote)
		}
	}
	if g.call.Connected() && !dryRun {
		g.call.Send("")
	}
}

func pushRemotes(g *command) (remotes []string) {
	if named := cmp.Or(g.args.Operand(0), g.args.Value("--repo")); named != "" {
		return g.values.Each(named)
	}
	for _, branch := range g.branches() {
		remotes = append(remotes, cmp.Or(g.config("branch."+branch+".pushremote"),
			g.config("remote.pushdefault"), g.config("branch."+branch+".remote"), "origin"))
	}
	return slices.Compact(slices.Sorted(slices.Values(remotes)))
}

func pushTo(g *command, remote string) {
	if g.args.Has("--mirror") || g.enabled("remote."+remote+".mirror") {
		g.call.Does(effect.RewriteDefaultBranch, "makes every ref of "+value.Show(remote)+" match this repository")
		return
	}
	leased := g.args.Has("--force-with-lease")
	var unchecked []pushedRef
	for _, ref := range pushedRefs(g, remote) {
		prunes := g.args.Has("--prune") && strings.Contains(ref.name, "*")
		ref.forced = ref.forced || g.args.Has("--force")
		if !ref.forced && !ref.deleted && !prunes && (!leased || !isLeased(g, ref.name)) {
			continue
		}
		verb := "overwrites "
		if ref.deleted {
			verb = "deletes "
		}
		branch, isBranch := strings.CutPrefix(ref.name, branchPrefix)
		switch {
		case remote == "." && isBranch:
			dropRefs(g, branchPrefix, []string{branch}, "")
		case mayBeDefault(g, remote, ref.name):
			g.call.Does(effect.RewriteDefaultBranch, verb+value.Show(branch)+" on "+value.Show(remote))
		case ref.deleted && isBranch:
			if !g.repo().unseen {
				dropRefs(g, remotePrefix, []string{remote + "/" + branch}, "")
			}
		case ref.deleted && strings.HasPrefix(ref.name, tagPrefix):
			g.call.Does(effect.Publish, "withdraws the tag "+value.Show(ref.name[len(tagPrefix):]))
		case ref.forced || prunes:
			unchecked = append(unchecked, ref)
		}
	}
	if len(unchecked) > 0 && !g.call.Effect().Does.Has(effect.RewriteDefaultBranch) {
		branch := strings.TrimPrefix(unchecked[0].name, branchPrefix)
		g.call.Does(effect.ForcePush, "overwrites "+value.Show(branch)+" on "+value.Show(remote))
		suggestLease(g, remote, unchecked)
	}
}

// isLeased reports whether a --force-with-lease covers a ref.
func isLeased(g *command, ref string) bool {
	return slices.ContainsFunc(g.args.Flags, func(f programs.Flag) bool {
		name, _, _ := strings.Cut(f.Text, ":")
		return f.Spellings[0] == "--force-with-lease" &&
			(!f.Valued || !value.Known(name+ref) || match.Any(ref, fullRef(g, name)))
	})
}

// mayBeDefault counts the usual names too, since refs/remotes/*/HEAD is often missing or stale.
func mayBeDefault(g *command, remote, ref string) bool {
	defaults := []string{"main", "master"}
	if head, ok := g.query("symbolic-ref", "--quiet", remotePrefix+remote+"/HEAD"); ok {
		defaults = append(defaults, strings.TrimPrefix(head, remotePrefix+remote+"/"))
	} else {
		defaults = append(defaults, "trunk", g.config("init.defaultbranch"))
		tracked, _ := g.query("for-each-ref", "--count=1", remotePrefix+remote+"/main", remotePrefix+remote+"/master")
		if tracked == "" {
			defaults = append(defaults, "develop", "development", "dev", "default")
		}
	}
	pattern := value.Fill(ref, "*")
	return slices.ContainsFunc(defaults, func(name string) bool {
		return name != "" && match.Any(pattern, branchPrefix+name)
	})
}

func pushedRefs(g *command, remote string) (refs []pushedRef) {
	operands := g.args.Operands[min(1, len(g.args.Operands)):]
	for i := 0; i < len(operands); i++ {
		prefix := ""
		if operands[i].Text == "tag" && i+1 < len(operands) {
			prefix, i = tagPrefix, i+1
		}
		for _, spec := range g.values.Each(operands[i].Text) {
			refs = append(refs, parseRefspec(g, remote, prefix+spec)...)
		}
	}
	if g.args.Has("--tags") {
		refs = append(refs, pushedRef{name: tagPrefix + "*"})
	}
	if g.args.Has("--all") ||
		len(g.args.Operands) == 1 && g.call.OperandWords()[0].Splits && !value.Known(remote) {
		refs = append(refs, pushedRef{name: branchPrefix + "*"})
	}
	if len(refs) > 0 || len(operands) > 0 {
		return refs
	}
	specs := pushSpecs(g, remote)
	if len(specs) == 0 {
		if specs = []string{"HEAD"}; g.config("push.default") == "matching" {
			specs = []string{":"}
		}
	}
	for _, spec := range specs {
		refs = append(refs, parseRefspec(g, remote, spec)...)
	}
	return refs
}

// pushSpecs returns the refspecs that the settings give a remote.
func pushSpecs(g *command, remote string) []string {
	return valuesOf(g.allSettings(), "remote."+remote+".push")
}

func parseRefspec(g *command, remote, spec string) (refs []pushedRef) {
	spec, forced := strings.CutPrefix(spec, "+")
	source, target, paired := strings.Cut(spec, ":")
	switch {
	case strings.HasPrefix(spec, "^") || spec == "":
		return nil
	case spec == ":":
		return []pushedRef{{name: branchPrefix + "*", forced: forced}}
	case paired && target != "":
		if !strings.HasPrefix(target, "refs/") && strings.HasPrefix(source, tagPrefix) {
			refs = append(refs, pushedRef{name: tagPrefix + target, forced: forced})
		}
		return append(refs, pushedRef{name: fullRef(g, target), forced: forced, deleted: source == ""})
	case g.args.Has("--delete"):
		return []pushedRef{{name: fullRef(g, source), deleted: true}}
	}
	sources := []string{source}
	if source == "HEAD" || source == "@" {
		sources = nonEmpty(g.branches())
	}
	for _, source := range sources {
		name := fullRef(g, source)
		refs = append(refs, pushedRef{name: name, forced: forced})
		// Settings can send a branch to one of another name.
		for _, mapping := range pushSpecs(g, remote) {
			mapping, plus := strings.CutPrefix(mapping, "+")
			if from, to, _ := strings.Cut(mapping, ":"); match.Any(fullRef(g, from), name) {
				before, after, _ := strings.Cut(fullRef(g, from), "*")
				matched := strings.TrimSuffix(strings.TrimPrefix(name, before), after)
				mapped := fullRef(g, strings.Replace(cmp.Or(to, from), "*", matched, 1))
				refs = append(refs, pushedRef{name: mapped, forced: forced || plus})
			}
		}
		if match.Any("upstream|tracking", g.config("push.default")) {
			upstream := g.config("branch." + strings.TrimPrefix(name, branchPrefix) + ".merge")
			if upstream == "" && slices.Contains(g.repo().heads, source) {
				upstream = branchPrefix + g.proc.Unknown(value.Subpath) // the line may have set it
			}
			if upstream != "" {
				refs = append(refs, pushedRef{name: upstream, forced: forced})
			}
		}
	}
	return refs
}

// fullRef completes a name. What is no tag here is taken for a branch.
func fullRef(g *command, name string) string {
	switch {
	case strings.HasPrefix(name, "refs/"):
		return name
	case strings.HasPrefix(name, "heads/"), strings.HasPrefix(name, "tags/"):
		return "refs/" + name
	case name == "HEAD":
		return branchPrefix + "*"
	}
	if mayRewrite(g) && value.Known(name) {
		if refs := g.refs(g.spellRef(branchPrefix+name), g.spellRef(tagPrefix+name)); len(refs) == 1 && !match.Any("main|master", name) {
			return refs[0].name
		}
	}
	return branchPrefix + name
}

// mayRewrite reports a push that is forced or deletes. No other is worth a query about its refs.
func mayRewrite(g *command) bool {
	return g.args.Has("--force", "--force-with-lease", "--delete") ||
		slices.ContainsFunc(g.args.Texts(), func(spec string) bool { return match.Any("+*|:*", spec) })
}

// suggestLease offers the push with a lease in place of force. A lease needs a remote-tracking
// branch, so there is none for a tag or a URL, nor where a setting forces the push.
func suggestLease(g *command, remote string, refs []pushedRef) {
	forces := func(spec string) bool { return strings.HasPrefix(spec, "+") }
	if slices.ContainsFunc(pushSpecs(g, remote), forces) || g.args.Has("--prune") ||
		strings.ContainsAny(remote, ":/") && g.config("remote."+remote+".url") == "" ||
		slices.ContainsFunc(refs, func(ref pushedRef) bool { return !strings.HasPrefix(ref.name, branchPrefix) }) {
		return
	}
	leases := []string{"--force-with-lease"}
	if !g.args.Has("--force") && len(g.args.Operands) > 2 { // the other refspecs must stay unforced
		leases = nil
		for _, ref := range refs {
			if !value.Known(ref.name) || strings.Contains(ref.name, "*") {
				return
			}
			leases = append(leases, g.proc.Shell.Quote("--force-with-lease="+strings.TrimPrefix(ref.name, branchPrefix)))
		}
	}
	g.call.Suggest(func(written []string) []string {
		for _, flag := range g.args.Flags {
			text := g.call.Words[flag.Index].Text
			switch name := flag.Spellings[len(flag.Spellings)-1]; {
			case name == "--force" && !strings.HasPrefix(text, "--"):
				letters, _, _ := strings.Cut(text, "o") // -o takes the rest as its value
				if text = strings.ReplaceAll(letters, "f", "") + text[len(letters):]; !value.Known(text) {
					return nil
				}
				if written[flag.Index] = g.proc.Shell.Quote(text); text == "-" {
					written[flag.Index] = ""
				}
			case name == "--force", strings.HasPrefix(name, "--no-force"), name == "--force-if-includes",
				name == "--force-with-lease" && !flag.Valued && len(leases) == 1 && leases[0] == name:
				written[flag.Index] = ""
			}
		}
		for _, operand := range g.args.Operands[min(1, len(g.args.Operands)):] {
			as := written[operand.Index]
			switch plain, plus := strings.CutPrefix(operand.Text, "+"); {
			case plus && strings.HasPrefix(strings.TrimLeft(as, `"'`), "+"):
				written[operand.Index] = strings.Replace(as, "+", "", 1)
			case plus && value.Known(plain):
				written[operand.Index] = g.proc.Shell.Quote(plain)
			case plus:
				return nil
			}
		}
		written = slices.Insert(written, g.subcommandIndex()+1, append(leases, "--force-if-includes")...)
		return nonEmpty(written)
	})
}
