package sandbox

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/progent-guard/guard/guard/internal/launch"
)

// markerVariable tells a command that it is confined, and whether it has a network.
const (
	markerVariable  = "GUARD_SANDBOX"
	online, offline = "online", "offline"
)

const unsupported = "guard has no sandbox for " + runtime.GOOS

// ErrUnconfined reports that the command has not run, and that the caller may run it without a sandbox.
var ErrUnconfined = errors.New("not confined")

// A Notifier shows a message to the user.
type Notifier func(format string, args ...any)

// Inside reports whether guard is itself running in the sandbox. The variable alone could be forged.
func Inside(backend Backend, stateDir string) bool {
	return backend != nil && os.Getenv(markerVariable) != "" && backend.IsConfined(stateDir)
}

// Run runs a command in the sandbox and waits for it. If it returns an error, nothing has run.
func (s *Sandbox) Run(c Command, notify Notifier) (launch.Status, error) {
	if Inside(s.backend, s.stateDir) {
		if s.Offline && os.Getenv(markerVariable) != offline && !s.BestEffort {
			return launch.Status{}, errors.New("it is confined already, with a network that cannot be turned off from within")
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
		return Process{}, errors.New(unsupported)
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
	}
	return markerVariable + "=" + online
}
