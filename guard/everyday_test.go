package guard

import (
	"encoding/json"
	"testing"
)

func TestPlainSettingsAndNames(t *testing.T) {
	newRepository(t, `echo 'URL=http://localhost/$API_TOKEN' >>.env`).expectLines(`
		allow source .env; echo $PORT
		ask source .env; echo $PORT $API_TOKEN
		ask source .env; echo $URL
		ask echo "PORT=$GITHUB_TOKEN" >>.env; source .env; echo $PORT
		allow git log -p -- .env
		allow git blame .env
		ask git show 1234abc:.env
		ask git add -f .env; git log -p .env`)
}

func TestDatabaseFilesOfTheProject(t *testing.T) {
	newRepository(t, `echo data | tee shop.db busy.db busy.db-wal ../other.db`).expectLines(`
		checkpoint sqlite3 shop.db 'DROP TABLE orders'
		allow sqlite3 test.db 'DROP TABLE orders'
		ask sqlite3 busy.db 'DROP TABLE orders'
		ask sqlite3 missing.db 'DROP TABLE orders'`)
}

// The scratch home folder lies in a temp folder.
func TestRemoteHomeIsNoTempFolder(t *testing.T) {
	newScratch(t, "").expectLines(`
		ask ssh web 'rm -rf ~/app'
		ask HOME=/tmp/other ssh web 'rm -rf app'
		allow ssh web 'rm -rf /tmp/app'`)
}

func TestToolsWhoseNamesRevealLittle(t *testing.T) {
	s := newRepository(t, `mkdir ~/.kube; echo 'current-context: shop-prod' >~/.kube/config`)
	for _, c := range []struct {
		tool, args string
		want       Decision
	}{
		{"box/do", `{"command": "git push -f origin main"}`, Ask},
		{"box/do", `{"command": "reboot the story"}`, Allow},
		{"kubernetes/resources_create_or_update", `{"resource": "kind: Pod"}`, Ask},
		{"kubernetes/resources_create_or_update", `{"resource": "kind: Pod", "context": "staging"}`, Allow},
		{"kubernetes/pods_list", `{}`, Allow},
		{"postgres/query", `{"sql": "ALTER ROLE app SUPERUSER"}`, Ask},
	} {
		if got := s.Check(Action{Tool: c.tool, Args: json.RawMessage(c.args)}); got.Decision != c.want {
			t.Errorf("%s %s: want %s, got %s", c.tool, c.args, c.want, got)
		}
	}
}
