package credential

import (
	"slices"
	"strings"
	"testing"
)

func masked(text string) string {
	for _, m := range slices.Backward(Disjoint(Tokens(text))) {
		text = text[:m.Start] + "<" + m.Name + ">" + text[m.End:]
	}
	return text
}

func TestTokens(t *testing.T) {
	const begin, end, line = "-----BEGIN RSA PRIVATE KEY-----", "-----END RSA PRIVATE KEY-----", random + "+/" + random
	const github = "ghp_" + random
	for text, want := range map[string]string{
		"t='" + github + "' " + github:                            "t='<github-token>' <github-token>",
		`a\n` + github + " \x1b[1;32m" + github + " %3D" + github: `a\n<github-token>` + " \x1b[1;32m<github-token> %3D<github-token>",
		"sk_live_" + random + " dop_v1_" + random:                 "<stripe-key> <service-token>",
		"id AKIA" + "QWERTYUIOPASDF23.":                           "id <aws-key>.",
		`"SecretAccessKey": "` + random + `a/b+"`:                 `"SecretAccessKey": "<aws-key>"`,
		"https://hooks.slack.com/services/T01/B02/" + random:      "https://hooks.slack.com/services/<webhook-secret>",
		"redis://:hunter2@cache:6379 https://" + random + "@a.b":  "redis://:<url-password>@cache:6379 https://<url-token>@a.b",
		"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0." + random + ".":    "<jwt>.",
		"> Authorization: Bearer " + random:                       "> Authorization: Bearer <authorization>",
		`"ACME_API_KEY": "` + random + `"`:                        `"ACME_API_KEY": "<ACME_API_KEY>"`,
		begin + `\n` + line + `\nAbc4efg=\n` + end:                begin + `\n<private-key>\n<private-key>\n` + end,
		"1\t" + begin + "\r\n2\t" + line + "\r\n3\t" + line:       "1\t" + begin + "\r\n2\t<private-key>\r\n3\t<private-key>",
		`{"access_token":"` + random + `"}`:                       `{"access_token":"<access_token>"}`,
		"> X-Api-Key: " + random + " /a?b=1&api_key=" + random:    "> X-Api-Key: <X-Api-Key> /a?b=1&api_key=<api_key>",
		"glpat-" + "RKIHhQ_FGwdTs-RUKVlP":                         "<gitlab-token>",
		"deploy --token " + random:                                "deploy --token <token>",
		"\x1b[1mclientSecret\x1b[0m: \x1b[32m'" + random:          "\x1b[1mclientSecret\x1b[0m: \x1b[32m'<clientSecret>",
		`a\nDB_PASSWORD=` + random[:12]:                           `a\nDB_PASSWORD=<DB_PASSWORD>`,
		strings.Repeat("KEY=sk-", 50_000) + " " + github:          strings.Repeat("KEY=sk-", 50_000) + " <github-token>",

		`{"nextPageToken":"` + random + `","key":"` + random + `"}`:                           "",
		"accessToken = cachedOAuth2AccessTokenV2; the password " + random:                     "",
		"GPG_KEY=7169605F62C751356D054A26A821E680E5FA6305 TOKEN_ADDRESS=" + random:            "",
		"Authorization: Basic dXNlcjpwYXNzd29yZA== db://me:randompassword@db":                 "",
		"--- PASS: TestParse/" + random + " SORT_KEY=a A_KEY=Meta-Llama-3-70B-Instruct-Turbo": "",
		"task-" + random + " ghp_" + strings.Repeat("x", 36):                                  "",
		"postgres://user:password@db http://a:${PW}@b ssh://git@host:22/a":                    "",
		"http://host:8080?to=a@b.c https://registry.test/@scope/a":                            "",
		"API_KEY = readKeyFromEnvironment(a); CACHE_KEY=" + random:                            "",
		"-----BEGIN CERTIFICATE-----\n" + line + "\nif s == \"" + begin + "\" {\n}":           "",
	} {
		if got := masked(text); got != want && (want != "" || got != text) {
			t.Errorf("%q: got %q", text, got)
		}
	}
}

func TestPlaceholders(t *testing.T) {
	for _, name := range []string{"A_TOKEN", "a b\x1b'é", "", strings.Repeat("n", 200)} {
		if real := Placeholder(name); !slices.Equal(Placeholders("masked:"+real+" [masked:A_TOKEN:0000] masked:"), []string{real}) {
			t.Errorf("%q is not found", real)
		}
	}
}

func FuzzSecrets(f *testing.F) {
	for _, seed := range []string{
		"A_KEY=\"a\\", "-----BEGIN", "-----BEGIN PRIVATE KEY-----\\", "://:@", "KEY", "<a</", "bearer ", "key\x1b[", "password \"", "a:b:c:d:e", "K=\nPASS='\xff\xfe12",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var known Known
		known.Add(InLines(".pgpass", text, true)...)
		known.Add(InLines(".netrc", text, false)...)
		for _, m := range known.Find(text) {
			if m.Start < 0 || m.Start >= m.End || m.End > len(text) {
				t.Errorf("%+v", m)
			}
		}
	})
}
