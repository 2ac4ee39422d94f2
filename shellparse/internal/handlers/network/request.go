package network

import (
	"regexp"
	"slices"
	"strings"

	"github.com/progent-guard/guard/internal/wellknown"
	"github.com/progent-guard/guard/shellparse/internal/address"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/invoke"
	"github.com/progent-guard/guard/shellparse/internal/match"
)

// checkRequest records an HTTP request that destroys something on another machine, by its method or by what it sends.
func checkRequest(c *invoke.Call, method string, urls []string) {
	isDelete := func(method string) bool { return strings.EqualFold(method, "DELETE") }
	deletes := func(body string) bool { return slices.ContainsFunc(c.Values.Alternatives(body), deletesByMutation) }
	var how string
	switch {
	case slices.ContainsFunc(c.Values.Alternatives(method), isDelete):
		how = "sends DELETE to "
	case slices.ContainsFunc(c.Sent(), deletes):
		how = "sends a GraphQL mutation that deletes to "
	default:
		return
	}
	for _, url := range urls {
		for _, url := range c.Values.Alternatives(url) {
			if host := address.Host(url); !wellknown.IsLoopback(host) {
				c.Does(effect.DestroyCloud, how+host)
			}
		}
	}
}

// deletesByMutation reports whether a body holds a GraphQL mutation with a field that deletes.
func deletesByMutation(body string) bool {
	if !strings.Contains(body, "mutation") {
		return false
	}
	// In JSON, the line breaks of a query are escaped.
	body = strings.NewReplacer(`\n`, " ", `\r`, " ", `\t`, " ").Replace(body)
	starts := regexp.MustCompile(`\bmutation\b\s*\w*\s*(\([^)]*\))?\s*\{`).FindAllStringIndex(body, -1)
	return slices.ContainsFunc(starts, func(at []int) bool {
		return match.Any("*delete*|*destroy*", topFields(body[at[1]:]))
	})
}

// topFields returns a selection set, from after its opening brace, without the arguments and selections of its fields.
func topFields(selection string) string {
	var fields strings.Builder
	depth := 0
	for _, c := range selection {
		switch {
		case c == '{' || c == '(':
			depth++
		case depth == 0 && c == '}':
			return fields.String()
		case c == '}' || c == ')':
			depth--
		case depth == 0:
			fields.WriteRune(c)
		}
	}
	return fields.String()
}
