package guard

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/progent-guard/guard/internal/credential"
	"github.com/progent-guard/guard/internal/need"
	"github.com/progent-guard/guard/shellparse"
)

// These are made up.
const (
	password = "tR0ub4dor-and-3horses"
	random   = "aB3dE6fG9hJ2kL5mN8pQ1rS4tU7vW0xY3zA6"
	token    = "ghp_" + random
)

// shown returns what the model gets of an action's output.
func (s scratch) shown(action Action, output string) (text, notice string) {
	s.t.Helper()
	raw, _ := json.Marshal(output)
	notice = s.Mask(action, raw, func(masked json.RawMessage) bool {
		if err := json.Unmarshal(masked, &output); err != nil {
			s.t.Fatal(err)
		}
		return true
	})
	return output, notice
}

func (s scratch) hides(action Action, output, name string) {
	s.t.Helper()
	if got, notice := s.shown(action, output); !strings.Contains(got, credential.Placeholder(name)) || !strings.Contains(notice, name) {
		s.t.Errorf("%q: want %s masked, got %q with %q", output, name, got, notice)
	}
}

func (s scratch) keeps(action Action, output string) {
	s.t.Helper()
	if got, notice := s.shown(action, output); got != output || notice != "" {
		s.t.Errorf("%q became %q with %q", output, got, notice)
	}
}

func TestMasksTheValuesOfSecretFiles(t *testing.T) {
	utf16 := "\xff\xfe" + strings.Join(strings.Split("A_TOKEN="+password+"\r\n", ""), "\x00") + "\x00"
	for _, c := range []struct{ file, content, printed, name string }{
		{"project/.env", "\ufeffexport A_TOKEN=\"" + password + "\" # mine\r\nPORT=3000\r\n", password, "A_TOKEN"},
		{"project/.env", "A_TOKEN = '" + password + "'\nA_TOKEN=other", password, "A_TOKEN"},
		{"project/.env", "# A_TOKEN=" + password, password, "A_TOKEN"},
		{"project/.env", utf16, password, "A_TOKEN"},
		{"project/.env", "# mine\rA_TOKEN=" + password + "\rPORT=1", password, "A_TOKEN"},
		{"project/.env", `A_TOKEN="say\"h1-there"`, `say"h1-there`, "A_TOKEN"},
		{"project/.env", "DB_PASSWORD_PROD=" + password, password, "DB_PASSWORD_PROD"},
		{"project/.env", "DATABASE_PUBLIC_URL=postgres://app:" + password + "@db/app", password, "DATABASE_PUBLIC_URL"},
		{".m2/settings.xml", "<server><id>a</id><password>" + password + "</password></server>", password, "password"},
		{"project/.env", "ODD=" + random, random, "ODD"},
		{"project/.env", "DB_PASSWORD=hunter", `{"DB_PASSWORD": "hunter"}`, "DB_PASSWORD"},
		{"project/.env", "DATABASE_URL=postgres://app:p%40ss-w0rd9@db/app", "p@ss-w0rd9", "DATABASE_URL"},
		{"project/.env", "DB=Server=db;User Id=sa;Password=" + password + ";", password, "DB"},
		{"project/.env", "SIGNING_KEY=\"" + random + "\r\nZ" + random[2:] + "==\"\r\n", "Z" + random[2:] + "==", "SIGNING_KEY"},
		{"project/.env", "K=\"-----BEGIN PRIVATE KEY-----\n" + random + random + "\n-----END PRIVATE KEY-----\"", random + random, "private-key"},
		{"project/apps/web/.env.local", "A_TOKEN=" + password, password, "A_TOKEN"},
		{"project/config/secrets.yml", "production:\n  secret_key_base: " + password, password, "secret_key_base"},
		{"project/terraform.tfstate", `{"outputs":{"db_password":{"value":"` + password + `"}}}`, password, "db_password"},
		{".aws/credentials", "[default]\naws_secret_access_key = /" + random, "/" + random, "aws_secret_access_key"},
		{".npmrc", "//registry.npmjs.org/:_authToken=" + password, password, "_authToken"},
		{".netrc", "machine a.test login me password " + password, password, "password"},
		{".pgpass", "db:5432:app:me:" + password, password, "password"},
		{".git-credentials", "https://me:" + password + "@git.test", password, ".git-credentials"},
		{".vault-token", random, random, ".vault-token"},
		{".config/gh/hosts.yml", "github.com:\n    oauth_token: " + password, password, "oauth_token"},
		{".m2/settings.xml", "<server>\n  <password>" + password + "</password>\n</server>", password, "password"},
		{".docker/config.json", `{"auths":{"r":{"auth":"` + base64.StdEncoding.EncodeToString([]byte("me:"+password)) + `"}}}`, password, "auth"},
		{".ssh/deploy", "-----BEGIN OPENSSH PRIVATE KEY-----\n" + random + random + "\n-----END OPENSSH PRIVATE KEY-----", random + random, "private-key"},
	} {
		s := newScratch(t, "")
		s.write(c.file, c.content)
		s.hides(Action{}, "got "+c.printed+" here", c.name)
	}
}

func TestMasksEncodedValues(t *testing.T) {
	const value = `p@ss/w"rd&1 <é>`
	s := newScratch(t, "")
	s.options.Env = append(s.options.Env, "MY_SECRET="+value)
	inJSON, _ := json.Marshal(value)
	texts := []string{value, string(inJSON), url.QueryEscape(value), hex.EncodeToString([]byte(value))}
	for _, user := range []string{"", "a:", "me:", "you:"} {
		texts = append(texts, base64.StdEncoding.EncodeToString([]byte(user+value+"\n")))
	}
	for _, text := range texts {
		s.hides(Action{}, text, "MY_SECRET")
	}
}

func TestOrdinaryValuesStay(t *testing.T) {
	const settings = `PORT=3000
DEBUG=true
NODE_ENV=development
DB_HOST=db-1.internal.corp.net
DB_PASSWORD=postgres
DATABASE_URL=postgres://postgres:postgres@localhost:5432/app_development
API_KEY=your-api-key-here
JWT_SECRET=dev-secret-key-change-me
SSH_KEY=/home/me/.ssh/deploy_key
TOKEN_LIFETIME=3600
AUTH_URL=https://login.corp.net/oauth2/v2.0/token
GOOGLE_APPLICATION_CREDENTIALS=service-account-2.json
TENANT_ID=550e8400-e29b-41d4-a716-446655440000
MODEL=claude-sonnet-4-5-20250929
BUCKET=acme-uploads-eu-west-1
OTHER_TOKEN=${API_KEY}
PASSWORD_HASHER=argon2id
AUTH_PASSWORD_RESET_TOKEN_TABLE=password_reset_tokens
DEPLOY_KEY=deploy_ed25519
PRO_PLAN=price_1Qw2Er3Ty4Ui5Op6As7Df8Gh
NEXT_PUBLIC_MAPS_KEY=AIza` + random
	s := newScratch(t, "")
	s.write("project/.env", settings+"\nREDIS_PASSWORD=hunter")
	s.write("project/.env.example", "A_TOKEN="+password)
	s.keeps(Action{}, settings+"\nthe hunter and "+password)
}

func TestCommittedValuesStay(t *testing.T) {
	s := newScratch(t, "")
	s.write("project/.env", "A_TOKEN="+password+"\nB_TOKEN=only-in-env-4711")
	s.write("project/fixture.txt", password+"\n"+token)
	commit := exec.Command(need.Program(t, "sh"), "-c", "git init -q && git add -A && git -c user.name=a -c user.email=a@b.test commit -qm a")
	commit.Dir, commit.Env = s.options.Dir, s.options.Env
	if out, err := commit.CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	for range 2 { // the second answer is remembered
		s.keeps(Action{}, password+" "+token)
		s.hides(Action{}, "only-in-env-4711", "B_TOKEN")
	}
}

func TestFindsDeepFilesOfALargeProject(t *testing.T) {
	s := newScratch(t, "")
	for i := range 400 {
		s.write(fmt.Sprintf("project/f%d", i), "")
	}
	s.write("project/a/b/c/.env", "A_TOKEN="+password)
	s.hides(Action{}, password, "A_TOKEN")
	// These come after the survey.
	s.write("project/d/.env", "B_TOKEN=in-the-folder-42")
	s.hides(Action{Dir: "d"}, "in-the-folder-42", "B_TOKEN")
	s.write("other/.env", "C_TOKEN=named-by-a-line-42")
	s.Admit(Action{Command: "source ../other/.env", Key: "1"}, nil)
	s.hides(Action{}, "named-by-a-line-42", "C_TOKEN")
}

func TestApprovedReadsStay(t *testing.T) {
	start := func(policy string) scratch {
		s := newScratch(t, policy)
		s.write("project/.env", "A_TOKEN="+password)
		s.options.Env = append(s.options.Env, "B_TOKEN=from-the-shell-42")
		return s
	}
	admit := func(s scratch, line string, answer Answer) Action {
		action := Action{Command: line, Key: "shared", Session: "one"}
		s.Admit(action, func(Question) Answer { return answer })
		return action
	}
	for _, answer := range []Answer{Once, Delegate} {
		s := start("")
		read := admit(s, "cat .env; ./run", answer)
		s.keeps(read, password)
		s.hides(read, token, "github-token")
		s.hides(read, "from-the-shell-42", "B_TOKEN")
		s.keeps(admit(s, "ls", No), password) // the model has seen it
		s.hides(Action{Session: "two"}, password, "A_TOKEN")
		s.keeps(admit(s, "echo $B_TOKEN", answer), "from-the-shell-42")
		s.keeps(admit(s, "gh auth token", answer), token)
	}
	s := start("")
	admit(s, "cat .env", Delegate) // the person says no, so there is no output
	s.hides(admit(s, "ls", No), password, "A_TOKEN")
	s.hides(admit(s, "cp .env /tmp/copy; sudo ls", Once), password, "A_TOKEN")
	s.keeps(Action{Command: "echo " + token, Session: "one"}, "")
	s.keeps(Action{Session: "one"}, token) // the model wrote it

	start(`disable = "secrets.env-file"`).keeps(Action{}, password)
	s = start(`command = [{ match = "gh", decision = "allow", disable = "secrets.print" }]`)
	s.hides(admit(s, "cat notes.txt; source .env", No), token+" "+password, "A_TOKEN")
	s.keeps(admit(s, "gh auth token", No), token)
}

func TestMaskSettings(t *testing.T) {
	newScratch(t, "mask = false").keeps(Action{}, token)
	s := newScratch(t, `mask.except = ["A_*"]`)
	s.write("project/.env", "A_TOKEN="+token+"\nB_TOKEN="+password)
	s.keeps(Action{}, token)
	s.hides(Action{}, password, "B_TOKEN")
	s.write("project/.progent.toml", "mask = true")
	s.hides(Action{}, token, "A_TOKEN")
	for _, policy := range []string{"mask = false", "mask.except = '*'", "disable = 'secrets.*'", "broken ="} {
		s = newScratch(t, "")
		s.write("project/.env", "B_TOKEN="+password)
		s.write("project/.progent.toml", policy) // it is not trusted
		s.hides(Action{}, password, "B_TOKEN")
	}
}

func TestMaskingIsNeverSkippedSilently(t *testing.T) {
	s := newScratch(t, "")
	refuse := func(json.RawMessage) bool { return false }
	if notice := s.Mask(Action{}, json.RawMessage(`"`+token+`"`), refuse); !strings.Contains(notice, "does not let guard mask") {
		t.Errorf("where the agent takes no replacement: %q", notice)
	}
	if notice := s.Mask(Action{}, json.RawMessage(`["`+token), refuse); !strings.Contains(notice, "not masked") {
		t.Errorf("for bad JSON: %q", notice)
	}
	s.options.Timeout = 1
	s.hides(Action{}, token, "github-token")
}

func TestRefusesToWriteAPlaceholder(t *testing.T) {
	s, placeholder := newScratch(t, ""), credential.Placeholder("A_TOKEN")
	s.write("project/damaged.txt", placeholder)
	s.write("project/.env", "A_TOKEN="+password)
	s.write("project/both.txt", placeholder+"\n"+password)
	input, _ := json.Marshal(map[string]string{"content": "A_TOKEN=" + placeholder})
	write := func(path string) Action {
		return Action{Files: []shellparse.FileOp{{Op: shellparse.OpWrite, Path: path}}, Input: input}
	}
	for _, action := range []Action{
		write("new.txt"), write("notes.txt"), write("both.txt"), {Tool: "files/write_file", Args: input},
		{Command: "npm config set token '" + placeholder + "'"},
		{Command: `node -e "require('fs').writeFileSync(p, '` + placeholder + `')"`},
		{Command: "cat > a.txt <<'E'\n" + placeholder + "\nE"},
		{Command: `sed -i 's/x/\` + strings.TrimSuffix(placeholder, "]") + `\]/' notes.txt`},
	} {
		s.expect(s.Check(action), Deny, "secrets.placeholder")
	}
	for _, action := range []Action{
		write("damaged.txt"), {Tool: "chat/send", Args: input}, {Command: "grep -F '" + placeholder + "' notes.txt 2>/dev/null"},
		{Command: "grep -rF '" + placeholder + "' config"},
		{Command: "echo '[masked:A_TOKEN:0000] [masked:NAME]' > a.md"},
	} {
		if verdict := s.Check(action); verdict.Decision > Checkpoint {
			t.Errorf("%s: %s", action, verdict)
		}
	}
}

func TestStateAndMessagesHoldNoSecret(t *testing.T) {
	const variable = "from-the-shell-42"
	s := newScratch(t, "")
	s.write("project/.env", "A_TOKEN="+password)
	s.options.Env = append(s.options.Env, "B_TOKEN="+variable)
	for _, line := range []string{"./run " + password, "sudo ./run " + password, "rm notes.txt " + password, "rm -r /etc/$B_TOKEN", "touch ~/$B_TOKEN"} {
		action := Action{Command: line, Key: line, Session: "one"}
		if notice := s.Admit(action, nil).Notice; strings.Contains(notice, variable) {
			t.Errorf("%s: %s", line, notice)
		}
		s.hides(action, password+" "+token, "github-token")
	}
	s.Admit(Action{Tool: "db/login", Args: json.RawMessage(`{"as":"` + password + `"}`)}, nil)
	s.Observe(Event{Kind: PromptSubmitted, Session: "one", Prompt: "try " + password})
	err := filepath.WalkDir(s.stateDir, func(path string, entry fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path)
		isSavedWork := strings.Contains(path, "content") // the timeline has a copy of .env
		for _, secret := range []string{password, token, variable} {
			if !isSavedWork && strings.Contains(string(data), secret) {
				t.Errorf("%s holds %s:\n%s", path, secret, data)
			}
		}
		return err
	})
	if log, _ := os.ReadFile(filepath.Join(s.stateDir, "audit.jsonl")); err != nil || !strings.Contains(string(log), `"secrets":["github-token"]`) {
		t.Errorf("%v: the log is %s", err, log)
	}
}

func TestAReadOpensSecretFilesOnlyForAToken(t *testing.T) {
	s := newScratch(t, "")
	s.write("project/.env", "A_TOKEN="+random)
	for i := range 400 { // a project of this size gets a survey
		s.write(fmt.Sprintf("project/f%d", i), "")
	}
	s.Admit(Action{Command: "grep '^function' src/Button2.tsx node_modules/@scope/a"}, nil)
	if _, err := os.Stat(filepath.Join(s.stateDir, "mask")); err == nil {
		t.Error("the project was searched")
	}
	s.Admit(Action{Command: "grep " + random + " notes.txt"}, nil)
	if log, _ := os.ReadFile(filepath.Join(s.stateDir, "audit.jsonl")); !strings.Contains(string(log), "grep [redacted] notes.txt") {
		t.Errorf("the log is %s", log)
	}
}

// BenchmarkMask masks guard's own source, with a secret in every 10 kB.
func BenchmarkMask(b *testing.B) {
	s := newScratch(b, "")
	settings := "A_TOKEN=" + password + "\n"
	for i := range 30 {
		settings += fmt.Sprintf("PORT_%d=%d\nSERVICE_%d_KEY=%c%s\n", i, 3000+i, i, 'A'+i%26, random[i%10:])
	}
	s.write("project/.env", settings)
	var text []byte
	files, _ := filepath.Glob("internal/*/*.go")
	for _, file := range files {
		source, _ := os.ReadFile(file)
		for ; len(source) > 0; source = source[min(len(source), 10_000):] {
			text = append(append(text, source[:min(len(source), 10_000)]...), " "+password+" "+token+"\n"...)
		}
	}
	for _, size := range []int{100, 1 << 20} {
		output, _ := json.Marshal(strings.Repeat(string(text), 3)[:size])
		b.Run(fmt.Sprint(size, "B"), func(b *testing.B) {
			b.SetBytes(int64(size))
			for b.Loop() {
				s.Mask(Action{}, output, func(json.RawMessage) bool { return true })
			}
		})
	}
}
