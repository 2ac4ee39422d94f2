package credential

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"github.com/progent-guard/guard/internal/wellknown"
)

// IsPlainFile reports whether a file of settings, or of certificates, holds no secret.
func IsPlainFile(content string) bool {
	var document any
	switch trimmed := strings.TrimSpace(content); {
	case strings.HasPrefix(trimmed, "-----BEGIN "):
		return strings.Count(content, "-----BEGIN ") ==
			strings.Count(content, "-----BEGIN CERTIFICATE")+strings.Count(content, "-----BEGIN PUBLIC KEY")
	case strings.HasPrefix(trimmed, "{") && json.Unmarshal([]byte(content), &document) == nil:
		return isPlainJSON("", document)
	}
	return !slices.ContainsFunc(strings.Split(content, "\n"), func(line string) bool { return !IsPlainLine(line) && !IsProse(line) })
}

// isPlainJSON checks a value under a key. A secret's name holds for all that lies under it.
func isPlainJSON(key string, value any) bool {
	switch value := value.(type) {
	case string:
		return isPlainSetting(key, value)
	case []any:
		return !slices.ContainsFunc(value, func(item any) bool { return !isPlainJSON(key, item) })
	case map[string]any:
		for name, item := range value {
			if name == "lineage" { // the random id of a Terraform state
				continue
			}
			if namesSecret(key) {
				name = key
			}
			if !isPlainJSON(name, item) {
				return false
			}
		}
	}
	return true
}

// IsPlainLine reports whether a line of a dotenv, INI, TOML or YAML file holds no secret.
func IsPlainLine(line string) bool {
	line = strings.TrimSpace(line)
	body := strings.TrimLeft(line, "#; \t")
	switch name, separator, value := cutSetting(body); {
	case hasRandomRun(name, 16):
		return false
	case separator == ":" && value == "":
		return !namesSecret(name) // its value follows
	case separator != "":
		return isPlainSetting(name, value)
	}
	isSection := strings.HasPrefix(line, "[") && strings.HasSuffix(line, "]")
	return (body != line || isSection || line == "" || line == "---") && isPlainValue(body)
}

// IsMasked reports whether a setting's value, or the password in it, is gone or replaced with a mask.
func IsMasked(line string) bool {
	_, separator, value := cutSetting(strings.TrimLeft(line, "#; \t"))
	return separator != "" && (isPlaceholder(unquote(value)) || strings.Contains(value, "://")) && IsPlainLine(line)
}

// IsProse reports a line of several words that neither is a setting nor speaks of a secret.
func IsProse(line string) bool {
	return len(strings.Fields(line)) > 1 && !strings.ContainsAny(line, "=:") && isPlainValue(line) &&
		!slices.ContainsFunc(strings.Fields(line), namesSecret)
}

// cutSetting splits NAME=value or NAME: value. The separator is empty for any other line.
func cutSetting(line string) (name, separator, value string) {
	line = strings.TrimPrefix(strings.TrimPrefix(line, "export "), "- ")
	for _, separator := range []string{"=", ": "} {
		name, value, found := strings.Cut(line+" ", separator)
		if name = strings.TrimSpace(name); found && name != "" && !strings.ContainsAny(name, " \t") {
			return name, separator[:1], strings.TrimSpace(value)
		}
	}
	return "", "", ""
}

func unquote(value string) string { return strings.Trim(value, `"'`) }

func isPlainSetting(name, value string) bool {
	switch value = unquote(value); {
	case isPlaceholder(value):
		return true
	case strings.Contains(value, "://"):
		return !containsAny(strings.ToUpper(name), "HOOK SECRET") && isPlainValue(value) &&
			(!namesSecret(name) || strings.HasSuffix(strings.ToUpper(name), "URL"))
	}
	return !namesSecret(name) && isPlainValue(value)
}

func isPlainValue(value string) bool {
	isSecret := func(found string) bool { return !isPlaceholder(unquote(found)) }
	return !hasRandomRun(value, 12) && !hasRandomRun(strings.ReplaceAll(value, "-", ""), 32) && Replace(value, "", isSecret) == value
}

// namesSecret goes further than wellknown.IsSecretVariable: it takes any case, and more words.
func namesSecret(name string) bool {
	var words []string
	for _, word := range wellknown.Words(name) {
		word = strings.ToUpper(word)
		endsIn := func(secret string) bool { return strings.HasSuffix(strings.TrimSuffix(word, "S"), secret) }
		if slices.ContainsFunc(wellknown.SecretWords, endsIn) ||
			wellknown.ListHas("AUTH PWD PW PIN SALT PEPPER SEED MNEMONIC PRIVATE COOKIE KEYS CREDS BEARER", word) {
			word = "SECRET"
		}
		words = append(words, word)
	}
	if len(words) > 1 && wellknown.ListHas("HOST PORT DOMAIN ENABLED PROVIDER MODE EXPIRY TIMEOUT USER", words[len(words)-1]) {
		return false
	}
	return wellknown.IsSecretVariable(strings.Join(words, "_"))
}

// isPlaceholder reports a value that only stands for one: nothing, a switch, a mask or a reference.
func isPlaceholder(value string) bool {
	lower := strings.ToLower(value)
	isMask := !strings.ContainsFunc(lower, func(r rune) bool { return r != 'x' && (unicode.IsLetter(r) || unicode.IsDigit(r)) })
	isEnclosed := func(open, end string) bool { return strings.HasPrefix(value, open) && strings.HasSuffix(value, end) }
	return isMask || !hasRandomRun(value, 12) && (isEnclosed("<", ">") || isEnclosed("{{", "}}") ||
		isEnclosed("${", "}") && !strings.Contains(value, ":-") || strings.HasPrefix(lower, "your") ||
		wellknown.ListHas("true false null changeme change-me change_me todo placeholder redacted hidden masked set",
			strings.Trim(lower, "[]()*")))
}
