package guard

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/display"
	"github.com/progent-guard/guard/guard/internal/mask"
	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/internal/credential"
	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// Mask looks for secrets in what an admitted action has returned, which is any JSON value. If it finds some, it calls
// replace with a value that has placeholders in its strings, and is otherwise the same. replace reports whether
// the model will get that one. Mask logs the names of the secrets, and returns what to tell the agent and its user.
//
// A secret stays if the action's Input has it, or if the action with the same Key was allowed to read it.
func (e *Engine) Mask(action Action, output json.RawMessage, replace func(masked json.RawMessage) bool) (notice string) {
	if len(output) == 0 {
		return ""
	}
	done := make(chan masking, 1)
	go func() {
		var m masking
		if panicked := catchPanic(func() { m = e.mask(action, output) }); panicked != nil {
			m.err = fmt.Errorf("a bug in guard: %w", panicked)
		}
		done <- m
	}()
	var m masking
	select {
	case m = <-done:
	case <-time.After(e.options.Timeout):
		m.err = fmt.Errorf("it took more than %v", e.options.Timeout)
	}
	if m.err != nil {
		var err error
		panicked := catchPanic(func() { m.Result, err = mask.Basic(output, e.options.Env) })
		notice = "guard: only tokens and secret variables are masked in this output, not the values of secret files: "
		if cmp.Or(panicked, err) != nil {
			m.Result, notice = mask.Result{}, "guard: secrets in this output are not masked: "
		}
		notice += printable(audit.Redact(m.err.Error()))
	}
	if m.Output == nil {
		return notice
	}
	names := display.List(m.Names, 10)
	entry := audit.Entry{
		Session: cmp.Or(m.session, action.Session), Via: e.options.Via, Dir: e.abs(action.Dir), Project: m.project,
		Action: cmp.Or(m.action, action.String()), Outcome: audit.Masked, Secrets: m.Names[:min(len(m.Names), 100)],
	}
	said := "guard: masked " + names + " in this output. Files and programs have the real values; never write a placeholder into a file."
	if !replace(m.Output) {
		entry.Outcome = audit.Unmasked
		said = "guard: this output shows the model " + names + ", and the agent does not let guard mask it. Do not use or repeat the values."
	}
	if err := audit.In(e.stateDir).Append(entry); err != nil {
		said += "\nguard: cannot write the audit log: " + printable(err.Error())
	}
	return joinNonEmpty([]string{said, notice}, "\n")
}

// A masking is a masked output, with what the log says about it.
type masking struct {
	mask.Result
	session, project, action string
	err                      error
}

func (e *Engine) mask(action Action, output json.RawMessage) (m masking) {
	id, project := scope.Session(e.stateDir, action.Session, e.getenv)
	loader, dir := e.newLoader(project), e.abs(action.Dir)
	m.session, m.project = cmp.Or(id, loader.Workspace.Root), loader.Workspace.Root
	// A broken policy or session exempts nothing. The next action is refused with the reason.
	in, _ := loader.Open(scope.Request{Dirs: []string{dir}, Session: m.session})
	if !in.Stack.Masks("") {
		return m
	}
	sessions := session.In(e.stateDir)
	current, _ := sessions.Read(m.session)
	masker := mask.New(in, e.stateDir, dir, current)
	m.Result, m.err = masker.Output(output, action.written(), current.Grants[action.Key])
	if m.Output != nil {
		m.action = masker.Hide(action.String())
	}
	if sessions.NoSync = true; len(m.Shown) > 0 {
		// After a failure, the values are only masked again.
		_ = sessions.Update(m.session, func(s *session.State) { s.Project = m.project; s.Show(m.Shown) })
	}
	return m
}

// masker returns the secrets that a text about the action may hold, or nil if it can hold none. Few lines have a word
// that is worth reading the secret files for.
func (ev *evaluation) masker(text string) *mask.Masker {
	if ev.secrets == nil && ev.scope != nil && text != "" && (len(ev.session.Shown) > 0 || credential.MayHoldValue(text)) {
		_ = catchPanic(func() { ev.secrets = mask.New(ev.scope, ev.engine.stateDir, ev.dir, ev.session) }) // patterns still apply
	}
	return ev.secrets
}

// hide takes the values of secret files and variables out of a text that is to be stored.
func (ev *evaluation) hide(text string) string { return ev.masker(text).Hide(text) }

// hideEnds is hide for a text of which only the two ends are stored. It leaves a wide margin round them.
func (ev *evaluation) hideEnds(text string) string { return ev.hide(display.Clip(text, 64<<10)) }

// loggedAction returns the action without the values of secrets. Most actions only read, and must stay quick: for
// those the secret files are read only if there is a token in sight, or the model is known to have seen a secret.
func (a *admission) loggedAction() string {
	text := a.action.String()
	if a.secrets == nil && a.scope != nil && a.Decision == Allow && len(a.session.Shown) == 0 && !credential.MayHoldToken(text) && a.changesNothing() {
		return text
	}
	return a.hideEnds(text)
}

// writeDiff writes a diff of the readable files, without the values that they share with secret ones.
func (e *Engine) writeDiff(w io.Writer, id string, diff func(io.Writer, func(string) bool) error, readable map[string]bool) error {
	var text strings.Builder
	err := diff(&text, func(path string) bool { return !readable[path] })
	_, project := scope.Session(e.stateDir, id, e.getenv)
	_, writeErr := io.WriteString(w, mask.InProject(e.newLoader(project).Workspace, e.stateDir).Hide(text.String()))
	return cmp.Or(err, writeErr)
}

// written returns all that the model wrote to propose the action, as JSON.
func (a Action) written() json.RawMessage {
	switch {
	case len(a.Input) > 0:
		return a.Input
	case len(a.Args) > 0:
		return a.Args
	}
	line, _ := json.Marshal(a.line()) // a string always encodes
	return line
}

// rememberSecrets records what masking needs to know of an action that goes ahead: which secrets it may show,
// and which secret files it names. Where the caller asks its own user, there is output only after a yes.
func (a *admission) rememberSecrets() {
	if a.scope == nil || a.action.Key == "" {
		return
	}
	files := sync.OnceValue(func() rules.SecretFiles { return rules.SecretFilesOn(a.scope.Facts) })
	var grant session.Grant
	var named []string
	for _, f := range a.Effects {
		isSecret := f.Resolved != "" && f.Remote == "" && files().MayBeNamed(filepath.Base(f.Resolved)) && files().Has(f.Resolved)
		if isSecret && !slices.Contains(a.session.SecretFiles, f.Resolved) {
			named = append(named, f.Resolved)
		}
		switch {
		case !a.mayShow(f):
		case f.Variable != "" && f.Variable != "*":
			grant.Variables = append(grant.Variables, f.Variable)
		case f.Resolved != "" && f.Remote == "" && !strings.HasPrefix(f.Resolved, "/proc/"):
			grant.Paths = append(grant.Paths, f.Resolved)
		default:
			grant.All = true
		}
	}
	if grant.IsZero() && a.session.Grants[a.action.Key].IsZero() && named == nil {
		return
	}
	sessions := session.In(a.engine.stateDir)
	sessions.NoSync = true
	err := sessions.Update(a.session.ID, func(s *session.State) {
		s.Project = a.project
		s.Grant(a.action.Key, grant)
		s.NameSecretFiles(named)
	})
	if err != nil && !grant.IsZero() {
		a.warn("the output is masked although it was approved", err)
	}
}

// mayShow reports an effect that prints a file or a secret, and that a person has approved or a policy allows.
func (a *admission) mayShow(f Finding) bool {
	prints := slices.Contains(f.Does, shellparse.PrintSecret) || f.Kind == shellparse.Read && f.Path != "" && f.To == ""
	switch {
	case !prints || f.Quiet || f.Sends:
		return false
	case f.Decision == Ask:
		return true
	case f.Reach != "" || f.Guessed || len(a.scope.Stack) == 0:
		return false
	}
	judgement, err := rules.Stack{}.Judge(withoutPolicies{a.scope.Facts}, []shellparse.Effect{f.Effect})
	return err == nil && judgement.Decision == Ask
}

// withoutPolicies are facts under which only the built-in rules decide.
type withoutPolicies struct{ rules.Facts }

func (withoutPolicies) LayersAbove(string) ([]rules.Layer, error) { return nil, nil }
