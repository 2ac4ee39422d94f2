// Package address finds the host in a network address, as command-line programs spell one.
package address

import (
	"net/url"
	"strings"

	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/shellparse/internal/effect"
	"github.com/progent-guard/guard/shellparse/internal/value"
)

// Host returns the host of a URL, or of [user@]host[:port or path], in lower case.
func Host(address string) string {
	if _, rest, ok := strings.Cut(address, "://"); ok {
		address = rest
	}
	if end := strings.IndexAny(address, `/?#\`); end >= 0 {
		address = address[:end]
	}
	address = address[strings.LastIndex(address, "@")+1:]
	if literal, ok := strings.CutPrefix(address, "["); ok {
		address, _, _ = strings.Cut(literal, "]")
	} else {
		address, _, _ = strings.Cut(address, ":")
	}
	if decoded, err := url.PathUnescape(address); err == nil {
		address = decoded
	}
	if !value.Known(address) || address == "" || strings.ContainsAny(address, "{[") {
		return effect.Unknown
	}
	return strings.TrimSuffix(strings.ToLower(address), ".")
}

// SplitRemote takes [user@]host:path or a URL apart, as scp and rsync do. It reports false for a local path.
func SplitRemote(local fspath.Style, operand string) (host, path string, ok bool) {
	if local.OnWindows() && fspath.Windows.IsAbs(operand) {
		return "", "", false
	}
	if _, rest, isURL := strings.Cut(operand, "://"); isURL {
		_, path, _ = strings.Cut(rest, "/")
		return Host(operand), "/" + path, true
	}
	before, path, ok := strings.Cut(operand, ":")
	return Host(before), strings.TrimPrefix(path, ":"), ok && !strings.Contains(before, "/")
}
