package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/invocation"
	"github.com/progent-guard/guard/guard/internal/prompt"
	"github.com/progent-guard/guard/guard/internal/session"
)

// An app is one run of the command line. [Main] connects it to the process, and tests to buffers.
//
// Three things still belong to the real process: a command that guard starts, the terminal at which
// a person answers, and the folder from which a relative file operand is opened.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	// inv has the environment, the working directory and the global flags.
	inv *invocation.Context
	// exit ends the process at once. Only a hook that has missed its deadline needs it.
	exit func(status int)

	// args are all the arguments after guard's name.
	args []string
	// ticket is the value of --ticket.
	ticket string
	// command is the `-c LINE` or `-- ARGV…` of check, explain and lint.
	command []string
}

// warn prints a message on stderr, with control characters escaped. It indents every line but the
// first, so that a line break in a file's name cannot pass for another message of guard's.
func (a *app) warn(format string, args ...any) {
	text := display.Text(fmt.Sprintf(format, args...))
	fmt.Fprintln(a.stderr, "guard:", strings.NewReplacer("\n  ", "\n  ", "\n", "\n  ").Replace(text))
}

func (a *app) println(text string) { fmt.Fprintln(a.stdout, text) }

func (a *app) printf(format string, args ...any) { fmt.Fprintf(a.stdout, format, args...) }

func jsonLines(out io.Writer) *json.Encoder {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder
}

// requirePerson refuses a command if it was started from an agent's shell.
func (a *app) requirePerson(command string) error {
	if marker := session.Agent(a.inv.Getenv); marker != "" {
		a.warn("only a person may run `guard %s`, and this is an agent's shell (%s is set)\n"+
			"  Ask the user to run it in a terminal of their own.", command, marker)
		return exitRefused
	}
	return nil
}

// logChange adds to the audit log a change that a person has made to guard's state.
func (a *app) logChange(stateDir string, entry audit.Entry) {
	entry.Outcome, entry.ApprovedBy = audit.Recorded, prompt.User()
	if err := audit.In(stateDir).Append(entry); err != nil {
		a.warn("cannot write the audit log: %v", err)
	}
}
