package sandbox

import (
	"slices"

	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/phrase"
)

// Check tries the plan on this machine, without a command. It describes each obstacle to enforcing it.
func (s *Sandbox) Check(plan *Plan) (obstacles []string) {
	switch {
	case s.backend == nil:
		return []string{unsupported + ", so nothing is enforced"}
	case Inside(s.backend, s.stateDir):
		return nil
	}
	return append(s.backend.Check(plan), plan.Problems...)
}

// Gaps lists what the policy says, or one might expect, and the sandbox does not enforce.
func (s *Sandbox) Gaps(plan *Plan) (gaps []string) {
	const maxNames = 6
	paths := func(paths []string) string {
		names := make([]string, len(paths))
		for i, path := range paths {
			names[i] = phrase.Path(s.ws, path)
		}
		return display.List(names, maxNames)
	}
	if !s.Offline {
		hosts := "host rules"
		if len(plan.bounds.Hosts) > 0 {
			hosts += " (" + display.List(plan.bounds.Hosts, maxNames) + ")"
		}
		gaps = append(gaps, hosts+": the network is on, or off as a whole",
			"what a daemon does for the command, such as Docker's or systemd's")
	}
	gaps = append(gaps, "command and tool rules, on what the command starts in turn",
		"secrets known only by name, in dependency folders and outside the project and the top of the home folder",
		"secrets in the environment, in git's history and behind hard links")
	if len(plan.Committed) > 0 {
		gaps = append(gaps, "reading secrets that git holds unchanged: "+paths(plan.Committed))
	}
	if len(plan.bounds.Partial) > 0 {
		gaps = append(gaps, "new paths and dependency folders, for "+display.List(plan.bounds.Partial, maxNames))
	}
	if len(plan.bounds.Defaults) > 0 {
		gaps = append(gaps, "the default of "+paths(plan.bounds.Defaults)+", on reading and in temp folders and caches")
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
		gaps = append(gaps, "creating "+paths(watched)+": these are set aside when the command ends")
	}
	if s.backend != nil {
		gaps = append(gaps, s.backend.Gaps(plan)...)
	}
	return gaps
}
