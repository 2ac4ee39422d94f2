package wellknown

import (
	"net/netip"
	"strings"
)

// IsLoopback reports whether a connection to host stays on this machine. The host has no port and no brackets.
// The unspecified address counts, so do not use this to decide whether it is safe to listen on one.
func IsLoopback(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback() || address.IsUnspecified()
	}
	host = strings.ToLower(host)
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}
