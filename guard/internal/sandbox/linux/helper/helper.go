//go:build linux

// Package helper is the process that confines itself, and then replaces itself with the command.
//
// guard starts its own binary under the name [Name], with the descriptor of a socket as the first argument.
// On that socket:
//
//  1. guard sends a [Setup].
//  2. The helper answers at once: with an IPv4 socket for the proxy, if it has a network of its own.
//  3. The helper confines itself. It sends [Ready], or else an error's text and ends.
//  4. It answers requests, until [AskDone] lets the command start. guard may send that before [Ready] has come.
//
// The command waits for all this, so the helper runs from init, before most libraries are initialised.
// Keep this package's imports few.
package helper

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/launch"
)

const (
	// Name is the helper's argv[0].
	Name = "guard-sandbox"
	// IsolateArgument tells the helper ahead of the setup that it will need a network namespace.
	IsolateArgument = "isolate"
	// Ready is the report of success.
	Ready = "\x00"
)

// Capabilities, the network namespace, the filter and Landlock belong to one thread, which must be the one that execs.
// An init function stays on the main thread.
func init() {
	if len(os.Args) > 1 && os.Args[0] == Name {
		os.Exit(run(os.Args[1:]))
	}
}

// run returns only if there is no command to become.
func run(args []string) (status int) {
	if args[0] == keeperArgument {
		answerRequests(os.Stdin)
		return 0
	}
	fd, err := strconv.Atoi(args[0])
	if err != nil {
		return launch.StatusNotRun
	}
	s := enter(os.NewFile(uintptr(fd), "sandbox"), slices.Contains(args, IsolateArgument))
	if !s.has(Argument) {
		return launch.StatusNotRun
	}
	failure, _ := errors.AsType[launch.ExecError](launch.Exec(s.args(Argument), s.args(Variable)))
	fmt.Fprintln(os.Stderr, "guard:", display.Line(failure.Error()))
	return failure.Status()
}

// enter confines this thread as guard says, and closes the channel. It returns nil unless the command may start.
func enter(channel *os.File, isolatesEarly bool) Setup {
	defer channel.Close()
	isolate := sync.OnceValue(isolateNetwork)
	if isolatesEarly {
		_ = isolate() // while guard works out the plan; an error is reported below
	}
	// Nothing before this may depend on the user's ids, which guard maps before it sends the setup.
	s, err := readSetup(channel)
	isolates := s.has(Mounts) && s.has(Offline)
	if isolates {
		err = isolate()
	}
	if isolates && err == nil {
		answer(channel, unix.AF_INET)
	} else {
		reply(channel, 0, nil)
	}
	if err == nil {
		err = confine(s)
	}
	if err != nil {
		fmt.Fprint(channel, err)
		return nil
	}
	fmt.Fprint(channel, Ready)
	if !answerRequests(channel) {
		return nil
	}
	if s.has(Keeper) {
		if err := startKeeper(channel); err != nil {
			fmt.Fprintln(os.Stderr, "guard: cannot share ports with this machine:", err)
		}
	}
	return s
}
