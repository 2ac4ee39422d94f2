// Package ticket hands a line that a hook has admitted to the guard that will run it in the sandbox.
//
// The second guard must not judge the line again, or it would ask, save and log twice. So the hook stores
// a single-use [Ticket] in the state folder, where no confined command can write, and rewrites the line as
//
//	guard --sandbox --ticket ID -c LINE
//
// A line that runs in stages is taken apart by [Steps], and gets a ticket for each [Stage].
package ticket

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"mvdan.cc/sh/v3/syntax"

	"github.com/progent-guard/guard/guard/internal/sandbox"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/shellparse"
)

// A Ticket permits one run of one line, within the limits of its request.
type Ticket struct {
	sandbox.Request
	// Digest stands for the line, which may hold secrets.
	Digest string `json:"line"`
	// Shell is the dialect in which the line was judged, if that is not Bash.
	Shell shellparse.Dialect `json:"shell,omitempty"`
	// KeepsDir is set if the agent's shell is to follow the line's `cd`.
	KeepsDir bool      `json:"keeps_dir,omitempty"`
	Issued   time.Time `json:"issued"`
	path     string
}

// lifetime leaves the agent's user time to answer its prompt.
const lifetime = 12 * time.Hour

// ErrInvalid reports that there is no unused ticket for a line.
var ErrInvalid = errors.New(
	"the ticket is spent, or was not issued for this line; run the line itself, without guard around it")

func recordAt(path string) state.Record[Ticket] {
	return state.Record[Ticket]{Path: path + ".json", Version: 1, NoSync: true}
}

// A Stage is a part of a line that runs in a sandbox of its own.
type Stage struct {
	// Operator, Text and Dir are as in a [Step]. A stage with a Dir is left to the agent's shell.
	Operator, Text, Dir string
	Line                sandbox.Line
}

// Wrap issues a ticket, and returns the line that an agent is to run in place of the admitted one.
// The caller sets the ticket's Request and Shell, and KeepsDir if the agent's shell keeps its working directory.
// If there are stages, each gets a ticket.
func Wrap(stateDir, guard string, ticket Ticket, line string, stages ...Stage) (string, error) {
	wrapped := deadCode(line, ticket.Shell)
	if len(stages) == 0 {
		command, err := issue(stateDir, guard, ticket, line)
		return wrapped + command, err
	}
	for i, stage := range stages {
		if i > 0 {
			wrapped += " " + stage.Operator + " "
		}
		if stage.Dir != "" {
			wrapped += "cd " + stage.Dir
			continue
		}
		ticket.Line = stage.Line
		text, status := stage.Text, ""
		if strings.Contains(text, "$?") {
			text, status = "(exit $GUARD_STATUS); "+text, "GUARD_STATUS=$? "
		}
		command, err := issue(stateDir, guard, ticket, text)
		if err != nil {
			return "", err
		}
		command = status + command
		if ticket.KeepsDir && mayChangeDir(stage.Text, ticket.Shell) {
			command = "{ " + command + "; }"
		}
		wrapped += command
	}
	return wrapped, nil
}

// issue stores a ticket, and returns the command that redeems it.
func issue(stateDir, guard string, ticket Ticket, line string) (string, error) {
	id := strings.ToLower(rand.Text()[:12])
	ticket.Digest, ticket.KeepsDir, ticket.Issued = state.Key(line), ticket.KeepsDir && mayChangeDir(line, ticket.Shell), time.Now()
	path := filepath.Join(stateDir, "tickets", id)
	if err := recordAt(path).Update(func(t *Ticket) error { *t = ticket; return nil }); err != nil {
		return "", fmt.Errorf("cannot hand the command to the sandbox: %w", err)
	}
	removeExpired(filepath.Dir(path))
	wrapped := shellparse.Quote([]string{guard, "--sandbox", "--ticket", id, "-c", line})
	if ticket.KeepsDir {
		wrapped += "; " + shellparse.Quote([]string{".", path + ".sh"})
	}
	return wrapped, nil
}

// Replace returns a line that runs argv, and in which an agent's own permission rules still find the admitted line.
func Replace(line string, shell shellparse.Dialect, argv []string) string {
	return deadCode(line, shell) + shellparse.Quote(argv)
}

// removeExpired checks a limited number of files. That is enough, since each ticket adds at most two.
func removeExpired(dir string) {
	folder, err := os.Open(dir)
	if err != nil {
		return
	}
	defer folder.Close()
	entries, _ := folder.ReadDir(64)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > lifetime && entry.Name() != ".lock" {
			os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// Redeem returns the ticket for a line, and spends it.
func Redeem(stateDir, id, line string) (Ticket, error) {
	if !filepath.IsLocal(id) {
		return Ticket{}, ErrInvalid
	}
	path := filepath.Join(stateDir, "tickets", id)
	record := recordAt(path)
	ticket, err := record.Read()
	if err != nil {
		return Ticket{}, err
	}
	if ticket.Digest != state.Key(line) || time.Since(ticket.Issued) > lifetime {
		return Ticket{}, ErrInvalid
	}
	if err := os.Remove(record.Path); errors.Is(err, os.ErrNotExist) {
		return Ticket{}, ErrInvalid
	} else if err != nil {
		return Ticket{}, fmt.Errorf(
			"cannot spend the ticket, as in an agent's own sandbox; use that or guard's, not both: %w", err)
	}
	ticket.path = path
	return ticket, nil
}

// FollowDir returns a line that also reports its final working directory. Call the returned function
// after the line has run. It writes the script that the agent's shell sources to change to that
// directory and to take on the line's exit status.
func (t Ticket) FollowDir(line string) (string, func(status int) error, error) {
	report, err := system.CreateUnnamed("")
	if err != nil {
		return "", nil, err
	}
	defer report.Close()
	// The command inherits this descriptor. Its number is above those that scripts use.
	fd, err := system.Inheritable(report, 200)
	if err != nil {
		return "", nil, err
	}
	finish := func(status int) error {
		dir, err := io.ReadAll(io.NewSectionReader(os.NewFile(uintptr(fd), "dir"), 0, 4096))
		script := shellparse.Quote([]string{"command", "rm", "-f", "--", t.path + ".sh"}) + "\n"
		// The confined command wrote this, so it must be quoted.
		if to := strings.TrimSuffix(string(dir), "\n"); filepath.IsAbs(to) && !strings.Contains(to, "\x00") {
			script += "cd -- '" + strings.ReplaceAll(to, "'", `'\''`) + "'\n"
		}
		return errors.Join(err, os.WriteFile(t.path+".sh", []byte(script+"return "+strconv.Itoa(status)+"\n"), 0o600))
	}
	return fmt.Sprintf("trap 'builtin pwd 2>/dev/null >&%d' EXIT; %s", fd, line), finish, nil
}

// deadCode returns the line inside an `if false` branch. An agent checks the rewritten line against
// its own permission rules, which must still see the original commands.
func deadCode(line string, shell shellparse.Dialect) string {
	wrap := func(body string) string { return "if false; then\n" + body + "\n\nfi; " }
	// A line without these words cannot end the branch, however a shell parses it.
	joined := strings.ReplaceAll(line, "\\\n", "")
	words := strings.FieldsFunc(joined, func(r rune) bool { return !unicode.IsLetter(r) })
	closes := slices.Contains(words, "fi") || slices.Contains(words, "else") || slices.Contains(words, "elif")
	if file, err := parse(line, shell); err == nil && len(file.Stmts) > 0 && !closes {
		shown, ok := quotePatterns(line, file)
		if _, err := parse(wrap(shown), shell); err == nil && ok {
			return wrap(shown)
		}
	}
	// Otherwise list only the simple commands. The agent's deny rules still match them, and the made-up
	// first command keeps its allow rules from approving the line.
	outline := []string{"outline-of-the-line"}
	walkCalls(line, shell, true, func(call *syntax.CallExpr) {
		argv := make([]string, len(call.Args))
		for i, word := range call.Args {
			if argv[i] = word.Lit(); argv[i] == "" {
				argv[i] = "_"
			}
		}
		outline = append(outline, shellparse.Quote(argv))
	})
	return wrap(strings.Join(outline, "\n"))
}

// quotePatterns quotes the extended patterns of a line, such as !(src). A shell parses the whole branch before the
// line could have turned them on. It fails if that would hide a command from the agent's rules.
func quotePatterns(line string, file *syntax.File) (quoted string, ok bool) {
	var patterns []*syntax.ExtGlob
	startsCommand := map[syntax.Pos]bool{}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			startsCommand[node.Pos()] = true
		case *syntax.ExtGlob:
			patterns = append(patterns, node)
		}
		return true
	})
	// From the end, so that the earlier offsets hold.
	slices.SortFunc(patterns, func(a, b *syntax.ExtGlob) int { return cmp.Compare(b.Pos().Offset(), a.Pos().Offset()) })
	for _, pattern := range patterns {
		start, end := pattern.Pos().Offset(), min(pattern.End().Offset(), uint(len(line)))
		// Without the option, !(…) at the start of a command is a subshell.
		if text := line[start:end]; startsCommand[pattern.Pos()] || strings.ContainsAny(text, "`'") || strings.Contains(text, "$(") {
			return "", false
		}
		line = line[:start] + "'" + line[start:end] + "'" + line[end:]
	}
	return line, true
}

// mayChangeDir reports whether a line could run `cd`. Only such a line needs the script of
// [Ticket.FollowDir], which an agent may ask its user about.
func mayChangeDir(line string, shell shellparse.Dialect) (found bool) {
	walkCalls(line, shell, false, func(call *syntax.CallExpr) {
		switch call.Args[0].Lit() {
		case "cd", "pushd", "popd", "builtin", "command", "eval", "source", ".":
			found = true
		}
	})
	return found
}

// walkCalls visits the simple commands of a line, if it parses.
func walkCalls(line string, shell shellparse.Dialect, inSubshells bool, visit func(*syntax.CallExpr)) {
	file, err := parse(line, shell)
	if err != nil {
		return
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CallExpr:
			if len(node.Args) > 0 {
				visit(node)
			}
		case *syntax.Subshell, *syntax.CmdSubst:
			return inSubshells
		}
		return true
	})
}

func parse(line string, shell shellparse.Dialect) (*syntax.File, error) {
	variant := syntax.LangBash
	if shell == shellparse.Zsh {
		variant = syntax.LangZsh
	}
	return syntax.NewParser(syntax.Variant(variant)).Parse(strings.NewReader(line), "")
}
