// Package sandbox has the kernel hold a running command to the policy's path rules.
//
// A [Request] names the policies. A [Plan] is what they mean for the files that exist now: a list of
// writable, read-only and hidden paths. A [Backend] enforces a plan with one system's features; package
// linux is the only one so far. This package is portable, and also does what no kernel can: after the
// command has ended, it renames the protected files that the command created, checks those that git was
// allowed to change, takes back a checkout that stopped halfway,
// keeps the harmless changes to git's settings, and names the limits that the command met.
package sandbox

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/launch"
	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/rules"
)

// A Backend enforces plans with the features of one operating system.
type Backend interface {
	// Check tries a plan without a command. It describes each feature that this machine lacks, and
	// what stays unenforced without it.
	Check(plan *Plan) (missing []string)
	// Start starts a command as a child process, and returns once that is confined. If a feature is
	// missing it fails, unless bestEffort is set. It calls plan as late as it can, and at least once.
	Start(c Command, plan func() (*Plan, error), bestEffort bool) (Process, error)
	// Gaps describes what the back end leaves open even where Check finds nothing missing.
	Gaps(plan *Plan) []string
	// Remedy says how to remove an obstacle that Check or Start has reported, if it knows.
	Remedy(obstacle string) []string
	// IsConfined reports whether the kernel keeps this process from changing guard's state folder.
	IsConfined(stateDir string) bool
	// Relink returns the link whose [Link.File] another guard process has passed on.
	Relink(file *os.File) Link
}

// A Command is a program with its arguments, and its environment.
type Command struct {
	Argv, Env []string
	// Attach serves the network of a command that runs behind the proxy. It is called before the command starts,
	// and confining that may still fail.
	Attach func(*Network, Link) error
	// Prepare is called before the command starts, at a time when the back end would only wait.
	Prepare func()
	// OwnNetwork is set if the plan will be offline or have a proxy, so that a back end can prepare for that.
	OwnNetwork bool
}

// A Process is a confined command that has started.
type Process struct {
	PID int
	// Missing describes the features that a best-effort run does without.
	Missing []string
}

// A Request is all that decides the limits of one command.
type Request struct {
	// Project is a folder of the project, and Dirs are where the command works. It starts in the first.
	Project string   `json:"project"`
	Dirs    []string `json:"dirs"`
	// Session is empty if the session has no id, and goes by its project.
	Session     string   `json:"session,omitempty"`
	PolicyFiles []string `json:"policy_files,omitempty"`
	// Approved are the effects that a person has granted for this run.
	Approved []rules.Approval `json:"approved,omitempty"`
	// Hosts are those that a person has approved for this run.
	Hosts []string `json:"hosts,omitempty"`
	Line  Line     `json:"line_facts,omitzero"`
	// ForAgent is set if an agent reads the output, so that no program depends on how fast it comes.
	ForAgent bool `json:"for_agent,omitempty"`
}

// A Sandbox is a request with its policies loaded.
type Sandbox struct {
	rules.Sandbox
	backend  Backend
	request  Request
	stateDir string
	ws       *workspace.Workspace
	stack    rules.Stack
	facts    rules.Facts
	// trees are the work trees that the command uses. The first is the project.
	trees []*scope.Scope
}

// New loads the policies of a request, for a command with the given environment.
// The back end is nil on a system that has none.
func New(backend Backend, request Request, stateDir string, env []string) (*Sandbox, error) {
	if len(request.Dirs) == 0 {
		return nil, errors.New("the request names no working directory")
	}
	ws := workspace.Open(request.Project, env)
	request.Project = ws.Root // a repository that the command makes further down is no new project
	current, err := session.In(stateDir).Read(cmp.Or(request.Session, ws.Root))
	if err != nil {
		return nil, err
	}
	loader := &scope.Loader{Workspace: ws, StateDir: stateDir, PolicyFiles: request.PolicyFiles}
	opened, err := loader.Open(scope.Request{Dirs: request.Dirs, Session: current.ID, Matched: current.Matched})
	if err != nil {
		return nil, err
	}
	repo := ws.RepoOf(ws.Resolve(request.Dirs[0]))
	if repo != nil && repo.Top != ws.Root && slices.Contains(ws.Worktrees(), repo.Top) {
		opened = opened.InWorkTree(repo.Top)
	}
	// Each writable work tree must be searched for protected files, so only those that the command names are.
	trees := []*scope.Scope{opened}
	for _, top := range ws.Worktrees() {
		if top != opened.Workspace.Root && request.touches(top, opened.Workspace.Root) {
			trees = append(trees, opened.InWorkTree(top))
		}
	}
	return &Sandbox{
		Sandbox: opened.Stack.Sandbox(), backend: backend, request: request, stateDir: stateDir,
		ws: opened.Workspace, stack: opened.Stack, facts: opened.Facts, trees: trees,
	}, nil
}

// Request returns the request, whose Project is the project's root.
func (s *Sandbox) Request() Request { return s.request }

// Workspace returns the project that the command is confined to.
func (s *Sandbox) Workspace() *workspace.Workspace { return s.ws }

func (s *Sandbox) inTrees(path string) bool {
	return slices.ContainsFunc(s.trees, func(tree *scope.Scope) bool { return fspath.Host().Within(path, tree.Workspace.Root) })
}

// makeCaches creates the cache folders that a tool could not create for itself, because their parent
// will be read-only. Errors are ignored: a tool that needs the folder will report it.
func (s *Sandbox) makeCaches() {
	// These tools create the parent of their cache too, on first use.
	tools := map[string]string{".npm": "npm", "go/pkg": "go", ".m2/repository": "mvn"}
	known := newPresence(s.facts.Lstat)
	for _, dir := range s.ws.Folders(rules.Cache) {
		if known.has(dir) {
			continue
		}
		rel, _ := filepath.Rel(s.ws.Home, dir)
		parent := filepath.Dir(dir)
		if rel == ".cache" || parent != s.ws.Home && known.has(parent) || tools[rel] != "" && isInstalled(tools[rel]) {
			_ = os.MkdirAll(dir, 0o700)
			s.ws.Forget()
		}
	}
}

func isInstalled(program string) bool {
	_, err := launch.Find(program)
	return err == nil
}

// Check tries the plan on this machine, without a command. It describes each obstacle to enforcing it.
func (s *Sandbox) Check(plan *Plan) (obstacles []string) {
	switch {
	case s.backend == nil:
		return []string{Unsupported + ", so nothing is enforced"}
	case Inside(s.backend, s.stateDir):
		return nil
	}
	return append(s.backend.Check(plan), plan.Problems...)
}

// Remedies says how to remove the obstacles that Check or Run has reported.
func (s *Sandbox) Remedies(obstacles ...string) []string {
	if s.backend == nil {
		return nil
	}
	return s.backend.Remedy(strings.Join(obstacles, "\n"))
}

// maxNames limits a list of names in a message.
const maxNames = 6

// Gaps lists what the policy says, or one might expect, and the sandbox does not enforce.
func (s *Sandbox) Gaps(plan *Plan) (gaps []string) {
	gaps = append(plan.networkGaps(), "command and tool rules, on what the command starts in turn",
		"secrets known only by name, in dependency folders and outside the project and the top of the home folder",
		"secrets in the environment, in git's history and behind hard links")
	if len(plan.Committed) > 0 {
		gaps = append(gaps, "reading secrets that git holds unchanged: "+s.list(plan.Committed))
	}
	if len(plan.bounds.Partial) > 0 {
		gaps = append(gaps, "new paths and dependency folders, for "+display.List(plan.bounds.Partial, maxNames))
	}
	if len(plan.bounds.Defaults) > 0 {
		gaps = append(gaps, "the default of "+s.list(plan.bounds.Defaults)+", on reading and in temp folders and caches")
	}
	var watched []string
	for _, w := range plan.Watched {
		if w.Rule == policyRule {
			gaps = append(gaps, "creating a policy where there is none, which can only restrict until it is trusted")
		} else {
			watched = append(watched, w.Path)
		}
	}
	if watched != nil {
		slices.Sort(watched)
		gaps = append(gaps, "creating "+s.list(watched)+": these are set aside when the command ends")
	}
	if s.backend != nil {
		gaps = append(gaps, s.backend.Gaps(plan)...)
	}
	return gaps
}
