package sandbox

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/progent-guard/guard/guard/internal/launch"
	"github.com/progent-guard/guard/guard/internal/phrase"
	"github.com/progent-guard/guard/guard/internal/workspace"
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

// A Refusal is the error for a command that can be confined, but would then stop halfway.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// A notifier shows a message to the user.
type notifier = func(format string, args ...any)

// Inside reports whether guard is itself running in the sandbox. The variable alone could be forged.
func Inside(backend Backend, stateDir string) bool {
	return backend != nil && os.Getenv(markerVariable) != "" && backend.IsConfined(stateDir)
}

// Run runs a command in the sandbox and waits for it. If it returns an error, nothing has run.
func (s *Sandbox) Run(c Command, notify notifier) (launch.Status, error) {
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
	c.Prepare = supervisor.CatchSignals
	removeCopies := func() {}
	// The back end asks for the plan, so that its own process can start up meanwhile.
	getPlan := sync.OnceValues(func() (*Plan, error) {
		s.makeCaches()
		s.makeInstallFolders()
		plan := s.Plan()
		if len(plan.Problems) > 0 && !s.BestEffort {
			return nil, errors.New(plan.Problems[0])
		}
		if plan.Refusal != "" {
			return nil, Refusal(plan.Refusal)
		}
		s.copySettings(plan)
		removeCopies = plan.removeCopies
		return plan, nil
	})
	endOrphans := func() {}
	if line := s.request.Line; line.Known && len(line.Checkouts) > 0 {
		c.Env, endOrphans = inForeground(c.Env), adoptOrphans()
	}
	started, readOutput := watchOutput(s.request.ForAgent)
	began := time.Now()
	process, err := s.start(c, getPlan)
	if started(); err != nil {
		removeCopies()
		readOutput()
	}
	if _, refused := errors.AsType[Refusal](err); err != nil && s.BestEffort && !refused {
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
	if len(plan.opened) > 0 {
		endOrphans() // they could change the opened files after the check
	}
	// The output is read last, since a reader that stalls must not hold up the checks. Their messages follow it.
	var notes []string
	note := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	s.tidyUp(plan, note)
	s.takeBackHalfCheckout(plan, began, note)
	for _, note := range append(notes, s.hints(plan, readOutput(), status.Code() != 0)...) {
		notify("%s", note)
	}
	return status, nil
}

// tidyUp takes back what the command could do and must not have. What could mislead git goes first.
func (s *Sandbox) tidyUp(plan *Plan, notify notifier) {
	isGits := func(w Region) bool { return w.Rule == gitRule }
	s.setAside(slices.DeleteFunc(slices.Clone(plan.Watched), func(w Region) bool { return !isGits(w) }), notify)
	s.keepSettings(plan, notify)
	s.setAside(slices.DeleteFunc(slices.Clone(plan.Watched), isGits), notify)
	for _, o := range plan.opened {
		s.closeOpening(o, notify)
	}
}

// inForeground has git do its housekeeping before it ends, and not in a process that guard would kill.
func inForeground(env []string) []string {
	const name = "GIT_CONFIG_PARAMETERS"
	settings := strings.TrimSpace("'gc.autodetach=false' 'maintenance.autodetach=false' " + workspace.Getenv(env, name))
	others := slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	return append(others, name+"="+settings)
}

func (s *Sandbox) start(c Command, plan func() (*Plan, error)) (Process, error) {
	if s.backend == nil {
		return Process{}, errors.New(Unsupported)
	}
	isMarker := func(entry string) bool { return strings.HasPrefix(entry, markerVariable+"=") }
	c.Env = slices.DeleteFunc(slices.Clone(c.Env), isMarker)
	c.OwnNetwork = s.Offline || s.Network() != nil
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

// setAside renames the watched paths that the command has created, so that no program loads them.
func (s *Sandbox) setAside(watched []Region, notify notifier) {
	for _, w := range created(watched) {
		switch {
		case !exists(w.Path): // a symlink above it has been renamed already
		case w.Rule == policyRule:
			// The user may have written it meanwhile, and a policy can only restrict until it is trusted.
			notify("%s was created while this command ran; the user should read it before trusting it", phrase.Path(s.ws, w.Path))
		case !s.isCheckedOut(w.Path):
			s.moveAside(w, "created", notify)
		}
	}
}

// moveAside renames a path that the command has created or changed against a rule.
func (s *Sandbox) moveAside(w Region, verb string, notify notifier) {
	name, path := phrase.Path(s.ws, w.Path), firstLink(w.Path)
	aside := fmt.Sprintf("%s.set-aside-%d", path, time.Now().UnixNano())
	if err := os.Rename(path, aside); err != nil {
		notify("%s was %s against rule %s, and cannot be set aside: %v", name, verb, w.Rule, err)
	} else {
		notify("%s was %s against rule %s, and has been set aside as %s", name, verb, w.Rule, phrase.Path(s.ws, aside))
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
	known := newPresence(os.Lstat)
	for _, w := range watched {
		for _, path := range known.matches(w.Path) {
			found = append(found, Region{path, w.Access, w.Rule})
		}
	}
	return found
}
