package confine

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/progent-guard/guard/guard/internal/hostrules"
	"github.com/progent-guard/guard/guard/internal/invocation"
	"github.com/progent-guard/guard/guard/internal/launch"
	"github.com/progent-guard/guard/guard/internal/proxy"
	"github.com/progent-guard/guard/guard/internal/sandbox"
	"github.com/progent-guard/guard/guard/internal/system"
)

// StayCommand is the hidden subcommand that serves what a command has left running in the background.
const StayCommand = "proxy-stay"

// runWithProxy runs a command, and serves its network if the plan puts it behind the proxy.
func runWithProxy(inv *invocation.Context, box *sandbox.Sandbox, gate *hostrules.Gate, c sandbox.Command) (launch.Status, error) {
	stop, handOver := func() {}, func() error { return nil }
	c.Attach = func(network *sandbox.Network, link sandbox.Link) (err error) {
		if len(network.ListenPorts) > 0 {
			handOver = func() error { return leaveBehind(handover{gate.Request, *network}, link, inv.Env) }
		}
		stop, err = hostrules.Serve(gate, network, link, inv.Warn)
		return err
	}
	status, err := box.Run(c, inv.Warn)
	stop()
	gate.Report(inv.Warn)
	if err == nil {
		if err := handOver(); err != nil {
			inv.Warn("what this command left running has no network: %v", err)
		}
	}
	return status, err
}

// A handover is the argument of [StayCommand]. The link is its standard input.
type handover struct {
	Request sandbox.Request
	Network sandbox.Network
}

// leaveBehind starts a detached guard in this one's place, if a process of the command is still running.
func leaveBehind(h handover, link sandbox.Link, env []string) error {
	if !link.IsInUse() {
		return nil
	}
	h.Request.Approved, h.Request.Line = nil, sandbox.Line{}
	argument, err := json.Marshal(h)
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, StayCommand, string(argument))
	cmd.Dir, cmd.Env, cmd.Stdin = "/", env, link.File()
	return system.StartDetached(cmd)
}

var errHidden = errors.New("this subcommand is for guard's own use in the sandbox")

// Stay is [StayCommand]. It returns when the last process of the command has ended.
func Stay(inv *invocation.Context, args []string) error {
	var h handover
	if len(args) != 1 || backend() == nil || json.Unmarshal([]byte(args[0]), &h) != nil || len(h.Request.Dirs) == 0 {
		return errHidden
	}
	stateDir, err := inv.StateDir()
	if err != nil {
		return err
	}
	link := backend().Relink(os.Stdin)
	stop, err := hostrules.Serve(&hostrules.Gate{Request: h.Request, StateDir: stateDir, Env: inv.Env}, &h.Network, link, inv.Warn)
	defer stop()
	for err == nil && link.IsInUse() {
		time.Sleep(time.Second)
	}
	return err
}

// Connect is [sandbox.ConnectCommand]. Its arguments are the proxy's address, a host and a port.
// It refuses where it has a network beyond the loopback, since no rule would see the connection.
func Connect(args []string, in io.Reader, out io.Writer) error {
	addresses, _ := net.InterfaceAddrs()
	leadsOut := func(a net.Addr) bool {
		network, isIP := a.(*net.IPNet)
		return !isIP || !network.IP.IsLoopback()
	}
	if len(args) != 3 || len(addresses) == 0 || slices.ContainsFunc(addresses, leadsOut) {
		return errHidden
	}
	return proxy.Pipe(args[0], args[1], args[2], in, out)
}
