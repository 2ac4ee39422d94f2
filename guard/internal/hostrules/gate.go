// Package hostrules holds a confined command to the rules on hosts.
//
// A [Gate] answers the proxy's questions. It judges each connection against the policies and the session as
// they are at that moment. The first of each kind then goes through the engine like any other action, which spends
// an approval or issues a code, updates the session and writes the audit log. [Serve] starts the proxy
// and opens the policy's ports.
package hostrules

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"

	"github.com/progent-guard/guard/guard"
	"github.com/progent-guard/guard/guard/internal/approval"
	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/phrase"
	"github.com/progent-guard/guard/guard/internal/sandbox"
	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

const (
	// via names the proxy in the audit log.
	via = "proxy"
	// ruleInward refuses an address that is not public, for a host that no rule names.
	ruleInward = "guard.inward-address"

	// maxNamed limits the refusals that the agent is told of, and so the codes of one command.
	maxNamed = 10
	// maxLogged limits the hosts that one command logs. After that, only a new combination of rules is logged.
	maxLogged = 200
)

// A Gate decides the connections of one command. It implements [proxy.Gate].
type Gate struct {
	Request  sandbox.Request
	StateDir string
	Env      []string

	mutex   sync.Mutex
	project string
	// answers has what the engine said to each kind of connection, and logged the gate's own entries in the log.
	answers map[kind]*answer
	logged  map[string]bool
	// submitted has the signatures of the rulings that have gone to the engine.
	submitted map[string]bool
	// approved has the hosts that a person has agreed to.
	approved []string
	// refusals are those to tell the agent of. more is set if there were others.
	refusals []*answer
	more     bool
}

// Connections of one kind have the same host, and rulings with the same signature.
type kind struct{ host, signature string }

// An answer admits a connection if it has no error.
type answer struct {
	err        error
	code, note string
}

// open loads the policies and the session.
func (g *Gate) open() (*scope.Scope, session.State, error) {
	ws := workspace.Open(g.Request.Project, g.Env)
	if g.project = ws.Root; g.answers == nil {
		g.answers, g.logged, g.submitted = map[kind]*answer{}, map[string]bool{}, map[string]bool{}
		g.approved = slices.Clone(g.Request.Hosts)
	}
	current, err := session.In(g.StateDir).Read(g.session())
	loader := &scope.Loader{Workspace: ws, StateDir: g.StateDir, PolicyFiles: g.Request.PolicyFiles}
	opened, policyErr := loader.Open(scope.Request{Dirs: g.Request.Dirs, Session: current.ID, Matched: current.Matched})
	return opened, current, cmp.Or(err, policyErr)
}

func (g *Gate) session() string { return cmp.Or(g.Request.Session, g.project) }

// effects returns a connection once for each folder in which the command works, since each may have a policy.
func (g *Gate) effects(host string, sends bool) (effects []shellparse.Effect) {
	for _, dir := range g.Request.Dirs {
		effects = append(effects, shellparse.Effect{Kind: shellparse.Connect, Host: host, Sends: sends, Dir: dir, Source: describe(host)})
	}
	return effects
}

func describe(host string) string { return "a connection to " + host }

// A ruling is what the policies and the session say of a connection at this moment.
type ruling struct {
	rules.Result
	effects []shellparse.Effect
	// signature is the same for connections that have met the same rules with the same result.
	signature string
	// wakes is set if the connection would wake a rule's `after`.
	wakes bool
}

// judge denies everything if the session is stopped, or a policy cannot be loaded.
func (g *Gate) judge(host string, sends bool) ruling {
	opened, current, loadErr := g.open()
	r := ruling{Result: rules.Result{Decision: rules.Deny}, effects: g.effects(host, false)}
	judged, err := opened.Stack.Judge(opened.Facts, r.effects)
	if loadErr != nil || err != nil || current.Stopped != nil {
		return r
	}
	if sends {
		// Sending counts only where it makes a difference, so that one approval covers all requests to a host.
		if stricter, _ := opened.Stack.Judge(opened.Facts, g.effects(host, true)); stricter.Decision > judged.Decision {
			r.effects, judged = g.effects(host, true), stricter
		}
	}
	r.Result = judged.Results[slices.IndexFunc(judged.Results, func(r rules.Result) bool { return r.Decision == judged.Decision })]
	r.signature = fmt.Sprint(r.Decision, r.Rule, judged.Matched, r.Observed != nil)
	r.wakes = opened.Stack.Awaits(slices.DeleteFunc(judged.Matched, func(id string) bool { return slices.Contains(current.Matched, id) }))
	return r
}

// Admit implements [proxy.Gate].
func (g *Gate) Admit(host string, sends bool) error {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	r := g.judge(host, sends)
	if r.Decision == rules.Ask && slices.Contains(g.Request.Hosts, host) {
		g.log(audit.Entry{
			Action: describe(host), Decision: r.Decision.String(), Rule: r.Rule, Outcome: audit.Admitted,
			Reason: "It was approved with the command.",
		})
		return nil
	}
	key := kind{host, r.signature}
	if g.answers[key] == nil && len(g.answers) >= maxLogged {
		if r.Decision < rules.Ask {
			key.host = ""
		} else if len(g.refusals) == maxNamed && g.submitted[r.signature] {
			g.more = true
			return errors.New(host + " is refused")
		}
	}
	if earlier := g.answers[key]; earlier == nil || g.isOutdated(earlier, r) {
		g.refusals = slices.DeleteFunc(g.refusals, func(a *answer) bool { return a == earlier })
		g.answers[key], g.submitted[r.signature] = g.submit(host, r.effects), true
	}
	return g.answers[key].err
}

// isOutdated reports whether the engine must be asked again. It loads the policies for itself, so
// its answer contradicts the ruling if one of them was being changed. And a person may have reset the session.
func (g *Gate) isOutdated(earlier *answer, r ruling) bool {
	if earlier.err == nil {
		return r.Decision > rules.Ask || r.wakes
	}
	return r.Decision < rules.Ask || r.Decision == rules.Terminate || earlier.code != "" && !g.isWaiting(earlier.code)
}

// isWaiting is false once a person has answered, which then holds for a command that is still running.
func (g *Gate) isWaiting(code string) bool {
	waiting, err := approval.In(g.StateDir).Waiting()
	return err != nil || slices.ContainsFunc(waiting, func(r approval.Request) bool { return r.Code == code })
}

// submit has the engine admit a connection. Nobody is asked, since the command has the terminal.
func (g *Gate) submit(host string, effects []shellparse.Effect) *answer {
	engine, err := guard.New(guard.Options{
		Dir: g.Request.Dirs[0], Env: g.Env, Project: g.Request.Project, PolicyFiles: g.Request.PolicyFiles, Via: via,
	})
	if err != nil {
		return g.refuse(&answer{err: err, note: "refused " + describe(host) + ": " + err.Error()})
	}
	action := guard.Action{Effects: effects, Session: g.session(), NoPoint: true, NoCheckpoint: true}
	outcome := engine.Admit(action, func(guard.Question) guard.Answer {
		if len(g.refusals) == maxNamed {
			return guard.No
		}
		return guard.Nobody
	})
	if outcome.Admitted {
		if outcome.ApprovedBy != "" {
			g.approved = append(g.approved, host)
		}
		return &answer{}
	}
	note := fmt.Sprintf("refused %s (rule %s)\n  %s", describe(host), g.shorten(outcome.Rule), display.Line(g.shorten(outcome.Reason)))
	if outcome.Code != "" {
		note += "\n  To go ahead, ask the user to run: guard approve " + outcome.Code
	} else if outcome.Decision == guard.Terminate {
		note += "\n  This session is stopped. To resume it, ask the user to run: " + shellparse.Quote([]string{"guard", "session", "reset", g.session()})
	}
	return g.refuse(&answer{refusedBy(host, g.shorten(outcome.Rule), outcome.Code), outcome.Code, note})
}

// shorten names the project's own policy without its folder.
func (g *Gate) shorten(text string) string {
	return phrase.ShortenPolicy(g.project, text)
}

func refusedBy(host, rule, code string) error {
	text := host + " is refused by rule " + rule
	if code != "" {
		text += " until the user runs: guard approve " + code
	}
	return errors.New(text)
}

func (g *Gate) refuse(a *answer) *answer {
	if len(g.refusals) < maxNamed {
		g.refusals = append(g.refusals, a)
	} else {
		g.more = true
	}
	return a
}

// AdmitInward implements [proxy.Gate]. A person who has approved an address has named it.
func (g *Gate) AdmitInward(host, address string) error {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	opened, _, err := g.open()
	_, notAddress := netip.ParseAddr(host)
	if err == nil && (opened.Stack.NamesHost(opened.Facts, host) || notAddress == nil && slices.Contains(g.approved, host)) {
		return nil
	}
	reason := fmt.Sprintf("Its address %s is not public, and no rule names the host exactly.", address)
	refused := &answer{
		err: fmt.Errorf("%w: its address %s is not public", refusedBy(host, ruleInward, ""), address),
		note: fmt.Sprintf("refused %s (rule %s)\n  %s\n  The user can allow %q by name in their own policy, "+
			"or open a port of this machine with sandbox.connect_ports.", describe(host), ruleInward, reason, host),
	}
	if g.log(audit.Entry{Action: describe(host), Decision: rules.Deny.String(), Rule: ruleInward, Reason: reason, Outcome: audit.Refused}) {
		g.refuse(refused)
	}
	return refused.err
}

// logPort records the first connection to an opened port of the machine.
func (g *Gate) logPort(port uint16) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	if g.answers == nil {
		_, _, _ = g.open() // only to learn the project
	}
	g.log(audit.Entry{
		Action: describe(fmt.Sprint("localhost:", port)), Decision: rules.Allow.String(), Outcome: audit.Admitted,
		Reason: "The policy opens this port.",
	})
}

// log writes an entry unless the command has one like it, and reports whether it is new. As in the engine,
// a log that cannot be written stops nothing.
func (g *Gate) log(entry audit.Entry) bool {
	key := entry.Action + " " + entry.Rule
	if g.logged[key] || len(g.logged) >= maxLogged {
		return false
	}
	g.logged[key] = true
	entry.Session, entry.Via, entry.Dir, entry.Project = g.session(), via, g.Request.Dirs[0], g.project
	_ = audit.In(g.StateDir).Append(entry)
	return true
}

// Report tells the agent which hosts were refused, and what would lift that.
func (g *Gate) Report(notify func(format string, args ...any)) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	for _, refused := range g.refusals {
		notify("%s", refused.note)
	}
	if g.more {
		notify("refused more hosts; `guard log` lists up to %d", maxLogged)
	}
}
