package hostrules

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/progent-guard/guard/guard/internal/proxy"
	"github.com/progent-guard/guard/guard/internal/sandbox"
)

// Serve starts the proxy on a command's loopback, and opens the ports of the plan. The function that it returns
// closes them again, and must be called after an error too.
func Serve(gate *Gate, network *sandbox.Network, link sandbox.Link, notify func(format string, args ...any)) (stop func(), err error) {
	var stops []func()
	stop = func() {
		for _, one := range stops {
			one()
		}
	}
	inside, outside := link.Loopbacks()
	listener, err := inside.Listen(network.Proxy)
	if err != nil {
		return stop, fmt.Errorf("cannot start the proxy: %w", err)
	}
	stops = append(stops, func() { listener.Close() })
	isOpen := func(port uint16) bool {
		open := slices.Contains(network.ConnectPorts, port) || slices.Contains(network.ListenPorts, port)
		if open {
			gate.logPort(port)
		}
		return open
	}
	go (&proxy.Server{Gate: gate, Upstream: proxy.FromEnvironment, IsOpen: isOpen}).Serve(listener)

	for _, port := range network.ConnectPorts {
		closePort, err := proxy.Forward(inside, outside, port, func() { gate.logPort(port) })
		if err != nil {
			return stop, fmt.Errorf("cannot open port %d: %w", port, err)
		}
		stops = append(stops, closePort)
	}
	for _, port := range network.ListenPorts {
		var warning sync.Once
		mirror := &proxy.Mirror{
			Inside: inside, Outside: outside, Port: port, Connected: func() { gate.logPort(port) },
			Failed: func(err error) {
				warning.Do(func() { notify("cannot share port %d with this machine: %v", port, err) })
			},
		}
		mirror.Update()
		ctx, cancel := context.WithCancel(context.Background())
		var running sync.WaitGroup
		running.Go(func() { mirror.Run(ctx) })
		stops = append(stops, cancel, running.Wait)
	}
	return stop, nil
}
