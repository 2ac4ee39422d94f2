package target

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// maxManifests bounds how many files of a folder are read.
const maxManifests = 100

// manifestNamespaces returns the namespaces that the manifests or the kustomization of a call set.
func (u *Use) manifestNamespaces() (values []found) {
	scan := func(content, from string) {
		for line := range strings.Lines(content) {
			// One that is indented further only refers to a namespace.
			if name, ok := strings.CutPrefix(strings.TrimPrefix(line, "  "), "namespace:"); ok {
				name, _, _ = strings.Cut(name, "#")
				values = append(values, found{strings.Trim(name, " \r\n\"'"), from})
			}
		}
	}
	for _, name := range append(u.args.Values("--filename"), u.args.Values("--kustomize")...) {
		if name == "-" {
			scan(u.input(), "the input")
			continue
		}
		for _, file := range u.manifestsIn(name) {
			content, _ := u.content(file)
			scan(content, u.shortPath(file))
		}
	}
	return values
}

// statelessKinds are the objects that hold nothing but what their manifest says.
const statelessKinds = "Pod|Job|CronJob|Deployment|ReplicaSet|DaemonSet|Service|Ingress|ConfigMap|NetworkPolicy|ServiceAccount|Role|RoleBinding|" +
	"HorizontalPodAutoscaler|PodDisruptionBudget"

// statelessManifests returns a name for the content of a call's manifests, if applying them again brings back all
// that deleting them removes.
func (u *Use) statelessManifests() []found {
	var contents []string
	for _, name := range u.args.Values("--filename") {
		if name == "-" {
			contents = append(contents, u.input())
			continue
		}
		if strings.Contains(name, "://") || u.args.Has("--recursive", "-R") || len(u.manifestsIn(name)) == maxManifests {
			return nil
		}
		for _, file := range u.manifestsIn(name) {
			content, _ := u.content(file)
			contents = append(contents, "# "+u.proc.Abs(file)+"\n"+content)
		}
	}
	all := strings.Join(contents, "\n")
	for line := range strings.Lines(all) {
		kind, isKind := strings.CutPrefix(line, "kind:")
		if isKind && !match.Any(statelessKinds, strings.Trim(kind, " \r\n\"'")) || strings.Contains(line, `"kind"`) || strings.HasPrefix(line, "{") {
			return nil
		}
	}
	if all == "" || !value.Known(all) {
		return nil
	}
	return []found{{fmt.Sprintf("%x", sha256.Sum256([]byte(all))), ""}}
}

func (u *Use) manifestsIn(name string) (files []string) {
	if !u.proc.IsDir(name) {
		return []string{name}
	}
	entries, _ := process.GlobEntries(u.proc, u.proc.Abs(name)) // a folder that cannot be listed has none
	for _, entry := range entries {
		if match.Any("*.yaml|*.yml|*.json", entry.Name()) && len(files) < maxManifests {
			files = append(files, u.proc.Paths.Join(name, entry.Name()))
		}
	}
	return files
}

// input returns the standard input, and leaves it for the program.
func (u *Use) input() string { return u.proc.Values.Force(u.proc.Stdin.Text) }
