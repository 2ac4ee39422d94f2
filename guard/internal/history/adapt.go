package history

import (
	"path/filepath"

	"github.com/progent-guard/guard/rules"
	"github.com/progent-guard/guard/shellparse"
)

// Adapt adjusts a rule's result for a change that has already been made, and that git is only recording.
func Adapt(e shellparse.Effect, result rules.Result) rules.Result {
	builtIn := result.Layer == rules.BuiltIn
	ownPolicy := result.Layer == rules.Repository && filepath.Base(e.Path) == rules.FileName
	switch {
	case result.Decision == rules.Checkpoint:
		result = rules.Result{}
	case result.Decision >= rules.Deny && (ownPolicy || builtIn && !result.Liftable):
		// People must be able to commit changes to policies and to agents' settings.
		result.Decision = rules.Ask
		if builtIn {
			result.Safer = "A person has to agree to that."
		}
	case builtIn && e.Kind == shellparse.Read:
		result.Safer = "Take it out of the commit, and add it to .gitignore."
	}
	result.Checkpoint = false
	return result
}
