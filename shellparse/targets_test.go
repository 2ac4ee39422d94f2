package shellparse

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/progent-guard/guard/shellparse/internal/programs/data"
)

// expectTargets checks the summary that docs/describing-targets.md defines, and that no target shows a password.
func (w diskWorld) expectTargets(t *testing.T, line, want string) {
	t.Helper()
	effects, err := Line(w, w.project(), line)
	var entries []string
	for _, e := range effects {
		for _, target := range e.Targets {
			entries = append(entries, target.Kind+" "+target.Name)
		}
		if slices.Contains(e.Does, ChangeProduction) {
			entries = append(entries, string(ChangeProduction))
		}
		for _, fact := range e.Facts {
			if fact == Throwaway || fact == JustMade {
				entries = append(entries, string(fact))
			}
		}
	}
	if got := normalize(strings.Join(entries, "; ")); err != nil || got != normalize(want) {
		t.Errorf("%s\n got: %s\nwant: %s\nerror: %v", line, got, normalize(want), err)
	}
	if encoded, _ := json.Marshal(effects); strings.Contains(string(encoded), "hunter") {
		t.Errorf("%s shows a password: %s", line, encoded)
	}
}

func TestTargetDescriptions(t *testing.T) {
	targets, err := data.Targets()
	must(t, err)
	for _, spec := range targets.Programs {
		if len(spec.Examples) == 0 {
			t.Errorf("%s has no example", spec.Names)
		}
		for line, want := range spec.Examples {
			workspace().expectTargets(t, line, want)
		}
	}
}

const kubeconfig = `clusters:
- cluster:
    extensions:
    - extension: {}
      name: other
    server: https://k8s.example.com
  name: big
- name: small
  cluster:
    server: "https://127.0.0.1:6443"
contexts:
  - context:
      cluster: big
      namespace: production
    name: work
  - context:
      cluster: small
    name: kind-a
  - context:
      cluster: big
    name: kind-regards
users:
- name: work
  user:
    token: hunter2
current-context: work # for now
`

func TestTargetsFromSettings(t *testing.T) {
	const (
		work     = "context work; cluster big; server k8s.example.com; namespace production"
		kind     = "context kind-a; cluster small; server 127.0.0.1"
		prodURL  = "DATABASE_URL=\"postgres://me:hunter2@prod-db:5432/shop\" # main\n"
		prodShop = "host prod-db; database shop; change-production"
		insert   = " -c 'INSERT INTO a VALUES (1)'"
	)
	kube := map[string]string{"../.kube/config": kubeconfig}
	for _, c := range []struct {
		files           map[string]string
		env, line, want string
	}{
		{kube, "", "kubectl apply -f k8s", work + "; change-production"},
		{kube, "", "kubectl --context kind-a delete ns shop", kind + "; throwaway"},
		{kube, "", "kubectl --context kind-regards delete ns shop", "context kind-regards; cluster big; server k8s.example.com"},
		{kube, "", "kubectx kind-a && kubectl delete ns shop", kind + "; throwaway"},
		{kube, "", "kubectx kind-a; kubectl delete ns shop", kind + "; " + work + "; change-production; throwaway"},
		{kube, "", "(kubectx kind-a); kubectl get ns", kind + "; " + work},
		{kube, "KUBECONFIG=none", "kubectl apply -f k8s", ""},
		{map[string]string{"a": "current-context: prod"}, "", "KUBECONFIG=none:a helm install a b", "context prod; change-production"},
		{map[string]string{".terraform/environment": "prod"}, "", "terraform apply", "workspace prod; change-production"},
		{map[string]string{"../.docker/config.json": `{"currentContext": "prod"}`}, "", "docker stop a", "engine prod; change-production"},
		{map[string]string{"../.ssh/config": "Host a web\n HostName web.prod.example.com"}, "", "ssh web ./x", "host web; host web.prod.example.com; change-production"},
		{map[string]string{"../.config/gcloud/configurations/config_default": "[core]\nproject = prod-1"}, "", "gcloud app deploy", "project prod-1; change-production"},
		{map[string]string{"../.azure/azureProfile.json": `{"subscriptions": [{"name": "Dev"}, {"name": "Prod", "isDefault": true}]}`}, "", "az vm list", "subscription Prod"},
		{map[string]string{".env": prodURL}, "", "prisma db push", prodShop},
		{map[string]string{".env": prodURL}, "", "source .env && psql $DATABASE_URL" + insert, prodShop},
		{map[string]string{".env": prodURL, "b": "DATABASE_URL=file:./test.db"}, "", "dotenv -e b prisma migrate reset", "env-file b; database test.db; throwaway"},
		{map[string]string{".env": "DB_PASSWORD=hunter2"}, "", "source .env; mysql -p $DB_PASSWORD", "host …; database …"},
		{map[string]string{".env": "DB_DATABASE=shop"}, "", "artisan db:wipe --env testing", "environment testing; database shop"},
		{map[string]string{".env": "DB_DATABASE=shop", ".env.testing": "DB_DATABASE=shop_test"}, "", "artisan db:wipe --env testing", "environment testing; database shop_test; throwaway"},
		{map[string]string{".env.testing": "DB_DATABASE=shop_test", "bootstrap/cache/config.php": ""}, "", "artisan db:wipe --env testing", "environment testing; database …"},
		{map[string]string{".env": prodURL}, "", "export $(grep -v '^#' .env | xargs); psql $DATABASE_URL" + insert, prodShop},
		{map[string]string{"a/.env": prodURL}, "", "cp a/.env . && prisma db push", prodShop},
		{map[string]string{"k8s/a.yaml": "metadata:\n  namespace: prod"}, "", "kubectl apply -f k8s", "resource prod; change-production"},
		{map[string]string{"config/database.yml": "dev:\n  database: a_test\ntest:\n  database: shop"}, "RAILS_ENV=test", "rails db:reset", "environment test; database shop"},
		{nil, "DATABASE_URL=postgres://me:hunter/2?#@x@prod-db/shop", "psql $DATABASE_URL" + insert, prodShop},
		{nil, "DATABASE_URL=postgres://prod-db/shop?password=a@hunter2", "psql $DATABASE_URL" + insert, prodShop},
		{nil, "DATABASE_URL=postgres://me:hunter2?a=b@db/shop", "psql $DATABASE_URL", "host …; database …"},
		{nil, "DATABASE_URL=me:hunter2@tcp(prod-db:3306)/shop", "dbmate up", prodShop},
	} {
		home, err := filepath.EvalSymlinks(t.TempDir())
		must(t, err)
		w := diskWorld{home: home, env: strings.Fields(c.env)}
		must(t, os.Mkdir(w.project(), 0o755))
		for name, content := range c.files {
			path := filepath.Join(w.project(), name)
			must(t, os.MkdirAll(filepath.Dir(path), 0o755))
			must(t, os.WriteFile(path, []byte(content), 0o600))
		}
		w.expectTargets(t, c.line, c.want)
	}
}

func TestTargetsOfTools(t *testing.T) {
	for _, c := range []struct {
		tool, args string
		changes    bool
	}{
		{"kubernetes/kubectl_patch", `{"namespace": "prod"}`, true},
		{"kubernetes/kubectl_apply", `{"namespace": "prod", "dryRun": true}`, false},
		{"kubernetes/kubectl_get", `{"context": "prod"}`, false},
		{"kubernetes/kubectl_scale", `{"namespace": "products"}`, false},
		{"postgres-prod/query", `{"sql": "INSERT INTO a VALUES (1)"}`, true},
		{"postgres-prod/query", `{"sql": "SELECT 1"}`, false},
		{"jira/create_task", `{"project": "PROD"}`, false},
	} {
		call := ToolCall(workspace(), workspace().project(), c.tool, json.RawMessage(c.args))[0]
		if slices.Contains(call.Does, ChangeProduction) != c.changes {
			t.Errorf("%s %s: does %v", c.tool, c.args, call.Does)
		}
	}
}
