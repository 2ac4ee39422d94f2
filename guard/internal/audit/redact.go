package audit

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/internal/wellknown"
)

const (
	redacted   = "[redacted]"
	textLimit  = 4 << 10
	valueLimit = 1 << 10
	// margin is how much extra text is searched beyond what is kept, so that clipping cannot hide half a token
	// from the patterns.
	margin = 8 << 10

	shellWord = `("[^"]*"|'[^']*'|[^\s"';&|)]+)`
)

// A secretPattern matches one way of writing a secret, and captures the secret in its first group.
// Compiling it costs more than judging a command, so that is done only for text that contains a hint.
type secretPattern struct {
	hints  []string // in lower case
	regexp func() *regexp.Regexp
}

// secretNameEndings returns, in lower case, the endings of the names whose values are redacted. It goes further than
// wellknown.IsSecretVariable, because flags and JSON keys are redacted too, and an extra redaction costs little.
func secretNameEndings() []string {
	endings := []string{"_pwd"}
	for _, word := range wellknown.SecretWords {
		endings = append(endings, strings.ToLower(word))
	}
	for _, word := range wellknown.ShortSecretWords {
		endings = append(endings, "_"+strings.ToLower(word))
	}
	return endings
}

var secretPatterns = sync.OnceValue(func() []secretPattern {
	pattern := func(hints, expression string) secretPattern {
		compile := func() *regexp.Regexp { return regexp.MustCompile(expression) }
		return secretPattern{strings.Fields(hints), sync.OnceValue(compile)}
	}
	endings := secretNameEndings()
	nameHints := "key " + strings.Join(endings, " ")
	name := `(?:` + strings.Join(endings, "|") + `|(?:api|access|private|secret|auth|signing|license)-?key)`
	return []secretPattern{
		pattern("-----begin", `(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(.*?)(?:-----END|$)`),
		pattern("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- npm_ pypi- hf_",
			`\b((?:gh[pousr]_|github_pat_|glpat-|pypi-)[\w-]{16,}|(?:npm_|hf_)[A-Za-z0-9]{30,})`),
		pattern("sk- k_live_ k_test_ xox akia asia aiza ya29.",
			`\b(sk-[\w-]{16,}|[sr]k_(?:live|test)_\w{8,}|xox[a-z]-[\w-]{8,}|`+
				`A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|ya29\.[\w.-]{16,})`),
		pattern("eyj", `\b(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)`),
		pattern("/services/ /webhooks/", `(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]+)`),
		pattern("@", `://[^\s/:@]*:([^\s/]+)@`),
		pattern("@", `https?://([\w-]{20,})@`),
		pattern("authorization cookie",
			`(?i)(?:authorization|cookie)\\?["']?:\s*\\?["']?(?:(?:bearer|basic|token) +)?([^"'\n]+)`),
		pattern("bearer", `(?i)\bbearer +([\w.~+/=-]{8,})`),
		pattern("sig key= code= auth=", `(?i)[?&](?:[\w-]*signature|sig|key|code|auth)=([^\s&"'#]+)`),
		pattern(nameHints, `(?i)`+name+`(?:\\?["']?(?: ?= ?|: ?))\\?`+shellWord),
		pattern(nameHints, `(?i)(?:\s--?[\w-]*|\sset\s+\S*)`+name+` +`+shellWord),
		pattern("curl", `\s(?:-[a-zA-Z]*u|--user|--proxy-user)[ =]?["']?[^\s:]*:([^\s"']+)`),
		pattern("mysql mariadb", `\b(?:mysql|mariadb)[^\n;|&]*?\s-p`+shellWord),
		pattern("sshpass login", `\b(?:sshpass|login)\b[^\n;|&]*?\s-p *`+shellWord),
		pattern("redis-cli", `\bredis-cli\b[^\n;|&]*?\s-a +`+shellWord),
	}
})

// Redact replaces what looks like a token, a password or a private key in text.
func Redact(text string) string {
	return redactWhere(text, func(value string) bool { return !isReference(value) })
}

// RedactTokens is Redact for text that a person is asked to approve. It removes only long words that contain no
// path or shell syntax, so that an agent cannot hide part of a command by making it look like a secret.
func RedactTokens(text string) string {
	return redactWhere(text, func(value string) bool {
		value = strings.Trim(value, `"'`)
		return len(value) >= 16 && !strings.ContainsFunc(value, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-+=.", r)
		})
	})
}

// RedactPasswords removes only the passwords of URLs and database connections, where they are plain words.
func RedactPasswords(text string) string {
	if !strings.Contains(text, "://") && !strings.Contains(strings.ToLower(text), "password=") {
		return text
	}
	return connectionPassword().ReplaceAllString(text, "${1}${3}"+redacted+"${2}${4}")
}

var connectionPassword = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(://[\w.%-]*:)[\w.%+=!*~^#,-]+(@)|(\b(?:PGPASSWORD|[Pp]assword)=)[\w.%+=!*~^#,@-]+([\s;&'"]|$)`)
})

func redactWhere(text string, hide func(value string) bool) string {
	lower := strings.ToLower(text)
	for _, pattern := range secretPatterns() {
		if !slices.ContainsFunc(pattern.hints, func(hint string) bool { return strings.Contains(lower, hint) }) {
			continue
		}
		var out strings.Builder
		done := 0
		for _, at := range pattern.regexp().FindAllStringSubmatchIndex(text, -1) {
			if hide(text[at[2]:at[3]]) {
				out.WriteString(text[done:at[2]] + redacted)
				done = at[3]
			}
		}
		text = out.String() + text[done:]
	}
	return text
}

// isReference reports whether a value is just the name of a variable, such as "$TOKEN".
func isReference(value string) bool {
	name, ok := strings.CutPrefix(strings.Trim(value, `"`), "$")
	return ok && strings.Trim(name, "{}_ABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
}

// scrub redacts text and clips it to about limit bytes.
func scrub(text string, limit int) string {
	return display.Clip(Redact(display.Clip(text, limit+3*margin)), limit)
}

// scrubArgs redacts and clips a tool's arguments. If they are too large, or are not JSON, the result is a JSON
// string that holds their start and end.
func scrubArgs(args json.RawMessage) json.RawMessage {
	if len(args) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(args))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) == nil {
		if args, _ = json.Marshal(scrubValue(value)); len(args) <= textLimit {
			return args
		}
	}
	args, _ = json.Marshal(scrub(string(args), textLimit))
	return args
}

// scrubValue redacts a decoded JSON value, including the whole value of any key that names a secret.
func scrubValue(value any) any {
	switch value := value.(type) {
	case string:
		return scrub(value, valueLimit)
	case []any:
		for i, item := range value {
			value[i] = scrubValue(item)
		}
	case map[string]any:
		clean := make(map[string]any, len(value))
		for name, item := range value {
			if probe := name + ": x"; Redact(probe) != probe {
				item = redacted
			}
			clean[Redact(name)] = scrubValue(item)
		}
		return clean
	}
	return value
}
