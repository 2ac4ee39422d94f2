// Package credential recognises secrets in text.
//
// It answers four questions, each erring on its own side. [Replace] hides all that might be a secret.
// [Find] reports only what is almost certainly one: a token in its issuer's format, or a private key.
// [IsPlainLine] and [IsPlainFile] accept only settings that are almost certainly none.
// [Known.Find] locates what to mask for a model: [Tokens], and the values that [InSetting] and [InLines] take for secrets.
package credential

import (
	"strings"

	"github.com/progent-guard/guard/internal/lazy"
	"github.com/progent-guard/guard/internal/wellknown"
)

const shellWord = `("[^"]*"|'[^']*'|[^\s"';&|)]+)`

// A pattern matches one way of writing a secret, and captures the secret in its first group.
// Compiling it costs more than judging a command, so that is done only for text that contains a hint.
type pattern struct {
	// kind names a format that an issuer has made distinctive. It is empty for all other patterns.
	kind string
	// hints are in lower case, separated by spaces.
	hints  string
	regexp lazy.Regexp
}

func (p *pattern) isHinted(lower string) bool {
	for hint := range strings.SplitSeq(p.hints, " ") {
		if strings.Contains(lower, hint) {
			return true
		}
	}
	return false
}

// nameEndings returns, in lower case, the endings of the names whose values are hidden. It goes further than
// wellknown.IsSecretVariable, because flags and JSON keys count too, and an extra redaction costs little.
func nameEndings() []string {
	endings := []string{"_pwd"}
	for _, word := range wellknown.SecretWords {
		endings = append(endings, strings.ToLower(word))
	}
	for _, word := range wellknown.ShortSecretWords {
		endings = append(endings, "_"+strings.ToLower(word))
	}
	return endings
}

const privateKey = "a private key"

var patterns = lazy.Value[[]*pattern]{Make: func() []*pattern {
	issued := func(kind, hints, expression string) *pattern {
		return &pattern{kind, hints, lazy.Regexp{Expression: expression}}
	}
	likely := func(hints, expression string) *pattern { return issued("", hints, expression) }
	endings := nameEndings()
	nameHints := "key " + strings.Join(endings, " ")
	name := `(?:` + strings.Join(endings, "|") + `|(?:api|access|private|secret|auth|signing|license)-?key)`
	return []*pattern{
		issued(privateKey, "-----begin", `(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(.*?)(?:-----END|$)`),
		issued("a GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", `\b((?:gh[pousr]_|github_pat_)[\w-]{16,})`),
		issued("a GitLab token", "glpat- gldt- glrt-", `\b(gl(?:pat|dt|rt)-[\w-]{16,})`),
		issued("a registry's token", "npm_ pypi- hf_ dckr_pat_ rubygems_",
			`\b((?:pypi-|dckr_pat_)[\w-]{16,}|(?:npm_|hf_|rubygems_)[A-Za-z0-9]{30,})`),
		issued("an API key", "sk- gsk_ xai-", `\b(sk-[\w-]{16,}|(?:gsk_|xai-)[A-Za-z0-9]{40,})`),
		issued("a Stripe key", "k_live_ whsec_", `\b([sr]k_live_\w{8,}|whsec_\w{24,})`),
		issued("a Slack token", "xox xapp-", `\b((?:xox[a-z]|xapp)-[\w-]{8,})`),
		issued("an AWS key", "akia asia", `\b(A[KS]IA[A-Z0-9]{16})\b`),
		issued("an AWS key", "secret_access_key secretaccesskey", `(?i)secret_?access_?key["']? *[=:] *["']?([\w/+]{40})(?:[^\w/+]|$)`),
		issued("an Azure key", "accountkey=", `AccountKey=([\w/+]{60,}=*)`),
		issued("a Google key", "aiza ya29. gocspx-", `\b(AIza[\w-]{30,}|ya29\.[\w.-]{16,}|GOCSPX-[\w-]{24,})`),
		issued("a SendGrid key", "sg.", `\b(SG\.[\w-]{20,}\.[\w-]{40,})`),
		issued("a service's token", "_v1_ shpat_ shpss_ hvs. sbp_ lin_api_ dp.pt. pul- age-secret-key-",
			`\b((?:do[por]_v1_|shp(?:at|ss)_|hvs\.|sbp_|lin_api_|dp\.pt\.|pul-|AGE-SECRET-KEY-)[A-Za-z0-9][\w-]{29,})`),
		issued("a webhook's secret", "/services/ /webhooks/", `(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]+)`),
		likely("k_test_ akia asia", `\b([sr]k_test_\w{8,}|A[KS]IA[A-Z0-9]{16})`),
		likely("eyj", `\b(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)`),
		likely("@", `://[^\s/:@]*:([^\s/]+)@`),
		likely("@", `https?://([\w-]{20,})@`),
		likely("authorization cookie",
			`(?i)(?:authorization|cookie)\\?["']?:\s*\\?["']?(?:(?:bearer|basic|token) +)?([^"'\n]+)`),
		likely("bearer", `(?i)\bbearer +([\w.~+/=-]{8,})`),
		likely("sig key= code= auth=", `(?i)[?&](?:[\w-]*signature|sig|key|code|auth)=([^\s&"'#]+)`),
		likely(nameHints, `(?i)`+name+`(?:\\?["']?(?: ?= ?|: ?))\\?`+shellWord),
		likely(nameHints, `(?i)(?:\s--?[\w-]*|\sset\s+\S*)`+name+` +`+shellWord),
		likely("curl", `\s(?:-[a-zA-Z]*u|--user|--proxy-user)[ =]?["']?[^\s:]*:([^\s"']+)`),
		likely("mysql mariadb", `\b(?:mysql|mariadb)[^\n;|&]*?\s-p`+shellWord),
		likely("sshpass login", `\b(?:sshpass|login)\b[^\n;|&]*?\s-p *`+shellWord),
		likely("redis-cli", `\bredis-cli\b[^\n;|&]*?\s-a +`+shellWord),
	}
}}

// Replace puts mask in place of each value in text that may be a secret, and that hide accepts.
func Replace(text, mask string, hide func(value string) bool) string {
	lower := strings.ToLower(text)
	for _, p := range patterns.Get() {
		if !p.isHinted(lower) {
			continue
		}
		var out strings.Builder
		done := 0
		for _, at := range p.regexp.Get().FindAllStringSubmatchIndex(text, -1) {
			if hide(text[at[2]:at[3]]) {
				out.WriteString(text[done:at[2]] + mask)
				done = at[3]
			}
		}
		text = out.String() + text[done:]
	}
	return text
}
