package workspace

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/progent-guard/guard/guard/internal/system"
)

const (
	queryTimeout = 5 * time.Second
	// workTimeout is for a Runner: packing and unpacking a large history is slow.
	workTimeout = 5 * time.Minute
)

type answer struct {
	out string
	err error
}

// A GitError says that git ran and failed.
type GitError struct {
	Subcommand string
	Stderr     string
	Code       int
}

func (e *GitError) Error() string {
	if e.Stderr == "" {
		return fmt.Sprintf("git %s exited with status %d", e.Subcommand, e.Code)
	}
	return fmt.Sprintf("git %s: %s", e.Subcommand, e.Stderr)
}

// ExitCode returns git's exit status.
func (e *GitError) ExitCode() int { return e.Code }

// GitSaidNo reports whether git exited with status 1, which is how a query says that nothing matches.
func GitSaidNo(err error) bool {
	failed, ok := errors.AsType[*GitError](err)
	return ok && failed.Code == 1
}

// Git implements [shellparse.World]. It runs only subcommands that are known to be read-only, since any other
// might be an alias. Results are cached.
func (w *Workspace) Git(dir string, args ...string) (string, error) {
	return w.query(dir, nil, args)
}

func (w *Workspace) query(dir string, env, args []string) (string, error) {
	if len(args) == 0 {
		return "", errors.New("git query without a subcommand")
	}
	flags, filters, ok := queryTraits(args)
	if !ok {
		return "", fmt.Errorf("git %s is not a known query", args[0])
	}
	key := strings.Join(slices.Concat([]string{dir}, env, args), "\x00")
	got, known := w.answers[key]
	if !known {
		runner := Runner{ws: w, dir: dir, env: env, timeout: queryTimeout}
		got.out, got.err = runner.run(slices.Concat(args[:1], flags, args[1:]), filters)
		w.answers[key] = got
	}
	return got.out, got.err
}

// queryTraits reports whether args are a read-only query. If so, it returns the flags that keep the query from
// running configured programs, and whether the query reads files through filters.
func queryTraits(args []string) (flags []string, filters, ok bool) {
	options := args[1:]
	if end := slices.Index(options, "--"); end >= 0 {
		options = options[:end]
	}
	switch args[0] {
	case "status":
		return []string{"--no-renames", "--ignore-submodules=dirty"}, true, true
	case "diff", "diff-files", "diff-index":
		flags = []string{"--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty"}
		return flags, !slices.Contains(options, "--cached"), true
	case "diff-tree", "log", "show":
		return []string{"--no-ext-diff", "--no-textconv"}, false, true
	case "grep":
		opens := func(option string) bool { return strings.HasPrefix(option, "-O") || strings.HasPrefix(option, "--op") }
		return []string{"--no-textconv"}, false, !slices.ContainsFunc(options, opens)
	case "ls-files":
		return nil, slices.ContainsFunc(options, mayMeanModified), true
	case "clean":
		return []string{"--dry-run"}, false, !slices.ContainsFunc(options, hasPrefix("--no-d"))
	case "cat-file":
		converts := slices.ContainsFunc(options, hasPrefix("--te")) || slices.ContainsFunc(options, hasPrefix("--fi"))
		return nil, false, !converts
	case "stash", "worktree":
		return nil, false, len(options) > 0 && options[0] == "list"
	case "remote":
		return nil, false, len(options) == 0 || options[0] == "get-url"
	case "check-attr", "check-ignore", "check-ref-format", "cherry", "config", "for-each-ref", "ls-tree",
		"merge-base", "name-rev", "rev-list", "rev-parse", "show-ref", "symbolic-ref", "version":
		return nil, false, true
	}
	return nil, false, false
}

func hasPrefix(prefix string) func(string) bool {
	return func(s string) bool { return strings.HasPrefix(s, prefix) }
}

// mayMeanModified reports whether an option of ls-files could be -m or --modified.
func mayMeanModified(option string) bool {
	if strings.HasPrefix(option, "--") {
		return strings.HasPrefix(option, "--m")
	}
	return strings.HasPrefix(option, "-") && strings.Contains(option, "m")
}

// A Runner runs git's plumbing commands in one folder, without hooks or other configured programs. The commands
// may write, and their results are not cached. Each With method returns a changed copy.
type Runner struct {
	ws      *Workspace
	dir     string
	timeout time.Duration
	// deadline, if set, also ends each run.
	deadline time.Time
	env      []string
	stdin    io.Reader
	stdout   io.Writer
}

// GitIn returns a Runner for a folder.
func (w *Workspace) GitIn(dir string) Runner { return Runner{ws: w, dir: dir, timeout: workTimeout} }

// WithEnv adds to git's environment.
func (r Runner) WithEnv(env ...string) Runner {
	r.env = slices.Concat(r.env, env)
	return r
}

// WithTimeout sets how long each command may take.
func (r Runner) WithTimeout(timeout time.Duration) Runner {
	r.timeout = timeout
	return r
}

// WithDeadline makes all runs end by one time.
func (r Runner) WithDeadline(deadline time.Time) Runner {
	r.deadline = deadline
	return r
}

// WithAlternates has git also look for objects in these folders.
func (r Runner) WithAlternates(dirs ...string) Runner {
	var quoted []string
	for _, dir := range dirs {
		// git splits the variable at colons or semicolons, unless they are quoted.
		quoted = append(quoted, `"`+strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(dir)+`"`)
	}
	return r.WithEnv("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + strings.Join(quoted, string(filepath.ListSeparator)))
}

// WithInput sets git's input.
func (r Runner) WithInput(stdin io.Reader) Runner {
	r.stdin = stdin
	return r
}

// WithLines gives git one line of input for each item.
func (r Runner) WithLines(items ...string) Runner {
	return r.WithInput(strings.NewReader(strings.Join(items, "\n") + "\n"))
}

// WithOutput sends git's output to a writer.
func (r Runner) WithOutput(stdout io.Writer) Runner {
	r.stdout = stdout
	return r
}

// Run runs git, and returns its output unless that goes to a writer.
func (r Runner) Run(args ...string) (string, error) {
	filters := slices.Contains([]string{"add", "checkout-index", "update-index"}, args[0])
	return r.run(args, filters, "-c", "core.hooksPath=/dev/null")
}

// run starts git with extra settings. filters says that the subcommand could run clean or smudge filters, which
// are then turned off.
func (r Runner) run(args []string, filters bool, settings ...string) (string, error) {
	subcommand := args[0]
	if subcommand != "config" { // git config runs no programs, and must show the user's own values
		settings = append(settings,
			"-c", "core.fsmonitor=", "-c", "log.showSignature=false", "-c", "diff.autoRefreshIndex=false")
	}
	if filters {
		off, err := r.filtersOff()
		if err != nil {
			return "", err
		}
		settings = append(settings, off...)
	}
	if !r.deadline.IsZero() {
		r.timeout = min(r.timeout, time.Until(r.deadline).Round(time.Millisecond))
	}
	ctx, cancel := context.WithTimeout(r.ws.ctx, r.timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", slices.Concat([]string{"-C", r.dir, "--no-pager"}, settings, args)...)
	var stdout, stderr bytes.Buffer
	cmd.Env = append(r.ws.gitEnviron(), r.env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = r.stdin, cmp.Or[io.Writer](r.stdout, &stdout), &stderr
	cmd.WaitDelay = time.Second
	err := cmd.Run()
	if err != nil && ctx.Err() != nil {
		return "", fmt.Errorf("git %s gave no answer within %s", subcommand, r.timeout)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		err = &GitError{Subcommand: subcommand, Stderr: strings.TrimSpace(stderr.String()), Code: exit.ExitCode()}
	}
	return stdout.String(), err
}

// filtersOff returns the options that disable every configured filter.
func (r Runner) filtersOff() ([]string, error) {
	// Of the runner's variables, these choose the repository and so its settings.
	env := slices.DeleteFunc(slices.Clone(r.env), func(pair string) bool {
		return !strings.HasPrefix(pair, "GIT_DIR=") && !strings.HasPrefix(pair, "GIT_COMMON_DIR=")
	})
	keys, err := r.ws.filterSettings(r.dir, env)
	if err != nil {
		return nil, err
	}
	var options []string
	for _, key := range keys {
		if strings.Contains(key, "=") {
			return nil, fmt.Errorf("cannot turn off the git setting %q", key)
		}
		filter := key[:strings.LastIndexByte(key, '.')]
		for _, setting := range []string{".clean=", ".smudge=", ".process=", ".required=false"} {
			options = append(options, "-c", filter+setting)
		}
	}
	return options, nil
}

// gitEnviron drops the variables that point git at another repository or program.
func (w *Workspace) gitEnviron() []string {
	env := slices.DeleteFunc(slices.Clone(w.environ), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		switch name = system.VariableName(name); name {
		case "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM":
			return false
		default:
			return strings.HasPrefix(name, "GIT_")
		}
	})
	return append(env,
		"GIT_OPTIONAL_LOCKS=0", "GIT_ALLOW_PROTOCOL=", "GIT_NO_LAZY_FETCH=1", "GIT_TERMINAL_PROMPT=0", "LC_ALL=C")
}

// Records splits the output of a git command that was given -z.
func Records(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}
