package proxy

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// A target is a host, in the form that a [Gate] takes, and a port.
type target struct {
	host string
	port uint16
}

func (t target) String() string { return net.JoinHostPort(t.host, strconv.Itoa(int(t.port))) }

func newTarget(host, port string) (target, error) {
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
		return target{}, fmt.Errorf("%q is not a port", port)
	}
	host, err = canonicalHost(host)
	return target{host, uint16(number)}, err
}

// canonicalHost gives each host one spelling. It rejects those that a resolver might read as another host
// than the rules do, such as 0x7f.1 or a name that is not in ASCII.
func canonicalHost(host string) (string, error) {
	name := strings.TrimSuffix(host, ".")
	if address, err := netip.ParseAddr(name); err == nil && address.Zone() == "" {
		return address.Unmap().String(), nil
	}
	isForeign := func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune("-_.", r) }
	labels := strings.Split(strings.ToLower(name), ".")
	last := labels[len(labels)-1]
	isNumber := strings.Trim(last, "0123456789") == "" || strings.HasPrefix(last, "0x") && strings.Trim(last[2:], "0123456789abcdef") == ""
	if len(name) > 253 || strings.ContainsFunc(name, isForeign) || slices.Contains(labels, "") || isNumber {
		return "", fmt.Errorf("%.80q is not a host name or an address in its usual form", host)
	}
	return strings.ToLower(name), nil
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

// notPublic has the ranges that package netip takes for global and not private: "this network", carrier-grade
// NAT, Azure's host agent, protocol assignments, benchmarking, reserved, IPv4-compatible and translated,
// local NAT64, Teredo and site-local.
const notPublic = "0.0.0.0/8 100.64.0.0/10 168.63.129.16/32 192.0.0.0/24 198.18.0.0/15 240.0.0.0/4 " +
	"::/96 ::ffff:0:0:0/96 64:ff9b:1::/48 2001::/32 fec0::/10"

// isInward reports whether an address leads to this machine or its local network.
func isInward(address netip.Addr) bool {
	address = address.Unmap().WithZone("")
	within := func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address) }
	switch bytes := address.AsSlice(); {
	case !address.IsGlobalUnicast() || address.IsPrivate() || slices.ContainsFunc(strings.Fields(notPublic), within):
		return true
	case within("64:ff9b::/96"): // NAT64
		return isInward(netip.AddrFrom4([4]byte(bytes[12:])))
	case within("2002::/16") && isInward(netip.AddrFrom4([4]byte(bytes[2:]))): // 6to4
		return true
	}
	own, err := net.InterfaceAddrs()
	return err != nil || slices.ContainsFunc(own, func(a net.Addr) bool {
		network, ok := a.(*net.IPNet)
		return ok && network.IP.Equal(address.AsSlice())
	})
}
