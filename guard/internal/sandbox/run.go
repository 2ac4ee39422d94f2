package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/progent-guard/guard/guard/internal/launch"
	"github.com/progent-guard/guard/guard/internal/phrase"
)

// markerVariable tells a command that it is confined, and whether it has a network.
const (
	markerVariable           = "GUARD_SANDBOX"
	online, proxied, offline = "online", "proxy", "offline"
)

// Unsupported says why nothing is confined on a system without a back end.
const Unsupported = "guard has no sandbox for " + runtime.GOOS

// ErrUnconfined reports that the command has not run, and that the caller may run it without a sandbox.
var ErrUnconfined = errors.New("not confined")

// Inside reports whether guard is itself running in the sandbox. The variable alone could be forged.
func Inside(backend Backend, stateDir string) bool {
	return backend != nil && os.Getenv(markerVariable) != "" && backend.IsConfined(stateDir)
}

// Run runs a command in the sandbox and waits for it. If it returns an error, nothing has run.
// notify shows a message to the user.
func (s *Sandbox) Run(c Command, notify func(format string, args ...any)) (launch.Status, error) {
	if Inside(s.backend, s.stateDir) {
		if s.Offline && os.Getenv(markerVariable) != offline && !s.BestEffort {
			return launch.Status{}, errors.New("it is confined already, with a network that cannot be turned off from within")
		}
		if s.Network() != nil && os.Getenv(markerVariable) == online && !s.BestEffort {
			return launch.Status{}, errors.New("it is confined already, with a network that cannot be held to host rules from within")
		}
		notify("confined already, so the outer sandbox's limits apply")
		return launch.Status{}, ErrUnconfined
	}
	supervisor := launch.NewSupervisor()
	// A fork is cheapest while no other goroutine runs, so the back end asks for the plan after forking.
	getPlan := sync.OnceValues(func() (*Plan, error) {
		var catching sync.WaitGroup
		catching.Go(supervisor.CatchSignals)
		defer catching.Wait()
		s.makeCaches()
		plan := s.Plan()
		if len(plan.Problems) > 0 && !s.BestEffort {
			return nil, errors.New(plan.Problems[0])
		}
		return plan, nil
	})
	process, err := s.start(c, getPlan)
	if err != nil && s.BestEffort {
		notify("running unconfined (best effort): %v", err)
		return launch.Status{}, ErrUnconfined
	} else if err != nil {
		return launch.Status{}, err
	}
	plan, _ := getPlan()
	if missing := slices.Concat(process.Missing, plan.Problems); len(missing) > 0 {
		notify("only partly confined (best effort): %s", strings.Join(missing, "; "))
	}
	status := supervisor.Wait(process.PID)
	s.setAside(plan.Watched, notify)
	if code := status.Code(); code != 0 && code != 128+int(syscall.SIGINT) && code != 128+int(syscall.SIGPIPE) {
		notify("this command ran in a sandbox, which may be why it failed; to see the limits: guard explain --sandbox")
	}
	return status, nil
}

func (s *Sandbox) start(c Command, plan func() (*Plan, error)) (Process, error) {
	if s.backend == nil {
		return Process{}, errors.New(Unsupported)
	}
	isMarker := func(entry string) bool { return strings.HasPrefix(entry, markerVariable+"=") }
	c.Env = slices.DeleteFunc(slices.Clone(c.Env), isMarker)
	return s.backend.Start(c, plan, s.BestEffort)
}

// Marker returns the environment entry that tells a command that it is confined. A back end adds
// it only if [Backend.IsConfined] will hold for the command.
func (p *Plan) Marker() string {
	if p.Offline {
		return markerVariable + "=" + offline
	} else if p.Network != nil {
		return markerVariable + "=" + proxied
	}
	return markerVariable + "=" + online
}

// matches returns the existing files that match a watched path, whose last element may be a glob.
func matches(watched string) (paths []string) {
	dir, pattern := filepath.Split(watched)
	if !strings.Contains(pattern, "*") {
		if exists(watched) {
			return []string{watched}
		}
		return nil
	}
	entries, _ := os.ReadDir(dir) // usually the folder does not exist
	for _, entry := range entries {
		if matched, _ := filepath.Match(pattern, entry.Name()); matched {
			paths = append(paths, dir+entry.Name())
		}
	}
	return paths
}

// setAside renames the watched paths that the command has created, so that no program loads them.
func (s *Sandbox) setAside(watched []Region, notify func(format string, args ...any)) {
	for _, w := range created(watched) {
		if !exists(w.Path) {
			continue // a symlink above it has been renamed already
		}
		name := phrase.Path(s.ws, w.Path)
		if w.Rule == policyRule {
			// The user may have written it meanwhile, and a policy can only restrict until it is trusted.
			notify("%s was created while this command ran; the user should read it before trusting it", name)
			continue
		}
		path := firstLink(w.Path)
		aside := fmt.Sprintf("%s.set-aside-%d", path, time.Now().UnixNano())
		if err := os.Rename(path, aside); err != nil {
			notify("%s was created against rule %s, and cannot be set aside: %v", name, w.Rule, err)
		} else {
			notify("%s was created against rule %s, and has been set aside as %s", name, w.Rule, phrase.Path(s.ws, aside))
		}
	}
}

// firstLink returns the first symlink in a path, or else the path itself. The path had none when the
// plan was made, and following one would rename a file of the command's choosing.
func firstLink(path string) string {
	for end := 1; end < len(path); end++ {
		if path[end] != '/' {
			continue
		}
		if info, err := os.Lstat(path[:end]); err == nil && info.Mode()&os.ModeSymlink != 0 {
			return path[:end]
		}
	}
	return path
}

func created(watched []Region) (found []Region) {
	for _, w := range watched {
		for _, path := range matches(w.Path) {
			found = append(found, Region{path, w.Access, w.Rule})
		}
	}
	return found
}
