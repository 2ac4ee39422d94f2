package scope

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/BurntSushi/toml"

	"github.com/progent-guard/guard/guard/internal/session"
	"github.com/progent-guard/guard/guard/internal/state"
	"github.com/progent-guard/guard/guard/internal/system"
	"github.com/progent-guard/guard/guard/internal/workspace"
	"github.com/progent-guard/guard/internal/fspath"
	"github.com/progent-guard/guard/rules"
)

// TaskName is the file name that findings give for a task policy.
const TaskName = "task"

// machineFolder holds the policy that applies to every user.
func machineFolder() string { return filepath.Join(system.MachineConfig(), "guard") }

// UserPolicy returns the path of the user's own policy, which need not exist, or "" if there is no place for one.
func UserPolicy(ws *workspace.Workspace) string {
	if config := ws.SettingsHome(); config != "" {
		return filepath.Join(config, "guard", "policy.toml")
	}
	return ""
}

// WithUserPolicy returns the scope as it would be with another policy as the user's own.
func (s *Scope) WithUserPolicy(policy *rules.Policy) *Scope {
	changed := *s
	changed.Stack = slices.DeleteFunc(slices.Clone(s.Stack), func(l rules.Layer) bool { return l.Kind == rules.User })
	changed.Stack = append(changed.Stack, rules.Layer{Policy: policy, Kind: rules.User})
	return &changed
}

func (l *Loader) stack(request Request) (stack rules.Stack, err error) {
	dirs := request.Dirs
	if len(dirs) == 0 {
		dirs = []string{""}
	}
	for _, dir := range dirs {
		layers, err := l.baseLayers.Get(dir, l.loadBaseLayers)
		if err != nil {
			return nil, err
		}
		stack = join(stack, layers)
	}
	if request.Session == "" {
		return stack, nil
	}
	for _, file := range session.In(l.StateDir).TaskPolicies(request.Session, l.Workspace.Root) {
		task, err := l.taskLayer(file)
		if err != nil {
			return nil, err
		}
		stack = join(stack, task)
	}
	return stack, nil
}

// loadBaseLayers returns the layers that apply in dir in any session. An empty dir leaves out the repository's.
func (l *Loader) loadBaseLayers(dir string) (stack rules.Stack, firstErr error) {
	add := func(layers rules.Stack, err error) {
		if stack = join(stack, layers); firstErr == nil {
			firstErr = err
		}
	}
	add(l.optionalLayer(filepath.Join(machineFolder(), "policy.toml"), rules.Machine))
	if file := UserPolicy(l.Workspace); file != "" {
		add(l.optionalLayer(file, rules.User))
	}
	if dir != "" {
		add(l.repositoryLayers(l.Workspace.Root))
		add(l.repositoryLayers(l.Workspace.Resolve(dir)))
	}
	for _, file := range l.PolicyFiles {
		add(l.layer(file, rules.Flag))
	}
	return stack, firstErr
}

// PolicyFiles returns the path of each .progent.toml in dir and above it, the outermost first, without loading any.
func PolicyFiles(dir string) (files []string) {
	for dir := range fspath.Host().Upward(dir) {
		if file := filepath.Join(dir, rules.FileName); workspace.Exists(file) {
			files = slices.Insert(files, 0, file)
		}
	}
	return files
}

// repositoryLayers returns a layer for each .progent.toml in dir and above it, the outermost first.
func (l *Loader) repositoryLayers(dir string) (rules.Stack, error) {
	return l.layersAbove.Get(dir, func(dir string) (stack rules.Stack, err error) {
		if parent := filepath.Dir(dir); parent != dir {
			if stack, err = l.repositoryLayers(parent); err != nil {
				return nil, err
			}
		}
		file := filepath.Join(dir, rules.FileName)
		if _, err := l.Workspace.CachedLstat(file); err != nil {
			return stack, nil // there is no such file, or no command could enter the folder either
		}
		own, err := l.layer(file, rules.Repository)
		if err != nil {
			return nil, err
		}
		own[0].Trusted, err = l.isTrusted(file, own[0].Policy)
		return slices.Concat(stack, own), err
	})
}

// taskLayer returns the task policy in a file, if that exists. Its patterns are relative to the project.
func (l *Loader) taskLayer(file string) (rules.Stack, error) {
	text, err := state.ReadFile(file)
	if system.IsMissing(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	policy, err := rules.Parse(TaskName, l.Workspace.Root, text)
	if err == nil && !setsDefault(text) {
		err = errors.New("the task's policy is damaged: it has lost its default")
	}
	if err != nil {
		return nil, fmt.Errorf("%w (in %s); to end the task, ask the user to remove that file", err, file)
	}
	return rules.Stack{{Policy: policy, Kind: rules.Task}}, nil
}

// setsDefault detects a task policy that was truncated, since a whole one always sets a default.
// Top-level keys precede the first table, so the rules need not be parsed again.
func setsDefault(text []byte) bool {
	var policy struct{ Default string }
	head, _, _ := bytes.Cut(text, []byte("\n[["))
	if toml.Unmarshal(head, &policy) != nil && toml.Unmarshal(text, &policy) != nil { // the cut may be inside a value
		return false
	}
	return policy.Default != ""
}

func (l *Loader) optionalLayer(file string, kind rules.LayerKind) (rules.Stack, error) {
	if _, err := l.Workspace.CachedLstat(file); system.IsMissing(err) {
		return nil, nil
	}
	return l.layer(file, kind)
}

func (l *Loader) layer(file string, kind rules.LayerKind) (rules.Stack, error) {
	policy, err := l.policies.Get(file, rules.Load)
	if err != nil {
		return nil, err
	}
	return rules.Stack{{Policy: policy, Kind: kind}}, nil
}

// join returns stack followed by the layers of more that it lacks. It does not modify stack.
func join(stack, more rules.Stack) rules.Stack {
	stack = slices.Clip(stack)
	for _, layer := range more {
		if !slices.Contains(stack, layer) {
			stack = append(stack, layer)
		}
	}
	return stack
}

// trustedVersions records a person's trust in a repository's policy. It holds digests of the parts that can
// loosen other rules, so an edit to those parts needs trust again.
type trustedVersions struct {
	File string `json:"file"`
	// Digests has one entry for each trusted version, since branches may differ.
	Digests []string `json:"digests"`
}

// trustRecord returns the record for the policy at an absolute path. All work trees of a repository share it.
func (l *Loader) trustRecord(file string) state.Record[trustedVersions] {
	dir := l.Workspace.Resolve(filepath.Dir(file))
	key := state.Key(dir)
	if repo := l.Workspace.RepoOf(dir); repo != nil {
		key = state.Key(repo.CommonDir, dir[len(repo.Top):])
	}
	return state.Record[trustedVersions]{Path: filepath.Join(l.StateDir, "trust", key+".json"), Version: 1}
}

// isTrusted reports whether this version of a file's policy is trusted, or needs no trust.
func (l *Loader) isTrusted(file string, policy *rules.Policy) (bool, error) {
	digest := policy.TrustDigest()
	if digest == "" {
		return true, nil
	}
	known, err := l.trustRecord(file).Read()
	return slices.Contains(known.Digests, digest), err
}

// Trust trusts a file's policy as it is now.
func (l *Loader) Trust(file string, policy *rules.Policy) error {
	return l.trustRecord(file).Update(func(known *trustedVersions) error {
		known.File = file
		if digest := policy.TrustDigest(); !slices.Contains(known.Digests, digest) {
			known.Digests = append(known.Digests, digest)
		}
		return nil
	})
}

// RevokeTrust withdraws all trust in a file.
func (l *Loader) RevokeTrust(file string) error { return l.trustRecord(file).Remove() }
