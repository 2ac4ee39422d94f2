package audit

import (
	"bytes"
	"encoding/json"
	"strings"
	"unicode"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/internal/credential"
	"github.com/progent-guard/guard/internal/lazy"
)

const (
	redacted   = "[redacted]"
	textLimit  = 4 << 10
	valueLimit = 1 << 10
	// margin is how much extra text is searched beyond what is kept, so that clipping cannot hide half a token
	// from the patterns.
	margin = 8 << 10
)

// Redact replaces what looks like a token, a password or a private key in text.
func Redact(text string) string {
	return credential.Replace(text, redacted, func(value string) bool { return !isReference(value) })
}

// RedactTokens is Redact for text that a person is asked to approve. It removes only long words that contain no
// path or shell syntax, so that an agent cannot hide part of a command by making it look like a secret.
func RedactTokens(text string) string {
	return credential.Replace(text, redacted, IsToken)
}

// IsToken reports a value that RedactTokens may remove.
func IsToken(value string) bool {
	value = strings.Trim(value, `"'`)
	return len(value) >= 16 && !strings.ContainsFunc(value, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-+=.", r)
	})
}

// RedactPasswords removes only the passwords of URLs and database connections, where they are plain words.
func RedactPasswords(text string) string {
	if !strings.Contains(text, "://") && !strings.Contains(strings.ToLower(text), "password=") {
		return text
	}
	return connectionPassword.Get().ReplaceAllString(text, "${1}${3}"+redacted+"${2}${4}")
}

var connectionPassword = lazy.Regexp{Expression: `(://[\w.%-]*:)[\w.%+=!*~^#,-]+(@)|(\b(?:PGPASSWORD|[Pp]assword)=)[\w.%+=!*~^#,@-]+([\s;&'"]|$)`}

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
