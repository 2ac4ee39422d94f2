package sandbox

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/proxy"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
)

// A Network is the part of a plan that puts the command behind the proxy, on a loopback of its own.
type Network struct {
	rules.Network
	// Proxy is where the proxy listens on that loopback.
	Proxy netip.AddrPort
	// Sockets are the Unix sockets outside writable folders that stay open.
	Sockets []string

	// variables tell programs of the proxy, as NAME=value.
	variables []string
}

// A Link is guard's hold on the network of a command that runs behind the proxy.
type Link interface {
	// Loopbacks returns the command's loopback and the machine's. Once the command has started,
	// the first makes sockets only if the plan has ports to listen on.
	Loopbacks() (inside, outside proxy.Loopback)
	// IsInUse reports whether a process of the command is left, if the plan has ports to listen on.
	IsInUse() bool
	// File is what another guard process needs for [Backend.Relink].
	File() *os.File
}

// firstProxyPort lies above the ports that Linux hands out, and those that servers usually take.
const firstProxyPort = 61080

// Network returns nil unless commands run behind the proxy. Only [Sandbox.Plan] says how programs learn of it.
func (s *Sandbox) Network() *Network {
	n := &Network{Network: s.stack.Network(s.facts)}
	if s.Offline || len(n.Restrictions) == 0 {
		return nil
	}
	port := uint16(firstProxyPort)
	for slices.Contains(n.ConnectPorts, port) || slices.Contains(n.ListenPorts, port) {
		port++
	}
	n.Proxy = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), port)
	return n
}

// planNetwork puts the command behind the proxy if a rule can refuse a host.
func (p *planner) planNetwork() {
	n := p.Network()
	if p.plan.Network = n; n == nil {
		return
	}
	n.variables = proxyVariables(n.Proxy, p.ws.Getenv)
	// The SSH agent, and the daemons that know the users' names.
	for _, socket := range []string{p.ws.Getenv("SSH_AUTH_SOCK"), "/var/lib/sss/pipes/nss", "/run/nslcd/socket", "/run/systemd/userdb"} {
		if filepath.IsAbs(socket) && exists(socket) {
			n.Sockets = append(n.Sockets, workspace.Resolve(socket))
		}
	}
	for _, b := range p.plan.bounds.Paths {
		if b.Type == os.ModeSocket && p.at(b.Path).Access == Writable {
			n.Sockets = append(n.Sockets, b.Path)
		}
	}
	// These look names up or connect for whoever asks. Not every kernel can close Unix sockets as a whole.
	daemons := []string{
		"/var/run/nscd/socket", "/run/systemd/resolve/io.systemd.Resolve", "/run/avahi-daemon/socket", "/run/dbus/system_bus_socket",
		"/run/systemd/private", "/var/run/docker.sock", "/run/podman/podman.sock", "/run/containerd/containerd.sock",
	}
	if dir := p.ws.Getenv("XDG_RUNTIME_DIR"); filepath.IsAbs(dir) {
		daemons = append(daemons, dir+"/bus", dir+"/systemd/private", dir+"/docker.sock", dir+"/podman/podman.sock")
	}
	for _, socket := range slices.DeleteFunc(daemons, func(path string) bool { return !exists(path) }) {
		socket = workspace.Resolve(socket)
		if opened, named := p.regions[socket]; !named || opened.Access != Writable {
			p.narrow(socket, Hidden, n.Restrictions[0])
		}
	}
}

// proxyVariables returns the settings of common clients. All of them reach the command's own loopback directly.
func proxyVariables(address netip.AddrPort, getenv func(string) string) (variables []string) {
	set := func(names, value string) {
		for name := range strings.FieldsSeq(names) {
			variables = append(variables, name+"="+value)
		}
	}
	set("http_proxy HTTP_PROXY https_proxy HTTPS_PROXY ftp_proxy FTP_PROXY all_proxy ALL_PROXY grpc_proxy "+
		"npm_config_proxy npm_config_https_proxy YARN_HTTP_PROXY YARN_HTTPS_PROXY CARGO_HTTP_PROXY PIP_PROXY", "http://"+address.String())
	set("no_proxy NO_PROXY no_grpc_proxy npm_config_noproxy", "localhost,127.0.0.1,::1,0.0.0.0")
	set("RSYNC_PROXY", address.String())
	set("NODE_USE_ENV_PROXY", "1")
	java := fmt.Sprintf("%s -Dhttp.proxyHost=%s -Dhttp.proxyPort=%d -Dhttps.proxyHost=%[2]s -Dhttps.proxyPort=%[3]d"+
		" -Daether.connector.http.useSystemProperties=true", getenv("JAVA_TOOL_OPTIONS"), address.Addr(), address.Port())
	set("JAVA_TOOL_OPTIONS", strings.TrimSpace(java))
	return variables
}

// Environ returns a command's environment with the proxy's variables, in place of any that it has in either case.
func (n *Network) Environ(env []string) []string {
	isReplaced := func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.ContainsFunc(n.variables, func(own string) bool {
			ownName, _, _ := strings.Cut(own, "=")
			return strings.EqualFold(name, ownName)
		})
	}
	return append(slices.DeleteFunc(slices.Clone(env), isReplaced), n.variables...)
}

// DescribeNetwork says what a command can reach.
func (p *Plan) DescribeNetwork() []string {
	n := p.Network
	switch {
	case p.Offline:
		return []string{"off: the command reaches only the servers that it starts itself"}
	case n == nil:
		return []string{"on: no rule can refuse a host, so there is no proxy"}
	}
	lines := []string{"only through guard's proxy, which holds each connection to the host rules (" + display.List(n.Restrictions, 6) + ")"}
	for _, port := range n.ConnectPorts {
		lines = append(lines, fmt.Sprintf("port %d of this machine's loopback can be reached", port))
	}
	for _, port := range n.ListenPorts {
		lines = append(lines, fmt.Sprintf("port %d of this machine's loopback can be served and reached", port))
	}
	return lines
}

// networkGaps is the part of [Sandbox.Gaps] on connections.
func (p *Plan) networkGaps() []string {
	switch {
	case p.Offline:
		return nil
	case p.Network == nil:
		return []string{"built-in and observed host rules, on what the command connects to by itself",
			"what a daemon does for the command, such as Docker's or systemd's"}
	}
	return []string{"what is sent to an allowed host, and the site that an encrypted request names there"}
}
