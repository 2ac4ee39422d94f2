package settings

import (
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/progent-guard/guard/shellparse/internal/value"
)

// A Kubeconfig has the parts of such a file that name targets.
type Kubeconfig struct {
	Current  string `yaml:"current-context"`
	Contexts []struct {
		Name    string
		Context struct{ Cluster, Namespace string }
	}
	Clusters []struct {
		Name    string
		Cluster struct{ Server string }
	}
}

// ParseKubeconfig reads YAML, and so JSON too. A client may still make sense of a file that does not
// parse here, so if that speaks of contexts, the current one is unknown.
func ParseKubeconfig(content string) (config Kubeconfig) {
	if yaml.UnmarshalWithOptions([]byte(strings.TrimPrefix(content, "\uFEFF")), &config, yaml.AllowDuplicateMapKey()) != nil {
		if config = (Kubeconfig{}); strings.Contains(content, "current-context") {
			config.Current = value.Top
		}
	}
	return config
}

// Field returns the "cluster" or the "namespace" of the context with a name, or the "server" of the cluster with it.
func (k Kubeconfig) Field(name, field string) string {
	for _, entry := range k.Contexts {
		if entry.Name == name && field == "cluster" {
			return entry.Context.Cluster
		} else if entry.Name == name && field == "namespace" {
			return entry.Context.Namespace
		}
	}
	for _, entry := range k.Clusters {
		if entry.Name == name && field == "server" {
			return entry.Cluster.Server
		}
	}
	return ""
}
