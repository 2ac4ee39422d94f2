package target

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// The kinds of target that the code tells apart.
const (
	kubeContext = "context"
	cluster     = "cluster"
	server      = "server"
	namespace   = "namespace"
	host        = "host"
	endpoint    = "endpoint"
	database    = "database"
	container   = "container"
	workspace   = "workspace"
	engine      = "engine"
	environment = "environment"
	envFile     = "env-file"
	// A file or a resource is a target only if it is named as production.
	file     = "file"
	resource = "resource"
)

var kinds = []string{
	kubeContext, cluster, server, namespace, host, endpoint, database, container, environment, envFile, file, resource,
	"profile", "project", "subscription", workspace, "stack", "app", engine,
}

const (
	// localContexts are the names that tools give to the clusters which they run on this machine.
	localContexts = "kind-*|k3d-*|minikube|docker-desktop|docker-for-desktop|rancher-desktop|orbstack|colima|colima-*"
	// localEngines are the Docker contexts of this machine.
	localEngines = "default|desktop-linux|rootless|orbstack|rancher-desktop|colima|colima-*"
	// localHosts are other names of this machine, and the usual names of a database's service in Compose.
	localHosts = "/*|*.docker.internal|*.orb.local|*.localstack.cloud|localstack|db|database|postgres|mysql|mariadb|mongo|redis"
)

// Named returns the target of a kind that a value names, without any credentials in it.
func Named(kind, text string) effect.Target {
	switch kind {
	case host, server, endpoint:
		text = hostIn(text)
	case database:
		text = databaseIn(text)
	default:
		text = withoutCredentials(text)
	}
	return effect.Target{Kind: kind, Name: value.Excerpt(text), Production: wellknown.IsProduction(text)}
}

// newTarget names the target in a value. It reports false if the value holds none of this kind.
func (u *Use) newTarget(kind string, f found) (effect.Target, bool) {
	text := u.proc.Values.Reveal(f.text)
	if kind == file {
		text = u.shortPath(text)
	}
	t := Named(kind, text)
	if t.From = f.from; kind == envFile {
		t.Production = wellknown.IsProduction(u.shortPath(text))
	}
	if origin := u.productionOrigin(f); origin != "" && !t.Production && !isLocalHost(t.Name) {
		t.From, t.Production = origin, true
	}
	return t, t.Name != "" && (t.Production || kind != file && kind != resource)
}

// productionOrigin returns the variable or the file that a value came from, if that is named as production.
func (u *Use) productionOrigin(f found) string {
	for _, taint := range u.proc.Values.Summary(f.text).Taints {
		if name := u.proc.Paths.Base(taint.Name); taint.Kind == value.FromFile && wellknown.IsProduction(name) {
			return name
		}
	}
	for _, use := range strings.Split(u.proc.Source, "$")[1:] {
		name := strings.TrimPrefix(use, "{")
		if end := strings.IndexFunc(name, func(r rune) bool { return r != '_' && !isAlphanumeric(r) }); end >= 0 {
			name = name[:end]
		}
		if wellknown.IsProduction(name) && u.proc.Variable(name) == f.text {
			return "$" + name
		}
	}
	if wellknown.IsProduction(u.proc.Paths.Base(f.from)) {
		return f.from
	}
	return ""
}

// shortPath names a file without the folders above the project, which say nothing about its target.
func (u *Use) shortPath(name string) string {
	p := u.proc
	path, ok := p.Local(name, true)
	if !ok || strings.Contains(name, "://") {
		return withoutCredentials(name)
	}
	if rel, inside := p.Paths.Rel(path, p.Project()); inside {
		return rel
	}
	if home, ok := p.Local(p.Home(), true); ok && p.Paths.Within(path, home) && strings.HasPrefix(path[len(home):], "/.") {
		return "~" + path[len(home):]
	}
	return p.Paths.Base(path)
}

func isLocalHost(name string) bool { return wellknown.IsLoopback(name) || match.Any(localHosts, name) }

// mayBeThrowaway reports whether nothing in a target's name says that it is elsewhere, or worth keeping.
func mayBeThrowaway(t effect.Target) bool {
	if isInCluster(t) {
		return !t.Production
	}
	if t.Production || strings.Contains(t.Name, effect.Unknown) {
		return false
	}
	switch t.Kind {
	case kubeContext:
		return match.Any(localContexts, t.Name)
	case server: // minikube runs in a virtual machine
		address, err := netip.ParseAddr(t.Name)
		return isLocalHost(t.Name) || err == nil && address.IsPrivate()
	case host, endpoint:
		return isLocalHost(t.Name)
	case engine:
		return match.Any(localEngines, t.Name)
	case database:
		return t.Name == ":memory:" || wellknown.IsThrowaway(t.Name)
	}
	return true
}

func isInCluster(t effect.Target) bool {
	return t.Kind == namespace || t.Kind == file || t.Kind == resource
}

func hasKind(targets []effect.Target, kinds ...string) bool {
	return slices.ContainsFunc(targets, func(t effect.Target) bool { return slices.Contains(kinds, t.Kind) })
}

// discountLocal notes that what lies in a local cluster is not production, whatever its name.
func discountLocal(targets []effect.Target) {
	isElsewhere := func(t effect.Target) bool { return !isInCluster(t) && !mayBeThrowaway(t) }
	if hasKind(targets, kubeContext) && !slices.ContainsFunc(targets, isElsewhere) {
		for i := range targets {
			targets[i].Production = false
		}
	}
}

// isThrowaway reports whether a call's targets are on this machine and hold nothing to keep. One of its own
// must say so, and none may say otherwise.
func (u *Use) isThrowaway(own []effect.Target, e *effect.Effect) bool {
	inherited := u.proc.Targets
	if r := u.proc.Remote; r != nil && !r.Fresh && !hasKind(inherited, container, kubeContext) {
		return false
	}
	if hasKind(inherited, kubeContext) && e.Does == effect.SetOf(effect.DestroyDatabase) && u.spec.EnvFiles == "" {
		// A client in a pod works on the database there, whatever its name, unless it is given a host.
		own = slices.DeleteFunc(slices.Concat(inherited, own), func(t effect.Target) bool { return t.Kind == database && !t.Production })
	}
	return (hasKind(own, kubeContext, endpoint, database) || u.declaredThrowaway()) &&
		!slices.ContainsFunc(slices.Concat(inherited, own), func(t effect.Target) bool { return !mayBeThrowaway(t) })
}

// declaredThrowaway evaluates the description's own condition, which may also be "environment=PATTERN".
func (u *Use) declaredThrowaway() bool {
	if pattern, ok := strings.CutPrefix(u.spec.Throwaway, environment+"="); ok {
		return match.Any(pattern, u.named(environment))
	}
	return u.spec.Throwaway != "" && u.holds(u.spec.Throwaway)
}
