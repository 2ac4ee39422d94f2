package proxy

import (
	"context"
	"net"
	"net/netip"
	"time"
)

// A Loopback makes TCP sockets in one network namespace.
type Loopback interface {
	Listen(netip.AddrPort) (net.Listener, error)
	Dial(netip.AddrPort) (net.Conn, error)
	// IsTaken reports whether something listens at an address, without connecting to it.
	IsTaken(netip.AddrPort) bool
}

// addresses returns those that "localhost" can mean.
func addresses(port uint16) (v4, v6 netip.AddrPort) {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), port), netip.AddrPortFrom(netip.IPv6Loopback(), port)
}

// Forward listens on a port of one loopback, and joins each client to the same port of another.
// It calls connected for each, and goes on until stop is called.
func Forward(from, to Loopback, port uint16, connected func()) (stop func(), err error) {
	v4, v6 := addresses(port)
	first, err := from.Listen(v4)
	if err != nil {
		return nil, err
	}
	listeners := []net.Listener{first}
	if second, err := from.Listen(v6); err == nil { // the machine may have no IPv6
		listeners = append(listeners, second)
	}
	for _, listener := range listeners {
		go acceptAll(listener, func(client net.Conn) {
			server, err := to.Dial(v4)
			if err != nil {
				server, err = to.Dial(v6)
			}
			if err != nil {
				client.Close()
				return
			}
			connected()
			join(client, server)
		})
	}
	return func() {
		for _, listener := range listeners {
			listener.Close()
		}
	}, nil
}

// mirrorInterval is how soon a [Mirror] notices that a server has started or ended.
const mirrorInterval = 100 * time.Millisecond

// A Mirror makes one port act as if two loopbacks were one: while a server has it on either side, it is
// forwarded from the other. Until then it stays free on both, so that any of several commands can be the server.
type Mirror struct {
	Inside, Outside Loopback
	Port            uint16
	// Connected is called for each connection that leaves the inside, and Failed if the port cannot be forwarded.
	Connected func()
	Failed    func(error)

	// server is the side to which the port is forwarded, or nil.
	server Loopback
	stop   func()
}

// Update starts or stops forwarding, as the servers of this moment call for.
func (m *Mirror) Update() {
	v4, v6 := addresses(m.Port)
	serves := func(side Loopback) bool { return side.IsTaken(v4) || side.IsTaken(v6) }
	if m.server != nil && serves(m.server) {
		return
	}
	m.close()
	from, to, connected := m.Outside, m.Inside, func() {}
	if !serves(m.Inside) {
		if from, to, connected = m.Inside, m.Outside, m.Connected; !serves(m.Outside) {
			return
		}
	}
	var err error
	if m.stop, err = Forward(from, to, m.Port, connected); err != nil {
		m.Failed(err)
		return
	}
	m.server = to
}

// Run keeps the mirror up to date until the context ends, and then frees the port.
func (m *Mirror) Run(ctx context.Context) {
	defer m.close()
	for ticks := time.Tick(mirrorInterval); ; m.Update() {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
	}
}

func (m *Mirror) close() {
	if m.server != nil {
		m.stop()
		m.server = nil
	}
}
