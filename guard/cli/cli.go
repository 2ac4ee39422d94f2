// Package cli is guard's command line. It parses flags, calls the packages under guard/internal, and
// prints what they return.
//
// commands.go declares every subcommand with its flags, and the other files hold their actions by topic.
// All input and output goes through an app, which only [Main] connects to the process.
package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/urfave/cli/v2"

	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/confine"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/invocation"
	"github.com/progent-guard/guard/guard/internal/launch"
	"github.com/progent-guard/guard/guard/internal/prompt"
	"github.com/progent-guard/guard/guard/internal/sandbox"
	"github.com/progent-guard/guard/guard/internal/session"
)

// An app is one run of the command line. [Main] connects it to the process, and tests to buffers.
//
// Two things still belong to the real process: a command that guard starts, and the terminal at which
// a person answers.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	// inv has the environment, the working directory and the global flags.
	inv *invocation.Context
	// exit ends the process at once. Only a hook that has missed its deadline needs it.
	exit func(status int)

	// args are all the arguments after guard's name.
	args []string
	// ticket and shell are the values of --ticket and --shell.
	ticket, shell string
	// command is the `-c LINE` or `-- ARGV…` of check, explain and lint.
	command []string
}

// warn prints a message on stderr, with control characters escaped. It indents every line but the
// first, so that a line break in a file's name cannot pass for another message of guard's.
func (a *app) warn(format string, args ...any) {
	text := display.Text(fmt.Sprintf(format, args...))
	fmt.Fprintln(a.stderr, "guard:", strings.NewReplacer("\n  ", "\n  ", "\n", "\n  ").Replace(text))
}

func (a *app) print(text string) error {
	_, err := io.WriteString(a.stdout, text)
	return err
}

func (a *app) println(text string) { fmt.Fprintln(a.stdout, text) }

func (a *app) printf(format string, args ...any) { fmt.Fprintf(a.stdout, format, args...) }

// show prints a result as a line of JSON if --json is given, and else as text.
func (a *app) show(c *cli.Context, result any, text string) error {
	if c.Bool("json") {
		return jsonLines(a.stdout).Encode(result)
	}
	a.println(text)
	return nil
}

func jsonLines(out io.Writer) *json.Encoder {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder
}

// requirePerson refuses a command if it was started from an agent's shell.
func (a *app) requirePerson(command string) error {
	if sign := session.AgentShell(a.inv.Getenv); sign != "" {
		a.warn("only a person may run `guard %s`, and this is an agent's shell (%s)\n"+
			"  Ask the user to run it in a terminal of their own.", command, sign)
		return exitRefused
	}
	return nil
}

// logChange adds to the audit log a change that a person has made. Without a state folder there is no log.
func (a *app) logChange(entry audit.Entry) {
	entry.Outcome, entry.ApprovedBy = audit.Recorded, prompt.User()
	if stateDir, err := a.inv.StateDir(); err == nil {
		if err := audit.In(stateDir).Append(entry); err != nil {
			a.warn("cannot write the audit log: %v", err)
		}
	}
}

// An exitStatus, returned as an error, ends guard without a message.
type exitStatus int

const (
	exitNo       exitStatus = 1
	exitOwnError exitStatus = 125
	exitRefused  exitStatus = launch.StatusNotRun
	exitNotFound exitStatus = launch.StatusNotFound
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Main runs guard with the arguments that follow its name, and returns its exit status.
// It does not return if an admitted command replaces the process, or if a hook misses its deadline.
func Main(args []string) int {
	// Most runs end before a garbage collection would be worth its time. After the first, the usual pace holds.
	debug.SetGCPercent(400)
	runtime.AddCleanup(new([16]byte), func(usual int) { debug.SetGCPercent(min(usual, debug.SetGCPercent(usual))) }, 100)
	debug.SetMemoryLimit(200 << 20)
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, exit: os.Exit}
	a.inv = &invocation.Context{Env: os.Environ(), Getwd: sync.OnceValues(os.Getwd), Warn: a.warn}
	return a.run(args)
}

// run is [Main] for an app that is connected already.
func (a *app) run(args []string) (status int) {
	defer func() {
		if cause := recover(); cause != nil {
			a.warn("internal error, and nothing was run: %v\n%s", cause, debug.Stack())
			status = int(exitOwnError)
		}
	}()
	a.args = args
	return a.statusOf(a.dispatch(args))
}

// statusOf returns the exit status for the result of a command, and prints an error that has not been reported.
func (a *app) statusOf(err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	a.warn("%v", err)
	if failure, ok := errors.AsType[launch.ExecError](err); ok {
		return failure.Status()
	}
	switch {
	case errors.Is(err, confine.ErrRefused):
		return int(exitRefused)
	case meantForHook(a.args):
		return int(exitBlock)
	}
	return int(exitOwnError)
}

// dispatch picks the subcommand. It takes out the command to be judged before the flag library sees the
// arguments, since the library would read parts of that as guard's own flags and subcommands.
func (a *app) dispatch(args []string) error {
	args, err := a.takeGlobalFlags(args)
	switch {
	case err != nil:
		return err
	case a.ticket != "":
		return a.runTicket(args)
	case len(args) == 0:
	case startsCommand(args[0]):
		return a.runCommand(args)
	case isHookCall(args):
		return a.hook(args[1:])
	case args[0] == sandbox.ConnectCommand:
		return confine.Connect(args[1:], a.stdin, a.stdout)
	case args[0] == confine.StayCommand:
		return confine.Stay(a.inv, args[1:])
	case strings.HasPrefix(args[0], "-"):
		// Only --help and --version are left. The library would take what follows a -- for a subcommand.
		args = args[:1]
	case a.inv.Sandbox && (args[0] == "mcp" || args[0] == "lint" || args[0] == "install"):
		return fmt.Errorf("--sandbox would confine nothing in guard %s (see guard explain --sandbox)", args[0])
	case args[0] == "check" || args[0] == "explain" || args[0] == "lint":
		args, a.command = cutCommand(args)
	}
	return a.parser().Run(append([]string{"guard"}, args...))
}

func (a *app) takeGlobalFlags(args []string) ([]string, error) {
	for len(args) > 0 {
		switch name, value, joined := strings.Cut(args[0], "="); name {
		case "--policy", "-policy":
			if !joined && len(args) > 1 {
				value, args = args[1], args[1:]
			}
			if value == "" {
				return nil, errors.New("--policy needs a file")
			}
			file, err := a.inv.Abs(value)
			if err != nil {
				return nil, err
			}
			a.inv.PolicyFiles = append(a.inv.PolicyFiles, file)
		case "--shell", "-shell":
			if !joined && len(args) > 1 {
				value, args = args[1], args[1:]
			}
			if a.shell = value; value == "" || strings.HasPrefix(value, "-") {
				return nil, errors.New("--shell needs the name of a shell: " + shellNames)
			}
		case "--sandbox", "-sandbox":
			if joined {
				return nil, errors.New("--sandbox takes no value")
			}
			a.inv.Sandbox = true
		case "--ticket":
			if joined || len(args) < 2 || args[1] == "" || !a.inv.Sandbox {
				return nil, errors.New("--ticket is for the lines that guard's hooks write")
			}
			a.ticket, args = args[1], args[1:]
		default:
			return args, nil
		}
		args = args[1:]
	}
	return args, nil
}
