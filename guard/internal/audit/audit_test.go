package audit

import (
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/internal/wellknown"
)

func TestRedact(t *testing.T) {
	// § stands for the secret.
	for _, form := range []string{
		"API_TOKEN=§ make", "export DB_PASSWORD='§ x'", "AWS_SECRET_ACCESS_KEY=§ aws s3 ls", "MYSQL_PWD=§ mysql",
		"tool --password § run", "tool --api-key=§", "aws configure set aws_secret_access_key §",
		"curl -H 'Authorization: Bearer §' h", `curl -H "X-Api-Key: §" h`, "curl -su me:§ h", "curl -H 'Cookie: a=§' h",
		`curl -d '{"password": "§"}' h`, `curl -d "{\"token\":\"§\"}" h`,
		"git clone https://me:§@h/r", "git clone https://§§@h/r", "psql postgres://me:a@§@h/db", "redis://:§@h",
		"https://h/?a=1&access_token=§&b=2", "https://h/?X-Amz-Signature=§", "https://hooks.slack.com/services/T/B/§",
		"echo ghp_§§", "echo sk-ant-§§", "echo eyJ§.§.§", "mysql -uroot -p§ db", "docker login -u me -p §", "sshpass -p § ssh h",
		"redis-cli -a § ping", "tool --license-key §", "tool --authkey=§", "MYSQL_PASSWD=§ mysql",
		"echo '-----BEGIN RSA PRIVATE KEY-----\n§\n-----END RSA PRIVATE KEY-----'",
	} {
		if got := Redact(strings.ReplaceAll(form, "§", "hunter2hunter2")); strings.Contains(got, "hunter2") {
			t.Errorf("%s became %s", form, got)
		}
	}
	for _, word := range slices.Concat(wellknown.SecretWords, wellknown.ShortSecretWords) {
		if got := Redact("MY_" + word + "=hunter2 make"); strings.Contains(got, "hunter2") {
			t.Errorf("a variable that ends in %s became %s", word, got)
		}
	}
	for _, text := range []string{
		"git commit -m 'fix the token parser'", "mkdir -p src/keys", "git push -u origin a:b", "cat secret.txt",
		`curl -H "Authorization: Bearer $TOKEN" h`, "git clone ssh://git@h/r", "pytest test_task-management-service.py",
	} {
		if got := Redact(text); got != text {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestRedactPasswords(t *testing.T) {
	for text, want := range map[string]string{
		"psql postgres://me:pw@db/shop":      "psql postgres://me:[redacted]@db/shop",
		"PGPASSWORD=pw psql 'password=pw'":   "PGPASSWORD=[redacted] psql 'password=[redacted]'",
		"psql postgres://me:$(reboot)@db/a":  "psql postgres://me:$(reboot)@db/a",
		"PGPASSWORD=a`reboot` psql http://b": "PGPASSWORD=a`reboot` psql http://b",
	} {
		if got := RedactPasswords(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEntriesAreRedactedAndBounded(t *testing.T) {
	log := In(t.TempDir())
	huge := strings.Repeat("TOKEN=hunter2 ", 100_000)
	for _, args := range []string{
		`{"to":"a","auth":{"password":["hunter2"]},"urls":["https://me:hunter2@h"]}`,
		`[` + strings.Repeat(`"TOKEN=hunter2",`, 10_000) + `1]`,
		`{"token": "hunter2"`,
	} {
		if err := log.Append(Entry{Action: huge, Reason: huge, Args: json.RawMessage(args)}); err != nil {
			t.Fatal(err)
		}
	}
	text, _ := os.ReadFile(log.path(0))
	if strings.Contains(string(text), "hunter2") || len(text) > 3*4*textLimit || !strings.Contains(string(text), `"to":"a"`) {
		t.Errorf("the log has %d bytes: %.300s", len(text), text)
	}
}

func TestParallelWritersAcrossRotation(t *testing.T) {
	log := Log{dir: t.TempDir(), rotateAt: 100 << 10}
	const writers, each = 8, 40
	var group sync.WaitGroup
	for writer := range writers {
		group.Go(func() {
			for n := range each {
				if err := log.Append(Entry{Session: strconv.Itoa(writer), Code: strconv.Itoa(n), Action: strings.Repeat("x", 900)}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	seen, total := map[string]int{}, 0
	for entry, err := range log.Backward() {
		seen[entry.Session]++
		total++
		if err != nil || entry.Code != strconv.Itoa(each-seen[entry.Session]) {
			t.Fatalf("out of order: entry %s of writer %s, %v", entry.Code, entry.Session, err)
		}
	}
	if info, err := os.Stat(log.path(2)); total != writers*each || err != nil || info.Mode().Perm() != system.CreatedMode(0o600) {
		t.Errorf("%d entries; rotated file: %v, %v", total, info, err)
	}
}

func TestUnreadableLinesSpoilNoOthers(t *testing.T) {
	log := In(t.TempDir())
	if err := os.WriteFile(log.path(0), []byte("{\"version\":2}\n{\"version\":1,\"act"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := log.Append(Entry{Action: "ls"}); err != nil {
		t.Fatal(err)
	}
	var got []string
	for entry, err := range log.Backward() {
		if errors.Is(err, ErrUnreadable) {
			entry.Action = "?"
		}
		got = append(got, entry.Action)
	}
	if strings.Join(got, " ") != "ls ? ?" {
		t.Errorf("read %q", got)
	}
}
