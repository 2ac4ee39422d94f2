//go:build linux

package helper

import (
	"bufio"
	"errors"
	"io"
	"strings"
)

// A step is one instruction from guard to the helper that confines a command.
type step struct {
	op  Op
	arg string
}

// An Op says what to do with a step's argument.
type Op byte

// The ops.
const (
	Writable Op = 'w'
	ReadOnly Op = 'r'
	Hide     Op = 'h'
	Pin      Op = 'p'
	Stub     Op = 's'
	Overlay  Op = 'x' // given twice: a file, and then the text to show in it
	Link     Op = 'l' // given twice: a file, and then a symlink to show in its place
	Mounts   Op = 'M' // apply the paths as mounts
	Offline  Op = 'N' // use a network namespace
	Keeper   Op = 'K' // make sockets for guard after the command has started
	Socket   Op = 'u' // a Unix socket that stays open
	Landlock Op = 'L'
	Argument Op = 'A'
	Variable Op = 'V'
	end      Op = '.'
)

// A Setup is the message to the helper. Each step is encoded as its op, its argument and a NUL byte.
type Setup []step

// Add appends a step for each argument.
func (s *Setup) Add(op Op, args ...string) {
	for _, arg := range args {
		*s = append(*s, step{op, arg})
	}
}

// Encode returns the message.
func (s Setup) Encode() (text []byte, err error) {
	for _, one := range append(s, step{op: end}) {
		if strings.Contains(one.arg, "\x00") {
			return nil, errors.New("the command holds a NUL byte")
		}
		text = append(append(append(text, byte(one.op)), one.arg...), 0)
	}
	return text, nil
}

// readSetup may read past the setup, so guard sends nothing more until the helper has answered.
func readSetup(from io.Reader) (s Setup, err error) {
	for reader := bufio.NewReader(from); ; {
		field, err := reader.ReadString(0)
		if err != nil {
			return nil, errors.New("the limits arrived incomplete")
		} else if Op(field[0]) == end {
			return s, nil
		}
		s = append(s, step{Op(field[0]), field[1 : len(field)-1]})
	}
}

func (s Setup) args(wanted Op) (args []string) {
	for _, one := range s {
		if one.op == wanted {
			args = append(args, one.arg)
		}
	}
	return args
}

func (s Setup) has(wanted Op) bool { return s.args(wanted) != nil }
