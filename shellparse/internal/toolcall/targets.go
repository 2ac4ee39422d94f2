package toolcall

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/lang/dbscript"
	"github.com/progent-guard/guard/shellparse/internal/target"
)

const (
	// clusterWords mark a server that works on the kubeconfig's current context, unless it is given another.
	clusterWords = "kubernetes k8s kube kubectl openshift helm flux"
	// platformWords mark a server whose tools work on clusters or cloud accounts.
	platformWords = clusterWords + " argocd aws gcp gcloud azure terraform pulumi docker heroku"
	changeWords   = "create update patch apply set put insert upsert edit modify replace scale restart rollback install upgrade " +
		"uninstall deploy sync migrate stop cordon drain " + destroyWords
)

// targetArguments has a kind of target, and then the arguments that name one.
var targetArguments = [...]string{
	"context context kubecontext", "cluster cluster clustername", "namespace namespace", "profile profile awsprofile",
	"project project projectid", "workspace workspace workspacename", "environment environment env stage", "app app appname",
	"host host hostname connectionstring databaseurl dsn", "database database databasename db dbname connectionstring databaseurl dsn",
}

// Targets returns what a call acts on, whether its tool is known to work on a platform or a database, and whether
// it changes them. The server's own name counts too, as in "postgres-prod".
func Targets(c *invoke.Call, tool string, args json.RawMessage) (targets []effect.Target, known, changes bool) {
	t := newCall(tool, args)
	known = t.dialect() != "" || has(slices.Concat(t.server, t.name), platformWords)
	if server, _, ok := strings.Cut(tool, "/"); ok {
		targets = append(targets, effect.Target{Kind: "server", Name: server, Production: wellknown.IsProduction(server)})
	}
	for _, entry := range targetArguments {
		kind, names, _ := strings.Cut(entry, " ")
		for _, text := range t.texts(names) {
			if named := target.Named(kind, text); named.Name != "" {
				targets = append(targets, named)
			}
		}
	}
	if has(slices.Concat(t.server, t.name), clusterWords) {
		for _, found := range c.TargetsOf("kubectl", "--context="+t.first("context kubecontext"), "--namespace="+t.first("namespace")) {
			if !strings.HasPrefix(found.From, "--") {
				targets = append(targets, found)
			}
		}
	}
	changes = has(t.name, changeWords) && !isDryRun(args)
	if statements := t.statements(); len(statements) > 0 && t.dialect() != "mongo" {
		changes = slices.ContainsFunc(statements, func(text string) bool { return dbscript.Changes(cmp.Or(t.dialect(), "sql"), text) })
	}
	return targets, known, changes && !t.isInert()
}

func isDryRun(args json.RawMessage) bool {
	var flags struct {
		Camel bool `json:"dryRun"`
		Snake bool `json:"dry_run"`
	}
	return json.Unmarshal(args, &flags) == nil && (flags.Camel || flags.Snake)
}
