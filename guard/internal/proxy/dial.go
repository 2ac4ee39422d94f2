package proxy

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"syscall"
	"time"

	"github.com/progent-guard/guard/internal/wellknown"
)

const (
	dialTimeout = 30 * time.Second
	// lookupTimeout is short, since a network that needs an upstream proxy may have no DNS.
	lookupTimeout = 2 * time.Second
)

func (s *Server) admit(host string, sends bool) error {
	if err := s.Gate.Admit(host, sends); err != nil {
		return refusal{err}
	}
	return nil
}

func (s *Server) admitTarget(to target, sends bool) error {
	if s.isOpenPort(to) {
		return nil
	}
	return s.admit(to.host, sends)
}

func (s *Server) isOpenPort(to target) bool {
	return s.IsOpen != nil && (to.host == "localhost" || to.host == "127.0.0.1" || to.host == "::1") && s.IsOpen(to.port)
}

func (s *Server) admitAddress(host string, address netip.Addr) error {
	if !isInward(address) {
		return nil
	}
	if err := s.Gate.AdmitInward(host, address.Unmap().String()); err != nil {
		return refusal{err}
	}
	return nil
}

// open judges the target of a tunnel, and connects to it.
func (s *Server) open(to target) (net.Conn, error) {
	if err := s.admitTarget(to, false); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), dialTimeout)
	defer cancel()
	return s.dial(ctx, to)
}

// dial connects to an admitted target, through the upstream proxy if there is one.
func (s *Server) dial(ctx context.Context, to target) (net.Conn, error) {
	next, err := s.nextHop("https", to)
	switch {
	case err != nil:
		return nil, err
	case next != nil:
		conn, err := dialThrough(ctx, next, to)
		if err != nil {
			return nil, fmt.Errorf("upstream proxy %s: %w", next.Host, err)
		}
		return conn, nil
	}
	return s.dialDirectly(ctx, to)
}

// dialDirectly looks the host up once, and checks each address just before it connects to it.
func (s *Server) dialDirectly(ctx context.Context, to target) (net.Conn, error) {
	dialer := net.Dialer{Timeout: dialTimeout, Control: func(_, address string, _ syscall.RawConn) error {
		resolved, err := netip.ParseAddrPort(address)
		if err != nil || resolved.Addr().IsLoopback() && s.isOpenPort(to) {
			return err
		}
		return s.admitAddress(to.host, resolved.Addr())
	}}
	return dialer.DialContext(ctx, "tcp", to.String())
}

// nextHop returns the upstream proxy for a target, or nil. That proxy gets the name, and looks it up itself.
// So all that can be checked here is what this machine knows of the name.
func (s *Server) nextHop(scheme string, to target) (*url.URL, error) {
	if wellknown.IsLoopback(to.host) {
		return nil, nil // a name such as app.localhost, which DNS may not know, would lead to that proxy's own machine
	}
	next, err := s.Upstream(&http.Request{URL: &url.URL{Scheme: scheme, Host: to.String()}})
	if next == nil || err != nil {
		return nil, err
	}
	addresses, known := s.lookedUp.Load(to.host)
	if !known {
		ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
		defer cancel()
		addresses, _ = net.DefaultResolver.LookupNetIP(ctx, "ip", to.host)
		s.lookedUp.Store(to.host, addresses)
	}
	for _, address := range addresses.([]netip.Addr) {
		if err := s.admitAddress(to.host, address); err != nil {
			return nil, err
		}
	}
	return next, nil
}
