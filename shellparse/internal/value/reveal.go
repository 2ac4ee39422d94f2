package value

import (
	"cmp"
	"strings"

	"github.com/progent-guard/guard/internal/wellknown"
)

// AddressIn returns a confidential variable's text if it may name a target, and "" for a bare secret.
func AddressIn(name, text string) string {
	if wellknown.IsSecretVariable(name) && name != "DATABASE_URL" && !strings.Contains(text, "://") {
		return ""
	}
	return text
}

// Reveal fills in the confidential parts of a value that may name a target. The result may hold a password,
// which the caller must drop.
func (t *Table) Reveal(text string) string {
	return ReplaceUnknown(text, func(placeholder string) string { return cmp.Or(t.First(placeholder).Address, placeholder) })
}
