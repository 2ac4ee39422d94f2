package credential

import (
	"strings"
	"testing"
)

// random is made up. Tokens are built from it so that this file can be committed.
const random = "aB3dE6fG9hJ2kL5mN8pQ1rS4tU7vW0xY3zA6"

func TestFind(t *testing.T) {
	const header = "-----BEGIN RSA PRIVATE KEY-----"
	for text, want := range map[string]string{
		"t = 'ghp_" + random + "'":                   "a GitHub token",
		"\xff İ sk-ant-api03-" + random:              "an API key",
		"id: AKIA" + "QWERTYUIOPASDF23":              "an AWS key",
		"xoxb-1234567890-1234567890-" + random:       "a Slack token",
		header + `\n` + random + random:              privateKey,
		"AKIAIOSFODNN7EXAMPLE":                       "",
		"ghp_" + strings.Repeat("x", 36):             "",
		"sk-learn-is-a-library-for-machine-learning": "",
		"task-" + random:                             "",
		"sk_test_" + random:                          "",
		`if strings.HasPrefix(s, "` + header + `")`:  "",
		"\x00 ghp_" + random:                         "",
	} {
		if got := Find(text, ""); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
		if got := Find(text, text); got != "" {
			t.Errorf("%q: %s counts as new", text, got)
		}
	}
}

func TestIsPlainLine(t *testing.T) {
	for want, lines := range map[bool][]string{
		true: {
			"", "# Local settings", "[default]", "export PORT=3000", "API_URL=http://localhost:3000/v1", "image: shop:v2",
			"DATABASE_URL=postgres://localhost/app", "API_TOKEN=", "API_KEY=your-key-here", "AUTH_HOST=example.com",
			"CLASS=ApplicationController", "NEXT_PUBLIC_APP_NAME=\"My Shop\"", "AWS_REGION=eu-west-1",
		},
		false: {
			"DB_PASSWORD=a", "dbPassword: a", "# API_TOKEN=old", "password:", "X=" + random, random + "=", "hunter2",
			"URL=postgres://app:pw@db/app", "URL=https://example.com/?token=abc", "SLACK_WEBHOOK=https://example.com/a",
			"X=550e8400-e29b-41d4-a716-446655440000", "db:5432:app:me:pw", "A=1 TOKEN=b", "# the password: hunter2",
		},
	} {
		for _, line := range lines {
			if IsPlainLine(line) != want {
				t.Errorf("%q: want %v", line, want)
			}
		}
	}
}
