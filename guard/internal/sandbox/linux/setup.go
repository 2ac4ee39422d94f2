//go:build linux

package linux

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/progent-guard/guard/guard/internal/sandbox"
	"github.com/progent-guard/guard/guard/internal/state"
)

// A step is one instruction from guard to the helper that confines a command.
type step struct {
	op  op
	arg string
}

type op byte

const (
	opWritable op = 'w'
	opReadOnly op = 'r'
	opHide     op = 'h'
	opPin      op = 'p'
	opStub     op = 's'
	opOverlay  op = 'x' // given twice: a file, and then the text to show in it
	opLink     op = 'l' // given twice: a file, and then a symlink to show in its place
	opMounts   op = 'M' // apply the paths as mounts
	opOffline  op = 'N' // use a network namespace
	opKeeper   op = 'K' // make sockets for guard after the command has started
	opSocket   op = 'u' // a Unix socket that stays open
	opLandlock op = 'L'
	opArgument op = 'A'
	opVariable op = 'V'
	opEnd      op = '.'
)

// A setup is the message to the helper. Each step is encoded as its op, its argument and a NUL byte.
type setup []step

func (s setup) encode() (text []byte, err error) {
	for _, one := range append(s, step{op: opEnd}) {
		if strings.Contains(one.arg, "\x00") {
			return nil, errors.New("the command holds a NUL byte")
		}
		text = append(append(append(text, byte(one.op)), one.arg...), 0)
	}
	return text, nil
}

// readSetup may read past the setup, so guard sends nothing more until the helper has answered.
func readSetup(from io.Reader) (s setup, err error) {
	for reader := bufio.NewReader(from); ; {
		field, err := reader.ReadString(0)
		if err != nil {
			return nil, errors.New("the limits arrived incomplete")
		} else if op(field[0]) == opEnd {
			return s, nil
		}
		s = append(s, step{op(field[0]), field[1 : len(field)-1]})
	}
}

func (s setup) args(wanted op) (args []string) {
	for _, one := range s {
		if one.op == wanted {
			args = append(args, one.arg)
		}
	}
	return args
}

func (s setup) has(wanted op) bool { return s.args(wanted) != nil }

// newSetup translates a plan and a command into steps. The first step is the root's region.
func newSetup(p *sandbox.Plan, use features, c sandbox.Command) (s setup) {
	add := func(op op, args ...string) {
		for _, arg := range args {
			s = append(s, step{op, arg})
		}
	}
	regionOps := [...]op{sandbox.Writable: opWritable, sandbox.ReadOnly: opReadOnly, sandbox.Hidden: opHide}
	for _, region := range p.Regions {
		add(regionOps[region.Access], region.Path)
	}
	add(opPin, p.Pinned...)
	add(opStub, p.Stubs...)
	for _, copied := range p.Copies {
		add(opLink, copied.File, copied.Link)
	}
	// If the file is missing there is nothing to mount on, and `git add -A` will fail on a hidden file.
	if own, err := state.ReadFile(p.ExcludeFile); err == nil && !bytes.Contains(own, []byte{0}) {
		add(opOverlay, p.ExcludeFile, string(own)+"\n"+p.Excludes)
	}
	for _, o := range p.Overlays {
		add(opOverlay, o.File, o.Text)
	}
	if n := p.Network; n != nil && use.namespaces {
		c.Env = n.Environ(c.Env)
		add(opOffline, "")
		add(opSocket, n.Sockets...)
		if len(n.ListenPorts) > 0 && c.Attach != nil {
			add(opKeeper, "")
		}
	}
	add(opArgument, c.Argv...)
	add(opVariable, c.Env...)
	if use.namespaces {
		add(opMounts, "")
		add(opVariable, p.Marker())
	}
	if use.landlock {
		add(opLandlock, "")
	}
	if p.Offline {
		add(opOffline, "")
	}
	return s
}
