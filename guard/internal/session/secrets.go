package session

import "slices"

// A Grant says which secrets one tool call may show to the model.
type Grant struct {
	// All is set for a call that prints a secret whose value guard cannot know beforehand.
	All bool `json:"all,omitempty"`
	// Paths are files and folders, with symlinks resolved.
	Paths     []string `json:"paths,omitempty"`
	Variables []string `json:"variables,omitempty"`
}

// IsZero reports a grant of nothing.
func (g Grant) IsZero() bool { return !g.All && len(g.Paths)+len(g.Variables) == 0 }

// These bound a session's state. The oldest entries go first.
const (
	maxShown       = 2000
	maxSecretFiles = 50
)

// Grant records what the call with that key may show. It replaces any earlier grant, since calls can share a key.
func (s *State) Grant(key string, grant Grant) {
	if delete(s.Grants, key); grant.IsZero() {
		return
	}
	if s.Grants == nil || len(s.Grants) >= maxOffers {
		s.Grants = map[string]Grant{}
	}
	s.Grants[key] = grant
}

// Show adds the digests of secrets that the model has seen.
func (s *State) Show(digests []string) { s.Shown = appendNew(s.Shown, digests, maxShown) }

// NameSecretFiles adds secret files that an action has named.
func (s *State) NameSecretFiles(paths []string) {
	s.SecretFiles = appendNew(s.SecretFiles, paths, maxSecretFiles)
}

func appendNew(list, more []string, limit int) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list[max(0, len(list)-limit):]
}
