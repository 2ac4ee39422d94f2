//go:build linux

package linux

import (
	"bytes"

	"github.com/progent-guard/guard/guard/internal/sandbox"
	"github.com/progent-guard/guard/guard/internal/sandbox/linux/helper"
	"github.com/progent-guard/guard/guard/internal/state"
)

// newSetup translates a plan and a command into steps. The first step is the root's region.
func newSetup(p *sandbox.Plan, use features, c sandbox.Command) (s helper.Setup) {
	regionOps := [...]helper.Op{sandbox.Writable: helper.Writable, sandbox.ReadOnly: helper.ReadOnly, sandbox.Hidden: helper.Hide}
	for _, region := range p.Regions {
		s.Add(regionOps[region.Access], region.Path)
	}
	s.Add(helper.Pin, p.Pinned...)
	s.Add(helper.Stub, p.Stubs...)
	for _, copied := range p.Copies {
		s.Add(helper.Link, copied.File, copied.Link)
	}
	// If the file is missing there is nothing to mount on, and `git add -A` will fail on a hidden file.
	if own, err := state.ReadFile(p.ExcludeFile); err == nil && !bytes.Contains(own, []byte{0}) {
		s.Add(helper.Overlay, p.ExcludeFile, string(own)+"\n"+p.Excludes)
	}
	for _, o := range p.Overlays {
		s.Add(helper.Overlay, o.File, o.Text)
	}
	if n := p.Network; n != nil && use.namespaces {
		c.Env = n.Environ(c.Env)
		s.Add(helper.Offline, "")
		s.Add(helper.Socket, n.Sockets...)
		if len(n.ListenPorts) > 0 && c.Attach != nil {
			s.Add(helper.Keeper, "")
		}
	}
	s.Add(helper.Argument, c.Argv...)
	s.Add(helper.Variable, c.Env...)
	if use.namespaces {
		s.Add(helper.Mounts, "")
		s.Add(helper.Variable, p.Marker())
	}
	if use.landlock {
		s.Add(helper.Landlock, "")
	}
	if p.Offline {
		s.Add(helper.Offline, "")
	}
	return s
}
