package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"
)

const (
	queryTimeout = 5 * time.Second
	// workTimeout is for RunGit: packing and unpacking a large history is slow.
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

// Git implements [shellparse.World]. It runs only subcommands that are known to be read-only, since any other
// might be an alias. Results are cached.
func (w *Workspace) Git(dir string, args ...string) (string, error) {
	return w.query(dir, nil, args)
}

func (w *Workspace) query(dir string, env, args []string) (string, error) {
	if len(args) == 0 {
		return "", errors.New("git query without a subcommand")
	}
	key := strings.Join(slices.Concat([]string{dir}, env, args), "\x00")
	got, known := w.answers[key]
	if !known {
		got.out, got.err = w.runQuery(dir, env, args)
		w.answers[key] = got
	}
	return got.out, got.err
}

func (w *Workspace) runQuery(dir string, env, args []string) (string, error) {
	flags, filters, ok := queryTraits(args)
	if !ok {
		return "", fmt.Errorf("git %s is not a known query", args[0])
	}
	call := GitCall{Dir: dir, Env: env, Args: slices.Concat(args[:1], flags, args[1:]), Filters: filters}
	return w.run(call, queryTimeout, nil)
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

// A GitCall is one run of git for [Workspace.RunGit].
type GitCall struct {
	Dir  string
	Args []string
	// Env adds to the environment.
	Env   []string
	Stdin io.Reader
	// Stdout, if set, receives the output. Otherwise the output is returned.
	Stdout io.Writer
	// Filters says that the subcommand could run clean or smudge filters, which are then turned off.
	Filters bool
}

// RunGit runs a plumbing command, which may write, without hooks or other configured programs. Its result is
// not cached.
func (w *Workspace) RunGit(call GitCall) (string, error) {
	return w.run(call, workTimeout, []string{"-c", "core.hooksPath=/dev/null"})
}

func (w *Workspace) run(call GitCall, timeout time.Duration, settings []string) (string, error) {
	subcommand := call.Args[0]
	if subcommand != "config" { // git config runs no programs, and must show the user's own values
		settings = append(settings,
			"-c", "core.fsmonitor=", "-c", "log.showSignature=false", "-c", "diff.autoRefreshIndex=false")
	}
	if call.Filters {
		off, err := w.filtersOff(call.Dir)
		if err != nil {
			return "", err
		}
		settings = append(settings, off...)
	}
	ctx, cancel := context.WithTimeout(w.ctx, timeout)
	defer cancel()
	args := slices.Concat([]string{"-C", call.Dir, "--no-pager"}, settings, call.Args)
	cmd := exec.CommandContext(ctx, "git", args...)
	var stdout, stderr bytes.Buffer
	cmd.Env = append(w.gitEnviron(), call.Env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = call.Stdin, &stdout, &stderr
	if call.Stdout != nil {
		cmd.Stdout = call.Stdout
	}
	cmd.WaitDelay = time.Second
	err := cmd.Run()
	if err != nil && ctx.Err() != nil {
		return "", fmt.Errorf("git %s gave no answer within %s", subcommand, timeout)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		err = &GitError{Subcommand: subcommand, Stderr: strings.TrimSpace(stderr.String()), Code: exit.ExitCode()}
	}
	return stdout.String(), err
}

// filtersOff returns the options that disable every configured filter.
func (w *Workspace) filtersOff(dir string) ([]string, error) {
	out, err := w.Git(dir, "config", "-z", "--name-only", "--get-regexp", `^filter\.`)
	if failed, ok := errors.AsType[*GitError](err); ok && failed.Code == 1 {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var options []string
	for _, key := range Records(out) {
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
		switch name, _, _ := strings.Cut(pair, "="); name {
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
