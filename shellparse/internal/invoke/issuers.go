package invoke

import (
	"slices"
	"strings"

	"github.com/progent-guard/guard/shellparse/internal/address"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/match"
	"github.com/progent-guard/guard/shellparse/internal/process"
	"github.com/progent-guard/guard/shellparse/internal/programs"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// issuers has the commands that print a token, each with the hosts that the token is for.
var issuers = [...][2]string{
	{"gh auth token", "api.github.com|uploads.github.com|raw.githubusercontent.com|github.com|ghcr.io"},
	{"gcloud auth print-access-token|gcloud auth application-default print-access-token", "*.googleapis.com"},
	{"az account get-access-token *", "management.azure.com|graph.microsoft.com|dev.azure.com"},
}

// signsInAtIssuer reports an Authorization header whose token goes only to the service that issued it, and is not
// shown. Where the header's own substitution prints the token, that is then no disclosure.
func signsInAtIssuer(c *Call, header process.Word) bool {
	if value.Known(header.Text) || c.Args.Handler != "curl" || !match.Any("Authorization:*", header.Text) ||
		!slices.Contains(c.Args.Values("--header"), header.Text) || slices.ContainsFunc(c.Args.Flags, mayRevealHeader) {
		return false
	}
	if at := slices.Index(c.Proc.Log.All(), c.run.effect); at > 0 {
		last := c.Proc.Log.All()[at-1]
		if strings.Contains(header.Written, "$("+last.Source+")") && strings.Count(c.Proc.Source, last.Source) == 1 && goesToIssuer(c, last.Source) {
			last.Does.Remove(effect.PrintSecret)
		}
	}
	return !slices.ContainsFunc(c.Values.Summary(header.Text).Taints, func(t value.Taint) bool {
		return t.Kind != value.DeferredOutput || !goesToIssuer(c, t.Name)
	})
}

func mayRevealHeader(f programs.Flag) bool {
	return !f.Described || f.Is("--verbose", "--trace", "--trace-ascii", "--libcurl", "--config", "--proxy", "--socks5",
		"--socks5-hostname", "--resolve", "--connect-to", "--unix-socket", "--insecure")
}

// goesToIssuer reports whether all of a call's addresses are those that a command's token is for.
func goesToIssuer(c *Call, command string) bool {
	at := slices.IndexFunc(issuers[:], func(issuer [2]string) bool { return match.Any(issuer[0], command) })
	return at >= 0 && !slices.ContainsFunc(c.Args.Arguments(), func(arg programs.Arg) bool {
		return arg.Role == programs.URL && (!strings.HasPrefix(arg.Text, "https://") || !match.Any(issuers[at][1], address.Host(arg.Text)))
	})
}
