package lint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/rules/internal/policy"
)

// checkPatterns finds the patterns and conditions that match nothing, or plainly miss what they name.
func (l *linter) checkPatterns(r *policy.Rule) {
	switch r.Kind {
	case policy.CommandKind:
		l.checkCommand(r)
	case policy.PathKind:
		l.checkPaths(r, "match", r.Path.Patterns)
		l.checkPaths(r, "except", r.Path.Except)
	default:
		for _, pattern := range r.Match {
			switch {
			case !l.checkGlob(r, "match", pattern, aName):
			case r.Kind == policy.NetworkKind:
				l.checkHost(r, pattern)
			default:
				l.checkToolName(r, pattern)
			}
		}
	}
	for _, pattern := range l.checkGlobs(r, "branch", r.Only.Branch, aName) {
		l.checkBranch(r, pattern)
	}
	for _, pattern := range l.checkGlobs(r, "target", r.Only.Target, aName) {
		if _, address, isURL := strings.Cut(pattern, "://"); isURL && !slices.Contains([]string{"s3", "gs"}, pattern[:2]) {
			l.warn(r.ID, "pattern", "target: a target is a name, and not a URL; write %q", policy.HostIn(address))
		}
	}
}

func (l *linter) checkHost(r *policy.Rule, host string) {
	switch {
	case strings.HasPrefix(host, "."):
		l.fail(r.ID, "pattern", "no host starts with a dot; write %s", asList([]string{host[1:], "*" + host}))
	case strings.Contains(host, "@"):
		l.fail(r.ID, "pattern", "a host has no user; write %q", policy.HostIn(host))
	case strings.Contains(host, " "):
		l.fail(r.ID, "pattern", "a host has no space; write a list: %s", asList(strings.Fields(host)))
	}
}

// kindFor returns the kind of rule that an agent's own tool meets, or "" for any other tool.
// It leaves out the names that MCP servers use too, such as read_file.
func kindFor(tool string) policy.Kind {
	switch tool {
	case "Bash", "Shell", "PowerShell", "run_shell_command":
		return policy.CommandKind
	case "Read", "Write", "Edit", "MultiEdit", "NotebookEdit", "StrReplace", "Grep", "apply_patch":
		return policy.PathKind
	case "WebFetch", "web_fetch", "webfetch":
		return policy.NetworkKind
	}
	return ""
}

// servers are usual names of MCP servers, which no tool has.
const servers = "atlassian aws filesystem github gitlab jira kubernetes linear notion playwright postgres sentry slack stripe supabase"

func (l *linter) checkToolName(r *policy.Rule, name string) {
	switch rest, prefixed := strings.CutPrefix(name, "mcp__"); {
	case prefixed:
		server, tool, _ := strings.Cut(rest, "__")
		l.fail(r.ID, "pattern", "%q is an agent's spelling, which rules never see; write %q", name, server+"/"+cmp.Or(tool, "*"))
	case kindFor(name) != "":
		l.warn(r.ID, "pattern", "an agent's own %s meets no [[tool]] rule; write %s, or \"SERVER/%[1]s\" for a server's", name, ruleFor(name, ""))
	case strings.HasSuffix(name, "/"), wellknown.ListHas(servers, name):
		l.warn(r.ID, "pattern", "%q names no tool; for all of a server's, write %q", name, strings.TrimSuffix(name, "/")+"/*")
	case strings.HasPrefix(name, "/"):
		l.fail(r.ID, "pattern", "%q names no server; for the tool of any, write %q", name, name[1:])
	case !strings.Contains(name, "/") && !vouchesFor(r, name):
		for _, separator := range []string{"__", "::", ":", "."} {
			server, tool, found := strings.Cut(name, separator)
			if found && (separator[0] == ':' || wellknown.ListHas(servers, server)) {
				l.warn(r.ID, "pattern", "only / sets a server's name apart; write %q", server+"/"+tool)
				return
			}
		}
	}
}

func (l *linter) checkBranch(r *policy.Rule, name string) {
	for _, prefix := range []string{"refs/remotes/origin/", "remotes/origin/", "origin/", "heads/"} {
		if short, found := strings.CutPrefix(name, prefix); found {
			l.warn(r.ID, "pattern", "branch: a branch is named without %s, also on a remote; write %q", prefix, short)
			return
		}
	}
	switch {
	case strings.HasPrefix(name, "refs/tags/"):
		l.fail(r.ID, "pattern", "branch: a tag is no branch; match it with args in a rule for \"git tag\" or \"git push\"")
	case !isMainBranch(name) && isMainBranch(strings.ToLower(name)):
		l.warn(r.ID, "spelling", "branch: case counts; write %q", strings.ToLower(name))
	case name == "HEAD":
		l.fail(r.ID, "pattern", "branch: HEAD is no branch; write the branch's name, or \"*\" for any")
	case strings.Contains(name, " "):
		l.fail(r.ID, "pattern", "branch: a branch has no space; write a list: %s", asList(strings.Fields(name)))
	case strings.HasSuffix(name, "/"):
		l.fail(r.ID, "pattern", "branch: no branch ends in a slash; write %q", name+"*")
	}
}
