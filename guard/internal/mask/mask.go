// Package mask keeps secrets out of what a tool returns to a model.
//
// A [Masker] collects the values of secret variables and files (files.go), and finds them, along with all that has
// the format of a token, in the strings of a JSON value (output.go). Only then does it ask the slower questions,
// about what it has found: whether a policy or a person lets the model see it, and whether the project has it in
// a commit (committed.go). Package credential says what looks like a secret. No value is ever stored.
package mask

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/progent-guard/guard/guard/internal/audit"
	"github.com/progent-guard/guard/guard/internal/scope"
	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/internal/credential"
	"github.com/progent-guard/guard/rules"
)

// A Masker serves one tool call, on one goroutine.
type Masker struct {
	in       *scope.Scope
	stateDir string
	session  session.State
	files    rules.SecretFiles
	secrets  []credential.Secret
	known    credential.Known
}

// New reads the secrets that a call in the folder dir could show.
func New(in *scope.Scope, stateDir, dir string, current session.State) *Masker {
	m := &Masker{in: in, stateDir: stateDir, session: current, files: rules.SecretFilesOn(in.Facts)}
	m.secrets = append(m.readFiles(dir), inEnvironment(in.Workspace.Environ())...)
	m.known.Add(m.secrets...)
	return m
}

// InProject is New for a project as a whole, where only [Masker.Hide] is wanted. That needs no policy.
func InProject(ws *workspace.Workspace, stateDir string) *Masker {
	in, _ := (&scope.Loader{Workspace: ws, StateDir: stateDir}).Open(scope.Request{})
	return New(in, stateDir, ws.Root, session.State{})
}

func inEnvironment(environ []string) (secrets []credential.Secret) {
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		secrets = append(secrets, credential.InSetting(name, value, false)...)
	}
	return secrets
}

// A Result is a tool's output, masked.
type Result struct {
	// Output is nil if nothing is masked.
	Output json.RawMessage
	// Names are those of the masked secrets.
	Names []string
	// Shown has the digests of the secrets that the model now knows, for [session.State.Shown].
	Shown []string
}

// Output masks what a call has returned. input is what the model wrote to make the call, so any secret in it stays.
func (m *Masker) Output(output, input json.RawMessage, granted session.Grant) (Result, error) {
	doc, err := parse(output)
	if err != nil {
		return Result{}, err
	}
	var shown []string
	show := func(value string) {
		if digest := m.digest(value); !slices.Contains(m.session.Shown, digest) && !slices.Contains(shown, digest) {
			shown = append(shown, digest)
		}
	}
	written, _ := parse(input) // what cannot be read shows nothing
	stays := map[string]bool{}
	for _, match := range m.known.Find(written.text) {
		stays[match.Value] = true
		show(match.Value)
	}
	matches := m.known.Find(doc.text)
	asked := map[credential.Secret]bool{}
	for _, match := range matches {
		s := match.Secret
		if stays[s.Value] || asked[s] {
			continue
		}
		if asked[s] = true; m.isGranted(s, granted) || strings.Contains(written.text, s.Value) && len(s.Value) >= 16 {
			stays[s.Value] = true
			show(s.Value)
		} else if m.isExempt(s) {
			stays[s.Value] = true
		}
	}
	matches = slices.DeleteFunc(matches, func(match credential.Match) bool { return stays[match.Value] })
	result := doc.mask(m.withoutCommitted(matches))
	result.Shown = shown
	return result, nil
}

// Basic masks only secret variables and tokens. It touches no file, so it is what is left to do after a failure.
func Basic(output json.RawMessage, environ []string) (Result, error) {
	doc, err := parse(output)
	var known credential.Known
	known.Add(inEnvironment(environ)...)
	return doc.mask(known.Find(doc.text)), err
}

// Hide masks the values of secret files and variables in a text that guard stores or shows, whoever may see them. It takes
// only single words, or an agent could hide a command by making it the value of a secret. A nil Masker hides nothing.
func (m *Masker) Hide(text string) string { return m.hide(text, func(string) bool { return true }) }

// HideTokens is Hide for a question to a person. It takes only what [audit.RedactTokens] would.
func (m *Masker) HideTokens(text string) string { return m.hide(text, audit.IsToken) }

func (m *Masker) hide(text string, accept func(value string) bool) string {
	if m == nil {
		return text
	}
	matches := slices.DeleteFunc(m.known.Find(text), func(match credential.Match) bool {
		isKnown := slices.ContainsFunc(m.secrets, func(s credential.Secret) bool { return s.Value == match.Value })
		return !isKnown || strings.ContainsAny(match.Value, " \t\n") || !accept(match.Value)
	})
	return replace(text, 0, credential.Disjoint(matches), func(string) string { return "[redacted]" })
}

// WouldShow reports whether text holds a secret that the placeholder stands for.
func (m *Masker) WouldShow(text, placeholder string) bool {
	return slices.ContainsFunc(m.known.Find(text), func(match credential.Match) bool { return credential.Placeholder(match.Name) == placeholder })
}

func (m *Masker) digest(value string) string { return state.Key("shown", m.session.ID, value)[:16] }

// isExempt reports a secret that the policy lets the model see, or that the model has seen already.
func (m *Masker) isExempt(s credential.Secret) bool {
	return !m.in.Stack.Masks(s.Name) || slices.Contains(m.session.Shown, m.digest(s.Value)) || s.File != "" && m.isOpen(s.File)
}

// isOpen reports a secret file that a policy lets the agent read.
func (m *Masker) isOpen(file string) bool { return !m.in.World.Confidential(file) }

// isGranted reports a secret that the call was allowed to read.
func (m *Masker) isGranted(s credential.Secret, granted session.Grant) bool {
	hasIt := func(path string) bool {
		return s.File != "" && system.Paths().Within(m.in.Facts.Resolve(s.File), path) || strings.Contains(m.read(path), s.Value)
	}
	isSet := func(name string) bool {
		return name == s.Name || strings.Contains(m.in.Workspace.Getenv(name), s.Value)
	}
	return granted.All || slices.ContainsFunc(granted.Paths, hasIt) || slices.ContainsFunc(granted.Variables, isSet)
}
