package wellknown

import (
	"slices"
	"strings"
)

var (
	// SecretWords mark a name as that of a secret, even at the end of a longer word.
	SecretWords = []string{"TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS", "APIKEY", "PGPASSWORD"}
	// ShortSecretWords mark one only as words of their own: MY_KEY, but not MONKEY.
	ShortSecretWords = []string{"PASS", "KEY", "PAT", "DSN"}

	// A name that ends in one of these tells where a secret is, not what it is.
	pointerWords = []string{"FILE", "PATH", "DIR", "NAME", "ID", "URL", "TYPE", "HELPER", "LIMIT", "COUNT", "TTL"}

	// TypicalSecretVariables stand in for the variables that an agent's shell has and guard's process lacks.
	TypicalSecretVariables = []string{
		"API_KEY", "API_TOKEN", "SECRET_KEY", "PASSWORD", "DB_PASSWORD", "DATABASE_URL", "PRIVATE_KEY", "CREDENTIALS",
		"AUTH_TOKEN", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "GITHUB_TOKEN", "GH_TOKEN", "NPM_TOKEN",
		"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "STRIPE_SECRET_KEY",
	}
)

// IsSecretVariable reports whether an environment variable of this name holds a credential.
func IsSecretVariable(name string) bool {
	if name == "DATABASE_URL" {
		return true
	}
	words := strings.Split(name, "_")
	hasSecretWord := slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains(SecretWords, word) || slices.Contains(ShortSecretWords, word)
	})
	return hasSecretWord && !slices.Contains(pointerWords, words[len(words)-1]) && !isHarmlessKey(name)
}

// isHarmlessKey picks out public keys, and keys in the sense of a lookup.
func isHarmlessKey(name string) bool {
	return strings.Contains(name, "PUBLIC") || strings.HasPrefix(name, "GIT_CONFIG_KEY_") ||
		strings.HasSuffix(name, "CACHE_KEY") || strings.HasSuffix(name, "SORT_KEY")
}
